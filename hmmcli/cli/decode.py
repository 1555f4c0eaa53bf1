"""hmmcli decode"""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

import typer

from hmmcli import limits
from hmmcli.cli.exits import CheckFailed
from hmmcli.cli.inputs import Input, UnknownPolicy, encoded
from hmmcli.cli.options import (
    FORMAT,
    ModelPath,
    OutputPath,
    PlotPath,
    Running,
    Trace,
    check_outputs,
    finite,
)
from hmmcli.cli.outputs import Destination
from hmmcli.display import summaries
from hmmcli.encoding import Encoded, Encoder
from hmmcli.errors import UserError
from hmmcli.formats.models import load_model
from hmmcli.formats.writers import labelled_writer
from hmmcli.model import Model
from hmmcli.results import decoding
from hmmcli.results.decoding import Decoding, DecodingSummary, Method
from hmmcli.results.scoring import Score

Format = Literal["table", "tsv", "json", "tagged", "words", "columns", "conllu", "csv", "bed"]


@dataclass
class Asked:
    method: Annotated[
        Method,
        typer.Option(help="The most probable path, or the most probable state at each token."),
    ] = Method.VITERBI
    posteriors: Annotated[
        bool, typer.Option("--posteriors", help="Add every state's probability at every token.")
    ] = False
    top: Annotated[
        int | None,
        typer.Option(min=1, max=limits.TOP_PATHS, metavar="K", help="The K most probable paths."),
    ] = None
    score: Annotated[bool, typer.Option("--score", help="Compare with the labels in DATA.")] = False
    fail_under: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="X",
            callback=finite,
            help="With --score, exit 1 if the accuracy (0 to 1) is below X.",
        ),
    ] = None
    trace: Trace = False

    def check(self, output_format: str) -> None:
        if self.fail_under is not None and not self.score:
            raise UserError("--fail-under gates on accuracy", "Add --score.")
        if self.top and self.method is Method.POSTERIOR:
            raise UserError("--top ranks whole paths", "Leave out --method posterior.")
        if (self.top or self.posteriors) and output_format not in ("table", "tsv", "json"):
            option = "--top" if self.top else "--posteriors"
            raise UserError(
                f"{output_format} output cannot hold {option}", "Use --format tsv or json."
            )
        if self.top and self.posteriors and output_format != "json":
            raise UserError("--top and --posteriors do not fit one table", "Use --format json.")


def decode(
    *,
    model_path: ModelPath,
    asked: Asked,
    plot: PlotPath = None,
    source: Input,
    unknown: UnknownPolicy = None,
    output: OutputPath = None,
    output_format: Annotated[Format | None, FORMAT] = None,
    running: Running,
) -> None:
    """Which hidden states produced each sequence?

    \b
    Example:
      hmmcli decode samples/casino.yaml samples/rolls.txt --posteriors
    """
    destination = Destination(output, output_format, Format, traced=asked.trace)
    asked.check(destination.format)
    check_outputs([model_path, *source.paths], output, plot)
    model = load_model(model_path, running.note)
    encoder, summary, score = (
        Encoder(model, source.missing_tokens, unknown),
        DecodingSummary(),
        Score(),
    )
    cells = len(model.states) + (asked.top or 0) if asked.posteriors or asked.top else 0
    to_plot: list[Encoded] = []

    def results() -> Iterator[Decoding]:
        for part in encoded(batches, encoder, cells):
            if plot and not to_plot:
                to_plot.extend(
                    encoded(iter([next(part.batch.split(1))]), encoder, len(model.states))
                )
            result = decoding.decode(part, asked.method, asked.posteriors, asked.top)
            summary.add(result)
            if asked.score:
                score.add(result)
            yield result

    def fields() -> dict[str, Any]:
        return summary.fields() | (score.fields() if asked.score else {})

    options = source.read_options(model, needs_labels=asked.score)
    options = replace(options, keeps_text=destination.format in ("columns", "conllu"))
    with closing(
        source.batches(options, running, destination.progress_label("Decoding"))
    ) as batches:
        _write(destination, results(), fields, asked, model)
    if plot:
        from hmmcli.display.plots import plot_decoding

        plot_decoding(plot, decoding.decode(to_plot[0], asked.method, True, None), running.note)
    _conclude(summary, fields(), asked, running)


def _write(
    destination: Destination,
    results: Iterator[Decoding],
    fields: Callable[[], dict[str, Any]],
    asked: Asked,
    model: Model,
) -> None:
    if destination.format == "table":
        from hmmcli.display import sequences

        table = (
            partial(sequences.posteriors, model=model) if asked.posteriors else sequences.decodings
        )
        destination.draw_results(results, table, asked.method if asked.trace else None)
    elif destination.format == "json":
        from hmmcli.formats.writers import json

        destination.write(json.decodings(results, fields))
    elif destination.format == "tsv":
        from hmmcli.formats.writers import tsv

        writer = tsv.rankings if asked.top else tsv.decodings
        destination.write(tsv.posteriors(results, model) if asked.posteriors else writer(results))
    else:
        destination.write(labelled_writer(destination.format)(results))


def _conclude(
    summary: DecodingSummary, fields: dict[str, Any], asked: Asked, running: Running
) -> None:
    running.show(summaries.summary(fields))
    if summary.improbable.count:
        running.note(
            f"in {summary.improbable}, the likeliest states make a path of probability 0; "
            "--method viterbi gives one that can occur"
        )
    failures = []
    if summary.without_path.count:
        failures.append(
            f"no path through {summary.without_path}; `hmmcli evaluate` says where it breaks"
        )
    if asked.fail_under is not None and fields["accuracy"] < asked.fail_under:
        failures.append(f"the accuracy, {fields['accuracy']:.6g}, is under {asked.fail_under:g}")
    if failures:
        raise CheckFailed("; ".join(failures))
