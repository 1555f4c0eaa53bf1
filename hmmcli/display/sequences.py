"""Results for each sequence, as people read them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from rich.text import Text

from hmmcli.display.tables import Block, Cell, Grid, Page, name, number, shaded, the_rest
from hmmcli.formats.text import probability
from hmmcli.model import Model

if TYPE_CHECKING:
    from hmmcli.results.decoding import Decoding
    from hmmcli.results.evaluation import Evaluation
    from hmmcli.results.prediction import Prediction

Result = TypeVar("Result")
Rows = Iterator[Sequence[Cell]]

MISSING_MARK = "·"
_COLOURS = ("cyan", "yellow", "green", "magenta", "blue", "red")
_MOST_STATE_COLUMNS = 12
_ROWS_A_TABLE = 2000


def _paged(
    page: Page,
    like: Grid,
    noun: str,
    results: Iterable[Result],
    rows_of: Callable[[Result], tuple[int, Rows]],
) -> Iterator[Grid]:
    """Every result is consumed, but only the rows that are shown are made."""
    rows: list[Sequence[Cell]] = []
    total = 0
    for result in results:
        count, made = rows_of(result)
        for row in islice(made, max(page.most_rows - total, 0)):
            if len(rows) == _ROWS_A_TABLE:
                yield Grid("", like.headers, rows, like.keys, like.left)
                rows = []
            rows.append(row)
        total += count
    yield Grid("", like.headers, rows, like.keys, like.left, the_rest(total - page.most_rows, noun))


def _token_places(ids: list[str], offsets: np.ndarray) -> Iterator[tuple[int, int, list[Cell]]]:
    """Each token's sequence and index, with its `id` and `position` cells."""
    for index, id_ in enumerate(ids):
        for position, at in enumerate(range(offsets[index], offsets[index + 1]), 1):
            yield index, at, [name(id_), f"{position:,}"]


def evaluations(page: Page, results: Iterable["Evaluation"]) -> Iterator[Block]:
    def rows(result: "Evaluation") -> Rows:
        batch = result.encoded.batch
        for index, id_ in enumerate(batch.ids):
            total, at = result.log_likelihoods[index], result.impossible_at[index]
            chance: Cell = probability(total, 6)
            if at:
                chance = Text(
                    f"0 at {'the end' if at > batch.lengths[index] else f'token {at:,}'}", "red"
                )
            yield (
                name(id_),
                f"{batch.lengths[index]:,}",
                number(total),
                number(result.per_token[index]),
                chance,
            )

    like = Grid("", ("id", "length", "log-likelihood", "per token", "probability"), ())
    return _paged(page, like, "sequence", results, lambda r: (len(r.encoded.batch), rows(r)))


def steps(page: Page, results: Iterable["Evaluation"]) -> Iterator[Block]:
    def rows(result: "Evaluation") -> Rows:
        for _, at, keys in _token_places(result.encoded.batch.ids, result.steps.offsets):
            value = result.steps.log_probabilities[at]
            bar = Text("▇" * round(min(-2 * value, 20)) if value <= 0 else "", "yellow")
            chance = probability(value, 4) if value <= 0 else "–"
            yield (
                *keys,
                name(result.steps.tokens[at] or MISSING_MARK),
                chance,
                number(-value, ".4f"),
                bar,
            )

    like = Grid("", ("id", "position", "token", "probability", "surprise", ""), (), 3, (0, 2, 5))
    return _paged(page, like, "token", results, lambda r: (len(r.steps.tokens), rows(r)))


def posteriors(page: Page, results: Iterable["Decoding"], model: Model) -> Iterator[Block]:
    many = len(model.states) > _MOST_STATE_COLUMNS

    def rows(result: "Decoding") -> Rows:
        batch, states = result.encoded.batch, result.named("–")
        assert result.posteriors is not None
        for index, at, keys in _token_places(batch.ids, batch.offsets):
            chances = result.posteriors[at] * (1 if result.has_path[index] else np.nan)
            cells = [_likeliest(model, chances)] if many else [shaded(p, ".6g") for p in chances]
            yield *keys, name(batch.tokens.at(at) or MISSING_MARK), name(states.at(at)), *cells

    columns = ["likeliest states"] if many else map(name, model.states)
    like = Grid("", ("id", "position", "token", "state", *columns), (), 3, (0, 2, 3, *[4] * many))
    return _paged(page, like, "token", results, lambda r: (len(r.states), rows(r)))


def _likeliest(model: Model, chances: Sequence[float] | np.ndarray) -> Text:
    order = [
        at for at in np.argsort(np.negative(chances), kind="stable")[:3] if chances[at] >= 0.0005
    ]
    return Text("  ").join(name(model.states[at], 16) + f" {chances[at]:.3f}" for at in order)


def predictions(page: Page, results: Iterable["Prediction"], model: Model) -> Iterator[Block]:
    def rows(result: "Prediction") -> Rows:
        if not result.next:
            yield name(result.id), Text("impossible", "red"), "–", ""
        for rank, (symbol, chance) in enumerate(result.next):
            now = "" if rank else _likeliest(model, result.states)
            yield "" if rank else name(result.id), name(symbol), shaded(chance, ".6g"), now

    like = Grid("", ("id", "next", "probability", "current state"), (), 1, (0, 1, 3))
    return _paged(page, like, "row", results, lambda r: (max(len(r.next), 1), rows(r)))


def decodings(page: Page, results: Iterable["Decoding"]) -> Iterator[Block]:
    """Tokens with their states under them."""
    lines: list[Text] = []
    room = page.most_rows + 10
    tokens_left = 0
    for result in results:
        batch = result.encoded.batch
        tokens_left += len(result.states)
        for index in range(len(batch)):
            if room <= 0:
                break
            for shown, block in _sequence(result, index, page.width):
                lines += block
                room, tokens_left = room - len(block), tokens_left - shown
                if room <= 0:
                    break
    yield Text("\n").join(lines)
    if tokens_left:
        yield Text(f"{the_rest(tokens_left, 'token')}\n", "dim")


def _sequence(result: "Decoding", index: int, width: int) -> Iterator[tuple[int, list[Text]]]:
    """Blocks of lines, each with the number of tokens that it shows."""
    batch, names = result.encoded.batch, result.encoded.model.states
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
    if result.rankings is not None:
        ranked = result.ranked(index)
        paths = [path.codes for _, _, path in ranked]
        heading += [
            Text(f"{n}: {share:.4%} of the total, log-probability {number(value)}", "dim")
            for n, (value, share, _) in enumerate(ranked, 1)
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
