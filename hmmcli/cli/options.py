"""Options that several commands share."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from math import isfinite
from typing import Annotated
from unicodedata import normalize

import typer
from rich.text import Text

from hmmcli.display.tables import Block, draw, error_console
from hmmcli.engine.threads import use_threads
from hmmcli.errors import UserError
from hmmcli.formats import files
from hmmcli.formats.text import visible

PLOT_EXTENSIONS = (".png", ".svg", ".pdf")
_MOST_NOTES = 20


def finite(value: float | None) -> float | None:
    if value is not None and not isfinite(value):
        raise typer.BadParameter("it must be a finite number")
    return value


ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A model: YAML, or .npz.")]
OutputPath = Annotated[
    str | None,
    typer.Option(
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
    str | None, typer.Option("--plot", metavar="FILE", help="Draw a plot: .png, .svg or .pdf.")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the random numbers.")]
Trace = Annotated[bool, typer.Option("--trace", help="Show the working, as in a textbook.")]
End = Annotated[bool, typer.Option("--end", help="Learn each state's probability of ending too.")]
Symbols = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Symbols to include though the data lacks them. Repeatable."),
]
FORMAT = typer.Option("--format", help="Default: table on a terminal, otherwise tsv.")


def names_in(lists: list[str] | None) -> list[str]:
    """From a repeatable option whose values may be separated by commas."""
    names = [
        name.strip()
        for text in lists or ()
        for name in ([text] if text == "," else text.split(","))
    ]
    return [normalize("NFC", name) for name in names if name]


def need_extra(module: str, extra: str, option: str) -> None:
    if find_spec(module) is None:
        remedy = f'In hmmcli\'s source folder, run: pip install ".[{extra}]"'
        raise UserError(f"{option} needs {module}, which is not installed", remedy)


def check_outputs(inputs: list[str], output: str | None, plot: str | None = None) -> None:
    """Before the work, not after."""
    if plot is not None:
        if not plot.lower().endswith(PLOT_EXTENSIONS):
            raise UserError("a plot cannot be saved as this", "Use .png, .svg or .pdf.", plot)
        if output and os.path.realpath(plot) == os.path.realpath(output):
            raise UserError("-o and --plot name the same file", "Change one.", plot)
        need_extra("matplotlib", "plot", "--plot")
    for path in output, plot:
        files.check_writable(path, inputs)


@dataclass
class Running:
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs",
            "-j",
            min=1,
            metavar="N",
            help="Threads. Default: every core. Results do not depend on it.",
        ),
    ] = None
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="No summary, notes or progress.")] = (
        False
    )

    def __post_init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        use_threads(self.jobs or cores or 1)
        self._notes = 0

    def note(self, text: str) -> None:
        self._notes += 1
        if self._notes <= _MOST_NOTES:
            more = "; further notes are left out" * (self._notes == _MOST_NOTES)
            self.show([Text(visible(f"note: {text}{more}"), "yellow")])

    def show(self, blocks: Iterable[Block]) -> None:
        if not self.quiet:
            with suppress(OSError):  # a summary that cannot be shown does not undo the work
                draw(error_console(), blocks)
