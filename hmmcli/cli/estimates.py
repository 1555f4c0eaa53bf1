"""hmmcli estimates"""

from dataclasses import dataclass, replace
from typing import Annotated

import typer

from hmmcli.cli.inputs import Input, UnknownPolicy
from hmmcli.cli.options import (
    ModelPath,
    OutputPath,
    Runtime,
    check_outputs,
    format_option,
    names_in,
    option,
)
from hmmcli.cli.outputs import REPORTS, Destination
from hmmcli.data.sequences import Batch
from hmmcli.display import summaries
from hmmcli.display.estimates import estimate_tables
from hmmcli.display.progress import Bar, live
from hmmcli.formats.model_files import load
from hmmcli.option_types import Seed, UseLabels
from hmmcli.training.options import EMOptions
from hmmcli.training.uncertainty.estimation import Estimation
from hmmcli.training.uncertainty.result import Estimates


@dataclass
class OptionalInput(Input):
    is_required = False


def estimates(
    *,
    model_path: ModelPath,
    bootstrap: Annotated[
        int,
        typer.Option(
            metavar="N",
            show_default=False,
            help="Take the errors from refits to N resamples of the sequences.",
        ),
    ] = 0,
    use_labels: UseLabels = False,
    freeze: Annotated[
        list[str] | None, option("Model", metavar="PARTS", help="As it was given to train-em.")
    ] = None,
    pseudocount: Annotated[
        float, option("Model", metavar="K", help="As it was given to train-em.")
    ] = 0.0,
    source: OptionalInput,
    unknown: UnknownPolicy = None,
    output: OutputPath = None,
    output_format: Annotated[str | None, format_option(REPORTS)] = None,
    seed: Seed = 0,
    runtime: Runtime,
) -> None:
    """List every probability and effect: with the data, its standard error and 95% interval too.

    \b
    Example:
      hmmcli estimates samples/casino.yaml
    """
    check_outputs([model_path, *source.paths], output)
    destination = Destination(output, output_format, REPORTS)
    model = load(model_path, runtime.note)
    training = EMOptions(
        init=model,
        use_labels=use_labels,
        seed=seed,
        freeze=names_in(freeze),
        pseudocount=pseudocount,
        missing=source.missing_tokens,
        unknown=unknown,
        jobs=runtime.jobs,
    )
    estimation = Estimation(model, training, bootstrap)
    if source.sources:
        found = _with_errors(estimation, source, runtime)
    else:
        found = estimation.without_data()

    if destination.format == "table":
        destination.draw(lambda page: estimate_tables(page, found))
    else:
        document = {"estimates": list(found.iter_records()), "summary": found.summary}
        destination.write_report(document, next(found.tables()))
    if found.summary:
        runtime.show(summaries.summary(dict(found.summary)))


def _with_errors(estimation: Estimation, source: Input, runtime: Runtime) -> Estimates:
    reading = source.read_options(estimation.model, partly_labelled=estimation.training.use_labels)
    bar = Bar("Estimating", estimation.resamples)

    def read() -> list[Batch]:
        return list(source.batches(replace(reading, for_training=True), runtime, label=None))

    def count_refit() -> None:
        bar.on_read(1)
        bar.on_batch()

    with live(bar.render, enabled=not runtime.quiet):
        return estimation.with_errors(read, runtime.note, count_refit)
