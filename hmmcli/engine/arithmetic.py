"""The kinds of arithmetic that a sweep can run under.

Vectors are lane × state. They enter and leave a sweep as logarithms, whatever is used inside.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hmmcli.arrays import Flags, Floats, Ints, log
from hmmcli.engine.chain import Chain
from hmmcli.engine.scan import scan

Operation = Callable[[Floats, Floats, Floats], Floats]  # on two arrays, into the third
# For each state to itself and each other possible step: its logarithm at each symbol.
Links = dict[tuple[int, int], Floats]

_SAFELY_NORMAL = 1e-280


def finite_peak(logs: Floats, axis: int = -1) -> Floats:
    """The greatest value along an axis, or 0 where all are -inf: always safe to subtract."""
    if logs.shape[axis] <= 12 and logs.size > 32 * logs.shape[axis]:  # a short axis reduces slowly
        peak: Floats = np.maximum.reduce(logs.swapaxes(axis, 0).copy())[None].swapaxes(axis, 0)
    else:
        peak = logs.max(axis=axis, keepdims=True)
    peak[peak == -np.inf] = 0
    return peak


def log_sum(logs: Floats) -> Floats:
    """log Σ exp over the last axis."""
    if logs.size <= 256:
        few: Floats = np.logaddexp.reduce(logs, axis=-1)
        return few
    peak = finite_peak(logs)
    return log(np.exp(logs - peak) @ np.ones(logs.shape[-1])) + peak[..., 0]


def log_product(left: Floats, right: Floats) -> Floats:
    """The matrix product, or a stack of them, in logarithms, with every entry exact."""
    if left.size * right.shape[-1] <= 1024:
        small: Floats = np.logaddexp.reduce(left[..., None] + right[..., None, :, :], axis=-2)
        return small
    left_peak, right_peak = finite_peak(left), finite_peak(right, axis=-2)
    plain = np.exp(left - left_peak) @ np.exp(right - right_peak)
    product = log(plain) + left_peak + right_peak
    lost = plain < _SAFELY_NORMAL
    if lost.any():  # underflow may have eaten these, so sum them term by term
        lost &= (left > -np.inf).astype(np.float32) @ (right > -np.inf).astype(np.float32) > 0
        *stack, row, column = np.nonzero(lost)
        product[lost] = log_sum(left[*stack, row] + right.swapaxes(-1, -2)[*stack, column])
    return product


class Arithmetic(ABC):
    """Works on logarithms and sums over paths, except where a subclass says otherwise."""

    span = 1  # tokens a step
    period = 1 << 62  # steps between rescalings
    times: Operation = np.add
    stored_cells = 4_000_000  # the most floats that one thread's table may hold
    buffer_size = 8192  # for ufuncs; this is the default
    nats_to_forget = 60  # roughly: a wrong guess must fade to within rounding
    # Rough nanoseconds, used only to choose between plans: the calls of a step, and one lane in it.
    step_cost: float
    lane_cost: float

    def __init__(self, chain: Chain, transitions: Floats, emissions: Floats) -> None:
        self.chain = chain
        self.transitions = transitions
        self.emissions = emissions
        self.runs_backward = False
        self.width = max(65536 // chain.size, 64)  # lanes whose step stays in the L2 cache
        self.run_rows = 49152 // chain.size  # likewise, for a run of steps

    @cached_property
    def backward(self) -> Self:
        """The same arithmetic, taking β one token back."""
        turned = copy(self)
        turned.transitions = self.transitions.T.copy()
        turned.runs_backward = True
        return turned

    def advance(self, vectors: Floats, symbols: Ints, targets: Iterable[Floats]) -> Floats:
        """The recurrence, for step × lane symbols. Each step's vectors go to the next target."""
        times, transit = self.times, self.transit
        for emitted, target in zip(self.emitted(symbols), targets, strict=False):
            if self.runs_backward:
                target[...] = transit(times(vectors, emitted, emitted))
            else:
                times(transit(vectors), emitted, target)
            vectors = target
        return vectors

    def emitted(self, symbols: Ints) -> Floats:
        """step × lane × state"""
        return self.rows(self._emissions, symbols.ravel()).reshape(*symbols.shape, -1)

    @cached_property
    def _emissions(self) -> Floats:
        return self._laid_out(self.emissions)

    def _laid_out(self, table: Floats) -> Floats:
        """In the order in which `rows` reads it fastest."""
        return np.ascontiguousarray(table)

    @abstractmethod
    def transit(self, vectors: Floats) -> Floats:
        """The vectors times the transition matrix."""

    def empty(self, rows: int) -> Floats:
        return np.empty((rows, self.chain.size))

    def rows(self, table: NDArray[Any], index: Ints) -> NDArray[Any]:
        return table.take(index, 0, None, "clip")

    def from_logs(self, logs: Floats) -> Floats:
        return logs

    def to_logs(self, vectors: Floats) -> Floats:
        return vectors

    def for_entry(self, entry: Floats) -> Self:
        """The arithmetic for one sweep, which starts from these logarithms."""
        return self

    def rescale(self, vectors: Floats) -> Floats:
        """Divides each vector by a factor that keeps it in range, and returns the factors."""
        return np.ones(len(vectors))

    def links(self, alphabet: int) -> Links:
        chain = self.chain
        emitted = chain.log_emissions[:alphabet].T.copy()
        pairs = np.argwhere((chain.transitions > 0) | np.eye(chain.size, dtype=bool)).tolist()
        return {(i, j): chain.log_transitions[i, j] + emitted[j] for i, j in pairs}

    def plus(self, left: Floats, right: Floats, out: Floats) -> Floats:
        """Adds vectors of logarithms. On long ones this beats `np.logaddexp` several times."""
        if len(left) <= 256:
            return np.logaddexp(left, right, out=out)
        larger = np.maximum(left, right)
        np.minimum(left, right, out=out)
        with np.errstate(invalid="ignore"):  # two -inf make a NaN, which `fmax` drops
            out -= larger
        out.clip(-100, 0, out=out)  # a wider gap is lost in rounding, and would slow `exp`
        np.log1p(np.exp(out, out=out), out=out)
        out += larger
        return np.fmax(out, larger, out=out)

    def product(self, left: Floats, right: Floats) -> Floats:
        """Multiplies stacks of matrices of logarithms."""
        return log_product(left, right)

    def running_products(self, matrices: Floats, opens: Flags) -> Floats:
        """`scan`, from logarithms to logarithms."""
        return scan(self.product, matrices, opens)[:, 0]


class Summing(Arithmetic):
    """An arithmetic that can also give posteriors and expected transitions."""

    @abstractmethod
    def probabilities(self, vectors: Floats) -> Floats:
        """Plain numbers, made in place."""

    @abstractmethod
    def flow(self, before: Floats, after: Floats) -> Floats:
        """Some steps' share of `expected_transitions`, from α before each and b·β after it."""

    @abstractmethod
    def expected_transitions(self, flow: Floats) -> Floats:
        """Σ ξ, from the sum of `flow` over steps."""


class Log(Summing):
    """Exact on every model."""

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain, chain.log_transitions, chain.log_emissions)
        self.step_cost = 15_000
        self.lane_cost = 30 + 10 * chain.size + 0.3 * chain.size**2
        self.width = max(min(self.width, (1 << 21) // chain.size**2), 1)
        self.run_rows = min(self.run_rows, self.width)

    def transit(self, vectors: Floats) -> Floats:
        return log_product(vectors, self.transitions)

    def probabilities(self, vectors: Floats) -> Floats:
        return np.exp(vectors, out=vectors)

    def flow(self, before: Floats, after: Floats) -> Floats:
        return np.exp(log_product(before.T, after) + self.transitions)

    def expected_transitions(self, flow: Floats) -> Floats:
        return flow
