"""A result's columns as people read them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from rich.text import Text

from hmmcli.data.sequences import Coded
from hmmcli.display.summaries import label
from hmmcli.display.tables import (
    MISSING_MARK,
    ROWS_A_TABLE,
    Cell,
    Grid,
    Page,
    Printable,
    name,
    number,
    shaded,
    the_rest,
)
from hmmcli.inference.columns import BatchResult, ByName, Columns, Probabilities, probability

_MOST_NAMED_COLUMNS = 12
# Repeated in each part of a table that is too wide.
_KEYS = ("id", "position", "token", "rank", "symbol")
_TEXTS = ("id", "token", "state", "symbol", "class", "type", "text", "likeliest", "")
_LIKELIEST = 3  # names shown where there are too many for a column each
_LEAST_LIKELY = 0.0005  # less would be shown as 0.000
_BAR_PER_SURPRISE = 2  # characters
_LONGEST_BAR = 20


class _ShownColumn(NamedTuple):
    header: str
    cells: Iterable[Cell]


def tabulated(page: Page, results: Iterable[BatchResult]) -> Iterator[Printable]:
    """Every result is consumed, but only the rows that are shown are made."""
    rows: list[Sequence[Cell]] = []
    headers: list[str] = []
    total = 0
    for table in (table for result in results for table in result.tables()):
        columns = [shown for key in table for shown in _shown(key, table)]
        headers = [column.header for column in columns]
        all_rows = zip(*(column.cells for column in columns), strict=True)
        room = max(page.most_rows - total, 0)
        for row in islice(all_rows, room):
            if len(rows) == ROWS_A_TABLE:
                yield _grid(headers, rows)
                rows = []
            rows.append(row)
        ids = table["id"]
        total += len(ids.codes if isinstance(ids, Coded) else ids)
    yield _grid(headers, rows, caption=the_rest(total - page.most_rows, "row"))


def _grid(headers: list[str], rows: list[Sequence[Cell]], caption: str = "") -> Grid:
    left = [at for at, header in enumerate(headers) if header.removeprefix("now ") in _TEXTS]
    keys = sum(key in headers for key in _KEYS)
    return Grid("", list(map(name, headers)), rows, keys=keys, left=left, caption=caption)


def _shown(key: str, table: Columns) -> list[_ShownColumn]:
    """What stands for one column."""
    column = table[key]
    if isinstance(column, ByName):
        # In a prediction: these are not the next symbol's states.
        return _by_name(column, prefix="now " if key == "state" else "")
    if isinstance(column, Probabilities):
        totals = map(_total, column.logs, table["impossible_at"], table["length"])
        return [_ShownColumn(label(key), totals)]
    if isinstance(column, Coded):
        texts = map(column.at, range(len(column.codes)))
        return [_ShownColumn(key, map(_cell, texts))]
    if key == "impossible_at":  # told in place of the probability
        return []
    if key == "surprise" and isinstance(column, np.ndarray):
        figures = (number(value, ".4f") for value in column)
        return [_ShownColumn(key, figures), _ShownColumn("", map(_surprise_bar, column))]
    if key == "probability":
        return [_ShownColumn(label(key), map(_probability_cell, column))]
    return [_ShownColumn(label(key), map(_cell, column))]


def _by_name(column: ByName, prefix: str) -> list[_ShownColumn]:
    if len(column.names) > _MOST_NAMED_COLUMNS:
        cells = (_likeliest(column.names, row) for row in column.values)
        return [_ShownColumn(f"{prefix}likeliest", cells)]
    return [
        _ShownColumn(prefix + title, map(_probability_cell, values))
        for title, values in zip(column.names, column.values.T, strict=True)
    ]


def _cell(value: Any) -> Cell:
    if isinstance(value, str):
        return name(value or MISSING_MARK)
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    return number(value)


def _probability_cell(value: Any) -> Cell:
    return shaded(value, ".6g")


def _surprise_bar(surprise: float) -> Text:
    length = 0
    if surprise >= 0:  # and so not NaN
        length = round(min(_BAR_PER_SURPRISE * surprise, _LONGEST_BAR))
    return Text("▇" * length, "yellow")


def _total(logarithm: float, impossible_at: Any, length: Any) -> Cell:
    if not impossible_at:
        return probability(logarithm, digits=6)
    place = "the end" if impossible_at > length else f"token {impossible_at:,}"
    return Text(f"0 at {place}", "red")


def _likeliest(names: Sequence[str], probabilities: np.ndarray) -> Text:
    best = np.argsort(-probabilities, kind="stable")[:_LIKELIEST]
    return Text("  ").join(
        name(names[at], most=16) + f" {probabilities[at]:.3f}"
        for at in best
        if probabilities[at] >= _LEAST_LIKELY
    )
