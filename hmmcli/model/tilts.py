"""Effects as rows of probabilities, so that training and standard errors can treat them as such.

A *tilt* is exp(β × the scale of its term) over a row's outcomes, divided by its sum. The scale is
a term's largest size in the data, which keeps tilts moderate whatever the covariate's unit.
"""

from collections.abc import Mapping

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.model import Key, Model
from hmmcli.model.effects import Effects, softmax
from hmmcli.model.tables import Cells, Shape, Table

START_TILTS = Key("start tilts")  # a row for each term
TRANSITION_TILTS = Key("transition tilts")  # a row for each term and state
LOG_ODDS_LIMIT = 600.0  # so that no outcome that can occur gets 0


def tilt_tables(model: Model, scales: Floats | None) -> dict[Key, Table]:
    effects = model.effects
    if effects is None:
        return {}
    start_scales, transition_scales = _by_part(effects, scales)
    return {
        START_TILTS: _table(effects.start * start_scales[:, None], model.start),
        TRANSITION_TILTS: _table(
            effects.transitions * transition_scales[:, None, None], model.transitions
        ),
    }


def effects_of(numbers: Mapping[Key, Floats], like: Model, scales: Floats | None) -> Effects:
    """The inverse of `tilt_tables`, though β is not yet measured against its references."""
    assert like.effects is not None
    start_scales, transition_scales = _by_part(like.effects, scales)
    start = _logs(numbers[START_TILTS]).reshape(like.effects.start.shape)
    transitions = _logs(numbers[TRANSITION_TILTS]).reshape(like.effects.transitions.shape)
    return Effects(
        like.effects.covariates,
        start / start_scales[:, None],
        transitions / transition_scales[:, None, None],
    )


def _by_part(effects: Effects, scales: Floats | None) -> tuple[Floats, Floats]:
    start_terms = len(effects.start)
    if scales is None:
        scales = np.ones(start_terms + len(effects.transitions))
    return scales[:start_terms], scales[start_terms:]


def _table(logits: Floats, plain_rows: Floats) -> Table:
    can_occur = plain_rows > 0
    peaks = logits.max(axis=-1, keepdims=True, where=can_occur, initial=-np.inf)
    logits = np.where(can_occur, np.maximum(logits, peaks - LOG_ODDS_LIMIT), -np.inf)
    states = logits.shape[-1]
    return Table(Cells.dense(Shape(logits.size // states, states)), softmax(logits).ravel())


def _logs(tilts: Floats) -> Floats:
    return np.log(np.where(tilts > 0, tilts, 1))
