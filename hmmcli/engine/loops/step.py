"""The sum over transitions, Σᵢ v(i) a(i, j), which α, β and δ all share.

`arithmetic` and `width` are constants by the time that the compiler has inlined a function, and it
turns each loop over `k`, the states of a strip, into vector instructions. To make them constants,
each recurrence's entry point calls its loop once for each width.
"""

import cython
from cython.cimports.libc.math import exp, log

from hmmcli.engine.loops.c_types import Flag, Index, Int, Lanes, Real, Reals
from hmmcli.engine.loops.semiring import LOGS, MAX_PLUS, NEGLIGIBLE, plus, plus_product, zero
from hmmcli.engine.loops.tiles import Direction, TiledModel, Tiles, offset_of
from hmmcli.engine.loops.trellis import NO_ROW, Block, variant_out_of

# The tiles of transitions that one strip's sum goes through. `plan_visits` chooses them.
Visits = cython.struct(first_tile=Index, count=Index, only_emitters=Flag, first_emitter=Index)


@cython.cfunc
@cython.inline
@cython.nogil
def sum_over_sources(
    arithmetic: Int,
    width: Index,
    direction: Direction,
    variant: Index,
    evidence: Tiles,
    strip: Index,
    vectors: Reals,
    v: Index,
    row_of_v: Index,
    sums: Lanes,
) -> cython.void:
    """Σᵢ v(i) a(i, j) for each j of a strip, where v is the vector that starts at `vectors[v]`."""
    offset: Index = offset_of(direction, variant)
    if width > 1:
        _sum_for_strip(arithmetic, width, direction.transitions, offset, strip, vectors, v, sums)
        return
    visits: Visits = plan_visits(width, direction, evidence, strip, row_of_v)
    if arithmetic == LOGS:
        sums[0] = _log_sum_for_state(direction.transitions, offset, evidence, visits, vectors, v)
    else:
        sums[0] = _sum_for_state(
            arithmetic, direction.transitions, offset, evidence, visits, vectors, v
        )


@cython.cfunc
@cython.inline
@cython.nogil
def _sum_for_strip(
    arithmetic: Int,
    width: Index,
    a: Tiles,
    offset: Index,
    strip: Index,
    vectors: Reals,
    v: Index,
    sums: Lanes,
) -> cython.void:
    """Tiles come in pairs, with a sum for each, so that an addition need not wait for the last."""
    tile: Index
    k: Index
    odd_sums = cython.declare(cython.double[32])
    for k in range(width):
        sums[k] = zero(arithmetic)
        odd_sums[k] = zero(arithmetic)
    for tile in range(a.first[strip], a.first[strip + 1], 2):
        add_tile(arithmetic, width, a, offset, tile, vectors[v + a.index[tile]], sums)
        add_tile(arithmetic, width, a, offset, tile + 1, vectors[v + a.index[tile + 1]], odd_sums)
    for k in range(width):
        sums[k] = plus(arithmetic, sums[k], odd_sums[k])


@cython.cfunc
@cython.inline
@cython.nogil
def add_tile(
    arithmetic: Int, width: Index, a: Tiles, offset: Index, tile: Index, source: Real, sums: Lanes
) -> cython.void:
    k: Index
    for k in range(width):
        sums[k] = plus_product(arithmetic, sums[k], source, a.values[offset + tile * width + k])


@cython.cfunc
@cython.inline
@cython.nogil
def _sum_for_state(
    arithmetic: Int,
    a: Tiles,
    offset: Index,
    evidence: Tiles,
    visits: Visits,
    vectors: Reals,
    v: Index,
) -> Real:
    visit: Index
    total: Real = zero(arithmetic)
    for visit in range(visits.count):
        tile: Index = visited_tile(visits, evidence, visit)
        total = plus_product(arithmetic, total, vectors[v + a.index[tile]], a.values[offset + tile])
    return total


@cython.cfunc
@cython.inline
@cython.nogil
def _log_sum_for_state(
    a: Tiles, offset: Index, evidence: Tiles, visits: Visits, vectors: Reals, v: Index
) -> Real:
    """The greatest term comes first, and then the others in proportion to it."""
    visit: Index
    peak: Real = _sum_for_state(MAX_PLUS, a, offset, evidence, visits, vectors, v)
    total: Real = 0
    for visit in range(visits.count):
        tile: Index = visited_tile(visits, evidence, visit)
        term: Real = vectors[v + a.index[tile]] + a.values[offset + tile]
        if term > peak - NEGLIGIBLE:
            total += exp(term - peak)
    return peak + log(total) if total > 1 else peak


@cython.cfunc
@cython.inline
@cython.nogil
def plan_visits(
    width: Index, direction: Direction, evidence: Tiles, strip: Index, row: Index
) -> Visits:
    """The sources of a strip that are worth a visit, when the sources have emitted `row`."""
    visits = cython.declare(Visits)
    visits.first_tile = direction.transitions.first[strip]
    visits.count = direction.transitions.first[strip + 1] - visits.first_tile
    visits.first_emitter = 0
    # Where all sources are listed, those that can emit the row can be picked out by number.
    visits.only_emitters = width == 1 and direction.is_complete and row != NO_ROW
    if visits.only_emitters:
        visits.first_emitter = evidence.first[row]
        visits.count = evidence.first[row + 1] - visits.first_emitter
    return visits


@cython.cfunc
@cython.inline
@cython.nogil
def visited_tile(visits: Visits, evidence: Tiles, visit: Index) -> Index:
    if visits.only_emitters:
        return visits.first_tile + evidence.index[visits.first_emitter + visit]
    return visits.first_tile + visit


@cython.cfunc
@cython.inline
@cython.nogil
def clear_skipped(
    arithmetic: Int, width: Index, model: TiledModel, row: Index, vectors: Reals, v: Index
) -> cython.void:
    """Zeroes a vector if some strips cannot emit the row, since a step will not write those."""
    state: Index
    if (model.evidence.first[row + 1] - model.evidence.first[row]) * width < model.size:
        for state in range(model.size):
            vectors[v + state] = zero(arithmetic)


@cython.cfunc
@cython.inline
@cython.nogil
def fill_hub(
    model: TiledModel, direction: Direction, row: Index, vectors: Reals, v: Index
) -> cython.void:
    """Gathers what backs off from a vector's states, for the next step to hand on."""
    if direction.has_hub:
        vectors[v + model.size] = weighted_sum(model, row, vectors, v, direction.to_hub, 0)


@cython.cfunc
@cython.inline
@cython.nogil
def sum_to_end(model: TiledModel, block: Block, t: Index, vectors: Reals, v: Index) -> Real:
    """Σⱼ v(j) e(j), where v is a vector of token t."""
    final: Index = variant_out_of(block, t) * model.size
    return weighted_sum(model, block.rows[t], vectors, v, model.ahead.final, final)


@cython.cfunc
@cython.nogil
def weighted_sum(
    model: TiledModel, row: Index, vectors: Reals, v: Index, weights: Reals, w: Index
) -> Real:
    """Σⱼ v(j) w(j), over the states that can emit the row. w starts at `weights[w]`."""
    tile: Index
    state: Index
    total: Real = zero(model.arithmetic)
    for tile in range(model.evidence.first[row], model.evidence.first[row + 1]):
        strip: Index = model.evidence.index[tile]
        for state in range(strip * model.width, (strip + 1) * model.width):
            total = plus_product(model.arithmetic, total, vectors[v + state], weights[w + state])
    return total
