"""Lays out --help: the commands, and each command's options, under headings."""

import re
from typing import Any

from typer.core import TyperCommand, TyperGroup

_MAIN_COMMANDS = ("evaluate", "decode", "train-supervised", "train-em")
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
_BOUNDS = re.compile(r"(; )?[-\d.e+]*(<=)?x[<>]=[-\d.e+]+")  # typer's, such as 1<=x<=2


class GroupedCommands(TyperGroup):
    """Wraps a long description, where typer would cut it short."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        self.format_commands(ctx, formatter)
        records = [parameter.get_help_record(ctx) for parameter in self.get_params(ctx)]
        with formatter.section("Options"):
            formatter.write_dl([record for record in records if record])

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))  # so that both lists line up
        groups: dict[str, list[tuple[str, str]]] = {"Main commands": [], "Other commands": []}
        for name, command in self.commands.items():
            heading = "Main commands" if name in _MAIN_COMMANDS else "Other commands"
            first_paragraph, _, _ = (command.help or "").partition("\n\n")
            groups[heading].append((name.ljust(width), first_paragraph))
        _write_sections(formatter, groups)


class GroupedHelp(TyperCommand):
    """Plain text, since typer's own panels would read brackets as markup, and be slow to load."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {heading: [] for heading in _HEADINGS}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usage, text = record
                row = _without_type(usage, parameter), _without_bounds(text)
                groups[_heading_of(parameter)].append(row)
        _write_sections(formatter, groups)


def _write_sections(formatter: Any, groups: dict[str, list[tuple[str, str]]]) -> None:
    for heading, records in groups.items():
        if records:
            with formatter.section(heading):
                formatter.write_dl(records)


def _heading_of(parameter: Any) -> str:
    if parameter.name == "help":
        return "Running"
    if parameter.param_type_name == "argument":
        return "Arguments"
    return getattr(parameter, "rich_help_panel", None) or "Main options"


def _without_bounds(help_text: str) -> str:
    return _BOUNDS.sub("", help_text).removesuffix("[]").rstrip()


def _without_type(usage: str, parameter: Any) -> str:
    """Typer writes an argument as `DATA <list[str]>`, and choices as `<a|b>`."""
    if parameter.param_type_name == "argument":
        return parameter.metavar
    return usage.replace("<", "").replace(">", "")
