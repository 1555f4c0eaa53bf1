"""The working, as a textbook lays it out: plain, unscaled probabilities."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.text import Text

from hmmcli.arrays import Floats
from hmmcli.data.encoding import Encoded
from hmmcli.display.tables import (
    LONGEST_ID,
    MISSING_MARK,
    UNDEFINED_MARK,
    Cell,
    Grid,
    Printable,
    name,
)
from hmmcli.engine.textbook import ForwardBackward, ViterbiTables
from hmmcli.inference.columns import probability
from hmmcli.model import Key, Model
from hmmcli.model.rows import named_tables

if TYPE_CHECKING:
    from hmmcli.training.working import Update

_SUMS = {"start": "γ at the first token", "transitions": "Σ ξ", "emissions": "Σ γ at each symbol"}
_MOST_COLUMNS_WITH_EMPTY_ONES = 12
_LONGEST_IN_PAIR = 15  # characters of a state's name, so that two fit a header


def _heading(text: str, id_: str = "") -> Text:
    return Text.assemble(text, name(id_, most=LONGEST_ID), "\n", style="bold")


def sequence_tables(
    encoded: Encoded, index: int, found: ForwardBackward | ViterbiTables
) -> Iterator[Printable]:
    batch = encoded.batch
    tokens = batch.tokens.texts(batch.part(index))
    yield _heading("Sequence ", batch.ids[index])
    if isinstance(found, ViterbiTables):
        yield from _viterbi_tables(found, tokens, encoded.model.states)
    else:
        yield from _forward_backward_tables(found, tokens, encoded.model)


def _viterbi_tables(
    found: ViterbiTables, tokens: list[str], states: Sequence[str]
) -> Iterator[Printable]:
    headers = [name(state) for state in states]
    delta = _probabilities(found.delta)
    yield _by_token("δ: P(tokens 1…t, best path to the state at t)", tokens, headers, delta)
    psi = [[name(states[at] if at >= 0 else UNDEFINED_MARK) for at in row] for row in found.psi]
    yield _by_token("ψ: the state before it on that path", tokens, headers, psi)


def _forward_backward_tables(
    found: ForwardBackward, tokens: list[str], model: Model
) -> Iterator[Printable]:
    states = [name(state) for state in model.states]
    alpha = _probabilities(found.alpha)
    yield _by_token("α, forward: P(tokens 1…t, state at t)", tokens, states, alpha)
    beta = _probabilities(found.beta)
    rest = "tokens after t" if model.end is None else "tokens after t and the end"
    yield _by_token(f"β, backward: P({rest} | state at t)", tokens, states, beta)
    if found.gamma.max() == -np.inf:
        yield Text("γ and ξ are undefined: the sequence is impossible.\n")
        return
    gamma = _probabilities(found.gamma)
    yield _by_token("γ: P(state at t | all tokens)", tokens, states, gamma)
    if len(found.xi):
        short = [name(state, most=_LONGEST_IN_PAIR) for state in model.states]
        pairs = [source + "→" + target for source in short for target in short]
        xi = _probabilities(found.xi)
        yield _by_token("ξ: P(state at t → state at t+1 | all tokens)", tokens, pairs, xi)


def _probabilities(logs: Floats) -> list[list[str]]:
    return [[probability(value, digits=6) for value in row.ravel().tolist()] for row in logs]


def _by_token(
    title: str, tokens: list[str], headers: Sequence[Cell], cells: Sequence[Sequence[Cell]]
) -> Grid:
    rows = [[str(t + 1), name(tokens[t] or MISSING_MARK), *row] for t, row in enumerate(cells)]
    return Grid(title, ("t", "token", *headers), rows, keys=2, left=(1,))


def update_tables(update: "Update") -> Iterator[Printable]:
    model = update.before
    for id_, counts in update.by_sequence:
        yield _heading("Expected counts of sequence ", id_)
        yield from _grids(model, counts, is_counts=True)
    if len(update.by_sequence) > 1:
        yield _heading("Expected counts, pooled")
        yield from _grids(model, update.pooled, is_counts=True)
    if update.prior:
        yield _heading("Counts that the prior adds")
        yield from _grids(model, update.prior, is_counts=True)
    yield _heading("New probabilities")
    updated = {key: table.numbers for key, table in update.after.tables.items()}
    yield from _grids(model, updated, is_counts=False)


def _grids(model: Model, by_table: Mapping[Key, Floats], *, is_counts: bool) -> Iterator[Grid]:
    for key, found in named_tables(model, by_table):
        matrix = found.table.matrix(found.shown)
        is_narrow = len(found.columns) <= _MOST_COLUMNS_WITH_EMPTY_ONES
        used = np.flatnonzero(matrix.any(axis=0) | is_narrow)
        rows: list[list[Cell]] = []
        for label, row in zip(found.names, matrix, strict=True):
            total = f" / {row.sum():.6g}" if is_counts else ""
            rows.append([name(label), *(f"{number:.6g}{total}" for number in row[used])])
        title = f"{found.title}: {_SUMS[key.part]}, over its total" if is_counts else found.title
        yield Grid(title, ["", *(name(found.columns[at]) for at in used)], rows)
