"""Opens a file that may be compressed, so that none of it is dropped in silence."""

import bz2
import io
import lzma
from collections.abc import Callable
from typing import Any, BinaryIO

from xopen import xopen

_PACKED_BYTES = 1 << 16  # read at a time

Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor


def decompressed(raw: io.BufferedReader) -> BinaryIO:
    """The file itself, if it is not compressed."""
    stream = xopen(raw, "rb", threads=0)
    # These two take a later stream that they cannot read for the end of the file. The libraries
    # that do not must seek, or hold the whole text, so they cannot serve a pipe or a genome.
    if isinstance(stream, bz2.BZ2File):
        return io.BufferedReader(_EveryStream(raw, bz2.BZ2Decompressor))
    if isinstance(stream, lzma.LZMAFile):
        return io.BufferedReader(_EveryStream(raw, lzma.LZMADecompressor))
    return stream


class _EveryStream(io.RawIOBase):
    """Compressed streams, one after another. Only zero bytes may lie between or after them."""

    def __init__(self, raw: BinaryIO, new_decompressor: Callable[[], Decompressor]) -> None:
        self._raw = raw
        self._new_decompressor = new_decompressor
        self._decompressor = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._decompressor.eof:
                packed = self._start_of_next_stream()
                if not packed:
                    return 0
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input:
                packed = self._raw.read(_PACKED_BYTES)
                if not packed:
                    raise EOFError("it ends inside a compressed stream")
            data = self._decompressor.decompress(packed, max_length=len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _start_of_next_stream(self) -> bytes:
        """Empty at the end of the file."""
        start = self._decompressor.unused_data.lstrip(b"\0")
        while not start and (packed := self._raw.read(_PACKED_BYTES)):
            start = packed.lstrip(b"\0")
        return start
