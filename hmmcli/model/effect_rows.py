"""A model's effects as named rows, for people to read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.model import Model
from hmmcli.model.effects import reference_states


class EffectRow(NamedTuple):
    part: str
    covariate: str  # a term, such as `age` or `gender=2`
    reference: float | str
    state: str  # that is left; empty for the start
    outcome: str
    against: str  # the outcome whose β is 0
    effect: float  # β: the change in the log-odds of the outcome against that one


def effect_rows(model: Model) -> Iterator[EffectRow]:
    """Without those that must be 0: of each row's reference, and of what cannot occur."""
    if model.effects is None:
        return
    states = model.states
    moves = model.transitions
    first, stays = reference_states(model.start, moves)
    for covariate, betas in model.effects.by_covariate():
        if covariate.part == "start":
            rows = [("", model.start, first)]
            betas = betas[:, None]
        else:
            rows = list(zip(states, moves, stays.tolist(), strict=True))
        for term, of_term in zip(covariate.terms, betas, strict=True):
            for (state, plain, against), of_row in zip(rows, of_term, strict=True):
                for outcome in np.flatnonzero(plain).tolist():
                    if outcome == against:
                        continue
                    yield EffectRow(
                        part=covariate.part,
                        covariate=term,
                        reference=covariate.reference,
                        state=state,
                        outcome=states[outcome],
                        against=states[against],
                        effect=float(of_row[outcome]),
                    )
