"""Viterbi's arithmetic: the best path in place of the sum over paths."""

from functools import cached_property

import numpy as np

from hmmcli.arrays import Floats, Ints, offsets_of, spans
from hmmcli.engine.arithmetic import Arithmetic
from hmmcli.engine.chain import Chain

_BLOCK_CELLS = 1 << 17  # candidates formed in one call


def best_sums(left: Floats, right: Floats) -> Floats:
    """max over i of `left[i] + right[i]`, which broadcast, a cache-sized block of i at a time."""
    shape = np.broadcast(left[0], right[0])
    block = min(max(_BLOCK_CELLS // max(shape.size, 1), 1), len(left))
    candidates = np.empty((block, *shape.shape))
    best: Floats = np.empty(0)
    for at in range(0, len(left), block):
        sums = np.add(left[at : at + block], right[at : at + block], candidates[: len(left) - at])
        if at:
            np.maximum(best, sums[0] if block == 1 else np.maximum.reduce(sums), out=best)
        else:
            best = np.maximum.reduce(sums)
    return best


class MaxPlus(Arithmetic):
    """Arrays are lane × state as ever, but lie state by state, so inner loops run along lanes."""

    stored_cells = 8_000_000
    buffer_size = 16  # buffering the broadcast operands would halve the speed

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain, chain.log_transitions, chain.log_emissions)
        self.step_cost = 8000 + 0.6 * chain.size**2
        self.lane_cost = 6 + 2 * chain.size + 0.25 * chain.size**2
        self.width = max(self.width, 512)
        self.emissions = self._laid_out(self.emissions)

    def _laid_out(self, table: Floats) -> Floats:
        return np.asfortranarray(table)

    @cached_property
    def _arrivals(self) -> Floats:
        return self._laid_out(self.transitions.T)

    def empty(self, rows: int) -> Floats:
        return np.empty((self.chain.size, rows)).T

    def rows(self, table: Floats, index: Ints) -> Floats:
        return table.T.take(index, 1, None, "clip").T

    def transit(self, vectors: Floats) -> Floats:
        if len(vectors) < self.chain.size:  # the longer axis goes innermost
            return best_sums(vectors.T[:, :, None], self.transitions[:, None, :])
        return best_sums(vectors.T[:, None, :], self.transitions[:, :, None]).T

    def arrivals(self, symbols: Ints, states: Ints) -> Floats:
        """For each lane, what every state pays to step to `states`, up to a constant."""
        return self.rows(self._arrivals, states)

    def total(self, logs: Floats) -> Floats:
        best: Floats = logs.max(axis=-1)
        return best

    def product(self, left: Floats, right: Floats) -> Floats:
        by_middle = left.transpose(2, 1, 0).copy(), right.transpose(1, 2, 0).copy()
        return best_sums(by_middle[0][:, :, None], by_middle[1][:, None]).transpose(2, 0, 1)


class SparseMaxPlus(MaxPlus):
    """Visits only the states that can emit each token. In a trained tagger these are few."""

    stored_cells = Arithmetic.stored_cells
    empty = Arithmetic.empty
    rows = Arithmetic.rows

    def __init__(self, chain: Chain, mean_emitters: float) -> None:
        super().__init__(chain)
        self.step_cost = 30_000
        self.lane_cost = 2 * chain.size + 15 * mean_emitters**2
        symbols, self._emitters = np.divmod(np.flatnonzero(chain.emissions > 0), chain.size)
        self._counts = np.bincount(symbols, minlength=len(chain.emissions))
        self._offsets = offsets_of(self._counts)

    def _laid_out(self, table: Floats) -> Floats:
        return np.ascontiguousarray(table)

    def advance(self, previous: Floats, symbols: Ints, out: Floats) -> None:
        size = self.chain.size
        live = np.flatnonzero(previous > -np.inf)
        lanes, sources = np.divmod(live, size)
        emitted = symbols[lanes]
        fan = self._counts[emitted]
        if fan.sum() * 40 > previous.size * size:  # as after missing observations
            super().advance(previous, symbols, out)
            return
        targets = self._emitters[spans(self._offsets[emitted], fan)]
        scores = previous.take(live).repeat(fan)
        scores += self.transitions.take((sources * size).repeat(fan) + targets)
        scores += self.emissions.take((emitted * size).repeat(fan) + targets)
        out.fill(-np.inf)
        np.maximum.at(out.reshape(-1), (lanes * size).repeat(fan) + targets, scores)
