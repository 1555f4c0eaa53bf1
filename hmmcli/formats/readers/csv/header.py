"""Decides which of a table's first rows is its header, or asks."""

from contextlib import suppress
from enum import Enum, auto

from hmmcli.data.sequences import EITHER
from hmmcli.errors import UserError, listed
from hmmcli.formats.readers.cells import NOT_AVAILABLE, known_cells
from hmmcli.formats.readers.csv.columns import (
    ChosenColumns,
    are_positions,
    cell_at,
    find_columns,
    joined_cells,
)
from hmmcli.formats.readers.csv.rows import OpeningRow
from hmmcli.formats.readers.csv.series import (
    NUMBER,
    counts_up,
    is_series,
    is_unlike_data,
    longest_series,
    shape,
)
from hmmcli.formats.readers.options import ReadOptions, flag, is_position
from hmmcli.formats.readers.source import Source

MOST_TITLE_ROWS = 20
_MOST_TITLE_CELLS = 2
_ROWS_FOR_USUAL_WIDTH = 100
_BLANKS = ("", NOT_AVAILABLE)


class _Verdict(Enum):
    HEADER = auto()
    DATA = auto()
    UNSURE = auto()


def width_of(rows: list[OpeningRow]) -> int:
    return max(row.size for row in rows)


def header_cells(rows: list[OpeningRow], at: int) -> list[str]:
    """A row as a header. R leaves out the cell above its row names, so that is put back."""
    header = rows[at]
    below = rows[at + 1 :]
    is_one_short = all(row.size == header.size + 1 for row in below)
    if is_one_short and any(len(row.cells) == row.size for row in below):
        return ["", *header.cells]
    return header.cells


def after_title(rows: list[OpeningRow]) -> int:
    """A title has a cell or two, and is at most half as wide as the table under it."""
    widths = [len(row.cells) for row in rows[:_ROWS_FOR_USUAL_WIDTH]]
    usual_width = sorted(widths)[len(widths) // 2]
    widest_title = min(usual_width / 2, _MOST_TITLE_CELLS)
    return next(at for at, width in enumerate(widths) if width > widest_title)


def find_header(source: Source, rows: list[OpeningRow], notes: list[str]) -> int | None:
    """The header's index among the rows, or None if they are all data. A guess adds a note."""
    options = source.options
    if options.header is False:
        return None
    if _names_a_column(options, width_of(rows)):
        return _row_with_the_names(source, rows)
    if options.header:
        return after_title(rows)
    at = _guess_header(source, rows)
    if at is not None:
        where = f"{source.name}:{rows[at].line}"
        notes.append(f"{where}: this row was read as the header (--no-header if it is data)")
    return at


def _names_a_column(options: ReadOptions, width: int) -> bool:
    """Whether some option gives a column otherwise than by its position."""
    if options.columns and not are_positions(options.columns, width):
        return True
    return not all(
        is_position(spec, width) for spec in (*options.column_specs, *options.covariates)
    )


def _row_with_the_names(source: Source, rows: list[OpeningRow]) -> int:
    width = width_of(rows)
    for at, row in enumerate(rows[:MOST_TITLE_ROWS]):
        with suppress(UserError):
            find_columns(source, row.line, header_cells(rows, at), width)
            return at
    return after_title(rows)  # finding the columns there will say which is absent


def _guess_header(source: Source, rows: list[OpeningRow]) -> int | None:
    columns = find_columns(source, rows[0].line, header=[], width=width_of(rows))

    def judge(at: int) -> _Verdict:
        return _judge_row(source.options, rows, at, columns)

    first = after_title(rows)
    has_title = first > 0
    if has_title and any(columns.observations(rows[0].cells)) and judge(0) is _Verdict.DATA:
        return None  # it is no title, but a short sequence
    verdict = judge(first)
    if verdict is _Verdict.HEADER:
        return first
    if verdict is _Verdict.DATA:
        if not has_title:
            return None
        problem = f"this row is unlike the others: {listed(rows[0].cells)}"
        raise source.error(rows[0].line, problem, "Remove a title; or for data, use --no-header.")
    rows_under_second = rows[first + 2 :]
    if len(rows_under_second) > 1 and judge(first + 1) is _Verdict.HEADER:
        remedy = "Choose the columns by name, or use --header if the first is the header."
        raise source.error(rows[first].line, "two rows look like headers", remedy)
    raise _header_or_data_error(source, rows, first)


def _header_or_data_error(source: Source, rows: list[OpeningRow], at: int) -> UserError:
    row = rows[at]
    remedy = "Add --header or --no-header."
    if not source.options.token_column and source.options.columns is None:
        header = header_cells(rows, at)
        columns = find_columns(source, row.line, header, width_of(rows))
        if not is_series(columns.observations(header)):  # so --header alone would not do
            body = [below.cells for below in rows[at + 1 :]]
            steps = " ".join(series_options(header, body, columns)) or "--columns :"
            remedy = (
                f"For a header, add --header {steps} (if those are the steps). "
                "For data, --no-header."
            )
    problem = f"this row could be a header or data: {listed(row.cells)}"
    return source.error(row.line, problem, remedy)


def series_options(header: list[str], body: list[list[str]], columns: ChosenColumns) -> list[str]:
    """The options that choose the header's longest series, and the ids if they come first."""
    names = columns.observations(header)
    series = longest_series(names)
    if not series:
        return []
    steps = flag("columns", f"{series[0]}:{series[-1]}")
    first_is_spare = names[0] == header[0] and header[0] != series[0]
    first_is_unique = len({row[0] for row in body}) == len(body)
    if not columns.ids and first_is_spare and first_is_unique:
        return [flag("id_column", header[0]), steps]
    return [steps]


def _judge_row(
    options: ReadOptions, rows: list[OpeningRow], at: int, columns: ChosenColumns
) -> _Verdict:
    """A header's names are distinct, and either do not recur as values or count up."""
    row = rows[at].cells
    below = [each.cells for each in rows[at + 1 :]]
    cells = _tokens_and_label(row, columns)
    names = [cell for cell in cells if cell not in _BLANKS]
    values = _known_values(options, row, below, columns)
    recurring = sum(name in values for name in names)
    are_distinct = bool(names) and len(set(names)) == len(names)
    series = longest_series(row if columns.tokens or len(names) == 1 else names)
    if set(series).isdisjoint(names):
        series = []
    is_counting = counts_up(series) and len(series) >= len(names) - 1

    if are_distinct and (is_counting or not recurring):
        if _names_other_columns(header_cells(rows, at), below, columns):
            return _Verdict.HEADER
        if is_unlike_data(series) and not recurring and (below or shape(series[0]) != NUMBER):
            return _Verdict.UNSURE if options.expects_new_tokens else _Verdict.HEADER
    if not below:
        return _Verdict.DATA
    if is_counting and len(series) >= len(names):
        return _Verdict.UNSURE
    id_shape = shape(joined_cells(row, columns.ids))
    if NUMBER in id_shape and id_shape == shape(joined_cells(below[0], columns.ids)):
        return _Verdict.DATA  # its id is like the next row's
    if columns.tokens and _names_categories(row, below):
        return _Verdict.UNSURE
    names_every_column = len(names) == len(cells) and max(map(len, below)) <= len(row) + 1
    if recurring == len(names) or (recurring and not (are_distinct and names_every_column)):
        return _Verdict.DATA
    return _Verdict.UNSURE


def _tokens_and_label(row: list[str], columns: ChosenColumns) -> list[str]:
    cells = columns.observations(row)
    if "state_column" in columns.roles:
        cells.append(joined_cells(row, columns.roles["state_column"]))
    return cells


def _known_values(
    options: ReadOptions, row: list[str], below: list[list[str]], columns: ChosenColumns
) -> set[str]:
    """The tokens and labels of the rows below, and those that the model has."""
    values = {cell for cells in below for cell in _tokens_and_label(cells, columns)}
    values |= known_cells(row, options.symbols | options.states)
    if options.channel_names:
        values |= {cell for cell in row if options.symbols.issuperset(cell.split(EITHER))}
    return values


def _names_categories(row: list[str], below: list[list[str]]) -> bool:
    """Whether it has a word of its own above a column whose values repeat."""
    for column, name in enumerate(row):
        values = {cell_at(cells, column) for cells in below}
        if name.isalpha() and name not in values and len(values) <= len(below) / 2:
            return True
    return False


def _names_other_columns(header: list[str], below: list[list[str]], columns: ChosenColumns) -> bool:
    """Whether it has `id`, a blank above row names, or a word above a column of numbers."""
    if any(cell_at(header, column) in ("id", "ID", "Id") for column in columns.ids or [0]):
        return True
    if len(below) < 2:
        return False
    row_names = {row[0] for row in below} - {""}
    if not header[0] and all(header[1:]) and len(row_names) == len(below):
        return True
    observed = set(columns.observations([str(column) for column in range(len(header))]))
    for column, name in enumerate(header):
        if str(column) in observed or name in _BLANKS or _has_digit(name):
            continue
        if all(_has_digit(cell_at(row, column)) for row in below):
            return True
    return False


def _has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))
