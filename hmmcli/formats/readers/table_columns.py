"""Finds the columns that the options name."""

from typing import NamedTuple
from unicodedata import normalize

from hmmcli.errors import quoted, suggestion
from hmmcli.formats.readers.options import ReadOptions, Source


class Columns(NamedTuple):
    roles: dict[str, int]  # by option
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
            del cells[hole : hole + 1]
        return cells


def cell_at(row: list[str], column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def _plain(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().replace("_", " ").split())


def named(header: list[str], spec: str) -> list[int]:
    exact = [at for at, name in enumerate(header) if name == spec]
    plain = _plain(spec)
    return exact or [at for at, name in enumerate(header) if _plain(name) == plain]


def is_position(spec: str, width: int) -> bool:
    return spec.isdecimal() and 0 < float(spec) <= width


def splits(spec: str) -> list[tuple[str, str]]:
    """Every way to read FIRST:LAST, since a name such as 08:00 holds a colon itself."""
    return [*((spec[:at], spec[at + 1 :]) for at, c in enumerate(spec) if c == ":"), (spec, spec)]


def by_position_only(options: ReadOptions, width: int) -> bool:
    ends = filter(None, (options.columns or "").split(":", 1))
    specs = [*options.token_column, *options.roles.values(), *ends]
    return all(is_position(spec, width) for spec in specs)


def find_columns(source: Source, line: int, header: list[str], width: int) -> Columns:
    """An empty `header` stands for none."""
    options = source.options

    def column(spec: str, by_name: bool = True) -> int:
        matches = named(header, spec) if by_name else []
        if len(matches) > 1:
            problem = f"several columns are named {quoted(spec)}"
            raise source.error(line, problem, "Rename one, or give its number.")
        if not matches and not is_position(spec, width):
            remedy = suggestion(spec, header) if header else f"Choose from 1 to {width}."
            raise source.error(line, f"there is no column {quoted(spec)}", remedy)
        return matches[0] if matches else int(spec) - 1

    start, stop = 0, None
    if options.columns is not None:
        readings = splits(options.columns)
        as_names = [ends for ends in readings if all(named(header, end) for end in ends if end)]
        first, last = (as_names or readings)[0]
        # Two numbers are both names or both positions.
        begin, end = (
            column(spec, bool(as_names) or not spec.isdecimal()) if spec else None
            for spec in (first, last)
        )
        start, stop = begin or 0, None if end is None else end + 1
        if stop is not None and stop <= start:
            problem = f"column {quoted(last)} comes before {quoted(first)}"
            raise source.error(line, problem, "Write --columns FIRST:LAST.")
    roles = {role: column(spec) for role, spec in options.roles.items()}
    tokens = [column(spec) for spec in options.token_column]
    others = set(roles.values())
    if header[:1] == [""] and not tokens:  # row names, as R and pandas write them
        roles.setdefault("id_column", 0)
        others.add(0)
    while start in others:
        start += 1
    holes = sorted((at - start for at in others if at > start), reverse=True)
    return Columns(roles, tokens, slice(start, stop), holes)
