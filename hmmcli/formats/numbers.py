"""Many numbers as text, each spelt as by `repr`.

orjson finds the same digits many times faster, but writes 1e-07 as 1e-7 and 1.5e-05 as 0.000015.
Half of a table of posteriors may be that small, so those are respelt together, as bytes.
"""

import numpy as np
import orjson

from hmmcli.arrays import Floats, Ints, ranges

# Stand-ins that let the text be edited in place, and change its length once at the end.
_NOTHING = b"\0"
_MINUS_ZERO = b"\1"

_LEADING_ZEROS = len("0.0000")
_FIFTH_PLACE = np.frombuffer(b"e-05" + _NOTHING, np.uint8)


def exact_forms(values: Floats | Ints) -> list[str]:
    """The `repr` of each."""
    return exact_rows(values[:, None], separator=",")


def exact_rows(matrix: Floats | Ints, separator: str) -> list[str]:
    """For each row, the `repr` of its numbers with one ASCII character between them."""
    if not matrix.size:
        return [""] * len(matrix)
    values = matrix.ravel()
    is_huge_or_nan = ~(np.abs(values) < 1e16)
    # orjson's spelling of these varies or loses them, so it leaves a null for `repr` to fill.
    left_out = values[is_huge_or_nan].tolist() if values.dtype.kind == "f" else []
    if left_out:
        values = np.where(is_huge_or_nan, np.nan, values)

    dumped = bytearray(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY))
    del dumped[0]  # the opening bracket
    dumped[-1] = ord(",")  # now a comma ends every number
    chars = np.frombuffer(dumped, np.uint8)
    ends = np.flatnonzero(chars == ord(","))
    chars[ends] = ord(separator)
    chars[ends.reshape(matrix.shape)[:, -1]] = ord("\n")
    if values.dtype.kind == "f":
        _pad_exponents(chars, ends)
        _give_exponents(chars, ends, values)

    text = dumped.replace(_NOTHING, b"").replace(_MINUS_ZERO, b"-0").decode()
    if left_out:
        text = text.replace("null", "%r") % tuple(left_out)
    return text.split("\n")[:-1]


def _pad_exponents(chars: Ints, ends: Ints) -> None:
    """1e-7 becomes 1e-07."""
    signs = ends - 2
    chars[signs.compress(chars[signs] == ord("-"))] = ord(_MINUS_ZERO)


def _give_exponents(chars: Ints, ends: Ints, values: Floats | Ints) -> None:
    """0.000015 becomes 1.5e-05."""
    sizes = np.abs(values)
    chosen = np.flatnonzero((sizes >= 1e-5) & (sizes < 1e-4))
    if not len(chosen):
        return
    starts = np.where(chosen > 0, ends[chosen - 1] + 1, 0)
    starts += values[chosen] < 0  # a sign stays where it is
    first_digits = starts + _LEADING_ZEROS
    decimals = ends[chosen] - first_digits - 1

    chars[starts] = chars[first_digits]  # the point after it is already there
    chars[starts[decimals == 0] + 1] = ord(_NOTHING)
    places = ranges(starts + 2, decimals)
    chars[places] = chars[_LEADING_ZEROS - 1 :].take(places)
    exponents = starts + 2 + decimals
    for offset, char in enumerate(_FIFTH_PLACE):
        chars[exponents + offset] = char
