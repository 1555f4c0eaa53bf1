"""Standard errors from the observed information, by the delta method.

The *coordinates* are the logs of the free entries, less the largest of each row.
"""

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, divided
from hmmcli.errors import UserError, listed
from hmmcli.model.figures import Figures
from hmmcli.model.parameters import Parameters
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.em.e_step import Counts
from hmmcli.training.em.updates import Point, Updates
from hmmcli.training.uncertainty.maximum import not_a_maximum

_STEP = 1e-4  # of a central difference
_LEAST_COUNT = 1e-4  # expected tokens; a direction that fewer bear on is held still
_NOTICEABLE = 0.05  # how far a figure's log must move along a held direction to depend on it
_RUNNING_OFF = 0.5  # Newton's step in a log; towards a maximum at infinity it is always 1
# Shares of the information that known states would give.
_FLAT = 1e-5
_CURVED_UPWARDS = -1e-3
_MOST_NAMED = 4


class Coordinates:
    def __init__(self, parameters: Parameters, vector: Floats) -> None:
        self._parameters = parameters
        self._vector = vector
        self._rows = parameters.rows
        free = np.flatnonzero(parameters.is_free)
        largest_first = free[np.argsort(-vector[free], kind="stable")]
        _, firsts = np.unique(self._rows[largest_first], return_index=True)
        self.entries = np.setdiff1d(free, largest_first[firsts])

    def moved(self, entry: int, step: float) -> Floats:
        """The vector with one entry's log moved, and its row and its ties kept in order."""
        weights = np.where(self._parameters.is_free, self._vector, 0)
        weights[entry] *= np.exp(step)
        return self._parameters.m_step(weights, self._vector)

    def log_slopes(self, entries: Ints) -> Floats:
        """Entry × coordinate: the derivatives of these free entries' logs."""
        movable = self._vector * self._parameters.is_movable
        shares = divided(movable, self._parameters.totals(movable))[self.entries]
        is_in_row = self._rows[entries, None] == self._rows[self.entries]
        return (entries[:, None] == self.entries) - np.where(is_in_row, shares, 0)


def standard_errors(figures: Figures, updates: Updates, corpus: Corpus, top: Point) -> Floats:
    """NaN for a figure that is fixed, at the boundary, or without any data."""
    parameters = updates.parameters
    coordinates = Coordinates(parameters, top.vector)
    observed, complete = _informations(coordinates, updates, corpus, top)

    # Where even known states would give no information, there are no counts: that is a boundary.
    counts, directions = np.linalg.eigh(complete)
    is_held = counts < _LEAST_COUNT * min(corpus.mean_weight, 1)
    held = directions[:, is_held]
    whitened = directions[:, ~is_held] / np.sqrt(counts[~is_held])
    # Where they would give some and the tokens give none, the model is not identified.
    shares, rotation = np.linalg.eigh(whitened.T @ observed @ whitened)
    axes = whitened @ rotation

    slopes = _Slopes(figures, coordinates, parameters)
    if (shares < _CURVED_UPWARDS).any():
        raise not_a_maximum("it is at a saddle, as when two states are alike")
    if (shares < _FLAT).any():
        raise _not_identified(figures, slopes.along(axes[:, shares < _FLAT]), top.vector)

    root = axes / np.sqrt(shares)  # times its transpose, it is the coordinates' covariance
    gradient = updates.gradient(top.vector, top.counts, updates.added_counts(top))
    newton_step = root @ (root.T @ gradient[coordinates.entries])
    has_no_error = slopes.along(held) > _NOTICEABLE
    has_no_error |= slopes.along(newton_step[:, None]) > _RUNNING_OFF
    has_no_error |= ~slopes.is_movable
    has_no_error |= _is_determined(figures, parameters, has_no_error)

    units = np.concatenate([top.vector[figures.probabilities], 1 / figures.scales])
    return np.where(has_no_error, np.nan, slopes.along(root) * units)


def _informations(
    coordinates: Coordinates, updates: Updates, corpus: Corpus, top: Point
) -> tuple[Floats, Floats]:
    """The observed information, and the complete: that with the expected counts held still."""
    added = updates.added_counts(top)
    size = len(coordinates.entries)
    observed = np.zeros((size, size))
    complete = np.zeros((size, size))

    def gradient(vector: Floats, counts: Counts) -> Floats:
        return updates.gradient(vector, counts, added)[coordinates.entries]

    for at, entry in enumerate(coordinates.entries.tolist()):
        for step in _STEP, -_STEP:
            vector = coordinates.moved(entry, step)
            observed[at] -= gradient(vector, corpus.e_step(updates.parameters, vector)) / (2 * step)
            complete[at] -= gradient(vector, top.counts) / (2 * step)
    return (observed + observed.T) / 2, (complete + complete.T) / 2


class _Slopes:
    """Of each probability's log and each effect's log-odds, by the coordinates."""

    def __init__(self, figures: Figures, coordinates: Coordinates, parameters: Parameters) -> None:
        entries = np.concatenate([figures.probabilities, figures.tilts])
        self.is_movable = parameters.is_movable[entries]
        if parameters.leaders is not None:
            entries = parameters.leaders[entries]
        distinct, self._which = np.unique(entries[self.is_movable], return_inverse=True)
        self._slopes = coordinates.log_slopes(distinct)
        is_moving = parameters.is_movable[figures.tilts]
        effects = distinct.searchsorted(figures.tilts[is_moving])
        self._slopes[effects] -= coordinates.log_slopes(figures.references[is_moving])

    def along(self, directions: Floats) -> Floats:
        """How far each figure moves, as the root of a sum of squares over the columns."""
        lengths = np.zeros(len(self.is_movable))
        lengths[self.is_movable] = np.linalg.norm(self._slopes @ directions, axis=1)[self._which]
        return lengths


def _is_determined(figures: Figures, parameters: Parameters, has_no_error: Flags) -> Flags:
    """A probability that is left alone in its row is whatever the others leave."""
    varies = np.zeros(len(parameters.initial))
    varies[figures.probabilities] = ~has_no_error[~figures.is_effect]
    is_alone = parameters.totals(varies)[figures.probabilities] == 1
    return np.concatenate([is_alone, np.zeros(len(figures.tilts), bool)])


def _not_identified(figures: Figures, movements: Floats, vector: Floats) -> UserError:
    movements[~figures.is_effect] *= vector[figures.probabilities]
    loosest = np.argsort(-movements, kind="stable")[:_MOST_NAMED]
    loosest = loosest[movements[loosest] > _NOTICEABLE * movements.max()]
    names = (" ".join(filter(None, figures.labels[at])) for at in loosest)
    return UserError(
        f"the model is not identified: other values fit this data as well, of {listed(names)}",
        "Use fewer states, fix or tie some entries, or give longer sequences.",
    )
