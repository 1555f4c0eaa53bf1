"""What a recurrence works on: a block of tokens, a vector for each, and each sequence's score."""

import cython
import numpy as np

from hmmcli.engine.loops.c_types import (
    Flag,
    GivenIndices,
    GivenInts,
    Index,
    Indices,
    Int,
    Ints,
    Real,
    Reals,
)
from hmmcli.engine.loops.semiring import log_zero
from hmmcli.engine.loops.tiles import TiledModel, aligned

# A sequence's status.
POSSIBLE = cython.declare(cython.const[cython.int], 0)  # as far as it has been read
IMPOSSIBLE = cython.declare(cython.const[cython.int], 1)
NEEDS_LOG_SPACE = cython.declare(cython.const[cython.int], 2)

NO_ROW = cython.declare(cython.const[cython.int], -1)  # for a token outside the block

# A trellis begins with two vectors that take turns as the upper bound, then that before the block.
HEAD_VECTORS = cython.declare(cython.const[cython.int], 3)


@cython.final
@cython.cclass
class Block:
    """Consecutive tokens, which t counts from 0. A sequence may begin or end outside them."""

    tokens = cython.declare(object, visibility="readonly")  # a slice of all the tokens
    sequences = cython.declare(object, visibility="readonly")  # a slice: those with tokens here
    rows: GivenInts  # of the evidence, for each of these tokens
    offsets: GivenIndices  # of all the sequences
    has_variants: Flag
    variants: GivenInts  # of the step into each of these tokens, and of that out of the last
    first_token: Index
    first_sequence: Index
    stop_sequence: Index

    def __init__(
        self,
        tokens: slice,
        sequences: slice,
        rows: GivenInts,
        offsets: GivenIndices,
        variants: object,
    ) -> None:
        self.tokens = tokens
        self.sequences = sequences
        self.rows = rows
        self.offsets = offsets
        self.has_variants = variants is not None
        if self.has_variants:
            self.variants = variants
        self.first_token = tokens.start
        self.first_sequence = sequences.start
        self.stop_sequence = sequences.stop


@cython.cfunc
@cython.inline
@cython.nogil
def first_of(block: Block, sequence: Index) -> Index:
    """The t of a sequence's first token, which may be before the block."""
    return block.offsets[sequence] - block.first_token


@cython.cfunc
@cython.inline
@cython.nogil
def last_of(block: Block, sequence: Index) -> Index:
    """The t of its last token, which may be after the block."""
    return block.offsets[sequence + 1] - block.first_token - 1


@cython.cfunc
@cython.inline
@cython.nogil
def first_within(block: Block, sequence: Index) -> Index:
    return max(first_of(block, sequence), 0)


@cython.cfunc
@cython.inline
@cython.nogil
def last_within(block: Block, sequence: Index) -> Index:
    return min(last_of(block, sequence), len(block.rows) - 1)


@cython.cfunc
@cython.inline
@cython.nogil
def row_before(block: Block, t: Index) -> Index:
    return block.rows[t - 1] if t > 0 else NO_ROW


@cython.cfunc
@cython.inline
@cython.nogil
def row_after(block: Block, t: Index) -> Index:
    return block.rows[t + 1] if t + 1 < len(block.rows) else NO_ROW


@cython.cfunc
@cython.inline
@cython.nogil
def variant_into(block: Block, t: Index) -> Index:
    """That of the step into token t: a transition, or the start."""
    return block.variants[t] if block.has_variants else 0


@cython.cfunc
@cython.inline
@cython.nogil
def variant_out_of(block: Block, t: Index) -> Index:
    """That of the step out of token t: a transition, or the end."""
    return variant_into(block, t + 1)


@cython.final
@cython.cclass
class Trellis:
    """α or δ at each token of a block, and what passes from one block to the next."""

    vectors: Reals  # end to end; `vector_at` finds one
    stride: Index
    slot_mask: Index  # all ones, or 1 where two vectors take turns
    shifts: Ints  # the power of two by which α was scaled at each token
    total_shift: Index  # their sum over the sequence so far

    # See `underflow.py`.
    is_bounded: Flag
    upper_bound: Index  # where that vector now starts
    checks_every_token: Flag

    def __init__(
        self, model: TiledModel, tokens: Index, keeps_table: Flag, checks_every_token: Flag
    ) -> None:
        """Without `keeps_table`, only the last two tokens have their vectors."""
        self.stride = model.stride
        self.vectors = aligned((HEAD_VECTORS + (tokens if keeps_table else 1)) * model.stride)
        self.slot_mask = -1 if keeps_table else 1
        self.shifts = np.empty(tokens, np.intc)
        self.total_shift = 0
        self.is_bounded = False
        self.upper_bound = 0
        self.checks_every_token = checks_every_token

    def table(self, block: Block) -> object:
        """Token × state, with the padding and the hub."""
        vectors = self.vectors[vector_at(self, 0) : vector_at(self, len(block.rows))]
        return np.asarray(vectors).reshape(-1, self.stride)

    def shifts_of(self, block: Block) -> object:
        return np.asarray(self.shifts[: len(block.rows)])

    def move_past(self, block: Block) -> None:
        """Makes this block's last vector the one before the next block."""
        copy_vector(self, vector_at(self, len(block.rows) - 1), vector_at(self, -1))

    def checkpoint(self) -> tuple:
        """All that is needed to work out the coming block again."""
        head = np.array(self.vectors[: HEAD_VECTORS * self.stride])
        return head, self.total_shift, self.is_bounded, self.upper_bound

    def restore(self, checkpoint: tuple) -> None:
        head: Reals
        head, self.total_shift, self.is_bounded, self.upper_bound = checkpoint
        self.vectors[: len(head)] = head


@cython.cfunc
@cython.inline
@cython.nogil
def vector_at(trellis: Trellis, t: Index) -> Index:
    """Where token t's vector starts. That before the block is at t = -1."""
    return (HEAD_VECTORS - 1 + ((t + 1) & trellis.slot_mask)) * trellis.stride


@cython.cfunc
@cython.inline
@cython.nogil
def entry_at(trellis: Trellis, t: Index, state: Index) -> Real:
    """αₜ(state), or δₜ(state)."""
    return trellis.vectors[vector_at(trellis, t) + state]


@cython.cfunc
@cython.inline
@cython.nogil
def copy_vector(trellis: Trellis, source: Index, target: Index) -> cython.void:
    state: Index
    for state in range(trellis.stride):
        trellis.vectors[target + state] = trellis.vectors[source + state]


@cython.final
@cython.cclass
class Scores:
    """How each sequence has fared. Threads share it, and each writes only its own sequences."""

    totals: Reals  # log-probabilities
    reached: Indices  # the tokens before a sequence became impossible
    status: Ints

    def __init__(self, totals: Reals, reached: Indices) -> None:
        self.totals = totals
        self.reached = reached
        self.status = np.zeros(len(totals), np.intc)  # POSSIBLE

    def reopen_for_log_space(self) -> list:
        """The sequences that need it. They count as possible again."""
        sequence: Index
        reopened = []
        for sequence in range(len(self.status)):
            if self.status[sequence] == NEEDS_LOG_SPACE:
                self.status[sequence] = POSSIBLE
                self.totals[sequence] = 0
                reopened.append(sequence)
        return reopened


@cython.cfunc
@cython.inline
@cython.nogil
def is_possible(scores: Scores, sequence: Index) -> Flag:
    return scores.status[sequence] == POSSIBLE


@cython.cfunc
@cython.inline
@cython.nogil
def give_up(scores: Scores, sequence: Index, status: Int, reached: Index) -> cython.void:
    scores.status[sequence] = status
    scores.totals[sequence] = log_zero()
    scores.reached[sequence] = reached
