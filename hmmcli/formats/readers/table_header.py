"""Decides which of a table's first rows is its header, or asks."""

from contextlib import suppress

from hmmcli.errors import UserError, listed
from hmmcli.formats.readers.cells import NOT_AVAILABLE
from hmmcli.formats.readers.options import Source, flag
from hmmcli.formats.readers.series import (
    counts_up,
    is_series,
    is_unlike_data,
    longest_series,
    shape,
)
from hmmcli.formats.readers.table_columns import Columns, by_position_only, cell_at, find_columns
from hmmcli.formats.readers.table_rows import Row

MOST_TITLE_ROWS = 20


def width_of(rows: list[Row]) -> int:
    return max(row.size for row in rows)


def header_cells(rows: list[Row], at: int) -> list[str]:
    """R leaves out the cell above its row names."""
    header, below = rows[at], rows[at + 1 :]
    is_short = all(row.size == header.size + 1 for row in below)
    is_short = is_short and any(len(row.cells) == row.size for row in below)
    return [""] * is_short + header.cells


def after_title(rows: list[Row]) -> int:
    """A title has a cell or two, and is at most half as wide as the table under it."""
    widths = [len(row.cells) for row in rows[: 5 * MOST_TITLE_ROWS]]
    usual = sorted(widths)[len(widths) // 2]
    return next(at for at, width in enumerate(widths) if width > min(usual / 2, 2))


def find_header(source: Source, rows: list[Row], notes: list[str]) -> int | None:
    options, width, first = source.options, width_of(rows), after_title(rows)
    if options.header is False:
        return None
    if not by_position_only(options, width):
        for at, row in enumerate(rows[:MOST_TITLE_ROWS]):
            with suppress(UserError):
                find_columns(source, row.line, header_cells(rows, at), width)
                return at
        return first  # finding the columns there will say which is absent
    if options.header:
        return first
    columns = find_columns(source, rows[0].line, [], width)
    opens_with_tokens = first and any(columns.observations(rows[0].cells))
    if opens_with_tokens and _is_header(source, rows, 0, columns) is False:
        return None
    verdict, row = _is_header(source, rows, first, columns), rows[first]
    if verdict:
        where = f"{source.name}:{row.line}"
        notes.append(f"{where}: this row was read as the header (--no-header if it is data)")
        return first
    if verdict is False and first:
        problem = f"this row is unlike the others: {listed(rows[0].cells)}"
        raise source.error(rows[0].line, problem, "Remove a title; or for data, use --no-header.")
    if verdict is False:
        return None
    if len(rows) > first + 3 and _is_header(source, rows, first + 1, columns):
        remedy = "Choose the columns by name, or use --header if the first is the header."
        raise source.error(row.line, "two rows look like headers", remedy)
    problem = f"this row could be a header or data: {listed(row.cells)}"
    as_header, header = ["--header"], header_cells(rows, first)
    if not options.token_column and options.columns is None:
        columns = find_columns(source, row.line, header, width)
        if not is_series(columns.observations(header)):
            body = [row.cells for row in rows[first + 1 :]]
            as_header += series_options(header, body, columns) or ["--columns :"]
    remedy = (
        f"For a header, add {' '.join(as_header)} (if those are the steps). For data, --no-header."
    )
    raise source.error(
        row.line, problem, remedy if as_header[1:] else "Add --header or --no-header."
    )


def series_options(header: list[str], body: list[list[str]], columns: Columns) -> list[str]:
    """The options that choose the header's longest series, and the ids if they come first."""
    names, firsts = columns.observations(header), {row[0] for row in body}
    if not (series := longest_series(names)):
        return []
    has_ids = columns.id is None and len(firsts) == len(body) and names[0] == header[0] != series[0]
    return [flag("id_column", header[0])] * has_ids + [flag("columns", f"{series[0]}:{series[-1]}")]


def _is_header(source: Source, rows: list[Row], at: int, columns: Columns) -> bool | None:
    """None if it could be either."""
    options, row, below = source.options, rows[at], [row.cells for row in rows[at + 1 :]]
    state = [columns.roles["state_column"]] if "state_column" in columns.roles else []

    def used(cells: list[str]) -> list[str]:
        return columns.observations(cells) + [cell_at(cells, column) for column in state]

    values = {cell for cells in below for cell in used(cells)} | options.symbols | options.states
    if options.channel_names:
        values |= {cell for cell in row.cells if options.symbols.issuperset(cell.split("|"))}
    cells = used(row.cells)
    names = [cell for cell in cells if cell not in ("", NOT_AVAILABLE)]
    recurring = sum(name in values for name in names)
    series = longest_series(row.cells if columns.tokens or len(names) == 1 else names)
    series = [] if set(series).isdisjoint(names) else series
    counting = counts_up(series) and len(series) >= len(names) - 1
    could_name = len(set(names)) == len(names) and bool(names)
    if could_name and (counting or not recurring):
        if _names_other_columns(header_cells(rows, at), below, columns):
            return True
        if is_unlike_data(series) and not recurring and (below or shape(series[0]) != "\0"):
            return None if options.expects_new_tokens else True
    if not below:
        return False
    if counting and len(series) >= len(names):
        return None
    is_complete = len(names) == len(cells) and max(map(len, below)) <= len(row.cells) + 1
    id_shape = shape(cell_at(row.cells, columns.id))
    like_other_ids = "\0" in id_shape and id_shape == shape(cell_at(below[0], columns.id))
    if like_other_ids:
        return False
    if columns.tokens and _names_categories(row.cells, below):
        return None
    if recurring == len(names) or (recurring and not (could_name and is_complete)):
        return False
    return None


def _names_categories(cells: list[str], below: list[list[str]]) -> bool:
    """Whether it has a word of its own above a column whose values repeat."""
    for at, name in enumerate(cells):
        values = {cell_at(row, at) for row in below}
        if name.isalpha() and name not in values and 2 * len(values) <= len(below):
            return True
    return False


def _names_other_columns(header: list[str], below: list[list[str]], columns: Columns) -> bool:
    """Whether it has `id`, a blank above row names, or a word above a column of numbers."""
    if header[columns.id or 0 :][:1] in (["id"], ["ID"], ["Id"]):
        return True
    if len(below) < 2:
        return False
    if not header[0] and all(header[1:]) and len({row[0] for row in below} - {""}) == len(below):
        return True
    numbers = [str(at) for at in range(len(header))]
    observed = set(columns.observations(numbers))
    return any(
        all(any(map(str.isdecimal, cell_at(row, at))) for row in below)
        for at, name in enumerate(header)
        if str(at) not in observed
        and name not in ("", NOT_AVAILABLE)
        and not any(map(str.isdecimal, name))
    )
