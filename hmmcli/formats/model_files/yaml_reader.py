"""Reads a model from YAML."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, sums_by
from hmmcli.errors import Notify, UserError, listed, quoted, suggestion
from hmmcli.formats.model_files.versions import check_version
from hmmcli.formats.model_files.yaml_tree import Node, parse
from hmmcli.formats.model_files.yaml_values import Entry, Listing, Names, Values
from hmmcli.model import (
    SECOND_ORDER,
    START,
    TRANSITIONS,
    Channel,
    Context,
    Model,
    Part,
    SparseTransitions,
)
from hmmcli.model.validation import check_names, validated

CONTEXT_KEYS = ("after", *(f"after{depth}" for depth in range(2, limits.CONTEXT + 1)))
_CHANNEL_KEYS = ("symbols", "emissions", "unknown", *CONTEXT_KEYS)
_KEYS = (
    *("version", "states", "start", "transitions", "end", "unit", "training", *_CHANNEL_KEYS),
    *("channels", "wider", "second_order", "second_order_end", "min_stay", "fixed", "tied"),
    *("mixed_words", "columns"),
)
_TEXTBOOK_KEYS = {"pi": "start", "A": "transitions", "B": "emissions"}
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])0,\d+(?![\d.])")

Keys = dict[str, Entry]


def read_yaml_model(text: str, source: str, notify: Notify) -> Model:
    try:
        return _Reader(parse(text, source), source).model(notify)
    except UserError as error:
        number = error.where.removeprefix(f"{source}:")
        line = "".join(text.split("\n")[int(number) - 1 :][:1]) if number.isdecimal() else ""
        if "must emit" not in error.remedy and (comma := _DECIMAL_COMMA.search(line)):
            remedy = f"If {comma[0]} has a decimal comma, write {comma[0].replace(',', '.')}."
            raise UserError(error.problem, remedy, error.where) from None
        raise


class _Reader(Values):
    def __init__(self, root: Node | str | None, source: str) -> None:
        super().__init__(source)
        self._lines: dict[str | Part, Callable[[int], int]] = {}
        if not isinstance(root, Node) or root.keys is None:
            problem = "the file is empty" if root is None else "this is not a model"
            remedy = "A model has the keys start, transitions and emissions; it comes before DATA."
            raise self.error(1, problem, remedy)
        self._root, typed = root, self.map(Entry(root, 1), "a model")
        if "version" in typed:  # first, since a newer format may have keys that we do not know
            version = typed["version"]
            check_version(self.text(version, "version"), f"{source}:{version.line}")
        self._keys = self._known(typed, _KEYS, ("start", "transitions"), root.line)
        self._channels = {
            name: self._known(
                self.map(entry, "a channel"), _CHANNEL_KEYS, ("emissions",), entry.line
            )
            for name, entry in self.map(self._keys.get("channels"), "channels").items()
        }
        for key in self._keys.keys() & _CHANNEL_KEYS if self._channels else ():
            problem = f"a model with channels has no {key} of its own"
            raise self.error(self._keys[key].line, problem, "Move it into a channel.")
        if "" in self._channels:
            raise self.error(self._keys["channels"].line, "a channel has no name", "Name it.")
        self._channels = self._channels or {
            "": self._known(typed, _KEYS, ("emissions",), root.line)
        }
        self._state_names = self._declared(self._keys, "states") or self._inferred_states()
        self._states = Names.of(self._state_names, "state")

    def _known(self, typed: Keys, known: Sequence[str], needed: Sequence[str], line: int) -> Keys:
        keys: Keys = {}
        for key, entry in typed.items():
            name = _TEXTBOOK_KEYS.get(key, key)
            if name not in known:
                raise self.error(
                    entry.line,
                    f"unknown key {quoted(key)}",
                    suggestion(key, (*known, *_TEXTBOOK_KEYS)),
                )
            if name in keys:
                raise self.error(entry.line, f"{name} is given twice", f"Remove {quoted(key)}.")
            keys[name] = entry
        for key in needed:
            if key not in keys:
                raise self.error(line, f"the model has no {key}", f"Add `{key}:`.")
        return keys

    def model(self, notify: Notify) -> Model:
        keys, size = self._keys, len(self._state_names)
        limits.check_model_size(size, 1, self.source, is_dense=False)
        self._lines[START] = lambda _: keys["start"].line
        unit = keys.get("unit", Entry("tokens", 0))
        if unit.value not in ("tokens", "chars"):
            raise self.error(unit.line, "unit is neither tokens nor chars", "Choose one.")
        model = Model(
            self._state_names,
            self.vector(keys["start"], "start", self._states),
            self._transitions(),
            tuple(self._channel(at, *pair) for at, pair in enumerate(self._channels.items())),
            end=self.vector(keys["end"], "end", self._states) if "end" in keys else None,
            second_order=self._second_order(),
            min_stay=self._stays(),
            fixed=self._lists("fixed", "[[start], [emissions, STATE]]"),
            tied=self._lists("tied", "[[STATE, STATE]]"),
            reads_characters=unit.value == "chars",
            mixed_words=self.names(keys["mixed_words"], "mixed_words")
            if "mixed_words" in keys
            else None,
            columns={
                key: self.names(e, key)
                for key, e in self.map(keys.get("columns"), "columns").items()
            },
            training={
                key: self.text(e, key)
                for key, e in self.map(keys.get("training"), "training").items()
            },
        )
        return validated(model, self._locate, notify)

    def _locate(self, key: str | Part, row: int) -> str:
        if key in self._lines:
            return f"{self.source}:{self._lines[key](row)}"
        return f"{self.source}:{self._keys.get(str(key), self._root).line}"

    def _remember(self, key: str | Part, entries: Sequence[Entry]) -> None:
        if entries:
            self._lines[key] = lambda row: entries[min(row, len(entries) - 1)].line

    def _declared(self, keys: Keys, key: str) -> tuple[str, ...]:
        if key not in keys:
            return ()
        self._remember(key, self.items(keys[key], key))
        check_names(key, names := self.names(keys[key], key), self._locate)
        return names

    def _inner(self, entry: Entry, title: str) -> list[Node]:
        return [row for row in self.node(entry, title).values if isinstance(row, Node)]

    def _inferred_states(self) -> tuple[str, ...]:
        # Rows first: they name every state, where a vector may leave out its zeros.
        titled = [
            ("transitions", self._keys),
            *(("emissions", keys) for keys in self._channels.values()),
        ]
        titled += [(key, self._keys) for key in ("start", "end") if key in self._keys]
        nodes = [self.node(keys[key], key) for key, keys in titled]
        nodes += self._inner(self._keys["transitions"], "transitions")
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
                    raise self.error(
                        node.line, problem, f"Add `{key}: [a, b]` in the lists' order."
                    )
        return names

    def _matrix(self, part: Part, entry: Entry, listing: Listing, all_needed: bool) -> Listing:
        """Adds a row for each state."""
        rows = dict(self.rows(entry, part.kind, self._states))
        absent = [name for at, name in enumerate(self._state_names) if at not in rows]
        if absent and all_needed:
            problem = f"{part.kind} has no row for {listed(absent)}"
            raise self.error(entry.line, problem, "Add it, or check the spelling of the name.")
        self._lines[part] = lambda state: rows.get(state, entry).line
        for at, row in rows.items():
            listing.add(at, row, f"the {part.kind} row of {quoted(self._state_names[at])}")
        return listing

    def _transitions(self) -> Floats | SparseTransitions:
        size, wider = len(self._state_names), self._keys.get("wider")
        listing = Listing(self, self._states, size if wider else None)
        self._matrix(TRANSITIONS, self._keys["transitions"], listing, "end" not in self._keys)
        if not wider and size <= limits.DENSE_STATES:
            return listing.matrix(size)
        sources, targets, numbers = listing.entries()
        order = np.lexsort((targets, sources))
        order = order[(targets[order] < size) & (numbers[order] > 0)]
        moves = SparseTransitions(sources[order], targets[order], numbers[order])
        by_state, owners = (
            self._lines[TRANSITIONS],
            np.append(moves.sources, np.tile(np.arange(size), 2)),
        )
        self._lines[TRANSITIONS] = lambda at: by_state(owners[at])
        if not wider:
            return moves
        backoff = sums_by(sources, numbers * (targets == size), size)
        return replace(moves, backoff=backoff, wider=self.vector(wider, "wider", self._states))

    def _second_order(self) -> Floats | None:
        pairs, ends = self._keys.get("second_order"), self._keys.get("second_order_end")
        size, has_end = len(self._state_names), "end" in self._keys
        if ends and not (pairs and has_end):
            raise self.error(ends.line, "second_order_end needs second_order and end", "Add them.")
        if pairs is None:
            return None
        limits.check_second_order(size, f"{self.source}:{pairs.line}")
        listing = Listing(self, self._states, size + has_end)
        for (before, state), row in self._nested(pairs, "second_order", [self._states] * 2):
            listing.add(before * size + state, row, "a row of second_order")
        rows, lines = (
            listing.matrix(size**2),
            dict(zip(listing.rows, listing.row_lines, strict=True)),
        )
        rows[np.setdiff1d(np.arange(size**2), listing.rows), -1] = 1
        for before, row in self.rows(ends, "second_order_end", self._states) if ends else ():
            rows[before * size : (before + 1) * size, size] = self.vector(
                row, "second_order_end", self._states
            )
        self._lines[SECOND_ORDER] = lambda row: lines.get(row, pairs.line)
        return rows

    def _nested(
        self, entry: Entry, title: str, levels: list[Names]
    ) -> Iterator[tuple[tuple[int, ...], Entry]]:
        for at, inner in self.rows(entry, title, levels[0]):
            if len(levels) == 1:
                yield (at,), inner
            else:
                yield from (
                    ((at, *path), row) for path, row in self._nested(inner, title, levels[1:])
                )

    def _channel(self, number: int, name: str, keys: Keys) -> Channel:
        symbols = self._declared(keys, "symbols") or self._inferred(
            "symbols", self._inner(keys["emissions"], "emissions")
        )
        if not symbols:
            remedy = "Add `symbols: [a, b]`, in the order of the emissions' columns."
            raise self.error(keys["emissions"].line, "nothing names the symbols", remedy)
        classes, size, names = (
            self.map(keys.get("unknown"), "unknown"),
            len(self._state_names),
            Names.of(symbols, "symbol"),
        )
        outcomes = len(symbols) + len(classes)
        limits.check_model_size(size, outcomes, self.source, is_dense=False)
        self._remember("unknown", list(classes.values()))
        known = self._matrix(
            Part("emissions", 0, number), keys["emissions"], Listing(self, names), not classes
        )
        unknown = Listing(self, self._states)
        for at, (label, row) in enumerate(classes.items()):
            unknown.add(at, row, f"the class {quoted(label)}")
        emissions = np.hstack([known.matrix(size), unknown.matrix(len(classes)).T])
        deepest = max(
            (depth for depth, key in enumerate(CONTEXT_KEYS, 1) if key in keys), default=0
        )
        limits.check_context(deepest, outcomes, self.source)
        contexts = (
            self._context(Part("emissions", depth + 1, number), keys, names, outcomes)
            for depth in range(deepest)
        )
        return Channel(symbols, emissions, tuple(classes), tuple(contexts), name)

    def _context(self, part: Part, keys: Keys, symbols: Names, outcomes: int) -> Context:
        key, listing = CONTEXT_KEYS[part.history - 1], Listing(self, symbols, outcomes)
        if key in keys:
            for path, row in self._nested(
                keys[key], key, [*[symbols] * part.history, self._states]
            ):
                listing.add(path, row, f"a row of {key}")
        paths, columns, numbers = listing.entries()
        kept = (numbers > 0) | (columns == outcomes)
        *earlier, states = paths.reshape(-1, part.history + 1)[kept].T

        def context(values: Floats) -> Context:
            entries = np.array(earlier), states, columns[kept], values[kept]
            return Context.after(len(symbols.numbers), outcomes, *entries)

        self._lines[part] = lambda at: int(
            context(np.repeat(listing.row_lines, listing.sizes)).probabilities[at]
        )
        return context(numbers)

    def _stays(self) -> dict[str, int]:
        entries = self.map(self._keys.get("min_stay"), "min_stay", "{island: 200}")
        self._remember("min_stay", list(entries.values()))
        for entry in entries.values():
            if not re.fullmatch("[0-9]{1,18}", text := self.text(entry, "a stay")):
                raise self.error(
                    entry.line, f"a stay cannot be {quoted(text)}", "Give a whole number of tokens."
                )
        return {name: int(str(entry.value)) for name, entry in entries.items()}

    def _lists(self, key: str, example: str) -> tuple[tuple[str, ...], ...]:
        self._remember(key, items := self.items(self._keys.get(key), key, example))
        return tuple(self.names(item, f"each item of {key}", example) for item in items)
