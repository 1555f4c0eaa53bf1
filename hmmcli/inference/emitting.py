"""Draws one channel's symbols along paths of states."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type
from hmmcli.data.sequences import Coded
from hmmcli.model import Channel
from hmmcli.model.rows import UNKNOWN
from hmmcli.model.tables import Table

_SLICE = 1 << 16  # tokens at a time. What a seed gives depends on it


class _ContextRow(NamedTuple):
    """In lists, which are quicker than arrays for one draw at a time."""

    columns: list[int]
    thresholds: list[float]  # between each column and the next


class Emitter:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._names = [*channel.symbols] + [UNKNOWN] * len(channel.classes)
        self._outcome_type = index_type(channel.outcomes)
        self._plain_rows: dict[int, tuple[Ints, Floats]] = {}  # of the states visited so far
        self._context_rows = {table.shape.depth: _rows_of(table) for table in channel.tables[1:]}

    def draw(self, path: Ints, offsets: Ints, rng: "np.random.Generator") -> Coded:
        """A token for each state of the path, which `offsets` cuts into sequences."""
        outcomes = np.empty(len(path), self._outcome_type)
        for first in range(0, len(path), _SLICE):
            part = slice(first, first + _SLICE)
            outcomes[part] = self._draw_plain(path[part], rng)
        if any(self._context_rows.values()):
            self._redraw_in_context(outcomes, path, set(offsets.tolist()), rng)
        return Coded(self._names, outcomes)

    def _draw_plain(self, states: Ints, rng: "np.random.Generator") -> Ints:
        """All the tokens of one state are drawn together."""
        uniforms = rng.random(len(states))
        order = states.argsort(kind="stable")
        visited, firsts = np.unique(states[order], return_index=True)
        outcomes = np.empty(len(states), self._outcome_type)
        for state, positions in zip(visited.tolist(), np.split(order, firsts[1:]), strict=True):
            columns, thresholds = self._plain_row(state)
            outcomes[positions] = columns[thresholds.searchsorted(uniforms[positions], "right")]
        return outcomes

    def _plain_row(self, state: int) -> tuple[Ints, Floats]:
        """Its columns and their cumulative probabilities."""
        if state not in self._plain_rows:
            columns, probabilities = self._channel.tables[0].row(state)
            sums = probabilities.cumsum()
            thresholds = sums / sums[-1]  # they end on exactly 1, so no draw lands on a 0
            self._plain_rows[state] = columns.astype(self._outcome_type), thresholds
        return self._plain_rows[state]

    def _redraw_in_context(
        self, outcomes: Ints, path: Ints, starts: set[int], rng: "np.random.Generator"
    ) -> None:
        """The draws from the plain emissions stand wherever every context backs off."""
        symbols = len(self._channel.symbols)
        deepest = self._channel.context
        back_off = self._channel.outcomes  # the column after them
        histories_at = [symbols**depth for depth in range(deepest + 1)]
        history = 0  # the latest symbols, as digits
        known = 0  # how many digits it has
        for first in range(0, len(path), _SLICE):
            part = slice(first, first + _SLICE)
            drawn = outcomes[part].tolist()
            uniforms = iter(rng.random(len(drawn) * deepest).tolist())
            for at, state in enumerate(path[part].tolist()):
                if first + at in starts:
                    history = known = 0
                for depth in range(known, 0, -1):
                    row = self._context_rows[depth].get((history % histories_at[depth], state))
                    if row is None:
                        continue
                    column = row.columns[bisect_right(row.thresholds, next(uniforms))]
                    if column != back_off:
                        drawn[at] = column
                        break
                if drawn[at] < symbols:
                    history = (history * symbols + drawn[at]) % histories_at[deepest]
                    known = min(known + 1, deepest)
                else:  # an unknown word is no context
                    history = known = 0
            outcomes[part] = drawn


def _rows_of(table: Table) -> dict[tuple[int, int], _ContextRow]:
    """By history and state, without zeros."""
    cells = table.cells
    fields = cells.histories, cells.states, cells.columns, table.numbers
    entries = zip(*(field.tolist() for field in fields), strict=True)
    rows: dict[tuple[int, int], dict[int, float]] = {}
    for history, state, column, probability in entries:
        if probability:
            rows.setdefault((history, state), {})[column] = probability
    return {
        key: _ContextRow(list(row), list(accumulate(row.values()))[:-1])
        for key, row in rows.items()
    }
