"""The one loop behind forward, backward and Viterbi."""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.engine.arithmetic import Arithmetic, finite_peak
from hmmcli.engine.lanes import Lanes


class Sweep(NamedTuple):
    table: Floats  # in the arithmetic's own terms: a vector for each row of the lanes, if kept
    divisors: dict[int, Floats]  # if kept: what a step was divided by, by where its rows stop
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
    with np.errstate(under="ignore"):  # also confines the buffer size to this block
        np.setbufsize(arithmetic.buffer_size)
        for before, rows, width, rescales in lanes.runs(arithmetic.run_rows, arithmetic.period):
            symbols = lanes.symbols[rows].reshape(-1, width)
            previous = table[before.start if keep else 0 :][:width]
            # If not kept, the table is overwritten, and a lane that ends keeps its last vector.
            targets = table[rows].reshape(*symbols.shape, -1) if keep else repeat(previous)
            current = arithmetic.advance(previous, symbols, targets)
            if rescales:
                factors = arithmetic.rescale(current)
                log_scale[:width, 0] += np.log(factors)
                if keep:
                    divisors[rows.stop] = factors
    last = arithmetic.to_logs(table[lanes.last_rows] if keep else table)
    return Sweep(table, divisors, last, log_scale)
