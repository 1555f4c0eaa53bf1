"""Viterbi's arithmetic: the best path in place of the sum over paths."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.arithmetic import Arithmetic
from hmmcli.engine.chain import Chain

_BLOCK_CELLS = 1 << 20  # candidates formed in one call; short calls starve the other threads
_LONG_LOOP = 512  # NumPy spends as long on starting an inner loop as on 100 elements in it


def best_sums(left: Floats, right: Floats) -> Floats:
    """max over the first axis of `left + right`, which broadcast."""
    terms, *shape = np.broadcast(left, right).shape
    block = max(_BLOCK_CELLS // max(terms * prod(shape[1:]), 1), 1)
    best = np.empty(shape)
    for at in range(0, len(best), block):
        part = slice(at, at + block)
        operands = [side if side.shape[1] == 1 else side[:, part] for side in (left, right)]
        np.maximum.reduce(np.add(*operands, order="C"), out=best[part])
    return best


class MaxPlus(Arithmetic):
    """Arrays are lane × state as ever, but lie state by state, so inner loops run along lanes."""

    stored_cells = 8_000_000
    buffer_size = 16  # buffering the broadcast operands would halve the speed

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain, chain.log_transitions, chain.log_emissions)
        self.step_cost = 8000 + 0.6 * chain.size**2
        self.lane_cost = 6 + 2 * chain.size + 0.25 * chain.size**2
        self.width = max(65536 // chain.size, 1024)
        self.emissions = self._laid_out(self.emissions)

    def _laid_out(self, table: Floats) -> Floats:
        return np.asfortranarray(table)

    @cached_property
    def _arrivals(self) -> Floats:
        return self._laid_out(self.transitions.T)

    def empty(self, rows: int) -> Floats:
        return np.empty((self.chain.size, rows)).T

    def rows(self, table: NDArray[Any], index: Ints) -> NDArray[Any]:
        return table.T.take(index, 1, None, "clip").T

    def transit(self, vectors: Floats) -> Floats:
        lanes, size = vectors.shape
        if 4 * lanes < size or 2 * size >= _LONG_LOOP > lanes:
            return best_sums(vectors.T[:, :, None], self.transitions[:, None, :])
        if size >= 32 and 2 * lanes < _LONG_LOOP:
            return self._transit_by_diagonals(vectors)
        return best_sums(vectors.T[:, None, :], self.transitions[:, :, None]).T

    @cached_property
    def _diagonals(self) -> Floats:
        """At [d, 0, 8j + lane], the transition into state j from the state d after it."""
        states = np.arange(self.chain.size)
        sources = (states[:, None] + states) % self.chain.size
        return self.transitions[sources, states].repeat(8, axis=1)[:, None]

    def _transit_by_diagonals(self, vectors: Floats) -> Floats:
        """With few lanes and few states, one inner loop covers all states of eight lanes."""
        lanes, size = vectors.shape
        padded = np.zeros((size, -(-lanes // 8), 8))
        padded.reshape(size, -1)[:, :lanes] = vectors.T
        twice = np.empty((padded.shape[1], 2, size, 8))
        twice[...] = padded.swapaxes(0, 1)[:, None]
        shape, strides = (size, len(twice), 8 * size), (64, twice.strides[0], 8)
        best = best_sums(np.ndarray(shape, np.float64, twice, 0, strides), self._diagonals)
        return best.reshape(-1, size, 8).swapaxes(0, 1).reshape(size, -1)[:, :lanes].T

    def arrivals(self, symbols: Ints, states: Ints) -> Floats:
        """For each lane, what every state pays to step to `states`, up to a constant."""
        return self.rows(self._arrivals, states)

    def plus(self, left: Floats, right: Floats, out: Floats) -> Floats:
        return np.maximum(left, right, out=out)

    def product(self, left: Floats, right: Floats) -> Floats:
        by_middle = left.transpose(2, 1, 0).copy(), right.transpose(1, 2, 0).copy()
        return best_sums(by_middle[0][:, :, None], by_middle[1][:, None]).transpose(2, 0, 1)


class PrunedMaxPlus(MaxPlus):
    """Skips the states that are too far behind the leader to be any other state's predecessor.

    That is most of them in a sticky chain, and in a tagger, where few states can emit a word.
    """

    empty = Arithmetic.empty
    rows = Arithmetic.rows

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain)
        self.step_cost = 25_000
        self.lane_cost = 5 * chain.size
        self.width = max(65536 // chain.size, 256)
        self.stored_cells = Arithmetic.stored_cells
        self._stays = np.tile(self.transitions.diagonal(), (2 * self.width, 1))
        self._cells = np.arange(self._stays.size).reshape(self._stays.shape)
        moves = self.transitions.copy()
        np.fill_diagonal(moves, -np.inf)
        # At [leader, i]: how far behind state i can be and still beat the leader to somewhere.
        with np.errstate(invalid="ignore"):
            self._slack = np.array([np.fmax.reduce(moves - row, 1) for row in self.transitions])

    def _laid_out(self, table: Floats) -> Floats:
        return np.ascontiguousarray(table)

    def transit(self, vectors: Floats) -> Floats:
        count, size = vectors.shape
        leaders = vectors.argmax(axis=1)
        leads = vectors.take(self._cells[:count, 0] + leaders).repeat(size).reshape(count, size)
        with np.errstate(invalid="ignore"):  # -inf + inf: a dead state, and no contender
            contenders = np.flatnonzero(vectors + self.rows(self._slack, leaders) > leads)
        if 5 * len(contenders) > vectors.size:
            return super().transit(vectors)
        best = self.rows(self.transitions, leaders)
        best += leads
        np.maximum(best, vectors + self._stays[:count], out=best)
        lanes, states = np.divmod(contenders, size)
        scores = self.rows(self.transitions, states).ravel() + vectors.take(contenders).repeat(size)
        np.maximum.at(best.ravel(), self.rows(self._cells, lanes).ravel(), scores)
        return best
