"""The exact vectors at the cuts between pieces, by waves or by transfer matrices."""

from collections.abc import Callable

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, log
from hmmcli.engine.arithmetic import Arithmetic, finite_peak
from hmmcli.engine.layout import Layout
from hmmcli.engine.waves import Waves

Carry = Callable[[Ints, Floats], Floats]


class Joins:
    """Each method completes `entry`, a row a piece, and returns the cut pieces' exits."""

    def __init__(self, arithmetic: Arithmetic, layout: Layout) -> None:
        self._arithmetic = arithmetic
        self._layout = layout
        self.waves = Waves(arithmetic, layout)
        self.matrices: Floats | None = None  # piece × from × to, once waves have been given up

    def forward(self, entry: Floats, carry: Carry | None = None) -> Floats:
        """log α. `carry` may stand in for `Layout.carry`, to see each piece as a wave passes."""
        return self._join(self._arithmetic, entry, 1, carry)

    def backward(self, entry: Floats) -> Floats:
        """log β, which enters a piece at its last token."""
        return self._join(self._arithmetic.backward, entry, -1, None)

    def _join(
        self, arithmetic: Arithmetic, entry: Floats, direction: int, carry: Carry | None
    ) -> Floats:
        layout = self._layout
        pieces = layout.cut[::direction]
        opens = (layout.is_first if direction > 0 else layout.is_last)[pieces]
        exits = None
        if self.matrices is None:
            carry = carry or (lambda some, vectors: layout.carry(arithmetic, some, vectors, False))
            exits = self._by_waves(carry, entry, pieces, opens, direction)
        if exits is None:
            exits = self._by_matrices(entry[pieces[opens]], opens, direction)
        entry[pieces[~opens]] = exits[:-1][~opens[1:]]
        return exits[::direction]

    def _by_waves(
        self, carry: Carry, entry: Floats, pieces: Ints, opens: Flags, direction: int
    ) -> Floats | None:
        waves = self.waves
        if waves.matrices_next and not waves.budget:
            return None
        guessed = opens.copy()
        guessed[:: waves.stride] |= bool(waves.budget)
        shapes, exits = entry.copy(), np.empty_like(entry)
        shapes[pieces[guessed & ~opens]] = 0

        def run(some: Ints) -> Floats:
            exits[some] = reached = carry(some, shapes[some])
            handed = reached - finite_peak(reached)
            handed[(reached == -np.inf).all(axis=1)] = 0  # its gain alone carries the -inf on
            return handed

        if not waves.settle(run, shapes, np.sort(pieces[guessed]), direction, waves.matrices_next):
            return None
        exits = exits[pieces]
        for part in np.split(exits, np.flatnonzero(opens)[1:]):
            part[1:] += np.cumsum(part[:-1].max(axis=1))[:, None]
        return exits

    def _by_matrices(self, openings: Floats, opens: Flags, direction: int) -> Floats:
        arithmetic, cut, size = self._arithmetic, self._layout.cut, self._arithmetic.chain.size
        if self.matrices is None:
            from_each_state = np.tile(log(np.eye(size)), (len(cut), 1))
            rows = self._layout.carry(arithmetic, cut.repeat(size), from_each_state)
            self.matrices = rows.reshape(-1, size, size)
        matrices = (self.matrices if direction > 0 else self.matrices[::-1].swapaxes(1, 2)).copy()
        matrices[opens] = arithmetic.product(openings[:, None], matrices[opens])
        return _running_products(arithmetic, matrices, opens)[:, 0]


def _running_products(arithmetic: Arithmetic, matrices: Floats, opens: Flags) -> Floats:
    """The first row of each product since the last opening, in a logarithmic number of calls."""
    rows = matrices[:, :1].copy()
    if opens.all():
        return rows
    pairs = arithmetic.product(matrices[:-1:2], matrices[1::2])
    np.copyto(pairs, matrices[1::2], where=opens[1::2, None, None])
    rows[1::2] = _running_products(arithmetic, pairs, opens[:-1:2] | opens[1::2])
    continued = arithmetic.product(rows[1:-1:2], matrices[2::2])
    np.copyto(rows[2::2], continued, where=~opens[2::2, None, None])
    return rows


def last_vectors(arithmetic: Arithmetic, layout: Layout) -> Floats:
    """log α, or log δ, at the last token of each sequence."""
    vectors = layout.openings(arithmetic)
    vectors[layout.whole] = layout.carry(arithmetic, layout.whole, vectors[layout.whole])
    if len(layout.cut):
        vectors[layout.cut] = Joins(arithmetic, layout).forward(vectors)
    return vectors[layout.last_pieces]
