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
_WORK_PER_SAVE = 20  # training lasts at least this many times as long as saving
# A resumed run leaves these out, since the checkpoint is its starting model.
_STARTING_OPTIONS = (
    "--states",
    "--init",
    "--restarts",
    "--topology",
    "--clusters",
    "--symbols",
    "--bins",
    "--seed",
)


def _identity(path: str) -> tuple[int, int] | None:
    """Changes when the file is replaced or written to. None if there is no such file."""
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return facts.st_ino, facts.st_mtime_ns


def _is_stream(path: str) -> bool:
    return path == "-" or (path.startswith("/dev/") and not path.startswith("/dev/shm"))


class Checkpoint:
    """A file is this run's only while it is the very one that the run wrote or continues from.

    So two runs never share one, and an earlier run's, which may be hours of work, is safe.
    """

    def __init__(
        self,
        output: str,
        *,
        init: str | None,
        arguments: list[str],
        accelerated: bool,
        notify: Notify,
    ) -> None:
        self._output = "model.yaml" if _is_stream(output) else output
        stem = files.split_extension(self._output)[0]
        self._stem = f"{stem}.checkpoint"
        self._ending = self._output[len(stem) :]
        self._arguments = arguments
        self._accelerated = accelerated
        self._notify = notify
        self._interval = _FIRST_AFTER
        self._due = monotonic() + _FIRST_AFTER
        self._path = init if init and self._is_checkpoint_name(init) else ""
        self._written = _identity(self._path)

    @property
    def is_due(self) -> bool:
        return monotonic() >= self._due

    def offer(self, model: Model) -> None:
        """Saves the model if it can, and sets when the next is due."""
        began = monotonic()
        try:
            self._save(model)
        except UserError as error:  # the run may yet succeed
            self._notify(f"no checkpoint: {error.for_command}")
        self._interval = min(2 * self._interval, _LONGEST_INTERVAL)
        spent = monotonic() - began
        self._due = monotonic() + max(self._interval, _WORK_PER_SAVE * spent)

    def keep(self, model: Model) -> str:
        """Saves the model, and says how to carry on from it."""
        self._save(model)
        command = shlex.join(self._resuming_command())
        return f"The best model so far is in {self._path}. To carry on:\n  {command}"

    def discard(self) -> None:
        if self._is_ours():
            with suppress(OSError):
                os.remove(self._path)

    def _resuming_command(self) -> list[str]:
        name, *words = self._arguments
        command = ["hmmcli", name, "--init", self._path]
        if self._accelerated:
            command.append("--accelerate")
        remaining = iter(words)
        for word in remaining:
            option = word.partition("=")[0]
            if word in _STARTING_OPTIONS:
                next(remaining)  # its value
            elif option not in (*_STARTING_OPTIONS, "--accelerate"):
                command.append(word)
        return command

    def _is_checkpoint_name(self, path: str) -> bool:
        pattern = re.escape(os.path.realpath(self._stem)) + r"\d*" + re.escape(self._ending)
        return re.fullmatch(pattern, os.path.realpath(path)) is not None

    def _is_ours(self) -> bool:
        return self._written is not None and self._written == _identity(self._path)

    def _save(self, model: Model) -> None:
        draft = files.beside(os.path.abspath(self._output)) + self._ending
        try:
            with files.writing(self._stem + self._ending):
                files.create(draft, like=self._output).close()
                save(model, draft)
                if not self._is_ours():
                    self._path = self._claim_free_name()
                self._written = _identity(draft)
                os.replace(draft, self._path)
        finally:
            with suppress(OSError):
                os.remove(draft)

    def _claim_free_name(self) -> str:
        """Creates the file, so that no other run can take the name."""
        for number in count():
            path = f"{self._stem}{number or ''}{self._ending}"
            with suppress(FileExistsError):
                files.create(path, like=self._output).close()
                break
        return path
