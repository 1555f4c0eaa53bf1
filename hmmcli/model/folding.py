"""Takes out the back-off weights that say nothing.

A row that lists every outcome can trade its weight against its entries without changing any
probability, so no data could tell the two apart.
"""

from collections.abc import Collection

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.model import Key, Model
from hmmcli.model.lookup import Lookup
from hmmcli.model.parameters import Parameters
from hmmcli.model.tables import Table

_ROUNDING = 1e-9


def with_full_rows_folded(model: Model, frozen: Collection[str] = ()) -> Model:
    """The same probabilities, with weight 0 in each such row that has no fixed entry."""
    if not model.is_smoothed:
        return model
    parameters = Parameters(model, frozen)
    fixed_numbers = parameters.split(np.where(parameters.is_movable, 0, parameters.initial))
    folded = {}
    for key, table in model.tables.items():
        if not table.shape.backs_off:
            continue
        in_full = _listed_in_full(model, key, table)
        lists_all = table.cells.totals(in_full) > 1 - _ROUNDING
        is_free = table.cells.totals(fixed_numbers[key]) == 0
        folded[key] = table.with_numbers(np.where(lists_all & is_free, in_full, table.numbers))
    return model.with_tables(folded)


def _listed_in_full(model: Model, key: Key, table: Table) -> Floats:
    """Each listed outcome's probability, with what backing off adds to it. A weight gets 0."""
    cells = table.cells
    is_listed = cells.columns < table.shape.outcomes
    states = cells.states[is_listed]
    columns = cells.columns[is_listed]
    in_full = np.zeros(cells.size)
    if not key.depth:
        in_full[is_listed] = model.leaving()[states, columns]
        return in_full
    latest_first = table.shape.earlier(cells.histories[is_listed])[::-1]
    queries, which = np.unique(np.vstack([columns, latest_first]), axis=1, return_inverse=True)
    stack = [model.tables[key._replace(depth=depth)] for depth in range(key.depth + 1)]
    found = Lookup([each.cells for each in stack], queries).find([each.numbers for each in stack])
    in_full[is_listed] = found.probabilities[states, which.ravel()]
    return in_full
