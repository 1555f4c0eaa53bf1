"""Names the cause when a model that did not load has its numbers in another notation.

The first error is then often far from the cause: a row with a semicolon has too few values.
"""

import re
from collections.abc import Collection, Iterator
from math import e, isclose

from hmmcli.errors import UserError, quoted
from hmmcli.formats.model_files.yaml_tree import Node
from hmmcli.formats.model_files.yaml_values import DECIMAL

_NUMBER = rf"{DECIMAL}(?:/{DECIMAL})?"
_SEVERAL_NUMBERS = re.compile(rf"{_NUMBER}(?:[\s;，、]+{_NUMBER})+")
_LOGARITHM = re.compile(rf"{DECIMAL}|-\.?inf", re.IGNORECASE)
_BASES = {"e": e, "2": 2.0, "10": 10.0}
_MATRIX = "[[0.8, 0.2], [0.1, 0.9]]"
_FLAT_KEYS = ("start", "pi", "end", "wider")


def other_notation(root: Node, table_keys: Collection[str], source: str) -> UserError | None:
    """`table_keys` are those under which every value is a probability."""
    for key, table in _tables(root, table_keys):
        if key in _FLAT_KEYS and (error := _not_flat(key, table, source)):
            return error
        for row in _nodes(table):
            if error := _separators(row, source) or _logarithms(key, row, source):
                return error
    return None


def _tables(root: Node, table_keys: Collection[str]) -> Iterator[tuple[str, Node]]:
    for key, value in _children(root):
        if key in table_keys:
            yield key, value
        elif key == "channels":
            for _name, channel in _children(value):
                yield from _tables(channel, table_keys)


def _children(node: Node) -> list[tuple[str, Node]]:
    """A map's values that are lists or maps."""
    pairs = zip(node.keys or (), node.values, strict=False)
    return [(key, value) for key, value in pairs if isinstance(value, Node)]


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for value in node.values:
        if isinstance(value, Node):
            yield from _nodes(value)


def _not_flat(key: str, table: Node, source: str) -> UserError | None:
    rows = [row for row in table.values if isinstance(row, Node) and row.keys is None]
    if table.keys is not None or not rows or len(rows) < len(table.values):
        return None
    kind = "a column" if all(len(row.values) == 1 for row in rows) else "a matrix"
    problem = f"{key} is {kind}, where a flat list belongs"
    remedy = "Write it in one pair of brackets, with a number for each state: [0.9, 0.1]."
    return UserError(problem, remedy, f"{source}:{table.line}")


def _separators(row: Node, source: str) -> UserError | None:
    for text, line in zip(row.values, row.lines, strict=True):
        if isinstance(text, Node) or not _SEVERAL_NUMBERS.fullmatch(text):
            continue
        if ";" in text:
            problem = f"{quoted(text)} has a semicolon, as MATLAB puts between rows"
            remedy = f"Give each row its own brackets, with commas between all items: {_MATRIX}."
        elif "，" in text or "、" in text:
            problem = f"{quoted(text)} has a full-width comma"
            remedy = "Write plain commas (,) between the numbers."
        else:
            problem = f"commas are missing in {quoted(text)}"
            remedy = f"Put one between numbers, and between rows: {_MATRIX}."
        return UserError(problem, remedy, f"{source}:{line}")
    return None


def _logarithms(key: str, row: Node, source: str) -> UserError | None:
    """A row is of logarithms if its powers, in one of the usual bases, sum to 1."""
    logs = []
    for text in row.values:
        if isinstance(text, Node) or not _LOGARITHM.fullmatch(text):
            return None
        logs.append(float(text.lower().replace(".inf", "inf")))
    if not logs or max(logs) > 0 or min(logs) == 0:
        return None
    for name, base in _BASES.items():
        if isclose(sum(base**log for log in logs), 1, abs_tol=0.01):
            problem = f"{key} holds logarithms, to the base {name}"
            remedy = f"Write probabilities: in every table, {name}^x in place of each number x."
            return UserError(problem, remedy, f"{source}:{row.line}")
    return None
