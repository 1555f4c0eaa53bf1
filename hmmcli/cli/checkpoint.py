"""Keeps the best model of a long run safe, beside the output and never as it."""

import os
import re
import shlex
from contextlib import suppress
from itertools import count
from time import monotonic

from hmmcli.errors import Notify, UserError
from hmmcli.formats import files
from hmmcli.formats.model_files import save
from hmmcli.model import Model

_FIRST_AFTER = 1.0  # seconds; the interval then doubles up to the longest
_LONGEST_INTERVAL = 30.0
# A resumed run leaves these out, since the checkpoint is its starting model.
_STARTING_OPTIONS = (
    "--states",
    "--init",
    "--restarts",
    "--topology",
    "--clusters",
    "--symbols",
    "--seed",
)


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        return (facts := os.stat(path)).st_ino, facts.st_mtime_ns
    return None


class Checkpoint:
    """A file is this run's only while it is the very one that the run wrote or continues from.

    So two runs never share one, and an earlier run's, which may be hours of work, is safe.
    """

    def __init__(
        self, output: str, init: str | None, arguments: list[str], accelerated: bool, notify: Notify
    ) -> None:
        is_stream = output == "-" or (
            output.startswith("/dev/") and not output.startswith("/dev/shm")
        )
        self._output = "model.yaml" if is_stream else output
        stem = files.split_extension(self._output)[0]
        self._stem, self._ending = f"{stem}.checkpoint", self._output[len(stem) :]
        self._arguments, self._accelerated, self._notify = arguments, accelerated, notify
        self._interval, self._due = _FIRST_AFTER, monotonic() + _FIRST_AFTER
        pattern = re.escape(os.path.realpath(self._stem)) + r"\d*" + re.escape(self._ending)
        self._path = init if init and re.fullmatch(pattern, os.path.realpath(init)) else ""
        self._written = _identity(self._path)

    @property
    def is_due(self) -> bool:
        return monotonic() >= self._due

    def offer(self, model: Model) -> None:
        """Saves now and then, taking no more than a twentieth of the time."""
        began = monotonic()
        try:
            self._save(model)
        except UserError as error:  # the run may yet succeed
            self._notify(f"no checkpoint: {error}")
        self._interval = min(2 * self._interval, _LONGEST_INTERVAL)
        self._due = monotonic() + max(self._interval, 20 * (monotonic() - began))

    def keep(self, model: Model) -> str:
        """Saves the model, and says how to carry on from it."""
        self._save(model)
        kept, words = [], iter(self._arguments)
        for word in words:
            if word in _STARTING_OPTIONS:
                next(words)
            elif word.partition("=")[0] not in (*_STARTING_OPTIONS, "--accelerate"):
                kept.append(word)
        command = [
            "hmmcli",
            kept[0],
            "--init",
            self._path,
            *["--accelerate"] * self._accelerated,
            *kept[1:],
        ]
        return f"The best model so far is in {self._path}. To carry on:\n  {shlex.join(command)}"

    def discard(self) -> None:
        if self._is_ours():
            with suppress(OSError):
                os.remove(self._path)

    def _is_ours(self) -> bool:
        return self._written is not None and self._written == _identity(self._path)

    def _save(self, model: Model) -> None:
        draft = files.beside(os.path.abspath(self._output)) + self._ending
        try:
            with files.writing(self._stem + self._ending):
                files.create(draft, like=self._output).close()
                save(model, draft)
                self._path, self._written = (
                    self._path if self._is_ours() else self._claimed(),
                    _identity(draft),
                )
                os.replace(draft, self._path)
        finally:
            with suppress(OSError):
                os.remove(draft)

    def _claimed(self) -> str:
        """The first name that is free."""
        for number in count():
            with suppress(FileExistsError):
                files.create(
                    path := f"{self._stem}{number or ''}{self._ending}", self._output
                ).close()
                break
        return path
