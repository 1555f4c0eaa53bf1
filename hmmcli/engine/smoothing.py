"""Forward-backward: the posteriors γ, and the expected transitions Σ ξ."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from hmmcli.arrays import Floats, Ints, first_best, index_type
from hmmcli.engine.arithmetic import Log, Summing, finite_peak, log_sum
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.joins import Joins
from hmmcli.engine.lanes import Lanes
from hmmcli.engine.layout import Layout
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.sweep import Sweep, sweep
from hmmcli.engine.underflow import doubtful

Result = TypeVar("Result")
_LOG_OF_NEGLIGIBLE = -690


class Smoothed(NamedTuple):
    """One group of pieces."""

    pieces: Ints
    lanes: Lanes
    posteriors: Floats  # a row for each row of the lanes, times its sequence's weight
    transitions: Floats  # expected counts; zeros unless weights were given


class Smoother:
    def __init__(self, arithmetic: Summing, layout: Layout, weights: Floats | None = None) -> None:
        self._arithmetic = arithmetic
        self._layout = layout
        self._weights = weights
        self._alphas = layout.openings(arithmetic)
        self._betas = np.full_like(self._alphas, np.nan)
        self._betas[layout.last_pieces] = arithmetic.chain.log_end
        self._totals = np.empty(len(layout))
        self.known: Floats | float = np.nan  # likelihoods beyond doubt
        if len(layout.cut):
            joins = Joins(arithmetic, layout, directions=2)
            exits = joins.both_ways(self._alphas, self._betas)
            self.known = joins.known_totals(exits)
        if len(layout.cut) and not arithmetic.chain.can_forget:
            # A state that the future rules out must not crowd the others out of range.
            later = np.flatnonzero(~layout.is_first)
            through = self._alphas[later] + self._betas[later - 1]
            ruled_out = through - finite_peak(through) < _LOG_OF_NEGLIGIBLE
            self._alphas[later] = np.where(ruled_out, -np.inf, self._alphas[later])

    def each_group(self, digest: Callable[[Smoothed], Result]) -> Iterator[Result]:
        def work(pieces: Ints, lanes: Lanes) -> Result:
            return digest(self._smooth(pieces, lanes))

        return self._layout.each_group(self._arithmetic, self._layout.everything, work, stored=True)

    def log_likelihoods(self) -> Floats:
        """Once all groups have run. Every piece gives it; the least shows any loss of mass."""
        return np.minimum.reduceat(self._totals, self._layout.first_pieces)

    def _smooth(self, pieces: Ints, lanes: Lanes) -> Smoothed:
        arithmetic = self._arithmetic
        swept = sweep(arithmetic, lanes, self._alphas[pieces], keep=True)
        closing = np.where(swept.last > -np.inf, self._betas[pieces], -np.inf)
        totals = log_sum(swept.last + closing)[:, None]
        closing -= finite_peak(totals)  # so that α·β is 1 at every step
        if self._weights is not None:
            closing += np.log(self._weights[self._layout.owners[pieces], None])
        totals += swept.log_scale
        with np.errstate(over="ignore", invalid="ignore"):
            flow = self._walk_back(lanes, swept, arithmetic.from_logs(closing))
            posteriors = arithmetic.probabilities(swept.table)
            transitions = arithmetic.expected_transitions(flow)
        # An overflow of β reaches its lane's first row; one of the flow alone could be any lane's.
        if not np.isfinite(posteriors[: lanes.count]).all():
            totals[~np.isfinite(posteriors[: lanes.count]).all(axis=1)] = np.nan
        elif not np.isfinite(transitions).all():
            totals[:] = np.nan
        self._totals[pieces] = totals[:, 0]
        return Smoothed(pieces, lanes, posteriors, transitions)

    def _walk_back(self, lanes: Lanes, swept: Sweep, betas: Floats) -> Floats:
        """Turns the stored α into γ in place, and returns the summed flow."""
        arithmetic, table, divisors = self._arithmetic, swept.table, swept.divisors
        times, transit = arithmetic.times, arithmetic.backward.transit
        flow = np.zeros_like(arithmetic.transitions)
        runs = lanes.runs(arithmetic.run_rows, arithmetic.period)
        for before, rows, width, rescaled in reversed(runs):
            afters = arithmetic.emitted(lanes.symbols[rows].reshape(-1, width))
            if rescaled:
                afters[-1] /= divisors[rows.stop][:, None]
            steps = [betas[:width]]
            for after in afters[::-1]:
                steps.append(transit(times(after, steps[-1], after)))
            if self._weights is not None:
                flow += arithmetic.flow(table[before], afters.reshape(-1, len(flow)))
            for alpha, beta in zip(table[rows].reshape(afters.shape)[::-1], steps, strict=False):
                times(alpha, beta, alpha)
            betas[:width] = steps[-1]
        times(table[: lanes.count], betas, table[: lanes.count])
        return flow


class Posteriors(NamedTuple):
    log_likelihoods: Floats
    states: Ints  # the most probable at each token
    probabilities: Floats | None  # token × state


def posteriors(chain: Chain, sequences: Sequences, in_full: bool = True) -> Posteriors:
    fast = Scaled(chain)
    layout = Layout(fast, sequences)
    result, known = _posteriors(fast, layout, in_full)
    redo = doubtful(fast, layout, result.log_likelihoods, known)
    if len(redo):
        slow = Log(chain)
        exact, _ = _posteriors(slow, Layout(slow, sequences.select(redo)), in_full)
        positions = sequences.positions(redo)
        result.log_likelihoods[redo] = exact.log_likelihoods
        result.states[positions] = exact.states
        if result.probabilities is not None:
            result.probabilities[positions] = exact.probabilities
    return result


def _posteriors(
    arithmetic: Summing, layout: Layout, in_full: bool
) -> tuple[Posteriors, Floats | float]:
    size = arithmetic.chain.size
    states = np.empty(len(layout.sequences.tokens), index_type(size))
    probabilities = np.empty((len(states), size)) if in_full else None

    def record(group: Smoothed) -> None:
        opening = layout.is_first[group.pieces]  # a cut token is written by the piece that it ends
        group.lanes.unpack(first_best(group.posteriors), states, opening)
        if probabilities is not None:
            group.lanes.unpack(group.posteriors, probabilities, opening)

    smoother = Smoother(arithmetic, layout)
    list(smoother.each_group(record))
    return Posteriors(smoother.log_likelihoods(), states, probabilities), smoother.known
