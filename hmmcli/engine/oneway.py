"""Long sequences under a one-way chain, such as a left-to-right one, a state at a time.

No state can be entered again once it is left, so a state's values at all steps follow from those
of the states before it. That is a recurrence in one number, which halving solves in a few calls.
Everything is in logarithms, and the time grows with the transitions that are not 0.
"""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from hmmcli.arrays import Floats, Ints, first_best, index_type
from hmmcli.engine import plan
from hmmcli.engine.arithmetic import Links, Operation
from hmmcli.engine.chain import Sequences, reachable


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
    """The sequences run end to end, in blocks. Each block starts where the one before stops."""

    def __init__(
        self,
        links: Links,
        plus: Operation,
        sequences: Sequences,
        entries: Floats,
    ) -> None:
        """`entries` are the vectors at the sequences' first tokens."""
        self._links, self._plus, self._sequences, self._entries = links, plus, sequences, entries
        size = entries.shape[1]
        linked = np.zeros((size, size), bool)
        linked[*zip(*links, strict=True)] = True
        self._sources = [np.flatnonzero(column).tolist() for column in linked.T]
        self._reach = reachable(linked)
        self._order = np.argsort(self._reach.sum(axis=0), kind="stable")
        self._shuffle = _shuffle(plan.block_steps(size, len(sequences.tokens)))
        self._table = np.empty((size, len(self._shuffle)))  # state × shuffled position
        self._starts = np.arange(0, len(sequences.tokens) - 1, len(self._shuffle) - 1)

    def vectors(self, positions: Ints) -> Floats:
        """log α, or log δ, at some positions, which are in order."""
        found, entry = [], self._entries[0]
        groups = np.split(positions, positions.searchsorted(self._starts[1:]))
        for start, some in zip(self._starts.tolist(), groups, strict=True):
            self._fill(start, entry, self._order)
            found.append(self._table[:, self._shuffle[some - start]].T)
            entry = self._table[:, -1].copy()
        return np.concatenate(found)

    def best_paths(self, log_end: Floats) -> tuple[Floats, Ints]:
        """log δ at each sequence's last token, and the states, for which blocks are refilled."""
        offsets, starts = self._sequences.offsets, self._starts
        positions = np.union1d(starts, offsets[1:] - 1)
        vectors = self.vectors(positions)
        lasts = vectors[positions.searchsorted(offsets[1:] - 1)]
        closing, firsts = (lasts + log_end).argmax(axis=1).tolist(), offsets[:-1].tolist()
        path = np.empty(offsets[-1], index_type(len(log_end)))
        position, state = len(path) - 1, closing.pop()
        for start in starts[::-1].tolist():
            if start != starts[-1]:
                wanted = self._reach[self._order, state] | (firsts[-1] > start)
                self._fill(start, vectors[positions.searchsorted(start)], self._order[wanted])
            moves_into = cache(partial(self._moves_into, start))
            while position > start:
                times, origins = moves_into(state)
                latest, limit = times.searchsorted(position, "right") - 1, max(firsts[-1], start)
                moved = latest >= 0 and times[latest] > limit
                since = int(times[latest]) if moved else limit
                path[since : position + 1] = state
                if moved:
                    position, state = since - 1, int(origins[latest])
                elif since > start:
                    position, state = firsts.pop() - 1, closing.pop()
                else:
                    position = start
        path[0] = state
        return lasts, path

    def _moves_into(self, start: int, state: int) -> tuple[Ints, Ints]:
        """The positions in a block at which another state is the best one before, and that one."""
        sources, symbols = self._sources[state], self._symbols(start)
        scores = np.array([self._arriving(symbols, source, state) for source in sources])
        choices = first_best(scores.T).take(self._shuffle)
        steps = np.flatnonzero(choices != sources.index(state))
        return start + 1 + steps, np.take(sources, choices[steps])

    def _symbols(self, start: int) -> Ints:
        """What each step of a block reaches."""
        return self._sequences.tokens[start + 1 :].take(self._shuffle, mode="clip").astype(np.intp)

    def _arriving(self, symbols: Ints, source: int, state: int) -> Floats:
        scores: Floats = self._links[source, state].take(symbols, mode="clip")
        scores += self._table[source]
        return scores

    def _fill(self, start: int, entry: Floats, states: Ints) -> None:
        symbols, firsts = self._symbols(start), self._sequences.offsets[:-1]
        opening = slice(*firsts.searchsorted([start, start + len(symbols)], "right"))
        restarts = self._shuffle[firsts[opening] - start - 1]
        self._table[:, 0] = entry
        for state in states.tolist():
            others = [source for source in self._sources[state] if source != state]
            arriving: Iterator[Floats] = (self._arriving(symbols, at, state) for at in others)
            inflows = next(arriving) if others else np.full(len(symbols), -np.inf)
            for more in arriving:
                self._plus(inflows, more, inflows)
            stays = self._links[state, state].take(symbols, mode="clip")
            stays[restarts], inflows[restarts] = -np.inf, self._entries[opening, state]
            self._solve(stays, inflows, self._table[state])

    def _solve(self, stays: Floats, inflows: Floats, values: Floats) -> None:
        """Fills in `values[t + 1] = plus(values[t] + stays[t], inflows[t])`, all shuffled."""
        if half := len(stays) // 2:
            even, odd = slice(half), slice(half, 2 * half)
            # The odd steps become double ones, which give the values before the even steps.
            self._plus(inflows[even] + stays[odd], inflows[odd], inflows[odd])
            stays[odd] += stays[even]
            self._solve(stays[odd], inflows[odd], values)
            stays[even] += values[even]
            self._plus(stays[even], inflows[even], values[odd])
