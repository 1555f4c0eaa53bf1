"""Joins pieces by their transfer matrices: the logarithms of getting from each state to each."""

from functools import cached_property

import numpy as np

from hmmcli.arrays import Floats, Ints, first_best, log
from hmmcli.engine import plan
from hmmcli.engine.arithmetic import Arithmetic, finite_peak
from hmmcli.engine.grams import gram_table
from hmmcli.engine.layout import Layout, Way
from hmmcli.engine.maxplus import MaxPlus
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.threads import spread

_LOG_OF_LOSS = -660  # far more than underflow can take from an entry in one piece, scale aside
_DOUBT = 1e-200
LOG_OF_ENOUGH = -400  # of a vector's peak: what `_DOUBT` cannot change


class Transfer:
    """Matrices are made from grams of `span` symbols or, if that is 0, by a run from each state.

    Only a slab of them exists at a time, so what else they can tell is noted on the way forward.
    """

    def __init__(self, arithmetic: Arithmetic, layout: Layout, span: int) -> None:
        self._arithmetic, self._layout, self._span = arithmetic, layout, span
        self.origins: list[Ints] = []  # for each piece and best path to a state: where it entered
        self.losses_fade: bool | None = None  # see `_losses_fade`

    def exits(self, ways: list[Way]) -> list[Floats]:
        """Where one slab holds all the pieces, both ways share it and the calls of one scan."""
        count, slab = len(self._layout.cut), plan.slab_pieces(self._arithmetic.chain.size)
        if count > slab and len(ways) > 1:
            return [self.exits([way])[0] for way in ways]
        found: list[Floats] = []
        for at in range(0, count, slab):
            part = slice(at, at + slab)
            if found and not ways[0].opens[at]:
                ways[0].entry[ways[0].pieces[at]] = found[-1][0, -1]
            found.append(self._slab_exits(ways, part))
        return list(np.concatenate(found, axis=1))

    def _slab_exits(self, ways: list[Way], part: slice) -> Floats:
        """way × piece × state"""
        arithmetic, first = self._arithmetic, ways[0]
        ranks = np.arange(len(first.pieces))[:: first.direction][part][:: first.direction]
        ahead = self._matrices(slice(ranks[0], ranks[-1] + 1))
        matrices = np.concatenate([ahead if w.direction > 0 else ahead[::-1].mT for w in ways])
        opens = np.concatenate([way.opens[part] for way in ways])
        opens[0] = True
        entries = np.concatenate([way.entry.take(way.pieces[part], 0) for way in ways])
        matrices[opens] = arithmetic.product(entries[opens, None], matrices[opens])
        exits = arithmetic.running_products(matrices, opens)
        if first.direction > 0:
            count = len(ahead)
            np.copyto(entries[1:count], exits[: count - 1], where=~opens[1:count, None])
            self._take_notes(first.pieces[part], entries[:count], ahead, exits[:count])
        return exits.reshape(len(ways), *ahead.shape[:2])

    def _take_notes(self, pieces: Ints, entries: Floats, matrices: Floats, exits: Floats) -> None:
        arithmetic = self._arithmetic
        if isinstance(arithmetic, MaxPlus):
            sums = entries[:, None] + matrices.mT
            self.origins.append(first_best(sums.reshape(entries.size, -1)))
        elif isinstance(arithmetic, Scaled) and not arithmetic.always_exact:
            # Lost mass would have shrunk at every token, bar those since the last rescaling.
            shrinking = (self._layout.lengths[pieces] - 1 - arithmetic.period).clip(0)
            peak = max(arithmetic.chain.peaks[: self._layout.sequences.alphabet].max(), _DOUBT)
            losses = _LOG_OF_LOSS + shrinking[:, None, None] * np.log(peak)
            self.losses_fade = self.losses_fade is not False and _losses_fade(
                entries, np.maximum(matrices, losses), exits
            )

    def _matrices(self, ranks: slice) -> Floats:
        """Of some of the cut pieces."""
        arithmetic, pieces = self._arithmetic, self._layout.cut[ranks]
        size = arithmetic.chain.size
        if not self._span or not isinstance(arithmetic, Scaled):
            entry = np.tile(log(np.eye(size)), (len(pieces), 1))
            rows = self._layout.carry(arithmetic, pieces.repeat(size), entry)
            return rows.reshape(-1, size, size)
        table, grams = self._tabled

        def multiply(some: Ints) -> Floats:
            factors = (table.take(step, 0, None, "clip") for step in some.T)
            return arithmetic.chained(factors, arithmetic.period // self._span)

        groups = np.array_split(grams[ranks], plan.product_groups(size, len(pieces)))
        return np.concatenate(list(spread(multiply, groups)))

    @cached_property
    def _tabled(self) -> tuple[Floats, Ints]:
        """Every gram's matrix in plain numbers, and the grams of each cut piece."""
        fast, layout = self._arithmetic, self._layout
        assert isinstance(fast, Scaled)
        single = fast.padded(fast.transitions * fast.emissions[: layout.sequences.alphabet, None])
        empty = np.eye(fast.chain.size)
        table = gram_table(empty, single, lambda a, b: fast.padded(a @ b), self._span)
        return table, np.concatenate(layout.grams(self._span))


@np.errstate(over="ignore", invalid="ignore")
def _losses_fade(entries: Floats, generous: Floats, exits: Floats) -> bool:
    """Whether no vector at a cut lacks more than `_DOUBT` of its peak in any state.

    That follows from piece to piece if each, given so much more at its entry and a matrix with
    all that it can have lost, would hand on no more than so much again, or what rounding hides.
    """
    before, after = finite_peak(entries), finite_peak(exits)
    scaled = np.exp(generous - (after - before)[..., None])
    most = ((np.exp(entries - before) + _DOUBT)[:, None] @ scaled)[:, 0]
    rounding = 1e-12 + 2e-15 * np.abs(after)
    return bool((most <= np.exp(exits - after) * (1 + rounding) + _DOUBT / 2).all())
