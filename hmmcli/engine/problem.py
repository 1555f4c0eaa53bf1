"""What the engine is given: parameters, a table of evidence, and a row of it for each token."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, index_type, offsets_of, ranges


@dataclass(frozen=True, eq=False)
class Parameters:
    """A first-order chain: a(i, j) is what is listed, plus `backoff[i] × wider[j]`."""

    start: Floats
    end: Floats  # all ones where a sequence may stop anywhere for free
    sources: Ints  # of the listed transitions, which are sorted by source and then by target
    targets: Ints
    transitions: Floats
    owners: Ints  # each state's line of the evidence, which several may share
    backoff: Floats | None = None
    wider: Floats | None = None
    layouts: dict[Any, Any] = field(default_factory=dict, init=False)  # kept by `strips.py`

    @classmethod
    def dense(cls, start: Floats, matrix: Floats, end: Floats) -> "Parameters":
        """A matrix that is mostly filled is listed whole, so that a step can index it."""
        size = len(start)
        states = np.arange(size, dtype=np.intc)
        if 2 * np.count_nonzero(matrix) > matrix.size:
            sources, targets = states.repeat(size), states[None].repeat(size, 0).ravel()
            return cls(start, end, sources, targets, matrix.ravel(), states)
        listed = np.nonzero(matrix)
        return cls(start, end, listed[0], listed[1], matrix[listed], states)

    @property
    def size(self) -> int:
        return len(self.start)

    @property
    def is_complete(self) -> bool:
        return len(self.sources) == self.size**2 and self.backoff is None

    @cached_property
    def allows_every_step(self) -> bool:
        """From any state to any other, and to the end."""
        if not (self.start[np.unique(self.owners, return_index=True)[1]].all() and self.end.all()):
            return False
        if self.backoff is not None and self.wider is not None:
            return bool(self.backoff.all() and self.wider.all())
        states = self.owners.max() + 1
        return bool(np.count_nonzero(self.transitions) == self.size * states)

    @cached_property
    def by_target(self) -> Ints:
        return self.targets.astype(index_type(self.size)).argsort(kind="stable")

    @cached_property
    def reversed(self) -> "Parameters":
        """The chain whose forward pass over reversed sequences is this one's backward pass."""
        order = self.by_target
        listed = self.targets[order], self.sources[order], self.transitions[order]
        return Parameters(self.end, self.start, *listed, self.owners, self.wider, self.backoff)

    @cached_property
    def _cells(self) -> Ints:
        """Where each listed transition lies in the matrix, and then one past its end."""
        return np.append(self.sources.astype(np.int64) * self.size + self.targets, self.size**2)

    def between(self, sources: Ints, targets: Ints) -> Floats:
        """a(i, j) for these pairs."""
        wanted, found = sources * self.size + targets, np.zeros(len(sources))
        at = self._cells.searchsorted(wanted)
        is_listed = self._cells[at] == wanted
        found[is_listed] = self.transitions[at[is_listed]]
        if self.backoff is not None and self.wider is not None:
            found += self.backoff[sources] * self.wider[targets]
        return found

    def matrix(self) -> Floats:
        matrix = np.zeros((self.size, self.size))
        matrix[self.sources, self.targets] = self.transitions
        if self.backoff is not None and self.wider is not None:
            matrix += np.outer(self.backoff, self.wider)
        return matrix


class Evidence(NamedTuple):
    """Each state's likelihood of each distinct thing observed. A missing token has all ones."""

    table: Floats  # state × row
    in_logs: bool = False  # as a product of many channels must be


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequences laid end to end. None is empty."""

    rows: Ints  # of the evidence
    offsets: Ints  # one more than there are sequences

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def rows_needed(self) -> int:
        if self.offsets[0] or self.offsets[-1] != len(self.rows) or self.lengths.min() < 1:
            raise ValueError("the offsets do not cut the rows into sequences")
        if self.rows.dtype.kind != "u" and self.rows.min() < 0:
            raise ValueError("a row of evidence is negative")
        return int(self.rows.max()) + 1

    def uses(self, rows: int, states: int) -> Flags:
        """The rows that may occur. Looking is worth it only if the table outweighs the tokens."""
        if rows * states < 2 * len(self.rows):
            return np.ones(rows, bool)
        is_used = np.zeros(rows, bool)
        is_used[self.rows] = True
        return is_used

    def select(self, chosen: Ints) -> "Sequences":
        lengths = self.lengths[chosen]
        return Sequences(self.rows[ranges(self.offsets[chosen], lengths)], offsets_of(lengths))

    def reversed(self) -> "Sequences":
        """Each sequence backwards, and the last one first."""
        return Sequences(self.rows[::-1], self.offsets[-1] - self.offsets[::-1])


@dataclass(frozen=True, eq=False)
class Problem:
    parameters: Parameters
    evidence: Evidence
    sequences: Sequences
    jobs: int | None = None  # threads; by default, one for each core

    def __post_init__(self) -> None:
        lines, rows = self.evidence.table.shape
        if self.sequences.rows_needed > rows or self.parameters.owners.max() >= lines:
            raise ValueError("the evidence is too small for these sequences and states")
