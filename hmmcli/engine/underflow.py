"""Finds the sequences on which scaled arithmetic may have lost mass that matters.

Underflow only ever takes mass away, so a scaled likelihood is a lower bound. It stands when an
upper bound meets it. Five bounds are tried, cheapest first.
"""

from math import log as ln

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, log, stretch_sums
from hmmcli.engine.arithmetic import log_sum
from hmmcli.engine.joins import last_vectors
from hmmcli.engine.layout import Layout
from hmmcli.engine.scaled import Padded, Scaled

_LOG_OF_ALL_LOSSES = ln(1e-270)  # 1e-308 an entry, for 1e20 entries, and 18 digits to spare


def doubtful(
    arithmetic: Scaled, layout: Layout, log_likelihoods: Floats, known: Floats | float = np.nan
) -> Ints:
    """The sequences to redo in logarithms. NaN marks one whose backward pass overflowed.

    `known` holds any likelihoods that the joins gave beyond doubt.
    """
    if arithmetic.always_exact:
        return np.empty(0, np.intp)
    settled = _meets(log_likelihoods, log_likelihoods if arithmetic.lost_nothing else known)
    if settled.all():
        return np.empty(0, np.intp)
    chain, sequences = arithmetic.chain, layout.sequences
    # No path, lost or not, can gain more at a token than that symbol's peak.
    ceilings = stretch_sums(log(chain.peaks), sequences.tokens, sequences.offsets)
    losses = ceilings + _LOG_OF_ALL_LOSSES - arithmetic.period * ln(arithmetic.least_peak)
    unsure = np.flatnonzero(~(settled | (log_likelihoods >= losses)))
    if not len(unsure):
        return unsure
    padded = Padded(chain)
    if len(unsure) < len(sequences):
        layout = Layout(padded, sequences.select(unsure))
    upper = log_sum(last_vectors(padded, layout)[0] + chain.log_end)
    return unsure[~_meets(log_likelihoods[unsure], upper)]


def _meets(lower: Floats, upper: Floats | float) -> Flags:
    with np.errstate(invalid="ignore"):  # quicker than `isclose`, which EM would feel
        return (lower == upper) | (np.abs(lower - upper) < 1e-11 + 1e-13 * np.abs(upper))
