"""Looks for the best model of one size, since a single start seldom finds it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from hmmcli.model import TRANSITIONS
from hmmcli.training.em.baum_welch import Iteration, Rules, Run
from hmmcli.training.em.corpus import Workload
from hmmcli.training.search import starts
from hmmcli.training.search.odd_stretches import odd_stretches
from hmmcli.training.search.starts import Space, Start

SAMPLE_TOKENS = 100_000
SAMPLE_SHARE = 1e-3  # of each row of a sample's model, for what the sample happened to lack
_FIRST_ROUND = 12  # passes that every start gets; each later round has twice the last one's
_FINALISTS = 2
_SAME_OPTIMUM = 1e-5  # nats a token
_COARSE_TOLERANCE = 1e-6
_IDLE_ROUNDS = 3
_ITERATIONS_A_RESTART = 100  # no new round of rearranging begins past this
_EFFORT = 150e6  # rough nanoseconds for one pass of every start
_LOOK_AHEAD = 10  # times its latest gains that a run may yet make
_GRAFTS = 2  # in a round


class Attempt(NamedTuple):
    """How one start ended."""

    kind: str
    ended: str  # a `Stop`, or "dropped"
    history: list[Iteration]
    sampled_tokens: float | None  # if it saw only a sample
    reached_best: bool = False  # among those that saw the same data


def default_restarts(states: int, tokens: int) -> int:
    """Optima multiply with the states, but so does the cost of a pass."""
    affordable = int(_EFFORT / (tokens * (10 + 4 * states + 0.1 * states**2)))
    return 1 if states == 1 else max(min(3 * states**2, affordable), 4 if states > 32 else 12)


class Search:
    def __init__(
        self, space: Space, data: Workload, rules: Rules, seed: int, watch: Callable[[Run], None]
    ) -> None:
        self._space, self._data, self._rules, self._watch = space, data, rules, watch
        self._size = len(space.like.states)
        self._rng = np.random.default_rng([seed, self._size])
        self._attempts: list[Attempt] = []

    def run(self, restarts: int | None) -> tuple[Run, list[Attempt]]:
        """The best run, which has seen all the data."""
        space, data = self._space, self._data
        sample = data if restarts == 1 else self._sample()
        restarts = restarts or default_restarts(self._size, max(sample.distinct_length, 10_000))
        entrants: Iterable[Start] = starts.random_starts(space, data, self._rng)
        if not space.is_blank:
            entrants = chain([("given", space.like)], entrants)
        best = self._race(islice(entrants, restarts), sample)
        if space.is_blank and self._size > 2 and restarts > 2:
            best = self._rearranged(best, restarts)
        if best.data.length < data.length:
            lenient = space.smoothed(best.point.model, SAMPLE_SHARE)
            best = Run(lenient, data, self._rules, self._watch, "best")
        is_full = space.is_blank and space.like.parts()[TRANSITIONS].all()
        if is_full and restarts > 1 and self._size > 1:
            best = self._grafted(best)
        best.finish(self._rules)
        tops: dict[float | None, float] = {None: _objective(best)}
        for attempt in self._attempts:
            key = attempt.sampled_tokens
            tops[key] = max(tops.get(key, -np.inf), attempt.history[-1].objective)
        return best, [
            each._replace(
                reached_best=each.history[-1].objective
                >= tops[each.sampled_tokens] - _SAME_OPTIMUM * (each.sampled_tokens or data.tokens)
            )
            for each in self._attempts
        ]

    def _sample(self) -> Workload:
        """The data on which starts compete."""
        like, data = self._space.like, self._data
        # A model with zeros in its start, or a given one, may be unable to begin in mid-sequence.
        whole = not (like.start.all() and self._space.is_blank)
        sample = data.sample(max(SAMPLE_TOKENS, 500 * self._size), whole)
        return sample if sample.tokens else data

    def _rearranged(self, best: Run, restarts: int) -> Run:
        idle = 0
        while (
            idle < _IDLE_ROUNDS
            and sum(len(each.history) for each in self._attempts)
            <= _ITERATIONS_A_RESTART * restarts
        ):
            entrants = list(
                islice(starts.rearranged_starts(best.point, self._space, self._rng), restarts // 2)
            )
            rival = self._race(entrants, best.data) if entrants else best
            idle = 0 if _is_better(rival, best) else idle + 1
            best = best if idle else rival
        return best

    def _grafted(self, best: Run) -> Run:
        """Tries a state for the oddest stretches of all the data, for as long as that gains."""
        for _ in range(self._size):
            groups = islice(odd_stretches(best.point, self._data), _GRAFTS)
            lenient = self._space.smoothed(best.point.model, SAMPLE_SHARE)
            grafts = [
                starts.grafted_start(best.point, odd.expect(lenient), self._space) for odd in groups
            ]
            rival = self._race(grafts, self._data, [best], passes=4) if grafts else best
            if rival is best or not _is_better(rival, best):
                return rival
            best = rival
        return best

    def _race(
        self,
        entrants: Iterable[Start],
        data: Workload,
        under_way: Sequence[Run] = (),
        passes: int = _FIRST_ROUND,
    ) -> Run:
        """After each round, the more promising half of those still climbing goes on."""
        rules, is_sample = self._rules, data.length < self._data.length
        # Finer gains would only fit a sample's accidents, or not decide whether a rival is better.
        if (is_sample or under_way) and rules.tolerance:
            rules = replace(rules, tolerance=max(rules.tolerance, _COARSE_TOLERANCE))
        new = [Run(model, data, rules, self._watch, kind) for kind, model in entrants]
        runs = everyone = [*under_way, *new]
        while runs:
            climbing = sorted(
                (run for run in runs if not run.advance(passes).stopped), key=_projected
            )
            leader = max(map(_objective, everyone))
            keep = max(len(runs) // 2, _FINALISTS)
            runs, passes = climbing[-keep:], 2 * passes
            if keep == _FINALISTS:
                runs = [run for run in runs if _projected(run, passes) >= leader]
        winner = max(everyone, key=_objective).advance()
        sampled = data.tokens if is_sample else None
        self._attempts += [
            Attempt(run.kind, run.stopped or "dropped", run.history, sampled) for run in new
        ]
        return winner


def _objective(run: Run) -> float:
    return run.point.objective


def _is_better(run: Run, other: Run) -> bool:
    return _objective(run) > _objective(other) + _SAME_OPTIMUM * run.data.tokens


def _projected(run: Run, look_ahead: float = _LOOK_AHEAD) -> float:
    """Slow starters often end highest, so a run is ranked by where it may get to."""
    return _objective(run) + look_ahead * (_objective(run) - run.history[-4:][0].objective)
