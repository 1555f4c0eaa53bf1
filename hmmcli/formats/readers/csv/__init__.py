"""`csv`: wide, with a sequence in each row, or long, with an event in each row.

`rows` splits the text into cells. From the first rows, `layout` works out where the sequences are,
with `header`, `columns` and `series`. Then `wide` or `long` reads them.
"""

from bisect import bisect
from collections.abc import Iterator
from itertools import chain, tee

from hmmcli.data.sequences import EITHER, Batch
from hmmcli.errors import UserError
from hmmcli.formats.readers.cells import known_cells
from hmmcli.formats.readers.csv.layout import CsvLayout, find_layout
from hmmcli.formats.readers.csv.long import read_long
from hmmcli.formats.readers.csv.rows import (
    OpeningRow,
    RowRun,
    drop_trailing_blanks,
    find_separator,
    opening_rows,
    parse_rows,
)
from hmmcli.formats.readers.csv.series import counts_up
from hmmcli.formats.readers.csv.wide import read_wide
from hmmcli.formats.readers.source import Source, TextBlock

ENOUGH_ROWS = 10  # to judge a stream that has not ended
_END_OF_INPUT = TextBlock(first_line=0, text="", is_last=True)


def read_csv(source: Source) -> Iterator[Batch]:
    blocks = source.blocks()
    found = _read_opening(source, blocks)
    if found is None:
        return
    layout, opening = found
    source = source._replace(options=layout.options)
    runs = parse_rows(source, chain([opening], blocks), layout.separator)
    yield from _read_body(source, layout, runs)


def read_rows(source: Source, runs: Iterator[RowRun]) -> Iterator[Batch]:
    """A table that is in cells already, as one block."""
    first_runs, runs = tee(runs)
    rows = opening_rows(first_runs)
    del first_runs  # or `tee` would keep every run for it
    if rows:
        layout = find_layout(source, rows, separator=",")
        yield from _read_body(source._replace(options=layout.options), layout, runs)


def _read_body(source: Source, layout: CsvLayout, runs: Iterator[RowRun]) -> Iterator[Batch]:
    body = (under_header(source, layout, run) for run in runs)
    read_body = read_long if layout.columns.tokens else read_wide

    notes = layout.notes  # they wait for a batch that is handed on
    for batch in read_body(source, layout, body):
        notes += batch.notes
        if len(batch) or source.is_channel:
            batch.columns = layout.to_remember
            batch.has_decimal_comma = layout.has_decimal_comma
            batch.notes = notes
            notes = []
            yield batch


def _read_opening(
    source: Source, blocks: Iterator[TextBlock]
) -> tuple[CsvLayout, TextBlock] | None:
    """The layout, and the text that was read to find it: of a stream, as little as will do."""
    text = ""
    for block in chain(blocks, [_END_OF_INPUT]):
        text += block.text
        separator, rows_text = find_separator(text)
        opening = TextBlock(first_line=1, text=rows_text, is_last=block.is_last)
        rows = opening_rows(parse_rows(source, [opening], separator))
        if not rows:
            continue
        must_decide = block.is_last or len(rows) >= ENOUGH_ROWS
        try:
            layout = find_layout(source, rows, separator)
        except UserError:
            if must_decide:
                raise
            continue
        is_answered_live = layout.options.has_model and not layout.columns.tokens
        if must_decide or (is_answered_live and is_settled(layout, rows)):
            return layout, opening
    return None


def is_settled(layout: CsvLayout, rows: list[OpeningRow]) -> bool:
    """Whether later rows could not show that these are to be read in another way."""
    options = layout.options
    if rows[-1].line == layout.header_line:
        return False
    if not layout.columns.tokens and all(row.size == 1 for row in rows):
        return False
    if layout.header or options.header is False or len(rows) > 1:
        return True
    # A single row is data if it holds a symbol of the model, and does not number the steps.
    cells = layout.columns.observations(rows[0].cells)
    tokens = [token for cell in cells for token in (cell, *cell.split(EITHER))]
    return bool(known_cells(tokens, options.symbols)) and not counts_up(cells)


def under_header(source: Source, layout: CsvLayout, run: RowRun) -> RowRun:
    """The run's rows that lie under the header, checked against it."""
    if skipped := bisect(run.lines, layout.header_line):
        run = RowRun(run.lines[skipped:], run.rows[skipped:], ends_block=run.ends_block)
    if layout.header:
        _refuse_extra_cells(source, run, width=len(layout.header))
        _refuse_repeated_header(source, run, layout.header)
    return run


def _refuse_extra_cells(source: Source, run: RowRun, *, width: int) -> None:
    """A cell beyond the header means that the row has slipped, as at an unquoted comma."""
    if max(map(len, run.rows), default=0) <= width:
        return
    for line, row in zip(run.lines, run.rows, strict=True):
        if "".join(row[width:]).strip():
            drop_trailing_blanks(row)
            problem = f"this row has {len(row)} cells where the header has {width}"
            remedy = "Give every column a name, and quote cells that hold the separator."
            raise source.error(line, problem, remedy)


def _refuse_repeated_header(source: Source, run: RowRun, header: list[str]) -> None:
    if len(header) == 1 or header not in run.rows:
        return
    if all(len(name) <= 1 or name.isdecimal() for name in header):
        return  # numbers or single letters may well be a sequence too
    line = run.lines[run.rows.index(header)]
    raise source.error(line, "the header is repeated here", "Remove it, or keep the files apart.")
