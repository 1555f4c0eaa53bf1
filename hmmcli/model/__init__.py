"""A model: names, and tables of probabilities. It is immutable."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from unicodedata import is_normalized, normalize

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, Ints
from hmmcli.errors import counted
from hmmcli.model.tables import Shape, Table

PARTS = ("start", "transitions", "emissions")
SLIVER = 1e-18  # what a smoothed model keeps for that which it has no reason to expect


class Key(NamedTuple):
    """Names one of a model's tables. A table backs off to the one whose depth is 1 less."""

    part: str  # one of `PARTS`
    depth: int = 0  # the earlier states, or symbols, on which its rows depend
    channel: int = 0

    @property
    def is_by_state(self) -> bool:
        """If not, it is a single row."""
        return self.part != "start" and self.depth >= 0

    @property
    def is_over_states(self) -> bool:
        """Whether its histories and outcomes are states, and not symbols."""
        return self.part != "emissions"


START = Key("start")
WIDER = Key("transitions", -1)  # depends not even on the present state
TRANSITIONS = Key("transitions")  # with end probabilities, the end is one more outcome
SECOND_ORDER = Key("transitions", 1)


def emissions_key(channel: int = 0, depth: int = 0) -> Key:
    return Key("emissions", depth, channel)


def second_order_shape(states: int, has_end: bool) -> Shape:
    return Shape(states, states + has_end, depth=1, alphabet=states, backs_off=True)


def context_shape(states: int, symbols: int, outcomes: int, depth: int) -> Shape:
    return Shape(states, outcomes, depth, alphabet=symbols, backs_off=True)


@dataclass(frozen=True, eq=False)
class Channel:
    """One of the things observed at each step. Its outcomes are its symbols, then its classes."""

    symbols: tuple[str, ...]
    tables: tuple[Table, ...]  # the plain emissions, those after one symbol, after two, ...
    classes: tuple[str, ...] = ()  # of spelling, for tokens that are not among the symbols
    name: str = ""

    @property
    def outcomes(self) -> int:
        return len(self.symbols) + len(self.classes)

    @property
    def context(self) -> int:
        """How many earlier symbols an emission depends on."""
        return len(self.tables) - 1

    @property
    def emissions(self) -> Floats:
        """State × outcome, in full."""
        shape = self.tables[0].shape
        remedy = "Save the model, and read its listed entries."
        limits.check_numbers(shape.states * shape.outcomes, "the emission matrix", remedy)
        return self.tables[0].matrix()

    @cached_property
    def symbol_numbers(self) -> dict[str, int]:
        """Tokens are read in composed form. If a symbol is in both forms, that one wins."""
        numbers = {symbol: at for at, symbol in enumerate(self.symbols)}
        if is_normalized("NFC", "\n".join(self.symbols)):  # as nearly always, and quick to see
            return numbers
        return {normalize("NFC", symbol): at for symbol, at in numbers.items()} | numbers

    @cached_property
    def class_numbers(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.classes, len(self.symbols))}


@dataclass(frozen=True, eq=False)
class Model:
    states: tuple[str, ...]
    state_tables: Mapping[Key, Table]  # START and TRANSITIONS; perhaps WIDER or SECOND_ORDER
    channels: tuple[Channel, ...]
    min_stay: Mapping[str, int] = field(default_factory=dict)
    fixed: tuple[tuple[str, ...], ...] = ()
    tied: tuple[tuple[str, ...], ...] = ()
    reads_characters: bool = False
    mixed_words: tuple[str, ...] | None = None  # see `alphabets/latin_runs.py`
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    training: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        states = counted(len(self.states), "state")
        symbols = counted(sum(len(channel.symbols) for channel in self.channels), "symbol")
        return f"<Model: {states}, {symbols}>"

    @property
    def tables(self) -> dict[Key, Table]:
        """All of them, each after any that it backs off to."""
        tables = dict(sorted(self.state_tables.items()))
        for number, channel in enumerate(self.channels):
            for depth, table in enumerate(channel.tables):
                tables[emissions_key(number, depth)] = table
        return tables

    def with_tables(self, changed: Mapping[Key, Table]) -> "Model":
        """With these in place of its own, or beside them. Nothing is checked."""
        tables = self.tables | dict(changed)
        channels = []
        for number, channel in enumerate(self.channels):
            keys = (key for key in tables if key.part == "emissions" and key.channel == number)
            channels.append(replace(channel, tables=tuple(tables[key] for key in sorted(keys))))
        state_tables = {key: table for key, table in tables.items() if key.is_over_states}
        return replace(self, state_tables=state_tables, channels=tuple(channels))

    @property
    def has_end(self) -> bool:
        return self.state_tables[TRANSITIONS].shape.outcomes > len(self.states)

    @property
    def order(self) -> int:
        return 2 if SECOND_ORDER in self.state_tables else 1

    @property
    def context(self) -> int:
        return max(channel.context for channel in self.channels)

    @property
    def guesses(self) -> bool:
        """Whether it can take tokens that are not among its symbols."""
        return any(channel.classes for channel in self.channels)

    @property
    def is_smoothed(self) -> bool:
        """Whether some of its rows guess, or back off to others."""
        return self.guesses or any(table.shape.backs_off for table in self.tables.values())

    @property
    def start(self) -> Floats:
        return self.state_tables[START].matrix()[0]

    @property
    def transitions(self) -> Floats:
        """From × to, in full, at first order."""
        size = len(self.states)
        limits.check_numbers(size**2, "the transition matrix", "Take some rows with `leaving`.")
        return self.leaving()[:, :size]

    @property
    def end(self) -> Floats | None:
        return self.state_tables[TRANSITIONS].column(len(self.states)) if self.has_end else None

    @property
    def symbols(self) -> tuple[str, ...]:
        """Those of the first channel, as are `emissions` and `classes`."""
        return self.channels[0].symbols

    @property
    def emissions(self) -> Floats:
        return self.channels[0].emissions

    @property
    def classes(self) -> tuple[str, ...]:
        return self.channels[0].classes

    def leaving(self, states: Ints | list[int] | None = None) -> Floats:
        """These states' first-order transitions in full, and then the end if there is one."""
        wanted = None if states is None else np.asarray(states, np.intp)
        rows = self.state_tables[TRANSITIONS].matrix(wanted)
        if WIDER not in self.state_tables:
            return rows
        listed = rows[:, :-1]
        weights = rows[:, -1:]
        listed[:, : len(self.states)] += weights * self.state_tables[WIDER].matrix()
        return listed


def group_of(state: str) -> str:
    """`island:A` and `island:C` are both parts of an `island`."""
    return state.partition(":")[0] or state
