"""Array types, and the few array idioms that every layer uses."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

# NumPy widens an index to 8 bytes an entry, so a genome is indexed a slice at a time.
_SLICE = 1 << 18


@np.errstate(divide="ignore")  # half the cost of a `with`
def log(values: Floats, out: Floats | None = None) -> Floats:
    """The natural logarithm, with log 0 = -inf and no warning."""
    return np.log(values, out=out)


def log_sum(logs: Floats) -> Floats:
    """The logarithm of a sum along the last axis, from the logarithms of its terms."""
    peaks = np.nan_to_num(logs.max(axis=-1, keepdims=True, initial=-np.inf), neginf=0)
    return log(np.exp(logs - peaks).sum(axis=-1)) + peaks[..., 0]


def least(values: NDArray[Any]) -> Any:
    """`values.min()` as a Python number. That method takes several times as long to start."""
    return values.item(values.argmin())


def greatest(values: NDArray[Any]) -> Any:
    """`values.max()`, likewise."""
    return values.item(values.argmax())


@cache
def index_type(count: int) -> np.dtype[Any]:
    """The narrowest integer type that can number `count` things."""
    return np.min_scalar_type(max(count - 1, 0))


def offsets_of(lengths: Ints | Flags | list[int]) -> Ints:
    """Where each of some consecutive stretches starts, and where the last one stops."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges `start, start + 1, ...` of the given lengths, one after another."""
    stops = np.add.accumulate(lengths, dtype=np.int64)
    places = (starts - stops + lengths).repeat(lengths)
    places += np.arange(len(places))
    return places


def look_up(table: NDArray[Any], index: Ints) -> NDArray[Any]:
    """`table[index]`, in no more memory than the result needs."""
    result = np.empty((len(index), *table.shape[1:]), table.dtype)
    for at in range(0, len(index), _SLICE):
        table.take(index[at : at + _SLICE], axis=0, out=result[at : at + _SLICE], mode="clip")
    return result


def tally(index: Ints, size: int) -> Ints:
    """How often each of `0 .. size - 1` occurs."""
    counts = np.zeros(size, np.int64)
    step = max(_SLICE, size)  # each slice costs a pass over all the counts
    for at in range(0, len(index), step):
        counts += np.bincount(index[at : at + step], minlength=size)
    return counts


def sums_by(index: Ints, values: NDArray[Any], size: int = 0) -> Floats:
    """The sum of the values at each index."""
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def distinct_pairs(
    left: Ints, left_size: int, right: Ints, right_size: int
) -> tuple[Ints, Ints, Ints]:
    """The two halves of each pair that occurs, and every position's number among those pairs."""
    size = left_size * right_size
    keys = left.astype(index_type(size + 1))
    keys *= right_size
    np.add(keys, right, out=keys, casting="unsafe")
    if size > 4 * len(keys):
        found, codes = np.unique(keys, return_inverse=True)
    else:
        used = tally(keys, size) > 0
        found = np.flatnonzero(used)
        codes = look_up((used.cumsum() - 1).astype(index_type(len(found))), keys)
    halves = np.divmod(found.astype(np.int64), right_size)
    return *halves, codes.astype(index_type(len(found)), copy=False)


def stretch_sums(table: NDArray[Any], index: Ints, offsets: Ints) -> NDArray[Any]:
    """The sum of `table[index]` over each of the stretches between `offsets`, none empty."""
    sums = np.zeros(len(offsets) - 1, table.dtype)
    for at in range(0, len(index), _SLICE):
        values = table.take(index[at : at + _SLICE])
        first = np.searchsorted(offsets, at, side="right") - 1
        stop = np.searchsorted(offsets, at + len(values))
        sums[first:stop] += np.add.reduceat(values, np.maximum(offsets[first:stop] - at, 0))
    return sums


def normalised(counts: Floats, fallback: Floats | float = 0.0) -> Floats:
    """Counts divided by their sum along the last axis; `fallback` where that sum is 0."""
    totals = counts.sum(axis=-1, keepdims=True)
    result = np.empty_like(counts, dtype=np.float64)
    result[...] = fallback
    return np.divide(counts, totals, out=result, where=totals > 0)


def divided(parts: Floats, wholes: Floats) -> Floats:
    """With 0 for 0 / 0."""
    shape = np.broadcast_shapes(parts.shape, wholes.shape)
    return np.divide(parts, wholes, out=np.zeros(shape), where=wholes > 0)


def places_in(ordered: Ints, wanted: Ints) -> Ints:
    """Where each wanted value lies among some ordered ones, or -1 if it is not there."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    places = np.minimum(ordered.searchsorted(wanted), len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)
