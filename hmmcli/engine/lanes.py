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

# Steps of one width: the rows that they continue, the rows that they fill, that width, and whether
# they end a period. Where lanes are few, whatever can be is done for several steps in one call.
Run = tuple[slice, slice, int, bool]


class Lanes:
    """Row by row: every lane's first token, then every second token, and so on.

    Lanes come longest first, so those still running at any step are the first few.
    """

    def __init__(self, tokens: Ints, starts: Ints, lengths: Ints) -> None:
        self.count = len(starts)
        self.size = int(lengths.sum())
        self.longest = int(lengths[0])
        self.starts = starts
        self._widths = np.searchsorted(-lengths, -np.arange(self.longest))
        self._bounds = offsets_of(self._widths)
        drops = np.flatnonzero(np.diff(self._widths[1:], prepend=0, append=0)) + 1
        self._stretches = list(pairwise(drops.tolist()))  # of steps of one width
        self.last_rows = self._bounds[lengths - 1] + np.arange(self.count)
        self.symbols: Ints = np.empty(self.size, tokens.dtype)
        self.symbols[: self.count] = tokens[starts]
        for packed, view, index in self._blocks(self.symbols, tokens):
            packed[...] = view[index]
        self._runs: dict[tuple[int, int], list[Run]] = {}

    @classmethod
    def near(cls, tokens: Ints, starts: Ints, steps: int) -> "Lanes":
        """Lanes for making guesses, which pay no heed to where sequences end."""
        steps = min(steps, len(tokens) - 1)
        inside = starts.clip(-1, len(tokens) - steps - 1)
        return cls(tokens, inside, np.full(len(starts), steps + 1))

    def runs(self, most_rows: int = 0, period: int = 1) -> list[Run]:
        """The steps after the first token. A run stops at each multiple of `period`."""
        if (key := (most_rows, period)) not in self._runs:
            widths, phases = self._widths[1:], np.arange(len(self._widths) - 1) % period
            starts = phases % np.maximum(most_rows // widths, 1) == 0
            narrows = widths < self._widths[:-1]
            starts |= narrows
            starts[1:] |= narrows[:-1]  # since only then do the rows before lie together
            steps = np.append(np.flatnonzero(starts), len(widths))
            befores, bounds = self._bounds[steps[:-1]].tolist(), self._bounds[steps + 1].tolist()
            extras = widths[steps[:-1]].tolist(), (steps[1:] % period == 0).tolist()
            runs = [
                (slice(before, before + stop - start), slice(start, stop), width, closes)
                for before, (start, stop), width, closes in zip(
                    befores, pairwise(bounds), *extras, strict=True
                )
            ]
            self._runs = {key: runs}  # EM asks for the same again and again
        return self._runs[key]

    def unpack(self, rows: NDArray[Any], target: NDArray[Any], opening: Any = slice(None)) -> None:
        """Writes each row at its token's place; of first rows, only the `opening` lanes' ones."""
        if rows.ndim == 2:  # one item a row copies several times faster
            record = np.dtype((np.void, rows.shape[1] * rows.itemsize))
            rows, target = np.ascontiguousarray(rows).view(record)[:, 0], target.view(record)[:, 0]
        target[self.starts[opening]] = rows[: self.count][opening]
        for packed, view, index in self._blocks(rows, target):
            view[index] = packed

    def _blocks(
        self, rows: NDArray[Any], flat: NDArray[Any]
    ) -> Iterator[tuple[NDArray[Any], NDArray[Any], Ints]]:
        """For each stretch: its rows, and how to index the same tokens."""
        for first, stop in self._stretches:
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
