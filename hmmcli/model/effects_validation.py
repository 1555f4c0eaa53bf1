"""Checks the effects of a model that came from outside."""

from collections.abc import Callable
from math import isfinite

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Flags
from hmmcli.errors import UserError, counted, quoted
from hmmcli.model import WIDER, Model
from hmmcli.model.effects import Covariate, Effects, reference_states

# What a `Locate` is asked for. An item is a covariate, or a place in the part's flattened β.
COVARIATES = "effects"
BETAS = {"start": "effects on start", "transitions": "effects on transitions"}


def check_effects(model: Model, locate: Callable[[str, int], str]) -> None:
    effects = model.effects
    if effects is None:
        return
    if model.order > 1 or WIDER in model.state_tables or model.min_stay:
        problem = "effects need first-order transitions, without wider or min_stay"
        remedy = "Remove the effects, or second_order, wider and min_stay."
        raise UserError(problem, remedy, locate(COVARIATES, 0))
    for at, covariate in enumerate(effects.covariates):
        _check_covariate(covariate, locate(COVARIATES, at))
    first, stays = reference_states(model.start, model.transitions)
    states = np.arange(len(model.states))
    _check_betas(model, effects, "start", states == first, locate)
    _check_betas(model, effects, "transitions", states == stays[:, None], locate)


def check_room(terms: int, states: int, where: str) -> None:
    """Before β is laid out in full."""
    if max(terms, 1) * states**2 > limits.MODEL_NUMBERS:
        sizes = f"{counted(terms, 'term')} and {counted(states, 'state')}"
        problem = f"effects with {sizes} are past the limit of {limits.MODEL_NUMBERS:,} numbers"
        raise UserError(problem, "Use fewer states or categories.", where)


def _check_covariate(covariate: Covariate, where: str) -> None:
    if not covariate.column:
        raise UserError("a covariate has no name", "Give the name of its column.", where)
    column = quoted(covariate.column)
    if not isinstance(covariate.reference, str):
        if not isfinite(covariate.reference):
            problem = f"the reference of {column} is not a finite number"
            raise UserError(problem, "Give a typical value, such as the mean.", where)
        return
    categories = (covariate.reference, *covariate.categories)
    if len(categories) == 1:
        problem = f"{column} has no category but its reference"
        raise UserError(problem, "Add the others, or remove it.", where)
    if "" in categories:
        raise UserError(f"a category of {column} has an empty name", "Name it.", where)
    if len(set(categories)) < len(categories):
        remedy = "Give each once. The reference has no effects, so leave it out of the categories."
        raise UserError(f"{column} has a category twice", remedy, where)


def _check_betas(
    model: Model,
    effects: Effects,
    part: str,
    is_reference: Flags,
    locate: Callable[[str, int], str],
) -> None:
    betas = effects.of_part(part)
    plain = model.start if part == "start" else model.transitions

    def refuse(is_wrong: Flags, fault: str, remedy: str) -> None:
        if not is_wrong.any():
            return
        term, *states = np.argwhere(is_wrong)[0].tolist()
        names = [quoted(model.states[state]) for state in states]
        event = f"starting in {names[0]}" if part == "start" else " → ".join(names)
        problem = f"the effect of {quoted(effects.terms(part)[term])} on {event} {fault}"
        raise UserError(problem, remedy, locate(BETAS[part], int(is_wrong.argmax())))

    refuse(~np.isfinite(betas), "is not a finite number", "Write it like -0.25.")
    refuse(
        (betas != 0) & (plain == 0),
        "is not 0, though the probability is",
        "Zeros stay zeros: remove the effect, or give a probability.",
    )
    refuse(
        (betas != 0) & is_reference,
        "is not 0, though the row's others are measured against it",
        "Subtract it from every effect in its row, which changes no probability.",
    )
