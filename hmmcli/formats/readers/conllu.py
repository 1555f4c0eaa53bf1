"""`conllu`: Universal Dependencies.

Fields are cut out of the block's bytes, so that the seven or eight not wanted cost nothing.
"""

import re
from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Flags, Ints, offsets_of, ranges
from hmmcli.formats.readers.columns import (
    by_paragraphs,
    column_index,
    labelled,
    last_sequence,
    runs,
)
from hmmcli.formats.readers.options import Source
from hmmcli.sequences import SLOT, Batch, Coded, Echo, code

FIELDS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_SENTENCE_ID = re.compile(r"\s*#\s*sent_id\s*=\s*(.*\S)")
_NOT_A_WORD = re.compile(r"\s*(#|\d+[-.]\d+(\s|$))")  # a comment, a range or an empty node


class _Grid:
    """Where the tabs and line ends of a block lie."""

    def __init__(self, text: str) -> None:
        self._raw = b"\n" + text.encode()
        self._data = np.frombuffer(self._raw, np.uint8)
        self._marks = np.flatnonzero(self._data - 9 <= 1)  # tab is 9 and newline 10
        self._breaks = np.flatnonzero(self._data[self._marks] == 10)
        self.is_empty: Flags = np.diff(self._marks[self._breaks]) == 1
        self.is_full: Flags = np.diff(self._breaks) == len(FIELDS)

    def _bounds(self, rows: Ints, column: int) -> tuple[Ints, Ints]:
        """Each field's first byte, and its length with the tab or newline after it."""
        before = self._breaks[rows] + column
        starts = self._marks.take(before) + 1
        return starts, self._marks.take(before + 1) + 1 - starts

    def words(self) -> tuple[Ints, Flags]:
        """The rows whose id is a plain number, and whether that number is 1."""
        full = np.flatnonzero(self.is_full)
        starts, lengths = self._bounds(full, 0)
        ids, offsets = self._data[ranges(starts, lengths)], offsets_of(lengths)
        digits, inked = (np.diff(offsets_of(kind)[offsets]) for kind in (ids - 48 < 10, ids > 32))
        numbered = (digits > 0) & (digits == inked)
        return full[numbered], ((lengths == 2) & (self._data[starts] == ord("1")))[numbered]

    def template(self, rows: Ints, column: int) -> str:
        starts, lengths = self._bounds(rows, column)
        rest = np.delete(self._data, ranges(starts, lengths - 1))
        return (
            np.insert(rest, starts - offsets_of(lengths - 1)[:-1], ord(SLOT))[1:].tobytes().decode()
        )

    def field(self, rows: Ints, column: int) -> Coded:
        text = self._data[ranges(*self._bounds(rows, column))].tobytes().decode()
        return code(run[:-1].split("\n") for run in runs(text.replace("\t", "\n"))).renamed(
            str.strip
        )

    def lines(self, rows: Ints) -> list[str]:
        starts, stops = (self._marks[self._breaks[at]].tolist() for at in (rows, rows + 1))
        return [self._raw[a + 1 : b].decode() for a, b in zip(starts, stops, strict=True)]


def read_conllu(source: Source) -> Iterator[Batch]:
    options = source.options
    token_column = column_index(options.token_column, 1, FIELDS)
    state_column = column_index(options.state_column, 3, FIELDS)
    for first_line, text in source.blocks(last_sequence):
        grid = _Grid(text)
        (rows, restarts), is_other = grid.words(), np.ones(len(grid.is_full), bool)
        is_other[rows] = False
        is_blank, sentence_ids = _other_lines(source, first_line, grid, is_other)
        batch = by_paragraphs(source, first_line, rows, is_blank, grid.field(rows, token_column))
        restarts[batch.offsets[:-1]] = False
        for row in rows[restarts]:
            problem = "a sentence starts without a blank line before it"
            raise source.error(first_line + row, problem, "Add one.")
        paragraphs = np.cumsum(is_blank)
        owners = paragraphs[list(sentence_ids)].tolist()
        named = dict(zip(owners, sentence_ids.values(), strict=True))
        batch.names = [named.get(at, "") for at in paragraphs[rows[batch.offsets[:-1]]].tolist()]
        if options.needs_labels:
            batch.labels = labelled(batch, grid.field(rows, state_column), "_")
        if options.keeps_text:
            batch.echo = Echo(grid.template(rows, state_column), tabbed=True)
        yield batch


def _other_lines(
    source: Source, first_line: int, grid: _Grid, is_other: Flags
) -> tuple[Flags, dict[int, str]]:
    """Which lines are blank, and the sentence ids by row."""
    is_blank, sentence_ids = grid.is_empty.copy(), {}
    rows = np.flatnonzero(is_other & ~is_blank)
    for row, line in zip(rows.tolist(), grid.lines(rows), strict=True):
        if line.isspace():
            is_blank[row] = True
        elif match := _SENTENCE_ID.match(line):
            sentence_ids[row] = match[1]
        elif not _NOT_A_WORD.match(line):
            remedy = "A word has a number and nine more fields, separated by tabs."
            raise source.error(first_line + row, "this is not a CoNLL-U line", remedy)
    return is_blank, sentence_ids
