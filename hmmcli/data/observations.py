"""Sequences in a model's terms. Each distinct thing observed is a row, whatever makes it distinct:
its symbol in each channel, the symbols before it, a label, or its covariates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from hmmcli.arrays import (
    Flags,
    Floats,
    Ints,
    distinct_pairs,
    index_type,
    look_up,
    offsets_of,
    tally,
)
from hmmcli.caching import cached_property
from hmmcli.engine.problem import RowSequences
from hmmcli.model import Channel
from hmmcli.model.lookup import MISSING_OUTCOME
from hmmcli.model.tables import NO_HISTORY


@dataclass(frozen=True, eq=False)
class Observations:
    """Sequences as rows, and what each row is in a model's terms. Training changes none of it."""

    sequences: RowSequences
    outcomes: list[Ints]  # for each channel, (1 + context) × row: now, one token before, ...
    allowed: Flags | None = None  # state × row, where labels rule some out
    design: Floats | None = None  # term × row, where the model has effects

    @classmethod
    def of(cls, channel: Channel, outcomes: Ints, codes: Ints, offsets: Ints) -> "Observations":
        """One channel's, from the outcome of each distinct token."""
        found = cls(RowSequences(codes, offsets), [outcomes[None]])
        if not channel.context:
            return found
        absent = len(outcomes)  # the code of what comes before a sequence
        contexts = np.append(as_context(outcomes, channel), NO_HISTORY)
        earlier = codes.astype(index_type(absent + 1))
        for _ in range(channel.context):
            earlier = np.roll(earlier, 1)
            earlier[offsets[:-1]] = absent
            found, tokens = found.split_by(earlier, absent + 1)
            found = replace(found, outcomes=[np.vstack([*found.outcomes, contexts[tokens]])])
        return found

    @property
    def rows(self) -> int:
        return self.outcomes[0].shape[1]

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

    def with_terms(self, values: Floats, codes: Ints) -> "Observations":
        """With further terms of the design, which are `values[:, code]` at each token."""
        found, which = self.split_by(codes, values.shape[1])
        terms = values[:, which]
        return replace(
            found, design=terms if found.design is None else np.vstack([found.design, terms])
        )

    def over(self, sequences: RowSequences) -> "Observations":
        """Other sequences of the same rows, without the rows that they do not use."""
        old = np.flatnonzero(tally(sequences.rows, self.rows))
        numbers = np.zeros(self.rows, index_type(len(old)))
        numbers[old] = np.arange(len(old))
        return self._rearranged(
            old, RowSequences(look_up(numbers, sequences.rows), sequences.offsets)
        )

    def _rearranged(self, old: Ints, sequences: RowSequences) -> "Observations":
        allowed = None if self.allowed is None else self.allowed[:, old]
        design = None if self.design is None else self.design[:, old]
        outcomes = [each.take(old, 1) for each in self.outcomes]
        return Observations(sequences, outcomes, allowed, design)


def merged(parts: Sequence[Observations]) -> Observations:
    """One after another, sharing the rows that are alike."""
    if len(parts) == 1:
        return parts[0]
    by_channel = zip(*(part.outcomes for part in parts), strict=True)
    outcomes = [np.hstack(each) for each in by_channel]
    allowed = _allowed_side_by_side(parts)
    keys = outcomes if allowed is None else [*outcomes, np.packbits(allowed, axis=0)]
    design = None
    if parts[0].design is not None:
        design = np.ascontiguousarray(np.hstack([p.design for p in parts if p.design is not None]))
        keys = [*keys, design.view(np.int64)]
    _, firsts, numbers = np.unique(np.vstack(keys), return_index=True, return_inverse=True, axis=1)
    numbers = numbers.ravel().astype(index_type(len(firsts)))
    renumberings = np.split(numbers, offsets_of([part.rows for part in parts])[1:-1])
    rows = [
        look_up(new, part.sequences.rows) for new, part in zip(renumberings, parts, strict=True)
    ]
    offsets = offsets_of(np.concatenate([part.sequences.lengths for part in parts]))
    sequences = RowSequences(np.concatenate(rows), offsets)
    return Observations(sequences, outcomes, allowed, design)._rearranged(firsts, sequences)


def _allowed_side_by_side(parts: Sequence[Observations]) -> Flags | None:
    states = next((len(part.allowed) for part in parts if part.allowed is not None), 0)
    if not states:
        return None
    return np.hstack(
        [
            np.ones((states, part.rows), bool) if part.allowed is None else part.allowed
            for part in parts
        ]
    )


def as_context(outcomes: Ints, channel: Channel) -> Ints:
    """Only a known symbol is a context for the next."""
    return np.where((outcomes >= 0) & (outcomes < len(channel.symbols)), outcomes, NO_HISTORY)
