"""The K best paths: each is an earlier one with one more detour from the best predecessors."""

import cython

from hmmcli.engine.loops.c_types import Flag, Index, Ints, Real
from hmmcli.engine.loops.predecessors import (
    THE_END,
    Predecessors,
    best_predecessor,
    list_predecessors,
)
from hmmcli.engine.loops.semiring import MAX_PLUS, log_zero
from hmmcli.engine.loops.tiles import TiledModel
from hmmcli.engine.loops.trellis import Block, Trellis, first_of, first_within, last_of


@cython.final
@cython.cclass
class Ranking:
    """Each sequence's paths, best first: those found, and then the best that are waiting.

    Every array is sequence × rank.
    """

    scores: cython.double[:, ::1]
    parents: Index[:, ::1]  # the rank of the path that this one follows, after its detour
    positions: Index[:, ::1]  # of the detour, in the sequence
    states: Index[:, ::1]  # that it takes there

    def __init__(
        self,
        scores: cython.double[:, ::1],
        parents: Index[:, ::1],
        positions: Index[:, ::1],
        states: Index[:, ::1],
    ) -> None:
        self.scores = scores
        self.parents = parents
        self.positions = positions
        self.states = states


def offer_detours(
    model: TiledModel, block: Block, trellis: Trellis, path: Ints, rank: Index, ranking: Ranking
) -> None:
    """Prices each departure from the path of this rank, before its own detour, and ranks it."""
    sequence: Index
    t: Index
    at: Index
    found: Predecessors = Predecessors(model)
    lowest_rank: Index = ranking.scores.shape[1] - 1
    with cython.nogil:
        for sequence in range(block.first_sequence, block.stop_sequence):
            path_score: Real = ranking.scores[sequence, rank]
            if path_score == log_zero():
                continue
            first: Index = first_of(block, sequence)
            own_detour: Index = first + ranking.positions[sequence, rank]
            for t in range(first_within(block, sequence), min(own_detour, len(block.rows))):
                following: Index = THE_END if t == last_of(block, sequence) else path[t + 1]
                count: Index = list_predecessors(
                    MAX_PLUS, model, block, trellis, t, following, found
                )
                best: Real = found.scores[best_predecessor(found, count)]
                for at in range(count):
                    score: Real = path_score - (best - found.scores[at])
                    state: Index = found.states[at]
                    if state != path[t] and score > ranking.scores[sequence, lowest_rank]:
                        _insert_detour(ranking, sequence, score, rank, t - first, state)


@cython.cfunc
@cython.nogil
def _insert_detour(
    ranking: Ranking, sequence: Index, score: Real, parent: Index, position: Index, state: Index
) -> cython.void:
    """Among the paths that are waiting, of which the worst drops out."""
    rank: Index
    lowest_rank: Index = ranking.scores.shape[1] - 1
    place: Index = lowest_rank
    while place > parent + 1 and ranking.scores[sequence, place - 1] < score:
        place -= 1
    for rank in range(parent + 1, place):  # a listed transition is offered again through the hub
        is_same_detour: Flag = (
            ranking.parents[sequence, rank] == parent
            and ranking.positions[sequence, rank] == position
            and ranking.states[sequence, rank] == state
        )
        if is_same_detour:
            return
    for rank in range(lowest_rank, place, -1):
        ranking.scores[sequence, rank] = ranking.scores[sequence, rank - 1]
        ranking.parents[sequence, rank] = ranking.parents[sequence, rank - 1]
        ranking.positions[sequence, rank] = ranking.positions[sequence, rank - 1]
        ranking.states[sequence, rank] = ranking.states[sequence, rank - 1]
    ranking.scores[sequence, place] = score
    ranking.parents[sequence, place] = parent
    ranking.positions[sequence, place] = position
    ranking.states[sequence, place] = state
