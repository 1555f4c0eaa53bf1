"""One run of Baum-Welch, which can be paused and carried on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from time import perf_counter
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.training.em import squarem
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.em.crew import Crew
from hmmcli.training.em.updates import Point, Updates

# A leap is SQUAREM's extrapolation from two updates.
_FIRST_LEAP = 4.0  # at most; the limit grows while leaps gain, and shrinks when one does not
_LEAST_LEAP_LIMIT = 2.0


class Stop(StrEnum):
    CONVERGED = "converged"
    MAX_ITERATIONS = "max-iterations"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Rules:
    updates: Updates
    max_iterations: int
    tolerance: float  # the least gain an observed token; 0 never stops early
    accelerated: bool
    needs_last_counts: bool = True  # if not, a run's last allowed model gets only its likelihood
    crew: Crew | None = None  # where other runs share the cores


class Iteration(NamedTuple):
    iteration: int
    log_likelihood: float
    gain: float | None  # in the objective
    seconds: float
    objective: float  # the log-likelihood, plus the log of the prior


class Start(NamedTuple):
    kind: str  # how it was made, for the report
    vector: Floats


Watch = Callable[["Run"], None]  # told of each iteration


class Run:
    def __init__(self, start: Start, corpus: Corpus, rules: Rules, watch: Watch) -> None:
        self.kind = start.kind
        self.corpus = corpus
        self.rules = rules
        self.history: list[Iteration] = []
        self.stopped: Stop | None = None
        self.passes = 0  # over the data
        self._updates = rules.updates
        self._watch = watch
        self._longest_leap = _FIRST_LEAP
        self._seconds = 0.0
        self._resumed = perf_counter()
        first = self._e_step(start.vector)
        if first.counts.log_likelihood == -np.inf:
            corpus.refuse_impossible(self._updates.parameters.model(start.vector))
        self._accept(first, gain=None)

    @property
    def states(self) -> int:
        return len(self._updates.parameters.like.states)

    @property
    def log_likelihood(self) -> float:
        return self.point.counts.log_likelihood

    def advance(self, until_passes: float = np.inf) -> "Run":
        self._resumed = perf_counter()
        while not self.stopped and self.passes < until_passes:
            before = self.point.vector
            self._update()
            if self.rules.accelerated and not self.stopped:
                self._extrapolate(before)
            if self.rules.accelerated and not self.stopped:
                self._update()  # settles what the leap disturbed, so that the next one aims well
        return self

    def finish(self, rules: Rules) -> None:
        """Goes on under these rules, if it stopped under a coarser tolerance."""
        if rules.tolerance < self.rules.tolerance and len(self.history) <= rules.max_iterations:
            self.rules = rules
            self.stopped = None
        self.advance()

    def _update(self) -> None:
        vector = self._updates.m_step(self.point)
        if len(self.history) == self.rules.max_iterations and not self.rules.needs_last_counts:
            point = self._scored(vector)
        else:
            point = self._e_step(vector)
        gain = self._updates.gain(self.point, point)
        least_gain = self.rules.tolerance * self.corpus.tokens
        self._accept(point, gain, has_converged=least_gain > 0 and gain < least_gain)

    def _extrapolate(self, before: Floats) -> None:
        after = self._updates.m_step(self.point)
        leap = squarem.leap(before, self.point.vector, after, self._longest_leap)
        if leap.length <= 1:
            return
        point = self._e_step(self._updates.normalised(leap.weights, after))
        gain = self._updates.gain(self.point, point)
        if gain >= 0:
            self._longest_leap = max(self._longest_leap, 2 * leap.length)
            self._accept(point, gain)
        else:
            self._longest_leap = max(leap.length / 2, _LEAST_LEAP_LIMIT)

    def _e_step(self, vector: Floats) -> Point:
        self.passes += 1
        jobs = self.rules.crew.threads_each if self.rules.crew else None
        counts = self.corpus.e_step(self._updates.parameters, vector, jobs)
        return self._updates.point(vector, counts)

    def _scored(self, vector: Floats) -> Point:
        """With the counts from before the update, since new ones take twice as long again."""
        self.passes += 1
        log_likelihood = self.corpus.log_likelihood(self._updates.parameters, vector)
        counts = replace(self.point.counts, log_likelihood=log_likelihood)
        return self._updates.point(vector, counts)

    def _accept(self, point: Point, gain: float | None, has_converged: bool = False) -> None:
        now = perf_counter()
        self._seconds += now - self._resumed
        self._resumed = now
        self.point: Point = point
        number = len(self.history)
        self.history.append(
            Iteration(number, point.counts.log_likelihood, gain, self._seconds, point.objective)
        )
        if has_converged:
            self.stopped = Stop.CONVERGED
        elif number >= self.rules.max_iterations:
            self.stopped = Stop.MAX_ITERATIONS
        self._watch(self)
