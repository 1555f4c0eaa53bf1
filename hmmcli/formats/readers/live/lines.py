"""The lines of a file or a pipe, each as soon as it is whole."""

import codecs
import io
import os
import stat
from collections.abc import Callable, Iterator
from itertools import compress
from select import select
from typing import cast

from hmmcli import limits
from hmmcli.errors import UserError
from hmmcli.formats.readers.compressed import decompressed
from hmmcli.formats.readers.live.arrivals import Lines, Skip
from hmmcli.formats.readers.text import (
    BYTE_ORDER_MARK,
    NAME_THE_ENCODING,
    display_name,
    open_bytes,
    unreadable,
)

Patience = Callable[[], float | None]  # the seconds to wait for input, or None for ever

_RUN_BYTES = 1 << 18  # enough to spread the cost of each run over thousands of events
_LONGEST_WAIT = 3600  # seconds; `select` refuses very long ones
_FAULT = "\0"  # stands for bytes that cannot be decoded, since no text may hold it either
_MARK_FAULTS = "hmmcli-mark"

codecs.register_error(_MARK_FAULTS, lambda error: (_FAULT, cast(UnicodeDecodeError, error).end))


def read_lines(path: str, encoding: str, *, skip: Skip, patience: Patience) -> Iterator[Lines]:
    """A run for each read, which is empty after a silence. Lines that are no text are skipped."""
    first_line = 1
    unfinished = ""
    for chunk in _chunks(path, encoding, patience):
        *texts, unfinished = (unfinished + chunk).split("\n")
        unfinished = unfinished[: limits.EVENT_LINE_CHARACTERS + 1]  # enough to refuse it
        lines = Lines(range(first_line, first_line + len(texts)), texts)
        first_line += len(texts)
        yield _sound_lines(lines, encoding, skip)
    if unfinished:
        yield _sound_lines(Lines([first_line], [unfinished]), encoding, skip)


def _sound_lines(lines: Lines, encoding: str, skip: Skip) -> Lines:
    most = limits.EVENT_LINE_CHARACTERS
    all_text = "".join(lines.texts)
    if _FAULT not in all_text and len(all_text) <= most:
        return lines
    is_sound = [_FAULT not in text and len(text) <= most for text in lines.texts]
    for number, text in zip(lines.numbers, lines.texts, strict=True):
        if _FAULT in text:
            skip(number, UserError(f"this is not {encoding} text", NAME_THE_ENCODING))
        elif len(text) > most:
            problem = f"this line is longer than {most:,} characters"
            skip(number, UserError(problem, "Give each event a line."))
    return Lines(list(compress(lines.numbers, is_sound)), list(compress(lines.texts, is_sound)))


def _chunks(path: str, encoding: str, patience: Patience) -> Iterator[str]:
    text_decoder = codecs.getincrementaldecoder(encoding)(errors=_MARK_FAULTS)
    decoder = io.IncrementalNewlineDecoder(text_decoder, translate=True)
    try:
        for data in _reads(path, patience):
            yield decoder.decode(data).replace(BYTE_ORDER_MARK, "")
        yield decoder.decode(b"", final=True)
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has exceptions of its own
        raise unreadable(display_name(path), error) from None


def _reads(path: str, patience: Patience) -> Iterator[bytes]:
    with open_bytes(path, folder="") as raw, decompressed(raw) as stream:
        if stream is not raw or stat.S_ISREG(os.fstat(raw.fileno()).st_mode):
            while data := stream.read(_RUN_BYTES):
                yield data
            return
        # So large a read empties the buffer, which `select` cannot see.
        while data := raw.read1(_RUN_BYTES):
            yield data
            while _stays_silent(raw, patience()):
                yield b""


def _stays_silent(pipe: io.BufferedReader, seconds: float | None) -> bool:
    if seconds is None or os.name != "posix":  # elsewhere, only sockets can be polled
        return False
    ready, _, _ = select([pipe], [], [], min(seconds, _LONGEST_WAIT))
    return not ready
