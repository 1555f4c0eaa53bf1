"""What the engine is given: a chain, a table of evidence, and a row of it for each token."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, greatest, index_type, least, offsets_of, ranges
from hmmcli.caching import cached_property


@dataclass(frozen=True, eq=False)
class Topology:
    """Which transitions a chain lists. Chains that differ only in their numbers share one.

    Threads may share it too: what it keeps is stored whole, and never changed afterwards.
    """

    size: int
    sources: Ints  # of the listed transitions, which are sorted by source and then by target
    targets: Ints
    owners: Ints  # each state's line of the evidence, which several may share
    has_hub: bool = False  # a silent state, through which every state can back off
    # Where the transitions lie in the loops' tiles; `strips.py` works that out when first asked.
    numberings: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.owners) != self.size or least(self.owners) < 0:
            raise ValueError("each state needs a line of the evidence")
        if len(self.sources) != len(self.targets):
            raise ValueError("each transition needs a source and a target")
        for states in self.sources, self.targets:
            if len(states) and (least(states) < 0 or greatest(states) >= self.size):
                raise ValueError("a transition leads outside the states")
        if np.count_nonzero(self.sources[1:] < self.sources[:-1]):
            raise ValueError("the transitions are not sorted by source")

    @classmethod
    def of_matrix(cls, matrix: Floats) -> "Topology":
        """A matrix that is mostly filled is listed whole, so that a step can index it."""
        size = len(matrix)
        states = np.arange(size, dtype=np.intc)
        if 2 * np.count_nonzero(matrix) > matrix.size:
            return cls(size, states.repeat(size), states[None].repeat(size, 0).ravel(), states)
        sources, targets = np.nonzero(matrix)
        return cls(size, sources, targets, owners=states)

    @property
    def is_complete(self) -> bool:
        return len(self.sources) == self.size**2 and not self.has_hub

    @cached_property
    def lines_needed(self) -> int:
        return greatest(self.owners) + 1

    @cached_property
    def packed_owners(self) -> Ints:
        """As the loops take them."""
        return np.ascontiguousarray(self.owners, np.intc)

    @cached_property
    def states_are_owners(self) -> bool:
        return not np.count_nonzero(self.owners != np.arange(self.size))

    @cached_property
    def by_target(self) -> Ints:
        """The order in which the reversed topology lists these transitions."""
        return self.targets.astype(index_type(self.size)).argsort(kind="stable")

    @cached_property
    def reversed(self) -> "Topology":
        if self.is_complete:
            return Topology(self.size, self.sources, self.targets, self.owners)
        order = self.by_target
        return Topology(
            self.size, self.targets[order], self.sources[order], self.owners, self.has_hub
        )

    @cached_property
    def cells(self) -> Ints:
        """Where each listed transition lies in the matrix, and then one past its end."""
        return np.append(self.sources.astype(np.int64) * self.size + self.targets, self.size**2)

    def find(self, sources: Ints, targets: Ints) -> tuple[Flags, Ints]:
        """Which of these pairs are listed, and where in the list those are."""
        wanted = sources * self.size + targets
        at = self.cells.searchsorted(wanted)
        is_listed = self.cells[at] == wanted
        return is_listed, at[is_listed]


@dataclass(frozen=True, eq=False)
class Chain:
    """A first-order chain: a(i, j) is what is listed, plus `backoff[i] × wider[j]`.

    Threads may share it, as they may its topology.
    """

    topology: Topology
    start: Floats
    end: Floats  # all ones where a sequence may stop anywhere for free
    transitions: Floats  # one for each that the topology lists
    backoff: Floats | None = None
    wider: Floats | None = None
    # These numbers in the loops' tiles; `strips.py` fills those when first asked.
    strips: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if not len(self.start) == len(self.end) == self.size:
            raise ValueError("each state needs a start and an end probability")
        if len(self.transitions) != len(self.sources):
            raise ValueError("each listed transition needs a probability")
        for vector in self.backoff, self.wider:
            if (vector is not None) != self.topology.has_hub:
                raise ValueError("a hub, back-off weights and a wider row go together")

    @classmethod
    def dense(cls, start: Floats, matrix: Floats, end: Floats) -> "Chain":
        topology = Topology.of_matrix(matrix)
        if topology.is_complete:
            return cls(topology, start, end, matrix.ravel())
        return cls(topology, start, end, matrix[topology.sources, topology.targets])

    @property
    def size(self) -> int:
        return self.topology.size

    @property
    def sources(self) -> Ints:
        return self.topology.sources

    @property
    def targets(self) -> Ints:
        return self.topology.targets

    @property
    def owners(self) -> Ints:
        return self.topology.owners

    @property
    def is_complete(self) -> bool:
        return self.topology.is_complete

    @cached_property
    def allows_every_step(self) -> bool:
        """From any state to any other, and to the end."""
        _, first_of_each_owner = np.unique(self.owners, return_index=True)
        if not (self.start[first_of_each_owner].all() and self.end.all()):
            return False
        if self.backoff is not None and self.wider is not None:
            return bool(self.backoff.all() and self.wider.all())
        return bool(np.count_nonzero(self.transitions) == self.size * self.topology.lines_needed)

    @cached_property
    def reversed(self) -> "Chain":
        """The chain whose forward pass over reversed sequences is this one's backward pass."""
        return Chain(
            self.topology.reversed,
            start=self.end,
            end=self.start,
            transitions=self.transitions[self.topology.by_target],
            backoff=self.wider,
            wider=self.backoff,
        )

    @cached_property
    def unended(self) -> "Chain":
        """The chain in which a sequence may stop anywhere for free."""
        return replace(self, end=np.ones(self.size))

    def between(self, sources: Ints, targets: Ints) -> Floats:
        """a(i, j) for these pairs."""
        found = np.zeros(len(sources))
        is_listed, at = self.topology.find(sources, targets)
        found[is_listed] = self.transitions[at]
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

    @property
    def impossible(self) -> float:
        """The entry for a state that cannot emit a row."""
        return -np.inf if self.in_logs else 0.0


@dataclass(frozen=True, eq=False)
class RowSequences:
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
        """How many rows the evidence must have. Working that out also checks the sequences."""
        offsets = self.offsets
        is_rising = np.count_nonzero(offsets[1:] > offsets[:-1]) == len(self)
        if offsets.item(0) != 0 or offsets.item(-1) != len(self.rows) or not is_rising:
            raise ValueError("the offsets do not cut the rows into sequences")
        if self.rows.dtype.kind != "u" and least(self.rows) < 0:
            raise ValueError("a row of evidence is negative")
        return greatest(self.rows) + 1

    @cached_property
    def packed_offsets(self) -> Ints:
        """As the loops take them."""
        return np.ascontiguousarray(self.offsets, np.intp)

    @cached_property
    def distinct_rows(self) -> Ints:
        is_used = np.zeros(self.rows_needed, bool)
        is_used[self.rows.astype(np.intp, copy=False)] = True  # quicker than with narrow indices
        return is_used.nonzero()[0]

    def rows_to_pack(self, rows: int, states: int) -> Ints:
        """Those that may occur. Looking is worth it only if the table outweighs the tokens."""
        if rows * states < 2 * len(self.rows):
            return np.arange(rows)
        return self.distinct_rows

    def select(self, chosen: Ints) -> "RowSequences":
        lengths = self.lengths[chosen]
        return RowSequences(self.rows[ranges(self.offsets[chosen], lengths)], offsets_of(lengths))

    def reversed(self) -> "RowSequences":
        """Each sequence backwards, and the last one first."""
        return RowSequences(self.rows[::-1], self.offsets[-1] - self.offsets[::-1])


class Variants(NamedTuple):
    """A start and transitions that each token chooses, in place of the chain's own.

    A sequence starts by the variant of its first token's row, and the transition into a token is
    by the variant of that token's row. The end is the chain's.
    """

    of_row: Ints  # for each row of the evidence
    start: Floats  # variant × state
    transitions: Floats  # variant × listed transition

    def check(self, chain: Chain, rows: int) -> None:
        if chain.topology.has_hub:
            raise ValueError("a chain with a hub cannot have variants")
        count = len(self.start)
        if self.start.shape != (count, chain.size):
            raise ValueError("each variant needs a start probability for each state")
        if self.transitions.shape != (count, len(chain.sources)):
            raise ValueError("each variant needs a probability for each listed transition")
        if self.of_row.shape != (rows,) or self.of_row.dtype.kind not in "iu":
            raise ValueError("each row of the evidence needs the number of a variant")
        if self.of_row.min() < 0 or self.of_row.max() >= count:
            raise ValueError("a row of the evidence has a variant that does not exist")


class Steps(NamedTuple):
    """π, a and e, each with a line for each variant. A plain chain has one variant."""

    start: Floats
    transitions: Floats
    end: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    chain: Chain
    evidence: Evidence
    sequences: RowSequences
    jobs: int | None = None  # threads; by default, one for each core
    variants: Variants | None = None
    # If so, a token's variant gives the step out of it, and the variants' `start` is the end.
    is_reversed: bool = False

    def __post_init__(self) -> None:
        lines, rows = self.evidence.table.shape
        if self.sequences.rows_needed > rows or self.chain.topology.lines_needed > lines:
            raise ValueError("the evidence is too small for these sequences and states")
        if self.variants is not None:
            self.variants.check(self.chain, rows)

    def steps(self) -> Steps:
        chain = self.chain
        if self.variants is None:
            return Steps(chain.start[None], chain.transitions[None], chain.end[None])
        _, start, transitions = self.variants
        if self.is_reversed:
            return Steps(np.broadcast_to(chain.start, start.shape), transitions, end=start)
        return Steps(start, transitions, end=np.broadcast_to(chain.end, start.shape))

    def variants_of_steps(self, tokens: slice) -> Ints | None:
        """The variant of the step into each of these tokens, and of that out of the last."""
        if self.variants is None:
            return None
        choosers = np.arange(tokens.start, tokens.stop + 1)
        if self.is_reversed:
            choosers -= 1
        # A step that no token chooses is the same in every variant, so any will do.
        rows = self.sequences.rows
        return self.variants.of_row[rows[choosers.clip(0, len(rows) - 1)]].astype(np.intc)

    def reversed(self) -> "Problem":
        """With time running backwards, so that its α is this one's b·β."""
        variants = self.variants
        if variants is not None:
            order = self.chain.topology.by_target
            variants = variants._replace(transitions=variants.transitions[:, order])
        return replace(
            self,
            chain=self.chain.reversed,
            sequences=self.sequences.reversed(),
            variants=variants,
            is_reversed=not self.is_reversed,
        )
