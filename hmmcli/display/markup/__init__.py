"""The terminal's tables as parts of a document: every row, and every name in full."""

from collections.abc import Iterable, Iterator

from hmmcli.display.markup import latex, markdown
from hmmcli.display.tables import Grid, Page, Printable, unshortened

_LANGUAGES = {"markdown": markdown, "latex": latex}


class MarkupPage(Page):
    is_markup = True

    def __init__(self, language: str) -> None:
        super().__init__(is_terminal=False)
        self._language = _LANGUAGES[language]
        self._opening: str = self._language.OPENING

    def text(self, printables: Iterable[Printable]) -> Iterator[str]:
        for printable in printables:
            for block in self._blocks(printable):
                yield f"{self._opening}{block}\n\n"
                self._opening = ""

    def _blocks(self, printable: Printable) -> Iterator[str]:
        if not isinstance(printable, Grid):
            for line in unshortened(printable).split("\n"):
                if line and printable.style == "bold":
                    yield self._language.heading(line)
                elif line:
                    yield self._language.paragraph(line)
        elif printable.headers or printable.rows:
            yield from self._language.tables(printable)
            if printable.caption:
                yield self._language.paragraph(printable.caption)
