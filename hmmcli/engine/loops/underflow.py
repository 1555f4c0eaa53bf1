"""Tells whether scaled probabilities have lost anything that matters.

Rescaling protects a vector's peak, and not its small entries. Once one of those is so low that it
could underflow, α becomes a lower bound, and an upper bound runs beside it. Unless the two end up
the same, the sequence needs log space.
"""

import cython

from hmmcli.engine.loops.c_types import Flag, Index, Int, Real
from hmmcli.engine.loops.scaling import scaled_start
from hmmcli.engine.loops.semiring import SCALED
from hmmcli.engine.loops.step import clear_skipped, fill_hub, sum_over_sources, sum_to_end
from hmmcli.engine.loops.tiles import TiledModel
from hmmcli.engine.loops.trellis import (
    Block,
    Trellis,
    copy_vector,
    row_before,
    variant_into,
    vector_at,
)

TINY = cython.declare(cython.const[cython.double], 1e-300)  # it stands for any less, too
SAME_WITHIN = cython.declare(cython.const[cython.double], 1e-12)

# What becomes of an entry under TINY.
ROUND_DOWN = cython.declare(cython.const[cython.int], 0)
ROUND_UP = cython.declare(cython.const[cython.int], 1)


@cython.cfunc
@cython.inline
@cython.nogil
def could_underflow(model: TiledModel, entry: Real) -> Flag:
    return (entry > 0) & (entry < model.low)


@cython.cfunc
@cython.inline
@cython.nogil
def needs_bounds_from_start(model: TiledModel) -> Flag:
    return model.low >= 1


@cython.cfunc
@cython.inline
@cython.nogil
def begin_bounds(trellis: Trellis, t: Index) -> cython.void:
    """Nothing has been lost yet, so both bounds start from αₜ."""
    trellis.is_bounded = True
    copy_vector(trellis, vector_at(trellis, t), trellis.upper_bound)


@cython.cfunc
@cython.inline
@cython.nogil
def step_both_bounds(
    width: Index, model: TiledModel, block: Block, trellis: Trellis, t: Index, is_first: Flag
) -> Flag:
    """The forward step, twice. True if the lower bound's peak is still above 1."""
    before: Index = vector_at(trellis, t - 1)
    now: Index = vector_at(trellis, t)
    is_high: Flag = _step_bound(ROUND_DOWN, width, model, block, trellis, t, is_first, before, now)
    before = trellis.upper_bound
    now = trellis.stride - before  # the other of its two vectors
    _step_bound(ROUND_UP, width, model, block, trellis, t, is_first, before, now)
    trellis.upper_bound = now
    return is_high


@cython.cfunc
@cython.inline
@cython.nogil
def _step_bound(
    rounding: Int,
    width: Index,
    model: TiledModel,
    block: Block,
    trellis: Trellis,
    t: Index,
    is_first: Flag,
    before: Index,
    now: Index,
) -> Flag:
    tile: Index
    k: Index
    alpha = cython.declare(cython.double[32])
    is_high: Int = False
    row: Index = block.rows[t]
    variant: Index = variant_into(block, t)
    clear_skipped(SCALED, width, model, row, trellis.vectors, now)
    for tile in range(model.evidence.first[row], model.evidence.first[row + 1]):
        strip: Index = model.evidence.index[tile]
        if is_first:
            scaled_start(SCALED, width, model, variant, strip, alpha)
        else:
            sum_over_sources(
                SCALED,
                width,
                model.ahead,
                variant,
                model.evidence,
                strip,
                trellis.vectors,
                before,
                row_before(block, t),
                alpha,
            )
        for k in range(width):
            alpha[k] = _rounded_product(rounding, alpha[k], model.evidence.values[tile * width + k])
            is_high |= alpha[k] > 1
        for k in range(width):
            trellis.vectors[now + strip * width + k] = alpha[k]
    fill_hub(model, model.ahead, row, trellis.vectors, now)
    return is_high


@cython.cfunc
@cython.inline
@cython.nogil
def _rounded_product(rounding: Int, arriving: Real, b: Real) -> Real:
    product: Real
    if rounding == ROUND_UP:
        product = arriving * b
        return product + (TINY if b > 0 else 0.0)
    product = arriving * (b if b > TINY else 0.0)
    return product if product > TINY else 0.0


@cython.cfunc
@cython.nogil
def bounds_meet(model: TiledModel, block: Block, trellis: Trellis, t: Index) -> Flag:
    """Whether both give the same probability, were the sequence to end at t."""
    now: Index = vector_at(trellis, t)
    lower: Real = sum_to_end(model, block, t, trellis.vectors, now)
    upper: Real = sum_to_end(model, block, t, trellis.vectors, trellis.upper_bound)
    return upper <= lower * (1 + SAME_WITHIN)
