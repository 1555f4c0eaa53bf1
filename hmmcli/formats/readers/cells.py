"""What the text in a table's cells means."""

import re
from collections.abc import Set
from math import isfinite

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.data.sequences import MISSING, Coded
from hmmcli.errors import quoted
from hmmcli.formats.readers.source import Source
from hmmcli.formats.spreadsheets import unguarded

NOT_AVAILABLE = "NA"  # R's empty cell
_WHOLE = re.compile(r"(-?\d+)(?:\.0+|,0)")  # as pandas writes integers in a column with a gap
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_TOO_MANY_DIGITS = 30  # to be read as an exact integer


def tidy_cell(cell: str) -> str:
    return unguarded(cell.strip())


def tidy_cells(cells: Coded) -> Coded:
    return cells.renamed(tidy_cell).composed()


def as_values(cells: Coded, known: Set[str], earlier: Set[str] = frozenset()) -> Coded:
    """With `NA` empty and `1.0` as `1`, unless they are `known` as names of their own.

    `earlier` has the values of the table's rows above these.
    """
    present = {*cells.names, *earlier}

    def value(cell: str) -> str:
        if cell in known:
            return cell
        if cell == NOT_AVAILABLE:
            return MISSING
        whole = _WHOLE.fullmatch(cell)
        if whole and (whole[1] in known or whole[1] in present):
            return whole[1]
        if cell.isdecimal() and f"{cell}.0" in known:
            return f"{cell}.0"
        return cell

    return cells.renamed(value)


def parse_number(cell: str, *, decimal_comma: bool) -> float | None:
    """Whole numbers stay exact, since times in nanoseconds have more digits than a float."""
    if cell.isdecimal() and len(cell) < _TOO_MANY_DIGITS:
        return int(cell)
    if decimal_comma:
        cell = cell.replace(",", ".")
    if not _NUMBER.fullmatch(cell):
        return None
    value = float(cell)
    return value if isfinite(value) else None


def parse_weights(source: Source, cells: Coded, lines: Ints, *, decimal_comma: bool) -> Floats:
    values = [parse_number(cell, decimal_comma=decimal_comma) for cell in cells.names]
    row = cells.first([value is None or value < 0 for value in values])
    if row is not None:
        problem = f"{quoted(cells.at(row))} cannot be a weight"
        raise source.error(lines[row], problem, "Give a number of 0 or more, such as 1.5.")
    if decimal_comma:
        _refuse_ambiguous_points(source, cells, lines)
    return np.array(values, np.float64)[cells.codes]


def _refuse_ambiguous_points(source: Source, cells: Coded, lines: Ints) -> None:
    """Where a comma marks decimals, `1.500` may be fifteen hundred."""
    with_point = [cell for cell in cells.names if "." in cell]
    if with_point and all(_THOUSANDS.fullmatch(cell) for cell in with_point):
        example = with_point[0]
        line = lines[cells.codes == cells.names.index(example)][0]
        problem = f"the point in {quoted(example)} could mark decimals or thousands"
        raise source.error(line, problem, "Write a decimal comma, or leave the point out.")


def check_filled(source: Source, cells: Coded, lines: Ints, what: str) -> None:
    row = cells.first([not cell for cell in cells.names])
    if row is not None:
        raise source.error(lines[row], f"this row has no {what}", f"Fill in the {what} column.")
