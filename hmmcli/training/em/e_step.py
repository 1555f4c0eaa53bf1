"""The E-step: how often each entry of a model is expected to have been used."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.data.evidence import Emissions
from hmmcli.data.patterns import Patterns
from hmmcli.engine.forward import forward
from hmmcli.engine.posteriors import ExpectedCounts, expected_counts
from hmmcli.engine.problem import Chain, Problem
from hmmcli.model.expansion import expansion_of
from hmmcli.model.lookup import Found
from hmmcli.model.parameters import Numbers, Parameters
from hmmcli.model.tilts import effects_of
from hmmcli.training.em.shard import Shard


class PatternCounts(NamedTuple):
    """Where covariates tilt the rows, their counts must be kept apart for each pattern of them."""

    design: Floats  # pattern × term, with each term divided by its scale
    start: Floats  # pattern × state
    moves: Floats  # pattern × from × to


@dataclass(frozen=True, eq=False)
class Counts:
    """What an E-step expects. They add up across shards."""

    entries: Floats  # lying as the model's parameters do
    occupancy: Floats  # each state's tokens
    log_likelihood: float
    by_pattern: PatternCounts | None = None

    def __add__(self, other: "Counts") -> "Counts":
        by_pattern = None
        if self.by_pattern is not None and other.by_pattern is not None:
            pairs = zip(self.by_pattern, other.by_pattern, strict=True)
            by_pattern = PatternCounts(*map(np.concatenate, pairs))
        return Counts(
            self.entries + other.entries,
            self.occupancy + other.occupancy,
            self.log_likelihood + other.log_likelihood,
            by_pattern,
        )


class EStep:
    """Prepared once for a shard and a model's cells, so that an update only refills numbers."""

    def __init__(self, shard: Shard, parameters: Parameters) -> None:
        self._given = shard, parameters
        self._shard = shard.distinct
        self._parameters = parameters
        self._expansion = expansion_of(parameters.like)
        self._emissions = Emissions(parameters.like, self._shard.observations)
        design = self._shard.observations.design
        self._patterns = None if design is None else Patterns(design, len(parameters.like.states))

    def __reduce__(self) -> tuple[Any, ...]:
        """If a cluster moves it, it is prepared again."""
        return EStep, self._given

    def counts(self, vector: Floats, jobs: int | None) -> Counts:
        numbers = self._parameters.split(vector)
        emitted = self._emissions.find(numbers)
        problem = self._problem(numbers, emitted, jobs)
        expected = expected_counts(problem, self._shard.weights)
        by_pattern = None
        if self._patterns is not None:
            by_pattern = self._by_pattern(self._patterns, problem.chain, expected)
            expected = expected._replace(
                start=expected.start.sum(axis=0), transitions=expected.transitions.sum(axis=0)
            )
        by_table = self._expansion.counts(numbers, expected)
        by_table |= self._emissions.counts(emitted, expected.rows)
        entries = self._parameters.joined(by_table)
        return Counts(entries, expected.rows.sum(axis=1), expected.log_likelihood, by_pattern)

    def log_likelihood(self, vector: Floats, jobs: int | None) -> float:
        numbers = self._parameters.split(vector)
        problem = self._problem(numbers, self._emissions.find(numbers), jobs)
        return float((forward(problem).totals * self._shard.weights).sum())

    def _problem(self, numbers: Numbers, emitted: list[Found], jobs: int | None) -> Problem:
        chain = self._expansion.chain(numbers)
        evidence = self._emissions.evidence(emitted)
        variants = None
        if self._patterns is not None:
            effects = effects_of(numbers, self._parameters.like, self._parameters.scales)
            variants = self._patterns.variants(chain, effects)
        return Problem(chain, evidence, self._shard.sequences, jobs, variants)

    def _by_pattern(
        self, patterns: Patterns, chain: Chain, expected: ExpectedCounts
    ) -> PatternCounts:
        moves = np.zeros((len(patterns.design), chain.size, chain.size))
        moves[:, chain.sources, chain.targets] = expected.transitions
        scales = self._parameters.scales
        design = patterns.design if scales is None else patterns.design / scales
        return PatternCounts(design, expected.start, moves)
