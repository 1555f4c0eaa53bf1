"""The column options that a model was trained with, which later files need not repeat."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hmmcli.errors import UserError, listed
from hmmcli.formats.readers.options import ReadOptions, flag, flags, option_value
from hmmcli.formats.readers.source import Source

# The values of each option, and under "format" the format to which they apply.
Remembered = dict[str, tuple[str, ...]]
# Given an option and a value of it, says whether the file has that column.
HasColumn = Callable[[str, str], bool]

_OPTIONS = ("token_column", "columns", "id_column", "state_column", "time_column", "weight_column")


def to_remember(options: ReadOptions, format_name: str) -> Remembered:
    given = {option: options.values_of(option) for option in _OPTIONS if options.gives(option)}
    if not given:
        return {}
    return {"format": (format_name,), **given}


def recall_columns(
    source: Source, format_name: str, has_column: HasColumn
) -> tuple[ReadOptions, list[str]]:
    """The options with those that the user left out filled in, and a note if there are any."""
    recalled = _applicable(source, format_name, has_column)
    if not recalled:
        return source.options, []
    changes: dict[str, Any] = {
        option: option_value(option, specs) for option, specs in recalled.items()
    }
    typed = " ".join(flags(option, specs) for option, specs in recalled.items())
    note = f"{source.name}: read with {typed}, as in training"
    return replace(source.options, **changes), [note]


def _applicable(source: Source, format_name: str, has_column: HasColumn) -> Remembered:
    """The remembered options that fit both this file and the user's own."""
    options = source.options
    remembered = options.remembered
    if tuple(remembered.get("format", ())) != (format_name,):
        return {}
    in_use = set(options.column_specs)
    found = {}
    partly_found = {}
    for option in _OPTIONS:
        specs = tuple(remembered.get(option, ()))
        if not specs or options.gives(option):
            continue
        usable = tuple(spec for spec in specs if spec not in in_use and has_column(option, spec))
        if usable == specs:
            found[option] = specs
        elif usable:
            partly_found[option] = usable

    # A table is wide, with --columns, or long, with --token-column, and never both.
    if options.columns is not None:
        found.pop("token_column", None)
    if options.token_column or "token_column" in found:
        found.pop("columns", None)
    elif "token_column" in remembered:  # the file is laid out in another way
        return {}

    # To go on without these would merge sequences, or leave their events out of order.
    for option in ("id_column", "time_column"):
        if option in partly_found:
            lacking = [spec for spec in remembered[option] if spec not in partly_found[option]]
            problem = f"the model's {flag(option)} included {listed(lacking)}, which is lacking"
            remedy = f"If the rest will do, add {flags(option, partly_found[option])}."
            raise UserError(problem, remedy, source.name)
    return found
