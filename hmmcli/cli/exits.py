"""The one place where what went wrong becomes a message and an exit status."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

from hmmcli.errors import UserError
from hmmcli.text import visible

SUCCESS = 0
CHECK_FAILED = 1
BAD_INPUT = 2
BUG = 70
SIGNALLED = 128  # plus the signal's number, as in a shell
CLOSED_PIPE = 141
_TYPER_CLOSED_PIPE = 1

STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class CheckFailed(Exception):
    """The work was done, and its result did not pass."""


class Signalled(BaseException):
    """Ctrl-C, SIGTERM or a closed terminal. Typer would make its own of a KeyboardInterrupt."""

    def __init__(self, number: int) -> None:
        self.number = number


class Escape(BaseException):
    """Carries an exception past typer, which would hide an EOFError or a closed pipe."""


def _on_signal(number: int, frame: FrameType | None) -> None:
    raise Signalled(number)


def say(text: str) -> None:
    with suppress(OSError):  # there is nowhere left to complain
        print(visible(text, "\n"), file=sys.stderr, flush=True)


def exit_status(invoke: Callable[[], None]) -> int:
    earlier_handlers = {number: signal.signal(number, _on_signal) for number in _heeded_signals()}
    _prepare_streams()
    try:
        with warnings.catch_warnings():
            invoke()
    except SystemExit as done:
        if done.code == _TYPER_CLOSED_PIPE:
            return CLOSED_PIPE
        return int(done.code or SUCCESS)
    except Signalled as stop:
        return SIGNALLED + stop.number
    except Escape as escape:
        return _status_of(escape.__cause__)
    except OSError as error:  # from typer itself, printing help
        return _status_of(UserError(f"cannot write: {error.strerror}", "Check the output."))
    except Exception as error:
        return _status_of(error)
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
        _flush_streams()
    return SUCCESS


def _heeded_signals() -> list[signal.Signals]:
    """A hangup that is already ignored, as under nohup, stays so."""
    return [
        stop for stop in STOPS if stop.name != "SIGHUP" or signal.getsignal(stop) != signal.SIG_IGN
    ]


def _prepare_streams() -> None:
    # Where the shell closed a stream, writing results fails, and messages vanish.
    for name, mode in ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, mode), "w"))
        getattr(sys, name).reconfigure(encoding="utf-8", errors="backslashreplace")


def _flush_streams() -> None:
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:  # or Python would try again at exit, and complain
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _status_of(error: BaseException | None) -> int:
    if isinstance(error, CheckFailed):
        say(f"failed: {error}")
        return CHECK_FAILED
    if isinstance(error, BrokenPipeError):
        return CLOSED_PIPE
    if isinstance(error, MemoryError):
        error = UserError("out of memory", "Use fewer --jobs, fewer states or shorter sequences.")
    if isinstance(error, UserError):
        wording = error.for_command
        say(f"{wording}" if wording.where else f"error: {wording}")
        say(f"  {wording.remedy}")
        return BAD_INPUT
    import traceback

    say("".join(traceback.format_exception(error)) + "This is a bug in hmmcli. Please report it.")
    return BUG
