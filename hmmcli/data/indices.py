"""Integers that index a model's symbols or states."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hmmcli.arrays import Ints, index_type, offsets_of
from hmmcli.data.sequences import Coded, Numerals
from hmmcli.data.tokens import values_in
from hmmcli.errors import UserError, counted

_MOST_NUMERALS = 1 << 24  # each gets a name, so one stray large number must not pass
_FORMS = "Give one flat array or column, with any lengths; or an array for each sequence."


class Indices:
    """Sequences of integers that are positions in `model.symbols`, counted from 0.

    As `labels=`, they are positions in `model.states`. Without a model, the symbols are the
    numerals from 0 to the highest. A masked entry is missing.

    Parameters
    ----------
    x
        A flat array or list of integers, or a column of shape (T, 1) as hmmlearn takes it.
        Or an array or list for each sequence, such as the rows of a matrix.
    lengths
        The lengths of the sequences that lie end to end in a flat array or a column.
        Without them, it is one sequence.

    Examples
    --------
    >>> import hmmcli
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> data = hmmcli.Indices([[0], [1], [0], [1]], lengths=[3, 1])
    >>> data
    <Indices: 2 sequences, 4 tokens>
    >>> hmmcli.decode(model, data).paths
    [['box3', 'box3', 'box3'], ['box2']]
    """

    __slots__ = ("_numbers", "_offsets")

    def __init__(self, x: Iterable[Any], lengths: Iterable[int] | None = None) -> None:
        try:
            arrays = _arrays_of(x)
        except (TypeError, ValueError):
            raise UserError("the indices are not arrays of integers", _FORMS) from None
        self._numbers = end_to_end(arrays)
        if lengths is None:
            self._offsets = offsets_of([len(array) for array in arrays])
        elif len(arrays) == 1:
            self._offsets = _offsets_within(len(self._numbers), lengths)
        else:
            raise UserError("lengths are given, but these are several sequences already", _FORMS)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __repr__(self) -> str:
        tokens = counted(len(self._numbers), "token")
        return f"<Indices: {counted(len(self), 'sequence')}, {tokens}>"


def numbers_and_offsets(indices: Indices) -> tuple[Ints, Ints]:
    return indices._numbers, indices._offsets


def _arrays_of(x: Any) -> list[np.ndarray]:
    """A flat array for each sequence."""
    if hasattr(x, "__array__") and np.asanyarray(x).dtype != object:
        whole = np.asanyarray(x)
        is_one = whole.ndim == 1 or whole.shape[1:] == (1,)
        parts = [whole] if is_one else list(whole)
    else:
        items = values_in(x)
        is_one = all(np.shape(item) in ((), (1,)) for item in items)
        parts = [items] if is_one else [*items]
    arrays = [
        np.asanyarray(part if hasattr(part, "__array__") else values_in(part)) for part in parts
    ]
    if not arrays or not all(array.size for array in arrays):
        raise UserError("a sequence of indices is empty", "Leave it out.")
    return [array[:, 0] if array.shape[1:] == (1,) else array for array in arrays]


def _offsets_within(total: int, lengths: Iterable[int]) -> Ints:
    found = np.array(values_in(lengths) if isinstance(lengths, Iterable) else lengths)
    if found.ndim != 1 or found.dtype.kind not in "iu" or (found < 1).any():
        raise UserError("the lengths are unfit", "Give each sequence a whole number of 1 or more.")
    if found.sum() != total:
        problem = f"the lengths add up to {found.sum():,}, and the indices number {total:,}"
        raise UserError(problem, "Give the length of every sequence.")
    return offsets_of(found.astype(np.int64))


def end_to_end(arrays: Sequence[np.ndarray] | np.ndarray) -> Ints:
    """Flat arrays of integers, or a matrix's rows, as one array that keeps any masks."""
    try:
        if isinstance(arrays, np.ndarray):
            numbers = arrays.reshape(-1, *arrays.shape[2:])
        elif len(arrays) == 1:
            numbers = arrays[0]
        else:
            numbers = np.concatenate(arrays)
            if hasattr(numbers, "mask"):  # some are masked, and NumPy has dropped their masks
                numbers.mask = np.concatenate([np.ma.getmaskarray(array) for array in arrays])
        if numbers.ndim == 1 and numbers.dtype.kind in "iu":
            return numbers
    except (TypeError, ValueError):  # their shapes or types disagree
        pass
    remedy = "Give each sequence as a flat array of integers, or its columns to hmmcli.Indices."
    raise UserError("the arrays are not all flat arrays of integers", remedy)


def indexed(numbers: Ints, names: tuple[str, ...] | None, for_missing: str) -> Coded:
    """The numbers index the names, or without any stand for `0`, `1`, and so on."""
    is_masked = getattr(numbers, "mask", None)
    if is_masked is not None:
        numbers = np.ma.filled(numbers, 0)
    if numbers.dtype.kind == "i":  # as unsigned numbers, negative ones are too large as well
        numbers = numbers.astype(np.int64, copy=False).view(np.uint64)
    most = len(names) if names else _MOST_NUMERALS
    highest = int(numbers.max())
    if highest >= most:
        remedy = "Number from 0, in the model's order."
        raise UserError(f"a number lies outside 0 to {most - 1}", remedy)
    names = names or Numerals(map(str, range(highest + 1)))
    if is_masked is None or not is_masked.any():
        return Coded(names, numbers.astype(index_type(highest + 1)))
    codes = numbers.astype(index_type(len(names) + 1))
    codes[is_masked] = len(names)
    return Coded(type(names)([*names, for_missing]), codes)
