"""Splits a table's text into rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hmmcli.arrays import offsets_of
from hmmcli.formats.readers.cells import tidy_cell
from hmmcli.formats.readers.source import Source, TextBlock

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[^\S\n]*\n')  # Excel's
_QUOTED = re.compile(r'"[^"]*"')
_SPACES_ONLY = re.compile(r"(?m)^[^\S\n]+$")
_CLOSE_IT = 'Close it; or if the quote is a token, write it as """".'
_RUN_CELLS = 1 << 12  # short runs keep the work in cache
_ROWS_FOR_WIDTH = 20  # the last of a run, whose width sets the length of the next
_END = "\0"  # arrives as a row of its own, unless an open quote swallows it

# Among equals the first wins, since a comma is the likeliest to be mere text.
_SEPARATORS = "\t;,"
# How much is looked at to find the separator, and to find the layout.
_SEPARATOR_CHARACTERS = 100_000
_SEPARATOR_LINES = 100
_OPENING_CELLS = 20_000
_OPENING_ROWS = 30


class RowRun(NamedTuple):
    """Some consecutive rows."""

    lines: Sequence[int]  # on which each starts
    rows: list[list[str]]
    ends_block: bool = False


class OpeningRow(NamedTuple):
    """One of the first rows, from which the layout is worked out."""

    line: int
    cells: list[str]  # tidied, and without trailing empty ones
    size: int  # with them


def find_separator(opening: str) -> tuple[str, str]:
    """The separator, and the text with any line that declares it left blank.

    Unless it is declared, it is the one in most of the first rows.
    """
    if declared := _SEPARATOR_LINE.match(opening):
        return declared[1], "\n" + opening[declared.end() :]
    unquoted = _QUOTED.sub("cell", opening[:_SEPARATOR_CHARACTERS])
    lines = [line.rstrip() for line in unquoted.split("\n")[:_SEPARATOR_LINES]]

    def lines_with(separator: str) -> int:
        return sum(separator in line for line in lines)

    commonest = max(_SEPARATORS, key=lines_with)
    if not lines_with(commonest):
        return ",", opening
    return commonest, opening


def opening_rows(runs: Iterable[RowRun]) -> list[OpeningRow]:
    """Enough of the first block's rows to work out the layout, without the empty ones."""
    found = []
    cell_count = 0
    for run in runs:
        for line, row in zip(run.lines, run.rows, strict=True):
            cells = [tidy_cell(cell) for cell in row]
            drop_trailing_blanks(cells)
            if cells:
                found.append(OpeningRow(line, cells, size=len(row)))
                cell_count += len(cells)
        has_enough = cell_count > _OPENING_CELLS and len(found) > _OPENING_ROWS
        if run.ends_block or has_enough:
            break
    return found


def drop_trailing_blanks(cells: list[str]) -> None:
    while cells and not cells[-1].strip():
        cells.pop()


def parse_rows(source: Source, blocks: Iterable[TextBlock], separator: str) -> Iterator[RowRun]:
    """In short runs. A row whose quote is open at the end of a block waits for the next."""
    line = 1
    unfinished = ""
    for block in blocks:
        text = unfinished + block.text
        if separator not in text:  # so that only `""` is a row of one empty cell
            text = _SPACES_ONLY.sub("", text)
        for run in _parse_text(source, text + _END, line, separator):
            if not run.ends_block:
                yield run
        # The last row is `_END` alone, or else one whose quote is still open.
        last_line = run.lines[-1]
        is_whole = run.rows[-1] == [_END]
        unfinished = "" if is_whole else text.split("\n", last_line - line)[-1]
        line = last_line
        if unfinished and block.is_last:
            break
        yield RowRun(run.lines[:-1], run.rows[:-1], ends_block=True)
    if unfinished:
        raise source.error(line, "a quote is never closed", _CLOSE_IT)


def _parse_text(source: Source, text: str, first_line: int, separator: str) -> Iterator[RowRun]:
    """Runs that start at one row and grow to `_RUN_CELLS`, up to the row that holds `_END`."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    row_count = 1
    while True:
        line = first_line + reader.line_num
        try:
            rows = list(islice(reader, row_count))
        except csv.Error as error:
            bad_line = first_line + reader.line_num - 1
            raise source.error(bad_line, str(error), "Look for an open quote above.") from None
        lines: Sequence[int] = range(line, first_line + reader.line_num)
        if len(lines) > len(rows):  # some quoted cell holds a newline
            heights = [1 + "".join(row).count("\n") for row in rows]
            lines = (line + offsets_of(heights)[:-1]).tolist()
            if separator == "\t":
                _refuse_runaway_quotes(source, lines, rows)
        if rows[-1] and rows[-1][-1].endswith(_END):
            yield RowRun(lines, rows, ends_block=True)
            return
        yield RowRun(lines, rows)
        width = max(len(row) for row in rows[-_ROWS_FOR_WIDTH:])
        row_count = min(2 * row_count, _RUN_CELLS // max(width, 1) + 1)


def _refuse_runaway_quotes(source: Source, lines: Sequence[int], rows: list[list[str]]) -> None:
    """Tab-separated files seldom quote, so a cell that holds whole rows began with a stray `"`."""
    for line, row in zip(lines, rows, strict=True):
        if any("\n" in cell and "\t" in cell for cell in row):
            raise source.error(line, "a quote takes in the rows after it", _CLOSE_IT)
