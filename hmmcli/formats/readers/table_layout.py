"""Works out from a table's first rows where its sequences are, or asks."""

from dataclasses import replace
from typing import NamedTuple

from hmmcli.errors import UserError, listed, quoted
from hmmcli.formats.readers.options import ReadOptions, Source, flag
from hmmcli.formats.readers.remembered import recalled, to_remember
from hmmcli.formats.readers.series import is_series, longest_series
from hmmcli.formats.readers.table_columns import (
    Columns,
    cell_at,
    find_columns,
    is_position,
    named,
    splits,
)
from hmmcli.formats.readers.table_header import (
    MOST_TITLE_ROWS,
    after_title,
    find_header,
    header_cells,
    series_options,
    width_of,
)
from hmmcli.formats.readers.table_rows import Row


class Layout(NamedTuple):
    options: ReadOptions  # with those that the model remembers
    separator: str
    header: list[str]  # empty if there is none
    header_line: int  # or 0
    columns: Columns
    to_remember: dict[str, tuple[str, ...]]
    notes: list[str]


def find_layout(source: Source, rows: list[Row], separator: str) -> Layout:
    options, notes = recalled(source, "csv", lambda *option: _has(source, rows, *option))
    if options.may_be_raw and (spec := options.state_column):
        openers = (row.cells for row in rows[:MOST_TITLE_ROWS])
        if not is_position(spec, width_of(rows)) and not any(named(row, spec) for row in openers):
            options = replace(options, state_column=None)
            notes.append(f"{source.name}: there is no column {quoted(spec)}, so it has no labels")
    source = source._replace(options=options)
    _check_options(source)
    takes_the_rest = not options.token_column and options.columns is None
    if takes_the_rest and len(rows) > 1 and all(len(row.cells) == 1 for row in rows):
        raise _one_column(source, rows)
    at = find_header(source, rows, notes)
    header, line = ([], rows[0].line) if at is None else (header_cells(rows, at), rows[at].line)
    columns = find_columns(source, line, header, width_of(rows))
    if at:
        notes.append(f"{source.name}:{rows[0].line}: the rows above the header were skipped")
    for role, spec in options.roles.items():
        if is_position(spec, len(header)) and columns.roles[role] != int(spec) - 1:
            notes.append(f"{source.name}:{line}: {flag(role, spec)} chose the column of that name")
    body = [row.cells for row in rows[0 if at is None else at + 1 :]]
    if takes_the_rest and header:
        _require_series(source, line, header, body, columns)
    elif takes_the_rest:
        _require_observations(source, line, body, columns)
    stored = _by_name(options, header, columns)
    return Layout(options, separator, header, line if header else 0, columns, stored, notes)


def _check_options(source: Source) -> None:
    options = source.options
    if options.token_column and options.columns is not None:
        raise UserError("--columns is for wide tables, --token-column for long", "Choose one.")
    if options.token_column:
        return
    if options.requires_labels or options.state_column:
        remedy = "Use a row for each event, with --id-column, --token-column and --state-column."
        raise UserError("a wide table has no labels", remedy, source.name)
    if options.time_column:
        problem = "--time-column is for tables with a row for each event"
        raise UserError(problem, "Name the events' column with --token-column.", source.name)


def _one_column(source: Source, rows: list[Row]) -> UserError:
    first = rows[0].cells[0]
    by_name, by_number = flag("token_column", first), "--token-column 1 --no-header"
    if first.isdecimal():
        by_name = "--token-column 1 --header"
    ways = f"{by_name} if {quoted(first)} is its header, or else {by_number}"
    if any(row.cells[0] == first for row in rows[1:]):
        ways = by_number
    remedy = f"For one sequence down the column, add {ways}. For a token each, --columns 1."
    return source.error(rows[0].line, "each row holds a single token", remedy)


def _require_series(
    source: Source, line: int, header: list[str], body: list[list[str]], columns: Columns
) -> None:
    names = columns.observations(header)
    if is_series(names):
        return
    ids = {cell_at(row, columns.id) for row in body}
    chosen = series_options(header, body, columns)
    ways = [f"Add {' '.join(chosen)} if those are the steps."] if chosen else []
    event = flag("token_column", names[0]) if len(names) == 1 else "--token-column NAME"
    ways.append(f"For a row an event, add {event}{' and --id-column' * (columns.id is None)}.")
    ways.append("--columns FIRST:LAST chooses a sequence's columns, and --columns : takes all.")
    problem = f"the columns {listed(names)} are not a series of steps"
    if columns.id is not None and len(ids) < len(body):
        problem += ", and ids repeat"
    raise source.error(line, problem, " ".join(ways))


def _require_observations(
    source: Source, line: int, body: list[list[str]], columns: Columns
) -> None:
    """Without a header, only the values can show that a row is not just a sequence."""
    if len(body) > 1 and all(len(columns.observations(row)) <= 1 for row in body):
        remedy = "For a row an event, add --token-column. For a token each, --columns :"
        raise source.error(line, "each row holds a single token", remedy)
    firsts = {row[0] for row in body}
    if columns.roles or len(body) < 3 or len(firsts) < len(body):
        return
    own = firsts - {cell for row in body for cell in row[1:]} - source.options.symbols
    if 2 * len(own) > len(body):
        remedy = "Add --id-column 1; or if it is an observation, --columns :"
        raise source.error(line, "the first column looks like ids", remedy)


def _by_name(
    options: ReadOptions, header: list[str], columns: Columns
) -> dict[str, tuple[str, ...]]:
    """For a model to remember. In another table, a position could be any column."""
    if not header:
        return to_remember(options, "csv")
    names = {role: cell_at(header, columns.roles[role]) or None for role in options.roles}
    if options.columns is not None and (steps := columns.observations(header)):
        names["columns"] = f"{steps[0]}:{'' if columns.span.stop is None else steps[-1]}"
    if len(columns.tokens) == 1:  # several are channels, which keep the names they were given
        options = replace(options, token_column=(cell_at(header, columns.tokens[0]),))
    stored = to_remember(replace(options, **names), "csv")  # type: ignore[arg-type]
    return stored and stored | {"header": ("true",)}


def _has(source: Source, rows: list[Row], option: str, spec: str) -> bool:
    """Whether the table has a column that the model remembers."""
    width, stored = width_of(rows), source.options.remembered
    if "header" not in stored or (len(stored[option]) > 1 and spec.isdecimal()):
        return all(is_position(end, width) for end in spec.split(":", 1) if end)
    header = [] if source.options.header is False else rows[after_title(rows)].cells
    if option != "columns":
        return bool(spec and named(header, spec))
    # A row of data may hold two such numbers too.
    has_steps = not spec.replace(":", "").isdecimal() or bool(longest_series(header))
    return has_steps and any(all(named(header, e) for e in ends if e) for ends in splits(spec))
