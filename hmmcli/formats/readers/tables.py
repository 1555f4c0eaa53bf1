"""`csv`: wide, with a sequence in each row, or long, with an event in each row."""

from collections.abc import Iterator
from itertools import chain, compress
from operator import itemgetter

import numpy as np

from hmmcli.arrays import offsets_of
from hmmcli.errors import UserError, counted
from hmmcli.formats.readers.columns import labelled
from hmmcli.formats.readers.covariates import refuse_covariates
from hmmcli.formats.readers.options import Source
from hmmcli.formats.readers.table_layout import Row, TableLayout, find_layout
from hmmcli.formats.readers.table_rows import Rows, parse_table, trimmed
from hmmcli.sequences import Batch, Coded, Coder, Origins, Sheet, code

_LOOKED_AT = 20_000  # cells
_BATCH_CELLS = 1 << 20


def read_csv(source: Source) -> Iterator[Batch]:
    options = source.options
    if options.token_column is None and (options.needs_labels or options.state_column):
        remedy = "Use a row for each event, with --id-column, --token-column and --state-column."
        raise UserError("a wide table has no labels", remedy, source.name)
    if options.token_column is not None and options.columns is not None:
        raise UserError("--columns is for wide tables, --token-column for long", "Choose one.")
    separator, runs = parse_table(source)
    first, sample = _look_ahead(runs)
    if not sample:
        return
    layout = find_layout(source, sample)
    skipped = first.lines.index(sample[layout.skipped - 1][0]) + 1 if layout.skipped else 0
    runs = chain([Rows(first.lines[skipped:], first.cells[skipped:])], runs)
    runs = (_no_wider_than_header(source, layout, rows) for rows in runs)
    if layout.token is not None:
        batches = _long(source, layout, runs)
    else:
        if options.columns is None:
            refuse_covariates(source, sample, layout)
        batches = iter(lambda: _wide(source, layout, runs, separator), None)
    for batch in batches:
        batch.notes += layout.notes
        layout.notes.clear()
        yield batch


def _look_ahead(runs: Iterator[Rows]) -> tuple[Rows, list[Row]]:
    """The first rows as parsed, and those of them that are not empty, tidied."""
    first_lines: list[int] = []
    first_rows: list[list[str]] = []
    sample: list[Row] = []
    cells = 0
    for lines, rows in runs:
        first_lines += lines
        first_rows += rows
        tidy = [trimmed([cell.strip() for cell in row]) for row in rows]
        sample += compress(zip(lines, tidy, strict=True), tidy)
        cells += sum(map(len, tidy))
        if cells > _LOOKED_AT and len(sample) > 30:
            break
    return Rows(first_lines, first_rows), sample


def _no_wider_than_header(source: Source, layout: TableLayout, rows: Rows) -> Rows:
    """A cell beyond the header means that the row has slipped, as at an unquoted comma."""
    width = len(layout.header or ())
    if width and max(map(len, rows.cells), default=0) > width:
        for line, row in zip(*rows, strict=True):
            if "".join(row[width:]).strip():
                problem = f"this row has {len(trimmed(row))} cells where the header has {width}"
                remedy = "Give every column a name, and quote cells that hold the separator."
                raise source.error(line, problem, remedy)
    return rows


def _tidied(cells: Coded) -> Coded:
    return cells.renamed(str.strip).composed()


def _wide(
    source: Source, layout: TableLayout, runs: Iterator[Rows], separator: str
) -> Batch | None:
    """The next batch, if there is one."""
    lines: list[int] = []
    ids: list[str] = []
    lengths: list[int] = []

    def cells_by_run() -> Iterator[list[str]]:
        size = 0
        for rows in runs:
            filled = [row and (row[-1].strip() or trimmed(row)) for row in rows.cells]
            kept = list(compress(rows.cells, filled))
            sequences = layout.observations(kept)
            cells: list[str] = []
            for sequence in sequences:
                cells += sequence if sequence and sequence[-1].strip() else trimmed(sequence)
            lines.extend(compress(rows.lines, filled))
            ids.extend(map(layout.id_of, kept))
            lengths.extend(map(len, sequences))
            yield cells
            if (size := size + len(cells)) >= _BATCH_CELLS:
                return

    tokens = _tidied(code(cells_by_run()))
    if not lines:
        return None
    offsets = offsets_of([length for length in lengths if length])
    origins = Origins(offsets[:-1], np.array(list(compress(lines, lengths))))
    batch = Batch(source.name, [tokens], offsets, origins, names=list(compress(ids, lengths)))
    header = layout.header and layout.observations([layout.header])[0]
    width = len(header or ())
    if layout.header and layout.id is not None:
        header = [layout.id_of(layout.header), *(header or [])]
    batch.sheet = Sheet(separator, header, width, None if layout.id is None else ids, lengths)
    for line in compress(lines, [not length for length in lengths]):
        batch.notes.append(f"{source.name}:{line}: a row with no observations was skipped")
    return batch


def _long(source: Source, layout: TableLayout, runs: Iterator[Rows]) -> Iterator[Batch]:
    """One batch: any later row may continue any sequence."""
    if source.options.needs_labels and layout.state is None:
        raise UserError("labels are needed", "Name their column with --state-column.", source.name)
    columns = [at for at in (layout.token, layout.id, layout.state) if at is not None]
    coders, line_runs = [Coder() for _ in columns], []
    for rows in runs:
        lines, cells = _events(source, rows, columns)
        line_runs.append(np.fromiter(lines, np.int64, len(lines)))
        for coder, column in zip(coders, columns, strict=True):
            coder.add(list(map(itemgetter(column), cells)))
    event_lines, (tokens, *others) = np.concatenate(line_runs), [_tidied(c.coded()) for c in coders]
    if not len(event_lines):
        return
    order, offsets, names = np.arange(len(event_lines)), np.array([0, len(event_lines)]), None
    if layout.id is not None:
        ids = others[0]  # numbered in order of appearance
        if (at := ids.first([not name for name in ids.names])) is not None:
            raise source.error(event_lines[at], "this event has no id", "Fill in the id column.")
        order, offsets = np.argsort(ids.codes, kind="stable"), offsets_of(np.bincount(ids.codes))
        names = ids.names
    origins = Origins(np.arange(len(order)), event_lines[order])
    batch = Batch(source.name, [tokens.select(order)], offsets, origins, names=names)
    if source.options.needs_labels:
        batch.labels = labelled(batch, others[-1].select(order), "")
    yield batch


def _events(source: Source, rows: Rows, columns: list[int]) -> Rows:
    """Without the empty rows. The others must reach every column that is wanted."""
    width, token = max(columns) + 1, columns[0]
    if min(map(len, rows.cells), default=width) >= width and all(
        map(str.strip, map(itemgetter(token), rows.cells))
    ):
        return rows
    filled = ["".join(row).strip() for row in rows.cells]
    rows = Rows(list(compress(rows.lines, filled)), list(compress(rows.cells, filled)))
    for line, row in zip(*rows, strict=True):
        if len(row) < width:
            problem = f"this row has {counted(len(row), 'cell')}, and column {width} is needed"
            raise source.error(
                line, problem, "Remove the row; or for a missing event, add an empty cell."
            )
    return rows
