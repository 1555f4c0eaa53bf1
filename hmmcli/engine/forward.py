"""The forward algorithm: how probable sequences are, and where they have got to."""

from dataclasses import replace

import numpy as np

from hmmcli.arrays import Floats, log, log_sum, normalised
from hmmcli.engine.problem import Problem
from hmmcli.engine.strips import Arithmetic
from hmmcli.engine.sweep import Outcome, Sweep, exactly


def _run(sweep: Sweep) -> None:
    for stretch in sweep.stretches:
        sweep.forward(stretch)


def forward(problem: Problem) -> Outcome:
    return exactly(problem, _run, keeps_table=False)


def backward(problem: Problem) -> Outcome:
    """The same totals, from β. `reached` counts from the end."""
    chain, sequences = problem.chain.reversed, problem.sequences.reversed()
    totals, reached = forward(replace(problem, chain=chain, sequences=sequences))
    return Outcome(totals[::-1], reached[::-1])


def _unended(problem: Problem) -> Problem:
    chain = replace(problem.chain, end=np.ones(problem.chain.size))
    return replace(problem, chain=chain)


def filtered(problem: Problem) -> Floats:
    """P(state at the last token | the tokens), sequence × state; zeros if those are impossible."""
    lasts = problem.sequences.offsets[1:] - 1
    found = np.zeros((len(lasts), problem.chain.size))

    def run(sweep: Sweep) -> None:
        for block in (block for stretch in sweep.stretches for block in sweep.forwards(stretch)):
            which = np.arange(block.sequences.start, block.sequences.stop)
            which = which[(lasts[which] < block.tokens.stop) & np.isfinite(sweep.totals[which])]
            alpha = sweep.table(block)[lasts[which] - block.tokens.start]
            if sweep.layout.arithmetic is Arithmetic.LOGS:
                alpha = np.exp(alpha - log_sum(alpha)[:, None])
            found[which] = normalised(alpha)

    exactly(_unended(problem), run)
    return found


def token_log_probabilities(problem: Problem) -> Floats:
    """log P(token | those before it): -inf at the first impossible one, and NaN after it."""
    offsets = problem.sequences.offsets
    sums, shifts = np.zeros((2, offsets[-1]))

    @np.errstate(all="ignore")  # past an impossible token the table holds anything
    def run(sweep: Sweep) -> None:
        # A state may matter for a while, and not in the end.
        sweep.trellis.checks_every_token = True
        for block in (block for stretch in sweep.stretches for block in sweep.forwards(stretch)):
            alpha, shifts[block.tokens] = sweep.table(block), sweep.shifts_of(block)
            in_logs = sweep.layout.arithmetic is Arithmetic.LOGS
            sums[block.tokens] = log_sum(alpha) if in_logs else log(alpha.sum(axis=1))

    totals, reached = exactly(_unended(problem), run)
    for at in np.flatnonzero(totals == -np.inf):
        sums[offsets[at] + reached[at] : offsets[at + 1]] = np.nan
        sums[offsets[at] + reached[at]] = -np.inf
    before = np.roll(sums, 1)
    before[offsets[:-1]] = 0
    return sums - before - np.log(2) * shifts
