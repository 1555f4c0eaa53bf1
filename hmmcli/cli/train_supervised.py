"""hmmcli train-supervised"""

from dataclasses import replace
from typing import Annotated

import typer

from hmmcli.cli.inputs import Input
from hmmcli.cli.options import End, Running, Symbols, TrainedPath, check_outputs, names_in
from hmmcli.cli.reports import ReportFormat, check_training_output, write_report
from hmmcli.display import summaries
from hmmcli.errors import UserError, quoted
from hmmcli.formats.models import save_model
from hmmcli.learning import supervised


def _added_count(smoothing: str) -> float | None:
    if smoothing in ("auto", "none"):
        return None if smoothing == "auto" else 0.0
    try:
        if 0 <= float(smoothing) < 1e100:
            return float(smoothing)
    except ValueError:
        pass
    raise UserError(
        f"--smoothing cannot be {quoted(smoothing)}", "Use auto, none, or a count of 0 or more."
    )


def train_supervised(
    *,
    output: TrainedPath,
    smoothing: Annotated[
        str,
        typer.Option(
            metavar="auto|none|K",
            help="auto adapts to the data and guesses at unknown tokens; "
            "none gives relative frequencies; K is added to every count.",
        ),
    ] = "auto",
    end: End = False,
    symbols: Symbols = None,
    source: Input,
    report_format: ReportFormat = None,
    running: Running,
) -> None:
    """Learn a model from labelled sequences, by counting.

    \b
    Example:
      hmmcli train-supervised samples/story.tagged -o tagger.yaml
    """
    added = _added_count(smoothing)
    check_training_output(output, report_format)
    check_outputs(source.paths, output)
    batches = list(source.batches(source.read_options(None, needs_labels=True), running, "Reading"))
    model, counts = supervised.train_supervised(
        batches, added, end, source.missing_tokens, names_in(symbols), running.note
    )
    used = "auto" if added is None else f"add {added:g}" if added else "none"
    save_model(replace(model, training={"method": "supervised", "smoothing": used}), output)
    summary = {
        "sequences": sum(map(len, batches)),
        "tokens": int(counts.emissions[:-1].sum()),
        "missing": int(counts.emissions[-1].sum()),
        "states": len(model.states),
        "symbols": len(model.symbols),
        "spelling_classes": len(model.classes),
        "smoothing": used,
    }
    columns = (
        counts.emissions.sum(axis=0),
        (counts.emissions[:-1] > 0).sum(axis=0),
        counts.start,
        counts.end,
    )
    names = ["state", "tokens", "symbols", "starts", "ends"]
    states = [
        dict(zip(names, [state, *map(int, figures)], strict=True))
        for state, *figures in zip(model.states, *columns, strict=True)
    ]
    write_report(report_format, {"states": states, "summary": summary}, states, names)
    running.show(summaries.summary(summary | {"saved as": output}))
