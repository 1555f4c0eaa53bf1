"""The column options that a model was trained with, which later files need not repeat."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hmmcli.formats.readers.options import ReadOptions, Source, flag

_SINGLE = ("columns", "id_column", "state_column", "time_column", "weight_column")


def to_remember(options: ReadOptions, format_name: str) -> dict[str, tuple[str, ...]]:
    chosen = {"token_column": options.token_column} if options.token_column else {}
    chosen |= {name: (spec,) for name in _SINGLE if (spec := getattr(options, name)) is not None}
    return {"format": (format_name,), **chosen} if chosen else {}


def recalled(
    source: Source, format_name: str, has: Callable[[str, str], bool]
) -> tuple[ReadOptions, list[str]]:
    """The options with those that the user left out filled in, and a note if there are any.

    `has` says whether the file has the column that an option names.
    """
    options, stored = source.options, source.options.remembered
    if tuple(stored.get("format", ())) != (format_name,):
        return options, []
    taken = {*options.token_column, *options.roles.values()}
    found = {
        name: tuple(specs)
        for name in ("token_column", *_SINGLE)
        if (specs := stored.get(name))
        and getattr(options, name) in (None, ())
        and all(spec not in taken and has(name, spec) for spec in specs)
    }
    if options.columns is not None:
        found.pop("token_column", None)
    if options.token_column or "token_column" in found:
        found.pop("columns", None)
    elif "token_column" in stored:  # the file is laid out in another way
        found = {}
    if not found:
        return options, []
    changes: dict[str, Any] = {
        name: specs if name == "token_column" else specs[0] for name, specs in found.items()
    }
    typed = " ".join(flag(name, spec) for name, specs in found.items() for spec in specs)
    return replace(options, **changes), [f"{source.name}: read with {typed}, as in training"]
