"""Column names that mark the steps of a sequence: `w1 w2 w3`, `1972 1973`, `Jul.93 Aug.93`."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

_YEAR = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    name: number for number, month in enumerate(_YEAR.split(), 1) for name in (month, month[:3])
}
_VARYING = re.compile(rf"\d+|(?<![a-z])(?:{'|'.join(_MONTHS)})(?![a-z])")
_NUMERAL = re.compile(r"-?\d+(\.\d+([eE][+-]\d+)?)?")

# In a name's shape, these stand for the part that varies. No file may hold them.
NUMBER = "\0"  # or a month
_LETTER = "\0\0"  # a name that is one letter


def shape(name: str) -> str:
    """What the names of a series have in common."""
    if _NUMERAL.fullmatch(name):
        return NUMBER
    if len(name) == 1 and name.isascii() and name.isalpha():
        return _LETTER
    return _VARYING.sub(NUMBER, name.casefold())


def _numbers(name: str) -> tuple[float, ...]:
    """Those in the name, with a month's for a month and a letter's for a letter."""
    if _NUMERAL.fullmatch(name):
        return (float(name),)
    parts = _VARYING.findall(name.casefold())
    if not parts:
        return (ord(name),)
    return tuple(float(part) if part.isdecimal() else _MONTHS[part] for part in parts)


def _increments(names: Sequence[str]) -> set[float]:
    """By how much the first number changes from each name to the next."""
    return {after[0] - before[0] for before, after in pairwise(map(_numbers, names))}


def _rises(keys: Sequence[tuple[float, ...]]) -> bool:
    return all(before < after for before, after in pairwise(keys))


def is_series(names: Sequence[str]) -> bool:
    """Whether they differ only in numbers, months or a lone letter, and these rise."""
    if len(names) < 2 or len(set(names)) < len(names):
        return False
    shared_shape = shape(names[0])
    if NUMBER not in shared_shape or any(shape(name) != shared_shape for name in names):
        return False
    if shared_shape == _LETTER:
        return _increments(names) == {1}
    first_part = _VARYING.search(names[0].casefold())
    opens_with_month = first_part is not None and first_part[0].isalpha()
    if opens_with_month and {increment % 12 for increment in _increments(names)} == {1}:
        return True  # whatever becomes of the year
    # A date may be year first, day first, or month first.
    numbers = [_numbers(name) for name in names]
    from_day_first = [date[::-1] for date in numbers]
    from_month_first = [date[-1:] + date[:-1] for date in numbers]
    return _rises(numbers) or _rises(from_day_first) or _rises(from_month_first)


def counts_up(names: Sequence[str]) -> bool:
    """Whether they are numbered in equal steps, as a sequence's tokens seldom are."""
    if not is_series(names) or shape(names[0]).count(NUMBER) > 1:
        return False
    increments = _increments(names)
    if len(names) == 2:
        return increments == {1}
    return len(increments) == 1


def is_unlike_data(names: Sequence[str]) -> bool:
    """Whether they are a series, and more so than letters or numbers that happen to rise."""
    return counts_up(names) or (is_series(names) and shape(names[0]) not in (_LETTER, NUMBER))


def longest_series(names: Sequence[str]) -> list[str]:
    runs = (list(run) for _, run in groupby(names, shape))
    return max(filter(is_series, runs), key=len, default=[])
