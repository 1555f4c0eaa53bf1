"""Tables for a notebook's `_repr_html_`."""

import html
import re
from collections.abc import Iterable
from itertools import islice
from numbers import Integral, Real

from hmmcli.text import visible

MOST_ROWS = 20
MOST_COLUMNS = 20
_LONGEST_CELL = 200  # characters
_CUT = "…"
_STARTS_MATH = re.compile(r"[$\\]")


def html_table(caption: str, header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """A table in which text stays text. It is cut if large, so `rows` may be lazy."""
    first_rows = list(islice(rows, MOST_ROWS + 1))
    body = [_row("td", row) for row in first_rows[:MOST_ROWS]]
    if len(first_rows) > MOST_ROWS:
        body.append(_row("td", [_CUT]))
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<caption>{_escaped(caption)}</caption>"
        f"<thead>{_row('th', header)}</thead>"
        f"<tbody>{''.join(body)}</tbody></table>"
    )


def _row(tag: str, values: Iterable[object]) -> str:
    cells = [_cell(value) for value in islice(values, MOST_COLUMNS + 1)]
    if len(cells) > MOST_COLUMNS:
        cells[-1] = _CUT
    return "<tr>" + "".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in cells) + "</tr>"


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(value):.6g}"
    text = str(value)
    if len(text) > _LONGEST_CELL:
        return text[:_LONGEST_CELL] + _CUT
    return text


def _escaped(text: str) -> str:
    # Some notebooks drop the table's classes, but MathJax pairs no delimiters across elements.
    return _STARTS_MATH.sub(r"<span>\g<0></span>", html.escape(visible(text)))
