"""Runs of Latin letters and digits in text that has no spaces, such as `iPhone15在2024年`.

A segmenter sees every such letter as `a` and every digit as `0`. It never splits a run, and joins
one to a character of a script without case only if its training data did.
"""

from collections.abc import Collection, Sequence
from unicodedata import name as unicode_name

import numpy as np

from hmmcli.arrays import Flags, Ints, distinct_pairs, look_up

LETTER, DIGIT = "a", "0"
FREE, JOINED, SPLIT = range(3)  # from the character before


def fold(char: str) -> str:
    if len(char) == 1 and char.isalpha() and "LATIN" in unicode_name(char, ""):
        return LETTER
    return DIGIT if char.isdecimal() else char


def _is_mixed(pair: str) -> bool:
    others = [char for char in pair if char not in (LETTER, DIGIT)]
    return len(others) == 1 and others[0].isalpha() and others[0].upper() == others[0].lower()


def _neighbours(chars: Sequence[str], codes: Ints) -> tuple[list[str], Ints]:
    """The distinct pairs, folded, and which of them ends at each position."""
    folded = [fold(char) for char in chars]
    left, right, pairs = distinct_pairs(np.roll(codes, 1), len(chars), codes, len(chars))
    return [
        folded[a] + folded[b] for a, b in zip(left.tolist(), right.tolist(), strict=True)
    ], pairs


def mixed_pairs(chars: Sequence[str], codes: Ints, continues_word: Flags) -> set[str]:
    """The pairs, such as `0年`, at which a word goes into or out of a run."""
    names, pairs = _neighbours(chars, codes)
    return set(filter(_is_mixed, (names[at] for at in np.unique(pairs[continues_word]).tolist())))


def boundaries(chars: Sequence[str], codes: Ints, mixed_words: Collection[str]) -> Ints:
    """`FREE`, `JOINED` or `SPLIT` for each character."""
    names, pairs = _neighbours(chars, codes)

    def boundary(pair: str) -> int:
        if len(pair) == 2 and set(pair) <= {LETTER, DIGIT}:
            return JOINED
        return SPLIT if _is_mixed(pair) and pair not in mixed_words else FREE

    return look_up(np.array(list(map(boundary, names)), np.uint8), pairs)
