"""`columns`: one token a line, with blank lines between sequences."""

import re
from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Flags, Ints
from hmmcli.errors import UserError, counted, quoted, suggestion
from hmmcli.formats.readers.options import Source
from hmmcli.sequences import SLOT, Batch, Coded, Echo, Origins, code

_UP_TO_LAST_BLANK_LINE = re.compile(r"(?s:.*)\n[^\S\n]*\n")
_RUN = 1 << 16


def last_sequence(chunk: str) -> int:
    match = _UP_TO_LAST_BLANK_LINE.match(chunk)
    return match.end() if match else 0


def cells_of(line: str) -> list[str]:
    """Split at tabs if there are any, so that a token may hold a space."""
    return (
        [cell.strip() for cell in line.strip().split("\t")]
        if "\t" in line.strip()
        else line.split()
    )


def _slotted(line: str, column: int) -> str:
    """With a slot in place of a column, which may be a new last one."""
    cells = cells_of(line)
    if not line.strip():
        return line
    if "\t" in line.strip() or len(cells) == 1:
        return "\t".join([*cells[:column], SLOT, *cells[column + 1 :]])
    if column >= len(cells):
        return f"{line.rstrip()} {SLOT}"
    field = list(re.finditer(r"\S+", line))[column]
    return line[: field.start()] + SLOT + line[field.end() :]


def runs(text: str) -> Iterator[str]:
    at = 0
    while at < len(text):
        stop = text.find("\n", at + _RUN) + 1 or len(text)
        yield text[at:stop]
        at = stop


def column_index(spec: str | None, default: int, names: tuple[str, ...] = ()) -> int:
    if spec is None:
        return default
    if spec.upper() in names:
        return names.index(spec.upper())
    if not spec.isdecimal() or not 0 < float(spec) <= (len(names) or 10_000):
        remedy = suggestion(spec, names) if names else "Columns are numbered from 1."
        raise UserError(f"there is no column {quoted(spec)}", remedy)
    return int(spec) - 1


def by_paragraphs(
    source: Source, first_line: int, rows: Ints, is_blank: Flags, tokens: Coded
) -> Batch:
    """From the rows of the block that are tokens."""
    paragraphs = np.cumsum(is_blank)[rows]
    offsets = np.append(np.flatnonzero(np.diff(paragraphs, prepend=-1)), len(rows))
    origins = Origins(np.arange(len(rows)), first_line + rows)
    return Batch(source.name, [tokens.composed()], offsets, origins)


def _field(cells: list[list[str]], column: int, codes: Ints) -> Coded:
    distinct = code([[row[column] for row in cells]])
    return Coded(distinct.names, distinct.codes[codes])


def labelled(batch: Batch, labels: Coded, absent: str) -> Coded:
    position = labels.first([name in ("", absent) for name in labels.names])
    if position is not None:
        problem = f"{quoted(batch.tokens.at(position))} has no label"
        raise UserError(
            problem, "Label it, or choose another --state-column.", batch.where(position)
        )
    return labels.composed()


def read_columns(source: Source) -> Iterator[Batch]:
    options, width = source.options, 0
    token_column = column_index(options.token_column, 0)
    for first_line, text in source.blocks(last_sequence):
        lines = code(run[:-1].split("\n") for run in runs(text))
        is_blank = np.array([not line.strip() for line in lines.names])[lines.codes]
        rows = np.flatnonzero(~is_blank)
        if not len(rows):
            continue
        filled = lines.select(rows)
        cells = [cells_of(line) for line in filled.names]
        width = width or len(cells[filled.codes[0]])
        if (odd := filled.first([len(row) != width for row in cells])) is not None:
            found = counted(len(cells[filled.codes[odd]]), "column")
            remedy = "Give every line the same columns; tabs between them let a token hold spaces."
            problem = f"this line has {found} where the first has {width}"
            raise source.error(first_line + rows[odd], problem, remedy)
        state_column = column_index(options.state_column, width - (token_column < width - 1))
        if state_column == token_column:
            raise UserError(
                "the tokens and the states cannot share a column", "Change --state-column."
            )
        if max(token_column, state_column * options.needs_labels) >= width:
            problem = f"there is no column {max(token_column, state_column) + 1}"
            remedy = (
                f"The lines have {counted(width, 'column')}: see --token-column and --state-column."
            )
            raise source.error(first_line + rows[0], problem, remedy)
        batch = by_paragraphs(
            source, first_line, rows, is_blank, _field(cells, token_column, filled.codes)
        )
        if options.needs_labels:
            batch.labels = labelled(batch, _field(cells, state_column, filled.codes), "")
        if options.keeps_text:
            slotted = [_slotted(line, state_column) + "\n" for line in lines.names]
            tabbed = all("\t" in line for line in slotted if SLOT in line)
            batch.echo = Echo("".join(Coded(slotted, lines.codes).texts()), tabbed)
        yield batch
