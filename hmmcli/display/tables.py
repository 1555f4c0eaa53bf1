"""Rich tables in which users' text stays text, and no number is cut or wrapped."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import isnan
from typing import IO

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, RenderableType
from rich.segment import Segments
from rich.style import Style
from rich.table import Table
from rich.text import Text

from hmmcli.text import visible

SCREENFUL = 40  # rows
ROWS_A_TABLE = 2000  # a longer one is drawn in pieces, so that results stream
_PIPE_WIDTH = 120
LONGEST_ID = 60  # in terminal cells, as are the widths below
MISSING_MARK = "·"
UNDEFINED_MARK = "–"
_LONGEST_NAME = 32
_CHARACTERS_A_CELL = 4  # allows for combining marks, which take no room
_GAP = 3  # between columns
_NARROWEST_TEXT = 16

_PALE = (240, 246, 252)  # red, green and blue behind a probability near 0
_DEEP = (20, 85, 165)  # and behind 1
_SHADE_EXPONENT = 0.6  # under 1, so that small probabilities can be told apart
_WHITE_INK_DEPTH = 0.55

Cell = str | Text


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with the status of a failed check


def _console(file: IO[str], *, is_terminal: bool) -> Console:
    return _Console(
        file=file,
        force_terminal=is_terminal,
        force_interactive=is_terminal,
        width=None if is_terminal else _PIPE_WIDTH,
        markup=False,
        emoji=False,
        highlight=False,
    )


@cache
def error_console() -> Console:
    return _console(sys.stderr, is_terminal=sys.stderr.isatty())


class Name(Text):
    """A user's text, which is no number even if it looks like one."""


def name(text: str, most: int = _LONGEST_NAME) -> Text:
    """A user's text for a cell. Plain strings in cells are numbers, or our own words."""
    shown = visible(text[: _CHARACTERS_A_CELL * most])
    if cell_len(shown) <= most:
        return Name(shown)
    # Names that start alike often differ at the end, so it is the middle that goes.
    ending_width = most // 3
    beginning = set_cell_size(shown, most - ending_width - 1).rstrip()
    backwards = visible(text[-most:])[::-1]
    ending = set_cell_size(backwards, ending_width)[::-1].lstrip()
    shortened = Name(f"{beginning}…{ending}")
    shortened.stylize(Style(meta={"whole": text}))  # a span survives joining to other text
    return shortened


def unshortened(cell: Cell) -> str:
    """Its plain text, with the middle of each long `name` put back."""
    if isinstance(cell, str):
        return cell
    text = cell.plain
    for start, end, style in sorted(cell.spans, key=lambda span: span.start, reverse=True):
        if isinstance(style, Style) and "whole" in style.meta:
            text = text[:start] + visible(style.meta["whole"]) + text[end:]
    return text


def number(value: float | None, form: str = ",.6f") -> str:
    if value is None or isnan(value):
        return UNDEFINED_MARK
    return format(value + 0, form)  # adding 0 turns -0.0 into 0.0


def shaded(probability: float, form: str = ".4g") -> Text:
    """A probability on a background that deepens with it."""
    if probability == 0:
        return Text("0", "dim")
    if isnan(probability) or probability < 0:
        return Text(UNDEFINED_MARK, "dim")
    depth = min(probability, 1) ** _SHADE_EXPONENT
    red, green, blue = (
        round(pale + (deep - pale) * depth) for pale, deep in zip(_PALE, _DEEP, strict=True)
    )
    ink = "#ffffff" if depth > _WHITE_INK_DEPTH else "#000000"
    return Text(format(probability, form), f"{ink} on #{red:02x}{green:02x}{blue:02x}")


@dataclass
class Grid:
    """A table's content. One too wide is drawn in parts that each repeat the `keys` columns."""

    title: str
    headers: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    keys: int = 1
    left: Sequence[int] = (0,)  # the columns that hold text
    caption: str = ""
    optional: bool = False  # columns that do not fit are left out

    def tables(self, width: int) -> Iterator[RenderableType]:
        parts, widths = self.fitted(width)
        if self.optional:
            parts = parts[:1]
        if self.title:
            yield Text(visible(self.title), "bold")
        for part in parts:
            yield self._table(part, widths)
            if part is not parts[-1]:
                yield Text()
        if self.caption:
            yield Text(visible(self.caption), "dim")
        yield Text()

    def fitted(self, width: int) -> tuple[list[list[int]], list[int]]:
        """The columns of each part, and the width of each column."""
        lines = [line for line in (self.headers, *self.rows) if line]
        widths = [
            max(cell_len(str(cell)) for cell in column) for column in zip(*lines, strict=True)
        ]
        keys = range(self.keys)
        parts = [list(keys)]
        for column in range(self.keys, len(widths)):
            room = width - sum(widths[at] + _GAP for at in parts[-1])
            # A last column of text gives way, rather than start a table of its own.
            is_last_text = column == len(widths) - 1 and column in self.left
            if is_last_text and room >= _NARROWEST_TEXT:
                widths[column] = min(widths[column], room)
            if widths[column] > room and len(parts[-1]) > self.keys:
                parts.append(list(keys))
            parts[-1].append(column)
        return parts, widths

    def _table(self, columns: list[int], widths: list[int]) -> Table:
        table = Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=bool(self.headers)
        )
        table.width = sum(widths[at] + _GAP for at in columns) - _GAP
        for at in columns:
            table.add_column(
                self.headers[at] if self.headers else "",
                justify="left" if at in self.left else "right",
                no_wrap=True,
                width=widths[at],
            )
        for row in self.rows:
            table.add_row(*[row[at] for at in columns])
        return table


Printable = Grid | Text


def draw(console: Console, printables: Iterable[Printable]) -> None:
    for printable in printables:
        parts = printable.tables(console.width) if isinstance(printable, Grid) else [printable]
        for part in parts:
            if isinstance(part, Table):  # rich would squeeze it into the console's width
                options = console.options.update(width=max(console.width, part.width or 0))
                console.print(Segments(console.render(part, options)), crop=False)
            else:
                console.print(part, soft_wrap=True)


class Page:
    """Draws results into text: a screenful or two for a terminal, and otherwise all of them."""

    is_markup = False  # where it is, spaces line nothing up, and only a `Grid` has columns

    def __init__(self, *, is_terminal: bool) -> None:
        self.most_rows = SCREENFUL if is_terminal else sys.maxsize
        self._buffer = io.StringIO()
        self._console = _console(self._buffer, is_terminal=is_terminal)
        self.width = self._console.width

    def text(self, printables: Iterable[Printable]) -> Iterator[str]:
        for printable in printables:
            draw(self._console, [printable])
            yield self._buffer.getvalue()
            self._buffer.seek(0)
            self._buffer.truncate()


def the_rest(count: int, noun: str) -> str:
    if count <= 0:
        return ""
    nouns = noun if count == 1 else f"{noun}s"
    return f"{count:,} more {nouns}. Pipe the output, or use -o FILE, to get them all."
