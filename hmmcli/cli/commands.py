"""Lets a command take groups of options, declared once, and list them under headings."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, NamedTuple, TypeVar

import typer
from typer.core import TyperCommand

from hmmcli.cli.exits import Escape
from hmmcli.errors import UserError
from hmmcli.option_types import Option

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
# An option names a file or a column if its placeholder in the help starts with one of these.
_NAMING_PLACEHOLDERS = ("FILE", "MODEL", "COLUMN")

Mark = TypeVar("Mark")


class GroupedHelp(TyperCommand):
    """Plain text, since typer's own panels would read brackets as markup, and be slow to load."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {heading: [] for heading in _HEADINGS}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usage, text = record
                groups[_heading_of(parameter)].append((usage, _without_bounds(text)))
        for heading, records in groups.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


class Command(GroupedHelp):
    """Of a setting given twice, the last holds. A file or a column is never dropped in that way."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # as it is while a shell completes a word
            _, _, typed = self.make_parser(ctx).parse_args(args=list(args))
            for parameter, count in Counter(typed).items():
                if count > 1 and _names_one_thing(parameter):
                    raise UserError(f"{parameter.opts[0]} is given {count} times", "Keep one.")
        return super().parse_args(ctx, args)


def _names_one_thing(parameter: Any) -> bool:
    return not parameter.multiple and (parameter.metavar or "").startswith(_NAMING_PLACEHOLDERS)


def _heading_of(parameter: Any) -> str:
    if parameter.name == "help":
        return "Running"
    if parameter.param_type_name == "argument":
        return "Arguments"
    return getattr(parameter, "rich_help_panel", None) or "Main options"


def _without_bounds(help_text: str) -> str:
    return _BOUNDS.sub("", help_text).removesuffix("[]").rstrip()


class OptionsOf(NamedTuple):
    """Annotates a parameter that gets a dict: what was typed for each `Option` of a dataclass."""

    declared_in: type


class _Group(NamedTuple):
    """Several options that a command's function takes as one argument."""

    parameters: list[Parameter]
    build: Callable[..., Any]


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the options of each group one by one, and hands the function the group."""
    groups: dict[str, _Group] = {}
    parameters: list[Parameter] = []
    for name, parameter in signature(function).parameters.items():
        if group := _group_of(parameter):
            groups[name] = group
            parameters += map(_for_typer, group.parameters)
        else:
            parameters.append(_for_typer(parameter))

    def command(**values: Any) -> None:
        try:
            for name, group in groups.items():
                members = {member.name: values.pop(member.name) for member in group.parameters}
                values[name] = group.build(**members)
            function(**values)
        except Exception as error:
            raise Escape from error

    command.__doc__ = function.__doc__
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _group_of(parameter: Parameter) -> _Group | None:
    if options_of := _mark_on(parameter, OptionsOf):
        fields = signature(options_of.declared_in).parameters.values()
        return _Group([field for field in fields if _mark_on(field, Option)], build=dict)
    kind = parameter.annotation
    if isinstance(kind, type) and is_dataclass(kind):
        return _Group(list(signature(kind).parameters.values()), build=kind)
    return None


def _mark_on(parameter: Parameter, kind: type[Mark]) -> Mark | None:
    """What the parameter's `Annotated` type holds of this kind."""
    marks = getattr(parameter.annotation, "__metadata__", ())
    return next((mark for mark in marks if isinstance(mark, kind)), None)


def _for_typer(parameter: Parameter) -> Parameter:
    """With typer's own annotation in place of an `Option`."""
    parameter = parameter.replace(kind=Parameter.KEYWORD_ONLY)
    option = _mark_on(parameter, Option)
    if option is None:
        return parameter
    value_type = option.typed_as or parameter.annotation.__origin__
    names = []
    if value_type is bool:  # named outright, or typer would add a --no- form
        names.append("--" + parameter.name.replace("_", "-"))
    settings = typer.Option(
        *names,
        help=option.help,
        rich_help_panel=option.heading,
        metavar=option.metavar,
        min=option.least,
        max=option.most,
    )
    return parameter.replace(annotation=Annotated[value_type, settings])
