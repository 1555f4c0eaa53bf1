"""The states that a path may have come from. Viterbi, the K best and sampling each choose one."""

import cython
import numpy as np

from hmmcli.engine.loops.c_types import Index, Int, Ints, Real, Reals
from hmmcli.engine.loops.semiring import times
from hmmcli.engine.loops.tiles import TiledModel, offset_of
from hmmcli.engine.loops.trellis import (
    Block,
    Trellis,
    entry_at,
    first_within,
    last_within,
    variant_out_of,
)

THE_END = cython.declare(cython.const[cython.int], -2)  # what follows a sequence's last state


@cython.final
@cython.cclass
class Predecessors:
    """Room for some states i at one token, each with its score αₜ(i) a(i, j) or δₜ(i) a(i, j)."""

    states: Ints
    scores: Reals

    def __init__(self, model: TiledModel) -> None:
        most: Index = 2 * model.stride  # each state may come once listed, and once through the hub
        self.states = np.empty(most, np.intc)
        self.scores = np.empty(most)


@cython.cfunc
@cython.inline
@cython.nogil
def list_predecessors(
    arithmetic: Int,
    model: TiledModel,
    block: Block,
    trellis: Trellis,
    t: Index,
    following: Index,
    found: Predecessors,
) -> Index:
    """Lists the states at t that lead to the `following` state, or to THE_END. Returns how many."""
    tile: Index
    source: Index
    a: Real = 0
    count: Index = 0
    width: Index = model.width
    variant: Index = variant_out_of(block, t)
    offset: Index = offset_of(model.ahead, variant)
    if following != THE_END:
        strip: Index = 0 if following < width else following // width  # dividing is slow
        k: Index = following - strip * width
        for tile in range(
            model.ahead.transitions.first[strip], model.ahead.transitions.first[strip + 1]
        ):
            source = model.ahead.transitions.index[tile]
            a = model.ahead.transitions.values[offset + tile * width + k]
            found.states[count] = source
            found.scores[count] = times(arithmetic, entry_at(trellis, t, source), a)
            count += 1
        if not model.ahead.has_hub:
            return count
        count -= 1  # the last source is the hub, and `a` is the step from it

    # Any state that can emit this token may lead to the end, or to the hub.
    row: Index = block.rows[t]
    for tile in range(model.evidence.first[row], model.evidence.first[row + 1]):
        strip = model.evidence.index[tile]
        for source in range(strip * width, (strip + 1) * width):
            leaving: Real = model.ahead.final[variant * model.size + source]
            if following != THE_END:
                leaving = times(arithmetic, model.ahead.to_hub[source], a)
            found.states[count] = source
            found.scores[count] = times(arithmetic, entry_at(trellis, t, source), leaving)
            count += 1
    return count


@cython.cfunc
@cython.inline
@cython.nogil
def best_predecessor(found: Predecessors, count: Index) -> Index:
    """Its place in the list; the first of equals."""
    at: Index
    best: Index = 0
    peak: Real = found.scores[0]
    for at in range(1, count):
        best = at if found.scores[at] > peak else best
        peak = max(found.scores[at], peak)
    return best


@cython.cfunc
@cython.inline
@cython.nogil
def clear_path(block: Block, sequence: Index, path: Ints) -> cython.void:
    """For a sequence that has none."""
    t: Index
    for t in range(first_within(block, sequence), last_within(block, sequence) + 1):
        path[t] = 0
