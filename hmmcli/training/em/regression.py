"""The M-step for rows that covariates tilt: a multinomial logistic regression for each row.

It has no closed form, so an update takes one step of Newton's method, shortened until it gains.
EM still never falls, and has the same fixed points.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, log_sum
from hmmcli.errors import UserError
from hmmcli.model import START, TRANSITIONS, Key
from hmmcli.model.effects import softmax
from hmmcli.model.parameters import Parameters
from hmmcli.model.tilts import LOG_ODDS_LIMIT, START_TILTS, TRANSITION_TILTS
from hmmcli.training.em.e_step import Counts

_LONGEST_STEP = 4.0  # in log-odds; where a move never occurs, Newton's has no bound
_MOST_HALVINGS = 20
_RIDGE = 1e-10  # of the information, so that it can always be inverted


class _Row(NamedTuple):
    """A start or a state's moves, over the outcomes that can occur."""

    state: int | None
    outcomes: Ints
    entries: Ints  # in the vector, as (1 + term) × outcome: the plain row, then each term's tilt


class Regressions:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._rows = []
        for row in _tilted_rows(parameters):
            is_movable = parameters.is_movable[row.entries[0]]
            if is_movable.all():
                self._rows.append(row)
            elif is_movable.any():
                problem = "covariates shift a row of which only some entries are fixed"
                raise UserError(problem, "Fix the whole row, or none of it.")

    def update(self, new: Floats, old: Floats, counts: Counts, added: Floats | None) -> None:
        """Puts the tilted rows right in `new`, which has had the plain M-step."""
        for row in self._rows:
            design, observed = self._data(row, counts)
            if added is not None:  # a prior's counts are at the reference values
                design = np.vstack([design, np.eye(design.shape[1])[0]])
                observed = np.vstack([observed, added[row.entries[0]]])
            if not observed.any():
                continue
            logits = _newton_step(np.log(old[row.entries]), design, observed)
            shares = softmax(np.maximum(logits, logits.max(axis=1, keepdims=True) - LOG_ODDS_LIMIT))
            shares[0] *= new[row.entries[0]].sum()  # what the end leaves
            new[row.entries] = shares

    def effective_counts(self, vector: Floats, counts: Counts) -> Floats:
        """Counts for which a tilted row's gradient has the form of any other row's."""
        effective = counts.entries.copy()
        for row in self._rows:
            design, observed = self._data(row, counts)
            logits = np.log(vector[row.entries])
            expected = observed.sum(axis=1, keepdims=True) * softmax(design @ logits)
            surplus = design.T @ (observed - expected)
            surplus[0] += observed.sum() * softmax(logits[0])
            effective[row.entries] = surplus
        return effective

    def _data(self, row: _Row, counts: Counts) -> tuple[Floats, Floats]:
        """The design, with a first column of ones, and the counts; a line for each pattern."""
        tilts = counts.by_pattern
        effects = self._parameters.like.effects
        assert tilts is not None and effects is not None
        start_terms = len(effects.start)
        if row.state is None:
            design = tilts.design[:, :start_terms]
            observed = tilts.start[:, row.outcomes]
        else:
            design = tilts.design[:, start_terms:]
            observed = tilts.moves[:, row.state, row.outcomes]
        is_met = observed.any(axis=1)
        return np.insert(design[is_met], 0, 1, axis=1), observed[is_met]


def _tilted_rows(parameters: Parameters) -> Iterator[_Row]:
    model = parameters.like
    assert model.effects is not None
    size = len(model.states)

    def row(state: int | None, plain: Key, tilts: Key, rows_a_term: int) -> _Row:
        at = state or 0
        table = parameters.tables[plain]
        outcomes = np.flatnonzero(table.matrix(np.array([at]))[0, :size])
        own = table.cells.find(np.zeros_like(outcomes), np.full_like(outcomes, at), outcomes)
        tilt_rows = np.arange(at, parameters.tables[tilts].shape.states, rows_a_term)
        tilted = parameters.places[tilts].start + tilt_rows[:, None] * size + outcomes
        return _Row(state, outcomes, np.vstack([parameters.places[plain].start + own, tilted]))

    rows = [row(None, START, START_TILTS, 1)]
    rows += [row(state, TRANSITIONS, TRANSITION_TILTS, size) for state in range(size)]
    return (each for each in rows if min(each.entries.shape) > 1)  # else there is nothing to tilt


def _newton_step(logits: Floats, design: Floats, observed: Floats) -> Floats:
    """Better logits, as (1 + term) × outcome."""
    terms, outcomes = logits.shape
    totals = observed.sum(axis=1, keepdims=True)
    shares = softmax(design @ logits)
    gradient = design.T @ (observed - totals * shares)

    # Σ over patterns of total × x xᵀ ⊗ (diag p − p pᵀ)
    spread = (design[:, :, None] * shares[:, None, :]).reshape(len(design), -1)
    information = -(spread * totals).T @ spread
    blocks = information.reshape(terms, outcomes, terms, outcomes)
    for outcome in range(outcomes):
        blocks[:, outcome, :, outcome] += (design * totals * shares[:, [outcome]]).T @ design
    information[np.diag_indices_from(information)] += _RIDGE * totals.sum()

    step = np.linalg.solve(information, gradient.ravel()).reshape(logits.shape)
    step *= _LONGEST_STEP / max(abs(step).max(), _LONGEST_STEP)
    before = _log_likelihood(logits, design, observed)
    for _ in range(_MOST_HALVINGS):
        if _log_likelihood(logits + step, design, observed) >= before:
            return logits + step
        step /= 2
    return logits


def _log_likelihood(logits: Floats, design: Floats, observed: Floats) -> float:
    by_pattern = design @ logits
    return float((observed * (by_pattern - log_sum(by_pattern)[:, None])).sum())
