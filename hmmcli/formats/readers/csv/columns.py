"""Finds the columns that the options name."""

from typing import NamedTuple
from unicodedata import normalize

from hmmcli.errors import quoted, suggestion
from hmmcli.formats.readers.options import is_position
from hmmcli.formats.readers.source import Source


class ChosenColumns(NamedTuple):
    roles: dict[str, int]  # by option, such as "id_column"
    tokens: list[int]  # in a long table
    span: slice  # in a wide table
    holes: list[int]  # places in the span that have another role, last first

    @property
    def id(self) -> int | None:
        return self.roles.get("id_column")

    def observations(self, row: list[str]) -> list[str]:
        if self.tokens:
            return [cell_at(row, column) for column in self.tokens]
        cells = row[self.span]
        for hole in self.holes:
            if hole < len(cells):
                del cells[hole]
        return cells


def cell_at(row: list[str], column: int | None) -> str:
    """Empty if there is no such column, or the row stops short of it."""
    return row[column] if column is not None and column < len(row) else ""


def columns_named(header: list[str], spec: str) -> list[int]:
    """Those with just this name; or failing that, with it in another case or spacing."""
    exact = [column for column, name in enumerate(header) if name == spec]
    if exact:
        return exact
    folded = _fold(spec)
    return [column for column, name in enumerate(header) if _fold(name) == folded]


def _fold(name: str) -> str:
    words = normalize("NFKC", name).casefold().replace("_", " ").split()
    return " ".join(words)


def named_range(header: list[str], spec: str) -> tuple[str, str] | None:
    """FIRST:LAST as names in the header, if it is. A name such as 08:00 holds a colon itself."""
    readings = [(spec[:at], spec[at + 1 :]) for at, char in enumerate(spec) if char == ":"]
    readings.append((spec, spec))
    for ends in readings:
        if all(columns_named(header, end) for end in ends if end):
            return ends
    return None


def is_range_of_positions(spec: str, width: int) -> bool:
    return all(is_position(end, width) for end in spec.split(":", 1) if end)


def find_columns(source: Source, line: int, header: list[str], width: int) -> ChosenColumns:
    """An empty `header` stands for none."""
    options = source.options
    finder = _ColumnFinder(source, line, header, width)
    start, stop = (0, None) if options.columns is None else finder.span(options.columns)
    roles = {role: finder.column(spec) for role, spec in options.roles.items()}
    tokens = [finder.column(spec) for spec in options.token_column]

    not_observed = set(roles.values())
    has_row_names = bool(header) and header[0] == ""  # as R and pandas write them
    if has_row_names and not tokens:
        roles.setdefault("id_column", 0)
        not_observed.add(0)
    while start in not_observed:
        start += 1
    holes = sorted((column - start for column in not_observed if column > start), reverse=True)
    return ChosenColumns(roles=roles, tokens=tokens, span=slice(start, stop), holes=holes)


class _ColumnFinder(NamedTuple):
    source: Source
    line: int  # for messages
    header: list[str]
    width: int

    def column(self, spec: str) -> int:
        """By name, or else by number."""
        matches = columns_named(self.header, spec)
        if len(matches) > 1:
            problem = f"several columns are named {quoted(spec)}"
            raise self.source.error(self.line, problem, "Rename one, or give its number.")
        return matches[0] if matches else self._numbered(spec)

    def _numbered(self, spec: str) -> int:
        if is_position(spec, self.width):
            return int(spec) - 1
        remedy = suggestion(spec, self.header) if self.header else f"Choose from 1 to {self.width}."
        raise self.source.error(self.line, f"there is no column {quoted(spec)}", remedy)

    def span(self, spec: str) -> tuple[int, int | None]:
        """The start and stop of FIRST:LAST, in which either may be left out."""
        names = named_range(self.header, spec)
        if names is not None:
            first, last = names
        elif ":" in spec:
            first, last = spec.split(":", 1)
        else:
            first = last = spec

        def column_of(end: str) -> int:
            # Two numbers are both names or both positions.
            if names is None and end.isdecimal():
                return self._numbered(end)
            return self.column(end)

        start = column_of(first) if first else 0
        stop = column_of(last) + 1 if last else None
        if stop is not None and stop <= start:
            problem = f"column {quoted(last)} comes before {quoted(first)}"
            raise self.source.error(self.line, problem, "Write --columns FIRST:LAST.")
        return start, stop
