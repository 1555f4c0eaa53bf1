"""One run of Baum-Welch, which can be paused and carried on."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from time import perf_counter
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, normalised
from hmmcli.engine.counts import Counts
from hmmcli.learning.estimation import estimate
from hmmcli.learning.workload import Workload
from hmmcli.model import Model


class Stop(StrEnum):
    CONVERGED = "converged"
    MAX_ITERATIONS = "max-iterations"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Rules:
    max_iterations: int
    tolerance: float  # the least gain an observed token; 0 never stops early
    accelerated: bool = False
    pseudocount: float = 0.0
    frozen: frozenset[str] = frozenset()


class Iteration(NamedTuple):
    iteration: int
    log_likelihood: float
    gain: float | None  # in the objective
    seconds: float
    objective: float  # the log-likelihood, plus the log of the prior if there is a pseudocount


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
        self.parameters = model.free_parameters(rules.frozen)
        self.history: list[Iteration] = []
        self.stopped: Stop | None = None
        self.passes = 0
        self._watch = watch
        self._prior: dict[str, Floats] = {
            part: rules.pseudocount * (rows > 0)
            for part, rows in model.rows().items()
            if rules.pseudocount and part not in rules.frozen
        }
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
                self._leap(before)
            if self.rules.accelerated and not self.stopped:
                self._update()  # settles what the leap disturbed, so the next one aims well
        return self

    def _maximised(self) -> Model:
        return estimate(self.point.model, self.point.counts, self._prior, self.rules.frozen)

    def _update(self) -> None:
        point = self._visit(self._maximised())
        least = self.rules.tolerance * self.data.tokens
        self._accept(point, converged=least > 0 and point.objective - self.point.objective < least)

    def _leap(self, before: Model) -> None:
        """SQUAREM (Varadhan and Roland, 2008) on square roots, which keeps probabilities valid."""
        after = self._maximised()
        rows = after.rows()
        free = [part for part in rows if part not in self.rules.frozen]
        zero, one, two = (
            [np.sqrt(m.rows()[part]) for part in free] for m in (before, self.point.model, after)
        )
        slopes = [b - a for a, b in zip(zero, one, strict=True)]
        bends = [c - 2 * b + a for a, b, c in zip(zero, one, two, strict=True)]
        slope, bend = (sum(float(np.square(x).sum()) for x in xs) for xs in (slopes, bends))
        step = min(np.sqrt(slope / bend) if bend else 1.0, self._longest_step)
        if step > 1:
            for part, a, r, v in zip(free, zero, slopes, bends, strict=True):
                leapt = np.square(a + 2 * step * r + step**2 * v)
                rows[part] = normalised(np.where(rows[part] > 0, leapt, 0), rows[part])
            point = self._visit(after.with_rows(rows))
            if point.objective >= self.point.objective:
                self._longest_step = max(self._longest_step, 2 * step)
                self._accept(point)
                return
            self._longest_step = max(step / 2, 2.0)

    def _visit(self, model: Model) -> Point:
        counts = self.data.expect(model)
        self.passes += 1
        objective = counts.log_likelihood
        for part, weights in self._prior.items():
            with np.errstate(divide="ignore"):
                objective += float(weights[weights > 0] @ np.log(model.rows()[part][weights > 0]))
        return Point(model, counts, objective)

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
