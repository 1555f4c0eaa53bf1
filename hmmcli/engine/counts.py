"""Counts of starts, transitions, ends and emissions: observed, or expected under a model."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.arithmetic import Log, Summing
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.lanes import Lanes
from hmmcli.engine.layout import Layout
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.smoothing import Smoothed, Smoother
from hmmcli.engine.underflow import doubtful

_BLOCK_CELLS = 1 << 15
_FEW_SYMBOLS = 24  # up to which a matrix product beats adding cell by cell


@dataclass(eq=False)
class Counts:
    """They add up across batches, threads and machines."""

    start: Floats
    transitions: Floats  # from × to
    end: Floats
    emissions: Floats  # symbol × state
    log_likelihood: float = 0.0

    @classmethod
    def zeros(cls, states: int, symbols: int) -> "Counts":
        return cls(
            np.zeros(states),
            np.zeros((states, states)),
            np.zeros(states),
            np.zeros((symbols, states)),
        )

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.start + other.start,
            self.transitions + other.transitions,
            self.end + other.end,
            self.emissions + other.emissions,
            self.log_likelihood + other.log_likelihood,
        )


class Expectation:
    """The E-step on one batch. It keeps the batch's layout from one model to the next."""

    def __init__(self, sequences: Sequences, weights: Floats | None = None) -> None:
        self.sequences = sequences
        self.weights = np.ones(len(sequences)) if weights is None else weights
        self._layouts: dict[int, Layout] = {}

    def __call__(self, chain: Chain) -> Counts:
        fast = Scaled(chain)
        if chain.size not in self._layouts:
            self._layouts = {chain.size: Layout(fast, self.sequences, reused=True)}
        layout = self._layouts[chain.size]
        counts, smoother = _expect(fast, layout, self.weights)
        redo = doubtful(fast, layout, smoother.log_likelihoods(), smoother.known)
        if not len(redo):
            return counts
        exact = Log(chain)
        counts, _ = _expect(exact, Layout(exact, self.sequences.select(redo)), self.weights[redo])
        rest = np.setdiff1d(np.arange(len(self.sequences)), redo)
        if len(rest):
            counts += Expectation(self.sequences.select(rest), self.weights[rest])(chain)
        return counts


def _by_symbol(lanes: Lanes, gamma: Floats, alphabet: int) -> tuple[Ints | slice, Floats]:
    """Some symbols, among them all that occur, and the sum of γ at each."""
    size = gamma.shape[1]
    block = _BLOCK_CELLS // size + 1
    parts = [slice(at, at + block) for at in range(0, lanes.size, block)]
    if alphabet <= min(4 * size, _FEW_SYMBOLS):
        marks = np.eye(alphabet)
        sums = (
            marks.take(lanes.symbols[part], 0, None, "clip").T.dot(gamma[part]) for part in parts
        )
        return slice(alphabet), reduce(np.add, sums)
    symbols, ranks = lanes.vocabulary
    emissions = np.zeros((len(symbols), size))
    cells = np.arange(emissions.size).reshape(emissions.shape)
    for part in parts:
        targets = cells.take(ranks.take(lanes.symbols[part]), 0, None, "clip")
        np.add.at(emissions.ravel(), targets.ravel(), gamma[part].ravel())
    return symbols, emissions


def _expect(arithmetic: Summing, layout: Layout, weights: Floats) -> tuple[Counts, Smoother]:
    size = arithmetic.chain.size

    @np.errstate(invalid="ignore", over="ignore")  # counts that overflow are redone
    def count(group: Smoothed) -> tuple[Ints | slice, Counts]:
        lanes, gamma = group.lanes, group.posteriors
        end = layout.is_last[group.pieces] @ gamma[lanes.last_rows]
        start = layout.is_first[group.pieces] @ gamma[: lanes.count]
        gamma[: lanes.count] *= layout.is_first[group.pieces, None]  # a cut token counts once
        symbols, emissions = _by_symbol(lanes, gamma, layout.sequences.alphabet)
        return symbols, Counts(start, group.transitions, end, emissions)

    total = Counts.zeros(size, len(arithmetic.chain.emissions))
    smoother = Smoother(arithmetic, layout, weights)
    for symbols, counts in smoother.each_group(count):
        total.start += counts.start
        total.transitions += counts.transitions
        total.end += counts.end
        total.emissions[symbols] += counts.emissions
    total.log_likelihood = float((smoother.log_likelihoods() * weights).sum())
    return total, smoother
