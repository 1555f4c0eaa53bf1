"""What train-em reports: in full to a program, and as tables and notes to a person."""

from collections.abc import Iterator
from typing import Any

from hmmcli.cli.reports import write_report
from hmmcli.display import summaries, training
from hmmcli.display.models import states_table
from hmmcli.display.tables import SCREENFUL, Block
from hmmcli.errors import listed
from hmmcli.learning.unsupervised import Fit
from hmmcli.learning.workload import Workload
from hmmcli.results import structure


def report(report_format: str | None, fits: list[Fit], fit: Fit, data: Workload) -> dict[str, Any]:
    """Writes the full report, if one is wanted, and returns its summary."""
    sizes = {
        "sequences": data.sequences,
        "tokens": data.tokens,
        "missing": data.length - data.tokens,
    }
    summary = (
        sizes
        | {"symbols": len(fit.model.symbols)}
        | fit.fields()
        | {"iterations": len(fit.history) - 1}
    )
    if fit.attempts:
        summary |= {
            "starts": len(fit.attempts),
            "reached_best": sum(a.reached_best for a in fit.attempts),
        }
    iterations = [row._asdict() for row in fit.history]
    whole = {
        "iterations": iterations,
        "starts": [
            {
                "kind": kind,
                "ended": ended,
                "iterations": len(history) - 1,
                "log_likelihood": history[-1].log_likelihood,
                "reached_best": best,
            }
            for kind, ended, history, best in fit.attempts
        ],
        "sizes": [each.fields() for each in fits],
        "summary": summary,
    }
    write_report(
        report_format, whole, iterations, ["iteration", "log_likelihood", "gain", "seconds"]
    )
    return summary


def tables(fits: list[Fit], fit: Fit, summary: dict[str, Any]) -> Iterator[Block]:
    if len(fits) > 1:
        yield training.sizes(fits, fit)
    if len(fit.attempts) > 1:
        yield training.starts(fit)
    yield training.convergence(fit.history)
    yield states_table(
        fit.model, structure.profiles(fit.model, fit.occupancy), "of the data", SCREENFUL // 2
    )
    yield from summaries.summary(summary)


def notes(fit: Fit) -> Iterator[str]:
    yield from structure.observations(fit.model)
    idle = [
        state
        for state, tokens in zip(fit.model.states, fit.occupancy, strict=True)
        if tokens < 0.01
    ]
    if idle:
        yield f"no data went to the states {listed(idle)}, so their rows mean nothing"
    if fit.held_out == -float("inf"):
        yield "the held-out data is impossible under every model, so BIC chose; try --pseudocount"
