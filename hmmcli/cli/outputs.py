"""Where results go, and in which format."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar, get_args

from hmmcli.display.tables import Block, Page
from hmmcli.errors import UserError
from hmmcli.formats import files
from hmmcli.formats.writers import format_of

if TYPE_CHECKING:
    from hmmcli.results.decoding import Decoding
    from hmmcli.results.evaluation import Evaluation

Result = TypeVar("Result", "Decoding", "Evaluation")


class Destination:
    def __init__(
        self,
        path: str | None,
        asked: str | None,
        formats: object,
        default: str | None = None,
        traced: bool = False,
    ) -> None:
        """`formats` is the `Literal` of those that the command can write."""
        self._path = path
        self._terminal = path in (None, "-") and sys.stdout.isatty()
        by_extension = format_of(path) if path else None
        default = "table" if traced else default
        self.format = asked or by_extension or default or ("table" if self._terminal else "tsv")
        if self.format not in get_args(formats):
            remedy = f"Choose with --format: {', '.join(get_args(formats))}."
            raise UserError(f"this command cannot write {self.format}", remedy, path or "")
        if traced and self.format != "table":
            problem = f"--trace draws tables, which {self.format} output cannot hold"
            raise UserError(problem, "Leave out --trace, or use --format table.")

    def progress_label(self, label: str) -> str | None:
        """None where results stream to the terminal that the bar would be drawn on."""
        return None if self._terminal and self.format != "table" else label

    def write(self, texts: Iterable[str]) -> None:
        with files.text_output(self._path, styled=self.format == "table") as write:
            for text in texts:
                write(text)

    def draw(self, blocks: Callable[[Page], Iterable[Block]]) -> None:
        page = Page(self._terminal)
        self.write(page.text(blocks(page)))

    def draw_results(
        self,
        results: Iterable[Result],
        table: Callable[[Page, Iterable[Result]], Iterable[Block]],
        traced_method: str | None,
    ) -> None:
        """The table of the results, after their working if a method is to be traced."""

        def blocks(page: Page) -> Iterator[Block]:
            if traced_method is None:
                yield from table(page, results)
                return
            from hmmcli.display.trace import working

            for result in results:
                yield from working(result.encoded, traced_method == "viterbi")
                yield from table(page, [result])

        self.draw(blocks)
