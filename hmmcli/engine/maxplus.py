"""Viterbi's arithmetic: the best path in place of the sum over paths."""

from ctypes import addressof, c_char
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.arithmetic import Arithmetic
from hmmcli.engine.chain import Chain

_BLOCK_BYTES = 2_000_000  # formed in one call: more leave the cache, and fewer starve other threads
_FEW_CELLS = 16_000  # up to which it is quickest to spend no calls on their layout
_LINE = np.dtype((np.void, 64))  # of the cache
_LONG_LOOP = 512  # NumPy spends as long on starting an inner loop as on 100 elements in it


def aligned(like: Floats, *shape: int) -> Floats:
    """An empty array that starts on a cache line, which makes vector stores a fifth faster."""
    spare = np.empty(prod(shape) * like.itemsize + _LINE.itemsize, np.uint8)
    offset = -addressof(c_char.from_buffer(spare.data)) % _LINE.itemsize
    return np.ndarray(shape, like.dtype, spare, offset)


def best_sums(left: Floats, right: Floats) -> Floats:
    """max over the first axis of `left + right`, which broadcast."""
    both = np.broadcast(left, right)
    if both.size <= _FEW_CELLS:
        few: Floats = np.maximum.reduce(np.add(left, right, order="C"))
        return few
    terms, count, *rest = both.shape
    block = -(-count // min(-(-both.size * left.itemsize // _BLOCK_BYTES), count))
    work = aligned(left, count + terms * block, *rest)
    best, sums = work[:count], work[count:].reshape(terms, block, *rest)
    for at in range(0, count, block):
        part = slice(at, at + block)
        first, second = (side if side.shape[1] == 1 else side[:, part] for side in (left, right))
        np.maximum.reduce(np.add(first, second, out=sums[:, : count - at]), out=best[part])
    return best


class MaxPlus(Arithmetic):
    """Arrays are lane × state as ever, but lie state by state, so inner loops run along lanes."""

    stored_cells = 8_000_000
    nats_to_forget = 32  # a wrong guess is gone once no best path runs through it
    buffer_size = 16  # buffering the broadcast operands would halve the speed

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain, chain.log_transitions, chain.log_emissions)
        self.step_cost = 12_000 + 400 * chain.size
        self.lane_cost = 3 + 2.5 * chain.size + 0.25 * chain.size**2
        self.width = max(65536 // chain.size, min(131072 // chain.size, 8192), 1024)

    def _laid_out(self, table: Floats) -> Floats:
        return np.asfortranarray(table)

    @cached_property
    def _arrivals(self) -> Floats:
        return self._laid_out(self.transitions.T)

    def empty(self, rows: int) -> Floats:
        return np.empty((self.chain.size, rows), self.transitions.dtype).T

    def rows(self, table: NDArray[Any], index: Ints) -> NDArray[Any]:
        return table.T.take(index, 1, None, "clip").T

    def transit(self, vectors: Floats) -> Floats:
        lanes, size = vectors.shape
        is_few, line = lanes * size**2 <= _FEW_CELLS, _LINE.itemsize // vectors.itemsize
        if lanes < (size if is_few else line) or 2 * size >= _LONG_LOOP > lanes:
            return best_sums(vectors.T[:, :, None], self.transitions[:, None, :])
        padded = vectors.T
        if not is_few and size > 8:
            padded = aligned(vectors, size, lanes + -lanes % line)
            padded[:, :lanes], padded[:, lanes:] = vectors.T, 0
            if lanes < min(line * size, _LONG_LOOP * line // 8):
                return self._transit_by_diagonals(padded)[:, :lanes].T
        return best_sums(padded[:, None, :], self.transitions[:, :, None])[:, :lanes].T

    @cached_property
    def _diagonals(self) -> Floats:
        """At [d, 0], a line for each state j: the transition into it from the state d after it."""
        size, states = self.chain.size, np.arange(self.chain.size)
        diagonals = aligned(
            self.transitions, size, size, _LINE.itemsize // self.transitions.itemsize
        )
        diagonals[...] = self.transitions[(states[:, None] + states) % size, states, None]
        return diagonals.reshape(size, 1, -1)

    def _transit_by_diagonals(self, padded: Floats) -> Floats:
        """With few lanes and few states, one inner loop covers all states of a line of lanes."""
        lines, (size, _, cells) = padded.view(_LINE), self._diagonals.shape
        twice = aligned(padded, lines.shape[1], 2, cells)
        twice.view(_LINE)[...] = lines.T[:, None]
        strides = _LINE.itemsize, twice.strides[0], twice.itemsize
        shifted = np.ndarray((size, len(twice), cells), twice.dtype, twice, 0, strides)
        lines[...] = best_sums(shifted, self._diagonals).view(_LINE).T
        return padded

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
    _laid_out = Arithmetic._laid_out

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
