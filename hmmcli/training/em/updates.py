"""What one update of Baum-Welch is: the objective that it raises, and its M-step."""

from typing import NamedTuple

from hmmcli.arrays import Floats, divided, log
from hmmcli.model.parameters import Parameters
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.em.e_step import Counts
from hmmcli.training.em.floor import Floor
from hmmcli.training.em.regression import Regressions
from hmmcli.training.em.wider_rows import WiderRows


class Point(NamedTuple):
    """A model with its own E-step, so that every figure reported belongs to a model held."""

    vector: Floats
    counts: Counts
    habits: Floats | None  # counts added to the rows that others back off to: `WiderRows.habits`
    objective: float  # the log-likelihood, plus the log of the prior


class Updates:
    def __init__(self, parameters: Parameters, corpus: Corpus, prior: Floats | None) -> None:
        """`prior` is counts to add to the expected ones."""
        self.parameters = parameters
        self._prior = prior
        self.wider_rows = WiderRows(parameters)
        self._floor = Floor(parameters, corpus)
        self._regressions = None if parameters.like.effects is None else Regressions(parameters)
        if prior is not None and self._regressions:
            self._prior = prior * ~parameters.is_tilt

    def point(self, vector: Floats, counts: Counts) -> Point:
        habits = self.wider_rows.habits(counts.entries) if self.wider_rows.exist else None
        return Point(vector, counts, habits, self._objective(vector, counts, habits))

    def added_counts(self, point: Point) -> Floats | None:
        if point.habits is None:
            return self._prior
        return point.habits if self._prior is None else point.habits + self._prior

    def m_step(self, point: Point) -> Floats:
        counts = point.counts.entries
        added = self.added_counts(point)
        new = self.parameters.m_step(counts if added is None else counts + added, point.vector)
        if self._regressions:
            self._regressions.update(new, point.vector, point.counts, added)
        return self._floor.applied(point.vector, new)

    def gradient(self, vector: Floats, counts: Counts, added: Floats | None = None) -> Floats:
        """Of the log-likelihood, by the log of each movable entry, with its row kept summing to 1.

        It is the entry's count less its share of the row's. Tied entries have their pooled one.
        With `added` counts, it takes in the log of their prior.
        """
        parameters = self.parameters
        entries = counts.entries
        if self._regressions:
            entries = self._regressions.effective_counts(vector, counts)
        if added is not None:
            entries = entries + added
        entries = parameters.pooled(entries) * parameters.is_movable
        movable = vector * parameters.is_movable
        return entries - divided(movable, parameters.totals(movable)) * parameters.totals(entries)

    def normalised(self, weights: Floats, old: Floats) -> Floats:
        return self._floor.applied(old, self.parameters.m_step(weights, old))

    def gain(self, old: Point, new: Point) -> float:
        """In what the update from `old` set out to raise."""
        if old.habits is None:
            return new.objective - old.objective
        return self._objective(new.vector, new.counts, old.habits) - old.objective

    def _objective(self, vector: Floats, counts: Counts, habits: Floats | None) -> float:
        objective = counts.log_likelihood
        if self._prior is not None:
            objective += _log_density(self._prior, vector)
        if habits is not None:  # rows that keep to their habits cost nothing
            kept = divided(habits, self.parameters.totals(habits))
            objective += _log_density(habits, vector) - _log_density(habits, kept)
        return objective


def _log_density(added: Floats, vector: Floats) -> float:
    """Σ c log θ."""
    is_added = added > 0
    return float((added[is_added] * log(vector[is_added])).sum())
