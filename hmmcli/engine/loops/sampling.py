"""Random paths: from the posterior, given some tokens, and from the chain alone."""

import cython
from cython.cimports.libc.math import exp

from hmmcli.engine.loops.c_types import GivenIndices, GivenReals, Index, Indices, Int, Ints, Real
from hmmcli.engine.loops.predecessors import (
    THE_END,
    Predecessors,
    best_predecessor,
    clear_path,
    list_predecessors,
)
from hmmcli.engine.loops.semiring import SCALED
from hmmcli.engine.loops.tiles import TiledModel
from hmmcli.engine.loops.trellis import (
    Block,
    Scores,
    Trellis,
    first_within,
    is_possible,
    last_of,
    last_within,
)


def draw_back(
    model: TiledModel,
    block: Block,
    trellis: Trellis,
    scores: Scores,
    path: Ints,
    chances: GivenReals,
) -> None:
    """Draws each state i given the next, j, in proportion to αₜ(i) a(i, j). The trellis holds α.

    `path` has the block's tokens, and then the next one. `chances` are uniform, one for a token.
    """
    sequence: Index
    t: Index
    found: Predecessors = Predecessors(model)
    with cython.nogil:
        for sequence in range(block.stop_sequence - 1, block.first_sequence - 1, -1):
            if not is_possible(scores, sequence):
                clear_path(block, sequence, path)
                continue
            for t in range(last_within(block, sequence), first_within(block, sequence) - 1, -1):
                following: Index = THE_END if t == last_of(block, sequence) else path[t + 1]
                count: Index = list_predecessors(
                    model.arithmetic, model, block, trellis, t, following, found
                )
                path[t] = _draw_predecessor(model.arithmetic, found, count, chances[t])


@cython.cfunc
@cython.inline
@cython.nogil
def _draw_predecessor(arithmetic: Int, found: Predecessors, count: Index, chance: Real) -> Index:
    at: Index
    peak: Real = found.scores[best_predecessor(found, count)]
    total: Real = 0
    for at in range(count):  # the scores become their running sum
        score: Real = found.scores[at]
        total += score / peak if arithmetic == SCALED else exp(score - peak)
        found.scores[at] = total
    at = 0
    while found.scores[at] <= chance * total and found.scores[at] < total:
        at += 1
    return found.states[at]


@cython.final
@cython.cclass
class Walk:
    """A random walk over a chain's states, and two silent nodes after them.

    The first of those lies between sequences, and the second is the hub.
    """

    first: GivenIndices  # where each node's steps start in the next two
    targets: GivenIndices
    thresholds: GivenReals  # cumulative probabilities
    between: Index  # the node between sequences
    length: Index  # of every sequence; 0 if the steps to `between` decide
    node: Index
    tokens: Index  # in this sequence so far

    def __init__(
        self,
        first: GivenIndices,
        targets: GivenIndices,
        thresholds: GivenReals,
        states: Index,
        length: Index,
    ) -> None:
        self.first = first
        self.targets = targets
        self.thresholds = thresholds
        self.between = states
        self.length = length
        self.node = self.between
        self.tokens = 0


def walk_on(walk: Walk, chances: GivenReals, visited: Indices) -> None:
    """Takes a step for each chance, and notes the node that it leads to."""
    at: Index
    node: Index = walk.node
    tokens: Index = walk.tokens
    with cython.nogil:
        for at in range(len(chances)):
            if walk.length > 0 and tokens == walk.length:
                node = walk.between
            else:
                node = _draw_target(walk, node, chances[at])
            if node == walk.between:
                tokens = 0
            elif node < walk.between:
                tokens += 1
            visited[at] = node
    walk.node = node
    walk.tokens = tokens


@cython.cfunc
@cython.inline
@cython.nogil
def _draw_target(walk: Walk, node: Index, chance: Real) -> Index:
    """By bisection."""
    low: Index = walk.first[node]
    high: Index = walk.first[node + 1] - 1
    while low < high:
        middle: Index = (low + high) // 2
        if chance < walk.thresholds[middle]:
            high = middle
        else:
            low = middle + 1
    return walk.targets[low]
