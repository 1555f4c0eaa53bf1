"""Column names that mark the steps of a sequence: `w1 w2 w3`, `1972 1973`, `Jul.93 Aug.93`."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

_MONTHS = (
    "january february march april may june july august september sept october november december"
)
_MONTH = "|".join(f"{month}|{month[:3]}" for month in _MONTHS.split())
_VARYING = re.compile(rf"\d+|(?<![a-z])(?:{_MONTH})(?![a-z])", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_LETTER = "\0\0"


def shape(name: str) -> str:
    """What the names of a series have in common."""
    if _NUMBER.fullmatch(name):
        return "\0"
    is_letter = len(name) == 1 and name.isascii() and name.isalpha()
    return _LETTER if is_letter else _VARYING.sub("\0", name.casefold())


def _steps(names: Sequence[str]) -> set[float] | None:
    """The differences between neighbours, unless the names hold months or several numbers."""
    values = []
    for name in names:
        parts = [name] if _NUMBER.fullmatch(name) else _VARYING.findall(name) or [str(ord(name))]
        if len(parts) > 1 or parts[0].isalpha():
            return None
        values.append(float(parts[0]))
    return {after - before for before, after in pairwise(values)}


def is_series(names: Sequence[str]) -> bool:
    shapes = set(map(shape, names))
    if not 2 <= len(names) == len(set(names)) or len(shapes) > 1 or "\0" not in shape(names[0]):
        return False
    steps = _steps(names)
    if shapes == {_LETTER}:
        return steps == {1}
    return steps is None or min(steps) > 0 or max(steps) < 0


def counts_up(names: Sequence[str]) -> bool:
    """Whether they are numbered in equal steps, as a sequence's tokens seldom are."""
    steps = _steps(names) if is_series(names) and shape(names[0]) != _LETTER else None
    return steps is not None and len(steps) == 1 and (len(names) > 2 or steps == {1})


def is_unlike_data(names: Sequence[str]) -> bool:
    """Whether they are a series, and more so than letters or numbers that happen to rise."""
    return counts_up(names) or (is_series(names) and shape(names[0]) not in (_LETTER, "\0"))


def longest_series(names: Sequence[str]) -> list[str]:
    runs = (list(run) for _, run in groupby(names, shape))
    return max(filter(is_series, runs), key=len, default=[])
