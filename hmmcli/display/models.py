"""A model as tables that stay readable at any size."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from rich.text import Text

from hmmcli.arrays import Floats
from hmmcli.display.tables import Cell, Grid, Page, Printable, name, number, shaded
from hmmcli.errors import counted
from hmmcli.inference.structure import StateProfile
from hmmcli.model import Model
from hmmcli.model.effect_rows import effect_rows
from hmmcli.model.rows import BACKOFF, UNKNOWN, NamedRows, named_rows

_MOST_COLUMNS = 24
_MOST_PRECISE_COLUMNS = 8  # with four digits each
_MOST_STATES = 1000
_MOST_HISTORIES = 64  # rows after a context or a pair, even in a pipe
_MOST_CELLS = 10**7  # in the rows that are shown of the transitions
_MOST_EFFECTS = 1000
_LISTED = 6  # entries of a row that is too wide


def busiest(profiles: Sequence[StateProfile], most: int) -> list[int]:
    """All the states in their own order, or if they are too many, the busiest."""
    if len(profiles) <= most:
        return list(range(len(profiles)))
    return sorted(range(len(profiles)), key=lambda at: -profiles[at].share)[:most]


def states_table(model: Model, profiles: Sequence[StateProfile], share_of: str, most: int) -> Grid:
    rows: list[list[Cell]] = []
    for at in busiest(profiles, most):
        state, share, stay, likeliest, _ = profiles[at]
        symbols = (name(symbol, 20) + Text(f" {chance:.2g}", "dim") for symbol, chance in likeliest)
        rows.append(
            [
                name(state, 20),
                shaded(model.start[at], ".3g"),
                shaded(share, ".1%"),
                number(stay, ",.1f" if stay < 1e9 else ".3g"),
                Text("  ").join(symbols),
            ]
        )
    caption = ""
    if hidden := len(profiles) - len(rows):
        caption = (
            f"The busiest {len(rows)}; `hmmcli show MODEL --format tsv` lists {hidden:,} more."
        )
    symbols_are = "likeliest symbols" if len(model.channels) == 1 else "symbols that set it apart"
    headers = "state", "start", share_of, "stay", symbols_are
    return Grid("States", headers, rows, left=(0, 4), caption=caption)


def model_tables(
    page: Page, model: Model, profiles: Sequence[StateProfile], free_parameters: int
) -> Iterator[Printable]:
    yield Text(_sizes(model, free_parameters))
    yield from _facts(model)
    yield Text()
    size = len(model.states)
    most = page.most_rows
    if size > _MOST_COLUMNS:
        most = min(most // 2, _MOST_STATES, _MOST_CELLS // size)
    yield states_table(model, profiles, "long run", most)
    states = busiest(profiles, most)
    for key, table in model.tables.items():
        if not key.is_by_state:
            continue
        most_rows = min(most, _MOST_HISTORIES) if key.depth else most
        rows = named_rows(model, key, table.numbers, states, most_rows)
        if rows.names:
            classes = () if key.is_over_states else model.channels[key.channel].classes
            yield _grid(rows, len(classes))
    if model.effects is not None:
        yield effects_table(model, min(page.most_rows, _MOST_EFFECTS))


def effects_table(model: Model, most: int) -> Grid:
    found = effect_rows(model)
    rows: list[list[Cell]] = []
    for row in islice(found, most):
        reference = row.reference if isinstance(row.reference, str) else f"{row.reference:.6g}"
        source = name(row.state, 20) if row.state else Text("start", "italic")
        rows.append(
            [
                name(row.covariate),
                name(reference, 20),
                source + " → " + name(row.outcome, 20),
                name(row.against, 20),
                number(row.effect, "+.4g"),
            ]
        )
    caption = "Probabilities are shown at the references."
    if hidden := sum(1 for _ in found):
        caption += f" The model's file has {counted(hidden, 'more effect')}."
    headers = "covariate", "reference", "move", "against", "effect"
    return Grid("Effects on the log-odds", headers, rows, left=(0, 1, 2, 3), caption=caption)


def _sizes(model: Model, free_parameters: int) -> str:
    channels = model.channels
    sizes = [counted(len(model.states), "state")]
    if len(channels) > 1:
        sizes.append(f"{len(channels)} channels")
    sizes.append(counted(sum(len(channel.symbols) for channel in channels), "symbol"))
    if classes := sum(len(channel.classes) for channel in channels):
        sizes.append("1 spelling class" if classes == 1 else f"{classes:,} spelling classes")
    sizes.append(counted(free_parameters, "free parameter"))
    return ", ".join(sizes)


def _facts(model: Model) -> Iterator[Printable]:
    facts = {
        "training": [f"{key}: {value}" for key, value in model.training.items()],
        "minimum stays": [f"{state}: {stay:,}" for state, stay in model.min_stay.items()],
        "fixed": [" ".join(address) for address in model.fixed],
        "tied": [" = ".join(group) for group in model.tied],
    }
    for title, items in facts.items():
        if items:
            yield name(f"{title} – {', '.join(items)}", 300)


def _grid(rows: NamedRows, classes: int) -> Grid:
    """Whole rows if they are narrow, and otherwise the likeliest entries of each."""
    columns, values = _columns_to_show(rows, classes)
    labels = [name(label, 28) for label in rows.names]
    caption = f"{rows.hidden:,} more rows are in the file." if rows.hidden else ""
    cells: list[list[Cell]] = []
    if len(columns) <= _MOST_COLUMNS:
        form = ".4g" if len(columns) <= _MOST_PRECISE_COLUMNS else ".2g"
        for label, row in zip(labels, values, strict=True):
            cells.append([label, *(shaded(chance, form) for chance in row)])
        headers: list[Cell] = ["state", *(name(column, 14) for column in columns)]
        return Grid(rows.title, headers, cells, caption=caption)
    for label, row in zip(labels, values, strict=True):
        cells.append([label, *_likeliest(row, columns)])
    ranks = ["state", *map(str, range(1, _LISTED + 1))]
    return Grid(f"{rows.title}, likeliest first", ranks, cells, caption=caption, optional=True)


def _columns_to_show(rows: NamedRows, classes: int) -> tuple[list[str], Iterator[Floats]]:
    """The spelling classes become one column, and back-off weights that are all 0 none."""
    outcomes = rows.table.shape.outcomes
    known = outcomes - classes
    backs_off = rows.table.shape.backs_off and rows.table.column(outcomes)[rows.shown].any()
    columns = rows.columns[:known]
    if classes:
        columns.append(UNKNOWN)
    if backs_off:
        columns.append(BACKOFF)

    def shown(row: Floats) -> Floats:
        pooled = [row[known:outcomes].sum()] if classes else []
        weight = [row[outcomes]] if backs_off else []
        return np.concatenate([row[:known], pooled, weight])

    return columns, map(shown, rows.each_in_full())


def _likeliest(row: Floats, columns: Sequence[str]) -> list[Text]:
    filled = np.flatnonzero(row)
    best = filled[np.argsort(-row[filled], kind="stable")[:_LISTED]]
    cells = [name(columns[at], 10) + " " + shaded(row[at], ".3f") for at in best]
    return cells + [Text() for _ in range(_LISTED - len(cells))]
