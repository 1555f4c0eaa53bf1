"""`--time-column`: the order of events, by numbers or ISO 8601 times."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import Coded
from hmmcli.errors import quoted
from hmmcli.formats.readers.cells import parse_number, refuse_ambiguous_points
from hmmcli.formats.readers.source import Source

# `fromisoformat` alone is too lenient: it takes `:9` after the seconds, or `.9` after the minutes,
# for 0.9 seconds. It also drops nanoseconds, and refuses a leap second.
_TIME = re.compile(
    r"""
    (?: (?P<date> \d{4} (?: [-/.]\d\d?[-/.]\d\d? | [-/]\d\d$ | \d{4} | -?W\d\d(?:-?\d)? ) )
        (?: $ | [T_] | [ ]+ | -(?=\d\d:\d\d:) )
      | (?=\d\d?:) )
    (?: (?P<hour> \d\d | \d(?=:) )
        (?: (?P<colon> :?) (?P<minute> \d\d)
            (?: (?P=colon) (?P<second> [0-5]\d | 60) (?: [.,] (?P<fraction> \d+) )? )? )?
        [ ]? (?P<zone> Z | UTC | [+-]\d\d(?::?\d\d)? )? )?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_DATE_SEPARATOR = re.compile(r"[-/.]")
_ANY_DAY = "2000-01-01"  # for times of day
_RECENT_MINUTES = 4096
_EARLIEST = datetime.min.replace(tzinfo=UTC)
_MINUTE = timedelta(minutes=1)
_MINUTES_A_DAY = 24 * 60  # added, so that no time zone makes a count of minutes negative
_NUMBER = "a number"
_NOT_A_TIME = ""


def rank_times(source: Source, cells: Coded, lines: Ints, *, decimal_comma: bool) -> Ints:
    """Each row's rank. Equal times have equal ranks, however they are written."""
    parsed = [_parse_time(cell, decimal_comma=decimal_comma) for cell in cells.names]
    kinds = [kind for kind, _ in parsed]
    _check_comparable(source, cells, lines, kinds)
    if decimal_comma and kinds[0] == _NUMBER and not all("." in cell for cell in cells.names):
        refuse_ambiguous_points(source, cells, lines)  # `1.200` may come before `900` or after
    times = [time for _, time in parsed]
    order = sorted(range(len(times)), key=times.__getitem__)
    is_later = [times[before] != times[after] for before, after in pairwise(order)]
    ranks = np.zeros(len(times), np.int64)
    ranks[order[1:]] = np.cumsum(is_later)
    return ranks[cells.codes]


def _parse_time(cell: str, *, decimal_comma: bool) -> tuple[str, Any]:
    """Its kind, in words, and a value that can be compared with others of that kind."""
    number = parse_number(cell, decimal_comma=decimal_comma)
    if number is not None:
        return _NUMBER, number
    found = _TIME.fullmatch(cell)
    if found is None:
        return _NOT_A_TIME, None
    date, hour, _, minute, second, fraction, zone = found.groups("")
    try:
        kind, start_of_minute = _parse_minute(date, hour, minute, zone)
    except ValueError:
        return _NOT_A_TIME, None
    # As text, digits of any length sort in order of time, once trailing zeros are gone.
    return kind, start_of_minute + (second + fraction).rstrip("0")


@lru_cache(_RECENT_MINUTES)
def _parse_minute(date: str, hour: str, minute: str, zone: str) -> tuple[str, str]:
    """The kind of time, and the minute in UTC, as text of a fixed width."""
    kind = "a date" if date else "a time of day"
    kind += " with a time zone" if zone else " without a time zone"
    offset = zone if zone.startswith(("+", "-")) else "Z"
    moment = datetime.fromisoformat(
        f"{_iso_date(date or _ANY_DAY)}T{hour:0>2}:{minute:0>2}{offset}"
    )
    return kind, f"{(moment - _EARLIEST) // _MINUTE + _MINUTES_A_DAY:010}"


def _iso_date(date: str) -> str:
    """`2024/3/1` and `2024-03` as `2024-03-01`."""
    year, *rest = _DATE_SEPARATOR.split(date)
    if not rest or not rest[0].isdecimal():  # it has no separators, or names a week
        return date.upper()
    day = rest[1] if len(rest) > 1 else "1"
    return f"{year}-{rest[0]:0>2}-{day:0>2}"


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
