"""Rich tables in which users' text stays text, and no number is cut or wrapped."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import isnan
from typing import IO

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, RenderableType
from rich.segment import Segments
from rich.table import Table
from rich.text import Text

from hmmcli.formats.text import visible

SCREENFUL = 40  # rows
_PIPE_WIDTH = 120
_LONGEST_NAME = 32
_GAP = 3

Cell = str | Text


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with the status of a failed check


def _console(file: IO[str], is_terminal: bool, width: int | None) -> Console:
    return _Console(
        file=file,
        force_terminal=is_terminal,
        force_interactive=is_terminal,
        width=width,
        markup=False,
        emoji=False,
        highlight=False,
    )


@cache
def error_console() -> Console:
    is_terminal = sys.stderr.isatty()
    return _console(sys.stderr, is_terminal, None if is_terminal else _PIPE_WIDTH)


def name(text: str, most: int = _LONGEST_NAME) -> Text:
    """A user's text for a cell. Plain strings in cells are numbers, or our own words."""
    shown = visible(text[: 4 * most])
    if cell_len(shown) > most:  # names that start alike often differ at the end
        ending = set_cell_size(visible(text[-most:])[::-1], most // 3)[::-1].lstrip()
        shown = f"{set_cell_size(shown, most - most // 3 - 1).rstrip()}…{ending}"
    return Text(shown)


def number(value: float | None, form: str = ",.6f") -> str:
    return "–" if value is None or isnan(value) else format(value + 0, form)


def shaded(chance: float, form: str = ".4g") -> Text:
    """A probability on a background that deepens with it."""
    if not chance > 0:
        return Text("0" if chance == 0 else "–", "dim")
    depth = min(chance, 1) ** 0.6
    red, green, blue = (
        round(pale + (deep - pale) * depth) for pale, deep in ((240, 20), (246, 85), (252, 165))
    )
    ink = "#ffffff" if depth > 0.55 else "#000000"
    return Text(format(chance, form), f"{ink} on #{red:02x}{green:02x}{blue:02x}")


@dataclass
class Grid:
    """A table's content. One too wide is drawn in parts that each repeat the `keys` columns."""

    title: str
    headers: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    keys: int = 1
    left: Sequence[int] = field(default=(0,))  # the columns that hold text
    caption: str = ""
    optional: bool = False  # columns that do not fit are left out

    def tables(self, width: int) -> Iterator[RenderableType]:
        lines = [line for line in (self.headers, *self.rows) if line]
        widths = [
            max(cell_len(str(cell)) for cell in column) for column in zip(*lines, strict=True)
        ]
        keys = list(range(self.keys))
        parts = [keys.copy()]
        for column in range(self.keys, len(widths)):
            used = sum(widths[at] + _GAP for at in parts[-1])
            # A last column of text gives way, rather than start a table of its own.
            if column == len(widths) - 1 and column in self.left and width - used >= 16:
                widths[column] = min(widths[column], width - used)
            if used + widths[column] > width and len(parts[-1]) > self.keys:
                parts.append(keys.copy())
            parts[-1].append(column)
        parts = parts[:1] if self.optional else parts
        if self.title:
            yield Text(visible(self.title), "bold")
        for part in parts:
            table = Table(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=bool(self.headers)
            )
            table.width = sum(widths[at] + _GAP for at in part) - _GAP
            for at in part:
                header = self.headers[at] if self.headers else ""
                table.add_column(
                    header,
                    justify="left" if at in self.left else "right",
                    no_wrap=True,
                    width=widths[at],
                )
            for row in self.rows:
                table.add_row(*[row[at] for at in part])
            yield table
            if part is not parts[-1]:
                yield Text()
        if self.caption:
            yield Text(visible(self.caption), "dim")
        yield Text()


Printable = Grid | Text


def draw(console: Console, blocks: Iterable[Printable]) -> None:
    for block in blocks:
        for part in block.tables(console.width) if isinstance(block, Grid) else [block]:
            if isinstance(part, Table):  # rich would squeeze it into the console's width
                options = console.options.update(width=max(console.width, part.width or 0))
                console.print(Segments(console.render(part, options)), crop=False)
            else:
                console.print(part, soft_wrap=True)


class Page:
    """Draws results into text: a screenful or two for a terminal, and otherwise all of them."""

    def __init__(self, *, is_terminal: bool) -> None:
        self.most_rows = SCREENFUL if is_terminal else sys.maxsize
        self._buffer = io.StringIO()
        self._console = _console(self._buffer, is_terminal, None if is_terminal else _PIPE_WIDTH)
        self.width = self._console.width

    def text(self, blocks: Iterable[Printable]) -> Iterator[str]:
        for block in blocks:
            draw(self._console, [block])
            yield self._buffer.getvalue()
            self._buffer.seek(0)
            self._buffer.truncate()


def the_rest(count: int, noun: str) -> str:
    advice = "Pipe the output, or use -o FILE, to get them all."
    return f"{count:,} more {noun}{'s' * (count > 1)}. {advice}" if count > 0 else ""
