"""The E-step: how often each entry of a model is expected to have been used."""

from dataclasses import dataclass
from typing import Any

from hmmcli.arrays import Floats
from hmmcli.data.evidence import Emissions
from hmmcli.engine.forward import forward
from hmmcli.engine.posteriors import expected_counts
from hmmcli.engine.problem import Problem
from hmmcli.model.expansion import expansion_of
from hmmcli.model.lookup import Found
from hmmcli.model.parameters import Numbers, Parameters
from hmmcli.training.em.shard import Shard


@dataclass(frozen=True, eq=False)
class Counts:
    """What an E-step expects. They add up across shards."""

    entries: Floats  # lying as the model's parameters do
    occupancy: Floats  # each state's tokens
    log_likelihood: float

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.entries + other.entries,
            self.occupancy + other.occupancy,
            self.log_likelihood + other.log_likelihood,
        )


class EStep:
    """Prepared once for a shard and a model's cells, so that an update only refills numbers."""

    def __init__(self, shard: Shard, parameters: Parameters) -> None:
        self._given = shard, parameters
        self._shard = shard.distinct
        self._parameters = parameters
        self._expansion = expansion_of(parameters.like)
        self._emissions = Emissions(parameters.like, self._shard.observations)

    def __reduce__(self) -> tuple[Any, ...]:
        """If a cluster moves it, it is prepared again."""
        return EStep, self._given

    def counts(self, vector: Floats, jobs: int | None) -> Counts:
        numbers = self._parameters.split(vector)
        emitted = self._emissions.find(numbers)
        expected = expected_counts(self._problem(numbers, emitted, jobs), self._shard.weights)
        by_table = self._expansion.counts(numbers, expected)
        by_table |= self._emissions.counts(emitted, expected.rows)
        entries = self._parameters.joined(by_table)
        return Counts(entries, expected.rows.sum(axis=1), expected.log_likelihood)

    def log_likelihood(self, vector: Floats, jobs: int | None) -> float:
        numbers = self._parameters.split(vector)
        problem = self._problem(numbers, self._emissions.find(numbers), jobs)
        return float((forward(problem).totals * self._shard.weights).sum())

    def _problem(self, numbers: Numbers, emitted: list[Found], jobs: int | None) -> Problem:
        chain = self._expansion.chain(numbers)
        evidence = self._emissions.evidence(emitted)
        return Problem(chain, evidence, self._shard.sequences, jobs)
