"""What the text in a table's cells means."""

import re
from collections.abc import Set
from math import isfinite

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.data.sequences import MISSING, Coded
from hmmcli.errors import quoted
from hmmcli.formats.readers.options import Source
from hmmcli.formats.spreadsheets import unguarded

NOT_AVAILABLE = "NA"  # R's empty cell
_WHOLE = re.compile(r"(-?\d+)(?:\.0+|,0)")  # as pandas writes integers in a column with a gap
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def tidied(cells: Coded) -> Coded:
    return cells.renamed(lambda cell: unguarded(cell.strip())).composed()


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
        if (whole := _WHOLE.fullmatch(cell)) and (whole[1] in known or whole[1] in present):
            return whole[1]
        return f"{cell}.0" if known and cell.isdecimal() and f"{cell}.0" in known else cell

    return cells.renamed(value)


def number(cell: str, decimal_comma: bool) -> float | None:
    """Whole numbers stay exact, since times in nanoseconds have more digits than a float."""
    if cell.isdecimal() and len(cell) < 30:
        return int(cell)
    cell = cell.replace(",", ".") if decimal_comma else cell
    return float(cell) if _NUMBER.fullmatch(cell) and isfinite(float(cell)) else None


def weights_of(source: Source, cells: Coded, lines: Ints, decimal_comma: bool) -> Floats:
    values = [number(cell, decimal_comma) for cell in cells.names]
    if (at := cells.first([value is None or value < 0 for value in values])) is not None:
        problem = f"{quoted(cells.at(at))} cannot be a weight"
        raise source.error(lines[at], problem, "Give a number of 0 or more, such as 1.5.")
    pointed = [cell for cell in cells.names if "." in cell]
    if decimal_comma and pointed and all(map(_THOUSANDS.fullmatch, pointed)):
        line = lines[cells.codes == cells.names.index(pointed[0])][0]
        problem = f"the point in {quoted(pointed[0])} could mark decimals or thousands"
        raise source.error(line, problem, "Write a decimal comma, or leave the point out.")
    return np.array(values, np.float64)[cells.codes]


def check_filled(source: Source, cells: Coded, lines: Ints, what: str) -> None:
    if (at := cells.first([not cell for cell in cells.names])) is not None:
        raise source.error(lines[at], f"this row has no {what}", f"Fill in the {what} column.")
