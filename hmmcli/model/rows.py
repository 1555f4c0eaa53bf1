"""A model's tables as named rows, for people to read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.model import WIDER, Key, Model
from hmmcli.model.tables import Table

END = "<end>"
UNKNOWN = "<unknown>"
BACKOFF = "<back off>"


class NamedRows(NamedTuple):
    title: str
    names: list[str]
    columns: list[str]
    table: Table
    shown: Ints  # among the table's rows
    hidden: int  # further rows

    def each_in_full(self) -> Iterator[Floats]:
        """One at a time, since all of a large tagger's would not fit."""
        for row in self.shown:
            yield self.table.matrix(np.array([row]))[0]


def named_rows(
    model: Model, key: Key, numbers: Floats, states: Sequence[int], most: int
) -> NamedRows:
    """Some rows of these states. `numbers` are the table's probabilities, or counts for them."""
    table = model.tables[key]
    is_wanted = np.isin(table.cells.row_states, states) | (not key.is_by_state)
    if key.is_over_states and key.depth > 0:
        is_wanted &= table.column(table.shape.outcomes) < 1  # or it says nothing of its own
    wanted = np.flatnonzero(is_wanted)
    shown = wanted[:most]
    return NamedRows(
        title=_title(model, key),
        names=row_names(model, key, shown),
        columns=column_names(model, key),
        table=table.with_numbers(numbers),
        shown=shown,
        hidden=len(wanted) - len(shown),
    )


def named_tables(model: Model, by_table: Mapping[Key, Floats]) -> Iterator[tuple[Key, NamedRows]]:
    """Every row of each table that has numbers here."""
    for key in model.tables:
        if key == WIDER or key not in by_table:
            continue
        numbers = by_table[key]
        found = named_rows(model, key, numbers, range(len(model.states)), most=len(numbers))
        if found.names:
            yield key, found


def _title(model: Model, key: Key) -> str:
    title = key.part.capitalize()
    if key.is_over_states:
        return f"{title} after two states" if key.depth > 0 else title
    channel = model.channels[key.channel]
    if channel.name:
        title += f" of {channel.name}"
    if key.depth > 1:
        return f"{title} after {key.depth} symbols"
    if key.depth == 1:
        return f"{title} after a symbol"
    return f"{title}, without a context" if channel.context else title


def row_names(model: Model, key: Key, rows: Ints) -> list[str]:
    if not key.is_by_state:
        return [key.part]
    cells = model.tables[key].cells
    states = [model.states[at] for at in cells.row_states[rows]]
    if not key.depth:
        return states
    alphabet = model.states if key.is_over_states else model.channels[key.channel].symbols
    earlier = cells.shape.earlier(cells.row_histories[rows]).T
    histories = [" ".join(alphabet[at] for at in history) for history in earlier]
    pattern = "{history} {state}" if key.is_over_states else "{state} after {history}"
    return [
        pattern.format(state=state, history=history)
        for state, history in zip(states, histories, strict=True)
    ]


def column_names(model: Model, key: Key) -> list[str]:
    shape = model.tables[key].shape
    channel = model.channels[key.channel]
    outcomes = [*model.states, END] if key.is_over_states else [*channel.symbols, *channel.classes]
    return [*outcomes[: shape.outcomes], BACKOFF][: shape.width]
