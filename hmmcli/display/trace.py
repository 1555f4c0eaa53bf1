"""The working, as a textbook lays it out: plain, unscaled probabilities."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.text import Text

from hmmcli.arrays import Floats
from hmmcli.data.encoding import Encoded
from hmmcli.display.results import MISSING_MARK
from hmmcli.display.tables import Cell, Grid, Printable, name
from hmmcli.engine.textbook import ForwardBackward, ViterbiTables
from hmmcli.inference.columns import probability
from hmmcli.model import Model, Parts
from hmmcli.model.rows import named_rows

if TYPE_CHECKING:
    from hmmcli.training.em.working import Update

_SUMS = {"start": "γ at the first token", "transitions": "Σ ξ", "emissions": "Σ γ at each symbol"}


def _heading(text: str, id_: str = "") -> Text:
    return Text.assemble(text, name(id_, 60), "\n", style="bold")


def sequence_tables(
    encoded: Encoded, index: int, found: ForwardBackward | ViterbiTables
) -> Iterator[Printable]:
    batch, states = encoded.batch, encoded.model.states
    tokens = batch.tokens.texts(batch.part(index))

    def table(title: str, cells: Sequence[Sequence[Cell]], columns: Sequence[str] = states) -> Grid:
        rows = [[str(t + 1), name(tokens[t] or MISSING_MARK), *row] for t, row in enumerate(cells)]
        return Grid(title, ("t", "token", *map(name, columns)), rows, keys=2, left=(1,))

    def chances(logs: Floats) -> list[list[str]]:
        return [[probability(value, 6) for value in row.ravel().tolist()] for row in logs]

    yield _heading("Sequence ", batch.ids[index])
    if isinstance(found, ViterbiTables):
        yield table("δ: P(tokens 1…t, best path to the state at t)", chances(found.delta))
        names = [[name(states[at]) if at >= 0 else Text("–") for at in row] for row in found.psi]
        yield table("ψ: the state before it on that path", names)
        return
    yield table("α, forward: P(tokens 1…t, state at t)", chances(found.alpha))
    rest = "tokens after t" + " and the end" * (encoded.model.end is not None)
    yield table(f"β, backward: P({rest} | state at t)", chances(found.beta))
    if found.gamma.max() == -np.inf:
        yield Text("γ and ξ are undefined: the sequence is impossible.\n")
        return
    yield table("γ: P(state at t | all tokens)", chances(found.gamma))
    if len(found.xi):
        pairs = [f"{one[:15]}→{other[:15]}" for one in states for other in states]
        yield table("ξ: P(state at t → state at t+1 | all tokens)", chances(found.xi), pairs)


def update_tables(update: "Update") -> Iterator[Printable]:
    model = update.before
    for id_, counts in update.by_sequence:
        yield _heading("Expected counts of sequence ", id_)
        yield from _parts(model, counts.parts, is_counts=True)
    if len(update.by_sequence) > 1:
        yield _heading("Expected counts, pooled")
        yield from _parts(model, update.pooled.parts, is_counts=True)
    if update.prior:
        yield _heading("Counts that the prior adds")
        yield from _parts(model, update.prior, is_counts=True)
    yield _heading("New probabilities")
    yield from _parts(model, update.after.parts(), is_counts=False)


def _parts(model: Model, parts: Parts, is_counts: bool) -> Iterator[Grid]:
    for part, numbers in parts.items():
        title, names, columns, table, _ = named_rows(
            model, part, numbers, range(len(model.states)), numbers.size
        )
        used = np.flatnonzero(table.any(axis=0) | (len(columns) <= 12))
        rows: list[list[Cell]] = [
            [name(label), *(f"{n:.6g}" + f" / {row.sum():.6g}" * is_counts for n in row[used])]
            for label, row in zip(names, table, strict=True)
        ]
        if rows:
            title += f": {_SUMS[part.kind]}, over its total" * is_counts
            yield Grid(title, ["", *(name(columns[at]) for at in used)], rows)
