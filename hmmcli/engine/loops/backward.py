"""The backward algorithm, and the posteriors.

β_T(i) = e(i)
βₜ(i)  = Σⱼ a(i, j) b(j, oₜ₊₁) βₜ₊₁(j)
γₜ(i)  = αₜ(i) βₜ(i) / P

β is divided by P from the first, and undoes α's scaling as it goes, so that γ is simply αβ.
The formula for β is in `beta_step`.
"""

import cython
from cython.cimports.libc.math import log

from hmmcli.engine.loops.c_types import Flag, Index, Int, Lanes, Real, Reals
from hmmcli.engine.loops.semiring import LOGS, SCALED, one, power_of_two, times, zero
from hmmcli.engine.loops.step import clear_skipped, fill_hub, sum_over_sources, sum_to_end
from hmmcli.engine.loops.tiles import Direction, TiledModel, aligned_zeros
from hmmcli.engine.loops.trellis import (
    Block,
    Scores,
    Trellis,
    entry_at,
    first_of,
    first_within,
    is_possible,
    last_of,
    last_within,
    row_after,
    variant_out_of,
    vector_at,
)
from hmmcli.engine.loops.underflow import TINY


@cython.final
@cython.cclass
class Onward:
    """b(j, oₜ) βₜ(j): the probability of the tokens from t on. Two vectors take turns at it."""

    behind: Direction  # the chain, reversed
    vectors: Reals
    now: Index  # where token t's vector starts
    later: Index  # and that of t + 1

    def __init__(self, model: TiledModel, behind: Direction) -> None:
        self.behind = behind
        self.vectors = aligned_zeros(2 * model.stride)
        self.now = 0
        self.later = model.stride


def posteriors(
    model: TiledModel, block: Block, trellis: Trellis, scores: Scores, onward: Onward
) -> None:
    """Turns the trellis's α into γ, which is 0 throughout a sequence that was given up."""
    with cython.nogil:
        if model.arithmetic == LOGS:
            _posteriors(LOGS, 1, model, block, trellis, scores, onward)
        elif model.width == 1:
            _posteriors(SCALED, 1, model, block, trellis, scores, onward)
        elif model.width == 2:
            _posteriors(SCALED, 2, model, block, trellis, scores, onward)
        elif model.width == 4:
            _posteriors(SCALED, 4, model, block, trellis, scores, onward)
        elif model.width == 8:
            _posteriors(SCALED, 8, model, block, trellis, scores, onward)
        else:
            _posteriors(SCALED, 32, model, block, trellis, scores, onward)


@cython.cfunc
@cython.inline
@cython.nogil
def _posteriors(
    arithmetic: Int,
    width: Index,
    model: TiledModel,
    block: Block,
    trellis: Trellis,
    scores: Scores,
    onward: Onward,
) -> cython.void:
    sequence: Index
    t: Index
    tile: Index
    k: Index
    alpha = cython.declare(cython.double[32])
    beta = cython.declare(cython.double[32])
    for sequence in range(block.stop_sequence - 1, block.first_sequence - 1, -1):
        if not is_possible(scores, sequence):
            _clear_sequence(model, block, trellis, sequence)
            continue
        first: Index = first_of(block, sequence)
        last: Index = last_of(block, sequence)
        share: Real = weight_over_total(model, block, trellis, last, 1.0)
        for t in range(last_within(block, sequence), first_within(block, sequence) - 1, -1):
            row: Index = block.rows[t]
            variant: Index = variant_out_of(block, t)
            now: Index = vector_at(trellis, t)
            scale: Real = scale_at(arithmetic, trellis, t, t == first)
            turn_back(arithmetic, width, model, onward, row)
            for tile in range(model.evidence.first[row], model.evidence.first[row + 1]):
                strip: Index = model.evidence.index[tile]
                load_alpha(width, trellis, t, strip, alpha)
                if t == last:
                    last_beta(arithmetic, width, onward, strip, share, beta)
                else:
                    beta_step(
                        arithmetic, width, model, onward, variant, strip, row_after(block, t), beta
                    )
                keep_onward(arithmetic, width, model, onward, tile, scale, alpha, beta)
                for k in range(width):
                    gamma: Real = times(arithmetic, alpha[k], beta[k])
                    trellis.vectors[now + strip * width + k] = min(gamma, one(arithmetic))
            fill_hub(model, onward.behind, row, onward.vectors, onward.now)


@cython.cfunc
@cython.inline
@cython.nogil
def last_beta(
    arithmetic: Int, width: Index, onward: Onward, strip: Index, share: Real, beta: Lanes
) -> cython.void:
    """β_T(i) = e(i), times the sequence's `weight_over_total`. Every variant has the same e."""
    k: Index
    for k in range(width):
        beta[k] = times(arithmetic, onward.behind.initial[strip * width + k], share)


@cython.cfunc
@cython.inline
@cython.nogil
def beta_step(
    arithmetic: Int,
    width: Index,
    model: TiledModel,
    onward: Onward,
    variant: Index,
    strip: Index,
    next_row: Index,
    beta: Lanes,
) -> cython.void:
    """βₜ(i) = Σⱼ a(i, j) · b(j, oₜ₊₁) βₜ₊₁(j)."""
    sum_over_sources(
        arithmetic,
        width,
        onward.behind,
        variant,
        model.evidence,
        strip,
        onward.vectors,
        onward.later,
        next_row,
        beta,
    )


@cython.cfunc
@cython.inline
@cython.nogil
def keep_onward(
    arithmetic: Int,
    width: Index,
    model: TiledModel,
    onward: Onward,
    tile: Index,
    scale: Real,
    alpha: Lanes,
    beta: Lanes,
) -> cython.void:
    """Stores b(j, oₜ) βₜ(j) for one tile of the evidence, for the step to t - 1."""
    k: Index
    products = cython.declare(cython.double[32])
    strip: Index = model.evidence.index[tile]
    for k in range(width):
        b: Real = times(arithmetic, model.evidence.values[tile * width + k], scale)
        b = b if alpha[k] > zero(arithmetic) else zero(arithmetic)  # else nothing would bound β
        products[k] = times(arithmetic, beta[k], b)
        if arithmetic == SCALED and products[k] < TINY:
            products[k] = 0
    for k in range(width):
        onward.vectors[onward.now + strip * width + k] = products[k]


@cython.cfunc
@cython.inline
@cython.nogil
def turn_back(
    arithmetic: Int, width: Index, model: TiledModel, onward: Onward, row: Index
) -> cython.void:
    """Moves to the token before, which has this row."""
    onward.now, onward.later = onward.later, onward.now
    clear_skipped(arithmetic, width, model, row, onward.vectors, onward.now)


@cython.cfunc
@cython.inline
@cython.nogil
def load_alpha(width: Index, trellis: Trellis, t: Index, strip: Index, alpha: Lanes) -> cython.void:
    k: Index
    for k in range(width):
        alpha[k] = entry_at(trellis, t, strip * width + k)


@cython.cfunc
@cython.inline
@cython.nogil
def scale_at(arithmetic: Int, trellis: Trellis, t: Index, is_first: Flag) -> Real:
    """What α was multiplied by on its way from t - 1 to t."""
    return power_of_two(arithmetic, 0 if is_first else trellis.shifts[t])


@cython.cfunc
@cython.inline
@cython.nogil
def weight_over_total(
    model: TiledModel, block: Block, trellis: Trellis, last: Index, weight: Real
) -> Real:
    """weight / P, in α's scale at a sequence's last token. Unused if that is in a later block."""
    if last >= len(block.rows):
        return 0
    now: Index = vector_at(trellis, last)
    total: Real = sum_to_end(model, block, last, trellis.vectors, now)
    return weight / total if model.arithmetic == SCALED else log(weight) - total


@cython.cfunc
@cython.nogil
def _clear_sequence(
    model: TiledModel, block: Block, trellis: Trellis, sequence: Index
) -> cython.void:
    t: Index
    state: Index
    for t in range(first_within(block, sequence), last_within(block, sequence) + 1):
        for state in range(model.size):
            trellis.vectors[vector_at(trellis, t) + state] = zero(model.arithmetic)
