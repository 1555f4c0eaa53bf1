"""Forward-backward: each state's probability at each token, and the expected counts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import isfinite

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.engine.problem import Problem
from hmmcli.engine.strips import Arithmetic, zeros
from hmmcli.engine.sweep import Sweep, attempts, blank_outcome, exactly, sweep

_BOOST = 2.0**300  # as much as α is scaled up by


def posteriors(problem: Problem, take: Callable[[slice, Floats], None]) -> Floats:
    """Hands γ to `take` a block at a time, as token × state, and returns the log-likelihoods.

    Blocks come in any order, from any thread, and a later one overrules an earlier one. γ is 0
    throughout an impossible sequence.
    """

    def run(sweep: Sweep) -> None:
        layout = sweep.layout
        sweep.trellis.prepare_backward(layout.behind.direction, zeros(2 * layout.stride))
        for stretch in sweep.stretches:
            sweep.forward(stretch)
            for block in sweep.backwards(stretch):
                sweep.trellis.backward()
                gamma = sweep.table(block)
                take(block.tokens, np.exp(gamma) if layout.arithmetic is Arithmetic.LOGS else gamma)

    return exactly(problem, run).totals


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
    parameters, outcome = problem.parameters, blank_outcome(problem)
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
        moves, listed = xi[behind.places], np.empty(len(parameters.sources))
        listed[parameters.by_target] = moves[: len(listed)]
        size = parameters.size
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
