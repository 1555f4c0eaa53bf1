"""A wide table: a sequence in each row."""

from collections.abc import Iterator
from itertools import chain, compress

import numpy as np

from hmmcli.arrays import Flags, Ints, look_up, offsets_of, ranges
from hmmcli.data.sequences import Batch, Coded, Coder, Origins, Sheet, code
from hmmcli.errors import quoted
from hmmcli.formats.readers.cells import as_values, check_filled, tidied, weights_of
from hmmcli.formats.readers.options import Source
from hmmcli.formats.readers.table_columns import cell_at
from hmmcli.formats.readers.table_layout import Layout
from hmmcli.formats.readers.table_rows import Rows
from hmmcli.formats.spreadsheets import unguarded


def read_wide(source: Source, layout: Layout, runs: Iterator[Rows]) -> Iterator[Batch]:
    """A batch for each block of text."""
    columns, values = layout.columns, set[str]()
    seen_ids: set[str] = set()
    # Parallel files without ids are matched by order, so there a row of empty cells counts.
    keeps_empty_rows = source.is_channel and columns.id is None
    for first in runs:
        coder, lines, sizes = Coder(), list[int](), list[int]()
        roles: dict[str, list[str]] = {role: [] for role in columns.roles}
        for run in chain([first], runs):
            kept = [
                row and (row[0].strip() or "".join(row).strip() or (keeps_empty_rows and row[1:]))
                for row in run.cells
            ]
            rows = list(compress(run.cells, kept))
            sequences = list(map(columns.observations, rows))
            coder.add(list(chain.from_iterable(sequences)))
            lines += compress(run.lines, kept)
            sizes += map(len, sequences)
            for role, column in columns.roles.items():
                roles[role] += [unguarded(cell_at(row, column).strip()) for row in rows]
            if run.ends_block:
                break
        if not lines:
            continue
        if source.options.columns is None:
            _refuse_repeats(source, roles.get("id_column", []), lines, seen_ids)
        cells = as_values(tidied(coder.coded()), source.options.symbols, values)
        values.update(cells.names)
        yield _batch(source, layout, *_without_trailing_gaps(cells, sizes), np.array(lines), roles)


def _refuse_repeats(source: Source, ids: list[str], lines: list[int], seen: set[str]) -> None:
    for id_, line in zip(ids, lines, strict=False):
        if id_ and id_ in seen:
            remedy = "For a row an event, add --token-column. For a row a sequence, --columns :"
            raise source.error(line, f"the id {quoted(id_)} repeats in a wide table", remedy)
        seen.add(id_)


def _without_trailing_gaps(cells: Coded, sizes: list[int]) -> tuple[Coded, Ints]:
    """The tokens, and how many each row has."""
    offsets = offsets_of(sizes)
    if all(cells.names):
        return cells, np.diff(offsets)
    filled = np.flatnonzero(look_up(np.array([*map(bool, cells.names)]), cells.codes))
    ends = np.append(0, filled + 1)[np.searchsorted(filled, offsets[1:])]
    lengths = np.maximum(ends - offsets[:-1], 0)
    return cells.select(ranges(offsets[:-1], lengths)), lengths


def _batch(
    source: Source,
    layout: Layout,
    tokens: Coded,
    lengths: Ints,
    lines: Ints,
    roles: dict[str, list[str]],
) -> Batch:
    columns, ids, has_tokens = layout.columns, roles.get("id_column"), lengths > 0
    offsets = offsets_of(lengths[has_tokens])
    steps = columns.observations(layout.header)
    header = steps if ids is None else [cell_at(layout.header, columns.id), *steps]
    batch = Batch(
        source.name,
        [tokens],
        offsets,
        Origins(offsets[:-1], lines[has_tokens]),
        names=ids and list(compress(ids, has_tokens.tolist())),
        sheet=Sheet(
            layout.separator, header if layout.header else None, len(steps), ids, lengths.tolist()
        ),
    )
    # A row that is empty in one channel may have tokens in another, so it keeps its weight.
    kept: Flags = has_tokens | source.is_channel
    if "weight_column" in roles:
        weights = code([roles["weight_column"]]).select(np.flatnonzero(kept))
        batch.weights = weights_of(source, weights, lines[kept], layout.separator == ";")
    if "class_column" in roles:
        classes = code([roles["class_column"]]).select(np.flatnonzero(kept)).composed()
        check_filled(source, classes, lines[kept], "class")
        batch.classes = classes.texts()
    for line in lines[~kept].tolist():
        batch.notes.append(f"{source.name}:{line}: a row with no observations was skipped")
    return batch
