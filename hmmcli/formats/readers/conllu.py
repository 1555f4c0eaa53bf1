"""`conllu`: Universal Dependencies.

Fields are cut out of the block's bytes, so that the seven or eight not wanted cost nothing.
"""

import re
from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Flags, Ints, spans
from hmmcli.corpus import Batch, Coded, Echo, code
from hmmcli.formats.readers.columns import by_paragraphs, column_index, labelled, last_sequence
from hmmcli.formats.readers.options import Source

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
        self.is_full: Flags = np.diff(self._breaks) == len(FIELDS)

    def field(self, rows: Ints, column: int) -> Coded:
        before = self._breaks[rows] + column
        starts, stops = self._marks[before] + 1, self._marks[before + 1] + 1
        text = self._data[spans(starts, stops - starts)].tobytes().decode()
        return code([text.replace("\n", "\t").split("\t")[:-1]]).renamed(str.strip)

    def lines(self, rows: Ints) -> list[str]:
        starts, stops = (self._marks[self._breaks[at]].tolist() for at in (rows, rows + 1))
        return [self._raw[a + 1 : b].decode() for a, b in zip(starts, stops, strict=True)]


def read_conllu(source: Source) -> Iterator[Batch]:
    options = source.options
    token_column = column_index(options.token_column, 1, FIELDS)
    state_column = column_index(options.state_column, 3, FIELDS)
    for first_line, text in source.blocks(last_sequence):
        grid = _Grid(text)
        full = np.flatnonzero(grid.is_full)
        ids = grid.field(full, 0)
        numbers = np.array([float(n) if n.isdecimal() else 0 for n in ids.names])[ids.codes]
        rows, is_other = full[numbers > 0], np.ones(len(grid.is_full), bool)
        is_other[rows] = False
        is_blank, sentence_ids = _other_lines(source, first_line, grid, is_other)
        batch = by_paragraphs(source, first_line, rows, is_blank, grid.field(rows, token_column))
        restarts = numbers[numbers > 0] == 1
        restarts[batch.offsets[:-1]] = False
        for row in rows[restarts]:
            problem = "a sentence starts without a blank line before it"
            raise source.error(first_line + row, problem, "Add one.")
        paragraphs = np.cumsum(is_blank)
        named = {paragraphs[row]: name for row, name in sentence_ids.items()}
        batch.names = [named.get(at, "") for at in paragraphs[rows[batch.offsets[:-1]]]]
        if options.needs_labels:
            batch.labels = labelled(batch, grid.field(rows, state_column), "_")
        if options.keeps_text:
            batch.echo = Echo(first_line, text[:-1].split("\n"), token_column, state_column)
        yield batch


def _other_lines(
    source: Source, first_line: int, grid: _Grid, is_other: Flags
) -> tuple[Flags, dict[int, str]]:
    """Which lines are blank, and the sentence ids by row."""
    rows, is_blank, sentence_ids = np.flatnonzero(is_other), np.zeros_like(is_other), {}
    for row, line in zip(rows.tolist(), grid.lines(rows), strict=True):
        if not line or line.isspace():
            is_blank[row] = True
        elif match := _SENTENCE_ID.match(line):
            sentence_ids[row] = match[1]
        elif not _NOT_A_WORD.match(line):
            remedy = "A word has a number and nine more fields, separated by tabs."
            raise source.error(first_line + row, "this is not a CoNLL-U line", remedy)
    return is_blank, sentence_ids
