"""Settles a value that each piece hands to its neighbour, starting from guesses.

A piece is rerun whenever the value handed to it changes. A chain that forgets soon hands on
what is already there, and that wave stops. When none is left, every value follows from the one
before it, just as if the pieces had run in order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmcli.arrays import Ints
from hmmcli.engine import plan
from hmmcli.engine.arithmetic import Arithmetic
from hmmcli.engine.layout import Layout

_SAME = 1e-11  # between logarithms: a few roundings


class Waves:
    def __init__(self, arithmetic: Arithmetic, layout: Layout, budget: float, memory: int) -> None:
        self._arithmetic = arithmetic
        self._layout = layout
        tokens = len(layout.cut) * layout.steps
        self.budget, self.memory = budget, memory
        self.stride = -(-len(layout.cut) // plan.wave_count(arithmetic, tokens, memory))

    def settle(
        self,
        run: Callable[[Ints], NDArray[Any]],
        values: NDArray[Any],
        pending: Ints,
        direction: int,
        may_give_up: bool,
    ) -> bool:
        """Updates `values` in place, where `run(pieces)` gives what they hand on.

        Past the budget it gives up, if it may, or else goes on with one lane a sequence, so
        that the time is linear on every model.
        """
        layout, spent = self._layout, 0.0
        at_edge = layout.is_last if direction > 0 else layout.is_first
        while len(pending):
            running, waiting = pending, pending[:0]
            if spent >= self.budget:
                if may_give_up:
                    return False
                pending = pending[::direction]
                leads = np.diff(layout.owners[pending], prepend=-1) != 0
                running, waiting = pending[leads], pending[~leads]
            spent += plan.round_cost(self._arithmetic, len(running), layout.steps)
            inner = ~at_edge[running]
            handed, receivers = run(running)[inner], running[inner] + direction
            same = np.isclose(handed, values[receivers], rtol=0, atol=_SAME)
            changed = ~same.all(axis=tuple(range(1, same.ndim)))
            values[receivers[changed]] = handed[changed]
            pending = np.union1d(waiting, receivers[changed])
        return True
