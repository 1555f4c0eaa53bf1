"""The convergence log, and how a search went."""

from collections import Counter
from collections.abc import Iterator, Sequence
from time import monotonic

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from hmmcli.display.summaries import figure, label
from hmmcli.display.tables import Grid, error_console, number
from hmmcli.errors import counted
from hmmcli.training.em.baum_welch import Iteration, Run
from hmmcli.training.unsupervised import Fit

_LOG_ROWS = 20
_LIVE_ROWS = 10


def _log(title: str, rows: Sequence[Iteration], caption: str = "") -> Grid:
    cells = [
        (
            f"{row.iteration:,}",
            number(row.log_likelihood),
            number(row.gain, ".6g"),
            f"{row.seconds:.3f}",
        )
        for row in rows
    ]
    return Grid(
        title, ("iteration", "log-likelihood", "gain", "seconds"), cells, left=(), caption=caption
    )


def convergence(history: Sequence[Iteration]) -> Grid:
    """Thinned to a screenful, most densely at the start, where most happens."""
    if len(history) <= _LOG_ROWS + 1:
        return _log("Convergence", history)
    kept = np.unique(np.geomspace(1, len(history), _LOG_ROWS).round().astype(int) - 1)
    return _log("Convergence", [history[at] for at in kept], "--format tsv gives every iteration.")


def starts(fit: Fit) -> Iterator[Grid]:
    """Figures from a sample and from all the data do not compare, so each has its own table."""
    headers = "kind", "tried", "converged", "ran out", "dropped", "reached best", "highest"
    for sampled in dict.fromkeys(attempt.sampled_tokens for attempt in fit.attempts):
        attempts, rows = [each for each in fit.attempts if each.sampled_tokens == sampled], []
        for kind in dict.fromkeys(attempt.kind for attempt in attempts):
            some = [attempt for attempt in attempts if attempt.kind == kind]
            ends = Counter(attempt.ended for attempt in some)
            counts = len(some), ends["converged"], ends["max-iterations"], ends["dropped"]
            highest = number(max(attempt.history[-1].log_likelihood for attempt in some), ",.2f")
            rows.append([kind, *map(str, counts), str(sum(a.reached_best for a in some)), highest])
        yield Grid("Starts" + _on_sample(sampled), headers, rows)


def _on_sample(tokens: float | None) -> str:
    return f", on a sample of {tokens:,.0f} tokens" if tokens else ""


def sizes(chosen: Fit) -> Grid:
    fits = chosen.sizes
    keys = [key for key in chosen.fields() if key != "stopped"]
    short = {"free_parameters": "parameters", "held_out_log_likelihood": "held-out"}

    def cells(fit: Fit) -> Iterator[Text]:
        fields = fit.fields()
        for key in keys:
            value = fields[key]
            yield Text(
                number(value, ",.2f") if "likelihood" in key else str(figure(key, value)),
                "bold" if fit.model is chosen.model else "",
            )
        yield Text("saved" if fit.model is chosen.model else "", "bold")

    headers = [*[short.get(key, label(key)) for key in keys], ""]
    return Grid("Numbers of states", headers, [list(cells(fit)) for fit in fits], left=())


class Monitor:
    """Follows the run in hand."""

    def __init__(self, length: int) -> None:
        self._length = length  # of all the data
        self._run: Run | None = None
        self._began = monotonic()
        self._next_word = 60.0

    def see(self, run: Run) -> str | None:
        """Returns a line for a CI log after one minute, two, four and so on."""
        self._run = run
        if monotonic() - self._began < self._next_word:
            return None
        self._next_word *= 2
        return (
            f"{self._title(run)}: iteration {len(run.history) - 1:,} at {run.log_likelihood:,.2f}"
        )

    def _title(self, run: Run) -> str:
        states = counted(len(run.point.model.states), "state")
        sample = _on_sample(run.data.tokens if run.data.length < self._length else None)
        return f"Training {states}, {run.kind} start{sample}, {monotonic() - self._began:.0f} s"

    def render(self) -> RenderableType:
        if self._run is None:
            return Text(f"First pass over the data, {monotonic() - self._began:.0f} s")
        grid = _log(self._title(self._run), self._run.history[-_LIVE_ROWS:])
        return Group(*grid.tables(error_console().width))
