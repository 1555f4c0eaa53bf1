"""Works out from a table's first rows where its header and its sequences are."""

import re
from typing import NamedTuple
from unicodedata import normalize

from hmmcli.errors import quoted, suggestion
from hmmcli.formats.readers.options import Source

Row = tuple[int, list[str]]  # its line, and its cells without spaces or trailing empty ones
_MOST_TITLE_ROWS = 20
_DIGIT = re.compile(r"\d")


class TableLayout(NamedTuple):
    skipped: int  # rows before the data
    header: list[str] | None
    id: int | None
    token: int | None  # in a long table
    state: int | None
    wide: slice  # in a wide table; the id column may lie inside
    notes: list[str]

    def observations(self, rows: list[list[str]]) -> list[list[str]]:
        part, id_ = self.wide, self.id
        if id_ is None or id_ < part.start or (part.stop is not None and id_ >= part.stop):
            return [row[part] for row in rows]
        after = slice(id_ + 1, part.stop)
        if id_ == part.start:
            return [row[after] for row in rows]
        return [row[part.start : id_] + row[after] for row in rows]

    def id_of(self, row: list[str]) -> str:
        return row[self.id].strip() if self.id is not None and self.id < len(row) else ""


def _plain(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().replace("_", " ").split())


def _named(header: list[str], spec: str) -> list[int]:
    exact = [at for at, name in enumerate(header) if name == spec]
    return exact or [at for at, name in enumerate(header) if _plain(name) == _plain(spec)]


def _ranges(spec: str) -> list[tuple[str, str]]:
    """Every way to read FIRST:LAST, since a name such as 08:00 holds a colon itself."""
    splits = [(spec[:at], spec[at + 1 :]) for at, char in enumerate(spec) if char == ":"]
    return [*splits, (spec, spec)]


def find_layout(source: Source, rows: list[Row]) -> TableLayout:
    finder = _Finder(source, rows)
    return finder.layout(finder.header_row())


class _Finder:
    def __init__(self, source: Source, rows: list[Row]) -> None:
        self._source, self._options, self._rows = source, source.options, rows
        self._width = max(len(cells) for _, cells in rows)
        self._notes: list[str] = []

    def header_row(self) -> int | None:
        options, rows = self._options, self._rows
        if options.header is False:
            return None
        specs = [options.id_column, options.token_column, options.state_column]
        names = [spec for spec in specs if spec and not spec.isdecimal()]
        if options.columns and options.columns.count(":") == 1:
            names += [end for end in options.columns.split(":") if end and not end.isdecimal()]
        # A title is much shorter than the table under it.
        widths = [len(cells) for _, cells in rows[: 5 * _MOST_TITLE_ROWS]]
        usual = sorted(widths)[len(widths) // 2]
        first = next(at for at, width in enumerate(widths) if width >= min(usual, 3))
        if names:
            for at, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
                if all(_named(cells, name) for name in names):
                    return at
            return first  # resolving the names will say which is absent
        if options.header:
            return first
        if self._looks_like_header(first):
            if len(rows) > first + 3 and self._looks_like_header(first + 1, sure_only=True):
                remedy = "Choose the columns by name, or use --header if the first is the header."
                raise self._source.error(rows[first][0], "two rows look like headers", remedy)
            self._note(first, "was read as the header (--no-header if it is data)")
            return first
        if first and self._novel(rows[0][1], first) == widths[0]:
            remedy = "Remove it if it is a title, or use --no-header if it is data."
            raise self._source.error(rows[0][0], "this row is unlike the others", remedy)
        return None

    def _novel(self, cells: list[str], since: int) -> int:
        seen = {cell for _, row in self._rows[since:] for cell in row}
        return len(set(cells) - seen - set(self._options.known_symbols) - {""})

    def _looks_like_header(self, at: int, sure_only: bool = False) -> bool:
        """A header's names are distinct and do not recur below, where values do."""
        (line, cells), body = self._rows[at], [row for _, row in self._rows[at + 1 :]]
        layout = self.layout(None, names=cells)
        if layout.token is None:
            names = [name for name in layout.observations([cells])[0] if name]
        else:
            names = [name for name in (layout.id_of(cells), *cells[layout.token :][:1]) if name]
        if not names or not body or len(set(names)) < len(names):
            return False
        if all(_DIGIT.search(layout.id_of(row)) for row in (cells, *body)):
            return False  # its id is like the other ids
        below = [cell for row in body for cell in row]
        novel = self._novel(names, at + 1)
        repeats = self._options.known_symbols or len(set(below)) < len(below)
        if novel == len(names) and repeats and not self._options.expects_new_tokens:
            return True
        numbers = [float(name) for name in names if name.isdecimal()]
        counts_up = len(numbers) >= 3 and numbers == [numbers[0] + n for n in range(len(numbers))]
        if (counts_up or 2 * novel > len(names)) and not sure_only:
            remedy = "Say which with --header or --no-header."
            raise self._source.error(line, "this row could be a header or a sequence", remedy)
        return False

    def layout(self, at: int | None, names: list[str] | None = None) -> TableLayout:
        """With the header in row `at`; `names` tries out a row that may turn out to be data."""
        options, line = self._options, self._rows[at or 0][0]
        header = None if at is None else self._rows[at][1]
        lookup = header or [name if len(name) > 3 else "" for name in names or []]

        def find(spec: str) -> int | None:
            matches = _named(lookup, spec)
            if len(matches) > 1 and header:
                problem = f"several columns are named {quoted(spec)}"
                raise self._source.error(line, problem, "Rename one, or give its number.")
            number = int(spec) - 1 if spec.isdecimal() and 0 < float(spec) <= self._width else None
            if (
                header
                and matches
                and number not in (None, matches[0])
                and spec == options.id_column
            ):
                self._note(at or 0, f"has a column named {spec}, which --id-column {spec} chose")
            return matches[0] if matches else number

        def column(spec: str) -> int:
            if (found := find(spec)) is None:
                remedy = suggestion(spec, header) if header else f"Choose from 1 to {self._width}."
                raise self._source.error(line, f"there is no column {quoted(spec)}", remedy)
            return found

        wide = slice(0, None)
        if options.columns is not None:
            ranges = _ranges(options.columns)
            whole = (ends for ends in ranges if all(find(end) is not None for end in ends if end))
            first, last = next(whole, ranges[0])
            wide = slice(column(first) if first else 0, column(last) + 1 if last else None)
            if wide.stop is not None and wide.stop <= wide.start:
                problem = f"column {quoted(last)} comes before {quoted(first)}"
                raise self._source.error(line, problem, "Write --columns FIRST:LAST.")
        if at:
            self._note(0, "and any others above the header were skipped as a title")
        specs = options.id_column, options.token_column, options.state_column
        id_, token, state = (None if spec is None else column(spec) for spec in specs)
        return TableLayout(
            0 if at is None else at + 1, header, id_, token, state, wide, self._notes
        )

    def _note(self, at: int, what: str) -> None:
        self._notes.append(f"{self._source.name}:{self._rows[at][0]}: this row {what}")
