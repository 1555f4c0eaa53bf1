"""`csv`: wide, with a sequence in each row, or long, with an event in each row."""

from bisect import bisect
from collections.abc import Iterator
from itertools import chain, compress
from operator import itemgetter

import numpy as np

from hmmcli.data.sequences import Batch, Coder
from hmmcli.errors import UserError, counted
from hmmcli.formats.readers.cells import tidied
from hmmcli.formats.readers.events import Events, require_state_column, sequences_of
from hmmcli.formats.readers.options import Source
from hmmcli.formats.readers.series import counts_up
from hmmcli.formats.readers.table_layout import Layout, find_layout
from hmmcli.formats.readers.table_rows import (
    Row,
    Rows,
    find_separator,
    first_rows,
    parse_rows,
    trimmed,
)
from hmmcli.formats.readers.text import Block
from hmmcli.formats.readers.wide import read_wide

_ENOUGH_ROWS = 10  # to judge a stream that has not ended


def read_csv(source: Source) -> Iterator[Batch]:
    blocks = source.blocks()
    if (opened := _open(source, blocks)) is None:
        return
    layout, opening = opened
    source = source._replace(options=layout.options)
    runs = parse_rows(source, chain([opening], blocks), layout.separator)
    runs = (_under_header(source, layout, rows) for rows in runs)
    notes = layout.notes
    for batch in (_read_long if layout.columns.tokens else read_wide)(source, layout, runs):
        notes += batch.notes
        batch.columns = layout.to_remember
        if len(batch) or source.is_channel:
            batch.notes, notes = notes, []
            yield batch


def _open(source: Source, blocks: Iterator[Block]) -> tuple[Layout, Block] | None:
    """The layout, and the text that was read to find it: of a stream, as little as will do."""
    text = ""
    for _, more, is_last in chain(blocks, [Block(0, "", True)]):
        text += more
        separator, rest = find_separator(text)
        opening = Block(1, rest, is_last)
        rows = first_rows(source, opening, separator)
        is_final = is_last or len(rows) >= _ENOUGH_ROWS
        if not rows:
            continue
        try:
            layout = find_layout(source, rows, separator)
        except UserError:
            if is_final:
                raise
            continue
        if is_final or _is_settled(layout, rows):
            return layout, opening
    return None


def _is_settled(layout: Layout, rows: list[Row]) -> bool:
    """Whether later rows could not show that these are to be read in another way."""
    options, last = layout.options, rows[-1]
    if layout.columns.tokens or not options.has_model:
        return False  # nothing is answered before the end
    if last.line == layout.header_line or all(row.size == 1 for row in rows):
        return False
    if layout.header or options.header is False or len(rows) > 1:
        return True
    cells = layout.columns.observations(last.cells)
    parts = [part for cell in cells for part in (cell, *cell.split("|"))]
    return not options.symbols.isdisjoint(parts) and not counts_up(cells)


def _under_header(source: Source, layout: Layout, rows: Rows) -> Rows:
    """A cell beyond the header means that the row has slipped, as at an unquoted comma."""
    if skipped := bisect(rows.lines, layout.header_line):
        rows = Rows(rows.lines[skipped:], rows.cells[skipped:], rows.ends_block)
    header, width = layout.header, len(layout.header)
    if width and max(map(len, rows.cells), default=0) > width:
        for line, row in zip(rows.lines, rows.cells, strict=True):
            if "".join(row[width:]).strip():
                problem = f"this row has {len(trimmed(row))} cells where the header has {width}"
                remedy = "Give every column a name, and quote cells that hold the separator."
                raise source.error(line, problem, remedy)
    # Numbers or single letters may well be a sequence too.
    if (
        width > 1
        and header in rows.cells
        and any(name[1:] and not name.isdecimal() for name in header)
    ):
        line = rows.lines[rows.cells.index(header)]
        raise source.error(
            line, "the header is repeated here", "Remove it, or keep the files apart."
        )
    return rows


def _read_long(source: Source, layout: Layout, runs: Iterator[Rows]) -> Iterator[Batch]:
    require_state_column(source)
    tokens, roles = layout.columns.tokens, layout.columns.roles
    coders, line_runs = {column: Coder() for column in (*tokens, *roles.values())}, []
    for rows in runs:
        lines, cells, _ = _events(source, rows, tokens[0], max(coders) + 1, len(layout.header))
        line_runs.append(np.fromiter(lines, np.int64, len(lines)))
        for column, coder in coders.items():
            coder.add(list(map(itemgetter(column), cells)))
    fields = {column: tidied(coder.coded()) for column, coder in coders.items()}
    events = Events(
        np.concatenate(line_runs),
        [fields[column] for column in tokens],
        {role: fields[column] for role, column in roles.items()},
    )
    if len(events.lines):
        yield sequences_of(source, events, decimal_comma=layout.separator == ";")


def _events(source: Source, rows: Rows, token: int, needed: int, width: int) -> Rows:
    """Without the empty rows. The others must reach every column that is needed."""
    if min(map(len, rows.cells), default=needed) >= needed and all(
        map(str.strip, map(itemgetter(token), rows.cells))
    ):
        return rows
    # In a table of one column, `""` is a missing event.
    filled = ["".join(row).strip() or len(row) == width == 1 for row in rows.cells]
    rows = Rows(list(compress(rows.lines, filled)), list(compress(rows.cells, filled)))
    for line, row in zip(rows.lines, rows.cells, strict=True):
        if len(row) < needed:
            problem = f"this row has {counted(len(row), 'cell')}, and column {needed} is needed"
            remedy = "Remove the row; or for a missing event, add an empty cell."
            raise source.error(line, problem, remedy)
    return rows
