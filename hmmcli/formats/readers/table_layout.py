"""Works out from a table's first rows where its header and its sequences are."""

from collections import Counter
from typing import NamedTuple
from unicodedata import normalize

from hmmcli.errors import listed, quoted, suggestion
from hmmcli.formats.readers.options import Source

Row = tuple[int, list[str]]  # its line, and its cells without spaces or trailing empty ones
_MOST_TITLE_ROWS = 20


class TableLayout(NamedTuple):
    skipped: int  # rows before the data
    header: list[str] | None
    id: int | None
    token: int | None  # in a long table
    state: int | None
    wide: slice  # in a wide table; the id column may lie inside
    notes: list[str]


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
    at = finder.header_row()
    layout = finder.layout(at)
    if layout.token is None and source.options.columns is None:
        finder.check_all_are_sequences(layout)
    return layout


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
        filled = [sum(map(bool, cells)) for _, cells in rows[: 5 * _MOST_TITLE_ROWS]]
        usual = sorted(filled)[len(filled) // 2]
        first = next(at for at, count in enumerate(filled) if count >= min(usual, 3))
        if names:
            for at, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
                if all(_named(cells, name) for name in names):
                    return at
            return first  # resolving the names will say which is absent
        if options.header or self._looks_like_header(first):
            if options.header is None:
                self._note(first, "was read as the header (--no-header if it is data)")
            return first
        if first and self._novel(rows[0][1], first) == filled[0] and " " in rows[0][1][0]:
            remedy = "Remove it if it is a title, or use --no-header if it is data."
            raise self._source.error(rows[0][0], "this row is unlike the others", remedy)
        return None

    def _novel(self, cells: list[str], since: int) -> int:
        seen = {cell for _, row in self._rows[since:] for cell in row}
        return len(set(cells) - seen - set(self._options.known_symbols) - {""})

    def _looks_like_header(self, at: int) -> bool:
        line, cells = self._rows[at]
        layout = self.layout(None, names=cells)
        if layout.token is None:
            columns = [c for c in range(len(cells))[layout.wide] if c != layout.id]
        else:
            columns = [c for c in (layout.id, layout.token) if c is not None and c < len(cells)]
        names = [cells[column] for column in columns if cells[column]]
        below = [cell for _, row in self._rows[at + 1 :] for cell in row]
        if not names or not below or len(set(names)) < len(names):
            return False
        novel = self._novel(names, at + 1)
        repeats = self._options.known_symbols or len(set(below)) < len(below)
        if novel == len(names) and repeats:
            return True
        numbers = [float(name) for name in names if name.isdecimal()]
        counts_up = len(numbers) >= 3 and numbers == [numbers[0] + n for n in range(len(numbers))]
        if counts_up or 2 * novel > len(names):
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

    def check_all_are_sequences(self, layout: TableLayout) -> None:
        """Refuses ids and covariates, which give themselves away by having values of their own."""
        body = [cells for _, cells in self._rows[layout.skipped :]]
        line, known = self._rows[max(layout.skipped - 1, 0)][0], self._options.known_symbols
        columns = [at for at in range(self._width) if at != layout.id]
        values: dict[int, list[str]] = {at: [] for at in columns}
        for cells in body:
            for at, cell in enumerate(cells):
                if cell and at != layout.id:
                    values[at].append(cell)
        spread = Counter(value for column in values.values() for value in set(column))
        spread.update(known * 2)

        def title(at: int) -> str:
            return ((layout.header or [])[at : at + 1] and (layout.header or [])[at]) or str(at + 1)

        first = values.get(0, [])
        own = sum(spread[value] == 1 for value in first)
        unique = len(set(first)) == len(first) and own > len(first) / 2
        if layout.id is None and (
            _plain(title(0)) == "id" or (unique and (len(first) > 2 or (first and layout.header)))
        ):
            problem = f"column {quoted(title(0))} looks like ids, not observations"
            remedy = f"Use --id-column {title(0)}, and --columns FIRST:LAST for the sequence."
            raise self._source.error(line, problem, remedy)
        group = _largest_group({at: set(column) for at, column in values.items() if column})
        strays = [at for at in columns if values[at] and at not in group]
        if strays and len(body) > 2 and not all(set(values[at]) <= set(known) for at in strays):
            problem = f"the values in {listed(map(title, strays), 4)} are unlike the other columns'"
            remedy = (
                f"Say where the sequence is: --columns {title(min(group))}:{title(max(group))}. "
                "If each row is one event, use --id-column and --token-column."
            )
            raise self._source.error(line, problem, remedy)


def _largest_group(values: dict[int, set[str]]) -> list[int]:
    """The largest set of columns that are linked by sharing values."""
    groups: list[tuple[list[int], set[str]]] = []
    for at, seen in values.items():
        linked = [group for group in groups if not seen.isdisjoint(group[1])]
        columns, pooled = linked[0] if linked else ([], set())
        for others in [*linked[1:], ([at], seen)]:
            columns += others[0]
            pooled |= others[1]
        groups = [group for group in groups if not any(group is old for old in linked)]
        groups.append((columns, pooled))
    return max((columns for columns, _ in reversed(groups)), key=len, default=[])
