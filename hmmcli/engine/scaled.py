"""Plain probabilities, rescaled now and then: the fast arithmetic. `underflow` referees it."""

from collections.abc import Iterator
from copy import copy
from functools import cache, partial, reduce
from math import log as ln
from math import log10, prod
from typing import Self

import numpy as np

from hmmcli.arrays import Flags, Floats, log
from hmmcli.engine.arithmetic import Operation, Summing, finite_peak
from hmmcli.engine.chain import Chain
from hmmcli.engine.scan import scan

_SMALL_PRODUCT = 1_000_000  # multiplications up to which OpenBLAS skips copying its operands
_MOST_STATES_IN_STRIPS = 1024  # strips are one more copy of the transitions
_LEAST_LINK = 1e-60
_DECADES_BETWEEN_RESCALINGS = 150
_LONGEST_PERIOD = 64
_ASSUMED_LINK = 1e-8  # sets the period of other models, whose results are checked afterwards
_PAD = 1e-300  # more than underflow can take from an entry in one step
_LOG_PAD = ln(_PAD)
_ones = cache(np.ones)  # a product with these sums short rows faster than `sum`


class Scaled(Summing):
    times: Operation = np.multiply

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain, chain.transitions, chain.emissions)
        self.step_cost = 2500
        self.lane_cost = 3 + 0.5 * chain.size + 0.03 * chain.size**2
        self._strips: dict[bool, Floats] = {}  # by direction
        self.least_peak = float(chain.peaks.min(where=chain.peaks > 0, initial=1))
        link = float(min(chain.transitions.min(), chain.end.min()))
        linked = link >= _LEAST_LINK
        # A step keeps at least the share of a total that moves to the symbol's peak, or that stays.
        decades = -log10(link if linked else _ASSUMED_LINK) - log10(self.least_peak)
        if linked and (stays := chain.transitions.diagonal().min() * chain.emissions.min()):
            decades = min(decades, -log10(stays))
        steps = int(_DECADES_BETWEEN_RESCALINGS / max(decades, 1))
        self.period = min(max(steps, 1), _LONGEST_PERIOD)
        # Underflow then takes under 1e-158 of a vector, and every state is refilled at the
        # next step with 1e-60 of it or more.
        self.always_exact = linked and steps > 0
        # Otherwise nothing is lost while every entry above 0 can outlast the steps to come.
        worst = (part.min(where=part > 0, initial=1) for part in (self.transitions, self.emissions))
        self._floor = 0.0 if self.always_exact else _LOG_PAD - self.period * sum(map(ln, worst))
        self._at_risk = [self._floor >= 0]  # shared with copies and threads

    @property
    def lost_nothing(self) -> bool:
        """Whether every entry of every sweep so far is known to have stayed in range."""
        return not self._at_risk[0]

    def transit(self, vectors: Floats) -> Floats:
        size = len(self.transitions)
        if vectors.size * size <= _SMALL_PRODUCT or size > _MOST_STATES_IN_STRIPS:
            return vectors.dot(self.transitions)
        # Small products, each with a strip of columns that fits the L1 cache.
        width = size if size < 96 else 32
        most = _SMALL_PRODUCT // (size * width)
        if self.runs_backward not in self._strips:
            filled = np.pad(self.transitions, ((0, 0), (0, -size % width)))
            self._strips[self.runs_backward] = filled.reshape(size, -1, width).swapaxes(0, 1).copy()
        strips, calls = self._strips[self.runs_backward], -(-len(vectors) // most)
        result, lanes = np.empty((len(vectors), len(strips), width)), -(-len(vectors) // calls)
        for at in range(0, len(vectors), lanes):
            np.matmul(vectors[at : at + lanes], strips, out=result[at : at + lanes].swapaxes(0, 1))
        return result.reshape(len(vectors), -1)[:, :size]

    def from_logs(self, logs: Floats) -> Floats:
        if self.lost_nothing and logs.min(where=logs > -np.inf, initial=0) < self._floor:
            self._at_risk[0] = True
        return np.exp(logs)

    def to_logs(self, vectors: Floats) -> Floats:
        return log(vectors)

    def rescale(self, vectors: Floats) -> Floats:
        totals: Floats = vectors.dot(_ones(self.chain.size))
        totals[totals == 0] = 1
        vectors /= totals[:, None]
        if self.lost_nothing and ln(vectors.min(where=vectors > 0, initial=1)) < self._floor:
            self._at_risk[0] = True
        return totals

    def padded(self, matrices: Floats) -> Floats:
        """For `Padded` to add to a stack of transfer matrices."""
        return matrices

    def chained(self, factors: Iterator[Floats], period: int) -> Floats:
        """The logarithms of the product of stacks of matrices, each rescaled as a whole."""
        self._at_risk[0] = True
        product = next(factors)
        log_scale = np.zeros(len(product))
        for done, factor in enumerate(factors, 1):
            if done % period == 0:
                log_scale += self._normalise(product)
            product = self.padded(product @ factor)
        return log(product) + log_scale[:, None, None]

    def running_products(self, matrices: Floats, opens: Flags) -> Floats:
        if not self.chain.can_forget:  # then states are left far behind as a rule
            return super().running_products(matrices, opens)
        # Each matrix is scaled as a whole, and has its log scale at the top of one more column.
        self._at_risk[0] = True
        count, size, _ = matrices.shape
        scaled, peaks = np.zeros((count, size, size + 1)), finite_peak(matrices.reshape(count, -1))
        scaled[..., :-1] = self.padded(np.exp(matrices - peaks[..., None]))
        scaled[:, 0, -1:] = peaks
        rows = scan(self._scaled_product, scaled, opens)[:, 0]
        return log(rows[:, :-1]) + rows[:, -1:]

    def _scaled_product(self, left: Floats, right: Floats) -> Floats:
        product = np.zeros(left.shape)
        self.padded(np.matmul(left[..., :-1], right[..., :-1], out=product[..., :-1]))
        product[:, 0, -1] = self._normalise(product) + left[:, 0, -1] + right[:, 0, -1]
        return product

    @staticmethod
    def _normalise(matrices: Floats) -> Floats:
        """Divides each by its total, and returns the logarithms of those."""
        flat = matrices.reshape(len(matrices), prod(matrices.shape[1:]))
        totals = flat.dot(_ones(flat.shape[1])) + _PAD
        flat /= totals[:, None]
        return np.log(totals)

    def probabilities(self, vectors: Floats) -> Floats:
        return vectors

    def flow(self, before: Floats, after: Floats) -> Floats:
        rows = _SMALL_PRODUCT // self.transitions.size
        if not 100 < rows < len(after):
            return before.T.dot(after)
        parts = (slice(at, at + rows) for at in range(0, len(after), rows))
        return reduce(np.add, (before[part].T.dot(after[part]) for part in parts))

    def expected_transitions(self, flow: Floats) -> Floats:
        return flow * self.transitions


class Padded(Scaled):
    """An upper bound: each step gives back more than underflow can have taken.

    It only ever checks a result of `Scaled`; none of its numbers is reported.
    """

    _pad: Floats

    def for_entry(self, entry: Floats) -> Self:
        self._at_risk[0] = True  # so as not to spend time on watching
        bound = copy(self)
        bound._pad = _PAD * ((entry > -np.inf) @ self.chain.reach.astype(np.float64) > 0)
        bound.times = partial(_padded_product, bound._pad)
        return bound

    def padded(self, matrices: Floats) -> Floats:
        matrices += _PAD if self.chain.can_forget else _PAD * self.chain.reach
        return matrices

    def from_logs(self, logs: Floats) -> Floats:
        return np.exp(logs) + self._pad


def _padded_product(pad: Floats, left: Floats, right: Floats, out: Floats) -> Floats:
    return np.add(np.multiply(left, right, out), pad[: len(out)], out)
