"""A check of fit as people read it: the worst misfits first."""

from collections.abc import Iterator

from hmmcli.display.tables import ROWS_A_TABLE, Cell, Grid, Page, name, number, the_rest
from hmmcli.inference.columns import Record
from hmmcli.inference.fit_check import POSITION, FitCheck

_HEADERS = ("given", "symbol", "observed", "expected", "out of", "residual")


def misfit_tables(page: Page, check: FitCheck) -> Iterator[Grid]:
    has_channels = len(check.positions) > 1
    headers = ("channel", *_HEADERS) if has_channels else _HEADERS
    keys = headers.index("observed")
    records = check.worst(min(page.most_rows, len(check)))
    for first in range(0, len(records), ROWS_A_TABLE):
        some = records[first : first + ROWS_A_TABLE]
        yield Grid(
            "Worst misfits first" if first == 0 else "",
            headers,
            [_row(record, has_channels=has_channels) for record in some],
            keys=keys,
            left=range(keys),
            caption=the_rest(len(check) - len(records), "row"),
        )


def _row(record: Record, *, has_channels: bool) -> list[Cell]:
    relation = "position" if record["check"] == POSITION else "after"
    row: list[Cell] = [
        name(f"{relation} {record['given']}"),
        name(record["symbol"]),
        number(record["observed"], ".1%"),
        number(record["expected"], ".1%"),
        number(round(record["total"], 1), ",.12g"),
        number(record["residual"], "+z.1f"),
    ]
    return [name(record["channel"]), *row] if has_channels else row
