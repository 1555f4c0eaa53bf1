"""Paths, given the tokens: the best, some drawn at random, and the score of any one."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, distinct_pairs, index_type, log, stretch_sums
from hmmcli.engine.k_best import k_best
from hmmcli.engine.loops import recurrences
from hmmcli.engine.paths import blank_paths, blank_piece, keep_piece
from hmmcli.engine.problem import Problem, Variants
from hmmcli.engine.strips import Arithmetic
from hmmcli.engine.sweep import Sweep
from hmmcli.engine.tasks import Task, blank_outcome, tasks_in, with_log_fallback
from hmmcli.engine.threads import run_all


class BestPaths(NamedTuple):
    log_probabilities: Floats  # sequence × rank; -inf where there is no such path
    states: Ints  # rank × token; they mean nothing there


def viterbi(problem: Problem, count: int = 1) -> BestPaths:
    """The most probable path of each sequence, or the `count` most probable."""
    if count > 1:
        return BestPaths(*k_best(problem, count))
    outcome = blank_outcome(problem)
    paths = blank_paths(problem, 1)
    tasks = tasks_in(Arithmetic.MAX_PLUS, problem, outcome)
    run_all(partial(_trace_back, paths[0]), tasks, problem.jobs)
    return BestPaths(outcome.totals[:, None], paths)


def _trace_back(path: Ints, task: Task) -> None:
    sweep = Sweep(task)
    for block in sweep.backwards():
        piece = blank_piece(path, block)
        recurrences.trace_back(sweep.model, block, sweep.trellis, sweep.scores, piece)
        keep_piece(path, block, piece)


def sampled_paths(
    problem: Problem, count: int, seed: int, tokens_before: int
) -> tuple[Floats, Ints]:
    """The log-likelihoods, and paths drawn from P(path | tokens), as draw × token.

    A token's random numbers depend on its place in the data, and not on how that was cut up.
    """
    outcome = blank_outcome(problem)
    paths = blank_paths(problem, count)
    for tasks in with_log_fallback(problem, outcome):
        run_all(partial(_draw_back, paths, seed, tokens_before), tasks, problem.jobs)
    return outcome.totals, paths


def _draw_back(paths: Ints, seed: int, tokens_before: int, task: Task) -> None:
    sweep = Sweep(task)
    for block in sweep.backwards():
        stream = np.random.PCG64DXSM(seed).advance(tokens_before + block.tokens.start)
        for draw, path in enumerate(paths):
            piece = blank_piece(path, block)
            chances = np.random.Generator(stream.jumped(draw)).random(len(piece))
            recurrences.draw_back(sweep.model, block, sweep.trellis, sweep.scores, piece, chances)
            keep_piece(path, block, piece)


def path_log_probabilities(problem: Problem, path: Ints) -> Floats:
    """log P(tokens, path) for each sequence. Each distinct term is looked up once."""
    last_states = path[problem.sequences.offsets[1:] - 1]
    of_path = _log_steps(problem, path) + log(problem.chain.end[last_states])
    return np.minimum(_log_emissions(problem, path) + of_path, 0)


def _log_emissions(problem: Problem, path: Ints) -> Floats:
    chain = problem.chain
    sequences = problem.sequences
    table, in_logs = problem.evidence
    states, rows, codes = distinct_pairs(path, chain.size, sequences.rows, table.shape[1])
    emitted = table[chain.owners[states], rows]
    return stretch_sums(emitted if in_logs else log(emitted), codes, sequences.offsets)


def _log_steps(problem: Problem, path: Ints) -> Floats:
    """Of each sequence's start and its transitions."""
    chain = problem.chain
    offsets = problem.sequences.offsets
    no_state = chain.size  # what comes before a first token
    before = np.roll(path.astype(index_type(chain.size + 1)), 1)
    before[offsets[:-1]] = no_state
    sources, targets, codes = distinct_pairs(before, chain.size + 1, path, chain.size)
    if problem.variants is not None:
        return _log_varied_steps(problem, problem.variants, sources, targets, codes)
    steps = chain.start[targets]
    is_transition = sources != no_state
    steps[is_transition] = chain.between(sources[is_transition], targets[is_transition])
    return stretch_sums(log(steps), codes, offsets)


def _log_varied_steps(
    problem: Problem, variants: Variants, sources: Ints, targets: Ints, pair_of_token: Ints
) -> Floats:
    """`_log_steps`, where a pair of states has a probability in each variant."""
    variant_of_token = variants.of_row[problem.sequences.rows]
    pairs, chosen, codes = distinct_pairs(
        pair_of_token, len(sources), variant_of_token, len(variants.start)
    )
    sources = sources[pairs]
    targets = targets[pairs]
    steps = variants.start[chosen, targets]
    moves = np.flatnonzero(sources != problem.chain.size)
    is_listed, at = problem.chain.topology.find(sources[moves], targets[moves])
    listed = moves[is_listed]
    steps[moves] = 0
    steps[listed] = variants.transitions[chosen[listed], at]
    return stretch_sums(log(steps), codes, problem.sequences.offsets)
