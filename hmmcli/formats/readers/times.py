"""`--time-column`: the order of events, by numbers or ISO 8601 times."""

import re
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import Coded
from hmmcli.errors import quoted
from hmmcli.formats.readers.cells import numerals, refuse_ambiguous_points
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
_MINUTES_A_DAY = 24 * 60
_REMEMBERED = 1 << 14  # days, and minutes of the day: far fewer than the times that they make
_NUMBER = "a number"
_NOT_A_TIME = ""
_KINDS = {  # by whether there is a date, and a time zone
    (True, True): "a date with a time zone",
    (True, False): "a date without a time zone",
    (False, True): "a time of day with a time zone",
    (False, False): "a time of day without a time zone",
}


def rank_times(source: Source, cells: Coded, lines: Ints, *, decimal_comma: bool) -> Ints:
    """Each row's rank. Equal times have equal ranks, however they are written."""
    kinds = []
    keys = []
    for cell, numeral in zip(
        cells.names, numerals(cells, decimal_comma=decimal_comma), strict=True
    ):
        kind, key = (_NUMBER, numeral) if numeral else _parse_time(cell)
        kinds.append(kind)
        keys.append(key)
    _check_comparable(source, cells, lines, kinds)
    if kinds[0] != _NUMBER:
        return _ranks(keys)[cells.codes]
    if decimal_comma and not all("." in cell for cell in cells.names):
        refuse_ambiguous_points(source, cells, lines)  # `1.200` may come before `900` or after
    return _rank_numbers(keys)[cells.codes]


def _rank_numbers(numbers: list[str]) -> Ints:
    """Floats sort quickly, and rounding keeps order. So only their ties need every digit."""
    _, rough, counts = np.unique(list(map(float, numbers)), return_inverse=True, return_counts=True)
    tied = np.flatnonzero(counts[rough] > 1)
    fine = np.zeros(len(numbers), np.int64)
    fine[tied] = _ranks([Decimal(numbers[at]) for at in tied.tolist()])
    return rough * len(numbers) + fine


def _ranks(keys: list[str] | list[Decimal]) -> Ints:
    order = sorted(range(len(keys)), key=keys.__getitem__)
    is_later = [keys[before] != keys[after] for before, after in pairwise(order)]
    ranks = np.zeros(len(keys), np.int64)
    ranks[order[1:]] = np.cumsum(is_later)
    return ranks


def _parse_time(cell: str) -> tuple[str, str]:
    """Its kind, in words, and digits that sort as text in order of time."""
    found = _TIME.fullmatch(cell)
    if found is None:
        return _NOT_A_TIME, ""
    day, hour, _, minute, second, fraction, zone = found.groups("")
    try:
        minutes = _day_number(day) * _MINUTES_A_DAY + _minute_in_utc(hour, minute, zone)
    except ValueError:
        return _NOT_A_TIME, ""
    return _KINDS[bool(day), bool(zone)], f"{minutes:010}{second}{fraction}".rstrip("0")


@lru_cache(_REMEMBERED)
def _day_number(day: str) -> int:
    """From 1, so that no time zone makes a count of minutes negative."""
    return date.fromisoformat(_iso_date(day)).toordinal() if day else 1


@lru_cache(_REMEMBERED)
def _minute_in_utc(hour: str, minute: str, zone: str) -> int:
    offset = zone if zone.startswith(("+", "-")) else ""
    clock = time.fromisoformat(f"{hour:0>2}:{minute:0>2}{offset}")
    minutes_ahead = (clock.utcoffset() or timedelta()) // timedelta(minutes=1)
    return clock.hour * 60 + clock.minute - minutes_ahead


def _iso_date(text: str) -> str:
    """`2024/3/1` and `2024-03` as `2024-03-01`."""
    year, *rest = _DATE_SEPARATOR.split(text)
    if not rest or not rest[0].isdecimal():  # it has no separators, or names a week
        return text.upper()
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
