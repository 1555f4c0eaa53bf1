"""`--time-column`: the order of events, by numbers or ISO 8601 times."""

import re
from datetime import datetime
from typing import Any

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import Coded
from hmmcli.errors import quoted
from hmmcli.formats.readers.cells import parse_number
from hmmcli.formats.readers.source import Source

_MONTH = re.compile(r"\d{4}-\d\d")
_TIME_OF_DAY = re.compile(r"\d\d:\d\d")
_UNDER_A_MICROSECOND = re.compile(r"[.,]\d{6}(\d+)")  # which `datetime` drops
_NOT_A_TIME = ""


def rank_times(source: Source, cells: Coded, lines: Ints, *, decimal_comma: bool) -> Ints:
    """Each row's rank. Equal times have equal ranks, however they are written."""
    parsed = [_parse_time(cell, decimal_comma=decimal_comma) for cell in cells.names]
    _check_comparable(source, cells, lines, [kind for kind, _ in parsed])
    times = [time for _, time in parsed]
    distinct = dict.fromkeys(times)  # unlike a set, it keeps an order that is quick to sort
    rank_of_time = {time: rank for rank, time in enumerate(sorted(distinct))}
    return np.array([rank_of_time[time] for time in times])[cells.codes]


def _parse_time(cell: str, *, decimal_comma: bool) -> tuple[str, Any]:
    """Its kind, in words, and a value that can be compared with others of that kind."""
    number = parse_number(cell, decimal_comma=decimal_comma)
    if number is not None:
        return "a number", number
    kind = "a date"
    text = cell.replace(" UTC", "Z")
    if _MONTH.fullmatch(text):
        text += "-01"
    elif _TIME_OF_DAY.match(text):
        kind = "a time of day"
        text = f"2000-01-01T{text}"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return _NOT_A_TIME, None
    kind += " with a time zone" if moment.tzinfo else " without a time zone"
    finer = _UNDER_A_MICROSECOND.search(text)
    finer_digits = finer[1].rstrip("0") if finer else ""
    return kind, (moment, finer_digits)


def _check_comparable(source: Source, cells: Coded, lines: Ints, kinds: list[str]) -> None:
    row = cells.first([kind == _NOT_A_TIME for kind in kinds])
    if row is not None:
        remedy = "Give a number, or an ISO 8601 time such as 2024-03-01T09:30:00."
        raise source.error(lines[row], f"{quoted(cells.at(row))} cannot be read as a time", remedy)
    first_kind = kinds[cells.codes[0]]
    row = cells.first([kind != first_kind for kind in kinds])
    if row is not None:
        odd_kind = kinds[cells.codes[row]]
        problem = f"{quoted(cells.at(row))} is {odd_kind}, but the first is {first_kind}"
        raise source.error(lines[row], problem, "Write every time in the same way.")
