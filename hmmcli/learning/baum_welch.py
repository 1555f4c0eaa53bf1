"""One run of Baum-Welch, which can be paused and carried on."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from time import perf_counter
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import log
from hmmcli.learning.e_step import Counts
from hmmcli.learning.workload import Workload
from hmmcli.model import Model, Parts
from hmmcli.model.constraints import Constraints


class Stop(StrEnum):
    CONVERGED = "converged"
    MAX_ITERATIONS = "max-iterations"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Rules:
    max_iterations: int
    tolerance: float  # the least gain an observed token; 0 never stops early
    accelerated: bool
    constraints: Constraints
    prior: Parts  # counts that are added to the expected ones
    counts_last: bool = True  # if not, a run's last allowed model gets only its likelihood

    def with_prior(self, counts: Counts) -> Parts:
        return {p: n + self.prior[p] if p in self.prior else n for p, n in counts.parts.items()}

    def m_step(self, model: Model, counts: Counts) -> Model:
        return self.constraints.normalised(self.with_prior(counts), model)

    def log_prior(self, model: Model) -> float:
        parts = model.parts() if self.prior else {}
        return sum(float(n[n > 0] @ log(parts[part][n > 0])) for part, n in self.prior.items())


class Iteration(NamedTuple):
    iteration: int
    log_likelihood: float
    gain: float | None  # in the objective
    seconds: float
    objective: float  # the log-likelihood, plus the log of the prior


class Point(NamedTuple):
    """A model with its own E-step, so that every figure reported belongs to a model held."""

    model: Model
    counts: Counts
    objective: float


class Run:
    def __init__(
        self, model: Model, data: Workload, rules: Rules, watch: Callable[["Run"], None], kind: str
    ) -> None:
        self.data, self.rules, self.kind = data, rules, kind
        self.history: list[Iteration] = []
        self.stopped: Stop | None = None
        self.passes = 0
        self._watch = watch
        self._longest_step = 4.0
        self._seconds, self._resumed = 0.0, perf_counter()
        first = self._visit(model)
        if first.counts.log_likelihood == -np.inf:
            data.refuse_impossible(model)
        self._accept(first)

    @property
    def log_likelihood(self) -> float:
        return self.point.counts.log_likelihood

    def advance(self, until_passes: float = np.inf) -> "Run":
        self._resumed = perf_counter()
        while not self.stopped and self.passes < until_passes:
            before = self.point.model
            self._update()
            if self.rules.accelerated and not self.stopped:
                self._extrapolate(before)
            if self.rules.accelerated and not self.stopped:
                self._update()  # settles what that disturbed, so the next one aims well
        return self

    def finish(self, rules: Rules) -> None:
        """Goes on under these rules, if it stopped under a coarser tolerance."""
        if rules.tolerance < self.rules.tolerance and len(self.history) <= rules.max_iterations:
            self.rules, self.stopped = rules, None
        self.advance()

    def _update(self) -> None:
        is_last = len(self.history) == self.rules.max_iterations and not self.rules.counts_last
        point = self._visit(self.rules.m_step(self.point.model, self.point.counts), not is_last)
        least = self.rules.tolerance * self.data.tokens
        self._accept(point, converged=least > 0 and point.objective - self.point.objective < least)

    def _extrapolate(self, before: Model) -> None:
        after = self.rules.m_step(self.point.model, self.point.counts)
        step, parts = squarem(before, self.point.model, after, self._longest_step)
        if step <= 1:
            return
        point = self._visit(self.rules.constraints.normalised(parts, after))
        if point.objective >= self.point.objective:
            self._longest_step = max(self._longest_step, 2 * step)
            self._accept(point)
        else:
            self._longest_step = max(step / 2, 2.0)

    def _visit(self, model: Model, counting: bool = True) -> Point:
        counts = self.data.expect(model, counting)
        model.cache.clear()  # a search holds many models
        self.passes += 1
        return Point(model, counts, counts.log_likelihood + self.rules.log_prior(model))

    def _accept(self, point: Point, converged: bool = False) -> None:
        now = perf_counter()
        self._seconds, self._resumed = self._seconds + now - self._resumed, now
        gain = point.objective - self.point.objective if self.history else None
        row = Iteration(
            len(self.history), point.counts.log_likelihood, gain, self._seconds, point.objective
        )
        self.point: Point = point
        self.history.append(row)
        if converged:
            self.stopped = Stop.CONVERGED
        elif row.iteration >= self.rules.max_iterations:
            self.stopped = Stop.MAX_ITERATIONS
        self._watch(self)


def squarem(before: Model, now: Model, after: Model, longest: float) -> tuple[float, Parts]:
    """Varadhan and Roland's (2008) step from two updates, and where it leads, unnormalised.

    It works on square roots, which keeps probabilities valid.
    """
    zero, one, two = ([*map(np.sqrt, model.parts().values())] for model in (before, now, after))
    slopes = [b - a for a, b in zip(zero, one, strict=True)]
    bends = [c - 2 * b + a for a, b, c in zip(zero, one, two, strict=True)]
    slope, bend = (sum(float(np.square(x).sum()) for x in xs) for xs in (slopes, bends))
    step = min((slope / bend) ** 0.5 if bend else 1.0, longest)
    moved = zip(after.parts(), zero, slopes, bends, two, strict=True)
    return step, {
        part: np.square(a + 2 * step * r + step**2 * v) * (c > 0) for part, a, r, v, c in moved
    }
