"""A model as tables that stay readable at any size."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.text import Text

from hmmcli.arrays import Floats
from hmmcli.display.tables import Block, Cell, Grid, Page, name, number, shaded
from hmmcli.errors import counted
from hmmcli.model import Model
from hmmcli.results.evaluation import END
from hmmcli.results.prediction import UNKNOWN
from hmmcli.results.structure import StateProfile

_MOST_COLUMNS = 24
_LISTED = 6


def busiest(profiles: Sequence[StateProfile], most: int) -> list[int]:
    """All the states in their own order, or if they are too many, the busiest."""
    if len(profiles) <= most:
        return list(range(len(profiles)))
    return sorted(range(len(profiles)), key=lambda at: -profiles[at].share)[:most]


def states_table(model: Model, profiles: Sequence[StateProfile], share_of: str, most: int) -> Grid:
    rows: list[list[Cell]] = []
    for at in busiest(profiles, most):
        state, share, stay, typical = profiles[at]
        figures = (
            shaded(model.start[at], ".3g"),
            shaded(share, ".1%"),
            number(stay, ",.1f" if stay < 1e9 else ".3g"),
        )
        rows.append(
            [name(state, 20), *figures, Text("  ").join(name(each, 20) for each in typical)]
        )
    headers = "state", "start", share_of, "stay", "typical symbols"
    hidden = len(profiles) - len(rows)
    caption = (
        f"The busiest {len(rows)}; `hmmcli show MODEL --format tsv` lists {hidden:,} more."
        if hidden
        else ""
    )
    return Grid("States", headers, rows, left=(0, 4), caption=caption)


def model_tables(page: Page, model: Model, profiles: Sequence[StateProfile]) -> Iterator[Block]:
    sizes = [counted(len(model.states), "state"), counted(len(model.symbols), "symbol")]
    sizes += [f"{len(model.classes):,} spelling classes"] * bool(model.classes)
    yield Text(f"{', '.join(sizes)}, {counted(model.free_parameters(), 'free parameter')}")
    if model.training:
        yield name(", ".join(f"{key}: {value}" for key, value in model.training.items()), 300)
    yield Text()
    large = len(model.states) > _MOST_COLUMNS
    most = page.most_rows // 2 if large else page.most_rows
    yield states_table(model, profiles, "long run", most)
    shown, known = busiest(profiles, most), len(model.symbols)
    yield _matrix(
        "Transitions", model, shown, [*model.states, END], model.rows()["transitions"][shown]
    )
    emissions = model.emissions[shown, :known]
    if model.classes:
        emissions = np.column_stack([emissions, model.emissions[shown, known:].sum(axis=1)])
    yield _matrix("Emissions", model, shown, [*model.symbols, UNKNOWN], emissions)


def _matrix(title: str, model: Model, shown: list[int], columns: list[str], values: Floats) -> Grid:
    names = [name(model.states[at], 20) for at in shown]
    if values.shape[1] <= _MOST_COLUMNS:
        form = ".4g" if values.shape[1] <= 8 else ".2g"
        rows = [
            [state, *[shaded(p, form) for p in row]]
            for state, row in zip(names, values, strict=True)
        ]
        return Grid(title, ["state", *[name(c, 14) for c in columns[: values.shape[1]]]], rows)
    ranks = np.argsort(-values, axis=1, kind="stable")[:, :_LISTED]
    rows = [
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
        rows,
        optional=True,
    )
