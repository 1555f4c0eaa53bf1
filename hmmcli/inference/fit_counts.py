"""Counts of symbols by position, and of pairs of neighbours: observed, and expected by a model.

What a model expects before it has seen any symbol is an E-step in which every token is missing.
Its Σγ by position and its Σξ count states, and the emissions turn those into counts of symbols.
"""

from typing import NamedTuple

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Flags, Floats, Ints, distinct_pairs, index_type, look_up, ranges, sums_by
from hmmcli.data.encoding import Encoded
from hmmcli.engine.forward import forward
from hmmcli.engine.posteriors import expected_counts
from hmmcli.engine.problem import Chain, Evidence, Problem, RowSequences, Variants
from hmmcli.errors import UserError, counted
from hmmcli.model.lookup import IMPOSSIBLE_OUTCOME, MISSING_OUTCOME

_UNCHECKED = limits.FIT_POSITIONS  # the position of a gap, or of a token past those checked


class SymbolCounts(NamedTuple):
    """Of one channel. After its outcomes comes one more, for tokens that the model lacks."""

    by_position: Floats  # position × outcome
    by_pair: Floats  # outcome before × outcome

    @classmethod
    def of_nothing(cls, outcomes: int) -> "SymbolCounts":
        width = outcomes + 1
        return cls(np.zeros((limits.FIT_POSITIONS, width)), np.zeros((width, width)))

    def plus(self, other: "SymbolCounts") -> "SymbolCounts":
        return SymbolCounts(self.by_position + other.by_position, self.by_pair + other.by_pair)


class ChannelTokens:
    """One channel of a batch, and which of its tokens and pairs count. No weight may be 0."""

    def __init__(self, encoded: Encoded, channel: int) -> None:
        self._encoded = encoded
        self._channel = encoded.model.channels[channel]
        self._sequences = encoded.observations.sequences
        self._width = self._channel.outcomes + 1
        of_row = encoded.observations.outcomes[channel][0]
        columns = np.where(of_row == IMPOSSIBLE_OUTCOME, self._channel.outcomes, of_row.clip(0))
        self._outcomes = look_up(columns.astype(index_type(self._width)), self._sequences.rows)

        is_observed = look_up(of_row != MISSING_OUTCOME, self._sequences.rows)
        self._positions = _positions(self._sequences)
        self._positions[~is_observed] = _UNCHECKED
        self._ends_pair = is_observed & np.roll(is_observed, 1)
        self._ends_pair[self._sequences.offsets[:-1]] = False

    def observed(self) -> SymbolCounts:
        before = np.roll(self._outcomes, 1)
        return SymbolCounts(
            self._cross_table(self._positions, limits.FIT_POSITIONS, self._positions != _UNCHECKED),
            self._cross_table(before, self._width, self._ends_pair),
        )

    def _cross_table(self, givens: Ints, height: int, is_counted: Flags) -> Floats:
        batch = self._encoded.batch
        cells = givens[is_counted].astype(np.int32) * self._width + self._outcomes[is_counted]
        weights = None if batch.weights is None else batch.weights.repeat(batch.lengths)[is_counted]
        counts = np.bincount(cells, weights, minlength=height * self._width)
        return counts.reshape(height, self._width).astype(np.float64)

    def expected(self, problem: Problem) -> SymbolCounts:
        """`problem` is the batch's own, and lends its chain and its covariates."""
        blind, position_of_row, is_variant_counted = self._without_symbols(problem)
        counts = expected_counts(blind, self._encoded.batch.counts)
        if counts.log_likelihood == -np.inf:
            raise self._impossible_length_error(blind)

        emissions = np.pad(self._channel.emissions, ((0, 0), (0, 1)))
        states = len(emissions)
        gamma = np.array([sums_by(position_of_row, row, _UNCHECKED + 1) for row in counts.rows])
        chain = blind.chain
        by_transition = np.atleast_2d(counts.transitions)[is_variant_counted].sum(axis=0)
        moves = chain.owners[chain.sources].astype(np.int64) * states + chain.owners[chain.targets]
        xi = sums_by(moves, by_transition, states**2).reshape(states, states)
        return SymbolCounts(gamma[:, :_UNCHECKED].T @ emissions, emissions.T @ xi @ emissions)

    def _without_symbols(self, problem: Problem) -> tuple[Problem, Ints, Flags]:
        """The problem with every token missing; each row's position; which variants' ξ counts.

        The engine sums γ by row and ξ by variant. So each position has rows of its own, and the
        steps into and out of a gap have variants of their own, though with the same numbers.
        """
        chain = _with_every_transition_listed(problem.chain)
        tilts = problem.variants
        if tilts is None:
            tilts = Variants(np.zeros(1, np.uint8), chain.start[None], chain.transitions[None])
            patterns = np.zeros(len(self._positions), np.uint8)
        else:
            of_row = tilts.of_row.astype(index_type(len(tilts.start)))
            patterns = look_up(of_row, self._sequences.rows)
        is_counted = self._ends_pair.copy()
        is_counted[self._sequences.offsets[:-1]] = True  # no step leads there, so either will do
        pattern_of_variant, counted_of_variant, chosen = distinct_pairs(
            patterns, len(tilts.start), is_counted.view(np.uint8), 2
        )
        variant_of_row, position_of_row, rows = distinct_pairs(
            chosen, len(pattern_of_variant), self._positions, _UNCHECKED + 1
        )

        states = len(self._encoded.model.states)
        remedy = "Round the covariates, or use fewer sequences."
        limits.check_numbers(states * len(position_of_row), "the check of fit", remedy)
        evidence = Evidence(np.ones((states, len(position_of_row))))
        variants = None
        if problem.variants is not None or len(pattern_of_variant) > 1:
            start = tilts.start[pattern_of_variant]
            variants = Variants(variant_of_row, start, tilts.transitions[pattern_of_variant])
        sequences = RowSequences(rows, self._sequences.offsets)
        blind = Problem(chain, evidence, sequences, problem.jobs, variants)
        return blind, position_of_row, counted_of_variant == 1

    def _impossible_length_error(self, blind: Problem) -> UserError:
        batch = self._encoded.batch
        index = int(forward(blind).totals.argmin())
        length = counted(int(batch.lengths[index]), "token")
        problem = f"sequence {batch.ids[index]} has {length}, a length that the model never gives"
        remedy = "Leave it out, or change the model's end probabilities."
        return UserError(problem, remedy, batch.where(int(batch.offsets[index])))


def _positions(sequences: RowSequences) -> Ints:
    """Each token's, from 0."""
    positions = np.full(len(sequences.rows), _UNCHECKED, index_type(_UNCHECKED + 1))
    lengths = np.minimum(sequences.lengths, limits.FIT_POSITIONS)
    positions[ranges(sequences.offsets[:-1], lengths)] = ranges(np.zeros_like(lengths), lengths)
    return positions


def _with_every_transition_listed(chain: Chain) -> Chain:
    """The count of a step through the hub does not say where it led."""
    if not chain.topology.has_hub:
        return chain
    return Chain.dense(chain.start, chain.matrix(), chain.end)
