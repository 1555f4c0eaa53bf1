"""`csv`: wide, with a sequence in each row, or long, with an event in each row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, islice

import numpy as np

from hmmcli.arrays import look_up, offsets_of
from hmmcli.corpus import Batch, Coded, Origins, Sheet, code
from hmmcli.errors import UserError
from hmmcli.formats.readers.columns import labelled
from hmmcli.formats.readers.options import Source
from hmmcli.formats.readers.table_layout import Row, TableLayout, find_layout

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[^\S\n]*\n')  # Excel's
_LOOKED_AT = 200_000  # cells
_RUN_CELLS = 1 << 14
_BATCH_CELLS = 1 << 20
_END = "\0"  # arrives as a row of its own, unless an open quote swallows it

Run = tuple[list[int], list[list[str]]]  # rows as parsed, and the line on which each starts


def read_csv(source: Source) -> Iterator[Batch]:
    options = source.options
    if options.token_column is None and (options.needs_labels or options.state_column):
        remedy = "Use a row for each event, with --id-column, --token-column and --state-column."
        raise UserError("a wide table has no labels", remedy, source.name)
    if options.token_column is not None and options.columns is not None:
        raise UserError("--columns is for wide tables, --token-column for long", "Choose one.")
    blocks = (text for _, text in source.blocks())
    opening = next(blocks, "")
    if declared := _SEPARATOR_LINE.match(opening):
        opening = opening[declared.end() - 1 :]
    separator = declared[1] if declared else _separator(opening)
    runs = _runs(source, chain([opening], blocks), separator)
    first: Run = ([], [])
    sample: list[Row] = []
    cells = 0
    for lines, rows in runs:
        first[0].extend(lines)
        first[1].extend(rows)
        tidy = [_trimmed([cell.strip() for cell in row]) for row in rows]
        sample += compress(zip(lines, tidy, strict=True), tidy)
        cells += sum(map(len, tidy))
        if len(sample) > 3000 or (cells > _LOOKED_AT and len(sample) > 30):
            break
    if not sample:
        return
    layout = find_layout(source, sample)
    skipped = first[0].index(sample[layout.skipped - 1][0]) + 1 if layout.skipped else 0
    runs = chain([(first[0][skipped:], first[1][skipped:])], runs)
    batches = (
        _wide(source, layout, runs, separator)
        if layout.token is None
        else _long(source, layout, runs)
    )
    for batch in batches:
        batch.notes += layout.notes
        layout.notes.clear()
        yield batch


def _separator(text: str) -> str:
    """The one that splits the most of the first rows, and splits them most evenly."""
    lines = text[:100_000].split("\n")[:100]

    def merit(separator: str) -> tuple[int, int, int]:
        rows = (re.sub(r'"[^"]*"', "", line) for line in lines)
        counts = Counter(count for row in rows if (count := row.count(separator)))
        width, rows_alike = max(counts.items(), key=lambda item: item[::-1], default=(0, 0))
        return counts.total(), rows_alike, width

    return max(",;\t", key=merit)


def _runs(source: Source, blocks: Iterator[str], separator: str) -> Iterator[Run]:
    lines = chain.from_iterable(map(io.StringIO, chain(blocks, [_END])))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    count, line = 1, 1
    try:
        while rows := list(islice(reader, count)):
            starts = list(range(line, line + len(rows)))
            if reader.line_num >= line + len(rows):  # some quoted cell holds a newline
                heights = [1 + "".join(row).count("\n") for row in rows]
                starts = (line + offsets_of(heights)[:-1]).tolist()
            line, count = (
                reader.line_num + 1,
                min(2 * count, _RUN_CELLS // len(max(rows, key=len) or " ") + 1),
            )
            if rows[-1] == [_END]:
                del rows[-1], starts[-1]
            elif rows[-1] and rows[-1][-1].endswith(_END):
                raise source.error(starts[-1], "a quote is never closed", "Close or remove it.")
            yield starts, rows
    except csv.Error as error:
        raise source.error(reader.line_num, str(error), "Look for an open quote above.") from None


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _check_widths(
    source: Source, layout: TableLayout, lines: list[int], rows: list[list[str]]
) -> None:
    """A cell beyond the header means that the row has slipped, as at an unquoted comma."""
    width = len(layout.header or ())
    if width and max(map(len, rows), default=0) > width:
        for line, row in zip(lines, rows, strict=True):
            if "".join(row[width:]).strip():
                problem = f"this row has {len(_trimmed(row))} cells where the header has {width}"
                raise source.error(line, problem, "Quote cells that hold the separator.")


def _tidied(cells: Coded) -> Coded:
    return cells.renamed(str.strip).composed()


def _wide(
    source: Source, layout: TableLayout, runs: Iterator[Run], separator: str
) -> Iterator[Batch]:
    def observations(row: list[str]) -> list[str]:
        cells = row[layout.wide]
        if layout.id is not None and 0 <= layout.id - layout.wide.start < len(cells):
            del cells[layout.id - layout.wide.start]
        return cells

    def next_batch() -> Iterator[list[str]]:
        size = 0
        for run_lines, rows in runs:
            _check_widths(source, layout, run_lines, rows)
            cells: list[str] = []
            for line, row in zip(run_lines, rows, strict=True):
                if _trimmed(row):
                    lines.append(line)
                    ids.append(
                        "".join(row[layout.id :][:1]).strip() if layout.id is not None else ""
                    )
                    cells += (sequence := _trimmed(observations(row)))
                    lengths.append(len(sequence))
            yield cells
            if (size := size + len(cells)) >= _BATCH_CELLS:
                return

    header = layout.header and observations(layout.header)
    width = len(header or ())
    if layout.header and layout.id is not None:
        header = [layout.header[layout.id], *(header or [])]
    while True:
        lines: list[int] = []
        ids: list[str] = []
        lengths: list[int] = []
        tokens = _tidied(code(next_batch()))
        if not lines:
            return
        if layout.id is not None and source.options.columns is None and max(lengths) == 1:
            problem = "each row holds a single observation"
            raise source.error(lines[0], problem, "For a row an event, add --token-column.")
        offsets = offsets_of([length for length in lengths if length])
        batch = Batch(
            source.name,
            tokens,
            offsets,
            Origins(offsets[:-1], np.array(list(compress(lines, lengths)))),
        )
        batch.names = list(compress(ids, lengths))
        batch.sheet = Sheet(separator, header, width, None if layout.id is None else ids, lengths)
        for line in compress(lines, [not length for length in lengths]):
            batch.notes.append(f"{source.name}:{line}: a row with no observations was skipped")
        yield batch


def _long(source: Source, layout: TableLayout, runs: Iterator[Run]) -> Iterator[Batch]:
    """One batch: any later row may continue any sequence."""
    if source.options.needs_labels and layout.state is None:
        raise UserError("labels are needed", "Name their column with --state-column.", source.name)
    columns = [at for at in (layout.token, layout.id, layout.state) if at is not None]
    width, line_runs = max(columns) + 1, []

    def wanted_cells() -> Iterator[list[str]]:
        for lines, rows in runs:
            _check_widths(source, layout, lines, rows)
            if min(map(len, rows), default=width) < width:
                rows = [row + [""] * (width - len(row)) for row in rows]
            cells = [""] * (len(rows) * len(columns))
            for place, column in enumerate(columns):
                cells[place :: len(columns)] = [row[column] for row in rows]
            filled = np.ones(len(rows), bool)
            if not all(map(str.strip, cells[:: len(columns)])):
                filled[:] = [bool("".join(row).strip()) for row in rows]
            line_runs.append(np.array(lines, np.int64) * filled)
            yield cells

    cells = _tidied(code(wanted_cells()))
    lines = np.concatenate(line_runs)
    rows = np.flatnonzero(lines)
    if not len(rows):
        return
    offsets, names = np.array([0, len(rows)]), None
    if layout.id is not None:
        ids = cells.select(rows * len(columns) + 1)
        if (at := ids.first([not name for name in ids.names])) is not None:
            raise source.error(lines[rows[at]], "this event has no id", "Fill in the id column.")
        appearance = np.argsort(np.unique(ids.codes, return_index=True)[1])
        ranks = look_up(np.argsort(appearance).astype(ids.codes.dtype), ids.codes)
        rows, offsets = rows[np.argsort(ranks, kind="stable")], offsets_of(np.bincount(ranks))
        names = [ids.names[at] for at in appearance.tolist()]
    origins = Origins(np.arange(len(rows)), lines[rows])
    batch = Batch(source.name, cells.select(rows * len(columns)), offsets, origins, names=names)
    if source.options.needs_labels:
        batch.labels = labelled(batch, cells.select((rows + 1) * len(columns) - 1), "")
    yield batch
