"""`conllu`: Universal Dependencies, and CoNLL-U Plus, which declares its own columns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.data.sequences import SLOT, UNLABELLED, Batch, Coded, Coder, Echo, Origins
from hmmcli.formats.readers.columns import column_index, shared_column_error
from hmmcli.formats.readers.options import ReadOptions
from hmmcli.formats.readers.remembered import recall_columns, to_remember
from hmmcli.formats.readers.source import Source, after_last_blank_line, runs_of_lines

FIELDS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_OWN_FIELDS = re.compile(r"\s*#\s*global\.columns\s*=(.*)")
_SENTENCE_ID = re.compile(r"\s*#\s*sent_id\s*=\s*(.*\S)")
_NOT_A_WORD = re.compile(r"\s*(#|\d+[-.]\d+(\s|$))")  # a comment, a range or an empty node


class _ConlluLayout(NamedTuple):
    options: ReadOptions  # with those that the model remembers
    width: int
    token_columns: list[int]
    state_column: int | None  # where labels are, or where decoded states would go
    notes: list[str]


def read_conllu(source: Source) -> Iterator[Batch]:
    layout = None
    has_given_notes = False
    for first_line, text, _ in source.blocks(after_last_blank_line):
        if layout is None:
            if text.isspace():
                continue
            layout = _find_layout(source, first_line, text)
        batch = _batch(source, layout, first_line, text)
        if len(batch) and not has_given_notes:
            batch.notes = layout.notes
            has_given_notes = True
        yield batch


def _find_layout(source: Source, line: int, text: str) -> _ConlluLayout:
    declared = _OWN_FIELDS.match(text)
    fields = tuple(declared[1].upper().split()) if declared else FIELDS
    if not fields or fields[0] != "ID":
        remedy = "Remove the comments, and use --input-format columns."
        raise source.error(line, "the first of the declared columns is not ID", remedy)

    def has_column(_option: str, spec: str) -> bool:
        return spec.upper() in fields or spec.isdecimal()

    options, notes = recall_columns(source, "conllu", has_column)
    token_columns = [column_index(spec, fields) for spec in options.token_column or ["FORM"]]
    state_column = None
    if options.state_column:
        state_column = column_index(options.state_column, fields)
    elif "UPOS" in fields or options.requires_labels or options.keeps_text:
        state_column = column_index("UPOS", fields)
    if state_column in token_columns and options.requires_labels:
        raise shared_column_error()
    return _ConlluLayout(options, len(fields), token_columns, state_column, notes)


class _SentenceParser:
    """Picks the words out of a block's lines, and notes where its sentences start."""

    def __init__(self, source: Source, width: int) -> None:
        self.word_lines: list[int] = []  # the line of each word
        self.starts: list[int] = []  # the number of words before each sentence
        self.ids: list[str] = []  # of each sentence, or ""
        self._source = source
        self._width = width
        self._next_id = ""
        self._in_sentence = False

    def words(self, lines: list[str], first_line: int) -> list[list[str]]:
        """The cells of each word among the block's next lines."""
        words = []
        for number, line in enumerate(lines, first_line):
            cells = line.split("\t")
            if len(cells) != self._width or not cells[0].strip().isdecimal():
                self._read_other_line(number, line)
                continue
            if not self._in_sentence:
                self.starts.append(len(self.word_lines))
                self.ids.append(self._next_id)
                self._in_sentence = True
            elif cells[0] == "1":
                problem = "a sentence starts without a blank line before it"
                raise self._source.error(number, problem, "Add one.")
            words.append(cells)
            self.word_lines.append(number)
        return words

    def _read_other_line(self, number: int, line: str) -> None:
        if not line.strip():
            self._next_id = ""
            self._in_sentence = False
        elif match := _SENTENCE_ID.match(line):
            self._next_id = match[1]
        elif not _NOT_A_WORD.match(line):
            remedy = f"A word has a number and {self._width - 1} more fields, separated by tabs."
            raise self._source.error(number, "this is not a CoNLL-U line", remedy)


def _batch(source: Source, layout: _ConlluLayout, first_line: int, text: str) -> Batch:
    options = layout.options
    state_column = layout.state_column
    label_column = None if state_column in layout.token_columns else state_column
    coders = {column: Coder() for column in layout.token_columns}
    if label_column is not None and options.reads_labels:
        coders[label_column] = Coder()

    parser = _SentenceParser(source, layout.width)
    has_labels = False
    echoed = []
    for run in runs_of_lines(text):
        words_before = len(parser.word_lines)
        words = parser.words(run, first_line)
        for column, coder in coders.items():
            coder.add([cells[column] for cells in words])
        if label_column is not None and not has_labels:
            has_labels = any(cells[label_column].strip() != UNLABELLED for cells in words)
        if state_column is not None and options.keeps_text:
            for number, cells in zip(parser.word_lines[words_before:], words, strict=True):
                cells[state_column] = SLOT
                run[number - first_line] = "\t".join(cells)
            echoed.append("\n".join(run) + "\n")
        first_line += len(run)

    word_count = len(parser.word_lines)
    batch = Batch(
        source=source.name,
        channels=[_tidy_tokens(coders[column].coded()) for column in layout.token_columns],
        offsets=np.array([*parser.starts, word_count]),
        origins=Origins(starts=np.arange(word_count), lines=np.array(parser.word_lines)),
        channel_names=options.named_channels,
        columns=to_remember(options, "conllu"),
        names=parser.ids,
        ignored_labels=has_labels and not options.reads_labels,
    )
    if label_column is not None and options.reads_labels:
        batch.labels = coders[label_column].coded()
    if options.keeps_text:
        batch.echo = Echo("".join(echoed), tabbed=True)
    return batch


def _tidy_tokens(cells: Coded) -> Coded:
    """Without the white space around each, unless the token is itself a space."""
    return cells.renamed(lambda cell: cell.strip() or cell).composed()
