"""hmmcli evaluate"""

import sys
from collections.abc import Iterable, Iterator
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
from hmmcli.cli.outputs import TABULAR, Destination
from hmmcli.data.encoding import Unknown
from hmmcli.data.sequences import Batch
from hmmcli.display import summaries
from hmmcli.formats.model_files import load
from hmmcli.inference import evaluation
from hmmcli.inference.evaluation import CELLS_A_STEP, Evaluation, Method
from hmmcli.inference.summaries import EvaluationSummary
from hmmcli.option_types import UseLabels

_MOST_NAMED = 50  # failed sequences, on a terminal


def evaluate(
    *,
    model_path: ModelPath,
    fail_under: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            callback=finite,
            help="Exit 1 if a sequence's per-token log-likelihood is below X, or it has none.",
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
    model = load(model_path, runtime.note)
    is_gate = fail_under is not None
    policy: str | None = unknown
    if is_gate and unknown is None:  # a new token fails its sequence, and not the whole run
        policy = Unknown.GUESS_OR_IMPOSSIBLE
    summary = EvaluationSummary(model)
    failed: list[str] = []
    any_unobserved = False

    def results(batches: Iterable[Batch]) -> Iterator[Evaluation]:
        nonlocal any_unobserved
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
            if fail_under is not None:
                failed.extend(_ids_under(fail_under, result, announce=source.is_live))
                any_unobserved |= bool(np.isnan(result.per_token).any())
            yield result

    def fields() -> dict[str, Any]:
        if is_gate:
            return summary.fields() | {"failed": failed}
        return summary.fields()

    reading = source.read_options(model, partly_labelled=use_labels, expects_new_tokens=is_gate)
    label = destination.progress_label("Evaluating")
    cells = CELLS_A_STEP if per_token else 0
    with closing(source.batches(reading, runtime, label, cells_a_token=cells)) as batches:
        if trace:
            destination.write_traced(results(batches), fields, of_viterbi=False)
        else:
            destination.write_results(results(batches), fields)
    totals = fields()
    runtime.show(summaries.summary(totals))
    if failed:
        count = f"{len(failed):,} of {totals['sequences']:,} sequences"
        fault = f"scored under {fail_under:g} a token"
        if any_unobserved:
            fault += " or had no observed token"
        raise CheckFailed(f"{count} {fault}: {_named(failed)}")


def _ids_under(threshold: float, result: Evaluation, *, announce: bool) -> Iterator[str]:
    scores = result.per_token
    has_nothing_to_judge = np.isnan(scores)
    for index in np.flatnonzero((scores < threshold) | has_nothing_to_judge):
        id_ = result.batch.ids[index]
        if announce and has_nothing_to_judge[index]:
            say(f"failed: sequence {id_} has no observed token")
        elif announce:
            say(f"failed: sequence {id_} scored {scores[index]:.6g} a token")
        yield id_


def _named(ids: list[str]) -> str:
    """All of them for a log, and a few lines' worth for a terminal."""
    if sys.stderr.isatty() and len(ids) > _MOST_NAMED:
        return f"{', '.join(ids[:_MOST_NAMED])} and {len(ids) - _MOST_NAMED:,} more"
    return ", ".join(ids)
