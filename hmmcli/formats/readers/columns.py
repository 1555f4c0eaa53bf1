"""`columns`: one token a line, with blank lines between sequences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints, ranges
from hmmcli.data.sequences import SLOT, Batch, Coded, Echo, Origins, code
from hmmcli.errors import UserError, counted, quoted, suggestion
from hmmcli.formats.readers.options import ReadOptions, Source
from hmmcli.formats.readers.remembered import recalled, to_remember

_UP_TO_LAST_BLANK_LINE = re.compile(r"(?s:.*)\n[^\S\n]*\n")
_SPACE_AS_TOKEN = re.compile(r"([^\S\0-\x7f]) ")  # such as the ideographic space
_RUN = 1 << 16


class _Layout(NamedTuple):
    options: ReadOptions
    width: int
    tokens: list[int]
    state: int  # where labels are, or where decoded states would go
    notes: list[str]


def last_sequence(chunk: str) -> int:
    match = _UP_TO_LAST_BLANK_LINE.match(chunk)
    return match.end() if match else 0


def _is_break(line: str) -> bool:
    line = line.lstrip()
    return not line or line.startswith("-DOCSTART-")


def _cells(line: str, width: int = 0) -> list[str]:
    """Split at tabs if there are any, so that a token may hold a space, or be one."""
    inner = line.strip(" \t")
    if "\t" in inner:
        cells = [cell.strip() or cell.strip(" ") for cell in inner.split("\t")]
    else:
        cells = inner.split()
        if not inner.isascii() and (space := _SPACE_AS_TOKEN.match(inner)):
            cells.insert(0, space[1])
    if len(cells) < width == line.count("\t") + 1:  # the first or the last cell is blank
        return [cell.strip() or cell[:1] for cell in line.split("\t")]
    return cells


def _slotted(line: str, column: int, width: int) -> str:
    """With a slot in place of a column, which may be a new last one."""
    if _is_break(line):
        return line
    cells = _cells(line, width)
    if "\t" in line.strip() or len(cells) != len(line.split()) or len(cells) == 1:
        return "\t".join([*cells[:column], SLOT, *cells[column + 1 :]])
    if column >= len(cells):
        return f"{line.rstrip()} {SLOT}"
    field = list(re.finditer(r"\S+", line))[column]
    return line[: field.start()] + SLOT + line[field.end() :]


def runs_of_lines(text: str) -> Iterator[list[str]]:
    at = 0
    while at < len(text):
        stop = text.find("\n", at + _RUN) + 1 or len(text)
        yield text[at : stop - 1].split("\n")
        at = stop


def column_index(spec: str, names: tuple[str, ...] = ()) -> int:
    if spec.upper() in names:
        return names.index(spec.upper())
    if not spec.isdecimal() or not 0 < float(spec) <= (len(names) or 10_000):
        remedy = suggestion(spec, names) if names else "Columns are numbered from 1."
        raise UserError(f"there is no column {quoted(spec)}", remedy)
    return int(spec) - 1


def shared_column() -> UserError:
    return UserError("the tokens and the states cannot share a column", "Change --state-column.")


def _field(cells: list[list[str]], column: int, codes: Ints) -> Coded:
    distinct = code([[row[column] for row in cells]])
    return Coded(distinct.names, distinct.codes[codes])


def _layout(source: Source, line: int, width: int) -> _Layout:
    options, notes = recalled(
        source, "columns", lambda _, spec: spec.isdecimal() and float(spec) <= width
    )
    tokens = [column_index(spec) for spec in options.token_column] or [0]
    state = width if width - 1 in tokens else width - 1
    if options.state_column is not None:
        state = column_index(options.state_column)
    if state in tokens:
        raise shared_column()
    given = options.partly_labelled and options.state_column and not options.may_be_raw
    needed = max(*tokens, state if options.requires_labels or given else 0)
    if needed >= width:
        remedy = (
            f"The lines have {counted(width, 'column')}: see --token-column and --state-column."
        )
        raise source.error(line, f"there is no column {needed + 1}", remedy)
    return _Layout(options, width, tokens, state, notes)


def _refuse_numbering(batch: Batch, width: int) -> None:
    """Many corpora number each sentence's tokens in the first column."""
    names, codes = batch.tokens
    if width < 3 or len(names) < 2 or not all(name.isdecimal() for name in names):
        return
    numbers = np.array([float(name) for name in names])[codes]
    if numbers[0] <= 1 and (numbers == ranges(numbers[:1].repeat(len(batch)), batch.lengths)).all():
        remedy = (
            "--token-column 2 and the labels' --state-column, or --token-column 1 if it is meant."
        )
        remedy = f"Use --input-format conllu; or {remedy}" if width == 10 else f"Use {remedy}"
        raise UserError("the first column only numbers the tokens", remedy, batch.where(0))


def read_columns(source: Source) -> Iterator[Batch]:
    layout = None
    for first_line, text, _ in source.blocks(last_sequence):
        lines = code(runs_of_lines(text))
        is_break = np.array([*map(_is_break, lines.names)])[lines.codes]
        rows = np.flatnonzero(~is_break)
        if not len(rows):
            continue
        filled, is_first = lines.select(rows), layout is None
        layout = layout or _layout(source, first_line + rows[0], len(_cells(filled.at(0))))
        options, width = layout.options, layout.width
        cells = [_cells(line, width) for line in filled.names]
        if (odd := filled.first([len(row) != width for row in cells])) is not None:
            found = counted(len(cells[filled.codes[odd]]), "column")
            remedy = "Give every line the same columns; tabs between them let a token hold spaces."
            if filled.at(0).startswith("# "):
                remedy += " For CoNLL-U, with its comments, use --input-format conllu."
            problem = f"this line has {found} where the first has {width}"
            raise source.error(first_line + rows[odd], problem, remedy)
        starts = np.flatnonzero(np.diff(np.cumsum(is_break)[rows], prepend=-1))
        batch = Batch(
            source.name,
            [_field(cells, column, filled.codes).composed() for column in layout.tokens],
            np.append(starts, len(rows)),
            Origins(np.arange(len(rows)), first_line + rows),
            options.named_channels,
            columns=to_remember(options, "columns"),
            notes=layout.notes if is_first else [],
        )
        if is_first and not options.token_column:
            _refuse_numbering(batch, width)
        if options.reads_labels and layout.state < width:
            batch.labels = _field(cells, layout.state, filled.codes)
            if options.may_be_raw and options.state_column is None:
                batch.assumed_label_column = layout.state + 1
        if options.keeps_text:
            slotted = [_slotted(line, layout.state, width) + "\n" for line in lines.names]
            tabbed = all("\t" in line for line in slotted if SLOT in line)
            batch.echo = Echo("".join(Coded(slotted, lines.codes).texts()), tabbed)
        yield batch
