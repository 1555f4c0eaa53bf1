"""What train-em reports: in full to a program, and as tables to a person."""

import sys
from collections.abc import Iterator
from typing import Any

from hmmcli.cli.outputs import Destination
from hmmcli.display import summaries, training
from hmmcli.display.models import effects_table, states_table
from hmmcli.display.tables import SCREENFUL, Printable
from hmmcli.inference import structure
from hmmcli.inference.columns import whole
from hmmcli.model.effect_rows import effect_rows
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.fit import Fit
from hmmcli.training.unsupervised import Training


def trace_update(destination: Destination, run: Training) -> dict[str, Any] | None:
    """Draws the first update's working, or returns it for the JSON report."""
    from hmmcli.display.trace import update_tables
    from hmmcli.formats.writers.trace import update_record
    from hmmcli.training.working import first_update

    update = first_update(run)
    if destination.format == "json":
        return update_record(update)
    destination.draw(lambda _: update_tables(update))
    return None


def report(
    destination: Destination,
    fit: Fit,
    data: Corpus,
    symbols: dict[str, Any],
    trace: dict[str, Any] | None,
) -> dict[str, Any]:
    """Writes the full report, if one is wanted, and returns its summary."""
    summary = _summary(fit, data) | symbols
    if destination.markup:
        destination.draw(lambda _: tables(fit, summary, is_whole=True))
    elif destination.format != "table":
        iterations = [row._asdict() for row in fit.history]
        document = {
            "iterations": iterations,
            "starts": _starts(fit),
            "sizes": [each.fields() for each in fit.sizes or [fit]],
            "summary": summary,
        }
        if fit.model.effects is not None:
            document["effects"] = [row._asdict() for row in effect_rows(fit.model)]
        if trace:
            document["trace"] = trace
        destination.write_report(document, next(fit.tables()))
    return summary


def _summary(fit: Fit, data: Corpus) -> dict[str, Any]:
    summary = {
        "sequences": data.sequences,
        "tokens": whole(data.tokens),
        "missing": whole(data.missing),
        "symbols": sum(len(channel.symbols) for channel in fit.model.channels),
        **fit.fields(),
        "iterations": len(fit.history) - 1,
    }
    if fit.attempts:
        summary["starts"] = len(fit.attempts)
        summary["reached_best"] = sum(attempt.reached_best for attempt in fit.attempts)
    return summary


def _starts(fit: Fit) -> list[dict[str, Any]]:
    return [
        {
            "kind": attempt.kind,
            "ended": attempt.ended,
            "iterations": len(attempt.history) - 1,
            "log_likelihood": attempt.history[-1].log_likelihood,
            "sampled_tokens": whole(attempt.sampled_tokens) if attempt.sampled_tokens else None,
            "reached_best": bool(attempt.reached_best),
        }
        for attempt in fit.attempts
    ]


def tables(fit: Fit, summary: dict[str, Any], *, is_whole: bool = False) -> Iterator[Printable]:
    if len(fit.sizes) > 1:
        yield training.sizes(fit)
    if len(fit.attempts) > 1:
        yield from training.starts(fit)
    yield training.convergence(fit.history, is_whole=is_whole)
    profiles = structure.profiles(fit.model, fit.occupancy)
    most_rows = sys.maxsize if is_whole else SCREENFUL
    yield states_table(fit.model, profiles, "of the data", most_rows // 2)
    if fit.model.effects is not None:
        yield effects_table(fit.model, most_rows)
    yield from summaries.summary(summary)
