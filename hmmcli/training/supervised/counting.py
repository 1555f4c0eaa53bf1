"""Counts what labelled sequences hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type, look_up, sums_by
from hmmcli.data.encoding import Encoded
from hmmcli.data.evidence import context_numbers, merged
from hmmcli.model import Model

_SLICE = 1 << 22


class Tally(NamedTuple):
    """The distinct tuples that occur, as a row of `keys` for each place, and their counts."""

    keys: Ints
    counts: Floats

    @classmethod
    def of(cls, keys: Sequence[Ints], counts: Floats) -> "Tally":
        sizes = [int(each.max(initial=0)) + 1 for each in keys]
        if np.prod(sizes, dtype=np.float64) >= 2**62:  # number the first place's values instead
            values, numbers = np.unique(keys[0], return_inverse=True)
            found = cls.of([numbers, *keys[1:]], counts)
            found.keys[0] = values[found.keys[0]]
            return found
        flat = np.ravel_multi_index(tuple(keys), sizes)
        if np.prod(sizes) > len(flat):
            cells, flat = np.unique(flat, return_inverse=True)
        else:
            cells = np.arange(np.prod(sizes))
        totals = sums_by(flat, counts, len(cells))
        return cls(np.array(np.unravel_index(cells[totals > 0], sizes)), totals[totals > 0])

    def dense(self, *shape: int) -> Floats:
        table = np.zeros(shape)
        np.add.at(table, tuple(self.keys), self.counts)
        return table


@dataclass(frozen=True, eq=False)
class LabelCounts:
    start: Floats
    steps: Tally  # state before, if there is one, plus 1; state; next state, or past them the end
    rows: Tally  # state, and row of the observations
    outcomes: list[Ints]  # what those rows are

    def emitted(self, channel: int) -> Tally:
        """State and symbol."""
        (states, rows), now = self.rows.keys, self.outcomes[channel][0]
        seen = now[rows] >= 0
        return Tally.of([states[seen], now[rows[seen]]], self.rows.counts[seen])

    def emitted_after(self, channel: int, symbols: int, depth: int) -> Tally:
        """Context, state and symbol."""
        (states, rows), outcomes = self.rows.keys, self.outcomes[channel]
        contexts = context_numbers(outcomes, symbols, depth)[rows]
        has = contexts >= 0
        return Tally.of([contexts[has], states[has], outcomes[0, rows[has]]], self.rows.counts[has])


def count(parts: Sequence[Encoded], like: Model, order: int) -> LabelCounts:
    """A token whose label is no state counts for nothing, and nor does a step to or from it."""
    size, numbers = len(like.states), {name: at for at, name in enumerate(like.states)}
    observations = merged([part.observations for part in parts], size)
    rows, offsets = observations.sequences.rows, observations.sequences.offsets

    def labelled(part: Encoded) -> Ints:
        assert part.batch.labels is not None
        names, codes = part.batch.labels
        return look_up(
            np.array([numbers.get(name, size + 1) for name in names], index_type(size + 2)), codes
        )

    states = np.concatenate(list(map(labelled, parts)))
    weights = np.concatenate([part.batch.counts for part in parts])
    following, before = np.roll(states, -1), np.roll(states, 1)
    following[offsets[1:] - 1] = before[offsets[:-1]] = size

    def slices() -> Iterator[tuple[Tally, Tally]]:
        for at in range(0, len(states), _SLICE):
            kept = at + np.flatnonzero(states[at : at + _SLICE] < size)
            each = weights[offsets.searchsorted(kept, "right") - 1]
            earlier = (before[kept] + 1) * (before[kept] < size) * (order > 1)
            steps = Tally.of(
                [earlier, states[kept], following[kept]], each * (following[kept] <= size)
            )
            yield steps, Tally.of([states[kept], rows[kept]], each)

    steps, emitted = (
        Tally.of(
            list(np.hstack([t.keys for t in tallies])), np.concatenate([t.counts for t in tallies])
        )
        for tallies in zip(*slices(), strict=True)
    )
    start = sums_by(states[offsets[:-1]], weights, size + 2)[:size]
    return LabelCounts(start, steps, emitted, observations.outcomes)
