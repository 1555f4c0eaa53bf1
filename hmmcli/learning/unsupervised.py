"""Learns from unlabelled sequences: from a given model, or by a search at one or more sizes."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats
from hmmcli.encoding import AMBIGUOUS_BASES, BASES, Encoded
from hmmcli.learning import starts
from hmmcli.learning.baum_welch import Iteration, Point, Rules, Run, Stop
from hmmcli.learning.estimation import in_natural_order, nothing_to_learn, uniform_model
from hmmcli.learning.search import Attempt, search
from hmmcli.learning.workload import Census, Workload
from hmmcli.model import Model, information_criteria
from hmmcli.results.evaluation import evaluate
from hmmcli.sequences import MISSING


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    log_likelihood: float  # of that model on all the data; NaN if it has seen only a sample
    stopped: Stop
    history: list[Iteration]
    parameters: int
    tokens: int
    occupancy: Floats  # each state's expected number of tokens
    attempts: tuple[Attempt, ...] = ()
    sampled_tokens: int | None = None
    held_out: float | None = None

    def scored_on(self, held_out: list[Encoded]) -> "Fit":
        scores = [
            evaluate(replace(part, model=self.model)).log_likelihoods.sum() for part in held_out
        ]
        return replace(self, held_out=float(sum(scores))) if scores else self

    def fields(self) -> dict[str, Any]:
        return {
            "states": len(self.model.states),
            "log_likelihood": self.log_likelihood,
            "free_parameters": self.parameters,
            **information_criteria(self.log_likelihood, self.parameters, self.tokens),
            **({} if self.held_out is None else {"held_out_log_likelihood": self.held_out}),
            "stopped": self.stopped.value,
        }


def blank_models(
    censuses: Iterable[Census],
    sizes: range,
    missing: Collection[str],
    declared: Collection[str],
    with_end: bool,
    left_to_right: bool,
) -> list[Model]:
    """For each size, a model with the data's symbols and with zeros only where they must stay."""
    census = Census()
    for part in censuses:
        census.tokens.update(part.tokens)
        census.formats |= part.formats
    seen = set(census.tokens) - {MISSING, *missing}
    if census.formats == {"fasta"}:
        seen -= {token.upper() for token in missing}
        declared = [symbol.upper() for symbol in declared]
        letters = sum(count for name, count in census.tokens.items() if name in seen - {"N", "-"})
        if sum(census.tokens[base] for base in BASES) >= 0.8 * letters:
            seen -= AMBIGUOUS_BASES
    if not seen:
        raise nothing_to_learn()
    symbols = in_natural_order(seen | set(declared))
    limits.check_model_size(sizes[-1], len(symbols))
    characters = census.formats <= {"chars", "segmented", "fasta"}
    names = tuple(str(number + 1) for number in range(sizes[-1]))
    models = [uniform_model(names[:size], symbols, with_end, characters) for size in sizes]
    return [*map(starts.left_to_right, models)] if left_to_right else models


class Trainer:
    """Fits models to one workload, and knows at any moment the best that it has seen."""

    def __init__(self, data: Workload, rules: Rules, watch: Callable[[Run], None]) -> None:
        if not data.tokens:
            raise nothing_to_learn()
        self._data, self._rules, self._watch = data, rules, watch
        self._blank: Model | None = None
        self._leaders: dict[int, tuple[Run, Point, int, Model | None]] = {}

    def refine(self, model: Model) -> Fit:
        run = Run(model, self._data, self._rules, self._see, "given").advance()
        return self._fit(run, run.point, len(run.history), None)

    def search(self, blank: Model, restarts: int | None, seed: int) -> Fit:
        self._blank = blank
        run, attempts, sampled = search(blank, self._data, self._rules, restarts, seed, self._see)
        fit = self._fit(run, run.point, len(run.history), blank)
        return replace(fit, attempts=tuple(attempts), sampled_tokens=sampled)

    def best_so_far(self) -> Fit | None:
        """By BIC where several sizes have been tried. Its model fits all the data."""

        def merit(leader: tuple[Run, Point, int, Model | None]) -> float:
            run, point, tokens = *leader[:2], self._data.tokens
            scaled = point.objective * tokens / max(run.data.tokens, 1)
            return -information_criteria(scaled, run.parameters, tokens)["bic"]

        if not self._leaders:
            return None
        return replace(self._fit(*max(self._leaders.values(), key=merit)), stopped=Stop.INTERRUPTED)

    def _see(self, run: Run) -> None:
        size = len(run.point.model.states)
        leader = self._leaders.get(size)
        if not leader or (run.data.length, run.point.objective) >= (
            leader[0].data.length,
            leader[1].objective,
        ):
            self._leaders[size] = run, run.point, len(run.history), self._blank
        self._watch(run)

    def _fit(self, run: Run, point: Point, rows: int, blank: Model | None) -> Fit:
        model, occupancy = point.model, point.counts.emissions.sum(axis=0)
        log_likelihood, stopped = point.counts.log_likelihood, run.stopped or Stop.INTERRUPTED
        if blank and run.data.length < self._data.length:
            model, log_likelihood = starts.for_all_data(model, blank, self._data), np.nan
        if blank and blank.transitions.all():  # the busiest state first, whatever the seed
            order = np.argsort(-occupancy.round(6), kind="stable")
            model, occupancy = _reordered(model, order), occupancy[order]
        history = run.history[:rows]
        return Fit(
            model, log_likelihood, stopped, history, run.parameters, self._data.tokens, occupancy
        )


def _reordered(model: Model, order: np.ndarray) -> Model:
    return replace(
        model,
        start=model.start[order],
        transitions=model.transitions[np.ix_(order, order)],
        emissions=model.emissions[order],
        end=None if model.end is None else model.end[order],
    )


def choose(fits: list[Fit]) -> Fit:
    """By held-out likelihood where there is one, and otherwise, or among equals, by BIC."""
    return max(fits, key=lambda fit: (fit.held_out or 0, -fit.fields()["bic"]))
