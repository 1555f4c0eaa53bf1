"""Counts what labelled sequences hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type, look_up, sums_by
from hmmcli.data.encoding import Encoded
from hmmcli.data.observations import merged
from hmmcli.model.tables import Entries

_SLICE = 1 << 22  # tokens; a genome is counted a slice at a time, to bound the memory


class Tally(NamedTuple):
    """The distinct tuples that occur, as a row of `keys` for each place, and their counts."""

    keys: Ints
    counts: Floats

    @classmethod
    def of(cls, keys: Sequence[Ints], counts: Floats) -> "Tally":
        """The product of the places' ranges must fit in 64 bits."""
        sizes = [int(each.max(initial=0)) + 1 for each in keys]
        numbers = np.ravel_multi_index(tuple(keys), sizes)
        if prod(sizes) > len(numbers):
            distinct, numbers = np.unique(numbers, return_inverse=True)
        else:  # few tuples are possible, and counting them all saves a sort
            distinct = np.arange(prod(sizes))
        totals = sums_by(numbers, counts, len(distinct))
        occurs = totals > 0
        return cls(np.array(np.unravel_index(distinct[occurs], sizes)), totals[occurs])

    @classmethod
    def pooled(cls, tallies: Sequence["Tally"]) -> "Tally":
        keys = np.hstack([tally.keys for tally in tallies])
        return cls.of(list(keys), np.concatenate([tally.counts for tally in tallies]))

    def entries(self) -> Entries:
        """Where a tuple is a history, a state and an outcome."""
        return Entries(self.keys[:-2], self.keys[-2], self.keys[-1], self.counts)


@dataclass(frozen=True, eq=False)
class LabelCounts:
    """In steps, the outcome after the last state is the end of a sequence."""

    start: Floats
    steps: Entries
    steps_after_pairs: Entries | None  # at second order
    seen: Tally  # a state, and a row of the observations
    outcomes: list[Ints]  # what those rows are, as in `Observations`

    @property
    def tokens(self) -> Floats:
        """Of each state."""
        return sums_by(self.seen.keys[0], self.seen.counts, len(self.start))

    def emitted(self, channel: int, depth: int = 0) -> Entries:
        """After so many symbols. One place may be listed several times."""
        states, rows = self.seen.keys
        symbols = self.outcomes[channel][: depth + 1, rows].astype(np.int64)  # the latest first
        every = Entries(symbols[:0:-1], states, symbols[0], self.seen.counts)
        return every.select(symbols.min(axis=0) >= 0)


def count(parts: Sequence[Encoded], names: Sequence[str], order: int) -> LabelCounts:
    """A token whose label is no state counts for nothing, and nor does a step to or from it."""
    size = len(names)
    edge, no_state = size, size + 1  # an edge is before a sequence, or after it
    observations = merged([part.observations for part in parts])
    rows = observations.sequences.rows
    offsets = observations.sequences.offsets
    weights = np.concatenate([part.batch.counts for part in parts])
    states = np.concatenate([_labelled_states(part, names, no_state) for part in parts])
    before = np.roll(states, 1)
    following = np.roll(states, -1)
    before[offsets[:-1]] = edge
    following[offsets[1:] - 1] = edge

    seen = []
    steps = []
    after_pairs = []
    for first in range(0, len(states), _SLICE):
        at = first + np.flatnonzero(states[first : first + _SLICE] != no_state)
        token_weights = weights[offsets.searchsorted(at, "right") - 1]
        seen.append(Tally.of([states[at], rows[at]], token_weights))
        step_weights = np.where(following[at] == no_state, 0, token_weights)
        steps.append(Tally.of([states[at], following[at]], step_weights))
        if order > 1:
            pair_weights = np.where(before[at] < size, step_weights, 0)
            after_pairs.append(Tally.of([before[at], states[at], following[at]], pair_weights))
    return LabelCounts(
        start=sums_by(states[offsets[:-1]], weights, size)[:size],
        steps=Tally.pooled(steps).entries(),
        steps_after_pairs=Tally.pooled(after_pairs).entries() if order > 1 else None,
        seen=Tally.pooled(seen),
        outcomes=observations.outcomes,
    )


def _labelled_states(part: Encoded, names: Sequence[str], no_state: int) -> Ints:
    assert part.batch.labels is not None
    labels, codes = part.batch.labels
    numbers = {name: at for at, name in enumerate(names)}
    by_label = [numbers.get(label, no_state) for label in labels]
    return look_up(np.array(by_label, index_type(no_state + 1)), codes)
