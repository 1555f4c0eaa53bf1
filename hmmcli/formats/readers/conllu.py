"""`conllu`: Universal Dependencies, and CoNLL-U Plus, which declares its own columns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.data.sequences import SLOT, UNLABELLED, Batch, Coder, Echo, Origins
from hmmcli.formats.readers.columns import column_index, last_sequence, runs_of_lines, shared_column
from hmmcli.formats.readers.options import ReadOptions, Source
from hmmcli.formats.readers.remembered import recalled, to_remember

FIELDS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_OWN_FIELDS = re.compile(r"\s*#\s*global\.columns\s*=(.*)")
_SENTENCE_ID = re.compile(r"\s*#\s*sent_id\s*=\s*(.*\S)")
_NOT_A_WORD = re.compile(r"\s*(#|\d+[-.]\d+(\s|$))")  # a comment, a range or an empty node


class _Layout(NamedTuple):
    options: ReadOptions
    width: int
    tokens: list[int]
    state: int | None
    notes: list[str]


def read_conllu(source: Source) -> Iterator[Batch]:
    layout = None
    for first_line, text, _ in source.blocks(last_sequence):
        if layout is None and text.isspace():
            continue
        layout = layout or _layout(source, first_line, text)
        batch = _batch(source, layout, first_line, text)
        if len(batch):
            batch.notes, layout = layout.notes, layout._replace(notes=[])
        yield batch


def _layout(source: Source, line: int, text: str) -> _Layout:
    declared = _OWN_FIELDS.match(text)
    fields = tuple(declared[1].upper().split()) if declared else FIELDS
    if fields[:1] != ("ID",):
        remedy = "Remove the comments, and use --input-format columns."
        raise source.error(line, "the first of the declared columns is not ID", remedy)
    options, notes = recalled(
        source, "conllu", lambda _, spec: spec.upper() in fields or spec.isdecimal()
    )
    tokens = [column_index(spec, fields) for spec in options.token_column or ["FORM"]]
    state = None
    if options.state_column or options.requires_labels or options.keeps_text or "UPOS" in fields:
        state = column_index(options.state_column or "UPOS", fields)
    if state in tokens and options.requires_labels:
        raise shared_column()
    return _Layout(options, len(fields), tokens, state, notes)


def _batch(source: Source, layout: _Layout, first_line: int, text: str) -> Batch:
    options, width, state = layout.options, layout.width, layout.state
    has_labels = state is not None and state not in layout.tokens
    coders = {column: Coder() for column in layout.tokens}
    if state is not None and options.reads_labels:
        coders[state] = Coder()
    lines: list[int] = []  # of the words
    starts, names, echo = [], [], []
    number, name, in_sentence, is_filled = first_line - 1, "", False, False
    for run in runs_of_lines(text):
        words, run_start, done = [], number + 1, len(lines)
        for number, line in enumerate(run, run_start):
            cells = line.split("\t")
            if len(cells) == width and (cells[0].isdecimal() or cells[0].strip().isdecimal()):
                if not in_sentence:
                    starts.append(len(lines))
                    names.append(name)
                    in_sentence = True
                elif cells[0] == "1":
                    problem = "a sentence starts without a blank line before it"
                    raise source.error(number, problem, "Add one.")
                words.append(cells)
                lines.append(number)
            elif not line.strip():
                name, in_sentence = "", False
            elif match := _SENTENCE_ID.match(line):
                name = match[1]
            elif not _NOT_A_WORD.match(line):
                remedy = f"A word has a number and {width - 1} more fields, separated by tabs."
                raise source.error(number, "this is not a CoNLL-U line", remedy)
        for column, coder in coders.items():
            coder.add([cells[column] for cells in words])
        if state is not None:
            is_filled = is_filled or any(cells[state].strip() != UNLABELLED for cells in words)
            if options.keeps_text:
                for at, cells in zip(lines[done:], words, strict=True):
                    cells[state] = SLOT
                    run[at - run_start] = "\t".join(cells)
                echo.append("\n".join(run) + "\n")
    fields = {column: coder.coded() for column, coder in coders.items()}
    return Batch(
        source.name,
        [fields[at].renamed(lambda cell: cell.strip() or cell).composed() for at in layout.tokens],
        np.array([*starts, len(lines)]),
        Origins(np.arange(len(lines)), np.array(lines)),
        options.named_channels,
        labels=fields.get(state) if state is not None and has_labels else None,
        columns=to_remember(options, "conllu"),
        names=names,
        echo=Echo("".join(echo), tabbed=True) if options.keeps_text else None,
        ignored_labels=has_labels and is_filled and not options.reads_labels,
    )
