"""A fragment for `\\input`, in which all that we write ourselves compiles under pdflatex."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len

from hmmcli.display.tables import Cell, Grid, Name, unshortened
from hmmcli.text import visible

OPENING = (
    "% Needs \\usepackage{booktabs,longtable}.\n"
    "% For Chinese, compile with xelatex and add \\usepackage{ctex}.\n\n"
)
_LINE_WIDTH = 72  # in digits: about the text of an article
_DIGIT_WIDTH = 0.5  # em
_LONGEST_UNBROKEN = 40  # rows; a longer table runs over pages

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi "
    "πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi χchi ψpsi ωomega "
    "ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"
)
_SIGNS = "→rightarrow ←leftarrow ·cdot ×times ±pm ≤leq ≥geq ≠neq ≈approx ∞infty"
_COMMANDS = str.maketrans(
    {
        **{entry[0]: f"$\\{entry[1:]}$" for entry in f"{_GREEK} {_SIGNS}".split()},
        **{char: f"\\{char}" for char in "$%&#_{}"},
        # After the end of a row, a bare [ or * would be read as its option.
        **{char: f"{{{char}}}" for char in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",  # the default roman font has no straight quote
        "–": r"\textendash{}",
        "…": r"\ldots{}",
        "−": "$-$",
        "²": "$^2$",
        "▇": r"\rule{0.3em}{1ex}",
    }
)
_LIGATURE = re.compile(r"([-,])(?=\1)")  # -- is a dash, and ,, a quotation mark
_LOST_SPACE = re.compile(r"^ |(?<= ) ")
_NUMBER = re.compile(r"(-?)(inf|\d[\d,.]*)(?:e([-+]\d+))?")
_OVER = " / "  # between a count and its total


def escaped(text: str) -> str:
    text = visible(text).translate(_COMMANDS)
    return _LOST_SPACE.sub("~", _LIGATURE.sub(r"\1{}", text))


def heading(text: str) -> str:
    return rf"\subsubsection*{{{escaped(text)}}}"


def paragraph(text: str) -> str:
    return rf"\noindent {escaped(text)}"


def tables(grid: Grid) -> Iterator[str]:
    """A table that is too wide for the page comes in parts, as on a terminal."""
    in_full = replace(
        grid,
        headers=[unshortened(cell) for cell in grid.headers],
        rows=[[unshortened(cell) for cell in row] for row in grid.rows],
    )
    parts, widths = in_full.fitted(_LINE_WIDTH)
    for columns in parts:
        alignment = "".join(_alignment(in_full, at, widths[at]) for at in columns)
        title = grid.title if columns is parts[0] else ""
        yield "\n".join(_table(grid, columns, alignment, title))


def _alignment(grid: Grid, column: int, width: int) -> str:
    if column not in grid.left:
        return "r"
    if any(cell_len(str(row[column])) > width for row in grid.rows):
        return f"p{{{width * _DIGIT_WIDTH:g}em}}"  # wraps
    return "l"


def _table(grid: Grid, columns: list[int], alignment: str, title: str) -> Iterator[str]:
    is_long = len(grid.rows) > _LONGEST_UNBROKEN
    environment = "longtable" if is_long else "tabular"
    yield r"\begin{center}"
    if title:
        yield rf"\textbf{{{escaped(title)}}}\par\nopagebreak\smallskip"
    yield rf"\begin{{{environment}}}{{{alignment}}}"
    yield r"\toprule"
    if grid.headers:
        yield _row(grid.headers, columns)
        yield r"\midrule"
    if is_long:
        yield r"\endhead"
    for row in grid.rows:
        yield _row(row, columns)
    yield r"\bottomrule"
    yield rf"\end{{{environment}}}"
    yield r"\end{center}"


def _row(cells: Sequence[Cell], columns: list[int]) -> str:
    return " & ".join(_cell(cells[at]) for at in columns) + r" \\"


def _cell(cell: Cell) -> str:
    text = unshortened(cell)
    is_interval = text.startswith("(") and text.endswith(")")
    between = ", " if is_interval else _OVER
    terms = (text[1:-1] if is_interval else text).split(between)
    numbers = [_NUMBER.fullmatch(term) for term in terms]
    if isinstance(cell, Name) or not all(numbers):
        return escaped(text)
    joined = between.join(_number(*number.groups()) for number in numbers if number)
    return f"({joined})" if is_interval else joined


def _number(sign: str, digits: str, exponent: str | None) -> str:
    """With a true minus sign, and a power of ten in place of `e`."""
    if digits == "inf":
        return rf"${sign}\infty$"
    if exponent:
        return rf"${sign}{digits}\times10^{{{int(exponent)}}}$"
    return f"$-${digits}" if sign else digits
