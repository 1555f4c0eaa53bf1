"""From counts to probabilities, with room for what the data happened to lack.

Every table is smoothed in one way: a row gains some counts, which are its back-off weight. Then it
either keeps that weight, or is filled in with the background row to which it would back off.

`added` is what to add to every count. Without it, the gain follows how sparse the row is.
"""

import numpy as np

from hmmcli.arrays import Flags, Floats, normalised
from hmmcli.model.tables import Entries, Shape, Table

_DIGITS = 3


def backing_off(
    shape: Shape,
    counts: Entries,
    added: float | None,
    *,
    gain_per_outcome: float = 1.0,
    possible: Floats | None = None,
) -> Table:
    """Relative frequencies, and a back-off weight for each row.

    By default as Witten and Bell do: a row gains counts for each distinct outcome that it has.
    `possible` is how many outcomes each row may have, if not all.
    """
    table = Table.of_entries(shape._replace(backs_off=True), counts)
    distinct = table.cells.lengths - 1  # the last entry is the weight
    gains: Floats | float
    if added is None:
        gains = gain_per_outcome * distinct.astype(np.float64)
    else:
        gains = added * (shape.outcomes if possible is None else possible)
    return table.with_weights(np.where(distinct > 0, gains, 1.0)).normalised()


def background_row(frequencies: Floats, added: float | None) -> Floats:
    """Adding to every count is the same as backing off to a uniform row."""
    return normalised(frequencies if added is None else np.ones(len(frequencies)))


def smoothed(
    shape: Shape,
    counts: Entries,
    frequencies: Floats,
    added: float | None,
    allowed: Flags | None = None,
) -> Table:
    """Rows filled in from the outcomes' overall `frequencies`, within what is `allowed` each."""
    background = background_row(frequencies, added)
    possible = None
    if allowed is not None:
        allowed = allowed | ~allowed.any(axis=1, keepdims=True)  # a row must lead somewhere
        counts = counts.select(allowed[counts.states, counts.columns])
        background = normalised(allowed * background)
        possible = allowed.sum(axis=1, dtype=np.float64)
    table = backing_off(shape, counts, added, possible=possible)
    weights = table.column(shape.outcomes)
    if not weights.any():  # nothing to fill in, so a large table can stay listed
        return Table.of_entries(shape, listed_entries(table))
    matrix = weights[:, None] * background
    _, states, columns, numbers = listed_entries(table)
    matrix[states, columns] += numbers
    return Table.of_matrix(matrix)


def listed_entries(table: Table) -> Entries:
    """All but the back-off weights."""
    entries = table.entries()
    return entries.select(entries.columns < table.shape.outcomes)


def rounded(values: Floats, rounding: np.ufunc = np.rint) -> Floats:
    """To a few digits, which halves the file."""
    exponents = np.floor(np.log10(np.where(values > 0, values, 1)))
    scales = 10.0 ** (_DIGITS - 1 - exponents)
    return rounding(values * scales) / scales


def rounded_down(table: Table) -> Table:
    """Of a table that backs off. The weights take up the slack."""
    return table.with_numbers(rounded(table.numbers, np.floor)).with_rest_as_weights()
