"""The exact vectors at the cuts between pieces, by waves or by a `plan.Join`."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints
from hmmcli.engine import plan, transfer
from hmmcli.engine.arithmetic import Arithmetic, finite_peak, log_sum
from hmmcli.engine.chain import Sequences
from hmmcli.engine.grams import gram_links
from hmmcli.engine.layout import Layout
from hmmcli.engine.oneway import OneWay
from hmmcli.engine.plan import Join
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.threads import spread
from hmmcli.engine.waves import Waves

Carry = Callable[[Ints, Floats], Floats]


class _Way(NamedTuple):
    """The cut pieces in the order of one pass."""

    direction: int
    entry: Floats  # a row for every piece of the layout
    pieces: Ints
    opens: Flags  # whether each begins its sequence, as this pass sees it


def _shapes(vectors: Floats) -> Floats:
    """Each vector less its peak. An impossible one gets zeros: its peak carries the -inf on."""
    shapes = vectors - finite_peak(vectors)
    shapes[(vectors == -np.inf).all(axis=1)] = 0
    return shapes


class Joins:
    """Completes arrays with a row for each piece, of which only the outermost rows are known."""

    def __init__(self, arithmetic: Arithmetic, layout: Layout, directions: int = 1) -> None:
        self._arithmetic = arithmetic
        self._layout = layout
        sequences = layout.sequences
        load = plan.Load.of(arithmetic, sequences, sequences.lengths[layout.is_cut], directions)
        budget, self.method = plan.joining(arithmetic, load)
        self.waves = Waves(arithmetic, layout, budget, load.memory() if budget else layout.steps)
        self._span = max(
            plan.gram_span(arithmetic.chain.size, int(load.lengths.sum()), load.alphabet), 1
        )
        self.matrices: Floats | None = None  # piece × from × to, if they have been needed

    def known_totals(self, alphas: Floats, exits: Floats) -> Floats:
        """For each sequence, its log-likelihood if that was in doubt and is no longer; else NaN."""
        fast, layout = self._arithmetic, self._layout
        totals = np.full(len(layout.sequences), np.nan)
        if isinstance(fast, Scaled) and not fast.always_exact:
            closing = exits[layout.is_last[layout.cut]]
            found = log_sum(closing + fast.chain.log_end)
            if (
                fast.lost_nothing
                or self.method is Join.BY_STATE
                or (
                    self.matrices is not None
                    and (found - finite_peak(closing)[:, 0] > transfer.LOG_OF_ENOUGH).all()
                    and transfer.losses_fade(fast, layout, self.matrices, alphas[layout.cut], exits)
                )
            ):
                totals[layout.is_cut] = found
        return totals

    def forward(self, alphas: Floats, carry: Carry | None = None) -> Floats:
        """Returns the cut pieces' exits. `carry` may stand in for `Layout.carry` in waves."""
        return self._join([self._way(1, alphas)], carry)

    def both_ways(self, alphas: Floats, betas: Floats) -> Floats:
        """Returns the forward exits. log β enters a piece at its last token."""
        return self._join([self._way(1, alphas), self._way(-1, betas)], None)

    def _join(self, ways: list[_Way], carry: Carry | None) -> Floats:
        exits = self._by_state(ways) if self.method is Join.BY_STATE else []
        while left := ways[len(exits) :]:
            found = self._by_waves(left[0], carry)
            exits += self._by_matrices(left) if found is None else [found]
        for way, some in zip(ways, exits, strict=True):
            way.entry[way.pieces[~way.opens]] = some[:-1][~way.opens[1:]]
        return exits[0]

    def _way(self, direction: int, entry: Floats) -> _Way:
        layout, pieces = self._layout, self._layout.cut[::direction]
        opens = layout.is_first if direction > 0 else layout.is_last
        return _Way(direction, entry, pieces, opens[pieces])

    def _by_waves(self, way: _Way, carry: Carry | None) -> Floats | None:
        waves, (direction, entry, pieces, opens) = self.waves, way
        may_give_up = self.method is not Join.ONE_LANE
        if may_give_up and not waves.budget:
            return None
        arithmetic = self._arithmetic if direction > 0 else self._arithmetic.backward
        step = carry or partial(self._layout.carry, arithmetic, recurs=False)
        guessed = opens.copy()
        guessed[:: waves.stride] |= bool(waves.budget)
        shapes, exits = entry.copy(), np.empty_like(entry)
        shapes[unknown := pieces[guessed & ~opens]] = 0
        if len(unknown) and waves.memory < self._layout.steps:  # cheaper than running a piece twice
            shapes[unknown] = _shapes(self._layout.run_up(arithmetic, unknown, waves.memory))

        def run(some: Ints) -> Floats:
            exits[some] = reached = step(some, shapes[some])
            return _shapes(reached)

        if not waves.settle(run, shapes, np.sort(pieces[guessed]), direction, may_give_up):
            return None
        exits = exits[pieces]
        for part in np.split(exits, np.flatnonzero(opens)[1:]):
            part[1:] += np.cumsum(part[:-1].max(axis=1))[:, None]
        return exits

    def _by_state(self, ways: list[_Way]) -> list[Floats]:
        arithmetic, layout = self._arithmetic, self._layout
        links = gram_links(arithmetic, layout.sequences.alphabet, self._span)
        spelt = layout.grams(self._span)

        def run(way: _Way) -> Floats:
            step = way.direction
            # An empty gram stands for each sequence's first token.
            grams = Sequences.of([np.insert(part.ravel()[::step], 0, 0) for part in spelt[::step]])
            turned = links if step > 0 else {(j, i): logs for (i, j), logs in links.items()}
            solver = OneWay(turned, arithmetic.plus, grams, way.entry[way.pieces[way.opens]])
            ends = np.arange(1, len(way.pieces) + 1) * spelt[0].shape[1] + way.opens.cumsum() - 1
            return solver.vectors(ends)

        return list(spread(run, ways))

    def _transfer_matrices(self) -> Floats:
        arithmetic = self._arithmetic
        if self.method is Join.GRAMS and isinstance(arithmetic, Scaled):
            return transfer.from_grams(arithmetic, self._layout, min(self._span, arithmetic.period))
        return transfer.from_each_state(arithmetic, self._layout)

    def _by_matrices(self, ways: list[_Way]) -> list[Floats]:
        """All the ways in one scan, since on a short sequence its calls are most of the cost."""
        self.matrices = ahead = self._transfer_matrices()
        matrices = np.concatenate([ahead if w.direction > 0 else ahead[::-1].mT for w in ways])
        opens = np.concatenate([way.opens for way in ways])
        openings = np.concatenate([way.entry[way.pieces[way.opens]] for way in ways])
        exits = transfer.carried(self._arithmetic, matrices, opens, openings)
        return list(exits.reshape(len(ways), *ahead.shape[:2]))


def last_vectors(arithmetic: Arithmetic, layout: Layout) -> tuple[Floats, Floats | float]:
    """log α, or log δ, at the last token of each sequence; and `Joins.known_totals`."""
    vectors = layout.openings(arithmetic)
    if not len(layout.cut):
        return layout.carry(arithmetic, layout.whole, vectors), np.nan
    joins = Joins(arithmetic, layout)
    exits = joins.forward(vectors)
    known = joins.known_totals(vectors, exits)
    vectors[layout.cut] = exits
    vectors[layout.whole] = layout.carry(arithmetic, layout.whole, vectors[layout.whole])
    return vectors[layout.last_pieces], known
