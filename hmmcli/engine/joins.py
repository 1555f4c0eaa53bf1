"""The exact vectors at the cuts between pieces, by waves or by transfer matrices."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, log
from hmmcli.engine.arithmetic import Arithmetic, finite_peak
from hmmcli.engine.layout import Layout
from hmmcli.engine.waves import Waves

Carry = Callable[[Ints, Floats], Floats]


class _Way(NamedTuple):
    """The cut pieces in the order of one pass."""

    direction: int
    entry: Floats  # a row for every piece of the layout
    pieces: Ints
    opens: Flags  # whether each begins its sequence, as this pass sees it

    def complete(self, exits: Floats) -> Floats:
        self.entry[self.pieces[~self.opens]] = exits[:-1][~self.opens[1:]]
        return exits


class Joins:
    """Completes arrays with a row for each piece, of which only the outermost rows are known."""

    def __init__(self, arithmetic: Arithmetic, layout: Layout) -> None:
        self._arithmetic = arithmetic
        self._layout = layout
        self.waves = Waves(arithmetic, layout)
        self.matrices: Floats | None = None  # piece × from × to, once waves have been given up

    def forward(self, alphas: Floats, carry: Carry | None = None) -> Floats:
        """Returns the cut pieces' exits. `carry` may stand in for `Layout.carry` in waves."""
        way = self._way(1, alphas)
        exits = self._by_waves(way, carry)
        return way.complete(self._by_matrices(way)[0] if exits is None else exits)

    def both_ways(self, alphas: Floats, betas: Floats) -> Floats:
        """Returns the forward exits. log β enters a piece at its last token."""
        ways = [self._way(1, alphas), self._way(-1, betas)]
        exits: list[Floats] = []
        for way in ways:
            if (found := self._by_waves(way, None)) is None:
                exits += self._by_matrices(*ways[len(exits) :])
                break
            exits.append(found)
        ways[1].complete(exits[1])
        return ways[0].complete(exits[0])

    def _way(self, direction: int, entry: Floats) -> _Way:
        layout, pieces = self._layout, self._layout.cut[::direction]
        opens = layout.is_first if direction > 0 else layout.is_last
        return _Way(direction, entry, pieces, opens[pieces])

    def _by_waves(self, way: _Way, carry: Carry | None) -> Floats | None:
        waves, (direction, entry, pieces, opens) = self.waves, way
        if waves.matrices_next and not waves.budget:
            return None
        arithmetic = self._arithmetic if direction > 0 else self._arithmetic.backward
        step = carry or partial(self._layout.carry, arithmetic, recurs=False)
        guessed = opens.copy()
        guessed[:: waves.stride] |= bool(waves.budget)
        shapes, exits = entry.copy(), np.empty_like(entry)
        shapes[pieces[guessed & ~opens]] = 0

        def run(some: Ints) -> Floats:
            exits[some] = reached = step(some, shapes[some])
            handed = reached - finite_peak(reached)
            handed[(reached == -np.inf).all(axis=1)] = 0  # its gain alone carries the -inf on
            return handed

        if not waves.settle(run, shapes, np.sort(pieces[guessed]), direction, waves.matrices_next):
            return None
        exits = exits[pieces]
        for part in np.split(exits, np.flatnonzero(opens)[1:]):
            part[1:] += np.cumsum(part[:-1].max(axis=1))[:, None]
        return exits

    def _by_matrices(self, *ways: _Way) -> list[Floats]:
        """All the ways in one scan, since on a short sequence its calls are most of the cost."""
        arithmetic, cut, size = self._arithmetic, self._layout.cut, self._arithmetic.chain.size
        from_each_state = np.tile(log(np.eye(size)), (len(cut), 1))
        rows = self._layout.carry(arithmetic, cut.repeat(size), from_each_state)
        self.matrices = ahead = rows.reshape(-1, size, size)
        matrices = np.concatenate([ahead if w.direction > 0 else ahead[::-1].mT for w in ways])
        opens = np.concatenate([way.opens for way in ways])
        openings = np.concatenate([way.entry[way.pieces[way.opens]] for way in ways])
        matrices[opens] = arithmetic.product(openings[:, None], matrices[opens])
        return list(arithmetic.running_products(matrices, opens).reshape(len(ways), -1, size))


def last_vectors(arithmetic: Arithmetic, layout: Layout) -> Floats:
    """log α, or log δ, at the last token of each sequence."""
    vectors = layout.openings(arithmetic)
    vectors[layout.whole] = layout.carry(arithmetic, layout.whole, vectors[layout.whole])
    if len(layout.cut):
        vectors[layout.cut] = Joins(arithmetic, layout).forward(vectors)
    return vectors[layout.last_pieces]
