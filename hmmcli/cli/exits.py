"""The one place where what went wrong becomes a message and an exit status."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

from hmmcli.errors import UserError
from hmmcli.formats.text import visible

CHECK_FAILED, BAD_INPUT, BUG, CLOSED_PIPE = 1, 2, 70, 141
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
    # A hangup that is already ignored, as under nohup, stays so.
    heeded = [n for n in STOPS if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, _on_signal) for number in heeded}
    for name, mode in ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY):
        if getattr(sys, name) is None:  # closed by the shell: results fail, messages vanish
            setattr(sys, name, os.fdopen(os.open(os.devnull, mode), "w"))
        getattr(sys, name).reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            invoke()
    except SystemExit as done:
        return CLOSED_PIPE if done.code == 1 else int(done.code or 0)  # typer's 1 means that
    except Signalled as stop:
        return 128 + stop.number
    except Escape as escape:
        return _status_of(escape.__cause__)
    except OSError as error:  # from typer itself, printing help
        return _status_of(UserError(f"cannot write: {error.strerror}", "Check the output."))
    except Exception as error:
        return _status_of(error)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for stream in sys.stdout, sys.stderr:
            try:
                stream.flush()
            except OSError:  # or Python would try again at exit, and complain
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return 0


def _status_of(error: BaseException | None) -> int:
    if isinstance(error, CheckFailed):
        say(f"failed: {error}")
        return CHECK_FAILED
    if isinstance(error, BrokenPipeError):
        return CLOSED_PIPE
    if isinstance(error, MemoryError):
        error = UserError("out of memory", "Use fewer --jobs, fewer states or shorter sequences.")
    if isinstance(error, UserError):
        say(f"{error}" if error.where else f"error: {error}")
        say(f"  {error.remedy}")
        return BAD_INPUT
    import traceback

    say("".join(traceback.format_exception(error)) + "This is a bug in hmmcli. Please report it.")
    return BUG
