"""hmmcli check-fit"""

from contextlib import closing
from typing import Annotated

from hmmcli.cli.inputs import Input, UnknownPolicy
from hmmcli.cli.options import (
    ModelPath,
    OutputPath,
    PlotPath,
    Runtime,
    check_outputs,
    format_option,
)
from hmmcli.cli.outputs import REPORTS, Destination
from hmmcli.display.fit_check import misfit_tables
from hmmcli.formats.model_files import load
from hmmcli.inference.fit_check import check_batches


def check_fit(
    *,
    model_path: ModelPath,
    source: Input,
    unknown: UnknownPolicy = None,
    output: OutputPath = None,
    output_format: Annotated[str | None, format_option(REPORTS)] = None,
    plot: PlotPath = None,
    runtime: Runtime,
) -> None:
    """Does the model expect what was observed?

    Sets observed shares of each symbol beside expected ones: among the sequences observed at each
    position, and among the pairs of neighbours that start with each symbol.

    \b
    Example:
      hmmcli check-fit samples/boxes.yaml -s "red white red" -s "white white red"
    """
    check_outputs([model_path, *source.paths], output, plot)
    destination = Destination(output, output_format, REPORTS)
    model = load(model_path, runtime.note)
    with closing(source.batches(source.read_options(model), runtime, "Checking")) as batches:
        check = check_batches(
            model,
            batches,
            missing=source.missing_tokens,
            unknown=unknown,
            jobs=runtime.jobs,
            notify=runtime.note,
        )
    if destination.format == "table":
        destination.draw(lambda page: misfit_tables(page, check))
    else:
        shares = list(check.iter_records()) if destination.format == "json" else []
        destination.write_report({"shares": shares}, next(check.tables()))
    if plot:
        from hmmcli.display.plots import save_figure
        from hmmcli.display.plots.fit_check import plot_fit_check

        save_figure(plot_fit_check(check, runtime.note), plot)
