"""Keeps a refitted model's states in the places of those that they are most like."""

from itertools import combinations

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.model.parameters import Parameters
from hmmcli.model.tilts import START_TILTS, TRANSITION_TILTS


def matched(parameters: Parameters, vector: Floats, original: Floats) -> Floats:
    """The same model, with its states renumbered if that is allowed and brings it nearer."""
    order = _order_by_emissions(parameters, vector, original)
    if (order == np.arange(len(order))).all():
        return vector
    sources = _sources(parameters, order)
    if not _keeps_constraints(parameters, order, sources):
        return vector
    is_probability = ~parameters.is_tilt
    return min(vector, vector[sources], key=lambda each: abs(each - original)[is_probability].sum())


def _order_by_emissions(parameters: Parameters, vector: Floats, original: Floats) -> Ints:
    """The new state for each original one. Pairs are swapped for as long as that helps."""
    size = len(parameters.like.states)
    distances = np.zeros((size, size))  # original × new
    for key, place in parameters.places.items():
        if key.part == "emissions" and not key.depth:
            old = parameters.tables[key].with_numbers(original[place]).matrix()
            new = parameters.tables[key].with_numbers(vector[place]).matrix()
            distances += [((new - row) ** 2).sum(axis=1) for row in old]
    order = np.arange(size)
    has_changed = True
    while has_changed:
        has_changed = False
        for pair in map(list, combinations(range(size), 2)):
            swapped = order[pair[::-1]]
            if distances[pair, swapped].sum() < distances[pair, order[pair]].sum():
                order[pair] = swapped
                has_changed = True
    return order


def _sources(parameters: Parameters, order: Ints) -> Ints:
    """Where each entry comes from if state `order[i]` becomes state i, or -1 if from nowhere."""
    size = len(order)
    outcomes = np.append(order, [size, size + 1])  # the end and the weight stay last
    sources = []
    for key, table in parameters.tables.items():
        cells = table.cells
        histories = cells.histories
        rows = cells.states
        columns = cells.columns
        if key == TRANSITION_TILTS:
            rows = rows - rows % size + order[rows % size]
        elif key.is_by_state and key != START_TILTS:
            rows = order[rows]
        if key.is_over_states:
            histories = table.shape.history_numbers(order[table.shape.earlier(histories)])
            columns = outcomes[columns]
        found = cells.find(histories, rows, columns)
        sources.append(np.where(found < 0, -1, parameters.places[key].start + found))
    return np.concatenate(sources)


def _keeps_constraints(parameters: Parameters, order: Ints, sources: Ints) -> bool:
    """Zeros, fixed entries, ties and minimum stays tell states apart, whatever they emit."""
    if (sources < 0).any():
        return False
    model = parameters.like
    stays = np.array([model.min_stay.get(state, 1) for state in model.states])
    settled = np.where(parameters.is_movable, -1, parameters.initial)
    if (stays[order] != stays).any() or (settled[sources] != settled).any():
        return False
    leaders = parameters.leaders
    return leaders is None or bool((leaders[sources] == leaders[sources[leaders]]).all())
