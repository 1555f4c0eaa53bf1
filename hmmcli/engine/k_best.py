"""The K most probable paths of each sequence, exactly.

Read backwards, any path follows best predecessors except at a few detours. So the next best path is
always an earlier one with one more detour, nearer the start than its others.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, ranges
from hmmcli.engine.loops import recurrences
from hmmcli.engine.paths import blank_paths, blank_piece, keep_piece
from hmmcli.engine.problem import Problem
from hmmcli.engine.strips import Arithmetic
from hmmcli.engine.sweep import Block, Sweep
from hmmcli.engine.tasks import Task, blank_outcome, tasks_in
from hmmcli.engine.threads import run_all


class _Ranked(NamedTuple):
    """The arrays of a `recurrences.Ranking`, each sequence × rank."""

    scores: Floats
    parents: Ints
    positions: Ints
    states: Ints


def k_best(problem: Problem, count: int) -> tuple[Floats, Ints]:
    """The log-probabilities, sequence × rank, and the paths, rank × token."""
    shape = len(problem.sequences), count
    ranked = _Ranked(
        scores=np.full(shape, -np.inf),
        parents=np.zeros(shape, np.intp),
        positions=np.zeros(shape, np.intp),
        states=np.zeros(shape, np.intp),
    )
    ranked.positions[:, 0] = problem.sequences.lengths  # the best path may be left anywhere
    paths = blank_paths(problem, count)
    outcome = blank_outcome(problem)
    tasks = tasks_in(Arithmetic.MAX_PLUS, problem, outcome)
    run_all(partial(_find_paths, outcome.totals, ranked, paths), tasks, problem.jobs)
    return ranked.scores, paths


def _find_paths(best_scores: Floats, ranked: _Ranked, paths: Ints, task: Task) -> None:
    sweep = Sweep(task)
    ranking = recurrences.Ranking(*ranked)
    offsets = task.tiled.problem.sequences.offsets
    for stretch in task.stretches:
        checkpoints = sweep.checkpoints_of(stretch)
        sequences = slice(stretch[0].sequences.start, stretch[-1].sequences.stop)
        ranked.scores[sequences, 0] = best_scores[sequences]
        for rank, path in enumerate(paths):
            if ranked.scores[sequences, rank].max() == -np.inf:
                break
            for block in sweep.back_through(checkpoints):
                piece = blank_piece(path, block)
                if rank > 0:
                    _follow_detours(piece, block, offsets, paths, ranked, rank)
                recurrences.trace_back(sweep.model, block, sweep.trellis, sweep.scores, piece)
                if rank + 1 < len(paths):
                    recurrences.offer_detours(
                        sweep.model, block, sweep.trellis, piece, rank, ranking
                    )
                keep_piece(path, block, piece)


def _follow_detours(
    piece: Ints, block: Block, offsets: Ints, paths: Ints, ranked: _Ranked, rank: int
) -> None:
    """Fills in each sequence's detour, and after it the path that it leaves."""
    begin = block.tokens.start
    stop = block.tokens.stop
    has_path = ranked.scores[block.sequences, rank] > -np.inf
    sequences = block.sequences.start + np.flatnonzero(has_path)
    detours = offsets[sequences] + ranked.positions[sequences, rank]

    firsts = np.maximum(detours, begin)
    stops = np.minimum(offsets[sequences + 1], stop)
    lengths = np.maximum(stops - firsts, 0)
    shared = ranges(firsts, lengths)
    parents = ranked.parents[sequences, rank]
    piece[shared - begin] = paths[parents.repeat(lengths), shared]

    is_inside = (detours >= begin) & (detours < stop)
    piece[detours[is_inside] - begin] = ranked.states[sequences[is_inside], rank]
