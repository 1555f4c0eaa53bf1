"""Tokens with their decoded states under them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from rich.text import Text

from hmmcli.arrays import Ints
from hmmcli.display.tables import (
    LONGEST_ID,
    MISSING_MARK,
    ROWS_A_TABLE,
    Cell,
    Grid,
    Page,
    Printable,
    name,
    number,
    the_rest,
)
from hmmcli.inference.columns import probability
from hmmcli.inference.paths import Decoding

_COLOURS = ("cyan", "yellow", "green", "magenta", "blue", "red")
_LONGEST_CELL = 24
_EXTRA_LINES = 10  # beyond a table's rows, since headings and blank lines take some


class _Paragraph(NamedTuple):
    """As many tokens as fit across the page, and their states."""

    lines: list[Text]
    tokens: int


def drawn_paths(page: Page, results: Iterable[Decoding]) -> Iterator[Printable]:
    if page.is_markup:
        for result in results:
            yield from _tables(result)
    else:
        yield from _aligned(page, results)


def _tables(result: Decoding) -> Iterator[Printable]:
    """For each sequence, a row for each token and a column for each path."""
    for index, id_ in enumerate(result.batch.ids):
        yield Text.assemble("Sequence ", name(id_), style="bold")
        if not result.has_path[index]:
            yield Text("It has no path.")
            continue
        yield Text(_scores(result, index))
        paths, legend = _paths_of(result, index)
        yield from legend
        titles = [f"path {rank + 1}" for rank in range(len(paths))] if legend else ["state"]
        headers = ["position", "token", *titles]
        columns = _columns(result, result.batch.part(index), paths)
        rows: Iterator[list[Cell]] = ([f"{t:,}", *cells] for t, cells in enumerate(columns, 1))
        while some := list(islice(rows, ROWS_A_TABLE)):
            yield Grid("", headers, some, keys=2, left=range(1, len(headers)))


def _scores(result: Decoding, index: int) -> str:
    score = result.log_probabilities[index]
    return f"log-probability {number(score)}, probability {probability(score, digits=6)}"


def _aligned(page: Page, results: Iterable[Decoding]) -> Iterator[Printable]:
    """Every result is consumed, but only the lines that are shown are made."""
    lines: list[Text] = []
    most_lines = page.most_rows + _EXTRA_LINES
    tokens_left = 0
    for result in results:
        tokens_left += len(result.states)
        paragraphs = _paragraphs(result, page.width)
        while len(lines) < most_lines and (paragraph := next(paragraphs, None)):
            lines += paragraph.lines
            tokens_left -= paragraph.tokens
    yield Text("\n").join(lines)
    if tokens_left:
        yield Text(f"{the_rest(tokens_left, 'token')}\n", "dim")


def _paragraphs(result: Decoding, width: int) -> Iterator[_Paragraph]:
    for index, id_ in enumerate(result.batch.ids):
        title = Text.assemble(("Sequence ", "bold"), name(id_, most=LONGEST_ID), "  ")
        title.stylize("bold")
        part = result.batch.part(index)
        if not result.has_path[index]:
            yield _Paragraph([title + Text("has no path", "red"), Text()], part.stop - part.start)
            continue
        paths, legend = _paths_of(result, index)
        heading = [title + Text(_scores(result, index), "not bold dim"), *legend]
        for rows, tokens in _wrapped(_columns(result, part, paths), _margins(len(paths)), width):
            yield _Paragraph([*heading, *rows, Text()], tokens)
            heading = []


def _paths_of(result: Decoding, index: int) -> tuple[list[Ints], list[Text]]:
    """A sequence's paths and, if alternatives were asked for, a line about each."""
    part = result.batch.part(index)
    found = result.alternatives
    if found is None:
        return [result.states[part]], []
    ranks = np.flatnonzero(found.log_probabilities[index] > -np.inf)
    legend = []
    for rank in ranks:
        share = found.shares[index, rank]
        score = number(found.log_probabilities[index, rank])
        legend.append(Text(f"{rank + 1}: {share:.4%} of the total, log-probability {score}", "dim"))
    return list(found.states[ranks, part]), legend


def _columns(result: Decoding, part: slice, paths: list[Ints]) -> Iterator[list[Text]]:
    """Each token, and its state on each path."""
    names = result.encoded.model.states
    for position, at in enumerate(range(part.start, part.stop)):
        cells = [name(result.batch.tokens.at(at) or MISSING_MARK, most=_LONGEST_CELL)]
        for path in paths:
            state = int(path[position])
            cell = name(names[state], most=_LONGEST_CELL)
            cell.stylize(_COLOURS[state % len(_COLOURS)])
            cells.append(cell)
        yield cells


def _margins(paths: int) -> list[str]:
    """What opens the row of tokens and each path's row: its rank, if there are several."""
    if paths <= 1:
        return ["", ""]
    ranks = [f"{rank}: " for rank in range(1, paths + 1)]
    return [margin.ljust(len(ranks[-1])) for margin in ["", *ranks]]


def _wrapped(columns: Iterable[list[Text]], margins: list[str], width: int) -> Iterator[_Paragraph]:
    rows = [Text(margin) for margin in margins]
    tokens = 0
    for cells in columns:
        needed = max(cell.cell_len for cell in cells)
        if tokens and rows[0].cell_len + needed > width:
            yield _finished(rows, tokens)
            rows = [Text(margin) for margin in margins]
            tokens = 0
        for row, cell in zip(rows, cells, strict=True):
            row.append_text(cell)
            row.append(" " * (needed + 1 - cell.cell_len))
        tokens += 1
    if tokens:
        yield _finished(rows, tokens)


def _finished(rows: list[Text], tokens: int) -> _Paragraph:
    for row in rows:
        row.rstrip()
    return _Paragraph(rows, tokens)
