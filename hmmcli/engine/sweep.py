"""Takes α or δ through a task's tokens, a block at a time.

Returning to Python between blocks lets Ctrl-C work. A long sequence keeps only the vector before
each block, and recomputes the block on the way back, so memory grows as the root of its length.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.cutting import Extent, Stretch
from hmmcli.engine.loops import recurrences
from hmmcli.engine.strips import Arithmetic
from hmmcli.engine.tasks import Task

Block = Any  # a `recurrences.Block`; `tokens` and `sequences` are slices that say where it lies


class Checkpoint(NamedTuple):
    extent: Extent
    before: object  # what the trellis carried into that block


class Sweep:
    """One task's trellis, which holds α or δ for the block that was yielded last."""

    def __init__(
        self, task: Task, *, keeps_table: bool = True, checks_every_token: bool = False
    ) -> None:
        self._task = task
        self.model = task.tiled.model
        self.scores = task.scores
        longest = 0
        for stretch in task.stretches:
            tokens = stretch[0].tokens  # no later block is longer
            longest = max(longest, tokens.stop - tokens.start)
        self.trellis = recurrences.Trellis(self.model, longest, keeps_table, checks_every_token)
        self._block: Block = None

    def forwards(self) -> Iterator[Block]:
        """Each block of the task in turn."""
        for stretch in self._task.stretches:
            yield self._fill(stretch[0])
            for extent in stretch[1:]:
                self.trellis.move_past(self._block)
                yield self._fill(extent)

    def backwards(self) -> Iterator[Block]:
        """Each stretch's blocks, last first, once its sequences have been scored."""
        for stretch in self._task.stretches:
            if len(stretch) == 1:  # nothing will be recomputed
                yield self._fill(stretch[0])
            else:
                yield from self.back_through(self.checkpoints_of(stretch))

    def checkpoints_of(self, stretch: Stretch) -> list[Checkpoint]:
        """Goes forwards through a stretch, and keeps what is needed to come back."""
        checkpoints: list[Checkpoint] = []
        for extent in stretch:
            if checkpoints:
                self.trellis.move_past(self._block)
            checkpoints.append(Checkpoint(extent, self.trellis.checkpoint()))
            self._fill(extent)
        return checkpoints

    def back_through(self, checkpoints: list[Checkpoint]) -> Iterator[Block]:
        for extent, before in reversed(checkpoints):
            if self._block.tokens != extent.tokens:
                self.trellis.restore(before)
                self._fill(extent)
            yield self._block

    def table(self, block: Block) -> Floats:
        """Token × state. The next block will overwrite it."""
        return self.trellis.table(block)[:, : self._task.tiled.problem.chain.size]

    def shifts(self, block: Block) -> Ints:
        """The power of two by which α was scaled at each token."""
        return self.trellis.shifts_of(block)

    def _fill(self, extent: Extent) -> Block:
        if self._task.is_cancelled:
            raise InterruptedError
        tiled = self._task.tiled
        sequences = tiled.problem.sequences
        rows = sequences.rows[extent.tokens].astype(np.intc)
        variants = tiled.problem.variants_of_steps(extent.tokens)
        block = recurrences.Block(
            extent.tokens, extent.sequences, rows, sequences.packed_offsets, variants
        )
        if tiled.arithmetic is Arithmetic.MAX_PLUS:
            recurrences.viterbi(self.model, block, self.trellis, self.scores)
        else:
            recurrences.forward(self.model, block, self.trellis, self.scores)
        self._block = block
        return block
