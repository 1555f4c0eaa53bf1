"""Covariates, and their effects on the start and the transitions.

An effect tilts a row: a(i, j | x) ∝ a(i, j) · exp(β(i, j) · x), and likewise π. The plain rows are
those at the reference values, so zeros stay zeros. A state's chance of ending is not tilted.

A *term* is one element of x: a number less its reference, or 1 for a category that is not the
reference. A *design* has a column for each term, with those of the start first.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, log, normalised
from hmmcli.model.frozen import Frozen, read_only

TILTED_PARTS = ("start", "transitions")


class Covariate(NamedTuple):
    """A column that shifts one part. One that shifts both is two of these, since the start reads
    it at a sequence's first token, and a transition at the token that it leads to.
    """

    part: str  # "start" or "transitions"
    column: str
    reference: float | str  # the mean of numbers, or the first category
    categories: tuple[str, ...] = ()  # the others

    @property
    def terms(self) -> list[str]:
        if isinstance(self.reference, str):
            return [f"{self.column}={category}" for category in self.categories]
        return [self.column]


@dataclass(frozen=True, eq=False)
class Effects(Frozen):
    covariates: tuple[Covariate, ...]  # those of the start come first
    start: Floats  # β, as term × state
    transitions: Floats  # β, as term × from × to

    def __post_init__(self) -> None:
        self._set(  # adding 0 turns -0.0 into the 0 that a file leaves out
            covariates=tuple(self.covariates),
            start=read_only(np.array(self.start, np.float64) + 0.0),
            transitions=read_only(np.array(self.transitions, np.float64) + 0.0),
        )

    @classmethod
    def of_zero(cls, covariates: tuple[Covariate, ...], states: int) -> "Effects":
        start = np.zeros((len(_terms(covariates, "start")), states))
        transitions = np.zeros((len(_terms(covariates, "transitions")), states, states))
        return cls(covariates, start, transitions)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Effects)
            and self.covariates == other.covariates
            and np.array_equal(self.start, other.start)
            and np.array_equal(self.transitions, other.transitions)
        )

    def __hash__(self) -> int:
        return hash(self.covariates)

    def terms(self, part: str) -> list[str]:
        """Such as `age` and `gender=2`."""
        return _terms(self.covariates, part)

    def of_part(self, part: str) -> Floats:
        return self.start if part == "start" else self.transitions

    def by_covariate(self) -> Iterator[tuple[Covariate, Floats]]:
        """Each with the β of its own terms."""
        done = dict.fromkeys(TILTED_PARTS, 0)
        for covariate in self.covariates:
            first = done[covariate.part]
            done[covariate.part] += len(covariate.terms)
            yield covariate, self.of_part(covariate.part)[first : done[covariate.part]]

    def reordered(self, order: Ints) -> "Effects":
        return Effects(
            self.covariates, self.start[:, order], self.transitions[:, order][:, :, order]
        )

    def with_more_states(self, count: int) -> "Effects":
        """These come last, and have no effects."""
        start = np.pad(self.start, [(0, 0), (0, count)])
        transitions = np.pad(self.transitions, [(0, 0), (0, count), (0, count)])
        return Effects(self.covariates, start, transitions)

    def against_references(self, start: Floats, moves: Floats) -> "Effects":
        """The same tilts, with β 0 for each row's reference and for whatever cannot occur."""
        first, stays = reference_states(start, moves)
        of_start = self.start - self.start[:, [first]]
        of_moves = self.transitions - self.transitions[:, np.arange(len(moves)), stays][..., None]
        return Effects(
            self.covariates, np.where(start > 0, of_start, 0), np.where(moves > 0, of_moves, 0)
        )


def reference_states(start: Floats, moves: Floats) -> tuple[int, Ints]:
    """What effects are measured against: the first state, and staying.

    Where that cannot occur, it is the first outcome that can.
    """
    stays = np.where(moves.diagonal() > 0, np.arange(len(moves)), (moves > 0).argmax(axis=1))
    return int((start > 0).argmax()), stays


def tilted(rows: Floats, effects: Floats, design: Floats) -> Floats:
    """The rows under each pattern of a design (pattern × term), each with the sum that it had."""
    logits = log(rows) + np.tensordot(design, effects, axes=1)
    return softmax(logits) * rows.sum(axis=-1, keepdims=True)


def softmax(logits: Floats) -> Floats:
    peaks = np.nan_to_num(logits.max(axis=-1, keepdims=True), neginf=0)
    return normalised(np.exp(logits - peaks))


def _terms(covariates: tuple[Covariate, ...], part: str) -> list[str]:
    return [term for each in covariates if each.part == part for term in each.terms]
