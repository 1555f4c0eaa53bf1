"""A model as tables that stay readable at any size."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.text import Text

from hmmcli.display.tables import Cell, Grid, Page, Printable, name, number, shaded
from hmmcli.errors import counted
from hmmcli.inference.structure import StateProfile
from hmmcli.model import START, Model
from hmmcli.model.rows import BACKOFF, UNKNOWN, Rows, named_rows

_MOST_COLUMNS = 24
_MOST_HISTORIES = 64  # rows after a context or a pair, even in a pipe
_MOST_CELLS = 10**7  # in the rows that are shown, which are first written out in full
_LISTED = 6


def busiest(profiles: Sequence[StateProfile], most: int) -> list[int]:
    """All the states in their own order, or if they are too many, the busiest."""
    if len(profiles) <= most:
        return list(range(len(profiles)))
    return sorted(range(len(profiles)), key=lambda at: -profiles[at].share)[:most]


def states_table(model: Model, profiles: Sequence[StateProfile], share_of: str, most: int) -> Grid:
    rows: list[list[Cell]] = []
    for at in busiest(profiles, most):
        state, share, stay, likeliest, _ = profiles[at]
        figures = (
            shaded(model.start[at], ".3g"),
            shaded(share, ".1%"),
            number(stay, ",.1f" if stay < 1e9 else ".3g"),
        )
        symbols = (name(symbol, 20) + Text(f" {chance:.2g}", "dim") for symbol, chance in likeliest)
        rows.append([name(state, 20), *figures, Text("  ").join(symbols)])
    symbols_are = "likeliest symbols" if len(model.channels) == 1 else "symbols that set it apart"
    more = (
        f"The busiest {len(rows)}; `hmmcli show MODEL --format "
        f"tsv` lists {len(profiles) - len(rows):,} more."
    )
    headers = "state", "start", share_of, "stay", symbols_are
    return Grid("States", headers, rows, left=(0, 4), caption=more * (len(rows) < len(profiles)))


def model_tables(
    page: Page, model: Model, profiles: Sequence[StateProfile], free_parameters: int
) -> Iterator[Printable]:
    channels, classes = model.channels, sum(len(channel.classes) for channel in model.channels)
    sizes = [
        counted(len(model.states), "state"),
        *[f"{len(channels)} channels"] * (len(channels) > 1),
    ]
    sizes += [counted(sum(len(channel.symbols) for channel in channels), "symbol")]
    sizes += [f"{classes:,} spelling class{'es' * (classes > 1)}"] * bool(classes)
    yield Text(f"{', '.join(sizes)}, {counted(free_parameters, 'free parameter')}")
    facts = {
        "training": [f"{key}: {value}" for key, value in model.training.items()],
        "minimum stays": [f"{state}: {stay:,}" for state, stay in model.min_stay.items()],
        "fixed": list(map(" ".join, model.fixed)),
        "tied": list(map(" = ".join, model.tied)),
    }
    yield from (
        name(f"{title} – {', '.join(items)}", 300) for title, items in facts.items() if items
    )
    yield Text()
    size, most = len(model.states), page.most_rows
    if size > _MOST_COLUMNS:
        most = min(most // 2, 1000, _MOST_CELLS // size)
    yield states_table(model, profiles, "long run", most)
    for part, numbers in model.parts().items():
        if part != START:
            rows = named_rows(
                model,
                part,
                numbers,
                busiest(profiles, most),
                min(most, _MOST_HISTORIES) if part.history else most,
            )
            if part.kind == "emissions" and channels[part.channel].classes:
                rows = _classes_pooled(
                    rows, len(channels[part.channel].symbols), channels[part.channel].outcomes
                )
            if rows.names:
                yield _matrix(rows)


def _classes_pooled(rows: Rows, known: int, outcomes: int) -> Rows:
    symbols, classes, rest = np.split(rows.numbers, [known, outcomes], axis=1)
    columns = [*rows.columns[:known], UNKNOWN, *rows.columns[outcomes:]]
    return rows._replace(
        columns=columns, numbers=np.column_stack([symbols, classes.sum(axis=1), rest])
    )


def _matrix(rows: Rows) -> Grid:
    title, labels, columns, values, hidden = rows
    if columns[-1] == BACKOFF and not values[:, -1].any():
        columns, values = columns[:-1], values[:, :-1]
    names, more = (
        [name(label, 28) for label in labels],
        f"{hidden:,} more rows are in the file." * bool(hidden),
    )
    if len(columns) <= _MOST_COLUMNS:
        form = ".4g" if len(columns) <= 8 else ".2g"
        cells = [
            [state, *[shaded(p, form) for p in row]]
            for state, row in zip(names, values, strict=True)
        ]
        return Grid(
            title, ["state", *[name(column, 14) for column in columns]], cells, caption=more
        )
    ranks = np.argsort(-values, axis=1, kind="stable")[:, :_LISTED]
    cells = [
        [
            state,
            *[
                name(columns[at], 10) + " " + shaded(row[at], ".3f") if row[at] else Text()
                for at in best
            ],
        ]
        for state, row, best in zip(names, values, ranks, strict=True)
    ]
    return Grid(
        f"{title}, likeliest first",
        ["state", *map(str, range(1, _LISTED + 1))],
        cells,
        caption=more,
        optional=True,
    )
