"""Forward-backward: each state's probability at each token, and the expected counts."""

from collections.abc import Sequence
from functools import partial
from math import isfinite
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type
from hmmcli.engine.loops import recurrences
from hmmcli.engine.problem import Problem
from hmmcli.engine.strips import Arithmetic, TiledProblem, numbering
from hmmcli.engine.sweep import Sweep
from hmmcli.engine.tasks import Task, blank_outcome, with_log_fallback
from hmmcli.engine.threads import results_of, run_all

TRACK_STEPS = 1000  # a tracked probability is rounded to thousandths, and kept in two bytes

_BOOST = 2.0**300  # as much as α is scaled up by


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
    """Without `keeps_gamma`, a genome's whole table is never in memory."""
    outcome = blank_outcome(problem)
    length = len(problem.sequences.rows)
    owners = problem.chain.topology.lines_needed
    found = Posteriors(
        log_likelihoods=outcome.totals,
        gamma=np.empty((length, owners)) if keeps_gamma else None,
        likeliest=np.empty(length, index_type(owners)) if keeps_likeliest else None,
        track=np.empty(length, np.uint16) if len(tracked) else None,
    )
    for tasks in with_log_fallback(problem, outcome):
        run_all(partial(_fill_posteriors, found, tracked), tasks, problem.jobs)

    is_impossible = outcome.totals == -np.inf
    if found.gamma is not None and is_impossible.any():
        found.gamma[is_impossible.repeat(problem.sequences.lengths)] = np.nan
    return found


def _fill_posteriors(found: Posteriors, tracked: Sequence[int], task: Task) -> None:
    sweep = Sweep(task)
    topology = task.tiled.problem.chain.topology
    onward = recurrences.Onward(sweep.model, task.tiled.behind())
    for block in sweep.backwards():
        recurrences.posteriors(sweep.model, block, sweep.trellis, sweep.scores, onward)
        gamma = sweep.table(block)
        if task.tiled.arithmetic is Arithmetic.LOGS:
            gamma = np.exp(gamma)
        if not topology.states_are_owners:
            gamma = _summed_by_owner(gamma, topology.owners)

        if found.gamma is not None:
            found.gamma[block.tokens] = gamma
        if found.likeliest is not None:
            found.likeliest[block.tokens] = gamma.argmax(axis=1)
        if found.track is not None:
            found.track[block.tokens] = np.rint(gamma[:, tracked].sum(axis=1) * TRACK_STEPS)


def _summed_by_owner(gamma: Floats, owners: Ints) -> Floats:
    order = owners.argsort(kind="stable")
    firsts = owners[order].searchsorted(np.arange(owners.max() + 1))
    sums = np.add.reduceat(gamma[:, order], firsts, axis=1)
    return np.minimum(sums, 1, out=sums)  # a sum can round up


class ExpectedCounts(NamedTuple):
    """With variants, `start` and `transitions` have a line for each variant."""

    start: Floats  # Σ γ at the first tokens
    transitions: Floats  # Σ ξ, for each one listed
    backoff: Floats  # the same for each state's backing off; empty if there is none
    end: Floats  # Σ γ at the last tokens
    rows: Floats  # Σ γ, in the shape of the evidence
    log_likelihood: float


def expected_counts(problem: Problem, weights: Floats) -> ExpectedCounts:
    """The E-step. Each sequence counts as often as its weight, which is above 0."""
    outcome = blank_outcome(problem)
    if weights.shape != outcome.totals.shape:
        raise ValueError("there must be a weight for each sequence")
    count = partial(_count, np.ascontiguousarray(weights, np.float64))

    found: list[Floats] = []
    for tasks in with_log_fallback(problem, outcome, for_counts=True):
        by_task = results_of(count, tasks, problem.jobs)
        sums = next(by_task)
        for more in by_task:
            sums += more
        parts = _out_of_tiles(tasks[0].tiled, sums)
        if found:  # these are from log space
            parts = [scaled + part for scaled, part in zip(found, parts, strict=True)]
        found = parts
    start, transitions, backoff, end, rows = found
    log_likelihood = float((outcome.totals * weights).sum())
    return ExpectedCounts(start, transitions, backoff, end, rows, log_likelihood)


def _count(weights: Floats, task: Task) -> Floats:
    """A state with a count of 1e-250 may yet come to matter, so β is scaled up to keep it.

    That can overflow where α is tiny, and then the work is done again without it.
    """
    sums = _boosted_counts(weights, _BOOST, task)
    if not isfinite(sums.sum()):
        return _boosted_counts(weights, 1, task)
    sums /= _BOOST
    return sums


def _boosted_counts(weights: Floats, boost: float, task: Task) -> Floats:
    sweep = Sweep(task)
    behind = task.tiled.behind()
    onward = recurrences.Onward(sweep.model, behind)
    counts = recurrences.Counts(sweep.model, behind, weights, boost)
    for block in sweep.backwards():
        recurrences.expected_counts(sweep.model, block, sweep.trellis, sweep.scores, onward, counts)
    return counts.numbers


def _out_of_tiles(tiled: TiledProblem, sums: Floats) -> list[Floats]:
    """The arrays of `ExpectedCounts`, from the numbers of a `recurrences.Counts`."""
    chain = tiled.problem.chain
    places = numbering(chain.topology, tiled.width, backwards=True)
    in_tiles = len(places.sources) * tiled.width
    start = tiled.variants * in_tiles
    end = start + tiled.variants * tiled.size
    rows = end + tiled.size
    tiles = sums[:start].reshape(tiled.variants, in_tiles)
    starts = sums[start:end].reshape(tiled.variants, tiled.size)
    if tiled.problem.variants is None:
        tiles = tiles[0]
        starts = starts[0]
    return [
        starts[..., : chain.size].copy(),  # a view would keep all the sums alive
        tiles.take(places.listed, axis=-1),
        sums[places.from_hub],
        sums[end : end + chain.size].copy(),
        tiled.by_row(sums[rows:]),
    ]
