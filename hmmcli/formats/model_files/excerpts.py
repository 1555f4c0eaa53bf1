"""Completes a model of which a file gives only part, as textbooks print them."""

import numpy as np

from hmmcli.model import TRANSITIONS, Key, Model
from hmmcli.model.tables import Entries, Table

OTHER = "<other>"  # the last state, and each channel's last symbol
_ROUNDING = 1e-12  # a row that lacks less than this is whole
_OTHER_ENDS = 0.5  # any share would do, so long as a sample that gets there can end


def completed(model: Model) -> Model:
    """With what each row lacks given to `OTHER`, which the model already names.

    That state's own rows are empty, so it comes to emit only that symbol, and never to return:
    no path through it adds to the probability of the listed symbols.
    """
    tables = dict(model.tables)
    if model.has_end:
        tables[TRANSITIONS] = _with_other_ending(tables[TRANSITIONS])
    return model.with_tables(
        {key: _filled(table, key, _other_column(model, key)) for key, table in tables.items()}
    )


def _other_column(model: Model, key: Key) -> int:
    names = model.states if key.is_over_states else model.channels[key.channel].symbols
    return len(names) - 1


def _with_other_ending(transitions: Table) -> Table:
    states = transitions.shape.states
    ending = Entries.plain(np.array([states - 1]), np.array([states]), np.array([_OTHER_ENDS]))
    return Table.of_entries(transitions.shape, Entries.joined(transitions.entries(), ending))


def _filled(table: Table, key: Key, column: int) -> Table:
    cells = table.cells
    with np.errstate(over="ignore"):  # validation reports a row that is too large
        lacking = 1 - cells.row_totals(table.numbers)
    is_short = lacking > _ROUNDING
    if not key.is_by_state:
        is_filled = (cells.columns == column) & is_short
        return table.with_numbers(np.where(is_filled, lacking, table.numbers))
    rest = Entries(
        earlier=cells.shape.earlier(cells.row_histories),
        states=cells.row_states,
        columns=np.full(len(lacking), column),
        numbers=lacking,
    )
    return Table.of_entries(table.shape, Entries.joined(table.entries(), rest.select(is_short)))
