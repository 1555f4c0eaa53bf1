"""Lets a command take groups of options, each declared once."""

from collections import Counter
from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, NamedTuple, TypeVar

import typer

from hmmcli.cli.exits import Escape
from hmmcli.cli.help import GroupedHelp
from hmmcli.errors import UserError
from hmmcli.option_types import Option

# An option names a file or a column if its placeholder in the help starts with one of these.
_NAMING_PLACEHOLDERS = ("FILE", "MODEL", "COLUMN")

Mark = TypeVar("Mark")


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


class OptionsOf(NamedTuple):
    """Annotates a parameter that gets a dict: what was typed for each `Option` of a dataclass."""

    declared_in: type


class Without(NamedTuple):
    """Annotates a group of options: the fields that are no options of this command."""

    fields: tuple[str, ...]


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
    left_out: tuple[str, ...] = ()
    if without := _mark_on(parameter, Without):
        kind = kind.__origin__
        left_out = without.fields
    if isinstance(kind, type) and is_dataclass(kind):
        fields = signature(kind).parameters.values()
        return _Group([field for field in fields if field.name not in left_out], build=kind)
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
