"""Probabilities from tables that back off, and expected counts back to the entries that made them.

    P(outcome | history, state) = what is listed + weight × P(outcome | shorter history, state)

EM treats the choice between the two terms as one more hidden step, and divides a count in
proportion to them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, divided, sums_by
from hmmcli.caching import cached_property
from hmmcli.model.tables import NO_HISTORY, Cells

MISSING_OUTCOME = -1  # which every state gives with probability 1
IMPOSSIBLE_OUTCOME = -2


class Found(NamedTuple):
    probabilities: Floats  # state × query
    terms: list[tuple[Floats, Floats]]  # for each depth: the two terms, wherever both are there


class Lookup:
    """Some queries, matched once with the cells of a plain table and of those that back off to it.

    `queries` is (1 + depth) × query: the outcome, what came just before it, what came before that,
    and so on. A history stops at a negative number.
    """

    def __init__(self, stack: Sequence[Cells], queries: Ints) -> None:
        plain = _DensePlain if stack[0].is_dense else _ListedPlain
        self._plain = plain(stack[0], queries[0])
        self._deeper = [_Deeper(cells, queries) for cells in stack[1:]]

    def find(self, numbers: Sequence[Floats]) -> Found:
        """`numbers` are those of each table of the stack."""
        probabilities = self._plain.probabilities(numbers[0])
        terms = []
        for deeper, own in zip(self._deeper, numbers[1:], strict=True):
            probabilities = probabilities * deeper.weights(own)
            listed = own[deeper.entries]
            backed_off = probabilities[deeper.places]
            probabilities[deeper.places] = listed + backed_off
            terms.append((listed, backed_off))
        return Found(probabilities, terms)

    def counts(self, found: Found, expected: Floats) -> list[Floats]:
        """Each table's counts, from those expected of each state × query."""
        counts = []
        for deeper, (listed, backed_off) in zip(self._deeper[::-1], found.terms[::-1], strict=True):
            shared = expected[deeper.places]
            totals = listed + backed_off
            expected = expected.copy()
            expected[deeper.places] = shared * divided(backed_off, totals)
            counts.append(deeper.counts(shared * divided(listed, totals), expected))
        return [self._plain.counts(expected), *counts[::-1]]


def histories_of(queries: Ints, cells: Cells) -> Ints:
    """Each query's history in this table, where it has a whole one and is itself observed."""
    depth = cells.shape.depth
    numbers = cells.shape.history_numbers(queries[depth:0:-1])
    return np.where((queries[: depth + 1] >= 0).all(axis=0), numbers, NO_HISTORY)


class _DensePlain:
    def __init__(self, cells: Cells, outcomes: Ints) -> None:
        self._cells = cells
        self._outcomes = outcomes
        self._unobserved = (outcomes < 0).nonzero()[0]
        # A program's own symbol numbers ask for the table as it stands.
        count = cells.shape.outcomes
        self._is_whole = len(outcomes) == count and outcomes.tobytes() == np.arange(count).tobytes()

    def probabilities(self, numbers: Floats) -> Floats:
        matrix = numbers.reshape(self._cells.shape.states, -1)
        if self._is_whole:
            return matrix
        found = matrix.take(self._outcomes, axis=1, mode="clip")
        if len(self._unobserved):
            found[:, self._unobserved] = self._outcomes[self._unobserved] == MISSING_OUTCOME
        return found

    def counts(self, expected: Floats) -> Floats:
        if self._is_whole:
            return expected.ravel()
        return sums_by(self._entries, expected.ravel(), self._cells.size + 1)[:-1]

    @cached_property
    def _entries(self) -> Ints:
        """Of each state × query. One past the last takes what was not observed."""
        entries = self._cells.offsets[:-1, None] + self._outcomes
        entries[:, self._unobserved] = self._cells.size
        return entries.ravel()


class _ListedPlain:
    def __init__(self, cells: Cells, outcomes: Ints) -> None:
        self._cells = cells
        self._shape = cells.shape.states, len(outcomes)
        self._missing = (outcomes == MISSING_OUTCOME).nonzero()[0]
        self._entries, states, queries = cells.in_columns(outcomes)
        self._places = states, queries

    def probabilities(self, numbers: Floats) -> Floats:
        found = np.zeros(self._shape)
        found[self._places] = numbers[self._entries]
        if len(self._missing):
            found[:, self._missing] = 1
        return found

    def counts(self, expected: Floats) -> Floats:
        return sums_by(self._entries, expected[self._places], self._cells.size)


class _Deeper:
    """A table with a history."""

    def __init__(self, cells: Cells, queries: Ints) -> None:
        self._cells = cells
        histories = histories_of(queries, cells)
        self.entries, states, answered = cells.in_every_state(histories, queries[0].clip(0))
        self.places = states, answered
        distinct, self._history_of_query = np.unique(histories, return_inverse=True)
        self._weight_entries, states, answered = cells.in_every_state(
            distinct, cells.shape.outcomes
        )
        self._weight_places = states, answered
        self._weights_shape = cells.shape.states, len(distinct)

    def weights(self, numbers: Floats) -> Floats:
        """State × query. An absent row has weight 1."""
        by_history = np.ones(self._weights_shape)
        by_history[self._weight_places] = numbers[self._weight_entries]
        return by_history.take(self._history_of_query, axis=1)

    def counts(self, listed: Floats, backed_off: Floats) -> Floats:
        """From those of the listed places, and those that each state × query passes on."""
        counts = sums_by(self.entries, listed, self._cells.size)
        by_history = sums_by(self._weight_of_each, backed_off.ravel()).reshape(self._weights_shape)
        counts[self._weight_entries] = by_history[self._weight_places]
        return counts

    @cached_property
    def _weight_of_each(self) -> Ints:
        states, histories = self._weights_shape
        return (np.arange(states)[:, None] * histories + self._history_of_query).ravel()
