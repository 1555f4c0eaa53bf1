"""Cuts the tokens into shares for threads, stretches of whole sequences, and blocks.

The cuts depend on the problem alone, so that sums do not depend on the number of threads.
"""

from itertools import pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np

from hmmcli.engine.strips import TiledProblem

BLOCK_CELLS = 1 << 17  # about what the processor's cache holds
KEPT_CELLS = 1 << 22  # a table up to this size is not worth recomputing
_BLOCK_NANOSECONDS = 2e8  # the longest that Ctrl-C should wait
_SHARE_NANOSECONDS = 3e5  # several times the cost of starting a thread
_MOST_SHARES = 32
_MOST_SHARES_OF_CHOSEN = 4  # the sequences that need log space are mostly few


class Extent(NamedTuple):
    """Where a block lies."""

    tokens: slice
    sequences: slice  # those that have tokens in it


Stretch = list[Extent]  # whole sequences; in several blocks only if they are long
Share = list[Stretch]  # what one thread takes at a time


def shares_of_all(tiled: TiledProblem, least_tokens: int) -> list[Share]:
    """Past the first two, no share is made that would have under `least_tokens`."""
    sequences = tiled.problem.sequences
    if len(sequences) == 1:
        return [[_stretch(tiled, 0, 1)]]
    tokens = len(sequences.rows)
    count = _count_shares(tiled, least_tokens)
    stretches_each = -(-tokens * tiled.stride // (BLOCK_CELLS * count))  # rounded up
    parts = count * stretches_each
    if parts == 1:
        return [[_stretch(tiled, 0, len(sequences))]]

    cuts = sequences.offsets.searchsorted(np.arange(parts + 1) * tokens // parts).tolist()
    shares = []
    for at in range(0, parts, stretches_each):
        bounds = pairwise(cuts[at : at + stretches_each + 1])
        share = [_stretch(tiled, first, stop) for first, stop in bounds if first < stop]
        if share:
            shares.append(share)
    return shares


def shares_of_chosen(tiled: TiledProblem, chosen: list[int]) -> list[Share]:
    stretches = [_stretch(tiled, sequence, sequence + 1) for sequence in chosen]
    count = min(len(stretches), _MOST_SHARES_OF_CHOSEN)
    return [stretches[at::count] for at in range(count)]


def _count_shares(tiled: TiledProblem, least_tokens: int) -> int:
    """A power of two, which divides evenly among the usual numbers of cores."""
    tokens = len(tiled.problem.sequences.rows)
    by_time = tokens * tiled.nanoseconds / _SHARE_NANOSECONDS
    by_length = max(tokens / least_tokens, 2)
    worthwhile = max(int(min(by_time, by_length, _MOST_SHARES)), 1)
    return 1 << (worthwhile.bit_length() - 1)


def _stretch(tiled: TiledProblem, first: int, stop: int) -> Stretch:
    """The sequences from `first` up to `stop`."""
    offsets = tiled.problem.sequences.offsets
    begin = offsets.item(first)
    end = offsets.item(stop)
    longest_block = int(min(KEPT_CELLS / tiled.stride, _BLOCK_NANOSECONDS / tiled.nanoseconds)) + 1
    if end - begin <= longest_block:
        return [Extent(slice(begin, end), slice(first, stop))]

    length = min(BLOCK_CELLS // tiled.stride, longest_block)
    length = max(length, isqrt(end - begin))  # so that checkpoints take no more room than a block
    cuts = np.append(np.arange(begin, end, length), end)
    firsts = offsets.searchsorted(cuts[:-1], side="right") - 1
    stops = offsets.searchsorted(cuts[1:])
    blocks = zip(pairwise(cuts.tolist()), firsts.tolist(), stops.tolist(), strict=True)
    return [Extent(slice(*tokens), slice(first, stop)) for tokens, first, stop in blocks]
