"""One run of Baum-Welch, which can be paused and carried on."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from time import perf_counter
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import divided, log
from hmmcli.model import Model, Parts
from hmmcli.model.constraints import Constraints
from hmmcli.training.em import priors
from hmmcli.training.em.corpus import Workload
from hmmcli.training.em.e_step import Counts
from hmmcli.training.em.floor import Floor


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
    floor: Floor
    prior: Parts  # counts that are added to the expected ones
    counts_last: bool = True  # if not, a run's last allowed model gets only its likelihood

    def point(self, model: Model, counts: Counts) -> "Point":
        habits = priors.for_wider_rows(model, counts.parts)
        return Point(model, counts, self.objective(model, counts, habits), habits)

    def objective(self, model: Model, counts: Counts, habits: Parts) -> float:
        """The log-likelihood plus the log of the prior. Keeping to the habits costs nothing."""
        total, parts = counts.log_likelihood, model.parts() if self.prior or habits else {}
        for part, added in self.prior.items():
            total += float(added[added > 0] @ log(parts[part][added > 0]))
        for part, added in habits.items():
            own = divided(added, model.entries(part).totals(added))[added > 0]
            total += float(added[added > 0] @ (log(parts[part][added > 0]) - log(own)))
        return total

    def gain(self, old: "Point", new: "Point") -> float:
        """In what the update from `old` set out to raise."""
        if not old.habits:
            return new.objective - old.objective
        return self.objective(new.model, new.counts, old.habits) - old.objective

    def m_step(self, point: "Point") -> Model:
        counts = priors.added(point.counts.parts, self.prior, point.habits)
        return self.normalised(counts, point.model)

    def normalised(self, weights: Parts, model: Model) -> Model:
        return self.floor.applied(model, self.constraints.normalised(weights, model))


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
    habits: Parts  # the prior on rows that others back off to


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
        point = self._visit(self.rules.m_step(self.point), not is_last)
        least = self.rules.tolerance * self.data.tokens
        self._accept(point, converged=least > 0 and self.rules.gain(self.point, point) < least)

    def _extrapolate(self, before: Model) -> None:
        after = self.rules.m_step(self.point)
        step, parts = squarem(before, self.point.model, after, self._longest_step)
        if step <= 1:
            return
        point = self._visit(self.rules.normalised(parts, after))
        if self.rules.gain(self.point, point) >= 0:
            self._longest_step = max(self._longest_step, 2 * step)
            self._accept(point)
        else:
            self._longest_step = max(step / 2, 2.0)

    def _visit(self, model: Model, counting: bool = True) -> Point:
        counts = self.data.expect(model, counting)
        model.cache.clear()  # a search holds many models
        self.passes += 1
        return self.rules.point(model, counts)

    def _accept(self, point: Point, converged: bool = False) -> None:
        now = perf_counter()
        self._seconds, self._resumed = self._seconds + now - self._resumed, now
        gain = self.rules.gain(self.point, point) if self.history else None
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
