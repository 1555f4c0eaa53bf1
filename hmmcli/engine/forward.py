"""What the forward pass gives: likelihoods, the state at the end, and the score so far."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.arithmetic import Arithmetic, Log, finite_peak, log_sum
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.joins import Joins, last_vectors
from hmmcli.engine.lanes import Lanes
from hmmcli.engine.layout import Layout
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.sweep import sweep
from hmmcli.engine.underflow import doubtful


def _last_alphas(chain: Chain, sequences: Sequences) -> tuple[Floats, Floats]:
    fast = Scaled(chain)
    layout = Layout(fast, sequences)
    alphas, known = last_vectors(fast, layout)
    totals = log_sum(alphas + chain.log_end)
    redo = doubtful(fast, layout, totals, known)
    if len(redo):
        exact = Log(chain)
        alphas[redo] = last_vectors(exact, Layout(exact, sequences.select(redo)))[0]
        totals[redo] = log_sum(alphas[redo] + chain.log_end)
    return alphas, totals


def log_likelihoods(chain: Chain, sequences: Sequences) -> Floats:
    return _last_alphas(chain, sequences)[1]


def backward_log_likelihoods(chain: Chain, sequences: Sequences) -> Floats:
    return log_likelihoods(chain.reversed(), sequences.reversed())[::-1]


def current_states(chain: Chain, sequences: Sequences) -> Floats:
    """P(state at the last token | the tokens), a row a sequence; zeros for an impossible one."""
    alphas, totals = _last_alphas(replace(chain, end=np.ones(chain.size)), sequences)
    return np.exp(alphas - finite_peak(totals[:, None]))


def log_table(
    arithmetic: Arithmetic, sequences: Sequences, reduce: Callable[[Floats], Floats] = np.asarray
) -> Floats:
    """log α, or log δ, at every token; or only what `reduce` makes of those rows."""
    layout = Layout(arithmetic, sequences)
    entry = layout.openings(arithmetic)
    result = np.empty((len(sequences.tokens), *reduce(entry[:1]).shape[1:]))
    if len(layout.cut):
        Joins(arithmetic, layout).forward(entry)

    def work(pieces: Ints, lanes: Lanes) -> None:
        swept = sweep(arithmetic, lanes, entry[pieces], keep=True)
        logs, log_scale = arithmetic.to_logs(swept.table), finite_peak(entry[pieces])
        logs[: lanes.count] += log_scale
        for _, rows, width, _ in lanes.runs():
            running = log_scale[:width]
            if rows.stop in swept.divisors:
                running += np.log(swept.divisors[rows.stop])[:, None]
            logs[rows] += running
        lanes.unpack(reduce(logs), result, layout.is_first[pieces])

    list(layout.each_group(arithmetic, layout.everything, work, stored=True))
    return result


def prefix_log_likelihoods(chain: Chain, sequences: Sequences) -> Floats:
    """At each token, log P(its sequence up to there), without the end probability."""
    fast = Scaled(chain)
    # The check for underflow vouches for whole sequences only.
    return log_table(fast if fast.always_exact else Log(chain), sequences, log_sum)


def impossible_positions(chain: Chain, sequences: Sequences, totals: Floats) -> Ints:
    """1-based, where each sequence became impossible: past its length if only by ending, else 0."""
    positions = np.zeros(len(sequences), np.int64)
    impossible = np.flatnonzero(totals == -np.inf)
    if len(impossible):
        chosen = sequences.select(impossible)
        alive = prefix_log_likelihoods(chain, chosen) > -np.inf
        positions[impossible] = np.add.reduceat(alive, chosen.offsets[:-1], dtype=np.int64) + 1
    return positions
