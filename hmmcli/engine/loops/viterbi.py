"""The Viterbi algorithm, in logarithms.

δ₁(j) = π(j) b(j, o₁)
δₜ(j) = maxᵢ δₜ₋₁(i) a(i, j) · b(j, oₜ)
ψₜ(j) = argmaxᵢ δₜ₋₁(i) a(i, j)

ψ is not stored. It is worked out from δ on the way back, and only along the path.
"""

import cython

from hmmcli.engine.loops.c_types import Flag, Index, Ints, Real
from hmmcli.engine.loops.predecessors import (
    THE_END,
    Predecessors,
    best_predecessor,
    clear_path,
    list_predecessors,
)
from hmmcli.engine.loops.semiring import MAX_PLUS, log_zero
from hmmcli.engine.loops.step import clear_skipped, fill_hub, sum_over_sources, sum_to_end
from hmmcli.engine.loops.tiles import TiledModel, Tiles, offset_of
from hmmcli.engine.loops.trellis import (
    IMPOSSIBLE,
    Block,
    Scores,
    Trellis,
    entry_at,
    first_of,
    first_within,
    give_up,
    is_possible,
    last_of,
    last_within,
    row_before,
    variant_into,
    variant_out_of,
    vector_at,
)

TO_FIND = cython.declare(cython.const[cython.int], -1)  # in a path, a state not yet known
MOST_LANES = cython.declare(cython.const[cython.int], 8)  # for which ψ is worked out at once


def viterbi(model: TiledModel, block: Block, trellis: Trellis, scores: Scores) -> None:
    """Fills the trellis with δ, and scores the best path of each sequence that ends here."""
    with cython.nogil:
        if model.width == 1:
            _viterbi(1, model, block, trellis, scores)
        elif model.width == 2:
            _viterbi(2, model, block, trellis, scores)
        elif model.width == 4:
            _viterbi(4, model, block, trellis, scores)
        elif model.width == 8:
            _viterbi(8, model, block, trellis, scores)
        else:
            _viterbi(32, model, block, trellis, scores)


@cython.cfunc
@cython.inline
@cython.nogil
def _viterbi(
    width: Index, model: TiledModel, block: Block, trellis: Trellis, scores: Scores
) -> cython.void:
    sequence: Index
    t: Index
    for sequence in range(block.first_sequence, block.stop_sequence):
        if not is_possible(scores, sequence):
            continue
        first: Index = first_of(block, sequence)
        last: Index = last_of(block, sequence)
        for t in range(first_within(block, sequence), last_within(block, sequence) + 1):
            _delta_step(width, model, block, trellis, t, t == first)
        if last < len(block.rows):
            now: Index = vector_at(trellis, last)
            best: Real = sum_to_end(model, block, last, trellis.vectors, now)
            if best > log_zero():
                scores.totals[sequence] = best
            else:
                give_up(scores, sequence, IMPOSSIBLE, last + 1 - first)


@cython.cfunc
@cython.inline
@cython.nogil
def _delta_step(
    width: Index, model: TiledModel, block: Block, trellis: Trellis, t: Index, is_first: Flag
) -> cython.void:
    """δₜ from δₜ₋₁. Under MAX_PLUS, the sum over sources is their maximum."""
    tile: Index
    k: Index
    delta = cython.declare(cython.double[32])
    row: Index = block.rows[t]
    variant: Index = variant_into(block, t)
    before: Index = vector_at(trellis, t - 1)
    now: Index = vector_at(trellis, t)
    clear_skipped(MAX_PLUS, width, model, row, trellis.vectors, now)
    for tile in range(model.evidence.first[row], model.evidence.first[row + 1]):
        strip: Index = model.evidence.index[tile]
        if is_first:
            for k in range(width):
                delta[k] = model.ahead.initial[variant * model.size + strip * width + k]
        else:
            sum_over_sources(
                MAX_PLUS,
                width,
                model.ahead,
                variant,
                model.evidence,
                strip,
                trellis.vectors,
                before,
                row_before(block, t),
                delta,
            )
        for k in range(width):
            delta[k] += model.evidence.values[tile * width + k]
        for k in range(width):
            trellis.vectors[now + strip * width + k] = delta[k]
    fill_hub(model, model.ahead, row, trellis.vectors, now)


def trace_back(
    model: TiledModel, block: Block, trellis: Trellis, scores: Scores, path: Ints
) -> None:
    """Gives the best state to each token of a path that is TO_FIND. The trellis holds δ.

    `path` has the block's tokens, and then the next one.
    """
    found: Predecessors = Predecessors(model)
    with cython.nogil:
        if model.width == 1:
            _trace_back(1, model, block, trellis, scores, path, found)
        elif model.width == 2:
            _trace_back(2, model, block, trellis, scores, path, found)
        elif model.width == 4:
            _trace_back(4, model, block, trellis, scores, path, found)
        elif model.width == 8:
            _trace_back(8, model, block, trellis, scores, path, found)
        else:
            _trace_back(32, model, block, trellis, scores, path, found)


@cython.cfunc
@cython.inline
@cython.nogil
def _trace_back(
    width: Index,
    model: TiledModel,
    block: Block,
    trellis: Trellis,
    scores: Scores,
    path: Ints,
    found: Predecessors,
) -> cython.void:
    sequence: Index
    t: Index
    is_one_strip: Flag = model.size == width and width <= MOST_LANES
    for sequence in range(block.stop_sequence - 1, block.first_sequence - 1, -1):
        if not is_possible(scores, sequence):
            clear_path(block, sequence, path)
            continue
        state: Index = THE_END
        if last_of(block, sequence) >= len(block.rows):
            state = path[len(block.rows)]
        for t in range(last_within(block, sequence), first_within(block, sequence) - 1, -1):
            offset: Index = offset_of(model.ahead, variant_out_of(block, t))
            if path[t] != TO_FIND:
                state = path[t]
            elif state == THE_END or model.ahead.has_hub:
                count: Index = list_predecessors(MAX_PLUS, model, block, trellis, t, state, found)
                state = found.states[best_predecessor(found, count)]
            elif is_one_strip:
                state = _psi_in_one_strip(width, model.ahead.transitions, offset, trellis, t, state)
            else:
                state = _psi(width, model.ahead.transitions, offset, trellis, t, state)
            path[t] = state


@cython.cfunc
@cython.inline
@cython.nogil
def _psi(width: Index, a: Tiles, offset: Index, trellis: Trellis, t: Index, j: Index) -> Index:
    """ψₜ₊₁(j) = argmaxᵢ δₜ(i) a(i, j)."""
    tile: Index
    strip: Index = j // width
    k: Index = j - strip * width
    best: Real = log_zero()
    psi: Index = 0
    for tile in range(a.first[strip], a.first[strip + 1]):
        i: Index = a.index[tile]
        score: Real = entry_at(trellis, t, i) + a.values[offset + tile * width + k]
        psi = i if score > best else psi
        best = max(score, best)
    return psi


@cython.cfunc
@cython.inline
@cython.nogil
def _psi_in_one_strip(
    width: Index, a: Tiles, offset: Index, trellis: Trellis, t: Index, j: Index
) -> Index:
    """`_psi`, worked out for every state and only then picked for j.

    j comes from the step for token t + 1, so this way the processor need not wait for that step.
    """
    tile: Index
    k: Index
    best = cython.declare(cython.double[8])
    psi = cython.declare(Index[8])
    chosen = cython.declare(Index[8])
    for k in range(width):
        best[k] = log_zero()
        psi[k] = 0
    for tile in range(a.first[0], a.first[1]):
        i: Index = a.index[tile]
        delta: Real = entry_at(trellis, t, i)
        for k in range(width):
            score: Real = delta + a.values[offset + tile * width + k]
            psi[k] = i if score > best[k] else psi[k]
            best[k] = max(score, best[k])
    for k in range(width):  # a copy, so that ψ itself can stay in registers
        chosen[k] = psi[k]
    return chosen[j]
