"""A model's probabilities and effects as one named list, read from a vector of its parameters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, log
from hmmcli.model import Key, Model
from hmmcli.model.effects import reference_states
from hmmcli.model.parameters import Parameters
from hmmcli.model.rows import column_names, row_names
from hmmcli.model.tilts import START_TILTS, TRANSITION_TILTS


class Label(NamedTuple):
    """What a figure is of. A field that does not apply is empty."""

    part: str
    channel: str
    state: str
    outcome: str
    covariate: str = ""


class _Effect(NamedTuple):
    label: Label
    entry: int  # its tilt, in the vector
    reference: int  # the tilt that it is measured against
    term: int


class Figures:
    """The probabilities come first. An effect is the log of a ratio of tilts, over their scale."""

    def __init__(self, parameters: Parameters) -> None:
        model = parameters.like
        self.labels: list[Label] = []
        entries = []
        for key in model.tables:
            listed = _listed(model, key)
            self.labels += _labels(model, key, listed)
            entries.append(parameters.places[key].start + listed)
        self.probabilities = np.concatenate(entries)  # their places in the vector

        effects = list(_effects(parameters))
        self.labels += [effect.label for effect in effects]
        self.tilts = np.array([effect.entry for effect in effects], np.intp)
        self.references = np.array([effect.reference for effect in effects], np.intp)
        self.scales = np.ones(len(effects))
        if parameters.scales is not None:
            self.scales = parameters.scales[[effect.term for effect in effects]]
        self.is_effect = np.arange(len(self.labels)) >= len(self.probabilities)

    def values(self, vector: Floats) -> Floats:
        log_odds = log(vector[self.tilts]) - log(vector[self.references])
        return np.concatenate([vector[self.probabilities], log_odds / self.scales])


def _listed(model: Model, key: Key) -> Ints:
    """A table's entries, without the back-off weights of 0."""
    table = model.tables[key]
    return np.flatnonzero((table.cells.columns < table.shape.outcomes) | (table.numbers > 0))


def _labels(model: Model, key: Key, listed: Ints) -> list[Label]:
    cells = model.tables[key].cells
    channel = "" if key.is_over_states else model.channels[key.channel].name
    states = row_names(model, key, np.arange(len(cells.lengths))) if key.is_by_state else [""]
    outcomes = column_names(model, key)
    places = zip(cells.rows[listed].tolist(), cells.columns[listed].tolist(), strict=True)
    return [Label(key.part, channel, states[row], outcomes[column]) for row, column in places]


def _effects(parameters: Parameters) -> Iterator[_Effect]:
    """Those on the outcomes that can occur, other than each row's reference."""
    model = parameters.like
    if model.effects is None:
        return
    first, stays = reference_states(model.start, model.transitions)
    rows = {
        "start": [("", model.start, first)],
        "transitions": list(zip(model.states, model.transitions, stays.tolist(), strict=True)),
    }
    terms_before = 0
    for part, key in ("start", START_TILTS), ("transitions", TRANSITION_TILTS):
        terms = model.effects.terms(part)
        place = parameters.places[key]
        shape = len(terms), len(rows[part]), len(model.states)
        entries = np.arange(place.start, place.stop).reshape(shape)
        for row, (state, chances, reference) in enumerate(rows[part]):
            for outcome in np.setdiff1d(np.flatnonzero(chances), reference).tolist():
                for at, term in enumerate(terms):
                    label = Label(part, "", state, model.states[outcome], term)
                    tilts = entries[at, row]
                    yield _Effect(label, tilts[outcome], tilts[reference], terms_before + at)
        terms_before += len(terms)
