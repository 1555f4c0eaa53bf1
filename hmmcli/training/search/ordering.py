"""Puts a search's states in an order that the seed does not change."""

from dataclasses import replace

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.model import Model
from hmmcli.model.tables import Table

_DECIMALS = 6  # states whose tokens differ by less keep their order


def busiest_first(occupancy: Floats, clusters: int, topology: str) -> Ints:
    """The largest cluster first, and within each the busiest state."""
    tokens = occupancy.round(_DECIMALS).reshape(clusters, -1)
    states = np.arange(len(occupancy)).reshape(tokens.shape)
    if topology == "full":  # in the others, the order means something
        states = np.take_along_axis(states, np.argsort(-tokens, kind="stable"), axis=1)
    return states[np.argsort(-tokens.sum(axis=1), kind="stable")].ravel()


def reordered(model: Model, order: Ints) -> Model:
    """State `order[i]` becomes state i. The names stay put."""
    size = len(order)
    new_places = np.append(order.argsort(), [size, size + 1])  # the end and the weight stay last
    tables = {}
    for key, table in model.tables.items():
        entries = table.entries()
        if key.is_by_state:
            entries = entries._replace(states=new_places[entries.states])
        if key.is_over_states:
            entries = entries._replace(
                earlier=new_places[entries.earlier], columns=new_places[entries.columns]
            )
        tables[key] = Table.of_entries(table.shape, entries)
    model = model.with_tables(tables)
    if model.effects is None:
        return model
    effects = model.effects.reordered(order).against_references(model.start, model.transitions)
    return replace(model, effects=effects)
