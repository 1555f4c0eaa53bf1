"""The exact vectors at the cuts between pieces, by waves or by a `plan.Join`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.engine import plan
from hmmcli.engine.arithmetic import Arithmetic, finite_peak, log_sum
from hmmcli.engine.chain import Sequences
from hmmcli.engine.grams import gram_links
from hmmcli.engine.layout import Layout, Way
from hmmcli.engine.oneway import OneWay
from hmmcli.engine.plan import Join
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.threads import spread
from hmmcli.engine.transfer import LOG_OF_ENOUGH, Transfer
from hmmcli.engine.waves import Waves

Carry = Callable[[Ints, Floats], Floats]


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
        self._span = plan.join_span(arithmetic, load)
        self.transfer = Transfer(arithmetic, layout, self._span * (self.method is Join.GRAMS))

    def known_totals(self, exits: Floats) -> Floats | float:
        """For `underflow.doubtful`: each log-likelihood that the joins put beyond doubt, or NaN."""
        fast, layout = self._arithmetic, self._layout
        if not isinstance(fast, Scaled) or fast.always_exact:
            return np.nan  # nothing will be doubted
        closing = exits[layout.is_last[layout.cut]]
        found = log_sum(closing + fast.chain.log_end)
        ends_well = found - finite_peak(closing)[:, 0] > LOG_OF_ENOUGH
        is_exact = fast.lost_nothing or self.method is Join.BY_STATE
        is_known = is_exact | (ends_well & bool(self.transfer.losses_fade))
        totals = np.full(len(layout.sequences), np.nan)
        totals[layout.is_cut] = np.where(is_known, found, np.nan)
        return totals

    def forward(self, alphas: Floats, carry: Carry | None = None) -> Floats:
        """Returns the cut pieces' exits. `carry` may stand in for `Layout.carry` in waves."""
        return self._join([self._layout.way(1, alphas)], carry)

    def both_ways(self, alphas: Floats, betas: Floats) -> Floats:
        """Returns the forward exits. log β enters a piece at its last token."""
        return self._join([self._layout.way(1, alphas), self._layout.way(-1, betas)], None)

    def _join(self, ways: list[Way], carry: Carry | None) -> Floats:
        exits = self._by_state(ways) if self.method is Join.BY_STATE else []
        for way in ways[len(exits) :]:
            if (found := self._by_waves(way, carry)) is None:
                exits += self.transfer.exits(ways[len(exits) :])  # this way and any after it
                break
            exits.append(found)
        for way, some in zip(ways, exits, strict=True):
            way.entry[way.pieces[~way.opens]] = some[:-1][~way.opens[1:]]
        return exits[0]

    def _by_waves(self, way: Way, carry: Carry | None) -> Floats | None:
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

    def _by_state(self, ways: list[Way]) -> list[Floats]:
        arithmetic, layout = self._arithmetic, self._layout
        span = max(self._span, 1)
        links, spelt = gram_links(arithmetic, layout.sequences.alphabet, span), layout.grams(span)

        def run(way: Way) -> Floats:
            step = way.direction
            # An empty gram stands for each sequence's first token.
            grams = Sequences.of([np.insert(part.ravel()[::step], 0, 0) for part in spelt[::step]])
            turned = links if step > 0 else {(j, i): logs for (i, j), logs in links.items()}
            solver = OneWay(turned, arithmetic.plus, grams, way.entry[way.pieces[way.opens]])
            # Each piece has the same number of grams, and each sequence that one more.
            ends = np.arange(1, len(way.pieces) + 1) * spelt[0].shape[1] + way.opens.cumsum() - 1
            return solver.vectors(ends)

        return list(spread(run, ways))


def last_vectors(arithmetic: Arithmetic, layout: Layout) -> tuple[Floats, Floats | float]:
    """log α, or log δ, at the last token of each sequence; and `Joins.known_totals`."""
    vectors = layout.openings(arithmetic)
    if not len(layout.cut):
        return layout.carry(arithmetic, layout.whole, vectors), np.nan
    joins = Joins(arithmetic, layout)
    exits = joins.forward(vectors)
    known = joins.known_totals(exits)
    vectors[layout.cut] = exits
    vectors[layout.whole] = layout.carry(arithmetic, layout.whole, vectors[layout.whole])
    return vectors[layout.last_pieces], known
