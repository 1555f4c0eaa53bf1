"""A wide table: a sequence in each row."""

from collections.abc import Iterator
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints, look_up, offsets_of, ranges
from hmmcli.data.sequences import MISSING, Batch, Coded, Coder, Origins, Sheet, code
from hmmcli.errors import quoted
from hmmcli.formats.readers.cells import (
    as_covariate,
    as_values,
    check_filled,
    parse_weights,
    tidy_cells,
)
from hmmcli.formats.readers.csv.columns import ChosenColumns, cell_at, joined_cells
from hmmcli.formats.readers.csv.layout import CsvLayout
from hmmcli.formats.readers.csv.rows import RowRun
from hmmcli.formats.readers.source import Source


class _WideRows(NamedTuple):
    """The rows of one block of text."""

    lines: list[int]
    cells: Coded  # the observations of them all, end to end
    sizes: list[int]  # how many of those cells each has
    roles: dict[str, list[str]]  # each row's id, weight and class, by option
    covariates: dict[str, Coded]  # by name, the cells of its columns, row after row


def read_wide(source: Source, layout: CsvLayout, runs: Iterator[RowRun]) -> Iterator[Batch]:
    """A batch for each block of text."""
    earlier_values: set[str] = set()
    earlier_ids: set[str] = set()
    # Parallel files without ids are matched by order, so there a row of empty cells counts.
    keeps_empty_rows = source.is_channel and not layout.columns.ids
    for first_run in runs:
        rest = chain([first_run], runs)
        rows = _take_block(rest, layout.columns, keeps_empty_rows=keeps_empty_rows)
        if not rows.lines:
            continue
        if source.options.columns is None and "id_column" in rows.roles:
            _refuse_repeated_ids(source, rows, earlier_ids)
        values = as_values(tidy_cells(rows.cells), source.options.symbols, earlier_values)
        earlier_values.update(values.names)
        yield _batch(source, layout, rows._replace(cells=values))


def _take_block(
    runs: Iterator[RowRun], columns: ChosenColumns, *, keeps_empty_rows: bool
) -> _WideRows:
    """Uses up the runs as far as the end of a block."""
    coder = Coder()
    lines: list[int] = []
    sizes: list[int] = []
    roles: dict[str, list[str]] = {role: [] for role in columns.roles}
    covariate_coders = {name: Coder() for name in columns.covariates}
    for run in runs:
        is_kept = [_has_text(row) or (keeps_empty_rows and len(row) > 1) for row in run.rows]
        rows = list(compress(run.rows, is_kept))
        sequences = [columns.observations(row) for row in rows]
        coder.add(list(chain.from_iterable(sequences)))
        lines += compress(run.lines, is_kept)
        sizes += map(len, sequences)
        for role, chosen in columns.roles.items():
            roles[role] += [joined_cells(row, chosen) for row in rows]
        for name, chosen in columns.covariates.items():
            covariate_coders[name].add([cell_at(row, at) for row in rows for at in chosen])
        if run.ends_block:
            break
    covariates = {name: each.coded() for name, each in covariate_coders.items()}
    return _WideRows(lines, coder.coded(), sizes, roles, covariates)


def _has_text(row: list[str]) -> bool:
    for cell in row:  # noqa: SIM110 (`any` costs far more when the first cell settles it)
        if cell.strip():
            return True
    return False


def _refuse_repeated_ids(source: Source, rows: _WideRows, earlier_ids: set[str]) -> None:
    """Adds the rows' ids to the earlier ones."""
    for id_, line in zip(rows.roles["id_column"], rows.lines, strict=True):
        if id_ and id_ in earlier_ids:
            remedy = "For a row an event, add --token-column. For a row a sequence, --columns :"
            raise source.error(line, f"the id {quoted(id_)} repeats in a wide table", remedy)
        earlier_ids.add(id_)


def _batch(source: Source, layout: CsvLayout, rows: _WideRows) -> Batch:
    tokens, lengths = _without_trailing_gaps(rows.cells, rows.sizes)
    lines = np.array(rows.lines)
    ids = rows.roles.get("id_column")
    has_tokens = lengths > 0
    offsets = offsets_of(lengths[has_tokens])
    batch = Batch(
        source=source.name,
        channels=[tokens],
        offsets=offsets,
        origins=Origins(starts=offsets[:-1], lines=lines[has_tokens]),
        names=None if ids is None else list(compress(ids, has_tokens.tolist())),
        sheet=_sheet(layout, ids, lengths),
        covariates={name: _by_token(cells, lengths) for name, cells in rows.covariates.items()},
    )
    if source.is_channel:
        # A row that is empty in one channel may have tokens in another, so it keeps its weight.
        kept = np.arange(len(lines))
    else:
        kept = np.flatnonzero(has_tokens)
        for line in lines[~has_tokens].tolist():
            batch.notes.append(f"{source.name}:{line}: a row with no observations was skipped")
    if "weight_column" in rows.roles:
        weights = code([rows.roles["weight_column"]]).select(kept)
        batch.weights = parse_weights(
            source, weights, lines[kept], decimal_comma=layout.has_decimal_comma
        )
    if "class_column" in rows.roles:
        classes = code([rows.roles["class_column"]]).select(kept).composed()
        check_filled(source, classes, lines[kept], "class")
        batch.classes = classes.texts()
    return batch


def _by_token(cells: Coded, lengths: Ints) -> Coded:
    """A covariate, of which each row has one cell for all its tokens, or one for each step."""
    width = len(cells.codes) // len(lengths)
    row_starts = np.arange(len(lengths)) * width
    places = row_starts.repeat(lengths) if width == 1 else ranges(row_starts, lengths)
    return as_covariate(tidy_cells(cells)).select(places)


def _without_trailing_gaps(cells: Coded, sizes: list[int]) -> tuple[Coded, Ints]:
    """The tokens, and how many each row has up to its last filled cell."""
    offsets = offsets_of(sizes)
    if MISSING not in cells.names:
        return cells, np.diff(offsets)
    is_filled = np.array([name != MISSING for name in cells.names])
    filled = np.flatnonzero(look_up(is_filled, cells.codes))
    filled_by_end_of_row = np.searchsorted(filled, offsets[1:])
    ends = np.append(0, filled + 1)[filled_by_end_of_row]
    lengths = np.maximum(ends - offsets[:-1], 0)  # an empty row's end lies in an earlier row
    return cells.select(ranges(offsets[:-1], lengths)), lengths


def _sheet(layout: CsvLayout, ids: list[str] | None, lengths: Ints) -> Sheet:
    steps = layout.columns.observations(layout.header)
    if not layout.header:
        header = None
    elif ids is None:
        header = steps
    else:
        header = [joined_cells(layout.header, layout.columns.ids), *steps]
    return Sheet(
        separator=layout.separator,
        header=header,
        width=len(steps),
        ids=ids,
        lengths=lengths.tolist(),
    )
