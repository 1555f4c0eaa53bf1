"""Finds the columns that the options name."""

from collections import Counter
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple
from unicodedata import normalize

from hmmcli.data.sequences import EITHER, POSITION
from hmmcli.errors import listed, quoted, suggestion
from hmmcli.formats.readers.cells import tidy_cell
from hmmcli.formats.readers.column_lists import split_columns
from hmmcli.formats.readers.csv.covariates import for_each_step, series_of
from hmmcli.formats.readers.csv.series import is_series
from hmmcli.formats.readers.options import is_position
from hmmcli.formats.readers.source import Source

Ends = tuple[str, str]  # FIRST and LAST, of which either may be empty


class ChosenColumns(NamedTuple):
    roles: dict[str, list[int]]  # by option, such as "id_column"
    tokens: list[int]  # in a long table
    steps: list[int]  # in a wide table, if they are listed
    span: slice  # in a wide table, if they are not
    holes: list[int]  # places in the span that have another role, last first
    covariates: dict[str, list[int]]  # by name: one column, or in a wide table one for each step

    @property
    def ids(self) -> list[int]:
        return self.roles.get("id_column", [])

    def observations(self, row: list[str]) -> list[str]:
        if chosen := self.tokens or self.steps:
            return [cell_at(row, column) for column in chosen]
        cells = row[self.span]
        for hole in self.holes:
            if hole < len(cells):
                del cells[hole]
        return cells


def cell_at(row: list[str], column: int) -> str:
    """Empty if the row stops short of it."""
    return row[column] if column < len(row) else ""


def joined_cells(row: list[str], columns: list[int]) -> str:
    """The row's id, or the like, from one column or several."""
    if len(columns) == 1:  # the usual case, and much quicker
        return tidy_cell(cell_at(row, columns[0]))
    return EITHER.join([tidy_cell(cell_at(row, column)) for column in columns])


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


def named_ranges(header: list[str], spec: str) -> list[Ends] | None:
    """The items of `--columns` as names in the header, if they all are. A name may hold a comma."""
    if ends := _named_range(header, spec):
        return [ends]
    ranges = [_named_range(header, item) for item in split_columns(spec)]
    named = [ends for ends in ranges if ends is not None]
    return named if len(named) == len(ranges) else None


def _named_range(header: list[str], spec: str) -> Ends | None:
    """FIRST:LAST as names in the header, if it is. A name such as 08:00 holds a colon itself."""
    readings = [(spec[:at], spec[at + 1 :]) for at, char in enumerate(spec) if char == ":"]
    readings.append((spec, spec))
    for ends in readings:
        if all(columns_named(header, end) for end in ends if end):
            return ends
    return None


def _ends(item: str) -> Ends:
    first, colon, last = item.partition(":")
    return (first, last) if colon else (item, item)


def are_positions(spec: str, width: int) -> bool:
    """Whether `--columns` has nothing but the numbers of so many columns."""
    ends = [end for item in split_columns(spec) for end in _ends(item)]
    return all(is_position(end, width) for end in ends if end)


def find_columns(source: Source, line: int, header: list[str], width: int) -> ChosenColumns:
    """An empty `header` stands for none."""
    finder = _ColumnFinder(source, line, header, width)
    single = {}
    series = {}
    for name in source.options.covariates:
        may_be_series = not source.options.token_column and not columns_named(header, name)
        if may_be_series and (found := series_of(header, name)):
            series[name] = found
        else:
            single[name] = [finder.covariate(name)]
    taken = {*chain(*single.values(), *(found.values() for found in series.values()))}
    columns = _tokens_and_roles(finder, taken)
    steps = columns.observations(header)
    if series and not steps:
        problem = f"the columns of {listed(series)} are the steps, so they cannot be a covariate"
        raise source.error(line, problem, f"For the number of the step, name {POSITION}.")
    by_step = {name: for_each_step(source, line, name, series[name], steps) for name in series}
    return columns._replace(covariates=single | by_step)


def _tokens_and_roles(finder: "_ColumnFinder", of_covariates: set[int]) -> ChosenColumns:
    options = finder.source.options
    header = finder.header
    spans = [slice(0, None)] if options.columns is None else finder.spans(options.columns)
    roles = {role: list(map(finder.column, specs)) for role, specs in options.roles.items()}
    tokens = [finder.column(spec) for spec in options.token_column]

    not_observed = {column for columns in roles.values() for column in columns} | of_covariates
    has_row_names = bool(header) and header[0] == ""  # as R and pandas write them
    names_nothing = options.columns is None and not roles
    others = [name for column, name in enumerate(header) if column not in of_covariates]
    starts_with_ids = names_nothing and 0 not in of_covariates and _is_id_then_steps(others)
    if (has_row_names or starts_with_ids) and not tokens:
        roles.setdefault("id_column", [0])
        not_observed.add(0)
    if len(spans) > 1:
        steps = finder.listed_steps(spans, not_observed)
        return ChosenColumns(
            roles=roles, tokens=tokens, steps=steps, span=slice(0), holes=[], covariates={}
        )
    start = spans[0].start
    while start in not_observed:
        start += 1
    holes = sorted((column - start for column in not_observed if column > start), reverse=True)
    span = slice(start, spans[0].stop)
    return ChosenColumns(
        roles=roles, tokens=tokens, steps=[], span=span, holes=holes, covariates={}
    )


def _is_id_then_steps(header: list[str]) -> bool:
    return bool(columns_named(header[:1], "id")) and is_series(header[1:])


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

    def covariate(self, name: str) -> int:
        """Under a header, only by name: a model keeps it, and a number could be any column."""
        if columns_named(self.header, name) or (not self.header and is_position(name, self.width)):
            return self.column(name)
        remedy = suggestion(name, self.header) if self.header else "Give the table a header."
        problem = f"there is no column for the covariate {quoted(name)}"
        raise self.source.error(self.line, problem, remedy)

    def _numbered(self, spec: str) -> int:
        if is_position(spec, self.width):
            return int(spec) - 1
        remedy = suggestion(spec, self.header) if self.header else f"Choose from 1 to {self.width}."
        raise self.source.error(self.line, f"there is no column {quoted(spec)}", remedy)

    def spans(self, spec: str) -> list[slice]:
        """One for each item of `--columns`. Its numbers are all names, or all positions."""
        if named := named_ranges(self.header, spec):
            return [self._span(ends, self.column) for ends in named]

        def column_of(end: str) -> int:
            return self._numbered(end) if end.isdecimal() else self.column(end)

        items = split_columns(spec)
        return [self._span(_ends(item), column_of) for item in items]

    def _span(self, ends: Ends, column_of: Callable[[str], int]) -> slice:
        first, last = ends
        start = column_of(first) if first else 0
        stop = column_of(last) + 1 if last else None
        if stop is not None and stop <= start:
            problem = f"column {quoted(last)} comes before {quoted(first)}"
            remedy = "Swap them; or for another order, list the columns with commas."
            raise self.source.error(self.line, problem, remedy)
        return slice(start, stop)

    def listed_steps(self, spans: list[slice], not_observed: set[int]) -> list[int]:
        """In the list's order. A range passes over the columns that have another role."""
        steps = []
        for span in spans:
            if span.stop is None:
                problem = "an item of --columns is empty, or has no last column"
                raise self.source.error(self.line, problem, "Write each as NAME or FIRST:LAST.")
            observed = [at for at in range(span.start, span.stop) if at not in not_observed]
            if not observed:
                problem = f"column {span.stop} is listed as a step, but has another role"
                raise self.source.error(self.line, problem, "Take it out of the list.")
            steps += observed
        column, count = Counter(steps).most_common(1)[0]
        if count > 1:
            problem = f"--columns repeats column {column + 1}"
            raise self.source.error(self.line, problem, "Give each column once.")
        return steps
