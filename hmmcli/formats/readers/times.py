"""`--time-column`: the order of events, by numbers or ISO 8601 times."""

import re
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from math import isfinite

import numpy as np

from hmmcli.arrays import Floats, Ints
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
_TIMES_OF_DAY = [kind for (has_date, _), kind in _KINDS.items() if not has_date]
_NO_PARTS = (_NOT_A_TIME, 0, "", "")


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
    if _common_kind(source, cells, lines, kinds) != _NUMBER:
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
    kind, minutes, second, fraction = _parts_of_time(cell)
    return kind, f"{minutes:010}{second}{fraction}".rstrip("0")


def _parts_of_time(cell: str) -> tuple[str, int, str, str]:
    """Its kind, its whole minutes in UTC, and the digits of its second and of the fraction."""
    found = _TIME.fullmatch(cell)
    if found is None:
        return _NO_PARTS
    day, hour, _, minute, second, fraction, zone = found.groups("")
    try:
        minutes = _day_number(day) * _MINUTES_A_DAY + _minute_in_utc(hour, minute, zone)
    except ValueError:
        return _NO_PARTS
    return _KINDS[bool(day), bool(zone)], minutes, second, fraction


class TimeColumn:
    """Reads a column as seconds, a run of rows at a time. All must be of the first one's kind."""

    def __init__(self, source: Source, *, decimal_comma: bool) -> None:
        self._source = source
        self._decimal_comma = decimal_comma
        self._kind: str | None = None
        self._latest: Floats = np.empty(0)  # the last row's time, once there is one

    def seconds(self, cells: Coded, lines: Ints) -> Floats:
        kinds = []
        values = []
        written = numerals(cells, decimal_comma=self._decimal_comma)
        for cell, numeral in zip(cells.names, written, strict=True):
            kind, value = (_NUMBER, float(numeral)) if numeral else _in_seconds(cell)
            kinds.append(kind if isfinite(value) else _NOT_A_TIME)
            values.append(value)
        self._kind = _common_kind(self._source, cells, lines, kinds, self._kind)
        seconds = np.array(values)[cells.codes]
        if self._kind in _TIMES_OF_DAY:  # each is the nearest to the last, so midnight may pass
            with_latest = np.concatenate([self._latest, seconds])
            seconds = np.unwrap(with_latest, period=_MINUTES_A_DAY * 60)[len(self._latest) :]
            self._latest = seconds[-1:]
        return seconds


def _in_seconds(cell: str) -> tuple[str, float]:
    kind, minutes, second, fraction = _parts_of_time(cell)
    return kind, minutes * 60 + float(f"0{second}.{fraction}")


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


def _common_kind(
    source: Source, cells: Coded, lines: Ints, kinds: list[str], earlier_kind: str | None = None
) -> str:
    """Times of different kinds cannot be compared, and are refused."""
    row = cells.first([kind == _NOT_A_TIME for kind in kinds])
    if row is not None:
        remedy = "Give a number, or an ISO 8601 time such as 2024-03-01T09:30:00."
        raise source.error(lines[row], f"{quoted(cells.at(row))} cannot be read as a time", remedy)
    first_kind = earlier_kind or kinds[cells.codes[0]]
    row = cells.first([kind != first_kind for kind in kinds])
    if row is not None:
        odd_kind = kinds[cells.codes[row]]
        problem = f"{quoted(cells.at(row))} is {odd_kind}, but the first is {first_kind}"
        raise source.error(lines[row], problem, "Write every time in the same way.")
    return first_kind
