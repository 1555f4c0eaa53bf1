"""Lets a command take groups of options, so that those it shares are declared once."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

from hmmcli.cli.exits import Escape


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
