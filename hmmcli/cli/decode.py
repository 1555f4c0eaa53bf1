"""hmmcli decode"""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import typer

from hmmcli import limits
from hmmcli.cli.decode_plot import Plotting
from hmmcli.cli.exits import CheckFailed
from hmmcli.cli.inputs import Input, UnknownPolicy
from hmmcli.cli.options import (
    ModelPath,
    OutputPath,
    Runtime,
    Trace,
    check_outputs,
    format_option,
    option,
)
from hmmcli.cli.outputs import TABULAR, Destination, traced
from hmmcli.display import summaries
from hmmcli.errors import UserError, check_range, listed
from hmmcli.formats.model_files import load
from hmmcli.formats.writers import LAYOUTS, laid_out
from hmmcli.inference import decoding
from hmmcli.inference.decoding import Method
from hmmcli.inference.paths import Decoding
from hmmcli.inference.scoring import Score
from hmmcli.inference.summaries import DecodingSummary
from hmmcli.model import Model
from hmmcli.option_types import Seed, UseLabels

_FORMATS = (*TABULAR, "tagged", "words", "spans", "columns", "conllu", "bed", "bedgraph")
_COUNT = partial(typer.Option, min=1, max=limits.TOP_PATHS, metavar="K")


@dataclass
class DecodeOptions:
    method: Annotated[
        Method,
        typer.Option(help="The most probable path, or the most probable state at each token."),
    ] = "viterbi"
    posteriors: Annotated[
        bool, typer.Option("--posteriors", help="Add every state's probability at every token.")
    ] = False
    top: Annotated[int | None, _COUNT(help="The K most probable paths.")] = None
    sample: Annotated[int | None, _COUNT(help="K paths drawn from the posterior.")] = None
    score: Annotated[bool, typer.Option("--score", help="Compare with the labels in DATA.")] = False
    fail_under: Annotated[
        float | None,
        typer.Option(metavar="X", help="With --score, exit 1 if the accuracy (0 to 1) is below X."),
    ] = None
    use_labels: UseLabels = False
    state: Annotated[
        str | None,
        option("Output", metavar="NAME", help="The state or group whose posterior bedgraph gives."),
    ] = None
    trace: Trace = False
    seed: Seed = 0

    def check(self, output_format: str) -> None:
        decoding.check_options(self.method, self.top, self.sample)
        check_range("fail_under", self.fail_under or 0, 0.0, 1)
        if self.fail_under is not None and not self.score:
            raise UserError("--fail-under gates on accuracy", "Add --score.")
        if self.score and self.use_labels:
            raise UserError(
                "--score would compare the labels with themselves", "Leave out --use-labels."
            )
        if self.state is not None and output_format != "bedgraph":
            raise UserError("--state chooses a bedgraph's state", "Add --format bedgraph.")
        extras = [f"--{name}" for name in ("top", "sample", "posteriors") if getattr(self, name)]
        if extras and output_format not in TABULAR:
            raise UserError(
                f"{output_format} output cannot hold {extras[0]}", "Use --format tsv or json."
            )
        if len(extras) > 1 and output_format not in ("json", "jsonl"):
            raise UserError(f"{' and '.join(extras)} do not fit one table", "Use --format json.")

    def check_model(self, model: Model, output_format: str) -> None:
        if output_format == "spans":
            from hmmcli.inference.spans import check_marks_spans

            check_marks_spans(model)
        if output_format == "bedgraph":
            if self.state is None:
                raise UserError(
                    "a bedgraph gives one state's posterior",
                    f"Choose with --state from {listed(model.states)}.",
                )
            decoding.tracked_states(model, self.state)


def decode(
    *,
    model_path: ModelPath,
    source: Input,
    unknown: UnknownPolicy = None,
    output: OutputPath = None,
    output_format: Annotated[str | None, format_option(_FORMATS)] = None,
    wanted: DecodeOptions,
    plotting: Plotting,
    runtime: Runtime,
) -> None:
    """Which hidden states produced each sequence?

    \b
    Example:
      hmmcli decode samples/casino.yaml samples/rolls.txt --posteriors
    """
    destination = Destination(
        output, output_format, _FORMATS, traced=wanted.trace, is_live=source.is_live
    )
    wanted.check(destination.format)
    check_outputs([model_path, *source.paths], output, plotting.plot)
    model = load(model_path, runtime.note)
    wanted.check_model(model, destination.format)
    summary, score = DecodingSummary(), Score(model) if wanted.score else None
    decoder = partial(
        decoding.decode,
        model,
        method=wanted.method,
        use_labels=wanted.use_labels,
        missing=source.missing_tokens,
        unknown=unknown,
        jobs=runtime.jobs,
    )

    def results() -> Iterator[Decoding]:
        for batch in batches:
            extras = {
                name: getattr(wanted, name) for name in ("posteriors", "top", "sample", "state")
            }
            result = decoder(batch, seed=wanted.seed, **extras)
            summary.add(result)
            plotting.add(result)
            if score:
                score.add(result)
            yield result
        plotting.check()
        if score:
            score.check()

    def fields() -> dict[str, Any]:
        return summary.fields() | (score.fields() if score else {})

    keeps_text = destination.format in ("columns", "conllu")
    options = source.read_options(
        model, needs_labels=wanted.score, partly_labelled=wanted.use_labels, keeps_text=keeps_text
    )
    cells = len(model.states) * wanted.posteriors + (wanted.top or wanted.sample or 0)
    with closing(
        source.batches(options, runtime, destination.progress_label("Decoding"), cells)
    ) as batches:
        _write(destination, results(), fields, wanted)
    plotting.draw(model, decoder, runtime.note)
    _conclude(summary, fields(), wanted, runtime)


def _write(
    destination: Destination,
    results: Iterator[Decoding],
    fields: Callable[[], dict[str, Any]],
    wanted: DecodeOptions,
) -> None:
    if destination.format == "spans":
        from hmmcli.inference.spans import Spans

        destination.write_results(map(Spans, results), fields)
    elif destination.format in LAYOUTS and not (wanted.posteriors or wanted.top or wanted.sample):
        destination.write(laid_out(destination.format, results))
    elif destination.format == "table":
        from hmmcli.display.paths import aligned

        drawer = None if wanted.posteriors else aligned
        destination.write_results(
            results, fields, traced(drawer, wanted.method == "viterbi") if wanted.trace else drawer
        )
    else:
        destination.write_results(results, fields)


def _conclude(
    summary: DecodingSummary, fields: dict[str, Any], wanted: DecodeOptions, runtime: Runtime
) -> None:
    runtime.show(summaries.summary(fields))
    if summary.improbable.count:
        runtime.note(
            f"in {summary.improbable}, the likeliest states make a path of probability 0; "
            "--method viterbi gives one that can occur"
        )
    failures = []
    if summary.without_path.count:
        failures.append(
            f"no path through {summary.without_path}; `hmmcli evaluate` says where it breaks"
        )
    if wanted.fail_under is not None and fields["accuracy"] < wanted.fail_under:
        failures.append(f"the accuracy, {fields['accuracy']:.6g}, is under {wanted.fail_under:g}")
    if failures:
        raise CheckFailed("; ".join(failures))
