"""The forward algorithm: how probable sequences are, and where they have got to."""

from dataclasses import replace
from functools import partial

import numpy as np

from hmmcli.arrays import Floats, log, log_sum, normalised, sums_by
from hmmcli.engine.problem import Chain, Problem, Variants
from hmmcli.engine.strips import Arithmetic
from hmmcli.engine.sweep import Sweep
from hmmcli.engine.tasks import Outcome, Task, blank_outcome, with_log_fallback
from hmmcli.engine.threads import run_all

_BLOCK_CELLS = 1 << 16  # sequences × transitions that `predicted` holds at a time


def forward(problem: Problem) -> Outcome:
    """Each sequence's log-likelihood, from α."""
    outcome = blank_outcome(problem)
    for tasks in with_log_fallback(problem, outcome):
        run_all(_score, tasks, problem.jobs)
    return outcome


def _score(task: Task) -> None:
    for _ in Sweep(task, keeps_table=False).forwards():
        pass


def backward(problem: Problem) -> Outcome:
    """The same totals, from β. `reached` counts from the end."""
    totals, reached = forward(problem.reversed())
    return Outcome(totals[::-1], reached[::-1])


def filtered(problem: Problem) -> Floats:
    """P(state at the last token | the tokens), sequence × state; zeros if those are impossible."""
    outcome = blank_outcome(problem)
    found = np.zeros((len(problem.sequences), problem.chain.size))
    for tasks in with_log_fallback(_unended(problem), outcome):
        run_all(partial(_keep_last_alphas, outcome.totals, found), tasks, problem.jobs)
    return found


def _keep_last_alphas(totals: Floats, found: Floats, task: Task) -> None:
    sweep = Sweep(task)
    offsets = task.tiled.problem.sequences.offsets
    for block in sweep.forwards():
        sequences = np.arange(block.sequences.start, block.sequences.stop)
        lasts = offsets[sequences + 1] - 1
        is_finished = (lasts < block.tokens.stop) & np.isfinite(totals[sequences])
        alpha = sweep.table(block)[lasts[is_finished] - block.tokens.start]
        if task.tiled.arithmetic is Arithmetic.LOGS:
            alpha = np.exp(alpha - log_sum(alpha)[:, None])
        found[sequences[is_finished]] = normalised(alpha)


def predicted(chain: Chain, now: Floats, variants: Variants | None = None) -> Floats:
    """One step on from `filtered`: P(state at the next token | the tokens, and that there is one).

    Any `variants` have a row for each sequence.
    """
    if variants is None and chain.is_complete:
        return normalised(now @ chain.matrix())
    ahead = np.empty_like(now)
    step = _BLOCK_CELLS // max(len(chain.sources), chain.size) + 1
    for first in range(0, len(now), step):
        part = slice(first, first + step)
        flows = now[part].take(chain.sources, axis=1)
        if variants is None:
            flows *= chain.transitions
        else:
            flows *= variants.transitions[variants.of_row[part]]
        cells = np.arange(len(flows))[:, None] * chain.size + chain.targets
        sums = sums_by(cells.ravel(), flows.ravel(), len(flows) * chain.size)
        ahead[part] = sums.reshape(len(flows), chain.size)
    if chain.backoff is not None and chain.wider is not None:
        ahead += np.outer(now @ chain.backoff, chain.wider)
    return normalised(ahead)


def token_log_probabilities(problem: Problem) -> Floats:
    """log P(token | those before it): -inf at the first impossible one, and NaN after it."""
    outcome = blank_outcome(problem)
    offsets = problem.sequences.offsets
    log_sums, shifts = np.zeros((2, offsets[-1]))
    for tasks in with_log_fallback(_unended(problem), outcome):
        run_all(partial(_sum_alphas, log_sums, shifts), tasks, problem.jobs)

    for sequence in np.flatnonzero(outcome.totals == -np.inf):
        impossible = offsets[sequence] + outcome.reached[sequence]
        log_sums[impossible] = -np.inf
        log_sums[impossible + 1 : offsets[sequence + 1]] = np.nan
    before = np.roll(log_sums, 1)
    before[offsets[:-1]] = 0
    return log_sums - before - np.log(2) * shifts


@np.errstate(all="ignore")  # past an impossible token the table holds anything
def _sum_alphas(log_sums: Floats, shifts: Floats, task: Task) -> None:
    """log Σⱼ αₜ(j) as it is scaled, and the shift in that scale at each token."""
    # A state that underflows may matter for a while, though not in the end.
    sweep = Sweep(task, checks_every_token=True)
    for block in sweep.forwards():
        alpha = sweep.table(block)
        shifts[block.tokens] = sweep.shifts(block)
        if task.tiled.arithmetic is Arithmetic.LOGS:
            log_sums[block.tokens] = log_sum(alpha)
        else:
            log_sums[block.tokens] = log(alpha.sum(axis=1))


def _unended(problem: Problem) -> Problem:
    """The sequences as beginnings, which need not stop where they do."""
    return replace(problem, chain=problem.chain.unended)
