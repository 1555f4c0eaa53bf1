"""What the text in a table's cells means."""

import re
from collections.abc import Iterable, Set
from decimal import Decimal

import numpy as np

from hmmcli.alphabets.numerals import DECIMAL, with_ambiguous_point
from hmmcli.arrays import Floats, Ints
from hmmcli.data.sequences import MISSING, Coded
from hmmcli.errors import quoted
from hmmcli.formats.readers.source import Source
from hmmcli.formats.spreadsheets import unguarded

NOT_AVAILABLE = "NA"  # R's empty cell
_WHOLE = re.compile(r"(-?\d+)(?:\.0+|,0)")  # as pandas writes integers in a column with a gap
_SCIENTIFIC = re.compile(r"-?\d\.(\d+)[eE][+-]\d+")  # as NumPy and MATLAB write every number
_EXACT_UP_TO = 2**53  # a float holds every whole number up to this


def tidy_cell(cell: str) -> str:
    return unguarded(cell.strip())


def tidy_cells(cells: Coded) -> Coded:
    return cells.renamed(tidy_cell).composed()


def as_values(cells: Coded, known: Set[str], earlier: Set[str] = frozenset()) -> Coded:
    """With `NA` empty, and `1.0` and `1.0e+00` as `1`, unless they are `known` as names.

    `earlier` has the values of the table's rows above these.
    """
    cells = cells.renamed(lambda cell: cell if cell in known else _plain_number(cell))
    present = {*cells.names, *earlier}
    return cells.renamed(lambda cell: _value(cell, known, present))


def as_covariate(cells: Coded) -> Coded:
    """With `NA` empty."""
    return cells.renamed(lambda cell: MISSING if cell == NOT_AVAILABLE else _plain_number(cell))


def known_cells(cells: Iterable[str], known: Set[str]) -> set[str]:
    """Those that are `known`, as they stand or as another spelling of a number."""
    return {
        cell
        for cell in cells
        if cell in known or _value(_plain_number(cell), known, present=frozenset()) in known
    }


def _value(cell: str, known: Set[str], present: Set[str]) -> str:
    if cell in known:
        return cell
    if cell == NOT_AVAILABLE:
        return MISSING
    whole = _WHOLE.fullmatch(cell)
    if whole and (whole[1] in known or whole[1] in present):
        return whole[1]
    if cell.removeprefix("-").isdecimal() and f"{cell}.0" in known:
        return f"{cell}.0"
    return cell


def _plain_number(cell: str) -> str:
    """`2.500e+00` as `2.5`, provided that no digit is lost."""
    scientific = _SCIENTIFIC.fullmatch(cell)
    if scientific is None:
        return cell
    number = float(cell)
    if f"{number:.{len(scientific[1])}e}" != cell.lower():
        return cell
    return repr(number).removesuffix(".0")


def numerals(cells: Coded, *, decimal_comma: bool) -> list[str | None]:
    """Each name as `float` and `Decimal` take it, or None if it is no number."""
    names = [name.replace(",", ".") for name in cells.names] if decimal_comma else cells.names
    return [name if name.isdecimal() or DECIMAL.fullmatch(name) else None for name in names]


def parse_weights(source: Source, cells: Coded, lines: Ints, *, decimal_comma: bool) -> Floats:
    written = [numeral or "nan" for numeral in numerals(cells, decimal_comma=decimal_comma)]
    weights = np.array(list(map(float, written)))
    row = cells.first(~np.isfinite(weights) | (weights < 0))
    if row is not None:
        problem = f"{quoted(cells.at(row))} cannot be a weight"
        raise source.error(lines[row], problem, "Give a number of 0 or more, such as 1.5.")
    is_rounded = np.zeros(len(weights), bool)
    for at in np.flatnonzero((weights == 0) | (weights >= _EXACT_UP_TO)).tolist():
        weight = float(weights[at])
        is_rounded[at] = Decimal(written[at]) not in (Decimal(weight), Decimal(repr(weight)))
    row = cells.first(is_rounded)
    if row is not None:
        problem = f"the weight {quoted(cells.at(row))} would be rounded"
        raise source.error(lines[row], problem, "Scale the weights, and keep 15 digits or fewer.")
    if decimal_comma:
        refuse_ambiguous_points(source, cells, lines)
    return weights[cells.codes]


def refuse_ambiguous_points(source: Source, cells: Coded, lines: Ints) -> None:
    """Where a comma marks decimals, `1.500` may be fifteen hundred."""
    example = with_ambiguous_point(cells.names)
    if example is not None:
        line = lines[cells.codes == cells.names.index(example)][0]
        problem = f"the point in {quoted(example)} could mark decimals or thousands"
        raise source.error(line, problem, "Write a decimal comma, or leave the point out.")


def check_filled(source: Source, cells: Coded, lines: Ints, what: str) -> None:
    row = cells.first([not cell for cell in cells.names])
    if row is not None:
        raise source.error(lines[row], f"this row has no {what}", f"Fill in the {what} column.")
