"""Which texts are numbers: decimals such as `-1.5` and `2e-3`, but not `nan`, `inf` or `1_0`."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from hmmcli.arrays import Floats

DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,9})?")
_PLAIN_CHARACTERS = re.compile(r"[0-9.eE+-]*")  # `float` makes only a decimal of these, or fails
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
_RUN = 1 << 12  # texts read at once, so that a stray word slows only its own run


def numbers_in(texts: Sequence[str], *, decimal_comma: bool = False) -> Floats:
    """NaN for each text that is not a finite number."""
    numbers = np.empty(len(texts))
    for start in range(0, len(texts), _RUN):
        run = texts[start : start + _RUN]
        if decimal_comma:
            run = [text.replace(",", ".") for text in run]
        numbers[start : start + _RUN] = _floats(run)
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def _floats(texts: Sequence[str]) -> list[float]:
    if _PLAIN_CHARACTERS.fullmatch("".join(texts)):
        with suppress(ValueError):
            return list(map(float, texts))
    return [float(text) if DECIMAL.fullmatch(text) else np.nan for text in texts]


def with_ambiguous_point(texts: Iterable[str]) -> str | None:
    """Where a comma marks decimals, `1.500` may be fifteen hundred, unless another point cannot."""
    with_point = [text for text in texts if "." in text]
    if with_point and all(map(_THOUSANDS.fullmatch, with_point)):
        return with_point[0]
    return None
