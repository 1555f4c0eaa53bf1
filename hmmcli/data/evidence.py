"""A token is a row of evidence: a likelihood for each state.

Channels multiply rows, a context picks another row, a known label zeroes the other states, and a
missing value is a row of ones. Expected counts come back by row, to the entries that made it.
"""

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, log
from hmmcli.data.observations import Observations
from hmmcli.data.patterns import Patterns
from hmmcli.engine.problem import Evidence, Problem
from hmmcli.model import SLIVER, Key, Model, emissions_key
from hmmcli.model.expansion import chain_of
from hmmcli.model.lookup import IMPOSSIBLE_OUTCOME, Found, Lookup

if TYPE_CHECKING:
    from hmmcli.model.parameters import Numbers


def problem_of(model: Model, observations: Observations, jobs: int | None = None) -> Problem:
    evidence = evidence_of(model, observations)
    chain = chain_of(model)
    variants = None
    if model.effects is not None:
        assert observations.design is not None
        variants = Patterns(observations.design, chain.size).variants(chain, model.effects)
    return Problem(chain, evidence, observations.sequences, jobs, variants)


def evidence_of(model: Model, observations: Observations) -> Evidence:
    emissions = Emissions(model, observations)
    numbers = {
        emissions_key(number, depth): table.numbers
        for number, channel in enumerate(model.channels)
        for depth, table in enumerate(channel.tables)
    }
    return emissions.evidence(emissions.find(numbers))


class Emissions:
    """Some observations matched once with a model's cells. It serves any numbers in those cells."""

    def __init__(self, model: Model, observations: Observations) -> None:
        size = len(model.states) * observations.rows
        limits.check_numbers(size, "this data's evidence", "Split the data into smaller files.")
        self._allowed = observations.allowed
        self._slivers = _slivers(model, observations)
        self._channels: list[tuple[list[Key], Lookup]] = []
        for number, channel in enumerate(model.channels):
            keys = [emissions_key(number, depth) for depth in range(len(channel.tables))]
            stack = [table.cells for table in channel.tables]
            self._channels.append((keys, Lookup(stack, observations.outcomes[number])))

    def find(self, numbers: "Numbers") -> list[Found]:
        """Each channel's probabilities, as state × row."""
        return [lookup.find([numbers[key] for key in keys]) for keys, lookup in self._channels]

    def evidence(self, found: list[Found]) -> Evidence:
        tables = [each.probabilities for each in found]
        if self._slivers is not None:
            tables = [np.maximum(table, self._slivers) for table in tables]
        in_logs = len(tables) > 1  # a product of many channels could underflow
        table = reduce(np.add, map(log, tables)) if in_logs else tables[0]
        if self._allowed is not None:
            table = np.where(self._allowed, table, -np.inf if in_logs else 0)
        return Evidence(table, in_logs)

    def counts(self, found: list[Found], gamma: Floats) -> dict[Key, Floats]:
        """From Σ γ, as state × row."""
        counts: dict[Key, Floats] = {}
        for (keys, lookup), own in zip(self._channels, found, strict=True):
            counts.update(zip(keys, lookup.counts(own, gamma), strict=True))
        return counts


def _slivers(model: Model, observations: Observations) -> Floats | None:
    """The least evidence in each row. A tagger lists a word's likely states, and a label may need
    another. Where some steps are forbidden, it may need another of its neighbours too.
    """
    if observations.allowed is None or not model.guesses:
        return None
    if chain_of(model).allows_every_step:
        is_needed = np.asarray(~observations.allowed.all(axis=0))
    else:
        is_needed = np.ones(observations.rows, bool)
    for outcomes in observations.outcomes:
        is_needed &= outcomes[0] != IMPOSSIBLE_OUTCOME
    return np.where(is_needed, SLIVER, 0.0)
