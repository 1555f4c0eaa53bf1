"""Runs of Latin letters and digits in text that has no spaces, such as `iPhone15在2024年`.

A segmenter sees every such letter as `a` and every digit as `0`. It never splits a run, and joins
one to a character of a script without case only if its training data did.
"""

from collections.abc import Collection, Sequence
from unicodedata import name as unicode_name

import numpy as np

from hmmcli.arrays import Flags, Ints, distinct_pairs, look_up

LETTER = "a"
DIGIT = "0"

# How a character stands to the one before it.
FREE = 0  # the model decides
JOINED = 1
SPLIT = 2


def fold(char: str) -> str:
    """The character as a segmenter sees it."""
    if len(char) == 1 and char.isalpha() and "LATIN" in unicode_name(char, ""):
        return LETTER
    return DIGIT if char.isdecimal() else char


def mixed_pairs(chars: Sequence[str], codes: Ints, continues_word: Flags) -> set[str]:
    """The pairs, such as `0年`, at which a word goes into or out of a run."""
    pairs, pair_codes = _neighbours(chars, codes)
    within_words = [pairs[code] for code in np.unique(pair_codes[continues_word]).tolist()]
    return {pair for pair in within_words if _is_mixed(pair)}


def boundaries(chars: Sequence[str], codes: Ints, mixed_words: Collection[str]) -> Ints:
    """`FREE`, `JOINED` or `SPLIT` for each character."""
    pairs, pair_codes = _neighbours(chars, codes)
    boundary_of_pair = np.array([_boundary(pair, mixed_words) for pair in pairs], np.uint8)
    return look_up(boundary_of_pair, pair_codes)


def _boundary(pair: str, mixed_words: Collection[str]) -> int:
    if len(pair) == 2 and set(pair) <= {LETTER, DIGIT}:
        return JOINED
    if _is_mixed(pair) and pair not in mixed_words:
        return SPLIT
    return FREE


def _is_mixed(pair: str) -> bool:
    """Whether one is of a run, and the other of a script without case."""
    outside_run = [char for char in pair if char not in (LETTER, DIGIT)]
    if len(outside_run) != 1:
        return False
    char = outside_run[0]
    return char.isalpha() and char.upper() == char.lower()


def _neighbours(chars: Sequence[str], codes: Ints) -> tuple[list[str], Ints]:
    """The distinct pairs, folded, and which of them ends at each position."""
    folded = [fold(char) for char in chars]
    previous_codes = np.roll(codes, 1)
    lefts, rights, pair_codes = distinct_pairs(previous_codes, len(chars), codes, len(chars))
    sides = zip(lefts.tolist(), rights.tolist(), strict=True)
    return [folded[left] + folded[right] for left, right in sides], pair_codes
