"""A result's columns as TSV or CSV, under one header row. A spreadsheet runs none of it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import isnan

import numpy as np

from hmmcli.data.sequences import Coded
from hmmcli.errors import quoted
from hmmcli.formats.numbers import exact_rows
from hmmcli.formats.spreadsheets import guarded
from hmmcli.formats.writers import cannot_hold
from hmmcli.formats.writers.joining import each_joined
from hmmcli.inference.columns import (
    ByName,
    Column,
    Columns,
    PathColumn,
    Probabilities,
    headers_of,
    values_of,
)
from hmmcli.text import visible

_NEEDS_QUOTES = re.compile(r'[,;\t"\n\r]')
# In texts that each follow a NUL: whatever `tsv_cell` or `csv_cell` might change.
_NEEDS_CARE = re.compile(r"""[\\,;"]|\0[=+@'-]""")
_WHITE_SPACE = re.compile(r"\s")
_FORMULA = re.compile(r"=|[+@-].*?[(|!]")


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def tsv_cell(text: str) -> str:
    """With escapes for control characters and the start of a formula. `-LRB-` is none."""
    return _inert(_escaped(text))


def _escaped(text: str) -> str:
    return visible(text.replace("\\", "\\\\"))


def _escaped_word(text: str) -> str:
    """With white space escaped too, for an item of a list that spaces separate."""
    return _WHITE_SPACE.sub(lambda space: _escape_of(space[0]), _escaped(text))


def _escape_of(char: str) -> str:
    return f"\\x{ord(char):02x}" if char.isascii() else ascii(char).strip("'")


def _inert(text: str) -> str:
    """A TSV cell that a spreadsheet takes for neither a formula nor a quotation."""
    if _FORMULA.match(text):
        return _escape_of(text[0]) + text[1:]
    return _in_quotes(text) if text.startswith('"') else text


def csv_cell(text: str) -> str:
    text = guarded(text.replace("\0", "\\x00"))
    return _in_quotes(text) if _NEEDS_QUOTES.search(text) else text


def delimited(tables: Iterable[Columns], separator: str) -> Iterator[str]:
    """Nothing is written before the first rows exist, so that an early error leaves no header."""
    cell = tsv_cell if separator == "\t" else csv_cell
    for number, table in enumerate(tables):
        columns = [_cells(column, cell, separator) for column in table.values()]
        rows = map(separator.join, zip(*columns, strict=True))
        header = [separator.join(map(cell, headers_of(table)))] if number == 0 else []
        yield "\n".join([*header, *rows, ""])


def _cells(column: Column, cell: Callable[[str], str], separator: str) -> list[str]:
    """The column's text in each row. That of a `ByName` is several cells, already joined."""
    if isinstance(column, ByName):
        return _repeating_numbers(column.values, separator)
    if isinstance(column, np.ndarray):
        return _numbers(column[:, None], separator)
    if isinstance(column, Probabilities):
        return values_of(column)
    if isinstance(column, Coded):
        return Coded(_texts(column.names, cell), column.codes).texts()
    if isinstance(column, PathColumn):
        return _paths(column, cell)
    if column and isinstance(column[0], str):
        return _texts(column, cell)
    return [cell(" ".join(each)) if isinstance(each, list) else _number(each) for each in column]


def _number(value: float | None) -> str:
    return "" if value is None or isnan(value) else str(value)


def _is_plain(texts: Sequence[str]) -> bool:
    """Whether all can be written as they are, which is quicker to find than to escape each."""
    return "".join(texts).isprintable() and not _NEEDS_CARE.search("\0".join(["", *texts]))


def _texts(texts: Sequence[str], cell: Callable[[str], str]) -> list[str]:
    return list(texts if _is_plain(texts) else map(cell, texts))


def _numbers(values: np.ndarray, separator: str) -> list[str]:
    """Shortest exact forms; an undefined one is an empty cell."""
    texts = exact_rows(values + 0, separator)  # adding 0 turns -0.0 into 0.0
    if np.isnan(values).any():
        return [text.replace("nan", "") for text in texts]
    return texts


def _repeating_numbers(values: np.ndarray, separator: str) -> list[str]:
    """A run of equal rows, as in the ranks of one prediction, is made into text once."""
    starts_run = np.ones(len(values), bool)
    starts_run[1:] = (values[1:] != values[:-1]).any(axis=1)
    texts = _numbers(values[starts_run], separator)
    return [texts[run] for run in (starts_run.cumsum() - 1).tolist()]


def _paths(paths: PathColumn, cell: Callable[[str], str]) -> list[str]:
    states, offsets = paths
    if cell is tsv_cell:
        escaped = Coded([_escaped_word(name) for name in states.names], states.codes)
        joined = each_joined(escaped, offsets, " ")
        return joined if _is_plain(states.names) else list(map(_inert, joined))
    # CSV has no escapes.
    at = states.first([name.split() != [name] for name in states.names])
    if at is not None:
        what = f"the state {quoted(states.at(at))} in a list separated by spaces"
        raise cannot_hold("csv", what, other="tsv or --format json")
    joined = each_joined(states, offsets, " ")
    return joined if _is_plain(states.names) else list(map(cell, joined))
