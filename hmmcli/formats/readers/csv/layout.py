"""Works out from a table's first rows where its sequences are, or asks."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from hmmcli.errors import UserError, listed, quoted
from hmmcli.formats.readers.cells import known_cells
from hmmcli.formats.readers.column_lists import join_columns
from hmmcli.formats.readers.csv.columns import (
    ChosenColumns,
    are_positions,
    cell_at,
    columns_named,
    find_columns,
    joined_cells,
    named_ranges,
)
from hmmcli.formats.readers.csv.header import (
    MOST_TITLE_ROWS,
    after_title,
    find_header,
    header_cells,
    series_options,
    width_of,
)
from hmmcli.formats.readers.csv.rows import OpeningRow
from hmmcli.formats.readers.csv.series import is_series, longest_series
from hmmcli.formats.readers.options import ReadOptions, flag, is_position, option_value
from hmmcli.formats.readers.remembered import Remembered, recall_columns, to_remember
from hmmcli.formats.readers.source import Source

_FEWEST_ROWS_TO_SHOW_IDS = 3


class CsvLayout(NamedTuple):
    options: ReadOptions  # with those that the model remembers
    separator: str
    header: list[str]  # empty if there is none
    header_line: int  # or 0
    columns: ChosenColumns
    to_remember: Remembered
    notes: list[str]

    @property
    def has_decimal_comma(self) -> bool:
        """Spreadsheets separate cells with semicolons where a comma marks decimals."""
        return self.separator == ";"


def find_layout(source: Source, rows: list[OpeningRow], separator: str) -> CsvLayout:
    options, notes = _options_for_file(source, rows)
    source = source._replace(options=options)
    _check_options(source)
    # If no option chooses the observations, they are every column without another role.
    takes_the_rest = not options.token_column and options.columns is None
    if takes_the_rest and len(rows) > 1 and all(len(row.cells) == 1 for row in rows):
        raise _one_column_error(source, rows)

    header_row = find_header(source, rows, notes)
    if header_row is None:
        header = []
        line = rows[0].line
        body = [row.cells for row in rows]
    else:
        header = header_cells(rows, header_row)
        line = rows[header_row].line
        body = [row.cells for row in rows[header_row + 1 :]]
        if header_row > 0:
            notes.append(f"{source.name}:{rows[0].line}: the rows above the header were skipped")

    columns = find_columns(source, line, header, width_of(rows))
    for role, specs in options.roles.items():
        for spec, column in zip(specs, columns.roles[role], strict=True):
            if is_position(spec, len(header)) and column != int(spec) - 1:
                where = f"{source.name}:{line}"
                notes.append(f"{where}: {flag(role, spec)} chose the column of that name")
    if takes_the_rest and header:
        _require_series(source, line, header, body, columns)
    elif takes_the_rest:
        _require_observations(source, line, body, columns)
    return CsvLayout(
        options=options,
        separator=separator,
        header=header,
        header_line=line if header else 0,
        columns=columns,
        to_remember=_to_remember_by_name(options, header, columns),
        notes=notes,
    )


def _options_for_file(source: Source, rows: list[OpeningRow]) -> tuple[ReadOptions, list[str]]:
    """With the columns that the model remembers, and without labels meant for other files."""
    options, notes = recall_columns(source, "csv", partial(_has_remembered_column, source, rows))
    spec = options.state_column
    if options.may_be_raw and spec:
        is_named = any(columns_named(row.cells, spec) for row in rows[:MOST_TITLE_ROWS])
        if not is_named and not is_position(spec, width_of(rows)):
            options = replace(options, state_column=None)
            notes.append(f"{source.name}: there is no column {quoted(spec)}, so it has no labels")
    return options, notes


def _check_options(source: Source) -> None:
    options = source.options
    if options.token_column and options.columns is not None:
        raise UserError("--columns is for wide tables, --token-column for long", "Choose one.")
    if options.token_column:
        return
    if options.requires_labels or options.state_column:
        remedy = _long_table_remedy(options, ["id_column", "token_column", "state_column"])
        raise UserError("a wide table has no labels", remedy, source.name)
    if options.time_column:
        problem = "--time-column is for tables with a row for each event"
        raise UserError(problem, _long_table_remedy(options, ["token_column"]), source.name)


def _long_table_remedy(options: ReadOptions, needed: list[str]) -> str:
    lacking = " and ".join(flag(option) for option in needed if not options.gives(option))
    remedy = f"With a row for each event, add {lacking}"
    return f"{remedy}." if options.columns is None else f"{remedy}, and leave out --columns."


def _one_column_error(source: Source, rows: list[OpeningRow]) -> UserError:
    first = rows[0].cells[0]
    could_be_header = all(row.cells[0] != first for row in rows[1:])
    if source.options.header is not None:
        ways = "--token-column 1"
    elif could_be_header:
        named = "--token-column 1 --header" if first.isdecimal() else flag("token_column", first)
        ways = f"{named} if {quoted(first)} is its header, or else --token-column 1 --no-header"
    else:
        ways = "--token-column 1 --no-header"
    remedy = f"For one sequence down the column, add {ways}. For a token each, --columns 1."
    return source.error(rows[0].line, "each row holds a single token", remedy)


def _require_series(
    source: Source, line: int, header: list[str], body: list[list[str]], columns: ChosenColumns
) -> None:
    """Columns that no option chose are a sequence only if their names mark its steps."""
    names = columns.observations(header)
    if is_series(names):
        return
    problem = f"the columns {listed(names)} are not a series of steps"
    as_long = flag("token_column", names[0]) if len(names) == 1 else "--token-column NAME"
    if not source.options.id_column:
        as_long += " and --id-column"
    elif len({joined_cells(row, columns.ids) for row in body}) < len(body):
        problem += ", and ids repeat"
    ways = []
    if as_wide := series_options(header, body, columns):
        ways.append(f"Add {' '.join(as_wide)} if those are the steps.")
    ways.append(f"For a row an event, add {as_long}.")
    ways.append("--columns FIRST:LAST or A,B,C chooses the steps, and --columns : takes all.")
    raise source.error(line, problem, " ".join(ways))


def _require_observations(
    source: Source, line: int, body: list[list[str]], columns: ChosenColumns
) -> None:
    """Without a header, only the values can show that a row is not just a sequence."""
    if len(body) > 1 and all(len(columns.observations(row)) <= 1 for row in body):
        remedy = "For a row an event, add --token-column. For a token each, --columns :"
        raise source.error(line, "each row holds a single token", remedy)
    first_cells = {row[0] for row in body}
    if columns.roles or len(body) < _FEWEST_ROWS_TO_SHOW_IDS or len(first_cells) < len(body):
        return
    later_cells = {cell for row in body for cell in row[1:]}
    only_first = first_cells - later_cells - known_cells(first_cells, source.options.symbols)
    if len(only_first) > len(body) / 2:
        remedy = "Add --id-column 1; or if it is an observation, --columns :"
        raise source.error(line, "the first column looks like ids", remedy)


def _to_remember_by_name(
    options: ReadOptions, header: list[str], columns: ChosenColumns
) -> Remembered:
    """A model remembers names where it can. In another table, a position could be any column."""
    if not header:
        return to_remember(options, "csv")
    names: dict[str, Any] = {}
    for role in options.roles:
        role_names = tuple(cell_at(header, column) for column in columns.roles[role])
        tell_columns_apart = all(role_names) and len(set(role_names)) == len(role_names)
        names[role] = option_value(role, role_names if tell_columns_apart else ())
    steps = columns.observations(header)
    if columns.steps:
        names["columns"] = join_columns(steps) if all(steps) else None
    elif options.columns is not None and steps:
        last = "" if columns.span.stop is None else steps[-1]
        names["columns"] = f"{steps[0]}:{last}"
    if len(columns.tokens) == 1:  # several are channels, which keep the names they were given
        names["token_column"] = (cell_at(header, columns.tokens[0]),)
    remembered = to_remember(replace(options, **names), "csv")
    if remembered:
        remembered["header"] = ("true",)
    return remembered


def _has_remembered_column(source: Source, rows: list[OpeningRow], option: str, spec: str) -> bool:
    remembered = source.options.remembered
    is_channel = option == "token_column" and len(remembered[option]) > 1
    is_numbered_channel = is_channel and spec.isdecimal()
    if "header" not in remembered or is_numbered_channel:
        return are_positions(spec, width_of(rows))
    header = [] if source.options.header is False else rows[after_title(rows)].cells
    if option != "columns":
        return bool(spec and columns_named(header, spec))
    if spec.replace(":", "").replace(",", "").isdecimal() and not longest_series(header):
        return False  # a row of data may hold such numbers too
    return named_ranges(header, spec) is not None
