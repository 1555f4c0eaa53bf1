"""Draws sequences from a chain."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.chain import Chain

_BLOCK = 1 << 16


def _thresholds(rows: Floats) -> Floats:
    """Cumulative shares that end on exactly 1, so no draw lands on a probability of 0."""
    sums = rows.cumsum(axis=-1)
    return np.divide(sums, sums[..., -1:], out=np.ones_like(sums), where=sums[..., -1:] > 0)


def draw(
    chain: Chain, count: int, length: int | None, seed: int
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Blocks of states, symbols, and the indices in the block after which a sequence ends.

    Without a length, the chain's end probabilities decide. The walk is a plain loop: a draw
    takes one bisection, less than a lane's share of gathering and comparing a whole row.
    """
    size = chain.size
    walker, speaker = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))
    ends = np.zeros(size) if length else chain.end
    # State `size` lies between sequences: the end leads to it, and it leads to the start.
    moves = np.vstack([np.column_stack([chain.transitions, ends]), np.append(chain.start, 0)])
    rows, emissions = _thresholds(moves).tolist(), _thresholds(chain.emissions.T)
    state, left = size, length or -1
    while count:
        states: list[int] = []
        stops: list[int] = []
        for chance in walker.random(_BLOCK).tolist():
            following = bisect_right(rows[state], chance)
            if following < size and left:
                states.append(state := following)
                left -= 1
                continue
            stops.append(len(states))
            state, left, count = size, length or -1, count - 1
            if not count:
                break
        path = np.array(states, np.intp)
        symbols, chances = np.empty_like(path), speaker.random(len(path))
        order = np.argsort(path.astype(np.uint16), kind="stable")
        for visited, at in enumerate(np.split(order, np.bincount(path, minlength=1).cumsum()[:-1])):
            symbols[at] = emissions[visited].searchsorted(chances[at], side="right")
        yield path, symbols, np.array(stops, np.intp)
