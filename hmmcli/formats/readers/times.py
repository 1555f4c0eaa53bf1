"""`--time-column`: the order of events, by numbers or ISO 8601 times."""

import re
from datetime import datetime
from typing import Any

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import Coded
from hmmcli.errors import quoted
from hmmcli.formats.readers.cells import number
from hmmcli.formats.readers.options import Source

_MONTH = re.compile(r"\d{4}-\d\d")
_TIME_OF_DAY = re.compile(r"\d\d:\d\d")
_UNDER_A_MICROSECOND = re.compile(r"[.,]\d{6}(\d+)")  # which `datetime` drops


def _parsed(cell: str, decimal_comma: bool) -> tuple[str, Any]:
    """Its kind, or "" for none, and a value that can be compared with others of that kind."""
    if (value := number(cell, decimal_comma)) is not None:
        return "a number", value
    kind, text = "a date", cell.replace(" UTC", "Z")
    if _MONTH.fullmatch(text):
        text += "-01"
    elif _TIME_OF_DAY.match(text):
        kind, text = "a time of day", f"2000-01-01T{text}"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return "", None
    rest = _UNDER_A_MICROSECOND.search(text)
    kind += " with a time zone" if moment.tzinfo else " without a time zone"
    return kind, (moment, rest[1].rstrip("0") if rest else "")


def ranks_of(source: Source, cells: Coded, lines: Ints, decimal_comma: bool) -> Ints:
    """Equal times have equal ranks, however they are written."""
    kinds, values = zip(*(_parsed(cell, decimal_comma) for cell in cells.names), strict=True)
    if (at := cells.first([not kind for kind in kinds])) is not None:
        remedy = "Give a number, or an ISO 8601 time such as 2024-03-01T09:30:00."
        raise source.error(lines[at], f"{quoted(cells.at(at))} cannot be read as a time", remedy)
    first = kinds[cells.codes[0]]
    if (at := cells.first([kind != first for kind in kinds])) is not None:
        problem = f"{quoted(cells.at(at))} is {kinds[cells.codes[at]]}, but the first is {first}"
        raise source.error(lines[at], problem, "Write every time in the same way.")
    ranks = {value: rank for rank, value in enumerate(sorted(dict.fromkeys(values)))}
    return np.array([ranks[value] for value in values])[cells.codes]
