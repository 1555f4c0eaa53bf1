"""The command line."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated

import typer

from hmmcli.cli.commands import Command, as_command
from hmmcli.cli.exits import exit_status
from hmmcli.cli.help import GroupedCommands

COMMANDS = (
    "evaluate",
    "decode",
    "classify",
    "train-supervised",
    "train-em",
    "estimates",
    "check-fit",
    "filter",
    "predict",
    "sample",
    "show",
)
_QUIET = ("--quiet", "-q")


def _print_version(wanted: bool) -> None:
    if wanted:
        from hmmcli.cli.version import version_report

        typer.echo(version_report())
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            help="Print the version, and whether it is compiled.",
        ),
    ] = False,
) -> None:
    """Score, decode and train discrete hidden Markov models.

    `hmmcli COMMAND -h` gives each command's options and an example.
    """


def application(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=GroupedCommands,
        add_completion=len(commands) > 1,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in commands:
        app.command(name, cls=Command)(as_command(_function_of(name)))
    return app


def _function_of(command: str) -> Callable[..., None]:
    """`train-em` is the function `train_em` in `train_em.py`."""
    name = command.replace("-", "_")
    return getattr(import_module(f"{__name__}.{name}"), name)


def run(arguments: list[str]) -> int:
    if len(arguments) > 1 and arguments[0] in _QUIET:  # it may stand before the command
        quiet, command, *rest = arguments
        arguments = [command, quiet, *rest]

    def invoke() -> None:
        # Only the command that is asked for is imported, which keeps the start short.
        names_command = arguments and arguments[0] in COMMANDS
        commands = arguments[:1] if names_command else COMMANDS
        sys.argv[1:] = arguments  # only there does typer expand wildcards, as Windows needs
        application(commands)(prog_name="hmmcli", obj=arguments)

    return exit_status(invoke)
