"""Long sequences under a one-way chain, such as a left-to-right one, a state at a time.

No state can be entered again once it is left, so a state's values at all tokens follow from those
of the states before it. That is a recurrence in one number, which halving solves in a few calls.
Everything is in logarithms, and the time grows with the transitions that are not 0.
"""

from collections.abc import Callable, Iterator
from functools import cache, reduce

import numpy as np

from hmmcli.arrays import Floats, Ints, first_best, index_type
from hmmcli.engine import plan
from hmmcli.engine.chain import Chain

Plus = Callable[[Floats, Floats], Floats]


@cache
def _shuffle(size: int) -> Ints:
    """The even numbers below a power of two and then the odd ones, and so on within each half.

    Values kept in this order halve into plain slices. The shuffle is its own inverse.
    """
    if size == 1:
        return np.zeros(1, np.intp)
    evens = 2 * _shuffle(size // 2)
    return np.concatenate([evens, evens + 1])


def _solve(plus: Plus, stays: Floats, inflows: Floats, values: Floats) -> None:
    """Fills in `values[t + 1] = plus(values[t] + stays[t], inflows[t])`, all shuffled."""
    if half := len(stays) // 2:
        even, odd = slice(half), slice(half, 2 * half)
        two_steps = stays[even] + stays[odd], plus(inflows[even] + stays[odd], inflows[odd])
        _solve(plus, *two_steps, values)
        values[odd] = plus(values[even] + stays[even], inflows[even])


class _Blocks:
    """One sequence in blocks, each of which starts on the last token of the one before."""

    def __init__(self, chain: Chain, plus: Plus, tokens: Ints) -> None:
        self._chain, self._plus, self._tokens = chain, plus, tokens
        size = plan.block_tokens(chain.size, len(tokens))
        self.shuffle = _shuffle(size)
        self.starts = range(0, max(len(tokens) - 1, 1), size - 1)
        self.table = np.empty((chain.size, size))  # state × shuffled token
        self._order = np.argsort(chain.reach.sum(axis=0), kind="stable")

    def fill(self, start: int, entry: Floats, wanted: int | None = None) -> None:
        """The table of the block at `start`: every row, or those that lead to one state."""
        chain, table = self._chain, self.table
        reached = self._tokens[start + 1 : start + len(self.shuffle) + 1]
        if not len(reached):
            reached = self._tokens
        symbols = reached.take(self.shuffle, mode="clip").astype(np.intp)
        table[:, 0] = entry
        needed = self._order if wanted is None else self._order[chain.reach[self._order, wanted]]
        for state in needed.tolist():
            links = chain.log_transitions[:, state]
            emitted = chain.log_emissions[:, state].take(symbols, mode="clip")
            sources = [i for i in np.flatnonzero(links > -np.inf).tolist() if i != state]
            arriving = (table[source] + links[source] for source in sources)
            inflows = reduce(self._plus, arriving) if sources else np.full(len(symbols), -np.inf)
            inflows += emitted
            emitted += links[state]
            _solve(self._plus, emitted, inflows, table[state])

    def forward(self) -> Iterator[int]:
        """Fills the table for each block in turn, and yields its start."""
        entry = self._chain.opening(self._tokens[:1])[0]
        for start in self.starts:
            self.fill(start, entry)
            yield start
            entry = self.table[:, -1].copy()

    def at(self, offsets: Ints | int) -> Floats:
        return self.table[:, self.shuffle[offsets]].T.copy()


def vectors_at(chain: Chain, plus: Plus, tokens: Ints, positions: Ints) -> Floats:
    """log α, or log δ, at some positions of one sequence, which are in order."""
    blocks = _Blocks(chain, plus, tokens)
    groups = np.split(positions, positions.searchsorted(blocks.starts[1:]))
    found = [blocks.at(some - start) for start, some in zip(blocks.forward(), groups, strict=True)]
    return np.concatenate(found)


def best_path(chain: Chain, tokens: Ints) -> tuple[Floats, Ints]:
    """log δ at the last token, and the path. Blocks are computed again on the way back."""
    blocks = _Blocks(chain, np.maximum, tokens)
    entries = {start: blocks.at(0) for start in blocks.forward()}
    position = len(tokens) - 1
    last = blocks.at(position - blocks.starts[-1])
    path = np.empty(len(tokens), index_type(chain.size))
    path[position] = state = int((last + chain.log_end).argmax())
    for start in reversed(blocks.starts):
        if start != blocks.starts[-1]:
            blocks.fill(start, entries[start], state)
        while position > start:
            links = chain.log_transitions[:, state]
            sources = np.union1d(np.flatnonzero(links > -np.inf), [state])
            choices = first_best((blocks.table[sources] + links[sources, None]).T)
            choices = choices.take(blocks.shuffle[: position - start])
            moves = np.flatnonzero(choices != sources.searchsorted(state))
            before = start + int(moves[-1]) if len(moves) else start
            path[before:position] = state
            path[before] = state = int(sources[choices[before - start]])
            position = before
    return last, path
