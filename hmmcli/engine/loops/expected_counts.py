"""The E-step of Baum-Welch: a backward pass that adds up γ and ξ.

γₜ(i)    = αₜ(i) βₜ(i) / P
ξₜ(i, j) = αₜ(i) a(i, j) b(j, oₜ₊₁) βₜ₊₁(j) / P

As in `backward.py`, β already holds the division by P.
"""

import cython
import numpy as np

from hmmcli.engine.loops.backward import (
    Onward,
    beta_step,
    keep_onward,
    last_beta,
    load_alpha,
    scale_at,
    turn_back,
    weight_over_total,
)
from hmmcli.engine.loops.c_types import GivenReals, Index, Int, Lanes, Real, Reals
from hmmcli.engine.loops.semiring import LOGS, SCALED, as_probability, plus, times, zero
from hmmcli.engine.loops.step import Visits, add_tile, fill_hub, plan_visits, visited_tile
from hmmcli.engine.loops.tiles import Direction, TiledModel, aligned_zeros, offset_of
from hmmcli.engine.loops.trellis import (
    Block,
    Scores,
    Trellis,
    first_of,
    first_within,
    is_possible,
    last_of,
    last_within,
    row_after,
    variant_into,
    variant_out_of,
)


@cython.final
@cython.cclass
class Counts:
    """Four sums, which lie in this order in the one array `numbers`."""

    numbers = cython.declare(object, visibility="readonly")
    transitions: Reals  # Σ ξ, as the reversed chain's tiles lie, for each variant
    start: Reals  # Σ γ at the first tokens, for each variant
    end: Reals  # Σ γ at the last tokens
    rows: Reals  # Σ γ, as the evidence's tiles lie

    weights: GivenReals  # how often each sequence counts
    boost: Real  # a factor on every weight, which the caller divides out again

    def __init__(
        self, model: TiledModel, behind: Direction, weights: GivenReals, boost: Real
    ) -> None:
        start: Index = behind.variants * behind.in_tiles
        end: Index = start + behind.variants * model.size
        rows: Index = end + model.size
        numbers: Reals = aligned_zeros(rows + len(model.evidence.values))
        self.numbers = np.asarray(numbers)
        self.transitions = numbers[:start]
        self.start = numbers[start:end]
        self.end = numbers[end:rows]
        self.rows = numbers[rows:]
        self.weights = weights
        self.boost = boost


def expected_counts(
    model: TiledModel,
    block: Block,
    trellis: Trellis,
    scores: Scores,
    onward: Onward,
    counts: Counts,
) -> None:
    """Adds the block's γ and ξ to the counts. The trellis holds its α."""
    with cython.nogil:
        if model.arithmetic == LOGS:
            _expected_counts(LOGS, 1, model, block, trellis, scores, onward, counts)
        elif model.width == 1:
            _expected_counts(SCALED, 1, model, block, trellis, scores, onward, counts)
        elif model.width == 2:
            _expected_counts(SCALED, 2, model, block, trellis, scores, onward, counts)
        elif model.width == 4:
            _expected_counts(SCALED, 4, model, block, trellis, scores, onward, counts)
        elif model.width == 8:
            _expected_counts(SCALED, 8, model, block, trellis, scores, onward, counts)
        else:
            _expected_counts(SCALED, 32, model, block, trellis, scores, onward, counts)


@cython.cfunc
@cython.inline
@cython.nogil
def _expected_counts(
    arithmetic: Int,
    width: Index,
    model: TiledModel,
    block: Block,
    trellis: Trellis,
    scores: Scores,
    onward: Onward,
    counts: Counts,
) -> cython.void:
    sequence: Index
    t: Index
    tile: Index
    alpha = cython.declare(cython.double[32])
    beta = cython.declare(cython.double[32])
    for sequence in range(block.stop_sequence - 1, block.first_sequence - 1, -1):
        if not is_possible(scores, sequence):
            continue
        first: Index = first_of(block, sequence)
        last: Index = last_of(block, sequence)
        weight: Real = counts.boost * counts.weights[sequence]
        share: Real = weight_over_total(model, block, trellis, last, weight)
        for t in range(last_within(block, sequence), first_within(block, sequence) - 1, -1):
            row: Index = block.rows[t]
            next_row: Index = row_after(block, t)
            variant: Index = variant_out_of(block, t)
            scale: Real = scale_at(arithmetic, trellis, t, t == first)
            turn_back(arithmetic, width, model, onward, row)
            for tile in range(model.evidence.first[row], model.evidence.first[row + 1]):
                strip: Index = model.evidence.index[tile]
                load_alpha(width, trellis, t, strip, alpha)
                if t == last:
                    last_beta(arithmetic, width, onward, strip, share, beta)
                    _count_gamma(arithmetic, width, alpha, beta, counts.end, strip)
                else:
                    _beta_step_counting(
                        arithmetic,
                        width,
                        model,
                        onward,
                        variant,
                        strip,
                        next_row,
                        alpha,
                        beta,
                        counts,
                    )
                keep_onward(arithmetic, width, model, onward, tile, scale, alpha, beta)
                _count_gamma(arithmetic, width, alpha, beta, counts.rows, tile)
                if t == first:
                    first_strip: Index = variant_into(block, t) * (model.size // width)
                    _count_gamma(arithmetic, width, alpha, beta, counts.start, first_strip + strip)
            fill_hub(model, onward.behind, row, onward.vectors, onward.now)


@cython.cfunc
@cython.inline
@cython.nogil
def _count_gamma(
    arithmetic: Int, width: Index, alpha: Lanes, beta: Lanes, sums: Reals, tile: Index
) -> cython.void:
    """γₜ(i) = αₜ(i) βₜ(i), for each i of a strip."""
    k: Index
    for k in range(width):
        gamma: Real = times(arithmetic, alpha[k], beta[k])
        sums[tile * width + k] += as_probability(arithmetic, gamma)


@cython.cfunc
@cython.inline
@cython.nogil
def _beta_step_counting(
    arithmetic: Int,
    width: Index,
    model: TiledModel,
    onward: Onward,
    variant: Index,
    strip: Index,
    next_row: Index,
    alpha: Lanes,
    beta: Lanes,
    counts: Counts,
) -> cython.void:
    """`beta_step`, and ξ for each transition that it goes through."""
    visit: Index
    tile: Index
    k: Index
    offset: Index = offset_of(onward.behind, variant)
    visits: Visits = plan_visits(width, onward.behind, model.evidence, strip, next_row)
    if width == 1:
        beta_step(arithmetic, width, model, onward, variant, strip, next_row, beta)
        for visit in range(visits.count):
            tile = visited_tile(visits, model.evidence, visit)
            _count_xi(arithmetic, width, onward, offset, tile, alpha, counts)
        return

    # The sum is taken here as `step.py` takes it, since a second pass for ξ costs up to 15%.
    odd_sums = cython.declare(cython.double[32])
    for k in range(width):
        beta[k] = zero(arithmetic)
        odd_sums[k] = zero(arithmetic)
    for tile in range(visits.first_tile, visits.first_tile + visits.count, 2):
        add_tile(
            arithmetic, width, onward.behind.transitions, offset, tile, _b_beta(onward, tile), beta
        )
        _count_xi(arithmetic, width, onward, offset, tile, alpha, counts)
        add_tile(
            arithmetic,
            width,
            onward.behind.transitions,
            offset,
            tile + 1,
            _b_beta(onward, tile + 1),
            odd_sums,
        )
        _count_xi(arithmetic, width, onward, offset, tile + 1, alpha, counts)
    for k in range(width):
        beta[k] = plus(arithmetic, beta[k], odd_sums[k])


@cython.cfunc
@cython.inline
@cython.nogil
def _count_xi(
    arithmetic: Int,
    width: Index,
    onward: Onward,
    offset: Index,
    tile: Index,
    alpha: Lanes,
    counts: Counts,
) -> cython.void:
    """ξₜ(i, j) = αₜ(i) · a(i, j) · b(j, oₜ₊₁) βₜ₊₁(j), for a tile's j and each i of its strip."""
    k: Index
    xi = cython.declare(cython.double[32])
    b_beta: Real = _b_beta(onward, tile)
    for k in range(width):
        a: Real = onward.behind.transitions.values[offset + tile * width + k]
        xi[k] = times(arithmetic, alpha[k], times(arithmetic, b_beta, a))
    for k in range(width):  # a loop of its own, or the compiler must fear that it changes a
        counts.transitions[offset + tile * width + k] += as_probability(arithmetic, xi[k])


@cython.cfunc
@cython.inline
@cython.nogil
def _b_beta(onward: Onward, tile: Index) -> Real:
    """b(j, oₜ₊₁) βₜ₊₁(j), for the state j that a tile's transitions lead to."""
    return onward.vectors[onward.later + onward.behind.transitions.index[tile]]
