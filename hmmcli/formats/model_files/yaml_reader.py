"""Reads a model from YAML."""

import gc
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from unicodedata import normalize

import numpy as np

from hmmcli import limits
from hmmcli.alphabets.bins import Bins, Edges
from hmmcli.alphabets.numerals import numbers_in
from hmmcli.errors import Notify, UserError, listed, quoted, suggestion
from hmmcli.formats.model_files.excerpts import OTHER, completed
from hmmcli.formats.model_files.schema import (
    BIN_EDGES,
    EFFECTS,
    FIELDS,
    STATE_SECTIONS,
    Kind,
    Section,
    channel_sections,
)
from hmmcli.formats.model_files.sections import Listed, Sizes, tables_of
from hmmcli.formats.model_files.versions import check_version
from hmmcli.formats.model_files.yaml_effects import read_effects
from hmmcli.formats.model_files.yaml_fields import read_field
from hmmcli.formats.model_files.yaml_notations import other_notation
from hmmcli.formats.model_files.yaml_tree import Node, parse
from hmmcli.formats.model_files.yaml_values import Entry, Listing, Names, Path, Values
from hmmcli.model import Channel, Key, Model
from hmmcli.model.effects import Effects
from hmmcli.model.tables import Table
from hmmcli.model.validation import check_bin_edges, check_names, validated

_CHANNEL_KEYS = ("symbols", *(section.name for section in channel_sections(0)), BIN_EDGES)
_NEEDED_KEYS = [section.name for section in STATE_SECTIONS if section.is_needed]
_NEEDED_IN_CHANNEL = [section.name for section in channel_sections(0) if section.is_needed]
_OWN_KEYS = {each.name: each.version for each in STATE_SECTIONS} | {
    each.name: each.version for each in FIELDS
}
# The commonest come first, since a message lists only a few.
_KEYS = (
    "version",
    "states",
    *(name for name, version in _OWN_KEYS.items() if version == 1),
    *_CHANNEL_KEYS,
    "channels",
    *(name for name, version in _OWN_KEYS.items() if version > 1),
    "excerpt",
    EFFECTS,
)
_TEXTBOOK_KEYS = {"pi": "start", "A": "transitions", "B": "emissions"}
_TABLE_KEYS = {
    *_TEXTBOOK_KEYS,
    *(section.name for section in (*STATE_SECTIONS, *channel_sections(0))),
}
_IF_EXCERPT = (
    "If the tables are only part of a larger model, add `excerpt: true`. "
    "A state's chance of stopping goes under `end`."
)
_WIDE_PUNCTUATION = re.compile("[，：]")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])0,\d+(?![\d.])")

Keys = dict[str, Entry]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A tree has no cycles, yet Python would search it for them again and again as it grows."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def read_yaml_model(text: str, source: str, notify: Notify) -> Model:
    root = None
    try:
        root = parse(text, source)
        return _Reader(root, source).model(notify)
    except UserError as error:
        if isinstance(root, Node) and (cause := other_notation(root, _TABLE_KEYS, source)):
            raise cause from None
        line = _line_at_fault(error, text, source)
        if root is None and (wide := _WIDE_PUNCTUATION.search(line)):
            plain = normalize("NFKC", wide[0])
            remedy = f"If the full-width {wide[0]} is no part of a name, write `{plain} ` instead."
            raise UserError(*error.for_command._replace(remedy=remedy)) from None
        comma = _DECIMAL_COMMA.search(line)
        if comma and "must emit" not in error.remedy:
            remedy = f"If {comma[0]} has a decimal comma, write {comma[0].replace(',', '.')}."
            raise UserError(*error.for_command._replace(remedy=remedy)) from None
        raise


def _line_at_fault(error: UserError, text: str, source: str) -> str:
    number = error.where.removeprefix(f"{source}:")
    lines = text.split("\n")
    if number.isdecimal() and int(number) <= len(lines):
        return lines[int(number) - 1]
    return ""


class _Reader(Values):
    def __init__(self, root: Node | str | None, source: str) -> None:
        super().__init__(source)
        # For messages: the lines of a key's items, and of a table's rows and the table itself.
        self._item_lines: dict[str, list[int]] = {}
        self._row_lines: dict[Key, dict[Path, int]] = {}
        self._effect_lines: dict[str, dict[int, int]] = {}
        self._tables: dict[Key, Table] = {}
        if not isinstance(root, Node) or root.keys is None:
            problem = "the file is empty" if root is None else "this is not a model"
            remedy = "A model has the keys start, transitions and emissions; it comes before DATA."
            raise self.error(1, problem, remedy)
        self._root = root
        typed = self.map(Entry(root, 1), "a model")
        if "version" in typed:  # first, since a newer format may have keys that we do not know
            version = typed["version"]
            check_version(self.text(version, "version"), f"{source}:{version.line}")
        self._keys = self._known(typed, _KEYS, _NEEDED_KEYS, root.line)
        self._channels = self._keys_by_channel() or {
            "": self._known(typed, _KEYS, _NEEDED_IN_CHANNEL, root.line)
        }
        self._states = self._declared(self._keys, "states") or self._inferred_states()
        self._is_excerpt = self._says_excerpt()
        self._all_states = self._with_other(self._states)

    def _says_excerpt(self) -> bool:
        if "excerpt" not in self._keys:
            return False
        entry = self._keys["excerpt"]
        answer = self.text(entry, "excerpt").lower()
        if answer not in ("true", "false"):
            raise self.error(entry.line, "excerpt is neither true nor false", "Choose one.")
        return answer == "true"

    def _with_other(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """The model's states or symbols, from those that the file lists."""
        if not self._is_excerpt:
            return names
        if OTHER in names:
            problem = f"an excerpt cannot name {OTHER}, which stands for what it leaves out"
            remedy = "Rename that, or remove `excerpt` if the rows sum to 1."
            raise self.error(self._keys["excerpt"].line, problem, remedy)
        return (*names, OTHER)

    def _keys_by_channel(self) -> dict[str, Keys]:
        channels = {}
        for name, entry in self.map(self._keys.get("channels"), "channels").items():
            typed = self.map(entry, "a channel")
            channels[name] = self._known(typed, _CHANNEL_KEYS, _NEEDED_IN_CHANNEL, entry.line)
        for key in _CHANNEL_KEYS:
            if channels and key in self._keys:
                problem = f"a model with channels has no {key} of its own"
                raise self.error(self._keys[key].line, problem, "Move it into a channel.")
        if "" in channels:
            raise self.error(self._keys["channels"].line, "a channel has no name", "Name it.")
        return channels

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
        limits.check_model_size(len(self._states), 1, self.source, is_dense=False)
        state_tables = self._state_tables()
        channels = tuple(
            self._channel(number, name, keys)
            for number, (name, keys) in enumerate(self._channels.items())
        )
        fields = {}
        for field in FIELDS:
            if field.name in self._keys:
                fields[field.in_model] = read_field(self, field, self._keys[field.name])
                self._remember_items(self._keys, field.name)
        model = Model(self._all_states, state_tables, channels, effects=self._effects(), **fields)
        if self._is_excerpt:
            model = completed(model)
        return validated(model, self._locate, notify, if_short=_IF_EXCERPT)

    def _effects(self) -> Effects | None:
        if EFFECTS not in self._keys:
            return None
        entry = self._keys[EFFECTS]
        if self._is_excerpt:
            problem = "an excerpt cannot have effects, since they tilt whole rows"
            raise self.error(entry.line, problem, "Give the whole model, or remove the effects.")
        effects, self._effect_lines = read_effects(self, entry, Names.of(self._states, "state"))
        return effects

    def _locate(self, key: str | Key, row: int) -> str:
        if isinstance(key, Key):
            cells = self._tables[key].cells
            lines = self._row_lines[key]
            earlier = cells.shape.earlier(cells.row_histories[[row]])[:, 0].tolist()
            line = lines.get((*earlier, int(cells.row_states[row])), lines[()])
        elif key in self._effect_lines:
            line = self._effect_lines[key][row]
        elif items := self._item_lines.get(key):
            line = items[min(row, len(items) - 1)]
        else:
            line = self._keys.get(key, self._root).line
        return f"{self.source}:{line}"

    def _remember_items(self, keys: Keys, key: str) -> None:
        if key in keys and isinstance(node := keys[key].value, Node) and node.lines:
            self._item_lines[key] = node.lines

    def _declared(self, keys: Keys, key: str) -> tuple[str, ...]:
        if key not in keys:
            return ()
        names = self.names(keys[key], key)
        self._remember_items(keys, key)
        check_names(key, names, self._locate)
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

    def _state_tables(self) -> dict[Key, Table]:
        keys = self._keys
        if "second_order_end" in keys and not ("second_order" in keys and "end" in keys):
            problem = "second_order_end needs second_order and end"
            raise self.error(keys["second_order_end"].line, problem, "Add them.")
        if "second_order" in keys:
            where = f"{self.source}:{keys['second_order'].line}"
            limits.check_second_order(len(self._states), where)
        sizes = Sizes(len(self._all_states), has_end="end" in keys, has_wider="wider" in keys)
        sections = [section for section in STATE_SECTIONS if section.name in keys]
        return self._read_tables(sections, keys, {Kind.STATE: self._states}, sizes)

    def _channel(self, number: int, name: str, keys: Keys) -> Channel:
        symbols = self._declared(keys, "symbols")
        edges = self._bin_edges(keys)
        if edges and not symbols:  # the order of a row's names is no guide to that of the bins
            symbols = Bins.between(edges).names
        if not symbols:
            symbols = self._inferred("symbols", self._inner(keys["emissions"], "emissions"))
        if not symbols:
            remedy = "Add `symbols: [a, b]`, in the order of the emissions' columns."
            raise self.error(keys["emissions"].line, "nothing names the symbols", remedy)
        all_symbols = self._with_other(symbols)
        classes = tuple(self.map(keys.get("unknown"), "unknown"))
        self._remember_items(keys, "unknown")

        sections = channel_sections(number)
        context = max(section.table.depth for section in sections if section.name in keys)
        limits.check_context(context, len(symbols) + len(classes), self.source)
        tables = self._read_tables(
            [section for section in sections if section.table.depth <= context],
            keys,
            names={Kind.STATE: self._states, Kind.SYMBOL: symbols, Kind.CLASS: classes},
            sizes=Sizes(len(self._all_states), len(all_symbols), len(classes)),
        )
        return Channel(all_symbols, tuple(tables.values()), classes, name, edges)

    def _bin_edges(self, keys: Keys) -> Edges:
        if BIN_EDGES not in keys:
            return ()
        entry = keys[BIN_EDGES]
        if self._is_excerpt:
            problem = "an excerpt cannot have bin_edges, since bins leave no number out"
            raise self.error(entry.line, problem, "Remove bin_edges, and give the bins by name.")
        edges = tuple(numbers_in(self.names(entry, BIN_EDGES, "[-1, 0, 1.5]")).tolist())
        check_bin_edges(edges, f"{self.source}:{entry.line}")
        self._remember_items(keys, BIN_EDGES)
        return edges

    def _read_tables(
        self,
        sections: Sequence[Section],
        keys: Keys,
        names: Mapping[Kind, Sequence[str]],
        sizes: Sizes,
    ) -> dict[Key, Table]:
        """A section that the file leaves out has no rows."""
        numbered = {kind: Names.of(some, kind.value) for kind, some in names.items()}
        found: dict[Section, Listed] = {}
        for section in sections:
            *levels, columns = (numbered[kind] for kind in section.axes)
            shape = sizes.shape(section.table)
            entry = keys.get(section.name)
            rows = self.nested_rows(entry, section.name, levels) if entry else {}
            if entry and section.is_main:
                lines = {path: row.line for path, row in rows.items()}
                self._row_lines[section.table] = lines | {(): entry.line}
                is_whole_table = shape.outcomes == len(sizes.columns(section.columns))
                if len(levels) == 1 and is_whole_table:
                    self._check_every_state_has_a_row(section, entry, rows)
            has_weights = section.is_main and shape.backs_off
            listing = Listing(self, len(levels), columns, shape.outcomes if has_weights else None)
            for path, row in rows.items():
                listing.add(path, row, _row_title(section, path, names))
            found[section] = listing.listed()
        tables = tables_of(self._with_implied_weights(found, sizes), sizes)
        self._tables |= tables
        return tables

    def _check_every_state_has_a_row(
        self, section: Section, entry: Entry, rows: Mapping[Path, Entry]
    ) -> None:
        absent = [name for at, name in enumerate(self._states) if (at,) not in rows]
        if absent:
            problem = f"{section.name} has no row for {listed(absent)}"
            raise self.error(entry.line, problem, "Add it, or check the spelling of the name.")

    def _with_implied_weights(
        self, found: Mapping[Section, Listed], sizes: Sizes
    ) -> dict[Section, Listed]:
        """A row after a history that only a later section mentions still backs off whole."""
        result = dict(found)
        for section, content in found.items():
            if section.is_main or section.table.depth < 1:
                continue
            main = next(each for each in found if each.table == section.table)
            given = self._row_lines[section.table]
            column = sizes.shape(section.table).outcomes
            paths = map(tuple, content.places[:, content.numbers > 0].T.tolist())
            weights = [(*path, column) for path in paths if path not in given]
            if weights:
                result[main] = found[main].joined(
                    Listed(np.transpose(weights), np.ones(len(weights)))
                )
        return result


def _row_title(section: Section, path: Path, names: Mapping[Kind, Sequence[str]]) -> str:
    if not path or section.columns is Kind.END:
        return section.name
    if section.table.depth:
        return f"a row of {section.name}"
    if section.columns is Kind.CLASS:
        return f"the class {quoted(names[Kind.CLASS][path[0]])}"
    return f"the {section.name} row of {quoted(names[Kind.STATE][path[0]])}"
