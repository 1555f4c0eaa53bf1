"""Stretches of tokens packed by time step, so that one NumPy call advances all of them."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from hmmcli.arrays import Ints, offsets_of


class Lanes:
    """Row by row: every lane's first token, then every second token, and so on.

    Lanes come longest first, so those still running at any step are the first few.
    """

    def __init__(self, tokens: Ints, starts: Ints, lengths: Ints, direction: int = 1) -> None:
        self.count = len(starts)
        self.size = int(lengths.sum())
        self._starts = starts
        self._direction = direction
        self._widths = np.searchsorted(-lengths, -np.arange(lengths[0]))
        bounds = offsets_of(self._widths)
        self.last_rows = bounds[lengths - 1] + np.arange(self.count)
        # For each step after the first: the rows that it continues, and the rows that it fills.
        self.steps = [
            (slice(before, before + stop - start), slice(start, stop))
            for (before, start), (_, stop) in pairwise(pairwise(bounds.tolist()))
        ]
        self.symbols: Ints = tokens.take(self.positions(), mode="clip").astype(np.intp)

    def positions(self) -> Ints:
        """Where each row's token lies in the original array."""
        positions = np.empty(self.size, np.intp)
        drops = np.flatnonzero(np.diff(self._widths, prepend=0, append=0)).tolist()
        row = 0
        for first, stop in pairwise(drops):
            starts = self._starts[: self._widths[first]]
            block = positions[row : row + (stop - first) * len(starts)].reshape(-1, len(starts))
            np.add(self._direction * np.arange(first, stop)[:, None], starts, out=block)
            row += block.size
        return positions

    @cached_property
    def vocabulary(self) -> tuple[Ints, Ints]:
        """The symbols that occur, and for any symbol its rank among them."""
        occurs = np.bincount(self.symbols) > 0
        return np.flatnonzero(occurs), np.cumsum(occurs) - 1
