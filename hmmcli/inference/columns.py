"""A result declares its columns once, and TSV, CSV, JSON and tables are all made from them."""

from collections.abc import Iterator, Sequence
from math import exp, floor, log
from typing import Any, NamedTuple, Protocol

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.data.sequences import Batch, Coded

SLICE = 1 << 17  # cells that are made into text at a time
_LOG_TEN = log(10)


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


class Result(Protocol):
    """What a command finds in one batch."""

    @property
    def batch(self) -> Batch: ...

    def tables(self) -> Iterator[Columns]: ...

    def records(self) -> Iterator[Record]:
        """One for each sequence."""


def probability(logarithm: float, digits: int = 12) -> str:
    """A probability from its logarithm, however small."""
    if logarithm > -700:
        return f"{exp(min(logarithm, 0)):.{digits}g}"
    if logarithm == -float("inf"):
        return "0"
    exponent = floor(logarithm / _LOG_TEN)
    mantissa = f"{exp(logarithm - exponent * _LOG_TEN):.6g}"
    return f"1e{exponent + 1}" if mantissa == "10" else f"{mantissa}e{exponent}"


def whole(count: float) -> float:
    """An integer where it is one: a count is fractional only under fractional weights."""
    return int(count) if float(count).is_integer() else float(count)


def values_of(column: Column) -> list[Any]:
    """As plain Python values, one for each row."""
    if isinstance(column, Probabilities):
        return list(map(probability, column.logs.tolist()))
    if isinstance(column, PathColumn):
        states, bounds = column.states.texts(), column.offsets.tolist()
        return [states[a:b] or None for a, b in zip(bounds, bounds[1:], strict=False)]  # noqa: RUF007
    if isinstance(column, ByName):
        rows = column.values.tolist()
        return [dict(zip(column.names, row, strict=True)) if row[0] >= 0 else None for row in rows]
    if isinstance(column, Coded):
        return [text or None for text in column.texts()]
    return column if isinstance(column, list) else column.tolist()


def records_of(table: Columns) -> list[Record]:
    rows = zip(*map(values_of, table.values()), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]


def table_of(records: Sequence[Record], names: Sequence[str] = ()) -> Columns:
    return {name: [record[name] for record in records] for name in names or records[0]}


def by_token(batch: Batch, offsets: Ints, width: int = 1) -> Iterator[tuple[slice, Columns]]:
    """Slices of the tokens, with their `id` and `position` columns."""
    rows = SLICE // width + 1
    for at in range(0, offsets[-1], rows):
        positions = np.arange(at, min(at + rows, offsets[-1]))
        owners = offsets.searchsorted(positions, side="right") - 1
        ids = Coded(batch.ids[owners[0] : owners[-1] + 1], owners - owners[0])
        yield slice(at, at + rows), {"id": ids, "position": positions - offsets[owners] + 1}
