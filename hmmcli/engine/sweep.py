"""Takes the recurrences through a problem's tokens, a block at a time.

Returning to Python between blocks lets Ctrl-C work. A long sequence keeps only the vector before
each block, and recomputes the block on the way back, so memory grows as the root of its length.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from math import isqrt
from threading import Event
from typing import NamedTuple, TypeVar

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.loops import IS_COMPILED, recurrences
from hmmcli.engine.problem import Problem
from hmmcli.engine.strips import Arithmetic, Layout, aligned
from hmmcli.engine.threads import spread
from hmmcli.engine.uncompiled import count_uncompiled_work

Result = TypeVar("Result")

BLOCK_CELLS = 1 << 17  # about what the processor's cache holds
KEPT_CELLS = 1 << 22  # a table up to this size is not worth recomputing
_BLOCK_NANOSECONDS = 2e8
_TASK_NANOSECONDS = 3e5  # several times the cost of starting a thread
_MOST_TASKS = 32
_CARRIED = 3  # vectors at the head of a trellis's table


class Block(NamedTuple):
    tokens: slice
    sequences: slice  # those that have tokens in it


Stretch = list[Block]  # of whole sequences


class Outcome(NamedTuple):
    totals: Floats  # each sequence's log-likelihood, or its best path's log-probability
    reached: Ints  # where that is -inf, the tokens before it became so


class Sweep:
    """One task's pass over some stretches."""

    def __init__(
        self,
        layout: Layout,
        stretches: list[Stretch],
        outcome: Outcome,
        cancelled: Event,
        keeps_table: bool,
    ) -> None:
        self.layout, self.stretches, self.totals = layout, stretches, outcome.totals
        self._reached, self._cancelled = outcome.reached, cancelled
        self._sequences, self._keeps_table = layout.problem.sequences, keeps_table
        longest = max(s[0].tokens.stop - s[0].tokens.start for s in stretches)
        table = aligned((_CARRIED + (longest if keeps_table else 1)) * layout.stride)
        self._table, self._shifts = table.reshape(-1, layout.stride), np.empty(longest, np.intc)
        self._loaded: Block | None = None
        self._checkpoints: list[tuple[Floats, object]] = []
        given = layout.arithmetic, layout.width, layout.ahead.direction, layout.evidence, layout.low
        self.trellis = recurrences.Trellis(*given, table, keeps_table, self._shifts)

    def table(self, block: Block) -> Floats:
        """Token × state, for the block in hand."""
        length = block.tokens.stop - block.tokens.start
        return self._table[_CARRIED : _CARRIED + length, : self.layout.problem.chain.size]

    def shifts_of(self, block: Block) -> Ints:
        """The power of two by which α was scaled at each token."""
        return self._shifts[: block.tokens.stop - block.tokens.start]

    def forwards(self, stretch: Stretch) -> Iterator[Block]:
        """Each block in turn, once its α or δ has been worked out."""
        self._checkpoints = []
        for block in stretch:
            if block is not stretch[0]:
                length = stretch[0].tokens.stop - stretch[0].tokens.start
                self._table[_CARRIED - 1] = self._table[
                    _CARRIED - 1 + (length if self._keeps_table else length % 2)
                ]
            if self._keeps_table and len(stretch) > 1:
                self._checkpoints.append((self._table[:_CARRIED].copy(), self.trellis.carried))
            self._forward(block)
            yield block

    def forward(self, stretch: Stretch) -> None:
        for _ in self.forwards(stretch):
            pass

    def backwards(self, stretch: Stretch) -> Iterator[Block]:
        """After the forward pass, the blocks last first, each with its table at hand again."""
        for number in reversed(range(len(stretch))):
            if self._loaded is not stretch[number]:
                self._table[:_CARRIED], self.trellis.carried = self._checkpoints[number]
                self._forward(stretch[number])
            yield stretch[number]

    def _forward(self, block: Block) -> None:
        if self._cancelled.is_set():
            raise InterruptedError
        tokens, which = self._loaded = block
        self.trellis.load(
            self._sequences.rows[tokens].astype(np.intc),
            self._sequences.offsets[which.start : which.stop + 1] - tokens.start,
            self.totals[which],
            self._reached[which],
        )
        self.trellis.forward()


def _stretch(layout: Layout, first: int, stop: int) -> Stretch:
    offsets = layout.problem.sequences.offsets
    begin, end = int(offsets[first]), int(offsets[stop])
    most = int(min(KEPT_CELLS / layout.stride, _BLOCK_NANOSECONDS / layout.nanoseconds)) + 1
    if end - begin <= most:
        return [Block(slice(begin, end), slice(first, stop))]
    length = max(min(BLOCK_CELLS // layout.stride, most), isqrt(end - begin))
    cuts = np.append(np.arange(begin, end, length), end)
    firsts, stops = offsets.searchsorted(cuts[:-1], "right") - 1, offsets.searchsorted(cuts[1:])
    bounds = zip(pairwise(cuts.tolist()), firsts.tolist(), stops.tolist(), strict=True)
    return [Block(slice(*tokens), slice(first, stop)) for tokens, first, stop in bounds]


def _tasks(layout: Layout, least_tokens: int) -> list[list[Stretch]]:
    """Their bounds depend on the problem alone, so that sums do not depend on the threads."""
    sequences = layout.problem.sequences
    tokens = len(sequences.rows)
    worthwhile = min(tokens * layout.nanoseconds / _TASK_NANOSECONDS, max(tokens / least_tokens, 2))
    count = 1 << max(int(min(worthwhile, _MOST_TASKS)).bit_length() - 1, 0)
    each = -(-tokens * layout.stride // (BLOCK_CELLS * count))
    if len(sequences) == 1 or count * each == 1:
        return [[_stretch(layout, 0, len(sequences))]]
    parts = count * each
    cuts = sequences.offsets.searchsorted(np.arange(parts + 1) * tokens // parts).tolist()
    tasks = (
        [_stretch(layout, a, b) for a, b in pairwise(cuts[at : at + each + 1]) if a < b]
        for at in range(0, parts, each)
    )
    return [task for task in tasks if task]


def sweep(
    layout: Layout,
    work: Callable[[Sweep], Result],
    outcome: Outcome,
    keeps_table: bool = True,
    only: Ints | None = None,
    least_task: int = 1,
) -> Iterator[Result]:
    """Does the work on all the sequences, or `only` on some, and fills in their outcome."""
    problem, cancelled = layout.problem, Event()
    if not IS_COMPILED:
        count_uncompiled_work(len(problem.sequences.rows) * layout.nanoseconds)
    if only is None:
        tasks = _tasks(layout, least_task)
    else:
        outcome.totals[only] = 0
        stretches = [_stretch(layout, at, at + 1) for at in only.tolist()]
        tasks = [stretches[at::4] for at in range(min(len(stretches), 4))]
    return spread(
        lambda some: work(Sweep(layout, some, outcome, cancelled, keeps_table)),
        tasks,
        problem.jobs,
        cancelled,
    )


def blank_outcome(problem: Problem) -> Outcome:
    return Outcome(np.zeros(len(problem.sequences)), np.zeros(len(problem.sequences), np.intp))


def exactly(problem: Problem, work: Callable[[Sweep], None], keeps_table: bool = True) -> Outcome:
    """Does the work in scaled arithmetic, and again in logarithms where that was not enough."""
    outcome = blank_outcome(problem)
    for layout, only in attempts(problem, outcome):
        for _ in sweep(layout, work, outcome, keeps_table, only):
            pass
    return outcome


def attempts(problem: Problem, outcome: Outcome) -> Iterator[tuple[Layout, Ints | None]]:
    """Each arithmetic to try, and the sequences that are left for it."""
    yield Layout(problem, Arithmetic.SCALED), None
    needs_log_space = np.isnan(outcome.totals).nonzero()[0]
    if len(needs_log_space):
        yield Layout(problem, Arithmetic.LOGS), needs_log_space
