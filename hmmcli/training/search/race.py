"""Races runs against each other, so that most of the passes go to the promising ones."""

from collections.abc import Sequence
from operator import methodcaller
from typing import NamedTuple

from hmmcli.training.em.baum_welch import Iteration, Run
from hmmcli.training.em.crew import Crew

FIRST_ROUND = 12  # passes that every run gets; each later round has twice the last one's
_FINALISTS = 2
_LOOK_AHEAD = 10  # times its latest gains that a run may yet make
_LATEST = 3  # iterations over which those gains are measured


class Attempt(NamedTuple):
    """How one start ended."""

    kind: str
    ended: str  # a `Stop`, or "dropped"
    history: list[Iteration]
    sampled_tokens: float | None  # if it saw only a sample
    reached_best: bool = False  # among those that saw the same data


def race(entrants: Sequence[Run], crew: Crew, passes: int = FIRST_ROUND) -> Run:
    """After each round, the more promising half of those still climbing goes on."""
    runs = list(entrants)
    while runs:
        crew.each(methodcaller("advance", passes), runs)
        climbing = sorted((run for run in runs if not run.stopped), key=_promise)
        places = max(len(runs) // 2, _FINALISTS)
        runs = climbing[-places:]
        passes *= 2
        if places == _FINALISTS:  # a finalist stays only while it could catch up in a round
            lead = max(map(_objective, entrants))
            runs = [run for run in runs if _promise(run, look_ahead=passes) >= lead]
    return crew.one(methodcaller("advance"), max(entrants, key=_objective))


def _objective(run: Run) -> float:
    return run.history[-1].objective


def _promise(run: Run, look_ahead: float = _LOOK_AHEAD) -> float:
    """Slow starters often end highest, so a run is ranked by where it may get to."""
    recent = run.history[-(_LATEST + 1) :]
    latest_gains = recent[-1].objective - recent[0].objective
    return _objective(run) + look_ahead * latest_gains
