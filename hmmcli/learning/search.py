"""Looks for the best model of one size, since a single start seldom finds it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from hmmcli.learning import starts
from hmmcli.learning.baum_welch import Iteration, Rules, Run
from hmmcli.learning.workload import Workload
from hmmcli.model import Model

SAMPLE_TOKENS = 100_000
_FIRST_HEAT = 12  # passes that every start gets; each later heat has twice the last one's
_FINALISTS = 2
_SAME_OPTIMUM = 1e-5  # nats a token
_SAMPLE_TOLERANCE = 1e-6
_IDLE_ROUNDS = 3
_ITERATIONS_A_RESTART = 100  # no new round of rearranging begins past this
_EFFORT = 150e6  # rough nanoseconds for one pass of every start
_HOPE = 10  # times its latest gains that a run may yet make


class Attempt(NamedTuple):
    """How one start ended."""

    kind: str
    ended: str  # a `Stop`, or "dropped"
    history: list[Iteration]
    reached_best: bool


class Found(NamedTuple):
    run: Run  # on all the data
    attempts: list[Attempt]
    sampled_tokens: int | None  # if the attempts saw only a sample


def default_restarts(states: int, tokens: int) -> int:
    """Optima multiply with the states, but so does the cost of a pass."""
    affordable = int(_EFFORT / (tokens * (10 + 4 * states + 0.1 * states**2)))
    return 1 if states == 1 else max(min(3 * states**2, affordable), 4 if states > 32 else 12)


def _arena(like: Model, data: Workload) -> Workload:
    """The data on which starts compete."""
    # A left-to-right model cannot begin in mid-sequence.
    sample = data.sample(max(SAMPLE_TOKENS, 500 * len(like.states)), whole=not like.start.all())
    return sample if sample.tokens else data


def search(
    like: Model,
    data: Workload,
    rules: Rules,
    restarts: int | None,
    seed: int,
    watch: Callable[[Run], None],
) -> Found:
    size = len(like.states)
    rng = np.random.default_rng([seed, size])
    arena = data if restarts == 1 else _arena(like, data)
    restarts = restarts or default_restarts(size, max(arena.distinct_tokens, 10_000))
    ended: list[Attempt] = []
    sampled, heat_rules = arena.length < data.length, rules
    if sampled and rules.tolerance:  # finer gains would only fit the sample's accidents
        heat_rules = replace(rules, tolerance=max(rules.tolerance, _SAMPLE_TOLERANCE))

    def race(entrants: Iterator[starts.Start], count: int) -> Run:
        runs = [
            Run(model, arena, heat_rules, watch, kind) for kind, model in islice(entrants, count)
        ]
        everyone, passes = runs.copy(), _FIRST_HEAT
        while runs:
            climbing = sorted(
                (run for run in runs if not run.advance(passes).stopped), key=_promise
            )
            leader = max(map(_objective, everyone))
            keep = max(len(runs) // 2, _FINALISTS)
            runs, passes = climbing[-keep:], 2 * passes
            if keep == _FINALISTS:
                runs = [run for run in runs if _promise(run, passes) >= leader]
        winner = max(everyone, key=_objective).advance()
        ended.extend(
            Attempt(run.kind, run.stopped or "dropped", run.history, False) for run in everyone
        )
        return winner

    best = race(starts.random_starts(like, data, rng), restarts)
    margin, idle = _SAME_OPTIMUM * arena.tokens, 0
    while size > 2 and restarts > 2 and like.transitions.all() and idle < _IDLE_ROUNDS:
        if sum(len(attempt.history) for attempt in ended) > _ITERATIONS_A_RESTART * restarts:
            break
        rival = race(starts.rearranged_starts(*best.point[:2], like, data, rng), restarts // 2)
        idle = 0 if _objective(rival) > _objective(best) + margin else idle + 1
        best = best if idle else rival
    attempts = [
        a._replace(reached_best=a.history[-1].objective >= _objective(best) - margin) for a in ended
    ]
    if not sampled:
        return Found(best, attempts, None)
    model = starts.for_all_data(best.point.model, like, data)
    return Found(Run(model, data, rules, watch, "best").advance(), attempts, arena.tokens)


def _objective(run: Run) -> float:
    return run.point.objective


def _promise(run: Run, hope: float = _HOPE) -> float:
    """Slow starters often end highest, so a run is ranked by where it may get to."""
    return _objective(run) + hope * (_objective(run) - run.history[-4:][0].objective)
