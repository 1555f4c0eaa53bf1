"""Pipe tables, as GitHub, pandoc and notebooks read them."""

import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from hmmcli.display.tables import Grid, unshortened
from hmmcli.text import visible

OPENING = ""
_NARROWEST = 3  # a colon and two hyphens
_ACTIVE = re.compile(
    r"""
    [\\`*_\[\]|~^$\#{}@]  # emphasis, code, links, cells, mathematics, attributes and citations
    | :(?=\S)             # :emoji: and http://
    | (?<=www)\.          # a bare address
    """,
    re.VERBOSE,
)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_OUTER_SPACE = re.compile(r"^\s|\s$")  # which a cell would lose
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?= )")


def escaped(text: str) -> str:
    text = _ACTIVE.sub(r"\\\g<0>", visible(text)).translate(_ENTITIES)
    return _OUTER_SPACE.sub(lambda space: f"&#{ord(space[0])};", text)


def heading(text: str) -> str:
    return f"### {escaped(text)}"


def paragraph(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", escaped(text))


def tables(grid: Grid) -> Iterator[str]:
    if grid.title:
        yield f"**{escaped(grid.title)}**"
    headers = grid.headers or [""] * len(grid.rows[0])  # Markdown has no table without them
    lines = [[escaped(unshortened(cell)) for cell in line] for line in (headers, *grid.rows)]
    widths = [max(_NARROWEST, *map(cell_len, column)) for column in zip(*lines, strict=True)]
    rule = [
        ":".ljust(width, "-") if at in grid.left else ":".rjust(width, "-")
        for at, width in enumerate(widths)
    ]
    lines.insert(1, rule)
    yield "\n".join(_row(line, widths, grid.left) for line in lines)


def _row(cells: list[str], widths: list[int], left: Sequence[int]) -> str:
    padded = []
    for at, cell in enumerate(cells):
        padding = " " * (widths[at] - cell_len(cell))
        padded.append(cell + padding if at in left else padding + cell)
    return f"| {' | '.join(padded)} |"
