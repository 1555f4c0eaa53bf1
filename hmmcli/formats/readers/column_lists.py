"""`--columns A,B,C`. The list is a row of CSV, so a name that holds a comma stands in quotes."""

import csv
import io
from collections.abc import Iterable

from hmmcli.errors import UserError, quoted


def split_columns(spec: str) -> list[str]:
    try:
        items = next(csv.reader([spec], skipinitialspace=True))
    except csv.Error:
        problem = f"{quoted(spec)} is not a list of columns"
        raise UserError(problem, "Put commas between them.") from None
    return items or [spec]


def join_columns(names: Iterable[str]) -> str:
    row = io.StringIO()
    csv.writer(row).writerow(names)
    return row.getvalue().removesuffix(csv.excel.lineterminator)
