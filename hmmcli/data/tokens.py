"""The rule by which a program's value is a token or a label, whatever holds it.

A value stands for its text, and a whole number has no decimals, so 2, 2.0 and "2" are one token.
None is missing, and so is whatever does not equal itself: NaN, NaT, `pd.NA`, a masked entry.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from itertools import chain, count
from numbers import Number
from typing import TYPE_CHECKING, Any, TypeGuard
from unicodedata import is_normalized, normalize

import numpy as np

from hmmcli.arrays import index_type
from hmmcli.data.sequences import MISSING, Coded, code
from hmmcli.errors import UserError

if TYPE_CHECKING:
    import pandas

_BOOLEANS = frozenset({bool, np.bool_})
_ONLY_TEXT = frozenset({str})
_DOUBLE_BYTES = 8


def token_name(value: Any, known: Container[str] = (), for_missing: str = MISSING) -> str:
    """A whole number keeps its `.0` only where the `known` names have it so, and not without."""
    if isinstance(value, str):
        return normalize("NFC", str(value))
    is_scalar = isinstance(value, bytes) or getattr(value, "ndim", None) == 0
    if isinstance(value, Iterable) and not is_scalar:
        remedy = "Give single values; or for several channels, a tuple at every step."
        raise UserError(f"a token is a {type(value).__name__}", remedy)
    if _is_missing(value):
        return for_missing
    whole = _whole_numeral(value)
    if whole is None:
        return normalize("NFC", str(value))
    if whole not in known and f"{whole}.0" in known:
        return f"{whole}.0"
    return whole


def spellings(value: Any) -> set[str]:
    """Every name that the value may have, in any model or file."""
    whole = _whole_numeral(value)
    return {token_name(value)} if whole is None else {whole, f"{whole}.0"}


def _is_missing(value: Any) -> bool:
    equals_itself = value == value  # `pd.NA` and a masked entry give neither True nor False
    return value is None or not (equals_itself is True or equals_itself is np.True_)


def _whole_numeral(value: Any) -> str | None:
    if not isinstance(value, Number) or isinstance(value, bool):
        return None
    number: Any = value
    with suppress(TypeError, ValueError, OverflowError):  # complex, NaN or infinite
        if number == int(number):
            return str(int(number))
    return None


def is_frame(data: object) -> "TypeGuard[pandas.DataFrame]":
    """Without importing pandas: a program that has a DataFrame has done so."""
    module = sys.modules.get("pandas")
    return module is not None and isinstance(data, module.DataFrame)


def values_in(holder: Any) -> Sequence[Any]:
    """The values of a list, a generator, a flat array or a Series, in order."""
    if isinstance(holder, list | tuple | str):
        return holder
    dtype = getattr(holder, "dtype", None)
    kind = getattr(dtype, "kind", None)
    # `tolist` is quick, but would turn a float32 0.1 into 0.10000000149, and a time into a number.
    if kind == "f" and getattr(dtype, "itemsize", _DOUBLE_BYTES) < _DOUBLE_BYTES:
        return list(np.asanyarray(holder))
    if hasattr(holder, "tolist") and kind not in ("m", "M"):
        return holder.tolist()
    return list(holder)


def named(
    sequences: Sequence[Sequence[Any]], known: Container[str] = (), for_missing: str = MISSING
) -> Coded:
    """The names of the sequences' values, end to end."""
    try:
        distinct = _distinct(sequences)
    except TypeError:  # a masked entry has no hash
        return _named_one_by_one(sequences, lambda value: token_name(value, known, for_missing))
    is_text = _ONLY_TEXT.issuperset(map(type, distinct.names))
    if is_text and is_normalized("NFC", "\n".join(distinct.names)):
        return distinct

    def name(value: Any) -> str:
        return token_name(value, known, for_missing)

    if is_text or _BOOLEANS.isdisjoint(map(type, chain.from_iterable(sequences))):
        return distinct.renamed(name)
    return _named_one_by_one(sequences, name)  # as keys, True and 1 are the same


def _distinct(sequences: Sequence[Sequence[Any]]) -> Coded:
    """With the values themselves in place of names."""
    numbers: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, chain.from_iterable(sequences)), np.int32)
    return Coded(list(numbers), codes.astype(index_type(len(numbers))))


def _named_one_by_one(sequences: Sequence[Sequence[Any]], name: Callable[[Any], str]) -> Coded:
    return code([[name(value) for value in chain.from_iterable(sequences)]])
