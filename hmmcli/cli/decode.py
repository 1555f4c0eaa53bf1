"""hmmcli decode"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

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
from hmmcli.cli.outputs import TABULAR, Destination, Drawer
from hmmcli.data.sequences import Batch
from hmmcli.display import summaries
from hmmcli.errors import Note, UserError, check_range, listed
from hmmcli.formats.model_files import load
from hmmcli.formats.writers import OWN_WRITERS, written_as
from hmmcli.inference import decoding
from hmmcli.inference.decoding import Method
from hmmcli.inference.paths import Decoding
from hmmcli.inference.scoring import Scorer
from hmmcli.inference.summaries import DecodingSummary, improbable_note, lost_match_note
from hmmcli.model import Model
from hmmcli.option_types import Seed, UseLabels

if TYPE_CHECKING:
    from hmmcli.inference.dictionary import Dictionary

_FORMATS = (*TABULAR, "tagged", "words", "spans", "columns", "conllu", "bed", "bedgraph")
_path_count_option = partial(typer.Option, min=1, max=limits.TOP_PATHS, metavar="K")


@dataclass
class DecodeOptions:
    method: Annotated[
        Method,
        typer.Option(help="The most probable path, or the most probable state at each token."),
    ] = "viterbi"
    posteriors: Annotated[
        bool, typer.Option("--posteriors", help="Add every state's probability at every token.")
    ] = False
    top: Annotated[int | None, _path_count_option(help="The K most probable paths.")] = None
    sample: Annotated[int | None, _path_count_option(help="K paths drawn from the posterior.")] = (
        None
    )
    score: Annotated[bool, typer.Option("--score", help="Compare with the labels in DATA.")] = False
    fail_under: Annotated[
        float | None,
        typer.Option(metavar="X", help="With --score, exit 1 if the accuracy (0 to 1) is below X."),
    ] = None
    use_labels: UseLabels = False
    dictionary: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Phrases that each stay one span: one a line, optionally with a tab and its type.",
        ),
    ] = None
    state: Annotated[
        str | None,
        option("Output", metavar="NAME", help="The state or group whose posterior bedgraph gives."),
    ] = None
    trace: Trace = False
    seed: Seed = 0

    @property
    def extras(self) -> list[str]:
        """The options that ask for more than one path."""
        given = {"--top": self.top, "--sample": self.sample, "--posteriors": self.posteriors}
        return [name for name, value in given.items() if value]

    def cells_a_token(self, model: Model) -> int:
        """How many numbers the extras hold for each token."""
        cells = self.top or self.sample or 0
        if self.posteriors:
            cells += len(model.states)
        return cells

    def check(self, output_format: str) -> None:
        decoding.check_options(self.method, self.top, self.sample)
        if self.fail_under is not None:
            check_range("fail_under", self.fail_under, least=0.0, most=1)
            if not self.score:
                raise UserError("--fail-under gates on accuracy", "Add --score.")
        if self.score and self.use_labels:
            raise UserError(
                "--score would compare the labels with themselves", "Leave out --use-labels."
            )
        if self.state is not None and output_format != "bedgraph":
            raise UserError("--state chooses a bedgraph's state", "Add --format bedgraph.")
        extras = self.extras
        if extras and output_format not in TABULAR:
            raise UserError(
                f"{output_format} output cannot hold {extras[0]}", "Use --format tsv or json."
            )
        if len(extras) > 1 and output_format not in ("json", "jsonl"):
            raise UserError(f"{' and '.join(extras)} do not fit one table", "Use --format json.")

    def dictionary_for(self, model: Model) -> "Dictionary | None":
        if self.dictionary is None:
            return None
        from hmmcli.inference.dictionary import Dictionary

        return Dictionary(model, self.dictionary)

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
    options: DecodeOptions,
    plotting: Plotting,
    runtime: Runtime,
) -> None:
    """Which hidden states produced each sequence?

    \b
    Example:
      hmmcli decode samples/casino.yaml samples/rolls.txt --posteriors
    """
    destination = Destination(
        output, output_format, _FORMATS, traced=options.trace, is_live=source.is_live
    )
    options.check(destination.format)
    inputs = [model_path, *source.paths]
    if options.dictionary is not None:
        if options.dictionary == "-" and "-" in inputs:
            raise UserError("standard input can be read only once", "Give - once.")
        inputs.append(options.dictionary)
    check_outputs(inputs, output, plotting.plot)
    model = load(model_path, runtime.note)
    options.check_model(model, destination.format)
    dictionary = options.dictionary_for(model)
    summary = DecodingSummary()
    warnings.simplefilter("ignore", Note)  # `_conclude` gives one note for all the batches
    score = Scorer(model) if options.score else None

    def results(batches: Iterable[Batch]) -> Iterator[Decoding]:
        for batch in batches:
            result = decoding.decode(
                model,
                batch,
                method=options.method,
                posteriors=options.posteriors,
                top=options.top,
                sample=options.sample,
                state=options.state,
                seed=options.seed,
                use_labels=options.use_labels,
                dictionary=dictionary,
                missing=source.missing_tokens,
                unknown=unknown,
                jobs=runtime.jobs,
            )
            summary.add(result)
            plotting.add(result)
            if score:
                score.add(result)
            yield result
        plotting.check()
        if score:
            score.check()

    def fields() -> dict[str, Any]:
        if score:
            return summary.fields() | score.fields()
        return summary.fields()

    reading = source.read_options(
        model,
        needs_labels=options.score,
        partly_labelled=options.use_labels,
        keeps_text=destination.format in ("columns", "conllu"),
    )
    label = destination.progress_label("Decoding")
    batches = source.batches(reading, runtime, label, cells_a_token=options.cells_a_token(model))
    with closing(batches):
        _write(destination, results(batches), fields, options)
    plotting.draw(runtime)
    _conclude(summary, fields(), options, runtime)


def _write(
    destination: Destination,
    results: Iterator[Decoding],
    fields: Callable[[], dict[str, Any]],
    options: DecodeOptions,
) -> None:
    if destination.format == "spans":
        from hmmcli.inference.spans import Spans

        destination.write_results(map(Spans, results), fields)
    elif destination.format in OWN_WRITERS and not options.extras:
        destination.write(written_as(destination.format, results))
    elif options.trace:
        of_viterbi = options.method == "viterbi"
        destination.write_traced(results, fields, _drawer(options), of_viterbi=of_viterbi)
    elif destination.format == "table":
        destination.write_results(results, fields, drawer=_drawer(options))
    else:
        destination.write_results(results, fields)


def _drawer(options: DecodeOptions) -> Drawer[Decoding]:
    from hmmcli.display.paths import drawn_paths
    from hmmcli.display.results import tabulated

    return tabulated if options.posteriors else drawn_paths


def _conclude(
    summary: DecodingSummary, fields: dict[str, Any], options: DecodeOptions, runtime: Runtime
) -> None:
    runtime.show(summaries.summary(fields))
    if summary.improbable.count:
        runtime.note(improbable_note(summary.improbable))
    if summary.lost_a_match.count:
        runtime.note(lost_match_note(summary.lost_a_match))
    failures = []
    if summary.without_path.count:
        failures.append(
            f"no path through {summary.without_path}; `hmmcli evaluate` says where it breaks"
        )
    if options.fail_under is not None and fields["accuracy"] < options.fail_under:
        failures.append(f"the accuracy, {fields['accuracy']:.6g}, is under {options.fail_under:g}")
    if failures:
        raise CheckFailed("; ".join(failures))
