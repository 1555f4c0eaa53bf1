"""A long table: an event in each row."""

from collections.abc import Iterable, Iterator
from itertools import chain, compress
from operator import itemgetter

import numpy as np

from hmmcli.data.sequences import Batch, Coder
from hmmcli.errors import counted
from hmmcli.formats.readers.cells import tidy_cells
from hmmcli.formats.readers.csv.layout import CsvLayout
from hmmcli.formats.readers.csv.rows import RowRun
from hmmcli.formats.readers.events import Events, gather_sequences, require_state_column
from hmmcli.formats.readers.ids import continued_ids
from hmmcli.formats.readers.source import Source


def read_long(source: Source, layout: CsvLayout, runs: Iterator[RowRun]) -> Iterator[Batch]:
    """One batch for the whole file, since any later row may continue any sequence."""
    require_state_column(source)
    events = events_in_rows(source, layout, runs)
    if len(events.lines):
        if layout.columns.ids:
            events.roles["id_column"] = continued_ids(events.roles["id_column"])
        yield gather_sequences(source, events, decimal_comma=layout.has_decimal_comma)


def events_in_rows(source: Source, layout: CsvLayout, runs: Iterable[RowRun]) -> Events:
    columns = layout.columns
    wanted = chain(columns.tokens, *columns.roles.values(), *columns.covariates.values())
    coders = {column: Coder() for column in wanted}
    line_runs = []
    for run in runs:
        run = _event_rows(source, layout, run, cells_needed=max(coders) + 1)
        line_runs.append(np.fromiter(run.lines, np.int64, len(run.lines)))
        for column, coder in coders.items():
            coder.add(list(map(itemgetter(column), run.rows)))
    cells = {column: tidy_cells(coder.coded()) for column, coder in coders.items()}
    return Events(
        lines=np.concatenate(line_runs),
        channels=[cells[column] for column in columns.tokens],
        roles={role: [cells[at] for at in chosen] for role, chosen in columns.roles.items()},
        covariates={name: cells[at] for name, (at,) in columns.covariates.items()},
    )


def _event_rows(source: Source, layout: CsvLayout, run: RowRun, *, cells_needed: int) -> RowRun:
    """Without the empty rows. The others must reach every column that is needed."""
    # Most runs pass these two quick tests, and need no loop in Python.
    if min(map(len, run.rows), default=cells_needed) >= cells_needed:
        tokens = map(itemgetter(layout.columns.tokens[0]), run.rows)
        if all(map(str.strip, tokens)):
            return run

    # In a table of one column, `""` is a missing event.
    has_one_column = len(layout.header) == 1
    is_event = [
        "".join(row).strip() != "" or (has_one_column and len(row) == 1) for row in run.rows
    ]
    lines = list(compress(run.lines, is_event))
    rows = list(compress(run.rows, is_event))
    for line, row in zip(lines, rows, strict=True):
        if len(row) < cells_needed:
            cells = counted(len(row), "cell")
            problem = f"this row has {cells}, and column {cells_needed} is needed"
            remedy = "Remove the row; or for a missing event, add an empty cell."
            raise source.error(line, problem, remedy)
    return RowRun(lines, rows)
