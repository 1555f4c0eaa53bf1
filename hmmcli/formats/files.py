"""Opens files for reading, and replaces them whole on writing."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from xopen import xopen

from hmmcli import limits
from hmmcli.errors import UserError
from hmmcli.formats.text import visible

CHUNK = 1 << 22  # characters read at a time, and so the size of a batch
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_NAME_THE_ENCODING = "Save it as UTF-8, or name its encoding: --encoding gbk, utf-16, cp1252..."

Write = Callable[[str], object]
OnRead = Callable[[int], None]


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


def split_extension(path: str) -> tuple[str, str, str]:
    """The stem, the extension in lower case, and the compression suffix."""
    stem, extension = os.path.splitext(path)
    if extension.lower() not in _COMPRESSED:
        return stem, extension.lower(), ""
    stem, inner = os.path.splitext(stem)
    return stem, inner.lower(), extension.lower()


def read_chunks(
    path: str,
    encoding: str,
    on_read: OnRead | None = None,
    folder: str = "",
    encoding_remedy: str = _NAME_THE_ENCODING,
) -> Iterator[str]:
    """The file's text with plain newlines and no byte-order marks. `on_read` hears of bytes."""
    name, line, reported = display_name(path), 1, 0
    try:
        with (
            open(
                0 if path == "-" else os.path.join(folder, path), "rb", closefd=path != "-"
            ) as raw,
            xopen(raw, "rt", threads=0, encoding=encoding) as text,
        ):
            while chunk := text.read(CHUNK):
                if "\0" in chunk:
                    line += chunk.count("\n", 0, chunk.index("\0"))
                    problem = "this holds NUL bytes, as UTF-16 and binary files do"
                    raise UserError(problem, encoding_remedy, f"{name}:{line}")
                line += chunk.count("\n")
                yield chunk.replace("\ufeff", "")
                if on_read and raw.seekable():
                    on_read(raw.tell() - reported)
                    reported = raw.tell()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        problem = f"this is not {encoding} text"
        raise UserError(problem, encoding_remedy, f"{name}:{line}") from None
    except (UserError, MemoryError):
        raise
    except Exception as error:  # each decompressor has exceptions of its own
        raise unreadable(name, error) from None


def unreadable(name: str, error: Exception) -> UserError:
    if isinstance(error, OSError) and error.strerror:
        return UserError(f"cannot read: {error.strerror}", "Check the path and its rights.", name)
    problem = f"the file is cut off or damaged ({error})"
    return UserError(problem, "Download or make it again.", name)


def whole_records(
    chunks: Iterable[str], source: str, last_boundary: Callable[[str], int]
) -> Iterator[tuple[int, str]]:
    """Blocks that end between records, each with the number of its first line.

    `last_boundary` gives the index at which a chunk's last record starts, or 0 for none.
    """
    held: list[str] = []
    line = size = 0
    for chunk in chunks:
        cut = last_boundary(chunk) if len(chunk) > CHUNK // 2 else 0
        held.append(chunk[:cut] if cut else chunk)
        size += len(held[-1])
        if size > limits.RECORD_CHARACTERS:
            problem = f"a sequence is longer than {limits.RECORD_CHARACTERS:,} characters"
            raise UserError(problem, "Split it.", f"{source}:{line + 1}")
        if cut:
            first, line = line + 1, line + sum(part.count("\n") for part in held)
            yield first, _drain(held)
            held, size = [chunk[cut:]], len(chunk) - cut
    if size:
        last = next(part for part in reversed(held) if part)
        held.append("" if last.endswith("\n") else "\n")
        yield line + 1, _drain(held)


def _drain(parts: list[str]) -> str:
    text = "".join(parts)
    parts.clear()
    return text


def check_writable(path: str | None, inputs: Iterable[str] = ()) -> None:
    """Fails now, not after the work, if the path is an input or cannot be written."""
    if path is None or path == "-":
        return
    with _writing(path):
        if _is_stream(path):
            return
        if os.path.exists(path):
            target = os.stat(path)
            for source in inputs:
                with suppress(OSError):  # reading it will say what is wrong
                    if os.path.samestat(target, os.stat(0 if source == "-" else source)):
                        raise UserError("the output is also an input", "Choose another -o.", path)
            open(path, "ab").close()
        temporary = _beside(os.path.realpath(path))
        open(temporary, "xb").close()
        os.remove(temporary)


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the path's place only once it is whole. Pipes are written directly."""
    with _writing(path):
        if _is_stream(path):
            with open(path, "ab") as stream:
                yield stream
            return
        target = os.path.realpath(path)
        temporary = _beside(target)
        try:
            with open(temporary, "xb") as stream:
                with suppress(FileNotFoundError):
                    os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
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
        with _writing("<stdout>"):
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
            yield _encoding_to(packed)


def _encoding_to(stream: BinaryIO) -> Write:
    def write(text: str) -> None:
        rest = memoryview(text.encode(errors="backslashreplace"))
        while rest:  # under PYTHONUNBUFFERED, standard output may take only part and say nothing
            rest = rest[stream.write(rest) :]

    return write


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = "Check that the folder exists, may be written to and has room."
        raise UserError(f"cannot write: {error.strerror or error}", remedy, name) from None


def _beside(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".hmmcli-{os.urandom(6).hex()}.tmp")


def _is_stream(path: str) -> bool:
    """Whether renaming over it would destroy it: a device, a FIFO or our own output."""
    if not path or path.endswith(os.sep) or os.path.isdir(path):
        raise IsADirectoryError(0, "it is a folder, not a file")
    if path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)
