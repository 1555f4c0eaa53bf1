"""Where the two training commands put their model and their report."""

from typing import Annotated

from hmmcli.cli.options import format_option
from hmmcli.cli.outputs import REPORTS, Destination
from hmmcli.errors import UserError
from hmmcli.formats.model_files import check_model_name

ReportFormat = Annotated[
    str | None, format_option(REPORTS, "table; the others put the report on standard output")
]


def report_destination(
    output: str | None, report_format: str | None, *, traced: bool = False
) -> Destination:
    if output is not None:
        check_model_name(output)
    elif not traced:
        raise UserError("the model needs a file", "Name one with -o, such as -o model.yaml.")
    destination = Destination(None, report_format, REPORTS, default="table", traced=traced)
    has_report = destination.format != "table" or destination.markup is not None
    if output == "-" and (has_report or traced):
        raise UserError(
            "the model and the report cannot share standard output", "Name a file with -o."
        )
    return destination
