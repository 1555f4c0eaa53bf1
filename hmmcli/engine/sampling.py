"""Draws paths from a chain."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hmmcli.arrays import Floats, Ints, offsets_of
from hmmcli.engine.loops import recurrences
from hmmcli.engine.problem import Chain

_STEPS_AT_A_TIME = 1 << 16


def draw_paths(
    chain: Chain, count: int, length: int | None, rng: "np.random.Generator"
) -> Iterator[tuple[Ints, Ints]]:
    """Runs of states, with the indices in each at which a sequence has ended.

    Without a length, the end probabilities decide.
    """
    walk = _new_walk(chain, length)
    between = chain.size
    while count:
        visited = np.empty(_STEPS_AT_A_TIME, np.intp)
        recurrences.walk_on(walk, rng.random(_STEPS_AT_A_TIME), visited)
        visited = visited[visited <= between]  # without the hub
        ends = np.flatnonzero(visited == between)[:count]
        count -= len(ends)
        if count == 0:
            visited = visited[: ends[-1]]
        yield visited[visited != between], ends - np.arange(len(ends))


def _new_walk(chain: Chain, length: int | None) -> Any:
    """A `recurrences.Walk`."""
    sources, targets, chances = _steps(chain, may_end=length is None)
    first = offsets_of(np.bincount(sources, minlength=chain.size + 2))
    ways_out = np.diff(first)
    if not (ways_out[chain.size] and ways_out[targets].all()):
        raise ValueError("the chain has a state that leads nowhere")
    thresholds = np.concatenate([row.cumsum() for row in np.split(chances, first[1:-1])])
    return recurrences.Walk(first, targets, thresholds, chain.size, length or 0)


def _steps(chain: Chain, *, may_end: bool) -> tuple[Ints, Ints, Floats]:
    """Each possible step's source, target and probability, sorted by source.

    Two silent nodes follow the states: the one between sequences, and the hub.
    """
    states = np.arange(chain.size)
    between = np.full(chain.size, chain.size)
    hub = np.full(chain.size, chain.size + 1)
    steps = [(chain.sources, chain.targets, chain.transitions), (between, states, chain.start)]
    if may_end:
        steps.append((states, between, chain.end))
    if chain.backoff is not None and chain.wider is not None:
        steps.append((states, hub, chain.backoff))
        steps.append((hub, states, chain.wider))
    sources, targets, chances = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(sources, kind="stable")
    order = order[chances[order] > 0]
    return sources[order], targets[order], chances[order]
