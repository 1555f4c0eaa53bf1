"""A file's text, in blocks of whole records."""

import codecs
import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from select import select
from time import monotonic
from typing import NamedTuple

from xopen import xopen

from hmmcli import limits
from hmmcli.errors import UserError

CHUNK = 1 << 22  # bytes read at a time, and so the size of a batch
BREAK = ""  # among chunks: hand on what is whole, before reading any more
_BULK = 4096  # a writer that sends so many bytes at once is not waiting for an answer
_PATIENCE = 0.1  # seconds for such a writer to fill a chunk
_NAME_THE_ENCODING = "Save it as UTF-8, or name its encoding: --encoding gbk, utf-16, cp1252..."

OnRead = Callable[[int], None]


class Block(NamedTuple):
    first_line: int
    text: str  # ends with a newline
    is_last: bool  # if not, more may or may not follow


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


def read_chunks(
    path: str,
    encoding: str,
    on_read: OnRead | None = None,
    folder: str = "",
    encoding_remedy: str = _NAME_THE_ENCODING,
    live: bool = False,
) -> Iterator[str]:
    """The file's text with plain newlines and no byte-order marks. `on_read` hears of bytes.

    A `BREAK` follows each chunk but the last. If `live`, a chunk ends when a pipe runs dry.
    """
    name, line, reported, ended = display_name(path), 1, 0, False
    try:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
        with (
            open(
                0 if path == "-" else os.path.join(folder, path), "rb", closefd=path != "-"
            ) as raw,
            xopen(raw, "rb", threads=0) as stream,
        ):
            is_file = stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
            live = live and not is_file and stream is raw and os.name == "posix"
            while not ended:
                if live:
                    data, ended = _waiting(raw)
                else:
                    data = stream.read(CHUNK)
                    ended = len(data) < CHUNK
                chunk = decoder.decode(data, ended)
                if "\0" in chunk:
                    line += chunk.count("\n", 0, chunk.index("\0"))
                    problem = "this holds NUL bytes, as UTF-16 and binary files do"
                    raise UserError(problem, encoding_remedy, f"{name}:{line}")
                if chunk := chunk.replace("\ufeff", ""):
                    yield chunk
                if not ended:
                    line += chunk.count("\n")
                    yield BREAK
                if on_read and is_file:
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


def _waiting(pipe: io.BufferedReader) -> tuple[bytes, bool]:
    """What a pipe has ready, once it has anything, and whether it was closed."""
    parts = [pipe.read1(_BULK * 16)]
    size, deadline = len(parts[0]), monotonic() + _PATIENCE
    while parts[-1] and size < CHUNK:
        patience = max(deadline - monotonic(), 0) if size >= _BULK else 0
        if not select([pipe], [], [], patience)[0]:
            break
        parts.append(pipe.read1(_BULK * 16))
        size += len(parts[-1])
    return b"".join(parts), not parts[-1]


def unreadable(name: str, error: Exception) -> UserError:
    if isinstance(error, OSError) and error.strerror:
        return UserError(f"cannot read: {error.strerror}", "Check the path and its rights.", name)
    problem = f"the file is cut off or damaged ({error})"
    return UserError(problem, "Download or make it again.", name)


def whole_records(
    chunks: Iterable[str], source: str, last_boundary: Callable[[str], int]
) -> Iterator[Block]:
    """`last_boundary` gives the index at which a text's last record starts, or 0 for none."""
    held: list[str] = []
    line, size = 1, 0

    def check(length: int) -> None:
        if length > limits.RECORD_CHARACTERS:
            problem = f"a sequence is longer than {limits.RECORD_CHARACTERS:,} characters"
            raise UserError(problem, "Split it.", f"{source}:{line}")

    for chunk in chunks:
        if chunk != BREAK:
            held.append(chunk)
            size += len(chunk)
            continue
        # A boundary may straddle two chunks.
        before = "".join(part[-80:] for part in held[-2:-1])
        cut = last_boundary(before + held[-1]) if held else 0
        if cut < max(len(before), 1):
            check(size)
            continue
        held[-1], rest = held[-1][: cut - len(before)], held[-1][cut - len(before) :]
        check(size - len(rest))
        first, line = line, line + sum(part.count("\n") for part in held)
        yield Block(first, _drain(held), False)
        held, size = [rest] if rest else [], len(rest)
    if held:
        check(size)
        held.append("" if held[-1].endswith("\n") else "\n")
        yield Block(line, _drain(held), True)


def _drain(parts: list[str]) -> str:
    text = "".join(parts)
    parts.clear()
    return text
