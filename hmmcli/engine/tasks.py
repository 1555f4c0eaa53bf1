"""A problem as tasks for threads: in scaled arithmetic, and again in logarithms where needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.cutting import Share, shares_of_all, shares_of_chosen
from hmmcli.engine.loops import IS_COMPILED, recurrences
from hmmcli.engine.problem import Problem
from hmmcli.engine.strips import Arithmetic, TiledProblem
from hmmcli.engine.uncompiled import count_uncompiled_work


class Outcome(NamedTuple):
    totals: Floats  # each sequence's log-likelihood, or its best path's log-probability
    reached: Ints  # where that is -inf, the tokens before it became so


@dataclass(slots=True)
class Task:
    tiled: TiledProblem
    stretches: Share
    scores: Any  # a `recurrences.Scores`, through which the loops fill in an outcome
    is_cancelled: bool = False


def blank_outcome(problem: Problem) -> Outcome:
    count = len(problem.sequences)
    return Outcome(np.zeros(count), np.zeros(count, np.intp))


def tasks_in(
    arithmetic: Arithmetic, problem: Problem, outcome: Outcome, *, for_counts: bool = False
) -> list[Task]:
    """Tasks that cover all the sequences, and fill in the outcome."""
    tiled = TiledProblem(problem, arithmetic)
    # A task must be long enough to pay for its own counts.
    least_tokens = tiled.count_sums() // tiled.size if for_counts else 1
    return _tasks(tiled, shares_of_all(tiled, least_tokens), recurrences.Scores(*outcome))


def with_log_fallback(
    problem: Problem, outcome: Outcome, *, for_counts: bool = False
) -> Iterator[list[Task]]:
    """Scaled tasks; and once those are done, tasks in logarithms for the sequences that need it."""
    scaled = tasks_in(Arithmetic.SCALED, problem, outcome, for_counts=for_counts)
    yield scaled
    scores = scaled[0].scores
    left = scores.reopen_for_log_space()
    if left:
        tiled = TiledProblem(problem, Arithmetic.LOGS)
        yield _tasks(tiled, shares_of_chosen(tiled, left), scores)


def _tasks(tiled: TiledProblem, shares: list[Share], scores: Any) -> list[Task]:
    if not IS_COMPILED:
        count_uncompiled_work(len(tiled.problem.sequences.rows) * tiled.nanoseconds)
    return [Task(tiled, share, scores) for share in shares]
