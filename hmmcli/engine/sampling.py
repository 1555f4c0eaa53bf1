"""Draws paths from a chain."""

from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Ints, offsets_of
from hmmcli.engine.loops.walk import walk
from hmmcli.engine.problem import Chain

_BLOCK = 1 << 16


def draw_paths(
    chain: Chain, count: int, length: int | None, rng: "np.random.Generator"
) -> Iterator[tuple[Ints, Ints]]:
    """Blocks of states, with the indices in each at which a sequence has ended.

    Without a length, the end probabilities decide.
    """
    size, states = chain.size, np.arange(chain.size)
    # Two silent nodes follow the states: the one between sequences, and the hub.
    between, hub = np.full(size, size), np.full(size, size + 1)
    steps = [(chain.sources, chain.targets, chain.transitions)]
    steps += [(between, states, chain.start)]
    steps += [(states, between, chain.end)] * (length is None)
    if chain.backoff is not None and chain.wider is not None:
        steps += [(states, hub, chain.backoff), (hub, states, chain.wider)]
    sources, targets, chances = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(sources, kind="stable")
    order = order[chances[order] > 0]
    first = offsets_of(np.bincount(sources[order], minlength=size + 2))
    if not np.diff(first)[np.append(targets[order], size)].all():
        raise ValueError("the chain has a state that leads nowhere")
    thresholds = np.concatenate([row.cumsum() for row in np.split(chances[order], first[1:-1])])
    targets, node, left = targets[order], size, length or -1
    while count:
        visited = np.empty(_BLOCK, np.intp)
        left = walk(
            first, thresholds, targets, node, rng.random(_BLOCK), visited, size, length or -1, left
        )
        node, visited = visited[-1], visited[visited <= size]
        ends = np.flatnonzero(visited == size)[:count]
        count -= len(ends)
        visited = visited if count else visited[: ends[-1]]
        yield visited[visited < size], ends - np.arange(len(ends))
