"""The forward algorithm.

α₁(j) = π(j) b(j, o₁)
αₜ(j) = Σᵢ αₜ₋₁(i) a(i, j) · b(j, oₜ)
P     = Σⱼ α_T(j) e(j)

The formula is in `_alpha_step`. `tiles.py` explains strips, tiles and the hub, and `step.py` why
there is a call for each width.
"""

import cython

from hmmcli.engine.loops.c_types import Flag, Index, Int, Real
from hmmcli.engine.loops.scaling import HEADROOM, is_too_small, rescale, scaled_start, unscaled_log
from hmmcli.engine.loops.semiring import LOGS, SCALED, one, times
from hmmcli.engine.loops.step import clear_skipped, fill_hub, sum_over_sources, sum_to_end
from hmmcli.engine.loops.tiles import TiledModel
from hmmcli.engine.loops.trellis import (
    IMPOSSIBLE,
    NEEDS_LOG_SPACE,
    Block,
    Scores,
    Trellis,
    first_of,
    first_within,
    give_up,
    is_possible,
    last_of,
    last_within,
    row_before,
    variant_into,
    vector_at,
)
from hmmcli.engine.loops.underflow import (
    begin_bounds,
    bounds_meet,
    could_underflow,
    needs_bounds_from_start,
    step_both_bounds,
)

# Up to this width a step is so short that finding its variant would add up to a quarter.
NARROW = cython.declare(cython.const[cython.int], 4)


def forward(model: TiledModel, block: Block, trellis: Trellis, scores: Scores) -> None:
    """Fills the trellis with α, and scores the sequences that end in the block."""
    with cython.nogil:
        if model.arithmetic == LOGS:
            _forward(LOGS, 1, model, block, trellis, scores)
        elif model.width == 1:
            _forward(SCALED, 1, model, block, trellis, scores)
        elif model.width == 2:
            _forward(SCALED, 2, model, block, trellis, scores)
        elif model.width == 4:
            _forward(SCALED, 4, model, block, trellis, scores)
        elif model.width == 8:
            _forward(SCALED, 8, model, block, trellis, scores)
        else:
            _forward(SCALED, 32, model, block, trellis, scores)


@cython.cfunc
@cython.inline
@cython.nogil
def _forward(
    arithmetic: Int, width: Index, model: TiledModel, block: Block, trellis: Trellis, scores: Scores
) -> cython.void:
    sequence: Index
    t: Index
    is_high: Flag
    for sequence in range(block.first_sequence, block.stop_sequence):
        if not is_possible(scores, sequence):
            continue
        first: Index = first_of(block, sequence)
        last: Index = last_of(block, sequence)
        if first >= 0:
            trellis.total_shift = HEADROOM
            trellis.is_bounded = needs_bounds_from_start(model)
        for t in range(first_within(block, sequence), last_within(block, sequence) + 1):
            if arithmetic == SCALED and trellis.is_bounded:
                is_high = step_both_bounds(width, model, block, trellis, t, t == first)
                if trellis.checks_every_token and not bounds_meet(model, block, trellis, t):
                    give_up(scores, sequence, NEEDS_LOG_SPACE, t - first)
                    break
            elif width > NARROW or block.has_variants:
                variant: Index = variant_into(block, t)
                is_high = _alpha_step(
                    arithmetic, width, model, variant, block, trellis, t, t == first
                )
            else:  # the only variant, as a constant
                is_high = _alpha_step(arithmetic, width, model, 0, block, trellis, t, t == first)
            trellis.shifts[t] = HEADROOM if t == first else 0
            if not is_high and not rescale(model, trellis, t):
                give_up(scores, sequence, _status_when_lost(arithmetic), t - first)
                break
        if last < len(block.rows) and is_possible(scores, sequence):
            _score_sequence(model, block, trellis, scores, sequence)


@cython.cfunc
@cython.inline
@cython.nogil
def _alpha_step(
    arithmetic: Int,
    width: Index,
    model: TiledModel,
    variant: Index,
    block: Block,
    trellis: Trellis,
    t: Index,
    is_first: Flag,
) -> Flag:
    """αₜ from αₜ₋₁. True if its peak is still above 1, and so needs no rescaling."""
    tile: Index
    k: Index
    alpha = cython.declare(cython.double[32])
    is_high: Int = False
    is_low: Int = False
    row: Index = block.rows[t]
    before: Index = vector_at(trellis, t - 1)
    now: Index = vector_at(trellis, t)
    clear_skipped(arithmetic, width, model, row, trellis.vectors, now)
    for tile in range(model.evidence.first[row], model.evidence.first[row + 1]):
        strip: Index = model.evidence.index[tile]
        if is_first:
            scaled_start(arithmetic, width, model, variant, strip, alpha)
        else:
            sum_over_sources(
                arithmetic,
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
            b: Real = model.evidence.values[tile * width + k]
            alpha[k] = times(arithmetic, alpha[k], b)
            is_high |= alpha[k] > one(arithmetic)
            is_low |= could_underflow(model, alpha[k])
        for k in range(width):
            trellis.vectors[now + strip * width + k] = alpha[k]
    fill_hub(model, model.ahead, row, trellis.vectors, now)
    if arithmetic == SCALED and is_low:
        begin_bounds(trellis, t)
    return is_high


@cython.cfunc
@cython.nogil
def _score_sequence(
    model: TiledModel, block: Block, trellis: Trellis, scores: Scores, sequence: Index
) -> cython.void:
    """log P, from α at the last token."""
    last: Index = last_of(block, sequence)
    length: Index = last + 1 - first_of(block, sequence)
    now: Index = vector_at(trellis, last)
    total: Real = sum_to_end(model, block, last, trellis.vectors, now)
    if is_too_small(model.arithmetic, total):
        give_up(scores, sequence, _status_when_lost(model.arithmetic), length)
    elif trellis.is_bounded and not bounds_meet(model, block, trellis, last):
        give_up(scores, sequence, NEEDS_LOG_SPACE, length)
    else:
        scores.totals[sequence] = unscaled_log(model.arithmetic, total, trellis.total_shift)


@cython.cfunc
@cython.inline
@cython.nogil
def _status_when_lost(arithmetic: Int) -> Int:
    """Only logarithms can tell an impossible sequence from a very unlikely one."""
    return NEEDS_LOG_SPACE if arithmetic == SCALED else IMPOSSIBLE
