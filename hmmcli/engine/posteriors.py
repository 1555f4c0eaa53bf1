"""Forward-backward: each state's probability at each token, and the expected counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type
from hmmcli.engine.problem import Problem
from hmmcli.engine.strips import Arithmetic, zeros
from hmmcli.engine.sweep import Sweep, attempts, blank_outcome, exactly, sweep

_BOOST = 2.0**300  # as much as α is scaled up by


TRACK_STEPS = 1000  # a tracked probability is rounded to thousandths, and kept in two bytes


class Posteriors(NamedTuple):
    """γ, summed over the states that share an owner. What was not asked for is None."""

    log_likelihoods: Floats
    gamma: Floats | None  # token × owner; NaN throughout an impossible sequence
    likeliest: Ints | None  # each token's most probable owner
    track: Ints | None  # each token's probability of the tracked owners, in TRACK_STEPS


def posteriors(
    problem: Problem,
    *,
    keeps_gamma: bool = True,
    keeps_likeliest: bool = False,
    tracked: Sequence[int] = (),
) -> Posteriors:
    """Forward-backward. Without `keeps_gamma`, a genome's whole table is never in memory."""
    length, owners = len(problem.sequences.rows), problem.chain.topology.lines_needed
    table = np.empty((length, owners)) if keeps_gamma else None
    likeliest = np.empty(length, index_type(owners)) if keeps_likeliest else None
    track = np.empty(length, np.uint16) if len(tracked) else None

    def take(tokens: slice, by_state: Floats) -> None:
        gamma = _by_owner(problem.chain.owners, by_state)
        if table is not None:
            table[tokens] = gamma
        if likeliest is not None:
            likeliest[tokens] = gamma.argmax(axis=1)
        if track is not None:
            track[tokens] = np.rint(gamma[:, tracked].sum(axis=1) * TRACK_STEPS)

    def run(sweep: Sweep) -> None:
        layout = sweep.layout
        sweep.trellis.prepare_backward(layout.behind.direction, zeros(2 * layout.stride))
        for stretch in sweep.stretches:
            sweep.forward(stretch)
            for block in sweep.backwards(stretch):
                sweep.trellis.backward()
                gamma = sweep.table(block)
                take(block.tokens, np.exp(gamma) if layout.arithmetic is Arithmetic.LOGS else gamma)

    totals = exactly(problem, run).totals
    if table is not None and totals.min() == -np.inf:
        table[(totals == -np.inf).repeat(problem.sequences.lengths)] = np.nan
    return Posteriors(totals, table, likeliest, track)


def _by_owner(owners: Ints, gamma: Floats) -> Floats:
    if np.array_equal(owners, np.arange(len(owners))):
        return gamma
    order = owners.argsort(kind="stable")
    firsts = owners[order].searchsorted(np.arange(owners.max() + 1))
    sums = np.add.reduceat(gamma[:, order], firsts, axis=1)
    return np.minimum(sums, 1, out=sums)  # a sum can round up


@dataclass(frozen=True, eq=False)
class ExpectedCounts:
    start: Floats  # Σ γ at the first tokens
    transitions: Floats  # Σ ξ, for each one listed
    backoff: Floats  # the same for each state's backing off; empty if there is none
    end: Floats  # Σ γ at the last tokens
    rows: Floats  # Σ γ, in the shape of the evidence
    log_likelihood: float


def expected_counts(problem: Problem, weights: Floats) -> ExpectedCounts:
    """The E-step. Each sequence counts as often as its weight, which is above 0."""
    chain, outcome = problem.chain, blank_outcome(problem)
    if weights.shape != outcome.totals.shape:
        raise ValueError("there must be a weight for each sequence")
    found = []
    for layout, only in attempts(problem, outcome):
        behind = layout.behind
        sizes = layout.size, behind.numbers, layout.size, layout.evidence_numbers
        # A task must be long enough to pay for its own counts.
        tasks = sweep(
            layout, partial(_count, sizes, weights), outcome, True, only, sum(sizes) // layout.size
        )
        start, xi, end, rows = total = next(tasks)
        for more in tasks:
            for counts, added in zip(total, more, strict=True):
                counts += added
        moves, listed = xi[behind.places], np.empty(len(chain.sources))
        listed[chain.topology.by_target] = moves[: len(listed)]
        size = chain.size
        found.append((start[:size], listed, moves[len(listed) :], end[:size], layout.by_row(rows)))
    start, listed, backoff, end, rows = map(np.add, *found) if len(found) > 1 else found[0]
    return ExpectedCounts(
        start, listed, backoff, end, rows, float((outcome.totals * weights).sum())
    )


def _count(sizes: tuple[int, ...], weights: Floats, sweep: Sweep) -> list[Floats]:
    """A state with a count of 1e-250 may yet come to matter, so β is scaled up to keep it.

    That can overflow where α is tiny, and then the work is done again without it.
    """
    counts = _scaled_counts(sizes, weights, _BOOST, sweep)
    if isfinite(counts[-1].sum() + counts[1].sum()):
        return [np.divide(each, _BOOST, out=each) for each in counts]
    return _scaled_counts(sizes, weights, 1, sweep)


def _scaled_counts(
    sizes: tuple[int, ...], weights: Floats, scale: float, sweep: Sweep
) -> list[Floats]:
    counts = list(map(zeros, sizes))
    sweep.trellis.prepare_backward(sweep.layout.behind.direction, zeros(2 * sweep.layout.stride))
    sweep.trellis.prepare_counts(*counts)
    for stretch in sweep.stretches:
        sweep.forward(stretch)
        for block in sweep.backwards(stretch):
            sweep.trellis.expected_counts(scale * weights[block.sequences])
    return counts
