"""Column names that mark the steps of a sequence: `w1 w2 w3`, `1972 1973`, `Jul.93 Aug.93`."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

_YEAR = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    name: number for number, month in enumerate(_YEAR.split(), 1) for name in (month, month[:3])
}
_VARYING = re.compile(rf"\d+|(?<![a-z])(?:{'|'.join(_MONTHS)})(?![a-z])")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_LETTER = "\0\0"


def shape(name: str) -> str:
    """What the names of a series have in common."""
    if _NUMBER.fullmatch(name):
        return "\0"
    is_letter = len(name) == 1 and name.isascii() and name.isalpha()
    return _LETTER if is_letter else _VARYING.sub("\0", name.casefold())


def _numbers(name: str) -> tuple[float, ...]:
    """Those in the name, with a month's for a month and a letter's for a letter."""
    if _NUMBER.fullmatch(name):
        return (float(name),)
    parts = _VARYING.findall(name.casefold()) or [str(ord(name))]
    return tuple(float(part) if part.isdecimal() else _MONTHS[part] for part in parts)


def _steps(names: Sequence[str]) -> set[float]:
    return {after[0] - before[0] for before, after in pairwise(map(_numbers, names))}


def is_series(names: Sequence[str]) -> bool:
    """Whether they differ only in numbers, months or a lone letter, and these rise."""
    shapes = set(map(shape, names))
    if not 2 <= len(names) == len(set(names)) or len(shapes) > 1 or "\0" not in shape(names[0]):
        return False
    if shapes == {_LETTER}:
        return _steps(names) == {1}
    opens_with_month = any(part.isalpha() for part in _VARYING.findall(names[0].casefold())[:1])
    if opens_with_month and {step % 12 for step in _steps(names)} == {1}:
        return True  # whatever becomes of the year
    numbers = [*map(_numbers, names)]
    # A date may be year first, day first, or month first.
    orders = numbers, [each[::-1] for each in numbers], [each[-1:] + each[:-1] for each in numbers]
    return any(all(a < b for a, b in pairwise(order)) for order in orders)


def counts_up(names: Sequence[str]) -> bool:
    """Whether they are numbered in equal steps, as a sequence's tokens seldom are."""
    if not is_series(names) or shape(names[0]).count("\0") > 1:
        return False
    steps = _steps(names)
    return len(steps) == 1 and (len(names) > 2 or steps == {1})


def is_unlike_data(names: Sequence[str]) -> bool:
    """Whether they are a series, and more so than letters or numbers that happen to rise."""
    return counts_up(names) or (is_series(names) and shape(names[0]) not in (_LETTER, "\0"))


def longest_series(names: Sequence[str]) -> list[str]:
    runs = (list(run) for _, run in groupby(names, shape))
    return max(filter(is_series, runs), key=len, default=[])
