"""Lets a command take groups of options, declared once, and list them under headings."""

import inspect
import re
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

from typer.core import TyperCommand

from hmmcli.cli.exits import Escape

_HEADINGS = (
    "Arguments",
    "Main options",
    "Model",
    "Search",
    "Updates",
    "Input",
    "Tables and columns",
    "Output",
    "Running",
)
_BOUNDS = re.compile(r"(; )?[-\d.e+]*(<=)?x[<>]=[-\d.e+]+")


class GroupedHelp(TyperCommand):
    """Plain text, since typer's own panels would read brackets as markup, and be slow to load."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {heading: [] for heading in _HEADINGS}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                heading = getattr(parameter, "rich_help_panel", None) or "Main options"
                heading = "Arguments" if parameter.param_type_name == "argument" else heading
                text = _BOUNDS.sub("", record[1]).removesuffix("[]").rstrip()
                groups["Running" if parameter.name == "help" else heading].append((record[0], text))
        for heading, records in groups.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Shows typer each dataclass parameter's fields, and hands the function the dataclass."""
    declared = inspect.signature(function).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in declared.items()
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation)
    }
    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in declared
        for parameter in groups.get(name, {name: declared[name]}).values()
    ]

    def command(**values: Any) -> None:
        try:
            for name, fields in groups.items():
                values[name] = declared[name].annotation(**{key: values.pop(key) for key in fields})
            function(**values)
        except Exception as error:
            raise Escape from error

    command.__doc__ = function.__doc__
    command.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return command
