"""`columns`: one token a line, with blank lines between sequences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints, ranges
from hmmcli.data.sequences import SLOT, Batch, Coded, Echo, Origins, code
from hmmcli.errors import UserError, counted, quoted, suggestion
from hmmcli.formats.readers.options import ReadOptions, is_position
from hmmcli.formats.readers.remembered import recall_columns, to_remember
from hmmcli.formats.readers.source import Source, after_last_blank_line, runs_of_lines

_SPACE_AS_TOKEN = re.compile(r"([^\S\0-\x7f]) ")  # such as the ideographic space
_MOST_COLUMNS = 10_000
_CONLLU_WIDTH = 10


class _ColumnLayout(NamedTuple):
    options: ReadOptions  # with those that the model remembers
    width: int
    token_columns: list[int]
    state_column: int  # where labels are, or where decoded states would go
    notes: list[str]


def read_columns(source: Source) -> Iterator[Batch]:
    layout = None
    for first_line, text, _ in source.blocks(after_last_blank_line):
        # Lines recur, so each distinct one is split only once.
        lines = code(runs_of_lines(text))
        is_break = np.array([_is_break(line) for line in lines.names])[lines.codes]
        rows = np.flatnonzero(~is_break)
        if not len(rows):
            continue
        token_lines = lines.select(rows)
        line_numbers = first_line + rows
        is_first_batch = layout is None
        if layout is None:
            layout = _find_layout(source, line_numbers[0], width=len(_cells(token_lines.at(0))))

        breaks_before = np.cumsum(is_break)[rows]
        starts = np.flatnonzero(np.diff(breaks_before, prepend=-1))
        batch = _batch(source, layout, token_lines, line_numbers, np.append(starts, len(rows)))
        if is_first_batch:
            batch.notes = layout.notes
            if not layout.options.token_column:
                _refuse_numbering(batch, layout.width)
        if layout.options.keeps_text:
            batch.echo = _echo(lines, layout)
        yield batch


def column_index(spec: str, names: tuple[str, ...] = ()) -> int:
    """The index of a column that an option gives by its number, or by one of the `names`."""
    if spec.upper() in names:
        return names.index(spec.upper())
    if not is_position(spec, len(names) or _MOST_COLUMNS):
        remedy = suggestion(spec, names) if names else "Columns are numbered from 1."
        raise UserError(f"there is no column {quoted(spec)}", remedy)
    return int(spec) - 1


def shared_column_error() -> UserError:
    return UserError("the tokens and the states cannot share a column", "Change --state-column.")


def _find_layout(source: Source, line: int, *, width: int) -> _ColumnLayout:
    def has_column(_option: str, spec: str) -> bool:
        return spec.isdecimal() and float(spec) <= width

    options, notes = recall_columns(source, "columns", has_column)
    token_columns = [column_index(spec) for spec in options.token_column] or [0]
    if options.state_column is not None:
        state_column = column_index(options.state_column)
    elif width - 1 in token_columns:
        state_column = width  # a new one
    else:
        state_column = width - 1
    if state_column in token_columns:
        raise shared_column_error()

    last_needed = max(token_columns)
    names_labels = options.partly_labelled and options.state_column and not options.may_be_raw
    if options.requires_labels or names_labels:
        last_needed = max(last_needed, state_column)
    if last_needed >= width:
        columns = counted(width, "column")
        remedy = f"The lines have {columns}: see --token-column and --state-column."
        raise source.error(line, f"there is no column {last_needed + 1}", remedy)
    return _ColumnLayout(options, width, token_columns, state_column, notes)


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
    if len(cells) < width and line.count("\t") + 1 == width:  # the first or last cell is blank
        return [cell.strip() or cell[:1] for cell in line.split("\t")]
    return cells


def _batch(
    source: Source, layout: _ColumnLayout, lines: Coded, line_numbers: Ints, offsets: Ints
) -> Batch:
    options = layout.options
    rows = _split_lines(source, lines, line_numbers, layout.width)

    def column(index: int) -> Coded:
        cells = code([[row[index] for row in rows]])
        return Coded(cells.names, cells.codes[lines.codes])

    batch = Batch(
        source=source.name,
        channels=[column(index).composed() for index in layout.token_columns],
        offsets=offsets,
        origins=Origins(starts=np.arange(len(line_numbers)), lines=line_numbers),
        channel_names=options.named_channels,
        columns=to_remember(options, "columns"),
    )
    if options.reads_labels and layout.state_column < layout.width:
        batch.labels = column(layout.state_column)
        if options.may_be_raw and options.state_column is None:
            batch.assumed_label_column = layout.state_column + 1
    return batch


def _split_lines(source: Source, lines: Coded, line_numbers: Ints, width: int) -> list[list[str]]:
    """The cells of each distinct line, of which there must be `width`."""
    rows = [_cells(line, width) for line in lines.names]
    odd = lines.first([len(row) != width for row in rows])
    if odd is None:
        return rows
    found = counted(len(rows[lines.codes[odd]]), "column")
    problem = f"this line has {found} where the first has {width}"
    remedy = "Give every line the same columns; tabs between them let a token hold spaces."
    if lines.at(0).startswith("# "):
        remedy += " For CoNLL-U, with its comments, use --input-format conllu."
    raise source.error(line_numbers[odd], problem, remedy)


def _refuse_numbering(batch: Batch, width: int) -> None:
    """Many corpora number each sentence's tokens in the first column, before token and label."""
    names, codes = batch.tokens
    if width < 3 or len(names) < 2 or not all(name.isdecimal() for name in names):
        return
    numbers = np.array([float(name) for name in names])[codes]
    counting_up = ranges(np.full(len(batch), numbers[0]), batch.lengths)
    if numbers[0] > 1 or (numbers != counting_up).any():
        return
    way = "--token-column 2 and the labels' --state-column, or --token-column 1 if it is meant."
    if width == _CONLLU_WIDTH:
        way = f"--input-format conllu; or {way}"
    raise UserError("the first column only numbers the tokens", f"Use {way}", batch.where(0))


def _echo(lines: Coded, layout: _ColumnLayout) -> Echo:
    slotted = [_with_slot(line, layout.state_column, layout.width) + "\n" for line in lines.names]
    tabbed = all("\t" in line for line in slotted if SLOT in line)
    return Echo("".join(Coded(slotted, lines.codes).texts()), tabbed=tabbed)


def _with_slot(line: str, column: int, width: int) -> str:
    """With a slot in place of a column, which may be a new last one."""
    if _is_break(line):
        return line
    cells = _cells(line, width)
    if "\t" in line.strip() or len(cells) != len(line.split()) or len(cells) == 1:
        return "\t".join([*cells[:column], SLOT, *cells[column + 1 :]])
    # Spaces separate the cells, and may align them, so they are kept as they are.
    if column >= len(cells):
        return f"{line.rstrip()} {SLOT}"
    cell = list(re.finditer(r"\S+", line))[column]
    return line[: cell.start()] + SLOT + line[cell.end() :]
