"""hmmcli evaluate"""

import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated, Any

import numpy as np
import typer

from hmmcli.cli.exits import CheckFailed, say
from hmmcli.cli.inputs import Input, UnknownPolicy
from hmmcli.cli.options import (
    ModelPath,
    OutputPath,
    Runtime,
    Trace,
    check_outputs,
    finite,
    format_option,
)
from hmmcli.cli.outputs import TABULAR, Destination, traced
from hmmcli.data.encoding import Unknown
from hmmcli.display import summaries
from hmmcli.formats.model_files import load
from hmmcli.inference import evaluation
from hmmcli.inference.evaluation import CELLS_A_STEP, Evaluation, Method
from hmmcli.inference.summaries import EvaluationSummary
from hmmcli.option_types import UseLabels


def evaluate(
    *,
    model_path: ModelPath,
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
    method: Annotated[Method, typer.Option(help="direct sums over every path.")] = "forward",
    use_labels: UseLabels = False,
    source: Input,
    unknown: UnknownPolicy = None,
    output: OutputPath = None,
    output_format: Annotated[str | None, format_option(TABULAR)] = None,
    trace: Trace = False,
    runtime: Runtime,
) -> None:
    """How probable is each sequence?

    \b
    Example:
      hmmcli evaluate samples/boxes.yaml -s "red white red"
    """
    check_outputs([model_path, *source.paths], output)
    destination = Destination(output, output_format, TABULAR, traced=trace, is_live=source.is_live)
    model, is_gate = load(model_path, runtime.note), fail_under is not None
    summary, policy = (
        EvaluationSummary(model),
        unknown or (Unknown.GUESS_OR_IMPOSSIBLE if is_gate else None),
    )
    failed: list[str] = []

    def results() -> Iterator[Evaluation]:
        for batch in batches:
            result = evaluation.evaluate(
                model,
                batch,
                method=method,
                per_token=per_token,
                use_labels=use_labels,
                missing=source.missing_tokens,
                unknown=policy,
                jobs=runtime.jobs,
            )
            summary.add(result)
            for at in (
                np.flatnonzero(result.per_token < fail_under) if fail_under is not None else ()
            ):
                failed.append(batch.ids[at])
                if source.is_live:
                    say(f"failed: sequence {failed[-1]} scored {result.per_token[at]:.6g} a token")
            yield result

    def fields() -> dict[str, Any]:
        return summary.fields() | ({"failed": failed} if is_gate else {})

    options = source.read_options(model, partly_labelled=use_labels, expects_new_tokens=is_gate)
    label = destination.progress_label("Evaluating")
    with closing(source.batches(options, runtime, label, CELLS_A_STEP * per_token)) as batches:
        destination.write_results(results(), fields, traced(None, False) if trace else None)
    runtime.show(summaries.summary(found := fields()))
    if failed:
        count = f"{len(failed):,} of {found['sequences']:,} sequences"
        raise CheckFailed(f"{count} scored under {fail_under:g} a token: {_named(failed)}")


def _named(ids: list[str]) -> str:
    """All of them for a log, and a few lines' worth for a terminal."""
    if sys.stderr.isatty() and len(ids) > 50:
        return f"{', '.join(ids[:50])} and {len(ids) - 50:,} more"
    return ", ".join(ids)
