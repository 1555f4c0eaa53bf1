"""Where results go, and in which format."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from hmmcli.display.tables import Page, Printable
from hmmcli.errors import UserError, quoted
from hmmcli.formats import files
from hmmcli.formats.extensions import kind_of
from hmmcli.inference.columns import Columns, Result

TABULAR = ("table", "tsv", "csv", "json", "jsonl")
REPORTS = ("table", "tsv", "csv", "json")
Shown = TypeVar("Shown", bound=Result)
Drawer = Callable[[Page, Iterable[Shown]], Iterable[Printable]]


class Destination:
    def __init__(
        self,
        path: str | None,
        asked: str | None,
        formats: Sequence[str],
        default: str | None = None,
        traced: bool = False,
        is_live: bool = False,
    ) -> None:
        self._path, self._is_live = path, is_live
        self._terminal = path in (None, "-") and sys.stdout.isatty()
        promised, choices = kind_of(path) if path else None, ", ".join(formats)
        if asked and asked not in formats:
            raise UserError(f"--format cannot be {quoted(asked)}", f"Choose from {choices}.")
        if promised and promised not in formats:
            remedy = f"Change the extension. The formats are {choices}."
            raise UserError(f"this command cannot write {promised}", remedy, path or "")
        default = "table" if traced else default
        self.format = asked or promised or default or ("table" if self._terminal else "tsv")
        self.separator = "," if "csv" in (self.format, promised) and self.format != "tsv" else "\t"
        if traced and self.format != "table":
            problem = f"--trace draws tables, which {self.format} output cannot hold"
            raise UserError(problem, "Leave out --trace, or use --format table.")

    def progress_label(self, label: str) -> str | None:
        """None where results stream to the terminal that the bar would be drawn on."""
        return None if self._terminal and (self.format != "table" or self._is_live) else label

    def write(self, texts: Iterable[str]) -> None:
        with files.text_output(self._path, styled=self.format == "table") as write:
            for text in texts:
                write(text)

    def draw(self, blocks: Callable[[Page], Iterable[Printable]]) -> None:
        page = Page(self._terminal)
        self.write(page.text(blocks(page)))

    def write_report(self, whole: dict[str, Any], table: Columns) -> None:
        """All of a small report as JSON, or its main table."""
        from hmmcli.formats.writers import delimited, json

        is_json = self.format == "json"
        self.write(
            json.document(whole) if is_json else delimited.delimited([table], self.separator)
        )

    def write_results(
        self,
        results: Iterable[Shown],
        summary: Callable[[], dict[str, Any]],
        drawer: Drawer[Shown] | None = None,
    ) -> None:
        if self.format == "table":
            from hmmcli.display.results import tabulated

            drawer = drawer or tabulated
            groups = ([result] for result in results) if self._is_live else [results]
            self.draw(lambda page: (block for group in groups for block in drawer(page, group)))
        elif self.format in ("json", "jsonl"):
            from hmmcli.formats.writers import json

            is_lines = self.format == "jsonl"
            self.write(
                json.lines(results) if is_lines else json.sequences(results, summary, self._is_live)
            )
        else:
            from hmmcli.formats.writers.delimited import delimited

            self.write(
                delimited((table for each in results for table in each.tables()), self.separator)
            )


def traced(drawer: Drawer[Any] | None, of_viterbi: bool) -> Drawer[Any]:
    """Draws each batch's working before its results."""
    from hmmcli.display.results import tabulated
    from hmmcli.display.trace import sequence_tables
    from hmmcli.inference.working import working

    def blocks(page: Page, results: Iterable[Any]) -> Iterator[Printable]:
        for result in results:
            for index, tables in enumerate(working(result.encoded, of_viterbi)):
                yield from sequence_tables(result.encoded, index, tables)
            yield from (drawer or tabulated)(page, [result])

    return blocks
