"""Where results go, and in which format."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from hmmcli.display.tables import Page, Printable
from hmmcli.errors import UserError, quoted
from hmmcli.formats import files
from hmmcli.formats.extensions import kind_of
from hmmcli.inference.columns import BatchResult, Columns

MARKUPS = ("markdown", "latex")
REPORTS = ("table", *MARKUPS, "tsv", "csv", "json")
TABULAR = (*REPORTS, "jsonl")
_HOLD_A_TRACE = ("table", "json", "jsonl")
Shown = TypeVar("Shown", bound=BatchResult)
Drawer = Callable[[Page, Iterable[Shown]], Iterable[Printable]]


class Destination:
    """The format is the one asked for, or else the extension's, or else the default.

    Markdown and LaTeX are ways to draw tables: `format` is then "table", and `markup` says which.
    """

    def __init__(
        self,
        path: str | None,
        asked: str | None,
        formats: Sequence[str],
        default: str | None = None,
        *,
        traced: bool = False,
        is_live: bool = False,
    ) -> None:
        self._path = path
        self._is_live = is_live
        self._is_terminal = path in (None, "-") and sys.stdout.isatty()
        by_extension = kind_of(path) if path else None
        choices = ", ".join(formats)
        if asked and asked not in formats:
            raise UserError(f"--format cannot be {quoted(asked)}", f"Choose from {choices}.")
        if by_extension and by_extension not in formats:
            remedy = f"Change the extension. The formats are {choices}."
            raise UserError(f"this command cannot write {by_extension}", remedy, path or "")
        if traced:
            default = "table"
        elif default is None:
            default = "table" if self._is_terminal else "tsv"
        chosen = asked or by_extension or default
        self.markup = chosen if chosen in MARKUPS else None
        self.format = "table" if self.markup else chosen
        # Spans, which have no separator of their own, follow the extension.
        has_commas = self.format == "csv" or (by_extension == "csv" and self.format != "tsv")
        self.separator = "," if has_commas else "\t"
        if traced and self.format not in _HOLD_A_TRACE:
            problem = f"--trace draws tables, which {self.format} output cannot hold"
            raise UserError(problem, "Use --format table, markdown, latex or json.")

    def progress_label(self, label: str) -> str | None:
        """None where results stream to the terminal that the bar would be drawn on."""
        streams = self.format != "table" or self.markup is not None or self._is_live
        return None if self._is_terminal and streams else label

    def write(self, texts: Iterable[str]) -> None:
        with files.text_output(self._path, styled=self.format == "table") as write:
            for text in texts:
                write(text)

    def draw(self, printables: Callable[[Page], Iterable[Printable]]) -> None:
        self.write(self._page.text(printables(self._page)))

    @cached_property
    def _page(self) -> Page:
        if self.markup:
            from hmmcli.display.markup import MarkupPage

            return MarkupPage(self.markup)
        return Page(is_terminal=self._is_terminal)

    def write_report(self, document: dict[str, Any], columns: Columns) -> None:
        """All of a small report as JSON, or its main table."""
        from hmmcli.formats.writers import delimited, json

        if self.format == "json":
            self.write(json.document(document))
        else:
            self.write(delimited.delimited([columns], self.separator))

    def write_results(
        self,
        results: Iterable[Shown],
        summary: Callable[[], dict[str, Any]],
        drawer: Drawer[Shown] | None = None,
    ) -> None:
        """`summary` is called after the last result. `drawer` replaces the plain table."""
        if self.format == "table":
            from hmmcli.display.results import tabulated

            self._draw_results(results, drawer or tabulated)
        elif self.format == "json":
            from hmmcli.formats.writers import json

            self.write(json.sequences(results, summary, is_live=self._is_live))
        elif self.format == "jsonl":
            from hmmcli.formats.writers import json

            self.write(json.lines(results))
        else:
            from hmmcli.formats.writers.delimited import delimited

            tables = (table for result in results for table in result.tables())
            self.write(delimited(tables, self.separator))

    def write_traced(
        self,
        results: Iterable[Any],
        summary: Callable[[], dict[str, Any]],
        drawer: Drawer[Any] | None = None,
        *,
        of_viterbi: bool,
    ) -> None:
        """As `write_results`, with each sequence's working."""
        from hmmcli.formats.writers.trace import Traced

        if self.format == "table":
            self.write_results(results, summary, _traced(drawer, of_viterbi=of_viterbi))
        else:
            self.write_results((Traced(result, of_viterbi) for result in results), summary)

    def _draw_results(self, results: Iterable[Shown], drawer: Drawer[Shown]) -> None:
        def printables(page: Page) -> Iterator[Printable]:
            if self._is_live:  # each is shown as it comes
                for result in results:
                    yield from drawer(page, [result])
            else:
                yield from drawer(page, results)

        self.draw(printables)


def _traced(drawer: Drawer[Any] | None, *, of_viterbi: bool) -> Drawer[Any]:
    """Draws each batch's working before its results."""
    from hmmcli.display.results import tabulated
    from hmmcli.display.trace import sequence_tables
    from hmmcli.inference.working import working

    draw_results = drawer or tabulated

    def printables(page: Page, results: Iterable[Any]) -> Iterator[Printable]:
        for result in results:
            for index, tables in enumerate(working(result.encoded, of_viterbi)):
                yield from sequence_tables(result.encoded, index, tables)
            yield from draw_results(page, [result])

    return printables
