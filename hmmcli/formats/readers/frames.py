"""A pandas DataFrame, as rows of cells for the rules of a CSV file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from hmmcli.data.sequences import EITHER, Batch, Coded
from hmmcli.data.tokens import named, token_name, values_in
from hmmcli.errors import UserError
from hmmcli.formats.readers.csv import read_rows
from hmmcli.formats.readers.csv.rows import RowRun
from hmmcli.formats.readers.options import ROLES, ReadOptions
from hmmcli.formats.readers.source import Source

if TYPE_CHECKING:
    import pandas

_HEADER_LINE = 0  # so that messages count the rows from 1
_RUN_CELLS = 1 << 16


def read_frame(source: Source, frame: "pandas.DataFrame") -> Iterator[Batch]:
    if frame.empty:
        return
    options = source.options
    if options.header is None:
        options = replace(options, header=_has_header(frame, options))
    columns = [column for _, column in frame.items()]
    columns += _chosen_levels(frame, options)
    runs = _runs([_cells(source, column) for column in columns])
    if options.header:
        header = [_label(column.name) for column in columns]
        runs = chain([RowRun([_HEADER_LINE], [header])], runs)
    for batch in read_rows(source._replace(options=options), runs):
        is_wide = batch.sheet is not None
        if is_wide and batch.names is None and not _is_plain_numbering(frame.index):
            rows = batch.origins.lines_of(batch.offsets[:-1]) - 1
            batch.names = [_label(label) for label in frame.index[rows]]
        yield batch


def _is_plain_numbering(labels: "pandas.Index") -> bool:
    """Whether they are what pandas gives to rows or columns that have no labels."""
    return labels.name is None and labels.dtype.kind == "i" and [*labels] == [*range(len(labels))]


def _has_header(frame: "pandas.DataFrame", options: ReadOptions) -> bool:
    """Columns that are merely numbered have none, unless they are chosen by those numbers."""
    chooses_columns = any(map(options.gives, ("token_column", "columns", "covariates", *ROLES)))
    chose_by_name = "header" in options.remembered
    return chooses_columns or chose_by_name or not _is_plain_numbering(frame.columns)


def _chosen_levels(frame: "pandas.DataFrame", options: ReadOptions) -> "list[pandas.Index]":
    """The levels of the index that an option names, and that so serve as columns."""
    remembered = (options.remembered.get(option, ()) for option in ("token_column", *ROLES))
    chosen = {*options.column_specs, *options.covariates, *chain.from_iterable(remembered)}
    chosen -= {_label(name) for name in frame.columns}
    return [
        frame.index.get_level_values(level)
        for level, name in enumerate(frame.index.names)
        if name is not None and _label(name) in chosen
    ]


def _label(label: Any) -> str:
    """Of a row or a column. In a MultiIndex, it is a tuple."""
    parts = label if isinstance(label, tuple) else [label]
    return EITHER.join(map(token_name, parts))


def _cells(source: Source, column: "pandas.Series | pandas.Index") -> Coded:
    try:
        return named([values_in(column)])
    except UserError as error:
        problem = f"in column {_label(column.name)!r}, {error.problem}"
        remedy = "Drop the column; or if each cell is a sequence, give the column alone as data."
        raise UserError(problem, remedy, source.name) from None


def _runs(columns: list[Coded]) -> Iterator[RowRun]:
    row_count = len(columns[0].codes)
    step = _RUN_CELLS // len(columns) + 1
    for start in range(0, row_count, step):
        stop = min(start + step, row_count)
        cells = [column.texts(slice(start, stop)) for column in columns]
        rows = list(map(list, zip(*cells, strict=True)))
        yield RowRun(range(start + 1, stop + 1), rows, ends_block=stop == row_count)
