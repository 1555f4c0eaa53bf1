"""Cuts a model's tables into a file's sections, and joins sections into tables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, sums_by
from hmmcli.formats.model_files.schema import STATE_SECTIONS, Kind, Section, channel_sections
from hmmcli.model import TRANSITIONS, WIDER, Key, Model
from hmmcli.model.tables import Cells, Entries, Shape, Table


class Listed(NamedTuple):
    """A section's entries. A back-off weight's last place is its column in the table."""

    places: Ints  # axis × entry
    numbers: Floats

    def select(self, which: np.ndarray) -> "Listed":
        return Listed(self.places[:, which], self.numbers[which])

    def joined(self, other: "Listed") -> "Listed":
        return Listed(
            np.hstack([self.places, other.places]), np.append(self.numbers, other.numbers)
        )


class Sizes(NamedTuple):
    """What fixes the shapes of the tables over states, or of one channel's."""

    states: int
    symbols: int = 0
    classes: int = 0
    has_end: bool = False
    has_wider: bool = False

    @classmethod
    def of(cls, model: Model, channel: int) -> "Sizes":
        return cls(
            states=len(model.states),
            symbols=len(model.channels[channel].symbols),
            classes=len(model.channels[channel].classes),
            has_end=model.has_end,
            has_wider=WIDER in model.state_tables,
        )

    def columns(self, kind: Kind) -> range:
        """Where these lie in a table."""
        return {
            Kind.STATE: range(self.states),
            Kind.END: range(self.states, self.states + self.has_end),
            Kind.SYMBOL: range(self.symbols),
            Kind.CLASS: range(self.symbols, self.symbols + self.classes),
        }[kind]

    def lengths(self, section: Section) -> tuple[int, ...]:
        """Of its axes."""
        return tuple(len(self.columns(kind)) for kind in section.axes)

    def shape(self, key: Key) -> Shape:
        if not key.is_by_state:
            return Shape(1, self.states)
        if key.is_over_states:
            alphabet = self.states
            outcomes = self.states + self.has_end
        else:
            alphabet = self.symbols
            outcomes = self.symbols + self.classes
        if key.depth:
            return Shape(self.states, outcomes, key.depth, alphabet, backs_off=True)
        return Shape(self.states, outcomes, backs_off=key == TRANSITIONS and self.has_wider)


class Cut(NamedTuple):
    """One section of a model that is being written."""

    section: Section
    table: Table
    sizes: Sizes

    @property
    def has_weights(self) -> bool:
        return self.section.is_main and self.table.shape.backs_off

    def listed(self) -> Listed:
        """What is not 0, and any back-off weights, in order."""
        section = self.section
        entries = self.table.entries()
        columns = self.sizes.columns(section.columns)
        is_inside = (entries.columns >= columns.start) & (entries.columns < columns.stop)
        if self.has_weights:
            is_inside |= entries.columns == self.table.shape.outcomes
        earlier, states, places, numbers = entries.select(is_inside)
        places = places - columns.start
        if not section.table.is_by_state:
            return Listed(places[None], numbers)
        if section.columns is Kind.END:
            return Listed(np.vstack([earlier, states]), numbers)
        if section.columns is Kind.CLASS:
            by_class = places.argsort(kind="stable")
            return Listed(np.vstack([places, states]), numbers).select(by_class)
        return Listed(np.vstack([earlier, states, places]), numbers)

    def full(self) -> Floats:
        """Of a section without back-off weights. That of a dense table is not copied."""
        lengths = self.sizes.lengths(self.section)
        if not self.table.cells.is_dense:
            places, numbers = self.listed()
            full = np.zeros(lengths)
            full[tuple(places)] = numbers
            return full
        columns = self.sizes.columns(self.section.columns)
        matrix = self.table.matrix()[:, columns.start : columns.stop]
        return matrix.T if self.section.columns is Kind.CLASS else matrix.reshape(lengths)


def cuts_of(model: Model, sections: Sequence[Section]) -> list[Cut]:
    """Those of these sections that the model has."""
    tables = model.tables
    cuts = []
    for section in sections:
        sizes = Sizes.of(model, section.table.channel)
        if section.table in tables and sizes.columns(section.columns):
            cuts.append(Cut(section, tables[section.table], sizes))
    return cuts


def every_cut(model: Model) -> list[Cut]:
    sections = list(STATE_SECTIONS)
    for channel in range(len(model.channels)):
        sections += channel_sections(channel)
    return cuts_of(model, sections)


def tables_of(found: Mapping[Section, Listed | Floats], sizes: Sizes) -> dict[Key, Table]:
    """From sections in the schema's order, each listed or in full."""
    by_table: dict[Key, dict[Section, Listed | Floats]] = {}
    for section, content in found.items():
        by_table.setdefault(section.table, {})[section] = content
    return {key: _joined(key, sections, sizes) for key, sections in by_table.items()}


def _joined(key: Key, found: Mapping[Section, Listed | Floats], sizes: Sizes) -> Table:
    shape = sizes.shape(key)
    matrices = [
        content.T if section.columns is Kind.CLASS else content.reshape(shape.states, -1)
        for section, content in found.items()
        if not isinstance(content, Listed)
    ]
    if key.is_by_state and len(matrices) == len(found) and not shape.backs_off:
        return Table.of_matrix(matrices[0] if len(matrices) == 1 else np.hstack(matrices))
    entries = Entries.joined(*(_entries(*pair, sizes) for pair in found.items()))
    if not key.is_by_state:
        return Table(Cells.dense(shape), sums_by(entries.columns, entries.numbers, shape.width))
    return Table.of_entries(shape, entries)


def _entries(section: Section, content: Listed | Floats, sizes: Sizes) -> Entries:
    """The inverse of `Cut.listed`."""
    if not isinstance(content, Listed):
        content = Listed(np.array(content.nonzero()), content[content != 0])
    places, numbers = content
    first_column = sizes.columns(section.columns).start
    if not section.table.is_by_state:
        return Entries.plain(np.zeros_like(places[0]), places[0], numbers)
    if section.columns is Kind.END:
        return Entries(places[:-1], places[-1], np.full(len(numbers), first_column), numbers)
    if section.columns is Kind.CLASS:
        return Entries.plain(places[1], first_column + places[0], numbers)
    return Entries(places[:-2], places[-2], places[-1], numbers)
