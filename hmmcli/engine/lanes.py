"""Stretches of tokens packed by time step, so that one NumPy call advances all of them."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hmmcli.arrays import Ints, offsets_of, tally

_LEAST_WINDOW = 24  # steps from which copying a lane at a time beats copying a token at a time


class Lanes:
    """Row by row: every lane's first token, then every second token, and so on.

    Lanes come longest first, so those still running at any step are the first few.
    """

    def __init__(self, tokens: Ints, starts: Ints, lengths: Ints) -> None:
        self.count = len(starts)
        self.size = int(lengths.sum())
        self.starts = starts
        self._widths = np.searchsorted(-lengths, -np.arange(lengths[0]))
        self._bounds = offsets_of(self._widths)
        self.last_rows = self._bounds[lengths - 1] + np.arange(self.count)
        # For each step after the first: the rows that it continues, and the rows that it fills.
        self.steps = [
            (slice(before, before + stop - start), slice(start, stop))
            for (before, start), (_, stop) in pairwise(pairwise(self._bounds.tolist()))
        ]
        self.symbols: Ints = np.empty(self.size, tokens.dtype)
        for packed, view, index in self._blocks(self.symbols, tokens, 0):
            packed[...] = view[index]

    @classmethod
    def near(cls, tokens: Ints, starts: Ints, steps: int) -> "Lanes":
        """Lanes for making guesses, which pay no heed to where sequences end."""
        steps = min(steps, len(tokens) - 1)
        return cls(tokens, starts.clip(0, len(tokens) - steps - 1), np.full(len(starts), steps + 1))

    def unpack(self, rows: NDArray[Any], target: NDArray[Any], opening: Any = slice(None)) -> None:
        """Writes each row at its token's place; of first rows, only the `opening` lanes' ones."""
        if rows.ndim == 2:  # one item a row copies several times faster
            record = np.dtype((np.void, rows.shape[1] * rows.itemsize))
            rows, target = np.ascontiguousarray(rows).view(record)[:, 0], target.view(record)[:, 0]
        target[self.starts[opening]] = rows[: self.count][opening]
        for packed, view, index in self._blocks(rows, target, 1):
            view[index] = packed

    def _blocks(
        self, rows: NDArray[Any], flat: NDArray[Any], since: int
    ) -> Iterator[tuple[NDArray[Any], NDArray[Any], Ints]]:
        """For each run of steps of one width: its rows, and how to index the same tokens."""
        drops = np.flatnonzero(np.diff(self._widths[since:], prepend=0, append=0)) + since
        for first, stop in pairwise(drops.tolist()):
            starts = self.starts[: self._widths[first]]
            packed = rows[self._bounds[first] : self._bounds[stop]].reshape(-1, len(starts))
            if stop - first < _LEAST_WINDOW:
                yield packed, flat, np.arange(first, stop)[:, None] + starts
            else:
                windows = sliding_window_view(flat, stop - first, writeable=flat.flags.writeable)
                yield packed.T, windows, starts + first

    @cached_property
    def vocabulary(self) -> tuple[Ints, Ints]:
        """The symbols that occur, and for any symbol its rank among them."""
        occurs = tally(self.symbols, int(self.symbols.max()) + 1) > 0
        return np.flatnonzero(occurs), np.cumsum(occurs) - 1
