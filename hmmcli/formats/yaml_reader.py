"""Reads a model from YAML."""

import re
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats
from hmmcli.errors import Notify, UserError, counted, listed, quoted, suggestion
from hmmcli.formats.yaml_tree import Node, parse
from hmmcli.model import PARTS, Model, check_names, check_version, validated

_KEYS = ("version", "states", "symbols", *PARTS, "end", "unknown", "unit", "training")
_TEXTBOOK_KEYS = {"pi": "start", "A": "transitions", "B": "emissions"}
_DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(rf"\s*({_DECIMAL})\s*(?:/\s*({_DECIMAL})\s*)?")
_PLAIN_DIGITS = re.compile(r"[0-9.eE+-]*")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])0,\d+(?![\d.])")


class Entry(NamedTuple):
    value: Node | str
    line: int


def read_yaml_model(text: str, source: str, notify: Notify) -> Model:
    try:
        return _Reader(parse(text, source), source).model(notify)
    except UserError as error:
        number = error.where.removeprefix(f"{source}:")
        line = "".join(text.split("\n")[int(number) - 1 :][:1]) if number.isdecimal() else ""
        if comma := _DECIMAL_COMMA.search(line):
            remedy = f"If {comma[0]} has a decimal comma, write {comma[0].replace(',', '.')}."
            raise UserError(error.problem, remedy, error.where) from None
        raise


class _Reader:
    def __init__(self, root: Node | str | None, source: str) -> None:
        self._source = source
        self._row_lines: dict[str, list[int]] = {}
        self._entries: dict[str, Entry] = {}
        if not isinstance(root, Node) or root.keys is None:
            problem = "the file is empty" if root is None else "this is not a model"
            remedy = "A model has the keys start, transitions and emissions; it comes before DATA."
            raise self._error(1, problem, remedy)
        typed = dict(zip(root.keys, map(Entry, root.values, root.lines), strict=True))
        if "version" in typed:  # first, since a newer format may have keys that we do not know
            version = typed["version"]
            check_version(self._text(version, "version"), f"{source}:{version.line}")
        for key, entry in typed.items():
            name = _TEXTBOOK_KEYS.get(key, key)
            if name not in _KEYS:
                remedy = suggestion(key, (*_KEYS, *_TEXTBOOK_KEYS))
                raise self._error(entry.line, f"unknown key {quoted(key)}", remedy)
            if name in self._entries:
                raise self._error(entry.line, f"{name} is given twice", f"Remove {quoted(key)}.")
            self._entries[name] = entry
        for part in PARTS:
            if part not in self._entries:
                raise self._error(root.line, f"the model has no {part}", f"Add `{part}:`.")

    def model(self, notify: Notify) -> Model:
        states, symbols = self._states(), self._symbols()
        classes = self._classes()
        limits.check_model_size(len(states), len(symbols) + len(classes), self._source)
        by_state = {name: index for index, name in enumerate(states)}
        by_symbol = {name: index for index, name in enumerate(symbols)}

        def over_states(entry: Entry, title: str) -> Floats:
            return self._vector(entry, title, by_state, "state")

        start, end = over_states(self._entries["start"], "start"), self._entries.get("end")
        transitions = np.zeros((len(states), len(states)))
        emissions = np.zeros((len(states), len(symbols) + len(classes)))
        for at, row in self._rows("transitions", by_state, all_needed=end is None):
            transitions[at] = over_states(row, f"the transitions row of {quoted(states[at])}")
        for at, row in self._rows("emissions", by_state, all_needed=not classes):
            title = f"the emissions row of {quoted(states[at])}"
            emissions[at, : len(symbols)] = self._vector(row, title, by_symbol, "symbol")
        for at, (name, row) in enumerate(classes.items(), len(symbols)):
            emissions[:, at] = over_states(row, f"the class {quoted(name)}")
        model = Model(
            states,
            symbols,
            start,
            transitions,
            emissions,
            end=over_states(end, "end") if end else None,
            classes=tuple(classes),
            reads_characters=self._reads_characters(),
            training={key: self._text(entry, key) for key, entry in self._map("training").items()},
        )
        return validated(model, self._locate, notify)

    def _error(self, line: int, problem: str, remedy: str) -> UserError:
        return UserError(problem, remedy, f"{self._source}:{line}")

    def _locate(self, key: str, row: int) -> str:
        lines = self._row_lines.get(key)
        entry = self._entries.get(key, self._entries["emissions"])
        return f"{self._source}:{lines[row] if lines else entry.line}"

    def _text(self, entry: Entry, title: str) -> str:
        if isinstance(entry.value, Node):
            problem = f"{title} should be text, not a list or a map"
            raise self._error(entry.line, problem, "Quote it if it holds punctuation.")
        return entry.value

    def _node(self, entry: Entry, title: str) -> Node:
        if isinstance(entry.value, str):
            problem = f"{title} should be a list or a map, not {quoted(entry.value)}"
            raise self._error(entry.line, problem, "Write it as [a, b] or as {a: 0.5, b: 0.5}.")
        return entry.value

    def _map(self, key: str) -> dict[str, Entry]:
        if key not in self._entries:
            return {}
        node = self._node(self._entries[key], key)
        if node.keys is None:
            raise self._error(node.line, f"{key} should be a map", "Write `name: value` lines.")
        return dict(zip(node.keys, map(Entry, node.values, node.lines), strict=True))

    def _classes(self) -> dict[str, Entry]:
        classes = self._map("unknown")
        self._row_lines["unknown"] = [entry.line for entry in classes.values()]
        return classes

    def _reads_characters(self) -> bool:
        entry = self._entries.get("unit", Entry("tokens", 0))
        if entry.value not in ("tokens", "chars"):
            raise self._error(entry.line, "unit is neither tokens nor chars", "Choose one.")
        return entry.value == "chars"

    def _declared(self, key: str) -> tuple[str, ...]:
        node, line = self._entries[key]
        if isinstance(node, str) or node.keys is not None:
            raise self._error(line, f"{key} should be a list of names", "Write it as [a, b].")
        names = [
            self._text(Entry(*pair), "a name") for pair in zip(node.values, node.lines, strict=True)
        ]
        self._row_lines[key] = node.lines
        check_names(key, names, self._locate)
        return tuple(names)

    def _inner(self, key: str) -> list[Node]:
        return [row for row in self._node(self._entries[key], key).values if isinstance(row, Node)]

    def _states(self) -> tuple[str, ...]:
        if "states" in self._entries:
            return self._declared("states")
        # Rows first: they name every state, where a vector may leave out its zeros.
        keys = [key for key in (*PARTS[1:], "start", "end") if key in self._entries]
        nodes = [self._node(self._entries[key], key) for key in keys] + self._inner("transitions")
        numbered = [str(number + 1) for number in range(len(nodes[0].values))]
        named = {name for node in nodes for name in node.keys or ()}
        if nodes[0].keys is None and named <= set(numbered):
            return tuple(numbered)
        return self._inferred("states", nodes)

    def _inferred(self, key: str, nodes: list[Node]) -> tuple[str, ...]:
        """The names in the maps. Where lists need their order, the maps must agree on it."""
        names = tuple(dict.fromkeys(name for node in nodes for name in node.keys or ()))
        ranks = {name: rank for rank, name in enumerate(names)}
        if any(node.keys is None for node in nodes):
            for node in nodes:
                if node.keys and node.keys != sorted(node.keys, key=ranks.__getitem__):
                    problem = (
                        f"the maps name the {key} in different orders, so the lists are unclear"
                    )
                    raise self._error(
                        node.line, problem, f"Add `{key}: [a, b]` in the lists' order."
                    )
        return names

    def _symbols(self) -> tuple[str, ...]:
        if "symbols" in self._entries:
            return self._declared("symbols")
        symbols = self._inferred("symbols", self._inner("emissions"))
        if not symbols:
            remedy = "Add `symbols: [a, b]`, in the order of the emissions' columns."
            raise self._error(self._entries["emissions"].line, "nothing names the symbols", remedy)
        return symbols

    def _places(self, node: Node, title: str, index: dict[str, int], kind: str) -> Sequence[int]:
        """Which state or symbol each of the node's values is for."""
        if node.keys is None:
            if len(node.values) != len(index):
                problem = f"{title} has {counted(len(node.values), 'value')}"
                remedy = f"Give one for each of {listed(index)}, with commas between."
                raise self._error(node.line, f"{problem} for {counted(len(index), kind)}", remedy)
            return range(len(index))
        try:
            return [index[key] for key in node.keys]
        except KeyError as error:
            key = error.args[0]
            remedy = "Put a space after the colon." if ":" in key else suggestion(key, index)
            line = node.lines[node.keys.index(key)]
            raise self._error(line, f"{title} names {quoted(key)}, not a {kind}", remedy) from None

    def _rows(self, key: str, states: dict[str, int], all_needed: bool) -> list[tuple[int, Entry]]:
        entry = self._entries[key]
        node = self._node(entry, key)
        places = self._places(node, key, states, "state")
        rows = dict(zip(places, map(Entry, node.values, node.lines), strict=True))
        absent = [name for name, at in states.items() if at not in rows]
        if absent and all_needed:
            problem = f"{key} has no row for {listed(absent)}"
            raise self._error(entry.line, problem, "Add it, or check the spelling of the name.")
        self._row_lines[key] = [rows.get(at, entry).line for at in states.values()]
        return list(rows.items())

    def _vector(self, entry: Entry, title: str, index: dict[str, int], kind: str) -> Floats:
        node = self._node(entry, title)
        places, numbers = self._places(node, title, index, kind), self._numbers(node)
        if node.keys is None:
            return numbers
        vector = np.zeros(len(index))
        vector[places] = numbers
        return vector

    def _numbers(self, node: Node) -> Floats:
        texts = cast("list[str]", node.values)
        try:  # all at once, as they are in a written model
            if _PLAIN_DIGITS.fullmatch("".join(texts)):
                numbers = np.fromiter(map(float, texts), np.float64, len(texts))
                if numbers.min(initial=1) > 0:
                    return numbers
        except (TypeError, ValueError):
            pass
        return np.array([*map(self._number, node.values, node.lines)], np.float64)

    def _number(self, value: Node | str, line: int) -> float:
        text = self._text(Entry(value, line), "a probability")
        match = _NUMBER.fullmatch(text)
        if not match or (match[2] and float(match[2]) == 0):
            problem = f"{quoted(text)} is not a probability" if text else "a probability is absent"
            remedy = "Write it like 0.25, 1e-5 or 1/3, with a space after each comma and colon."
            raise self._error(line, problem, remedy)
        number = float(match[1]) / float(match[2] or 1)
        if number < 0:
            raise self._error(line, f"{text} is negative", "A probability lies between 0 and 1.")
        if number == 0 and re.search("[1-9]", re.split("[eE]", match[1])[0]):
            raise self._error(line, f"{text} is too small to hold", "Write 0, or 1e-300 or more.")
        return abs(number)
