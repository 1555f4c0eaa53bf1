"""Keeps the best model of a long run safe, beside the output and never as it."""

import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from time import monotonic

from hmmcli.errors import Notify, UserError
from hmmcli.formats.files import split_extension
from hmmcli.formats.models import save_model
from hmmcli.model import Model

_FIRST_AFTER = 1.0  # seconds; the interval then doubles up to the longest
_LONGEST_INTERVAL = 30.0
_SEARCH_OPTIONS = ("--states", "--init", "--restarts", "--topology", "--symbols", "--seed")


class Checkpoint:
    def __init__(self, output: str, init: str | None, notify: Notify) -> None:
        beside = (
            "model.yaml"
            if output == "-" or (output.startswith("/dev/") and not output.startswith("/dev/shm"))
            else output
        )
        stem = split_extension(beside)[0]
        # An earlier run's checkpoint may be hours of work, so only its continuation replaces it.
        paths = (f"{stem}.checkpoint{number or ''}{beside[len(stem) :]}" for number in count())
        self.path = next(path for path in paths if not os.path.lexists(path) or _same(path, init))
        self._notify = notify
        self._interval = _FIRST_AFTER
        self._due = monotonic() + self._interval

    def offer(self, model: Callable[[], Model | None]) -> None:
        """Saves now and then, taking no more than a twentieth of the time."""
        began = monotonic()
        if began < self._due or (best := model()) is None:
            return
        try:
            save_model(best, self.path)
        except UserError as error:  # the run may yet succeed
            self._notify(f"no checkpoint: {error}")
        self._interval = min(2 * self._interval, _LONGEST_INTERVAL)
        self._due = monotonic() + max(self._interval, 20 * (monotonic() - began))

    def keep(self, model: Model, arguments: list[str], accelerated: bool) -> str:
        """Saves the model, and says how to carry on from it."""
        save_model(model, self.path)
        kept, words = [], iter(arguments)
        for word in words:
            if word in _SEARCH_OPTIONS:
                next(words)
            elif word.partition("=")[0] not in (*_SEARCH_OPTIONS, "--accelerate"):
                kept.append(word)
        command = [
            "hmmcli",
            kept[0],
            "--init",
            self.path,
            *["--accelerate"] * accelerated,
            *kept[1:],
        ]
        return f"The best model so far is in {self.path}. To carry on:\n  {shlex.join(command)}"

    def discard(self) -> None:
        with suppress(OSError):
            os.remove(self.path)


def _same(path: str, other: str | None) -> bool:
    return other is not None and os.path.realpath(path) == os.path.realpath(other)
