"""The one loop behind forward, backward and Viterbi."""

from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.engine.arithmetic import Arithmetic, finite_peak
from hmmcli.engine.lanes import Lanes


class Sweep(NamedTuple):
    table: Floats  # in the arithmetic's own terms: a vector for each row of the lanes, if kept
    divisors: dict[int, Floats]  # what the running lanes were divided by after a step, if kept
    last: Floats  # the logarithms of each lane's last vector, as stored
    log_scale: Floats  # lane × 1: what has been taken out of it

    @property
    def exit(self) -> Floats:
        return self.last + self.log_scale


def sweep(arithmetic: Arithmetic, lanes: Lanes, entry: Floats, keep: bool = False) -> Sweep:
    """Carries `entry`, the logarithms of the vectors at the lanes' first tokens, to their last."""
    arithmetic = arithmetic.for_entry(entry)
    log_scale = finite_peak(entry)
    table = arithmetic.empty(lanes.size if keep else lanes.count)
    table[: lanes.count] = arithmetic.from_logs(entry - log_scale)
    divisors = {}
    advance, period, symbols = arithmetic.advance, arithmetic.period, lanes.symbols
    with np.errstate(under="ignore"):  # also confines the buffer size to this block
        np.setbufsize(arithmetic.buffer_size)
        for step, (before, rows) in enumerate(lanes.steps, 1):
            if keep:
                previous, current = table[before], table[rows]
            else:  # in place, so a lane that has ended keeps its last vector
                previous = current = table[: rows.stop - rows.start]
            # A step forward uses the token that it reaches, a step back the one that it leaves.
            advance(previous, symbols[before if arithmetic.runs_backward else rows], current)
            if step % period == 0:
                factors = arithmetic.rescale(current)
                log_scale[: len(factors), 0] += np.log(factors)
                if keep:
                    divisors[step] = factors
    last = arithmetic.to_logs(table[lanes.last_rows] if keep else table)
    return Sweep(table, divisors, last, log_scale)
