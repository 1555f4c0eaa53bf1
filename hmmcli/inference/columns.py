"""A result declares its columns once, and TSV, CSV, JSON and tables are all made from them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp, floor, inf, log
from typing import Any, NamedTuple, Protocol

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.data.sequences import Batch, Coded

SLICE = 1 << 17  # cells that are made into text at a time
_DIGITS = 12  # of a probability
_LOG_TEN = log(10)
_SMALLEST_LOG = -700  # a little below this, `exp` loses digits and then gives 0


class Probabilities(NamedTuple):
    """Written out in full, however small."""

    logs: Floats


class PathColumn(NamedTuple):
    """A list of states in each row. An empty one is no path."""

    states: Coded
    offsets: Ints


class ByName(NamedTuple):
    """A probability for each state or class: a column each, or in JSON a map."""

    names: Sequence[str]
    values: Floats


Column = np.ndarray | list[Any] | Coded | Probabilities | PathColumn | ByName
Columns = dict[str, Column]
Record = dict[str, Any]


class BatchResult(Protocol):
    """What a command finds in one batch."""

    @property
    def batch(self) -> Batch: ...

    def tables(self) -> Iterator[Columns]: ...

    def iter_records(self) -> Iterator[Record]:
        """One for each sequence."""


def probability(logarithm: float, digits: int = _DIGITS) -> str:
    """A probability from its logarithm, however small."""
    return _probabilities(np.array([logarithm]), digits)[0]


def _probabilities(logs: Floats, digits: int = _DIGITS) -> list[str]:
    values = tuple(map(exp, np.minimum(logs, 0).tolist()))  # NumPy's `exp` rounds by the processor
    texts = (f"%.{digits}g " * len(values) % values).split()  # one call formats them all
    for position in np.flatnonzero(~(logs > _SMALLEST_LOG)).tolist():
        texts[position] = _tiny_probability(float(logs[position]))
    return texts


def _tiny_probability(logarithm: float) -> str:
    if logarithm == -inf:
        return "0"
    exponent = floor(logarithm / _LOG_TEN)
    mantissa = f"{exp(logarithm - exponent * _LOG_TEN):.6g}"
    if mantissa == "10":  # rounded up
        return f"1e{exponent + 1}"
    return f"{mantissa}e{exponent}"


def whole(count: float) -> float:
    """An integer where it is one: a count is fractional only under fractional weights."""
    return int(count) if float(count).is_integer() else float(count)


def values_of(column: Column) -> list[Any]:
    """As plain Python values, one for each row."""
    if isinstance(column, Probabilities):
        return _probabilities(column.logs)
    if isinstance(column, PathColumn):
        states = column.states.texts()
        return [states[start:stop] or None for start, stop in pairwise(column.offsets.tolist())]
    if isinstance(column, ByName):
        rows = column.values.tolist()  # an undefined row is NaN, which fails the comparison
        return [dict(zip(column.names, row, strict=True)) if row[0] >= 0 else None for row in rows]
    if isinstance(column, Coded):
        return [text or None for text in column.texts()]
    return column if isinstance(column, list) else column.tolist()


def headers_of(table: Columns) -> Iterator[str]:
    for key, column in table.items():
        if isinstance(column, ByName):
            yield from column.names
        else:
            yield key


def records_of(columns: Columns) -> list[Record]:
    rows = zip(*map(values_of, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def table_of(records: Sequence[Record], names: Sequence[str] = ()) -> Columns:
    """The named fields as columns; by default, all that the first record has."""
    names = names or list(records[0])
    return {name: [record[name] for record in records] for name in names}


def by_token(batch: Batch, offsets: Ints, width: int = 1) -> Iterator[tuple[slice, Columns]]:
    """Slices of the tokens, with their `id` and `position` columns. A row has `width` cells."""
    total = offsets[-1]
    rows = SLICE // width + 1
    for start in range(0, total, rows):
        tokens = np.arange(start, min(start + rows, total))
        sequences = offsets.searchsorted(tokens, side="right") - 1
        first = sequences[0]
        last = sequences[-1]
        ids = Coded(batch.ids[first : last + 1], sequences - first)
        positions = tokens - offsets[sequences] + 1
        yield slice(start, start + rows), {"id": ids, "position": positions}
