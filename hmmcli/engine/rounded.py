"""Viterbi on logarithms rounded to 32-bit integers, of which NumPy handles twice as many at once.

Rounding moves a path's score by at most one unit a token. So a path is certainly the best if, at
every token, its state beats all others by more than two units for each token so far.
"""

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, first_best, log
from hmmcli.engine.arithmetic import finite_peak
from hmmcli.engine.chain import Chain
from hmmcli.engine.lanes import Lanes
from hmmcli.engine.layout import Layout
from hmmcli.engine.maxplus import MaxPlus
from hmmcli.engine.sweep import sweep

_UNITS = 1 << 26  # in a nat
# Logarithms further than this below their peak are raised. That flatters only the paths that use
# them, and those are never vouched for. Three terms of this range add up within 32 bits.
_RANGE = 21
_TOP = _RANGE * _UNITS


def _rounded(logs: Floats) -> Floats:
    """From 0 for the lowest to `_TOP` for log 1. They stand in for floats throughout."""
    units = logs.clip(-_RANGE, 0)
    units *= _UNITS
    units += _TOP + 0.5
    return units.astype(np.uint32)


def _levelled_sum(left: Floats, right: Floats, out: Floats) -> Floats:
    """With each vector's peak at `_TOP`."""
    sums = np.add(left.T, right.T, out=left.T)
    floors = np.maximum.reduce(sums) - _TOP
    np.subtract(np.maximum(sums, floors, out=sums), floors, out=out.T)
    return out


def _doubts(sums: Floats, tokens: int) -> Flags:
    """For each row, whether its best state rests on a raised term or has a close rival."""
    best = np.maximum.reduce(sums.T)
    close = (best - (2 * tokens + 1) <= sums.T).view(np.uint8)
    doubts: Flags = (np.add.reduce(close, dtype=np.uint16) > 1) | (best <= _TOP)
    return doubts


class RoundedMaxPlus(MaxPlus):
    stored_cells = 2 * MaxPlus.stored_cells

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain)
        self.times = _levelled_sum
        self.run_rows *= 2
        self.transitions = _rounded(chain.log_transitions)
        self.emissions = _rounded(chain.log_emissions - finite_peak(log(chain.peaks)[:, None]))
        self._end = _rounded(chain.log_end - finite_peak(chain.log_end))
        self._exact_emissions = np.where(self.emissions > 0, chain.log_emissions, np.nan)

    def from_logs(self, logs: Floats) -> Floats:
        return _rounded(logs)

    def trace(self, layout: Layout, pieces: Ints, states: Ints) -> Floats:
        """Writes paths through whole pieces, and returns their exact scores: NaN if in doubt."""
        scores, tokens = np.empty(len(pieces)), layout.sequences.tokens

        def work(members: Ints, lanes: Lanes) -> None:
            path = np.empty_like(states, shape=lanes.size)
            scores[members] = self._trace(lanes, self.chain.opening(tokens[lanes.starts]), path)
            lanes.unpack(path, states)

        list(layout.each_group(self, pieces, work, stored=True))
        return scores

    def _trace(self, lanes: Lanes, entry: Floats, path: Ints) -> Floats:
        """The walk back adds each step's arrivals to the stored δ, then checks a run of them."""
        swept, size = sweep(self, lanes, entry, keep=True), np.intp(self.chain.size)
        closing, tokens = swept.last + self._end, lanes.longest
        states = first_best(closing)
        scores = np.where(_doubts(closing, tokens), np.nan, self.chain.log_end[states])
        for before, rows, width, _ in reversed(lanes.runs(self.run_rows, self.period)):
            sums, running = swept.table[before], states[:width]
            steps = path[rows].reshape(-1, width)
            for reached, some in zip(
                steps[::-1], sums.reshape(*steps.shape, -1)[::-1], strict=True
            ):
                reached[:] = running
                some += self.rows(self._arrivals, running)
                running[:] = first_best(some)
            path[before][:width] = running
            terms = self.chain.log_transitions.take(path[before] * size + path[rows])
            terms += self._exact_emissions.take(lanes.symbols[rows] * size + path[rows])
            terms[_doubts(sums, tokens)] = np.nan
            scores[:width] += terms.reshape(-1, width).sum(axis=0)
            tokens -= len(steps)
        path[: lanes.count] = states
        return scores + entry[np.arange(lanes.count), states]
