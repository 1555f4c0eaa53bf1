"""Names, vectors and matrices from a YAML tree, with the line of anything that is wrong."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.errors import UserError, counted, listed, quoted, suggestion
from hmmcli.formats.model_files.sections import Listed
from hmmcli.formats.model_files.yaml_tree import Node

DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(rf"\s*({DECIMAL})\s*(?:/\s*({DECIMAL})\s*)?")
_PLAIN_DIGITS = re.compile(r"[0-9.eE+-]*")
_JOINED_NAMES = re.compile(r"\w[，、]\s*\w")

Path = tuple[int, ...]  # the states, symbols or class under which a row lies


class Entry(NamedTuple):
    value: Node | str
    line: int


class Names(NamedTuple):
    numbers: Mapping[str, int]
    kind: str

    @classmethod
    def of(cls, names: Sequence[str], kind: str) -> "Names":
        return cls({name: at for at, name in enumerate(names)}, kind)


class Values:
    def __init__(self, source: str) -> None:
        self.source = source

    def error(self, line: int, problem: str, remedy: str) -> UserError:
        return UserError(problem, remedy, f"{self.source}:{line}")

    def text(self, entry: Entry, title: str) -> str:
        if isinstance(entry.value, Node):
            problem = f"{title} should be text, not a list or a map"
            raise self.error(entry.line, problem, "Quote it if it holds punctuation.")
        return entry.value

    def node(self, entry: Entry, title: str) -> Node:
        if isinstance(entry.value, str):
            problem = f"{title} should be a list or a map, not {quoted(entry.value)}"
            raise self.error(entry.line, problem, "Write it as [a, b] or as {a: 0.5, b: 0.5}.")
        return entry.value

    def map(
        self, entry: Entry | None, title: str, example: str = "{name: value}"
    ) -> dict[str, Entry]:
        if entry is None:
            return {}
        if isinstance(node := entry.value, str) or node.keys is None:
            raise self.error(entry.line, f"{title} should be a map", f"Write it as {example}.")
        return dict(zip(node.keys, map(Entry, node.values, node.lines), strict=True))

    def items(self, entry: Entry | None, title: str, example: str = "[a, b]") -> list[Entry]:
        if entry is None:
            return []
        if isinstance(entry.value, str) or entry.value.keys is not None:
            raise self.error(entry.line, f"{title} should be a list", f"Write it as {example}.")
        return list(map(Entry, entry.value.values, entry.value.lines))

    def names(self, entry: Entry, title: str, example: str = "[a, b]") -> tuple[str, ...]:
        return tuple(self.text(item, "a name") for item in self.items(entry, title, example))

    def places(self, node: Node, title: str, names: Names) -> Sequence[int]:
        """Which state or symbol each of the node's values is for."""
        index, kind = names
        if node.keys is None:
            if len(node.values) != len(index):
                self._refuse_joined_names(names, node.line)
                problem = f"{title} has {counted(len(node.values), 'value')}"
                remedy = f"Give one for each of {listed(index)}, with commas between."
                raise self.error(node.line, f"{problem} for {counted(len(index), kind)}", remedy)
            return range(len(index))
        try:
            return [index[key] for key in node.keys]
        except KeyError as error:
            self._refuse_joined_names(names, node.line)
            key = error.args[0]
            remedy = "Put a space after the colon." if ":" in key else suggestion(key, index)
            line = node.lines[node.keys.index(key)]
            raise self.error(line, f"{title} names {quoted(key)}, not a {kind}", remedy) from None

    def _refuse_joined_names(self, names: Names, line: int) -> None:
        """For names that do not fit a row. Where they do, any name may hold such a comma."""
        for name in names.numbers:
            if _JOINED_NAMES.search(name):
                problem = f"{quoted(name)} is one {names.kind}, since its comma is full-width"
                raise self.error(line, problem, "Write plain commas (,) between the names.")

    def rows(self, entry: Entry, title: str, names: Names) -> Iterator[tuple[int, Entry]]:
        node = self.node(entry, title)
        return zip(
            self.places(node, title, names), map(Entry, node.values, node.lines), strict=True
        )

    def nested_rows(self, entry: Entry, title: str, levels: Sequence[Names]) -> dict[Path, Entry]:
        """The rows inside so many levels of lists or maps."""
        rows: dict[Path, Entry] = {(): entry}
        for names in levels:
            rows = {
                (*path, at): inner
                for path, outer in rows.items()
                for at, inner in self.rows(outer, title, names)
            }
        return rows

    def numbers(self, texts: list[Any], lines: list[int]) -> Floats:
        with suppress(TypeError, ValueError):  # all at once, as they are in a written model
            if _PLAIN_DIGITS.fullmatch("".join(texts)):
                numbers = np.fromiter(map(float, texts), np.float64, len(texts))
                not_positive = {texts[at]: at for at in np.flatnonzero(numbers <= 0)[::-1].tolist()}
                for text, at in not_positive.items():
                    self.number(text, lines[at])
                return abs(numbers)
        return np.array([*map(self.number, texts, lines)], np.float64)

    def number(self, value: Node | str, line: int) -> float:
        text = self.text(Entry(value, line), "a probability")
        match = _NUMBER.fullmatch(text)
        if not match or (match[2] and float(match[2]) == 0):
            problem = f"{quoted(text)} is not a probability" if text else "a probability is absent"
            remedy = "Write it like 0.25, 1e-5 or 1/3, with a space after each comma and colon."
            raise self.error(line, problem, remedy)
        number = float(match[1]) / float(match[2] or 1)
        if number < 0:
            raise self.error(line, f"{text} is negative", "A probability lies between 0 and 1.")
        if number == 0 and re.search("[1-9]", re.split("[eE]", match[1])[0]):
            raise self.error(line, f"{text} is too small to hold", "Write 0, or 1e-300 or more.")
        return abs(number)


class Listing:
    """Gathers rows, so that all their numbers can be read at once."""

    def __init__(
        self, values: Values, depth: int, columns: Names, backoff_column: int | None
    ) -> None:
        self._values = values
        self._names = columns
        self._backoff_column = backoff_column
        self._depth = depth  # of each row's path
        self._paths: list[Path] = []
        self._sizes: list[int] = []
        self._columns: list[int] = []
        self._texts: list[Node | str] = []
        self._lines: list[int] = []

    def add(self, path: Path, entry: Entry, title: str) -> None:
        """A vector; or, where a row may back off, `[vector, weight]`."""
        node = self._values.node(entry, title)
        before = len(self._texts)
        if self._backoff_column is not None:
            weight: Node | str = "0"
            if node.keys is None and len(node.values) == 2 and isinstance(node.values[0], Node):
                node, weight = node.values[0], node.values[1]
            self._columns.append(self._backoff_column)
            self._texts.append(weight)
            self._lines.append(entry.line)
        self._columns += self._values.places(node, title, self._names)
        self._texts += node.values
        self._lines += node.lines
        self._paths.append(path)
        self._sizes.append(len(self._texts) - before)

    def listed(self) -> Listed:
        paths = np.array(self._paths, np.int64).reshape(len(self._paths), self._depth)
        columns = np.array(self._columns, np.int64)
        places = np.vstack([paths.T.repeat(self._sizes, axis=1), columns])
        return Listed(places, self._values.numbers(self._texts, self._lines))
