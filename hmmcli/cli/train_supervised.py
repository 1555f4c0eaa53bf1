"""hmmcli train-supervised"""

from typing import Annotated

import typer

from hmmcli.cli.inputs import Input
from hmmcli.cli.options import Runtime, TrainedPath, check_outputs, names_in
from hmmcli.cli.training_output import ReportFormat, report_destination
from hmmcli.display import summaries
from hmmcli.formats.model_files import save
from hmmcli.inference.columns import table_of
from hmmcli.option_types import BINS_OPTION, AsIs, Context, End, Order, Symbols
from hmmcli.training.bin_options import typed_bins
from hmmcli.training.supervised.train import Counting, check_and_count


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
    context: Context = None,
    order: Order = None,
    end: End = False,
    symbols: Symbols = (),
    bins: Annotated[list[str] | None, BINS_OPTION] = None,
    as_is: AsIs = False,
    source: Input,
    report_format: ReportFormat = None,
    runtime: Runtime,
) -> None:
    """Learn a model from labelled sequences, by counting.

    \b
    Example:
      hmmcli train-supervised samples/story.tagged -o tagger.yaml
    """
    options = Counting(
        smoothing=smoothing,
        end=end,
        context=context,
        order=order or 1,
        symbols=names_in(symbols),
        bins=typed_bins(bins),
        missing=source.missing_tokens,
        as_is=as_is,
    )
    report = report_destination(output, report_format)
    check_outputs(source.paths, output)
    reading = source.read_options(None, options.symbols, needs_labels=True, for_training=True)
    batches = list(source.batches(reading, runtime, label="Reading"))
    counted = check_and_count(batches, options, runtime.note)
    save(counted.model, output)
    if report.markup:
        report.draw(lambda _: summaries.summary(counted.summary()))
    elif report.format != "table":
        states = counted.states()
        report.write_report({"states": states, "summary": counted.summary()}, table_of(states))
    runtime.show(summaries.summary(counted.summary() | {"saved as": output}))
    if not runtime.quiet:  # finding them takes time
        for note in counted.notes():
            runtime.note(note)
