"""Turns a file or a pipe, compressed or not, into chunks of text."""

import codecs
import io
import os
import stat
from collections.abc import Callable, Iterator
from select import select
from time import monotonic

from hmmcli.errors import UserError
from hmmcli.formats.extensions import SPREADSHEET, kind_of
from hmmcli.formats.files import STDIN
from hmmcli.formats.readers.compressed import decompressed

CHUNK = 1 << 22  # bytes read at a time, and so the size of a batch
BREAK = ""  # among chunks: hand on what is whole, before reading any more
_BULK = 4096  # a writer that sends so many bytes at once is not waiting for an answer
_PATIENCE = 0.1  # seconds for such a writer to fill a chunk
_PIPE_BYTES = 1 << 16  # asked of a pipe at a time
BYTE_ORDER_MARK = "\ufeff"
NAME_THE_ENCODING = "Save it as UTF-8, or name its encoding: --encoding gbk, utf-16, cp1252..."

OnRead = Callable[[int], None]  # is told how many more of a file's bytes have been read


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


def read_chunks(
    path: str,
    encoding: str,
    *,
    on_read: OnRead | None = None,
    folder: str = "",
    encoding_remedy: str = NAME_THE_ENCODING,
    live: bool = False,
    keeps_offsets: bool = False,
) -> Iterator[str]:
    """The file's text, with plain newlines and no byte-order marks.

    A `BREAK` follows each chunk but the last. If `live`, a chunk ends when a pipe runs dry.
    With `keeps_offsets`, a space stands for each character that would have been dropped.
    """
    name = display_name(path)
    line = 1

    def not_text(problem: str) -> UserError:
        if kind_of(path) == SPREADSHEET:  # only now, since programs give tabbed text such names too
            remedy = "Save the sheet as CSV, in UTF-8, and give that file."
            return UserError("this is a workbook, not text", remedy, name)
        return UserError(problem, encoding_remedy, f"{name}:{line}")

    try:
        text_decoder = codecs.getincrementaldecoder(encoding)()
        decoder = io.IncrementalNewlineDecoder(text_decoder, translate=not keeps_offsets)
        with open_bytes(path, folder) as raw:
            for data, is_last in _read_bytes(raw, on_read, live=live):
                chunk = decoder.decode(data, final=is_last)
                chunk = _padded(chunk) if keeps_offsets else chunk.replace(BYTE_ORDER_MARK, "")
                if "\0" in chunk:
                    line += chunk.count("\n", 0, chunk.index("\0"))
                    raise not_text("this holds NUL bytes, as UTF-16 and binary files do")
                if chunk:
                    yield chunk
                if not is_last:
                    line += chunk.count("\n")
                    yield BREAK
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise not_text(f"this is not {encoding} text") from None
    except (UserError, MemoryError):
        raise
    except Exception as error:  # each decompressor has exceptions of its own
        raise unreadable(name, error) from None


def _padded(chunk: str) -> str:
    """The newline decoder holds back a last CR, so no CRLF straddles two chunks."""
    return chunk.replace("\r\n", " \n").replace("\r", "\n").replace(BYTE_ORDER_MARK, " ")


def open_bytes(path: str, folder: str) -> io.BufferedReader:
    if path == "-":
        return open(STDIN, "rb", closefd=False)
    return open(os.path.join(folder, path), "rb")


def _read_bytes(
    raw: io.BufferedReader, on_read: OnRead | None, *, live: bool
) -> Iterator[tuple[bytes, bool]]:
    """Each chunk's bytes, decompressed, and whether it is the last."""
    is_file = stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
    with decompressed(raw) as stream:
        is_compressed = stream is not raw
        can_poll = not is_file and not is_compressed and os.name == "posix"
        reported = 0
        is_last = False
        while not is_last:
            if live and can_poll:
                data, is_last = _read_what_is_ready(raw)
            else:
                data = stream.read(CHUNK)
                is_last = len(data) < CHUNK
            yield data, is_last
            if on_read is not None and is_file:
                on_read(raw.tell() - reported)
                reported = raw.tell()


def _read_what_is_ready(pipe: io.BufferedReader) -> tuple[bytes, bool]:
    """What a pipe has ready, once it has anything, and whether it was closed."""
    parts = [pipe.read1(_PIPE_BYTES)]
    size = len(parts[0])
    deadline = monotonic() + _PATIENCE
    while parts[-1] and size < CHUNK:
        timeout = max(deadline - monotonic(), 0) if size >= _BULK else 0
        ready, _, _ = select([pipe], [], [], timeout)
        if not ready:
            break
        parts.append(pipe.read1(_PIPE_BYTES))
        size += len(parts[-1])
    is_closed = not parts[-1]
    return b"".join(parts), is_closed


def unreadable(name: str, error: Exception) -> UserError:
    if isinstance(error, OSError) and error.strerror:
        return UserError(f"cannot read: {error.strerror}", "Check the path and its rights.", name)
    problem = f"the file is cut off or damaged ({error})"
    return UserError(problem, "Download or make it again.", name)
