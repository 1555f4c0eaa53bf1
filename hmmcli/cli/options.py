"""Options that several commands share."""

import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite
from typing import Annotated, Any
from unicodedata import normalize

import typer
from rich.text import Text

from hmmcli.display.tables import Printable, draw, error_console
from hmmcli.errors import UncompiledWarning, UserError, need_extra, quoted
from hmmcli.formats import files
from hmmcli.text import visible

_PLOT_EXTENSIONS = (".png", ".svg", ".pdf")
_MOST_NOTES = 20


def option(heading: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel=heading, **settings)


def finite(value: float | None) -> float | None:
    if value is not None and not isfinite(value):
        raise typer.BadParameter("it must be a finite number")
    return value


ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A model: YAML, or .npz.")]
OutputPath = Annotated[
    str | None,
    option(
        "Output",
        "--output",
        "-o",
        metavar="FILE",
        help="Write results here. The extension chooses format and compression.",
    ),
]
TrainedPath = Annotated[
    str, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here: YAML, or .npz.")
]
PlotPath = Annotated[
    str | None, option("Output", "--plot", metavar="FILE", help="Draw a plot: .png, .svg or .pdf.")
]
Trace = Annotated[bool, option("Output", "--trace", help="Show the working, as in a textbook.")]


def format_option(
    formats: Iterable[str], default: str = "table on a terminal, otherwise tsv"
) -> Any:
    return option(
        "Output", "--format", metavar="FORMAT", help=f"{', '.join(formats)}. Default: {default}."
    )


def named_values(flag: str, texts: Iterable[str], value: str) -> dict[str, str]:
    """From a repeatable option of the form NAME=VALUE."""
    found: dict[str, str] = {}
    for text in texts:
        name, _, found_value = text.partition("=")
        if not name or not found_value:
            raise UserError(f"{flag} cannot be {quoted(text)}", f"Write {flag} NAME={value}.")
        if name in found:
            raise UserError(f"{flag} names {quoted(name)} twice", "Rename one.")
        found[name] = found_value
    return found


def names_in(lists: Iterable[str] | None) -> list[str]:
    """From a repeatable option of comma-separated values. A lone comma or space is a name."""
    names: list[str] = []
    for text in lists or ():
        if text in (",", " "):
            names.append(text)
        else:
            names += [name.strip() for name in text.split(",")]
    return [normalize("NFC", name) for name in names if name]


def check_outputs(inputs: list[str], output: str | None, plot: str | None = None) -> None:
    """Before the work, not after."""
    if plot is not None:
        if not plot.lower().endswith(_PLOT_EXTENSIONS):
            raise UserError("a plot cannot be saved as this", "Use .png, .svg or .pdf.", plot)
        if output and os.path.realpath(plot) == os.path.realpath(output):
            raise UserError("-o and --plot name the same file", "Change one.", plot)
        need_extra("matplotlib", "plot", "--plot")
    for path in output, plot:
        files.check_writable(path, inputs)


@dataclass
class Runtime:
    jobs: Annotated[
        int | None,
        option(
            "Running",
            "--jobs",
            "-j",
            min=1,
            metavar="N",
            help="Threads. Default: every core. Results do not depend on it.",
        ),
    ] = None
    quiet: Annotated[
        bool, option("Running", "--quiet", "-q", help="No summary, notes or progress.")
    ] = False

    def __post_init__(self) -> None:
        self._notes = 0
        warnings.showwarning = lambda message, *_, **__: self._show_warning(message)

    def _show_warning(self, warning: Warning | str) -> None:
        if isinstance(warning, UncompiledWarning):
            # Even under -q: nothing else would tell a script's owner that the install is at fault.
            _to_standard_error([_as_note(str(warning))])
        else:
            self.note(str(warning))

    def note(self, text: str) -> None:
        self._notes += 1
        if self._notes == _MOST_NOTES:
            text += "; further notes are left out"
        if self._notes <= _MOST_NOTES:
            self.show([_as_note(text)])

    def show(self, printables: Iterable[Printable]) -> None:
        if not self.quiet:
            _to_standard_error(printables)


def _as_note(text: str) -> Text:
    return Text(visible(f"note: {text}"), "yellow")


def _to_standard_error(printables: Iterable[Printable]) -> None:
    with suppress(OSError):  # a summary that cannot be shown does not undo the work
        draw(error_console(), printables)
