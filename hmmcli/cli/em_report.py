"""What train-em reports: in full to a program, and as tables and notes to a person."""

from collections.abc import Iterator
from typing import Any

from hmmcli.cli.outputs import Destination
from hmmcli.display import summaries, training
from hmmcli.display.models import states_table
from hmmcli.display.tables import SCREENFUL, Printable
from hmmcli.errors import listed
from hmmcli.inference import structure
from hmmcli.inference.columns import table_of, whole
from hmmcli.training.em.corpus import Workload
from hmmcli.training.unsupervised import Fit


def report(destination: Destination, fit: Fit, data: Workload) -> dict[str, Any]:
    """Writes the full report, if one is wanted, and returns its summary."""
    summary = {
        "sequences": data.sequences,
        "tokens": whole(data.tokens),
        "missing": whole(data.missing),
        "symbols": sum(len(channel.symbols) for channel in fit.model.channels),
        **fit.fields(),
        "iterations": len(fit.history) - 1,
    }
    if fit.attempts:
        summary |= {
            "starts": len(fit.attempts),
            "reached_best": sum(each.reached_best for each in fit.attempts),
        }
    if destination.format == "table":
        return summary
    iterations = [row._asdict() for row in fit.history]
    starts = [
        {
            "kind": kind,
            "ended": ended,
            "iterations": len(history) - 1,
            "log_likelihood": history[-1].log_likelihood,
            "sampled_tokens": sampled and whole(sampled),
            "reached_best": bool(is_best),
        }
        for kind, ended, history, sampled, is_best in fit.attempts
    ]
    sizes = [each.fields() for each in fit.sizes or [fit]]
    table = table_of(iterations, ["iteration", "log_likelihood", "gain", "seconds"])
    destination.write_report(
        {"iterations": iterations, "starts": starts, "sizes": sizes, "summary": summary}, table
    )
    return summary


def tables(fit: Fit, summary: dict[str, Any]) -> Iterator[Printable]:
    if len(fit.sizes) > 1:
        yield training.sizes(fit)
    if len(fit.attempts) > 1:
        yield from training.starts(fit)
    yield training.convergence(fit.history)
    yield states_table(
        fit.model, structure.profiles(fit.model, fit.occupancy), "of the data", SCREENFUL // 2
    )
    yield from summaries.summary(summary)


def notes(fit: Fit) -> Iterator[str]:
    yield from structure.remarks(fit.model)
    if idle := [
        state
        for state, tokens in zip(fit.model.states, fit.occupancy, strict=True)
        if tokens < 0.01
    ]:
        yield f"no data went to the states {listed(idle)}, so their rows mean nothing"
    if fit.held_out == -float("inf"):
        yield "the held-out data is impossible under every model, so BIC chose; try --pseudocount"
