"""Tokens with their decoded states under them."""

from collections.abc import Iterable, Iterator

import numpy as np
from rich.text import Text

from hmmcli.display.results import MISSING_MARK
from hmmcli.display.tables import Page, Printable, name, number, the_rest
from hmmcli.inference.columns import probability
from hmmcli.inference.paths import Decoding

_COLOURS = ("cyan", "yellow", "green", "magenta", "blue", "red")


def aligned(page: Page, results: Iterable[Decoding]) -> Iterator[Printable]:
    lines: list[Text] = []
    room, tokens_left = page.most_rows + 10, 0
    for result in results:
        tokens_left += len(result.states)
        blocks = (
            each for at in range(len(result.batch)) for each in _sequence(result, at, page.width)
        )
        while room > 0 and (block := next(blocks, None)):
            lines += block[1]
            room, tokens_left = room - len(block[1]), tokens_left - block[0]
    yield Text("\n").join(lines)
    if tokens_left:
        yield Text(f"{the_rest(tokens_left, 'token')}\n", "dim")


def _sequence(result: "Decoding", index: int, width: int) -> Iterator[tuple[int, list[Text]]]:
    """Blocks of lines, each with the number of tokens that it shows."""
    batch, names = result.batch, result.encoded.model.states
    part, score = batch.part(index), result.log_probabilities[index]
    title = Text.assemble(("Sequence ", "bold"), name(batch.ids[index], 60), "  ")
    title.stylize("bold")
    if not result.has_path[index]:
        yield part.stop - part.start, [title + Text("has no path", "red"), Text()]
        return
    heading = [
        title
        + Text(
            f"log-probability {number(score)}, probability {probability(score, 6)}", "not bold dim"
        )
    ]
    paths = [result.states[part]]
    if (found := result.alternatives) is not None:
        ranks = np.flatnonzero(found.log_probabilities[index] > -np.inf)
        paths = list(found.states[ranks, part])
        heading += [
            Text(
                f"{n + 1}: {found.shares[index, n]:.4%} of the total, "
                f"log-probability {number(found.log_probabilities[index, n])}",
                "dim",
            )
            for n in ranks
        ]
    margins = ["", *[f"{n + 1}:" for n in range(len(paths))]] if len(paths) > 1 else ["", ""]
    at = part.start
    while at < part.stop:
        first, margin = at, len(margins[-1])
        rows = [Text(text.ljust(margin + bool(margin))) for text in margins]
        while at < part.stop:
            cells = [name(batch.tokens.at(at) or MISSING_MARK, 24)]
            for state in (int(path[at - part.start]) for path in paths):
                cells.append(name(names[state], 24))
                cells[-1].stylize(_COLOURS[state % len(_COLOURS)])
            needed = max(cell.cell_len for cell in cells)
            if at > first and rows[0].cell_len + needed > width:
                break
            for row, cell in zip(rows, cells, strict=True):
                row.append_text(cell).append(" " * (needed + 1 - cell.cell_len))
            at += 1
        for row in rows:
            row.rstrip()
        yield at - first, [*heading, *rows, Text()]
        heading = []
