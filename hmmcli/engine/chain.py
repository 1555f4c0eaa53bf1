"""The engine's two inputs: a model as bare arrays, and sequences as row numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, log, offsets_of, ranges


@dataclass(frozen=True, eq=False)
class Chain:
    start: Floats
    transitions: Floats  # from × to
    emissions: Floats  # symbol × state; a missing observation is a row of ones
    end: Floats  # all ones where a sequence may stop anywhere for free

    @property
    def size(self) -> int:
        return len(self.start)

    @cached_property
    def log_transitions(self) -> Floats:
        return log(self.transitions)

    @cached_property
    def log_emissions(self) -> Floats:
        return log(self.emissions)

    @cached_property
    def log_end(self) -> Floats:
        return log(self.end)

    @cached_property
    def peaks(self) -> Floats:
        """Each symbol's greatest emission probability."""
        peaks: Floats = self.emissions.max(axis=1)
        return peaks

    @cached_property
    def reach(self) -> Flags:
        return reachable(self.transitions)

    @cached_property
    def can_forget(self) -> bool:
        """Whether the states that can recur all lead to each other, so that none is left behind."""
        if self.reach.all():
            return True
        recurs = ((self.transitions > 0) & self.reach.T).any(axis=1)
        return bool(self.reach[recurs][:, recurs].all())

    @cached_property
    def is_one_way(self) -> bool:
        """Whether no state can be entered again once it has been left."""
        return bool(np.count_nonzero(self.reach & self.reach.T) == self.size)

    def log_steps(self, alphabet: int) -> Floats:
        """The logarithm of a transition and then an emission: symbol × from × to."""
        return self.log_transitions + self.log_emissions[:alphabet, None]

    def opening(self, symbols: Ints) -> Floats:
        """log α at the first token of sequences that begin with these symbols."""
        return log(self.start) + log(self.emissions.take(symbols, 0))

    def reversed(self) -> "Chain":
        """The chain whose forward pass over reversed sequences is this one's backward pass."""
        return Chain(self.end, self.transitions.T.copy(), self.emissions, self.start)


def reachable(transitions: Floats) -> Flags:
    """Whether state j can follow state i after any number of steps, none included."""
    reach: Flags = (transitions > 0) | np.eye(len(transitions), dtype=bool)
    while not reach.all():
        links = reach.astype(np.float32)
        farther = links @ links > 0
        if np.array_equal(farther, reach):
            break
        reach = farther
    return reach


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequences laid end to end. None is empty."""

    tokens: Ints  # rows of `Chain.emissions`
    offsets: Ints  # one more than there are sequences

    @classmethod
    def of(cls, parts: list[Ints]) -> "Sequences":
        tokens = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return cls(tokens, offsets_of([len(part) for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def alphabet(self) -> int:
        """The rows of the emissions that matter: those up to the last one used."""
        return int(self.tokens.max()) + 1

    @cached_property
    def sample(self) -> Ints:
        """A few hundred evenly spaced tokens."""
        return self.tokens[:: len(self.tokens) // 256 + 1]

    def positions(self, chosen: Ints) -> Ints | slice:
        """Where the tokens of the chosen sequences lie."""
        if (np.diff(chosen) == 1).all():
            return slice(self.offsets[chosen[0]], self.offsets[chosen[-1] + 1])
        return ranges(self.offsets[chosen], self.lengths[chosen])

    def select(self, chosen: Ints) -> "Sequences":
        return Sequences(self.tokens[self.positions(chosen)], offsets_of(self.lengths[chosen]))

    def reversed(self) -> "Sequences":
        """Each sequence backwards, and the last one first."""
        return Sequences(self.tokens[::-1].copy(), self.offsets[-1] - self.offsets[::-1])
