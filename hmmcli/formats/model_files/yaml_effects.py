"""Reads the effects of covariates from YAML."""

from typing import NamedTuple

import numpy as np

from hmmcli.alphabets.numerals import numbers_in
from hmmcli.errors import quoted, suggestion
from hmmcli.formats.model_files.schema import CATEGORIES, EFFECTS, REFERENCE, SLOPE
from hmmcli.formats.model_files.yaml_values import Entry, Names, Values
from hmmcli.model.effects import TILTED_PARTS, Covariate, Effects
from hmmcli.model.effects_validation import BETAS, COVARIATES, check_room

_EXAMPLE = f"{{{REFERENCE}: 50, {SLOPE}: ...}} or {{{REFERENCE}: female, {CATEGORIES}: ...}}"


class ReadEffects(NamedTuple):
    effects: Effects | None
    lines: dict[str, dict[int, int]]  # of each item that validation may ask about


def read_effects(values: Values, entry: Entry, states: Names) -> ReadEffects:
    by_part = _map_with_keys(values, entry, EFFECTS, TILTED_PARTS, "{start: ..., transitions: ...}")
    covariates: list[Covariate] = []
    terms: dict[str, list[Entry]] = {part: [] for part in TILTED_PARTS}
    lines: dict[str, dict[int, int]] = {COVARIATES: {}}
    for part in TILTED_PARTS:
        columns = values.map(by_part.get(part), BETAS[part], "{COLUMN: ...}")
        for column, described in columns.items():
            covariate, its_terms = _covariate(values, part, column, described)
            lines[COVARIATES][len(covariates)] = described.line
            covariates.append(covariate)
            terms[part] += its_terms
    if not covariates:
        return ReadEffects(None, {})

    size = len(states.numbers)
    check_room(len(terms["transitions"]), size, f"{values.source}:{entry.line}")
    zeros = Effects.of_zero(tuple(covariates), size)
    betas = {part: zeros.of_part(part).copy() for part in TILTED_PARTS}
    for part, of_part in betas.items():
        lines[BETAS[part]] = {}
        levels = [states] * (of_part.ndim - 1)
        for term, name in enumerate(zeros.terms(part)):
            title = f"the effect of {quoted(name)} on {part}"
            for path, beta in values.nested_rows(terms[part][term], title, levels).items():
                place = int(np.ravel_multi_index((term, *path), of_part.shape))
                of_part.flat[place] = _number(values, beta, "an effect")
                lines[BETAS[part]][place] = beta.line
    return ReadEffects(Effects(zeros.covariates, betas["start"], betas["transitions"]), lines)


def _covariate(
    values: Values, part: str, column: str, entry: Entry
) -> tuple[Covariate, list[Entry]]:
    """With the β of each of its terms, still unread."""
    title = f"the covariate {quoted(column)}"
    keys = _map_with_keys(values, entry, title, (REFERENCE, SLOPE, CATEGORIES), _EXAMPLE)
    if REFERENCE not in keys:
        remedy = f"Add `{REFERENCE}:`, with the value at which the plain probabilities hold."
        raise values.error(entry.line, f"{title} has no {REFERENCE}", remedy)
    if (SLOPE in keys) == (CATEGORIES in keys):
        problem = f"{title} needs either {SLOPE} or {CATEGORIES}"
        raise values.error(entry.line, problem, f"A column of numbers has a {SLOPE}.")
    if SLOPE in keys:
        reference = _number(values, keys[REFERENCE], f"the {REFERENCE} of a {SLOPE}")
        return Covariate(part, column, reference), [keys[SLOPE]]
    categories = values.map(keys[CATEGORIES], CATEGORIES, "{CATEGORY: ...}")
    first = values.text(keys[REFERENCE], f"the {REFERENCE}")
    return Covariate(part, column, first, tuple(categories)), list(categories.values())


def _map_with_keys(
    values: Values, entry: Entry, title: str, known: tuple[str, ...], example: str
) -> dict[str, Entry]:
    keys = values.map(entry, title, example)
    for key, item in keys.items():
        if key not in known:
            problem = f"unknown key {quoted(key)} in {title}"
            raise values.error(item.line, problem, suggestion(key, known))
    return keys


def _number(values: Values, entry: Entry, title: str) -> float:
    text = values.text(entry, title)
    number = float(numbers_in([text])[0])
    if not np.isfinite(number):
        problem = f"{title} should be a finite number, not {quoted(text)}"
        remedy = "Write it like -0.25 or 1e-5, with a space after each comma and colon."
        raise values.error(entry.line, problem, remedy)
    return number
