"""Writes files, and replaces them only once they are whole."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

from xopen import xopen

from hmmcli.errors import UserError
from hmmcli.formats.text import visible

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")

Write = Callable[[str], object]


def split_extension(path: str) -> tuple[str, str, str]:
    """The stem, the extension in lower case, and the compression suffix."""
    stem, extension = os.path.splitext(path)
    if extension.lower() not in _COMPRESSED:
        return stem, extension.lower(), ""
    stem, inner = os.path.splitext(stem)
    return stem, inner.lower(), extension.lower()


def check_writable(path: str | None, inputs: Iterable[str] = ()) -> None:
    """Fails now, not after the work, if the path is an input or cannot be written."""
    if path is None or path == "-":
        return
    with writing(path):
        if _is_stream(path):
            return
        if os.path.exists(path):
            target = os.stat(path)
            for source in inputs:
                with suppress(OSError):  # reading it will say what is wrong
                    if os.path.samestat(target, os.stat(0 if source == "-" else source)):
                        raise UserError("the output is also an input", "Choose another -o.", path)
            open(path, "ab").close()
        temporary = beside(os.path.realpath(path))
        open(temporary, "xb").close()
        os.remove(temporary)


def create(path: str, like: str) -> BinaryIO:
    """A new file that is never more readable than `like`, if that exists."""
    mode = stat.S_IMODE(os.stat(like).st_mode) if os.path.isfile(like) else None
    stream = open(path, "xb", opener=partial(os.open, mode=0o666 if mode is None else mode))  # noqa: SIM115
    if mode is not None:
        os.chmod(path, mode)  # the umask may have taken some away
    return stream


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the path's place only once it is whole. Pipes are written directly."""
    with writing(path):
        if _is_stream(path):
            with open(path, "ab") as stream:
                yield stream
            return
        target = os.path.realpath(path)
        temporary = beside(target)
        try:
            with create(temporary, like=target) as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(temporary, target)
        finally:
            with suppress(FileNotFoundError):
                os.remove(temporary)


@contextmanager
def text_output(path: str | None, styled: bool = False) -> Iterator[Write]:
    """Writes UTF-8 to the path, compressed as its name says, or to standard output.

    Control codes reach a terminal only if the text is `styled`, and so already made safe.
    """
    if path is None or path == "-":
        with writing("<stdout>"):
            guarded = sys.stdout.isatty() and not styled
            write = _encoding_to(sys.stdout.buffer)
            yield (lambda text: write(visible(text, "\t\n"))) if guarded else write
            sys.stdout.flush()
        return
    compression = split_extension(path)[2][1:]
    with replacing(path) as stream:
        if not compression:
            yield _encoding_to(stream)
            return
        with xopen(stream, "wb", threads=0, format=compression) as packed:
            yield _encoding_to(packed, is_live=False)


def _encoding_to(stream: BinaryIO, is_live: bool = True) -> Write:
    def write(text: str) -> None:
        rest = memoryview(text.encode(errors="backslashreplace"))
        while rest:  # under PYTHONUNBUFFERED, standard output may take only part and say nothing
            rest = rest[stream.write(rest) :]
        if is_live:
            stream.flush()

    return write


@contextmanager
def writing(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = "Check that the folder exists, may be written to and has room."
        raise UserError(f"cannot write: {error.strerror or error}", remedy, name) from None


def beside(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".hmmcli-{os.urandom(6).hex()}.tmp")


def _is_stream(path: str) -> bool:
    """Whether renaming over it would destroy it: a device, a FIFO or our own output."""
    if not path or path.endswith(os.sep) or os.path.isdir(path):
        raise IsADirectoryError(0, "it is a folder, not a file")
    if path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)
