"""Long sequences under a one-way chain, such as a left-to-right one, a state at a time.

No state can be entered again once it is left, so a state's values at all steps follow from those
of the states before it. That is a recurrence in one number, which halving solves in a few calls.
Everything is in logarithms, and the time grows with the transitions that are not 0.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from hmmcli.arrays import Floats, Ints, first_best, index_type
from hmmcli.engine import plan
from hmmcli.engine.chain import reachable


@cache
def _shuffle(size: int) -> Ints:
    """The even numbers below a power of two and then the odd ones, and so on within each half.

    Values kept in this order halve into plain slices. The shuffle is its own inverse.
    """
    if size == 1:
        return np.zeros(1, np.intp)
    evens = 2 * _shuffle(size // 2)
    return np.concatenate([evens, evens + 1])


class OneWay:
    """Steps through `matrices`, which are symbol × from × to, with an arithmetic's `plus`."""

    def __init__(self, matrices: Floats, plus: Callable[[Floats, Floats, Floats], Floats]) -> None:
        self._matrices, self._plus = matrices, plus
        self._links = (matrices.max(axis=0) > -np.inf) | np.eye(matrices.shape[1], dtype=bool)
        self._reach = reachable(self._links)
        self._order = np.argsort(self._reach.sum(axis=0), kind="stable")

    def vectors(self, entry: Floats, symbols: Ints, stride: int) -> Floats:
        """log α, or log δ, after every `stride` symbols."""
        found = []
        for start, table in self._blocks(entry, symbols):
            size = table.shape[1]
            steps = np.arange(stride - start % stride, min(size, len(symbols) - start + 1), stride)
            found.append(table[:, _shuffle(size)[steps]].T)
        return np.concatenate(found)

    def best_path(self, entry: Floats, symbols: Ints, log_end: Floats) -> tuple[Floats, Ints]:
        """The last log δ, and the states at the entry and after each symbol."""
        entries = {}
        for start, table in self._blocks(entry, symbols):
            entries[start] = table[:, 0].copy()
        shuffle, position = _shuffle(table.shape[1]), len(symbols)
        last = table[:, shuffle[position - start]].copy()
        path = np.empty(position + 1, index_type(len(entry)))
        path[position] = state = int((last + log_end).argmax())
        for start in reversed(entries):
            if position < len(symbols):  # any block but the last has to be computed again
                leading = self._order[self._reach[self._order, state]]
                self._fill(table, entries[start], symbols[start:], leading)
            shuffled = symbols[start:].take(shuffle, mode="clip")
            while position > start:
                sources = np.flatnonzero(self._links[:, state])
                scores = [self._arriving(table, shuffled, source, state) for source in sources]
                choices = first_best(np.array(scores).T)
                choices = choices.take(shuffle[: position - start])
                moves = np.flatnonzero(choices != sources.searchsorted(state))
                before = start + int(moves[-1]) if len(moves) else start
                path[before:position] = state
                path[before] = state = int(sources[choices[before - start]])
                position = before
        return last, path

    def _blocks(self, entry: Floats, symbols: Ints) -> Iterator[tuple[int, Floats]]:
        """Where each block starts, and its state × shuffled step table; the next overwrites it."""
        table = np.empty((len(entry), plan.block_steps(len(entry), len(symbols))))
        for start in range(0, len(symbols), table.shape[1] - 1):
            self._fill(table, entry, symbols[start:], self._order)
            yield start, table
            entry = table[:, -1].copy()

    def _fill(self, table: Floats, entry: Floats, symbols: Ints, states: Ints) -> None:
        shuffled = symbols.take(_shuffle(table.shape[1]), mode="clip").astype(np.intp)
        table[:, 0] = entry
        for state in states.tolist():
            sources = [at for at in np.flatnonzero(self._links[:, state]) if at != state]
            arriving = (self._arriving(table, shuffled, source, state) for source in sources)
            inflows = next(arriving) if sources else np.full(len(shuffled), -np.inf)
            for more in arriving:
                self._plus(inflows, more, inflows)
            stays = self._matrices[:, state, state].take(shuffled, mode="clip")
            self._solve(stays, inflows, table[state])

    def _arriving(self, table: Floats, shuffled: Ints, source: int, state: int) -> Floats:
        scores: Floats = self._matrices[:, source, state].take(shuffled, mode="clip")
        scores += table[source]
        return scores

    def _solve(self, stays: Floats, inflows: Floats, values: Floats) -> None:
        """Fills in `values[t + 1] = plus(values[t] + stays[t], inflows[t])`."""
        if half := len(stays) // 2:
            even, odd = slice(half), slice(half, 2 * half)
            # The odd steps become double ones, which give the values before the even steps.
            self._plus(inflows[even] + stays[odd], inflows[odd], inflows[odd])
            stays[odd] += stays[even]
            self._solve(stays[odd], inflows[odd], values)
            stays[even] += values[even]
            self._plus(stays[even], inflows[even], values[odd])
