"""The command line."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from hmmcli.cli.commands import GroupedHelp, as_command
from hmmcli.cli.exits import exit_status

COMMANDS = (
    "evaluate",
    "decode",
    "classify",
    "train-supervised",
    "train-em",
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
        add_completion=len(commands) > 1,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in commands:
        function = name.replace("-", "_")
        app.command(name, cls=GroupedHelp)(
            as_command(getattr(import_module(f"{__name__}.{function}"), function))
        )
    return app


def run(arguments: list[str]) -> int:
    if len(arguments) > 1 and arguments[0] in _QUIET:
        arguments = [arguments[1], arguments[0], *arguments[2:]]

    def invoke() -> None:
        # Only the command that is asked for is imported, which keeps the start short.
        chosen = [name for name in COMMANDS if name in arguments[:1]] or COMMANDS
        sys.argv[1:] = arguments  # only there does typer expand wildcards, as Windows needs
        application(chosen)(prog_name="hmmcli", obj=arguments)

    return exit_status(invoke)
