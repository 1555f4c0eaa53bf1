"""Counts with a row for each word, or class of words, and a column for each state.

With hundreds of states nearly all are 0. So they are listed, and filled in a slice at a time.
"""

from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Floats, Ints, ranges
from hmmcli.model.tables import Entries, Shape, Table

_SLICE = 1 << 18  # numbers


def by_word(emitted: Entries, words: int, states: int) -> Table:
    """Emission counts, turned on their side."""
    turned = Entries.plain(emitted.columns, emitted.states, emitted.numbers)
    return Table.of_entries(Shape(words, states), turned)


def slices(rows: Ints, states: int) -> Iterator[Ints]:
    """These rows, as many at a time as are cheap to hold in full."""
    step = max(_SLICE // states, 1)
    for first in range(0, len(rows), step):
        yield rows[first : first + step]


def summed(
    table: Table, rows: Ints, groups: Ints, group_count: int, weights: Floats | None = None
) -> Table:
    """A row for each group: `rows[i]`, times `weights[i]`, is added to `groups[i]`."""
    cells = table.cells
    lengths = cells.lengths[rows]
    places = ranges(cells.offsets[rows], lengths)
    numbers = table.numbers[places]
    if weights is not None:
        numbers *= weights.repeat(lengths)
    entries = Entries.plain(groups.repeat(lengths), cells.columns[places], numbers)
    return Table.of_entries(Shape(group_count, table.shape.outcomes), entries)


def totals_of(table: Table) -> Floats:
    return table.cells.row_totals(table.numbers)


def every_row(table: Table) -> Ints:
    return np.arange(table.shape.states)
