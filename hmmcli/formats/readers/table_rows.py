"""Splits a table's text into rows of cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from hmmcli.arrays import offsets_of
from hmmcli.formats.readers.options import Source

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[^\S\n]*\n')  # Excel's
_QUOTED = re.compile(r'"[^"]*"')
_RUN_CELLS = 1 << 12
_END = "\0"  # arrives as a row of its own, unless an open quote swallows it


class Rows(NamedTuple):
    lines: Sequence[int]  # on which each starts
    cells: list[list[str]]


def parse_table(source: Source) -> tuple[str, Iterator[Rows]]:
    """The separator, and the rows in short runs."""
    blocks = (text for _, text in source.blocks())
    opening = next(blocks, "")
    if declared := _SEPARATOR_LINE.match(opening):
        opening = opening[declared.end() - 1 :]
    separator = declared[1] if declared else _separator(opening)
    return separator, _runs(source, chain([opening], blocks), separator)


def trimmed(cells: list[str]) -> list[str]:
    """Drops trailing empty cells, in place."""
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _separator(text: str) -> str:
    """The one in most of the first rows. Among equals a comma is the likeliest to be mere text."""
    lines = _QUOTED.sub("", text[:100_000]).split("\n")[:100]
    counts = {separator: sum(separator in line.rstrip() for line in lines) for separator in "\t;,"}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ","


def _runs(source: Source, blocks: Iterator[str], separator: str) -> Iterator[Rows]:
    text = chain.from_iterable(map(io.StringIO, chain(blocks, [_END])))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    count, line = 1, 1
    try:
        while rows := list(islice(reader, count)):
            lines: Sequence[int] = range(line, line + len(rows))
            if reader.line_num >= line + len(rows):  # some quoted cell holds a newline
                heights = [1 + "".join(row).count("\n") for row in rows]
                lines = (line + offsets_of(heights)[:-1]).tolist()
                _check_quotes(source, Rows(lines, rows), separator)
            if rows[-1] == [_END]:
                rows, lines = rows[:-1], lines[:-1]
            line = reader.line_num + 1
            count = min(2 * count, _RUN_CELLS // max([1, *map(len, rows[-20:])]) + 1)
            yield Rows(lines, rows)
    except csv.Error as error:
        raise source.error(reader.line_num, str(error), "Look for an open quote above.") from None


def _check_quotes(source: Source, rows: Rows, separator: str) -> None:
    remedy = 'Close it; or if the quote is a token, write it as """".'
    for line, row in zip(*rows, strict=True):
        for cell in row:
            if "\n" in cell and cell.endswith(_END):
                raise source.error(line, "a quote is never closed", remedy)
            if "\n" in cell and separator == "\t" and "\t" in cell:
                raise source.error(line, "a quote takes in the rows after it", remedy)
