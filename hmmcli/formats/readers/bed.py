"""`--labels`: the states of FASTA records, from a BED file's intervals."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import index_type
from hmmcli.data.sequences import EITHER, UNLABELLED, Batch, Coded
from hmmcli.errors import UserError, quoted, suggestion
from hmmcli.formats.readers.options import Source
from hmmcli.model import group_of

BACKGROUND, FEATURE = "background", "feature"
_NOT_AN_INTERVAL = re.compile(r"\s*($|#|(track|browser)(\s|$))")
_POSITION = re.compile("[0-9]{1,18}")


class _Interval(NamedTuple):
    start: int
    end: int
    name: str
    line: int


class Intervals:
    def __init__(self, source: Source) -> None:
        self._source, states = source, source.options.states
        self._names = {*states, *map(group_of, states), UNLABELLED} if states else set()
        self._by_record: defaultdict[str, list[_Interval]] = defaultdict(list)
        self._records: dict[str, None] = {}  # those met so far, in order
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
        if not (_POSITION.fullmatch(start) and _POSITION.fullmatch(end)) or int(start) > int(end):
            remedy = "Give a record, a start from 0 and an end after it. A header starts with #."
            raise self._source.error(number, f"{quoted(line)} is not a BED interval", remedy)
        name = FEATURE if name in ("", ".") else name
        if self._names and name not in self._names and not self._names >= {*name.split(EITHER)}:
            remedy = f"Name each interval in column 4. {suggestion(name, sorted(self._names))}"
            raise self._source.error(number, f"{quoted(name)} is not a state of the model", remedy)
        self._by_record[record].append(_Interval(int(start), int(end), name, number))

    def _check_overlaps(self, intervals: list[_Interval]) -> None:
        furthest = _Interval(0, 0, "", 0)
        for each in sorted(intervals):
            if each.start < min(furthest.end, each.end) and each.name != furthest.name:
                other = f"{quoted(furthest.name)} of line {furthest.line}"
                problem = f"{quoted(each.name)} overlaps {other}"
                raise self._source.error(each.line, problem, "Give each base one name.")
            furthest = each if each.end > furthest.end else furthest

    def labels_of(self, batch: Batch) -> Coded:
        found = [self._by_record.get(record, []) for record in batch.ids]
        self._records.update(dict.fromkeys(batch.ids))
        names = dict.fromkeys([BACKGROUND, *(each.name for some in found for each in some)])
        index = {name: at for at, name in enumerate(names)}
        codes = np.zeros(batch.offsets[-1], index_type(len(index)))
        for at, intervals in enumerate(found):
            record = codes[batch.part(at)]
            for start, end, name, line in intervals:
                if end > len(record):
                    problem = (
                        f"this runs past the end of {quoted(batch.ids[at])}, at {len(record):,}"
                    )
                    remedy = "Check that both files are of the same assembly."
                    raise self._source.error(line, problem, remedy)
                record[start:end] = index[name]
        return Coded(list(index), codes).select(slice(None))

    def check_all_matched(self, met_elsewhere: Iterable[str] = ()) -> None:
        self._records.update(dict.fromkeys(met_elsewhere))
        for record, intervals in self._by_record.items():
            if record not in self._records:
                hint = suggestion(record, list(self._records)[:5000]) if self._records else ""
                remedy = f"{hint} Or remove the intervals of other records.".strip()
                problem = f"there is no FASTA record {quoted(record)}"
                raise self._source.error(intervals[0].line, problem, remedy)
