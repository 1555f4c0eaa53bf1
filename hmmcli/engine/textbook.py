"""The working as a textbook shows it: the sum over all paths, and one sequence's full tables."""

from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, log, log_sum, offsets_of, ranges
from hmmcli.engine.problem import Chain, Problem
from hmmcli.engine.strips import Arithmetic
from hmmcli.engine.sweep import Sweep
from hmmcli.engine.tasks import blank_outcome, tasks_in

_NO_PREDECESSOR = -1


def sum_over_paths(problem: Problem) -> float:
    """The log-likelihood, from a list of every path's probability."""
    chain = problem.chain
    log_b = _log_evidence(problem)
    if chain.backoff is not None and len(log_b) > 1:
        chain = Chain.dense(chain.start, chain.matrix(), chain.end)
    start = chain.start[None]
    transitions = chain.transitions[None]
    variants: Ints = np.zeros(len(log_b), np.intp)
    if problem.variants is not None:
        of_row, start, transitions = problem.variants
        variants = of_row[problem.sequences.rows]
    first_step = offsets_of(np.bincount(chain.sources, minlength=chain.size))

    # Each path so far is its last state and its log-probability.
    last_states: Ints = np.arange(chain.size)
    scores = log(start[variants[0]]) + log_b[0]
    for variant, emitted in zip(variants[1:], log_b[1:], strict=True):
        is_possible = scores > -np.inf
        last_states = last_states[is_possible]
        scores = scores[is_possible]
        choices = first_step[last_states + 1] - first_step[last_states]
        steps = ranges(first_step[last_states], choices)
        last_states = chain.targets[steps]
        scores = scores.repeat(choices) + log(transitions[variant])[steps] + emitted[last_states]
    return float(log_sum(scores + log(chain.end)[last_states]))


def _log_evidence(problem: Problem) -> Floats:
    """Token × state."""
    table = problem.evidence.table[np.ix_(problem.chain.owners, problem.sequences.rows)].T
    return table if problem.evidence.in_logs else log(table)


def _log_transitions(problem: Problem) -> Floats:
    """From × to; with variants, such a matrix for the step into each token but the first."""
    chain = problem.chain
    if problem.variants is None:
        return log(chain.matrix())
    of_row, _, transitions = problem.variants
    chosen = of_row[problem.sequences.rows[1:]]
    matrices = np.zeros((len(chosen), chain.size, chain.size))
    matrices[:, chain.sources, chain.targets] = transitions[chosen]
    return log(matrices)


class ForwardBackward(NamedTuple):
    """Logarithms, position × state; ξ is position × from × to."""

    alpha: Floats
    beta: Floats
    gamma: Floats
    xi: Floats


def forward_backward(problem: Problem) -> ForwardBackward:
    log_a = _log_transitions(problem)
    log_end = log(problem.chain.end)
    alpha = _log_table(problem, Arithmetic.LOGS)
    b_beta = _log_table(problem.reversed(), Arithmetic.LOGS)[::-1]  # b(j, oₜ) βₜ(j)
    onward = log_a + b_beta[1:, None, :]  # a(i, j) b(j, oₜ₊₁) βₜ₊₁(j)
    beta = np.vstack([log_sum(onward), log_end])
    total = float(log_sum(alpha[-1] + log_end))
    if total == -np.inf:  # so that γ and ξ come out as 0, and not as 0 / 0
        total = 0
    gamma = alpha + beta - total
    xi = alpha[:-1, :, None] + onward - total
    return ForwardBackward(alpha, beta, gamma, xi)


class ViterbiTables(NamedTuple):
    delta: Floats  # logarithms, position × state
    psi: Ints  # the best predecessor; -1 at the first position and where there is none


def viterbi_tables(problem: Problem) -> ViterbiTables:
    delta = _log_table(problem, Arithmetic.MAX_PLUS)
    arriving = delta[:-1, :, None] + _log_transitions(problem)  # δₜ₋₁(i) a(i, j)
    psi = np.full(delta.shape, _NO_PREDECESSOR)
    psi[1:] = np.where(arriving.max(axis=1) > -np.inf, arriving.argmax(axis=1), _NO_PREDECESSOR)
    return ViterbiTables(delta, psi)


def _log_table(problem: Problem, arithmetic: Arithmetic) -> Floats:
    """log α under LOGS, or log δ under MAX_PLUS, for a problem of one sequence."""
    outcome = blank_outcome(problem)
    table = np.empty((len(problem.sequences.rows), problem.chain.size))
    shifts = np.zeros(len(table))
    (task,) = tasks_in(arithmetic, problem, outcome)
    sweep = Sweep(task)
    for block in sweep.forwards():
        table[block.tokens] = sweep.table(block)
        if arithmetic is Arithmetic.LOGS:  # δ is never scaled
            shifts[block.tokens] = sweep.shifts(block)
    if outcome.totals[0] == -np.inf:
        table[outcome.reached[0] :] = -np.inf
    return table - np.log(2) * shifts.cumsum()[:, None]
