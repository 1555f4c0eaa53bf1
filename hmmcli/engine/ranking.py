"""The K most probable paths, exactly.

Read backwards, any path follows best predecessors except at a few detours. So the next best
path is always an earlier one with one more detour, nearer the start than its others, and the
table of δ prices every detour.
"""

import heapq
from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.forward import log_table
from hmmcli.engine.maxplus import MaxPlus
from hmmcli.engine.tracing import Paths

Ranking = list[tuple[float, Ints]]  # log P(tokens, path) and the path, best first


def ranked_paths(chain: Chain, sequences: Sequences, best: Paths, count: int) -> Iterator[Ranking]:
    scores, states = best
    deltas = log_table(MaxPlus(chain), sequences)
    # The end is treated as one more state, so a different last state is a detour like any other.
    arrivals = np.vstack([chain.log_transitions.T, chain.log_end])
    states = states.astype(index_type(len(arrivals)))
    cuts = sequences.offsets[1:-1]
    for score, path, delta in zip(
        scores.tolist(), np.split(states, cuts), np.split(deltas, cuts), strict=True
    ):
        yield _rank(arrivals, delta, score, path, count) if score > -np.inf else []


def _rank(arrivals: Floats, delta: Floats, score: float, best: Ints, count: int) -> Ranking:
    size = delta.shape[1]
    best = np.append(best, best.dtype.type(size))
    found, free = [(score, best)], len(delta)  # a new detour must lie before position `free`
    detours: list[tuple[float, int, int]] = []  # -score, the path that it leaves, position × state
    while len(found) < count:
        score, path = found[-1]
        prices = delta[:free] + arrivals[path[1 : free + 1]]
        taken = np.arange(free), path[:free]
        losses = prices[taken][:, None] - prices
        losses[taken] = np.inf
        losses, wanted = losses.ravel(), count - len(found)
        cheapest = np.argpartition(losses, wanted)[:wanted] if wanted < len(losses) else None
        cells = np.arange(len(losses)) if cheapest is None else cheapest
        for cell, loss in zip(cells.tolist(), losses[cells].tolist(), strict=True):
            if loss < np.inf:
                heapq.heappush(detours, (max(loss, 0) - score, len(found) - 1, cell))
        if not detours:
            break
        cost, parent, cell = heapq.heappop(detours)
        path = found[parent][1].copy()
        free, state = divmod(cell, size)
        for position in range(free, -1, -1):  # until it meets the path that it left
            if path[position] == state:
                break
            path[position] = state
            state = int((delta[position - 1] + arrivals[state]).argmax())
        found.append((-cost, path))
    return [(score, path[:-1]) for score, path in found]
