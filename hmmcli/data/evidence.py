"""A token is a row of evidence: a likelihood for each state.

Channels multiply rows, a context picks another row, a known label zeroes the other states, and a
missing value is a row of ones. Expected counts come back by row, to the entries that made it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from hmmcli import limits
from hmmcli.arrays import (
    Flags,
    Floats,
    Ints,
    distinct_pairs,
    divided,
    index_type,
    log,
    look_up,
    offsets_of,
    sums_by,
)
from hmmcli.engine.problem import Evidence, Problem, RowSequences
from hmmcli.model import SLIVER, Channel, Context, Model, Part, Parts
from hmmcli.model.expansion import expanded

MISSING_OUTCOME, IMPOSSIBLE_OUTCOME = -1, -2
NO_CONTEXT = -1


@dataclass(frozen=True, eq=False)
class Observations:
    """Sequences as rows, and what each row is in a model's terms. Training changes none of it."""

    sequences: RowSequences
    outcomes: list[Ints]  # for each channel, (1 + context) × row: now, one token before, ...
    allowed: Flags | None = None  # state × row, where labels rule some out

    @classmethod
    def of(cls, channel: Channel, outcomes: Ints, codes: Ints, offsets: Ints) -> "Observations":
        """One channel's, from the outcome of each distinct token."""
        found = cls(RowSequences(codes, offsets), [outcomes[None]])
        if not channel.contexts:
            return found
        absent, contexts = len(outcomes), np.append(as_context(outcomes, channel), NO_CONTEXT)
        earlier = codes.astype(index_type(absent + 1))
        for _ in channel.contexts:
            earlier = np.roll(earlier, 1)
            earlier[offsets[:-1]] = absent
            found, tokens = found.split_by(earlier, absent + 1)
            found = replace(found, outcomes=[np.vstack([*found.outcomes, contexts[tokens]])])
        return found

    @property
    def rows(self) -> int:
        return self.outcomes[0].shape[1]

    @property
    def has_labels(self) -> bool:
        return self.allowed is not None

    @cached_property
    def is_observed(self) -> Flags:
        """Whether any channel of a row is."""
        return reduce(np.logical_or, (each[0] != MISSING_OUTCOME for each in self.outcomes))

    def split_by(self, codes: Ints, size: int) -> tuple["Observations", Ints]:
        """With a row for each pair of a row and a code, and the code of each."""
        old, found, rows = distinct_pairs(self.sequences.rows, self.rows, codes, size)
        return self._rearranged(old, RowSequences(rows, self.sequences.offsets)), found

    def beside(self, other: "Observations") -> "Observations":
        """With another channel."""
        both, rows = self.split_by(other.sequences.rows, other.rows)
        return replace(both, outcomes=[*both.outcomes, other.outcomes[0][:, rows]])

    def allowing(self, masks: Flags, codes: Ints) -> "Observations":
        """With only the states of `masks[:, code]` at each token."""
        found, which = self.split_by(codes, masks.shape[1])
        before = np.True_ if found.allowed is None else found.allowed
        return replace(found, allowed=masks[:, which] & before)

    def over(self, sequences: RowSequences) -> "Observations":
        """Other sequences of the same rows, without the rows that they do not use."""
        used = np.zeros(self.rows, bool)
        for part in np.array_split(sequences.rows, len(sequences.rows) // (1 << 18) + 1):
            used[part] = True
        old = np.flatnonzero(used)
        numbers = np.zeros(self.rows, index_type(len(old)))
        numbers[old] = np.arange(len(old))
        return self._rearranged(
            old, RowSequences(look_up(numbers, sequences.rows), sequences.offsets)
        )

    def _rearranged(self, old: Ints, sequences: RowSequences) -> "Observations":
        allowed = None if self.allowed is None else self.allowed[:, old]
        return Observations(sequences, [each.take(old, 1) for each in self.outcomes], allowed)

    def problem(self, model: Model, jobs: int | None = None) -> Problem:
        return Emissions(model, self).problem(jobs)


def merged(parts: Sequence[Observations], states: int) -> Observations:
    """One after another, sharing the rows that are alike."""
    if len(parts) == 1:
        return parts[0]
    outcomes = [np.hstack(each) for each in zip(*(part.outcomes for part in parts), strict=True)]
    allowed, keys = None, outcomes
    if any(part.allowed is not None for part in parts):
        masks = (np.ones((states, p.rows), bool) if p.allowed is None else p.allowed for p in parts)
        allowed = np.hstack(list(masks))
        keys = [*outcomes, np.packbits(allowed, axis=0)]
    _, old, numbers = np.unique(np.vstack(keys), True, True, axis=1)
    tables = np.split(
        numbers.ravel().astype(index_type(len(old))), offsets_of([p.rows for p in parts])[1:-1]
    )
    rows = [look_up(table, part.sequences.rows) for table, part in zip(tables, parts, strict=True)]
    offsets = offsets_of(np.concatenate([part.sequences.lengths for part in parts]))
    sequences = RowSequences(np.concatenate(rows), offsets)
    return Observations(sequences, outcomes, allowed)._rearranged(old, sequences)


def context_numbers(outcomes: Ints, symbols: int, depth: int) -> Ints:
    """Each row's context of so many symbols, where it has one and is itself observed."""
    earlier = outcomes[1 : depth + 1]
    numbers = symbols ** np.arange(depth, dtype=np.int64) @ earlier
    return np.where((earlier >= 0).all(axis=0) & (outcomes[0] >= 0), numbers, NO_CONTEXT)


class _Step(NamedTuple):
    """How one depth of context changed a table: each half is entries, and their cells."""

    context: Context
    weights: tuple[Ints, tuple[Ints, Ints]]
    listed: tuple[Ints, tuple[Ints, Ints]]
    result: Floats  # at the listed cells


def as_context(outcomes: Ints, channel: Channel) -> Ints:
    """Only a known symbol is a context for the next."""
    return np.where((outcomes >= 0) & (outcomes < len(channel.symbols)), outcomes, NO_CONTEXT)


class ChannelTable:
    """One channel's emissions by row of the observations, and counts by row back again."""

    def __init__(self, channel: Channel, outcomes: Ints) -> None:
        self._channel, self._outcomes, self._now = channel, outcomes, outcomes[0]
        # A program's own symbol numbers are rows as they stand.
        self._is_plain = not channel.contexts and np.array_equal(
            self._now, np.arange(channel.outcomes)
        )
        self._steps: list[_Step] = []

    def table(self) -> Floats:
        """P(outcome | state, context), as state × row. It must come before `counts`."""
        channel, table, self._steps = self._channel, self._channel.emissions, []
        if not self._is_plain:
            table, unseen = table.take(self._now, 1, mode="clip"), np.flatnonzero(self._now < 0)
            table[:, unseen] = self._now[unseen] == MISSING_OUTCOME
        for depth, context in enumerate(channel.contexts, 1):
            numbers = context_numbers(self._outcomes, len(channel.symbols), depth)
            found = (context.find(numbers, at) for at in (context.width - 1, self._now.clip(0)))
            weights, listed = (
                (entries, (context.states[entries], rows)) for entries, rows in found
            )
            table[weights[1]] *= context.probabilities[weights[0]]
            table[listed[1]] += context.probabilities[listed[0]]
            self._steps.append(_Step(context, weights, listed, table[listed[1]]))
        return table

    def counts(self, gamma: Floats) -> list[Floats]:
        """For the plain emissions, and then each depth of context."""
        if self._is_plain:
            return [gamma]
        found, gamma = [], gamma.copy() if self._steps else gamma
        for context, weights, listed, result in reversed(self._steps):
            own = gamma[listed[1]] * divided(context.probabilities[listed[0]], result)
            gamma[listed[1]] -= own
            entries, counts = np.append(listed[0], weights[0]), np.append(own, gamma[weights[1]])
            found.append(sums_by(entries, counts, len(context.cells)))
        width = self._channel.outcomes + 1  # the last column takes what was not observed
        columns = np.where(self._now < 0, width - 1, self._now)
        cells = np.arange(len(gamma))[:, None] * width + columns
        plain = sums_by(cells.ravel(), gamma.ravel(), len(gamma) * width).reshape(-1, width)
        return [plain[:, :-1], *reversed(found)]


class Emissions:
    """A model's evidence for some observations."""

    def __init__(self, model: Model, observations: Observations) -> None:
        self._model, self._observations = model, observations
        numbers = len(model.states) * observations.rows
        limits.check_numbers(numbers, "this data's evidence", "Split the data into smaller files.")
        pairs = zip(model.channels, observations.outcomes, strict=True)
        self._channels = [ChannelTable(channel, outcomes) for channel, outcomes in pairs]

    def problem(self, jobs: int | None) -> Problem:
        in_logs, allowed = len(self._channels) > 1, self._observations.allowed
        tables = [channel.table() for channel in self._channels]
        if self._observations.has_labels and self._model.guesses:
            tables = [np.maximum(table, self._slivers()) for table in tables]
        table = reduce(np.add, map(log, tables)) if in_logs else tables[0]
        if allowed is not None:
            table = np.where(allowed, table, -np.inf if in_logs else 0)
        sequences = self._observations.sequences
        return Problem(expanded(self._model), Evidence(table, in_logs), sequences, jobs)

    def _slivers(self) -> Floats:
        """A tagger lists only a word's likely states, and a label may need another.

        Where some steps are forbidden, it may need another of its neighbours too.
        """
        observations, chain = self._observations, expanded(self._model)
        assert observations.allowed is not None
        is_needed = np.asarray(~observations.allowed.all(axis=0))
        if not chain.allows_every_step:
            is_needed[:] = True
        for outcomes in observations.outcomes:
            is_needed &= outcomes[0] != IMPOSSIBLE_OUTCOME
        return np.where(is_needed, SLIVER, 0.0)

    def counts(self, gamma: Floats) -> Parts:
        return {
            Part("emissions", depth, number): counts
            for number, channel in enumerate(self._channels)
            for depth, counts in enumerate(channel.counts(gamma))
        }
