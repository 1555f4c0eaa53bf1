"""hmmcli evaluate"""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import typer

from hmmcli.cli.exits import CheckFailed
from hmmcli.cli.inputs import Input, UnknownPolicy, encoded
from hmmcli.cli.options import FORMAT, ModelPath, OutputPath, Running, Trace, check_outputs, finite
from hmmcli.cli.outputs import Destination
from hmmcli.display import summaries
from hmmcli.encoding import Encoder, Unknown
from hmmcli.formats.models import load_model
from hmmcli.results import evaluation
from hmmcli.results.evaluation import Evaluation, EvaluationSummary, Method

Format = Literal["table", "tsv", "json"]


def evaluate(
    *,
    model_path: ModelPath,
    method: Annotated[Method, typer.Option(help="direct sums over every path.")] = Method.FORWARD,
    fail_under: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            callback=finite,
            help="Exit 1 if a sequence's per-token log-likelihood is below X.",
        ),
    ] = None,
    per_token: Annotated[
        bool, typer.Option("--per-token", help="Each token's surprise, given those before it.")
    ] = False,
    trace: Trace = False,
    source: Input,
    unknown: UnknownPolicy = None,
    output: OutputPath = None,
    output_format: Annotated[Format | None, FORMAT] = None,
    running: Running,
) -> None:
    """How probable is each sequence?

    \b
    Example:
      hmmcli evaluate samples/boxes.yaml -s "red white red"
    """
    destination = Destination(output, output_format, Format, traced=trace)
    check_outputs([model_path, *source.paths], output)
    model = load_model(model_path, running.note)
    if fail_under is not None and not model.classes:
        unknown = unknown or Unknown.IMPOSSIBLE
    encoder, summary = Encoder(model, source.missing_tokens, unknown), EvaluationSummary(model)
    failed: list[str] = []

    def results() -> Iterator[Evaluation]:
        for part in encoded(batches, encoder, cells_a_token=32 * per_token):
            result = evaluation.evaluate(part, method)
            summary.add(result)
            if fail_under is not None:
                failed.extend(
                    part.batch.ids[at] for at in np.flatnonzero(result.per_token < fail_under)
                )
            yield result

    def fields() -> dict[str, object]:
        return summary.fields() | ({} if fail_under is None else {"failed": failed})

    options = replace(source.read_options(model), expects_new_tokens=fail_under is not None)
    label = destination.progress_label("Evaluating")
    with closing(source.batches(options, running, label)) as batches:
        if destination.format == "json":
            from hmmcli.formats.writers import json

            destination.write(json.evaluations(results(), fields, per_token))
        elif destination.format == "tsv":
            from hmmcli.formats.writers import tsv

            destination.write((tsv.steps if per_token else tsv.evaluations)(results()))
        else:
            from hmmcli.display import sequences

            table = sequences.steps if per_token else sequences.evaluations
            destination.draw_results(results(), table, "posterior" if trace else None)
    running.show(summaries.summary(fields()))
    if failed:
        count = f"{len(failed):,} of {summary.fields()['sequences']:,} sequences"
        raise CheckFailed(f"{count} scored under {fail_under:g} a token: {_named(failed)}")


def _named(ids: list[str]) -> str:
    """All of them for a log, and a few lines' worth for a terminal."""
    if sys.stderr.isatty() and len(ids) > 50:
        return f"{', '.join(ids[:50])} and {len(ids) - 50:,} more"
    return ", ".join(ids)
