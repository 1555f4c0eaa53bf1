"""A result's columns as people read them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from rich.text import Text

from hmmcli.data.sequences import Coded
from hmmcli.display.summaries import label
from hmmcli.display.tables import Cell, Grid, Page, Printable, name, number, shaded, the_rest
from hmmcli.inference.columns import ByName, Column, Columns, Probabilities, Result, probability

MISSING_MARK = "·"
_MOST_NAMED_COLUMNS = 12
_ROWS_A_TABLE = 2000
# Repeated in each part of a table that is too wide.
_KEYS = ("id", "position", "token", "rank", "symbol")
_TEXTS = ("id", "token", "state", "symbol", "class", "type", "text", "likeliest", "")


def tabulated(page: Page, results: Iterable[Result]) -> Iterator[Printable]:
    """Every result is consumed, but only the rows that are shown are made."""
    rows: list[Sequence[Cell]] = []
    headers: list[str] = []
    total = 0
    for table in (table for result in results for table in result.tables()):
        columns = [pair for key, column in table.items() for pair in _shown(key, column, table)]
        headers, cells = (
            [header for header, _ in columns],
            zip(*(each for _, each in columns), strict=True),
        )
        for row in islice(cells, max(page.most_rows - total, 0)):
            if len(rows) == _ROWS_A_TABLE:
                yield _grid(headers, rows)
                rows = []
            rows.append(row)
        ids = table["id"]
        total += len(ids.codes if isinstance(ids, Coded) else ids)
    yield _grid(headers, rows, the_rest(total - page.most_rows, "row"))


def _grid(headers: list[str], rows: list[Sequence[Cell]], caption: str = "") -> Grid:
    left = [at for at, header in enumerate(headers) if header.removeprefix("now ") in _TEXTS]
    return Grid(
        "", list(map(name, headers)), rows, sum(key in headers for key in _KEYS), left, caption
    )


def _shown(key: str, column: Column, table: Columns) -> list[tuple[str, Iterable[Cell]]]:
    """The headers and cells that stand for one column."""
    if isinstance(column, ByName):
        now = "now " * (key == "state")  # in a prediction; these are not the next symbol's states
        if len(column.names) > _MOST_NAMED_COLUMNS:
            return [(f"{now}likeliest", (_likeliest(column.names, row) for row in column.values))]
        return [
            (now + title, map(_chance, each))
            for title, each in zip(column.names, column.values.T, strict=True)
        ]
    if isinstance(column, Probabilities):
        return [(label(key), map(_total, column.logs, table["impossible_at"], table["length"]))]
    if isinstance(column, Coded):
        return [(key, (name(column.at(at) or MISSING_MARK) for at in range(len(column.codes))))]
    if key == "impossible_at":  # told in place of the probability
        return []
    if key == "surprise" and isinstance(column, np.ndarray):
        bars = (
            Text("▇" * round(min(2 * value, 20)) if value >= 0 else "", "yellow")
            for value in column
        )
        return [(key, (number(value, ".4f") for value in column)), ("", bars)]
    return [(label(key), map(_chance if key == "probability" else _cell, column))]


def _cell(value: Any) -> Cell:
    if isinstance(value, str):
        return name(value or MISSING_MARK)
    return f"{value:,}" if isinstance(value, int | np.integer) else number(value)


def _chance(value: Any) -> Cell:
    return shaded(value, ".6g")


def _total(logarithm: float, impossible_at: Any, length: Any) -> Cell:
    if not impossible_at:
        return probability(logarithm, 6)
    return Text(
        f"0 at {'the end' if impossible_at > length else f'token {impossible_at:,}'}", "red"
    )


def _likeliest(names: Sequence[str], chances: np.ndarray) -> Text:
    order = [at for at in np.argsort(-chances, kind="stable")[:3] if chances[at] >= 0.0005]
    return Text("  ").join(name(names[at], 16) + f" {chances[at]:.3f}" for at in order)
