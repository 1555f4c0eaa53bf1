"""Paths through the states: the best, the K best, and K drawn from the posterior."""

from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, distinct_pairs, index_type, log, ranges, stretch_sums
from hmmcli.engine.problem import Problem
from hmmcli.engine.strips import Arithmetic, Layout
from hmmcli.engine.sweep import Block, Sweep, blank_outcome, exactly, sweep

_TO_FIND = -1


class Paths(NamedTuple):
    log_probabilities: Floats  # sequence × rank; -inf where there is no such path
    states: Ints  # rank × token; 0 there


def viterbi(problem: Problem, count: int = 1) -> Paths:
    """The `count` most probable paths of each sequence, exactly.

    Read backwards, any path follows best predecessors except at a few detours. So the next best
    path is always an earlier one with one more detour, nearer the start than its others.
    """
    sequences, outcome = problem.sequences, blank_outcome(problem)
    states, scores = _blank_paths(problem, count), np.full((len(sequences), count), -np.inf)
    detours = np.zeros((len(sequences), count, 3), np.intp)  # from which rank, where, to what
    detours[:, 0, 1] = sequences.lengths

    def run(sweep: Sweep) -> None:
        _prepare(sweep)
        for stretch in sweep.stretches:
            sweep.forward(stretch)
            which = slice(stretch[0].sequences.start, stretch[-1].sequences.stop)
            scores[which, 0] = sweep.totals[which]
            for rank in range(count):
                if rank and scores[which, rank].max() == -np.inf:
                    break
                for block in sweep.backwards(stretch):
                    path = _block_of(states[rank], block)
                    if rank:
                        _follow_detours(path, block, states, problem, scores, detours, rank)
                    sweep.trellis.trace_back(path)
                    if rank + 1 < count:
                        own = block.sequences
                        sweep.trellis.offer_detours(path, rank, scores[own], detours[own])
                    _keep(states[rank], block, path)

    for _ in sweep(Layout(problem, Arithmetic.BEST), run, outcome):
        pass
    return Paths(scores, states)


def _follow_detours(
    path: Ints,
    block: Block,
    states: Ints,
    problem: Problem,
    scores: Floats,
    detours: Ints,
    rank: int,
) -> None:
    """Fills in each sequence's detour, and after it the path that it leaves."""
    which = block.sequences.start + np.flatnonzero(scores[block.sequences, rank] > -np.inf)
    offsets, (begin, stop) = problem.sequences.offsets, (block.tokens.start, block.tokens.stop)
    parents, positions, turns = detours[which, rank].T
    positions = positions + offsets[which]
    firsts = np.maximum(positions, begin)
    lengths = np.maximum(np.minimum(offsets[which + 1], stop) - firsts, 0)
    shared = ranges(firsts, lengths)
    path[shared - begin] = states[parents.repeat(lengths), shared]
    inside = (positions >= begin) & (positions < stop)
    path[positions[inside] - begin] = turns[inside]


def sampled_paths(
    problem: Problem, count: int, seed: int, tokens_before: int
) -> tuple[Floats, Ints]:
    """The log-likelihoods, and paths drawn from P(path | tokens), as draw × token.

    A token's random numbers depend on its place in the data, and not on how that was cut up.
    """
    states = _blank_paths(problem, count)

    def run(sweep: Sweep) -> None:
        _prepare(sweep)
        for stretch in sweep.stretches:
            sweep.forward(stretch)
            for block in sweep.backwards(stretch):
                stream = np.random.PCG64DXSM(seed).advance(tokens_before + block.tokens.start)
                for number, drawn in enumerate(states):
                    rng = np.random.Generator(stream.jumped(number))
                    path = _block_of(drawn, block)
                    sweep.trellis.draw_back(path, rng.random(len(path)))
                    _keep(drawn, block, path)

    return exactly(problem, run).totals, states


def path_log_probabilities(problem: Problem, path: Ints) -> Floats:
    """log P(tokens, path) for each sequence. Each distinct term is looked up once."""
    chain, offsets = problem.chain, problem.sequences.offsets
    table, in_logs = problem.evidence
    states, rows, codes = distinct_pairs(path, chain.size, problem.sequences.rows, table.shape[1])
    emitted = table[chain.owners[states], rows]
    totals = stretch_sums(emitted if in_logs else log(emitted), codes, offsets)
    before = np.roll(path.astype(index_type(chain.size + 1)), 1)
    before[offsets[:-1]] = chain.size
    sources, targets, codes = distinct_pairs(before, chain.size + 1, path, chain.size)
    moves, is_step = chain.start[targets], sources < chain.size
    moves[is_step] = chain.between(sources[is_step], targets[is_step])
    totals += stretch_sums(log(moves), codes, offsets) + log(chain.end[path[offsets[1:] - 1]])
    return np.minimum(totals, 0)


def _blank_paths(problem: Problem, count: int) -> Ints:
    return np.zeros((count, len(problem.sequences.rows)), index_type(problem.chain.size))


def _prepare(sweep: Sweep) -> None:
    most_ways = 2 * sweep.layout.stride
    sweep.trellis.prepare_paths(np.zeros(most_ways, np.intc), np.zeros(most_ways))


def _block_of(states: Ints, block: Block) -> Ints:
    """Room for a block's states, and then the state that follows them."""
    path = np.full(block.tokens.stop - block.tokens.start + 1, _TO_FIND, np.intc)
    path[-1] = states[block.tokens.stop % len(states)]
    return path


def _keep(states: Ints, block: Block, path: Ints) -> None:
    states[block.tokens] = np.maximum(path[:-1], 0, out=path[:-1])
