"""Writes files, and replaces them only once they are whole."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from shlex import quote
from typing import BinaryIO, NamedTuple

from xopen import xopen

from hmmcli.errors import UserError
from hmmcli.text import visible

STDIN = 0  # its file descriptor
_WRITTEN = (".gz", ".bz2", ".xz", ".zst")
_BGZF = (".bgz", ".bgzf")  # gzip in blocks, which is read as any gzip is
_NOT_WRITTEN = ".gzip .bz .bzip2 .zstd .lzma .lz .lz4 .lzo .br .sz .snappy .z .tgz .tbz2 .txz .rar"
_COMPRESSED = (*_WRITTEN, *_BGZF, *_NOT_WRITTEN.split())

Write = Callable[[str], object]


class FileName(NamedTuple):
    stem: str
    extension: str  # in lower case, with its dot
    compression: str  # likewise, or empty


def split_extension(path: str) -> FileName:
    stem, extension = os.path.splitext(path)
    if extension.lower() not in _COMPRESSED:
        return FileName(stem, extension.lower(), compression="")
    stem, inner_extension = os.path.splitext(stem)
    return FileName(stem, inner_extension.lower(), compression=extension.lower())


def check_writable(path: str | None, inputs: Iterable[str] = ()) -> None:
    """Fails now, not after the work, if the path is an input or cannot be written."""
    if path is None or path == "-":
        return
    _check_compression(path)
    with writing(path):
        if _is_stream(path):
            return
        if os.path.exists(path):
            _refuse_overwriting(path, inputs)
            open(path, "ab").close()
        temporary = beside(os.path.realpath(path))
        open(temporary, "xb").close()
        os.remove(temporary)


def _check_compression(path: str) -> None:
    """Refuses a name that promises a compression which the file would not have."""
    compression = split_extension(path).compression
    if not compression or compression in _WRITTEN:
        return
    if compression in _BGZF:
        plain = path[: -len(compression)]
        remedy = f"Write {plain}, then run: bgzip -c {quote(plain)} > {quote(path)}"
    else:
        remedy = f"Leave out that ending, or use one of {', '.join(_WRITTEN)}."
    raise UserError(f"cannot compress as {compression}", remedy, path)


def _refuse_overwriting(path: str, inputs: Iterable[str]) -> None:
    output_status = os.stat(path)
    for source in inputs:
        with suppress(OSError):  # reading it will say what is wrong
            input_status = os.stat(STDIN if source == "-" else source)
            if os.path.samestat(output_status, input_status):
                raise UserError("the output is also an input", "Choose another -o.", path)


def create(path: str, like: str) -> BinaryIO:
    """A new file that is never more readable than `like`, if that exists."""
    if not os.path.isfile(like):
        return open(path, "xb")
    mode = stat.S_IMODE(os.stat(like).st_mode)
    stream = open(path, "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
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
def _in_place(path: str) -> Iterator[BinaryIO]:
    with writing(path), open(path, "ab" if _is_stream(path) else "wb") as stream:
        yield stream


@contextmanager
def text_output(
    path: str | None, *, styled: bool = False, in_place: bool = False
) -> Iterator[Write]:
    """Writes UTF-8 to the path, compressed as its name says, or to standard output.

    Control codes reach a terminal only if the text is `styled`, and so already made safe.
    Output that may never be whole is written `in_place`, so that stopping it loses nothing.
    """
    if path is None or path == "-":
        with writing("<stdout>"):
            write = _utf8_writer(sys.stdout.buffer, flushes=True)
            if sys.stdout.isatty() and not styled:
                yield lambda text: write(visible(text, kept="\t\n"))
            else:
                yield write
            sys.stdout.flush()
        return
    _check_compression(path)
    compression = split_extension(path).compression.removeprefix(".")
    with _in_place(path) if in_place else replacing(path) as stream:
        if not compression:
            yield _utf8_writer(stream, flushes=True)
            return
        with xopen(stream, "wb", threads=0, format=compression) as packed:
            yield _utf8_writer(packed, flushes=False)


def _utf8_writer(stream: BinaryIO, *, flushes: bool) -> Write:
    def write(text: str) -> None:
        rest = memoryview(text.encode(errors="backslashreplace"))
        while rest:  # under PYTHONUNBUFFERED, standard output may take only part and say nothing
            rest = rest[stream.write(rest) :]
        if flushes:
            stream.flush()

    return write


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Turns the system's errors into ones for the user. A closed pipe is no error."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = "Check that the folder exists, may be written to and has room."
        raise UserError(f"cannot write: {error.strerror or error}", remedy, name) from None


def beside(target: str) -> str:
    """A temporary name in the same folder, from which renaming is atomic."""
    return os.path.join(os.path.dirname(target), f".hmmcli-{os.urandom(6).hex()}.tmp")


def _is_stream(path: str) -> bool:
    """Whether renaming over it would destroy it: a device, a FIFO or our own output."""
    if not path or path.endswith(os.sep) or os.path.isdir(path):
        raise IsADirectoryError(0, "it is a folder, not a file")
    if path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)
