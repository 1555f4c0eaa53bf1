"""Splits a table's text into rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hmmcli.arrays import offsets_of
from hmmcli.formats.readers.options import Source
from hmmcli.formats.readers.text import Block
from hmmcli.formats.spreadsheets import unguarded

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[^\S\n]*\n')  # Excel's
_QUOTED = re.compile(r'"[^"]*"')
_SPACES_ONLY = re.compile(r"(?m)^[^\S\n]+$")
_CLOSE_IT = 'Close it; or if the quote is a token, write it as """".'
_RUN_CELLS = 1 << 12  # short runs keep the work in cache
_LOOKED_AT = 20_000  # cells
_END = "\0"  # arrives as a row of its own, unless an open quote swallows it


class Rows(NamedTuple):
    lines: Sequence[int]  # on which each starts
    cells: list[list[str]]
    ends_block: bool = False


class Row(NamedTuple):
    """One of the first rows, from which the layout is worked out."""

    line: int
    cells: list[str]  # tidied, and without trailing empty ones
    size: int  # with them


def find_separator(opening: str) -> tuple[str, str]:
    """The separator, and the text with the line that declares it left blank.

    It is the one in most of the first rows. Among equals a comma is the likeliest to be mere text.
    """
    if declared := _SEPARATOR_LINE.match(opening):
        return declared[1], opening[declared.end() - 1 :]
    lines = _QUOTED.sub("cell", opening[:100_000]).split("\n")[:100]
    counts = {separator: sum(separator in line.rstrip() for line in lines) for separator in "\t;,"}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ",", opening


def first_rows(source: Source, opening: Block, separator: str) -> list[Row]:
    """Without the empty ones."""
    found: list[Row] = []
    size = 0
    for lines, rows, ends_block in parse_rows(source, [opening], separator):
        for line, row in zip(lines, rows, strict=True):
            if cells := trimmed([unguarded(cell.strip()) for cell in row]):
                found.append(Row(line, cells, len(row)))
                size += len(cells)
        if ends_block or (size > _LOOKED_AT and len(found) > 30):
            break
    return found


def trimmed(cells: list[str]) -> list[str]:
    """Drops trailing empty cells, in place."""
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def parse_rows(source: Source, blocks: Iterable[Block], separator: str) -> Iterator[Rows]:
    """In short runs. A row whose quote is open at the end of a block waits for the next."""
    line, unfinished = 1, ""
    for _, text, is_last in blocks:
        text, first_line, count = unfinished + text, line, 1
        if separator not in text:  # so that only `""` is a row of one empty cell
            text = _SPACES_ONLY.sub("", text)
        reader = csv.reader(io.StringIO(text + _END), delimiter=separator, skipinitialspace=True)
        while True:
            try:
                rows = list(islice(reader, count))
            except csv.Error as error:
                line = first_line + reader.line_num - 1
                raise source.error(line, str(error), "Look for an open quote above.") from None
            lines: Sequence[int] = range(line, line + len(rows))
            line = first_line + reader.line_num
            if line > lines[-1] + 1:  # some quoted cell holds a newline
                heights = [1 + "".join(row).count("\n") for row in rows]
                lines = (lines[0] + offsets_of(heights)[:-1]).tolist()
                _check_quotes(source, Rows(lines, rows), separator)
            if rows[-1] and rows[-1][-1].endswith(_END):
                break
            yield Rows(lines, rows)
            count = min(2 * count, _RUN_CELLS // max([1, *map(len, rows[-20:])]) + 1)
        line = lines[-1]
        unfinished = "" if rows[-1] == [_END] else text.split("\n", line - first_line)[-1]
        if unfinished and is_last:
            break
        yield Rows(lines[:-1], rows[:-1], ends_block=True)
    if unfinished:
        raise source.error(line, "a quote is never closed", _CLOSE_IT)


def _check_quotes(source: Source, rows: Rows, separator: str) -> None:
    for line, row in zip(rows.lines, rows.cells, strict=True):
        if separator == "\t" and any("\n" in cell and "\t" in cell for cell in row):
            raise source.error(line, "a quote takes in the rows after it", _CLOSE_IT)
