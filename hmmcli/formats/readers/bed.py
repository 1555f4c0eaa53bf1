"""`--labels`: the states of FASTA records, from a BED file's intervals."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import index_type
from hmmcli.data.sequences import EITHER, UNLABELLED, Batch, Coded
from hmmcli.errors import UserError, quoted, suggestion
from hmmcli.formats.readers.source import Source
from hmmcli.model import group_of

BACKGROUND = "background"  # the label of a base outside every interval
FEATURE = "feature"  # the label of an interval without a name
_NOT_AN_INTERVAL = re.compile(r"\s*($|#|(track|browser)(\s|$))")
_POSITION = re.compile("[0-9]{1,18}")
_MOST_SUGGESTIONS = 5000  # names searched for one like a misspelt name


class _Interval(NamedTuple):
    start: int
    end: int
    name: str
    line: int


class Intervals:
    """A BED file's intervals, and the FASTA records that they have been applied to."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._allowed_names: set[str] = set()  # without a model, any will do
        if states := source.options.states:
            self._allowed_names = {*states, *map(group_of, states), UNLABELLED}
        self._by_record: defaultdict[str, list[_Interval]] = defaultdict(list)
        self._records_met: dict[str, None] = {}  # an ordered set
        for first_line, text, _ in source.blocks():
            for number, line in enumerate(text.split("\n"), first_line):
                if not _NOT_AN_INTERVAL.match(line):
                    self._add(number, line.strip())
        if not self._by_record:
            raise UserError("there are no intervals here", "Check what made the file.", source.name)
        for intervals in self._by_record.values():
            self._check_overlaps(intervals)

    def _add(self, number: int, line: str) -> None:
        cells = [cell.strip() for cell in line.split("\t" if "\t" in line else None)]
        record, start, end, name = [*cells, "", "", ""][:4]
        are_positions = _POSITION.fullmatch(start) and _POSITION.fullmatch(end)
        if not are_positions or int(start) > int(end):
            remedy = "Give a record, a start from 0 and an end after it. A header starts with #."
            raise self._source.error(number, f"{quoted(line)} is not a BED interval", remedy)
        if name in ("", "."):
            name = FEATURE
        self._check_name(number, name)
        self._by_record[record].append(_Interval(int(start), int(end), name, number))

    def _check_name(self, number: int, name: str) -> None:
        allowed = self._allowed_names
        if not allowed or name in allowed or allowed.issuperset(name.split(EITHER)):
            return
        remedy = f"Name each interval in column 4. {suggestion(name, sorted(allowed))}"
        raise self._source.error(number, f"{quoted(name)} is not a state of the model", remedy)

    def _check_overlaps(self, intervals: list[_Interval]) -> None:
        furthest = _Interval(start=0, end=0, name="", line=0)
        for interval in sorted(intervals):
            overlaps = interval.start < min(furthest.end, interval.end)
            if overlaps and interval.name != furthest.name:
                other = f"{quoted(furthest.name)} of line {furthest.line}"
                problem = f"{quoted(interval.name)} overlaps {other}"
                raise self._source.error(interval.line, problem, "Give each base one name.")
            if interval.end > furthest.end:
                furthest = interval

    def labels_of(self, batch: Batch) -> Coded:
        self._records_met.update(dict.fromkeys(batch.ids))
        code_of_name = {BACKGROUND: 0}
        for record in batch.ids:
            for interval in self._by_record.get(record, []):
                code_of_name.setdefault(interval.name, len(code_of_name))

        codes = np.zeros(batch.offsets[-1], index_type(len(code_of_name)))
        for sequence, record in enumerate(batch.ids):
            record_codes = codes[batch.part(sequence)]
            length = len(record_codes)
            for start, end, name, line in self._by_record.get(record, []):
                if end > length:
                    problem = f"this runs past the end of {quoted(record)}, at {length:,}"
                    remedy = "Check that both files are of the same assembly."
                    raise self._source.error(line, problem, remedy)
                record_codes[start:end] = code_of_name[name]
        return Coded(list(code_of_name), codes).compacted()

    def check_all_matched(self, met_elsewhere: Iterable[str] = ()) -> None:
        self._records_met.update(dict.fromkeys(met_elsewhere))
        for record, intervals in self._by_record.items():
            if record in self._records_met:
                continue
            remedy = "Or remove the intervals of other records."
            if self._records_met:
                candidates = list(self._records_met)[:_MOST_SUGGESTIONS]
                remedy = f"{suggestion(record, candidates)} {remedy}"
            problem = f"there is no FASTA record {quoted(record)}"
            raise self._source.error(intervals[0].line, problem, remedy)
