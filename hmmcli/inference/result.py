"""What every result can do in Python, given the columns that it declares."""

from collections.abc import Iterator
from math import isfinite
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from hmmcli.data.sequences import Coded
from hmmcli.errors import require_pandas
from hmmcli.inference.columns import (
    ByName,
    Column,
    Columns,
    PathColumn,
    Probabilities,
    Record,
    headers_of,
    records_of,
    values_of,
)

if TYPE_CHECKING:
    import pandas

_PLUMBING = ("tables", "iter_records", "encoded", "batch")


class Result:
    """A subclass gives `tables` and `_headline`. As a dataclass, it needs `repr=False`."""

    _internals: ClassVar[tuple[str, ...]] = ()  # more names to keep out of tab completion

    def tables(self) -> Iterator[Columns]:
        """The command's table, in one or more runs of rows."""
        raise NotImplementedError

    def _headline(self) -> str:
        """A few words for the repr, such as "3 sequences"."""
        raise NotImplementedError

    def iter_records(self) -> Iterator[Record]:
        """For the JSON writer, which takes arrays as they are. By default, the table's rows."""
        return (record for table in self.tables() for record in records_of(table))

    def records(self) -> list[Record]:
        """The command's JSON records, as plain values. A number that is not finite is None."""
        return [_as_json(record) for record in self.iter_records()]

    def to_pandas(self) -> "pandas.DataFrame":
        """The command's table, as a DataFrame."""
        require_pandas()
        import pandas

        frames = []
        for table in self.tables():
            columns = [values for column in table.values() for values in _for_pandas(column)]
            # By position, since a state may share its name with another column.
            frame = pandas.DataFrame(dict(enumerate(columns)))
            frame.columns = list(headers_of(table))
            frames.append(frame)
        return pandas.concat(frames, ignore_index=True)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._headline()}>"

    def _repr_html_(self) -> str:
        from hmmcli.notebook import MOST_ROWS, html_table

        table = next(self.tables())
        count = MOST_ROWS + 1  # the extra row shows that there are more
        columns = [cells for column in table.values() for cells in _first_cells(column, count)]
        caption = f"{type(self).__name__}: {self._headline()}"
        return html_table(caption, headers_of(table), zip(*columns, strict=True))

    def __dir__(self) -> list[str]:
        hidden = {*_PLUMBING, *self._internals}
        return [name for name in super().__dir__() if name[0] != "_" and name not in hidden]


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {_as_json(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    if isinstance(value, float) and not isfinite(value):
        return None
    return value


def _for_pandas(column: Column) -> list[Any]:
    """The values of each column of a DataFrame that this one becomes."""
    if isinstance(column, ByName):
        return list(column.values.T)
    if isinstance(column, Probabilities):
        return [np.exp(column.logs)]
    if isinstance(column, np.ndarray):
        return [column]
    if isinstance(column, list) and all(value is None for value in column):
        return [np.full(len(column), np.nan)]  # numbers, as it would be with one value in it
    return [values_of(column)]


def _first_cells(column: Column, count: int) -> list[list[Any]]:
    """The top of each shown column that this one becomes."""
    if isinstance(column, ByName):
        return column.values[:count].T.tolist()
    if isinstance(column, Probabilities):
        return [values_of(Probabilities(column.logs[:count]))]
    if isinstance(column, Coded):
        return [column.texts(slice(count))]
    if isinstance(column, PathColumn):
        offsets = column.offsets[: count + 1]
        states = Coded(column.states.names, column.states.codes[: offsets[-1]])
        return [[" ".join(path or ()) for path in values_of(PathColumn(states, offsets))]]
    return [values_of(column[:count])]
