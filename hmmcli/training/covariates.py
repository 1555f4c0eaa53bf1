"""Gives a starting model its covariates, with the reference values that the data has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from hmmcli import limits
from hmmcli.alphabets.numerals import numbers_in
from hmmcli.data.covariates import SHIFTED_PARTS, PartCells, category_of
from hmmcli.data.sequences import Batch, CovariateRequest
from hmmcli.errors import Notify, UserError, quoted
from hmmcli.model import WIDER, Model
from hmmcli.model.effects import Covariate, Effects
from hmmcli.training.collinearity import refuse_collinear
from hmmcli.training.em.shards import Shards
from hmmcli.training.options import EMOptions
from hmmcli.training.vocabulary import in_natural_order


def with_covariates(
    models: list[Model], files: Shards[list[Batch]], options: EMOptions, notify: Notify
) -> list[Model]:
    """The effects that they have are kept, and those of new covariates start at 0."""
    requests = options.covariates
    if not requests:
        return models
    _check_model(models[0], options)
    kept = () if models[0].effects is None else models[0].effects.covariates
    covariates: list[Covariate] = []
    for part in SHIFTED_PARTS:
        old = [covariate for covariate in kept if covariate.part == part]
        wanted = [each for each in requests if part in each.parts and _is_new(each, old)]
        if wanted and part in options.freeze:
            problem = f"{quoted(wanted[0].column)} cannot shift the frozen {part}"
            raise UserError(problem, f"Freeze less. {_for_other_part(wanted[0], part)}")
        found = (_covariate(files, request, part, notify) for request in wanted)
        new = [covariate for covariate in found if covariate is not None]
        if new:
            refuse_collinear(files, old, new)
        covariates += old + new
    return [_with_effects(model, tuple(covariates)) for model in models]


def _check_model(model: Model, options: EMOptions) -> None:
    if model.order == 2 or options.order == 2:
        raise UserError("covariates cannot shift a second-order model", "Use the first order.")
    if WIDER in model.state_tables:
        problem = "covariates cannot shift transitions that back off to `wider`"
        raise UserError(problem, "Start from --states N, or from a model without it.")
    if model.min_stay:
        raise UserError("covariates cannot shift a model with `min_stay`", "Take it out.")


def _is_new(request: CovariateRequest, old: Sequence[Covariate]) -> bool:
    for covariate in old:
        if covariate.column == request.column:
            if request.is_factor and not isinstance(covariate.reference, str):
                problem = f"{quoted(request.column)} holds numbers in the model of --init"
                raise UserError(problem, "Leave out its --factor.")
            return False
    return True


def _for_other_part(request: CovariateRequest, part: str) -> str:
    other = "transitions" if part == "start" else "start"
    return f"To shift the {other} alone, name it as {quoted(f'{other}:{request.column}')}."


def _covariate(
    files: Shards[list[Batch]], request: CovariateRequest, part: str, notify: Notify
) -> Covariate | None:
    """None if it is left to the transitions."""
    covariate = _if_varying(files, request, part)
    if covariate is not None:
        return covariate
    column = quoted(request.column)
    other = "transitions" if part == "start" else "start"
    varies_elsewhere = other in request.parts and _if_varying(files, request, other) is not None
    if part == "start" and varies_elsewhere:
        notify(f"{column} is the same at every first token, so it shifts the transitions alone")
        return None
    problem = f"the covariate {column} is constant, so it cannot shift the {part}"
    remedy = _for_other_part(request, part) if varies_elsewhere else "Leave it out."
    raise UserError(problem, remedy)


def _if_varying(
    files: Shards[list[Batch]], request: CovariateRequest, part: str
) -> Covariate | None:
    column = request.column
    has_numbers = partial(_has_numbers, column=column, part=part)
    if not request.is_factor and any(files.collect(has_numbers)):
        mean = _mean_if_varying(files, column, part)
        return None if mean is None else Covariate(part, column, mean)
    names = set().union(*files.collect(partial(_categories, column=column, part=part)))
    if len(names) > limits.CATEGORIES:
        problem = f"the covariate {quoted(column)} has over {limits.CATEGORIES} categories"
        raise UserError(problem, "Merge some; or if it holds numbers, give it as a covariate.")
    if len(names) < 2:
        return None
    reference, *others = _in_order(list(names))
    return Covariate(part, column, reference, tuple(others))


def _in_order(categories: list[str]) -> Sequence[str]:
    numbers = numbers_in(categories, decimal_comma=True)
    if np.isnan(numbers).any():
        return in_natural_order(categories)
    return [name for _, name in sorted(zip(numbers.tolist(), categories, strict=True))]


def _mean_if_varying(files: Shards[list[Batch]], column: str, part: str) -> float | None:
    weight_of: Counter[float] = Counter()
    for some in files.collect(partial(_weights_of_numbers, column=column, part=part)):
        weight_of.update(some)
    if len(weight_of) < 2:
        return None
    numbers, weights = np.array(sorted(weight_of.items())).T
    return float(numbers @ (weights / weights.sum()))


def _has_numbers(batches: list[Batch], column: str, part: str) -> bool:
    for batch in batches:
        names = PartCells.of(batch, column, part).cells.names
        if not np.isnan(numbers_in(names, decimal_comma=batch.has_decimal_comma)).all():
            return True
    return False


def _weights_of_numbers(batches: list[Batch], column: str, part: str) -> dict[float, float]:
    weight_of: dict[float, float] = {}
    for batch in batches:
        read = PartCells.of(batch, column, part)
        for number, weight in zip(read.numbers().tolist(), read.weights().tolist(), strict=True):
            if weight > 0:
                weight_of[number] = weight_of.get(number, 0) + weight
    return weight_of


def _categories(batches: list[Batch], column: str, part: str) -> set[str]:
    found: set[str] = set()
    for batch in batches:
        read = PartCells.of(batch, column, part)
        found.update(map(category_of, compress(read.cells.names, read.weights() > 0)))
    return found


def _with_effects(model: Model, covariates: tuple[Covariate, ...]) -> Model:
    """In each part, the model's own covariates come first."""
    zero = Effects.of_zero(covariates, len(model.states))
    old = model.effects
    if old is None:
        return replace(model, effects=zero)
    start = np.concatenate([old.start, zero.start[len(old.start) :]])
    transitions = np.concatenate([old.transitions, zero.transitions[len(old.transitions) :]])
    return replace(model, effects=Effects(covariates, start, transitions))
