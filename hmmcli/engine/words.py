"""Text to numbered words and back, several times sooner than by `str.split` and `str.join`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints, index_type, offsets_of
from hmmcli.engine.loops import recurrences

_WIDE_SPACE = re.compile(r"[^\x00-\x7f\S]")  # white space outside ASCII
_KEEP_SURROGATES = "surrogatepass"  # a command's arguments may be any bytes
_SEED = hash(__name__) % 2**32  # differs between runs, so that no file is always slow to hash


class Words(NamedTuple):
    names: list[str]  # in order of first appearance
    codes: Ints
    line_ends: Ints  # how many words stand before each newline


def words_of(text: str) -> Words:
    if not text.isascii():
        text = _WIDE_SPACE.sub(" ", text)
    encoded = text.encode(errors=_KEEP_SURROGATES)
    spellings, codes, line_ends = recurrences.number_words(encoded, _SEED)
    names = spellings.decode(errors=_KEEP_SURROGATES).split()
    return Words(names, codes.astype(index_type(len(names))), line_ends)


class Speller:
    """Joins names that are given by their codes."""

    def __init__(self, names: Iterable[str]) -> None:
        encoded = [name.encode(errors=_KEEP_SURROGATES) for name in names]
        self._spellings = b"".join(encoded)
        self._starts = offsets_of(np.fromiter(map(len, encoded), np.intp)).astype(np.intp)

    def text_of(self, codes: Ints) -> str:
        codes = np.ascontiguousarray(codes, np.intp)
        if len(codes) and not 0 <= codes.min() <= codes.max() < len(self._starts) - 1:
            raise IndexError("a code has no name")
        text = recurrences.spell_words(self._spellings, self._starts, codes)
        return text.decode(errors=_KEEP_SURROGATES)
