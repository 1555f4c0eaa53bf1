"""The E-step, on sequences that each count so many times."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, offsets_of, ranges, sums_by, tally
from hmmcli.data.evidence import Emissions, Observations
from hmmcli.engine.forward import forward
from hmmcli.engine.posteriors import expected_counts
from hmmcli.engine.problem import RowSequences
from hmmcli.model import Model, Parts
from hmmcli.model.expansion import transition_counts


@dataclass(frozen=True, eq=False)
class Counts:
    """What an E-step expects. They add up across shards."""

    parts: Parts
    occupancy: Floats  # each state's tokens
    log_likelihood: float

    def __add__(self, other: "Counts") -> "Counts":
        parts = {part: counts + other.parts[part] for part, counts in self.parts.items()}
        return Counts(
            parts, self.occupancy + other.occupancy, self.log_likelihood + other.log_likelihood
        )


class Weighted(NamedTuple):
    observations: Observations
    weights: Floats

    def expect(self, model: Model, jobs: int | None, counting: bool = True) -> Counts:
        """The E-step, or only its likelihood."""
        emissions = Emissions(model, self.observations)
        if not counting:
            totals = forward(emissions.problem(jobs)).totals
            return Counts(
                {}, np.full(len(model.states), np.nan), float((totals * self.weights).sum())
            )
        found = expected_counts(emissions.problem(jobs), self.weights)
        parts = transition_counts(model, found) | emissions.counts(found.rows)
        return Counts(parts, found.rows.sum(axis=1), found.log_likelihood)

    def excerpt(self, which: Ints, starts: Ints, lengths: Ints) -> "Weighted":
        """Stretches of these sequences."""
        sequences = RowSequences(
            self.observations.sequences.rows[ranges(starts, lengths)], offsets_of(lengths)
        )
        return Weighted(self.observations.over(sequences), self.weights[which])

    def distinct(self) -> "Weighted":
        """Each distinct sequence once, with the weights of its copies. None has weight 0."""
        sequences = self.observations.sequences
        if len(sequences) == 1:
            return self
        raw, dtype = sequences.rows.tobytes(), sequences.rows.dtype
        totals: defaultdict[bytes, float] = defaultdict(float)
        bounds = pairwise((sequences.offsets * dtype.itemsize).tolist())
        for (first, stop), weight in zip(bounds, self.weights.tolist(), strict=True):
            totals[raw[first:stop]] += weight
        offsets = offsets_of(np.fromiter(map(len, totals), np.intp) // dtype.itemsize)
        kept = RowSequences(np.frombuffer(b"".join(totals), dtype), offsets)
        return Weighted(
            replace(self.observations, sequences=kept), np.fromiter(totals.values(), np.float64)
        )

    def row_counts(self) -> Floats:
        sequences, rows = self.observations.sequences, self.observations.rows
        if (self.weights == 1).all():
            return tally(sequences.rows, rows).astype(np.float64)
        return sums_by(sequences.rows, self.weights.repeat(sequences.lengths), rows)
