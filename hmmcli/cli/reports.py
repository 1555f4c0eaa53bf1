"""What the two training commands report."""

from typing import Annotated, Any, Literal

import typer

from hmmcli.cli.outputs import Destination
from hmmcli.errors import UserError
from hmmcli.formats.models import check_model_name

Format = Literal["table", "tsv", "json"]
ReportFormat = Annotated[
    Format | None,
    typer.Option("--format", help="tsv or json puts the full report on standard output."),
]


def check_training_output(output: str, report_format: str | None) -> None:
    check_model_name(output)
    if output == "-" and report_format in ("tsv", "json"):
        raise UserError(
            "the model and the report cannot share standard output", "Name a file with -o."
        )


def write_report(
    report_format: str | None,
    report: dict[str, Any],
    rows: list[dict[str, Any]],
    columns: list[str],
) -> None:
    """All of `report` as JSON, or `rows` as TSV."""
    if report_format == "json":
        from hmmcli.formats.writers import json

        Destination(None, "json", Format).write(json.document(report))
    elif report_format == "tsv":
        from hmmcli.formats.writers import tsv

        Destination(None, "tsv", Format).write(tsv.records(rows, columns))
