"""Estimates as a paper prints them: a table for each part, and one for the effects on each."""

from collections.abc import Iterator
from math import floor, isnan, log10

from hmmcli.display.tables import UNDEFINED_MARK, Cell, Grid, Page, name, number, the_rest
from hmmcli.model import Model
from hmmcli.model.effects import reference_states
from hmmcli.model.figures import Label
from hmmcli.training.uncertainty.result import Estimates

_DECIMALS = 4
_MOST_DECIMALS_OF_PROBABILITY = 8
_ROWS_IN_SCREENFULS = 2  # of each table, on a terminal


def estimate_tables(page: Page, found: Estimates) -> Iterator[Grid]:
    rows_by_title: dict[str, list[int]] = {}
    for at, label in enumerate(found.labels):
        rows_by_title.setdefault(_title(label), []).append(at)
    for title, rows in rows_by_title.items():
        shown = rows[: _ROWS_IN_SCREENFULS * page.most_rows]
        first = found.labels[shown[0]]
        fields = _naming_fields(first)
        headers = [*fields.values(), "log-odds" if first.covariate else "probability"]
        if found.summary:
            headers += ["standard error", "95% interval"]
        decimals = _decimals(found, shown)
        cells = [
            [name(getattr(found.labels[at], field)) for field in fields]
            + _numbers(found, at, decimals)
            for at in shown
        ]
        notes = [
            _reference_values(found.model, first.part),
            the_rest(len(rows) - len(shown), "row"),
        ]
        if first.covariate:
            notes[0] = _baselines(found.model, first.part)
        if found.summary and any(isnan(found.standard_error[at]) for at in shown):
            notes.append(f"{UNDEFINED_MARK} marks what is fixed, at the boundary or without data.")
        caption = " ".join(note for note in notes if note)
        yield Grid(title, headers, cells, len(fields), left=range(len(fields)), caption=caption)


def _title(label: Label) -> str:
    if label.covariate:
        return "Effects on the start" if label.part == "start" else "Effects on transitions"
    title = label.part.capitalize()
    return f"{title} of {label.channel}" if label.channel else title


def _naming_fields(label: Label) -> dict[str, str]:
    """The fields that tell a table's rows apart, and the header of each."""
    fields = {
        "start": {"outcome": "state"},
        "transitions": {"state": "from", "outcome": "to"},
        "emissions": {"state": "state", "outcome": "symbol"},
    }[label.part]
    return fields | {"covariate": "covariate"} if label.covariate else fields


def _decimals(found: Estimates, rows: list[int]) -> int:
    """Enough for two digits of a table's smallest error, or of its smallest effect without any."""
    is_of_effects = bool(found.labels[rows[0]].covariate)
    sizes = found.standard_error[rows]
    if is_of_effects and not found.summary:
        sizes = abs(found.estimate[rows])
    smallest = sizes.min(where=sizes > 0, initial=1)
    decimals = max(_DECIMALS, 1 - floor(log10(smallest)))
    return decimals if is_of_effects else min(decimals, _MOST_DECIMALS_OF_PROBABILITY)


def _numbers(found: Estimates, at: int, decimals: int) -> list[Cell]:
    form = f"z.{decimals}f"
    estimate = number(found.estimate[at], form)
    if not found.summary:
        return [estimate]
    if isnan(found.standard_error[at]):
        return [estimate, UNDEFINED_MARK, UNDEFINED_MARK]
    interval = f"({found.lower[at]:{form}}, {found.upper[at]:{form}})"
    return [estimate, number(found.standard_error[at], form), interval]


def _reference_values(model: Model, part: str) -> str:
    covariates = model.effects.covariates if model.effects else ()
    values = [
        f"{each.column} = {each.reference:{'' if isinstance(each.reference, str) else '.6g'}}"
        for each in covariates
        if each.part == part
    ]
    return f"At {', '.join(values)}." if values else ""


def _baselines(model: Model, part: str) -> str:
    """What the log-odds are against."""
    first, stays = reference_states(model.start, model.transitions)
    if part == "start":
        return f"Against starting in {model.states[first]}."
    if stays.tolist() == list(range(len(stays))):
        return "Against staying."
    return "Against staying or, where a state cannot stay, its first possible move."
