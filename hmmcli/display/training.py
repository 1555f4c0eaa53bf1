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
from hmmcli.training.fit import Fit
from hmmcli.training.search.race import Attempt

_LOG_ROWS = 20
_LIVE_ROWS = 10
_FIRST_LINE_AFTER = 60.0  # seconds
_SHORT_LABELS = {"free_parameters": "parameters", "held_out_log_likelihood": "held-out"}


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


def convergence(history: Sequence[Iteration], *, is_whole: bool) -> Grid:
    """Unless whole, thinned to a screenful, most densely at the start, where most happens."""
    if is_whole or len(history) <= _LOG_ROWS + 1:
        return _log("Convergence", history)
    spaced = np.geomspace(1, len(history), _LOG_ROWS).round().astype(int)
    kept = [history[at - 1] for at in np.unique(spaced)]
    return _log("Convergence", kept, caption="--format tsv gives every iteration.")


def starts(fit: Fit) -> Iterator[Grid]:
    """Figures from a sample and from all the data do not compare, so each has its own table."""
    by_sample: dict[float | None, dict[str, list[Attempt]]] = {}
    for attempt in fit.attempts:
        by_kind = by_sample.setdefault(attempt.sampled_tokens, {})
        by_kind.setdefault(attempt.kind, []).append(attempt)
    headers = "kind", "tried", "converged", "ran out", "dropped", "reached best", "highest"
    for sampled_tokens, by_kind in by_sample.items():
        rows = [[kind, *_outcomes(attempts)] for kind, attempts in by_kind.items()]
        yield Grid("Starts" + _on_sample(sampled_tokens), headers, rows)


def _outcomes(attempts: list[Attempt]) -> list[str]:
    endings = Counter(attempt.ended for attempt in attempts)
    reached_best = sum(attempt.reached_best for attempt in attempts)
    highest = max(attempt.history[-1].log_likelihood for attempt in attempts)
    return [
        str(len(attempts)),
        str(endings["converged"]),
        str(endings["max-iterations"]),
        str(endings["dropped"]),
        str(reached_best),
        number(highest, ",.2f"),
    ]


def _on_sample(tokens: float | None) -> str:
    return f", on a sample of {tokens:,.0f} tokens" if tokens else ""


def sizes(chosen: Fit) -> Grid:
    keys = [key for key in chosen.fields() if key != "stopped"]
    headers = [_SHORT_LABELS.get(key, label(key)) for key in keys]
    rows = [_size_row(fit, keys, is_saved=fit.model is chosen.model) for fit in chosen.sizes]
    return Grid("Numbers of states", [*headers, ""], rows, left=())


def _size_row(fit: Fit, keys: list[str], *, is_saved: bool) -> list[Text]:
    fields = fit.fields()
    style = "bold" if is_saved else ""
    cells = []
    for key in keys:
        shown = number(fields[key], ",.2f") if "likelihood" in key else figure(key, fields[key])
        cells.append(Text(str(shown), style))
    cells.append(Text("saved" if is_saved else "", "bold"))
    return cells


class Monitor:
    """Follows the run in hand."""

    def __init__(self, length: int) -> None:
        self._length = length  # of all the data
        self._run: Run | None = None
        self._began = monotonic()
        self._next_line_after = _FIRST_LINE_AFTER

    @property
    def _seconds(self) -> float:
        return monotonic() - self._began

    def see(self, run: Run) -> str | None:
        """Returns a line for a CI log after one minute, two, four and so on."""
        self._run = run
        if self._seconds < self._next_line_after:
            return None
        self._next_line_after *= 2
        iteration = len(run.history) - 1
        return f"{self._title(run)}: iteration {iteration:,} at {run.log_likelihood:,.2f}"

    def _title(self, run: Run) -> str:
        states = counted(run.states, "state")
        sample = _on_sample(run.corpus.tokens) if run.corpus.length < self._length else ""
        return f"Training {states}, {run.kind} start{sample}, {self._seconds:.0f} s"

    def render(self) -> RenderableType:
        if self._run is None:
            return Text(f"First pass over the data, {self._seconds:.0f} s")
        grid = _log(self._title(self._run), self._run.history[-_LIVE_ROWS:])
        return Group(*grid.tables(error_console().width))
