"""The column options that a model was trained with, which later files need not repeat."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hmmcli.formats.readers.options import ReadOptions, flag
from hmmcli.formats.readers.source import Source

# The values of each option, and under "format" the format to which they apply.
Remembered = dict[str, tuple[str, ...]]
# Given an option and a value of it, says whether the file has that column.
HasColumn = Callable[[str, str], bool]

_SINGLE_VALUED = ("columns", "id_column", "state_column", "time_column", "weight_column")


def to_remember(options: ReadOptions, format_name: str) -> Remembered:
    given: Remembered = {}
    if options.token_column:
        given["token_column"] = options.token_column
    for option in _SINGLE_VALUED:
        if options.gives(option):
            given[option] = (getattr(options, option),)
    if not given:
        return {}
    return {"format": (format_name,), **given}


def recall_columns(
    source: Source, format_name: str, has_column: HasColumn
) -> tuple[ReadOptions, list[str]]:
    """The options with those that the user left out filled in, and a note if there are any."""
    recalled = _applicable(source.options, format_name, has_column)
    if not recalled:
        return source.options, []
    changes: dict[str, Any] = {}
    flags = []
    for option, specs in recalled.items():
        changes[option] = specs[0] if option in _SINGLE_VALUED else specs
        flags += [flag(option, spec) for spec in specs]
    note = f"{source.name}: read with {' '.join(flags)}, as in training"
    return replace(source.options, **changes), [note]


def _applicable(options: ReadOptions, format_name: str, has_column: HasColumn) -> Remembered:
    """The remembered options that fit both this file and the user's own."""
    remembered = options.remembered
    if tuple(remembered.get("format", ())) != (format_name,):
        return {}
    in_use = {*options.token_column, *options.roles.values()}
    found = {}
    for option in ("token_column", *_SINGLE_VALUED):
        specs = remembered.get(option)
        if not specs or options.gives(option):
            continue
        if all(spec not in in_use and has_column(option, spec) for spec in specs):
            found[option] = tuple(specs)

    # A table is wide, with --columns, or long, with --token-column, and never both.
    if options.columns is not None:
        found.pop("token_column", None)
    if options.token_column or "token_column" in found:
        found.pop("columns", None)
    elif "token_column" in remembered:  # the file is laid out in another way
        return {}
    return found
