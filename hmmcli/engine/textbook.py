"""The working as a textbook shows it: the sum over all paths, and one sequence's full tables."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, log, log_sum, offsets_of, ranges
from hmmcli.engine.problem import Chain, Problem
from hmmcli.engine.strips import Arithmetic, Layout
from hmmcli.engine.sweep import Sweep, blank_outcome, sweep


def _log_evidence(problem: Problem) -> Floats:
    """Token × state."""
    table = problem.evidence.table[np.ix_(problem.chain.owners, problem.sequences.rows)].T
    return table if problem.evidence.in_logs else log(table)


def sum_over_paths(problem: Problem) -> float:
    """The log-likelihood, from a list of every path's probability."""
    chain, (opening, *others) = problem.chain, _log_evidence(problem)
    if chain.backoff is not None and others:
        chain = Chain.dense(chain.start, chain.matrix(), chain.end)
    first = offsets_of(np.bincount(chain.sources, minlength=chain.size))
    lasts: Ints = np.arange(chain.size)
    paths = log(chain.start) + opening
    for evidence in others:
        lasts, paths = lasts[paths > -np.inf], paths[paths > -np.inf]
        choices = first[lasts + 1] - first[lasts]
        steps = ranges(first[lasts], choices)
        lasts = chain.targets[steps]
        paths = paths.repeat(choices) + log(chain.transitions)[steps] + evidence[lasts]
    return float(log_sum(paths + log(chain.end)[lasts]))


def _log_table(problem: Problem, arithmetic: Arithmetic) -> Floats:
    table, outcome = (
        np.empty((len(problem.sequences.rows), problem.chain.size)),
        blank_outcome(problem),
    )
    shifts = np.zeros(len(table))

    def run(sweep: Sweep) -> None:
        for block in sweep.forwards(sweep.stretches[0]):
            table[block.tokens] = sweep.table(block)
            if arithmetic is Arithmetic.LOGS:
                shifts[block.tokens] = sweep.shifts_of(block)

    list(sweep(Layout(problem, arithmetic), run, outcome))
    if outcome.totals[0] == -np.inf:
        table[outcome.reached[0] :] = -np.inf
    return table - np.log(2) * shifts.cumsum()[:, None]


class ForwardBackward(NamedTuple):
    """Logarithms, position × state; ξ is position × from × to."""

    alpha: Floats
    beta: Floats
    gamma: Floats
    xi: Floats


def forward_backward(problem: Problem) -> ForwardBackward:
    chain = problem.chain
    backwards = replace(problem, chain=chain.reversed, sequences=problem.sequences.reversed())
    alpha, a, end = _log_table(problem, Arithmetic.LOGS), log(chain.matrix()), log(chain.end)
    onward = a + _log_table(backwards, Arithmetic.LOGS)[::-1][1:, None, :]  # a·b·β
    beta = np.vstack([log_sum(onward), end])
    total = float(np.nan_to_num(log_sum(alpha[-1] + end), neginf=0))
    return ForwardBackward(alpha, beta, alpha + beta - total, alpha[:-1, :, None] + onward - total)


class ViterbiTables(NamedTuple):
    delta: Floats  # logarithms, position × state
    psi: Ints  # the best predecessor; -1 at the first position and where there is none


def viterbi_tables(problem: Problem) -> ViterbiTables:
    delta = _log_table(problem, Arithmetic.BEST)
    arriving = delta[:-1, :, None] + log(problem.chain.matrix())
    psi = np.where(arriving.max(axis=1) > -np.inf, arriving.argmax(axis=1), -1)
    return ViterbiTables(delta, np.vstack([np.full(delta.shape[1], -1), psi]))
