"""A model: names and probabilities, immutable.

A smoothed row lists a few entries and gives the rest, its back-off weight, to a wider row. That
one form holds emissions after a context, second-order transitions, and transitions among
thousands of states.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from hmmcli.arrays import Floats, Ints, ranges, sums_by

PARTS = ("start", "transitions", "emissions")
SLIVER = 1e-18  # what a smoothed model keeps for that which it has no reason to expect


class Part(NamedTuple):
    """Some rows of a model that each sum to 1."""

    kind: str  # one of `PARTS`
    history: int = 0  # the further states, or the symbols, on which its rows depend
    channel: int = 0


START, TRANSITIONS, SECOND_ORDER = Part("start"), Part("transitions"), Part("transitions", 1)
Parts = dict[Part, Floats]  # probabilities, or counts that lie as they do


class Entries(NamedTuple):
    """What each number of a part is for. The arrays broadcast against the numbers."""

    states: Ints  # whose row it is in
    columns: Ints  # the outcome; past those come the end, and last the back-off weight
    rows: Ints | None = None  # for a flat list of numbers; a matrix has its own

    def totals(self, numbers: Floats) -> Floats:
        """The sum of each number's row."""
        if self.rows is None:
            return numbers.sum(axis=1, keepdims=True)
        return sums_by(self.rows, numbers)[self.rows]


@dataclass(frozen=True, eq=False)
class SparseTransitions:
    """a(i, j) is what is listed, plus `backoff[i] × wider[j]`."""

    sources: Ints  # sorted, and then by target
    targets: Ints
    listed: Floats
    backoff: Floats | None = None
    wider: Floats | None = None


@dataclass(frozen=True, eq=False)
class Context:
    """Emissions after so many symbols. A row that is absent backs off whole.

    A context is numbered as digits in base `len(symbols)`, the latest symbol least significant.
    """

    width: int  # the outcomes, and the back-off weight
    cells: Ints  # context × width + column; sorted, and then by state
    states: Ints
    rows: Ints
    probabilities: Floats

    @classmethod
    def of(
        cls, width: int, contexts: Ints, states: Ints, columns: Ints, probabilities: Floats
    ) -> "Context":
        cells = contexts.astype(np.int64) * width + columns
        order = np.lexsort((states, cells))
        numbers = np.unique(contexts[order], return_inverse=True)[1]
        keys = numbers * (int(states.max(initial=0)) + 1) + states[order]
        rows = np.unique(keys, return_inverse=True)[1]
        return cls(width, cells[order], states[order], rows, probabilities[order])

    @classmethod
    def after(
        cls,
        symbols: int,
        outcomes: int,
        earlier: Ints,
        states: Ints,
        columns: Ints,
        probabilities: Floats,
    ) -> "Context":
        """From each entry's earlier symbols, as depth × entry and oldest first."""
        numbers = symbols ** np.arange(len(earlier), dtype=np.int64)[::-1] @ earlier
        return cls.of(outcomes + 1, numbers, states, columns, probabilities)

    def find(self, contexts: Ints, columns: Ints | int) -> tuple[Ints, Ints]:
        """The entries listed for these pairs, and which pair each is for. -1 is no context."""
        wanted = contexts * self.width + columns
        first = self.cells.searchsorted(wanted)
        counts = self.cells.searchsorted(wanted, "right") - first
        return ranges(first, counts), np.arange(len(wanted)).repeat(counts)


@dataclass(frozen=True, eq=False)
class Channel:
    symbols: tuple[str, ...]
    emissions: Floats  # state × outcome: the symbols, then the spelling classes
    classes: tuple[str, ...] = ()
    contexts: tuple[Context, ...] = ()  # of one symbol, of two, ...
    name: str = ""

    @property
    def outcomes(self) -> int:
        return len(self.symbols) + len(self.classes)

    @cached_property
    def symbol_numbers(self) -> dict[str, int]:
        """Tokens are read in composed form. If a symbol is in both forms, that one wins."""
        numbers = {symbol: at for at, symbol in enumerate(self.symbols)}
        return {normalize("NFC", symbol): at for symbol, at in numbers.items()} | numbers

    @cached_property
    def class_numbers(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.classes, len(self.symbols))}

    def listed_after(self, depth: int) -> tuple[Ints, Ints]:
        """Each entry's context, as depth × entry with the oldest symbol first; and its column."""
        context, known = self.contexts[depth - 1], len(self.symbols)
        numbers, columns = np.divmod(context.cells, context.width)
        return numbers // known ** np.arange(depth)[::-1, None] % known, columns


@dataclass(frozen=True, eq=False)
class Model:
    states: tuple[str, ...]
    start: Floats
    transitions: Floats | SparseTransitions  # from × to
    channels: tuple[Channel, ...]
    end: Floats | None = None
    second_order: Floats | None = None  # (state before × state) × (next state, end, back-off)
    min_stay: Mapping[str, int] = field(default_factory=dict)
    fixed: tuple[tuple[str, ...], ...] = ()
    tied: tuple[tuple[str, ...], ...] = ()
    reads_characters: bool = False
    mixed_words: tuple[str, ...] | None = None  # see `alphabets/latin_runs.py`
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    training: Mapping[str, str] = field(default_factory=dict)
    cache: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"cache": {}}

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

    @property
    def guesses(self) -> bool:
        """Whether it can take tokens that are not among its symbols."""
        return any(channel.classes for channel in self.channels)

    @property
    def is_smoothed(self) -> bool:
        """Whether some of its rows guess, or back off to others."""
        moves = self.transitions
        return (
            self.guesses
            or self.second_order is not None
            or any(channel.contexts for channel in self.channels)
            or (isinstance(moves, SparseTransitions) and moves.wider is not None)
        )

    def parts(self) -> Parts:
        """Every probability that training can move. The end belongs to the transitions' rows."""
        moves, more = self.transitions, [] if self.end is None else [self.end]
        if isinstance(moves, SparseTransitions):
            more += [] if moves.backoff is None else [moves.backoff]
            leaving = np.concatenate([moves.listed, *more])
        else:
            leaving = np.column_stack([moves, *more]) if more else moves
        parts = {START: self.start[None], TRANSITIONS: leaving}
        if self.second_order is not None:
            parts[SECOND_ORDER] = self.second_order
        for number, channel in enumerate(self.channels):
            parts[Part("emissions", 0, number)] = channel.emissions
            for depth, context in enumerate(channel.contexts, 1):
                parts[Part("emissions", depth, number)] = context.probabilities
        return parts

    def with_parts(self, parts: Parts) -> "Model":
        size, leaving, moves = len(self.states), parts[TRANSITIONS], self.transitions
        if isinstance(moves, SparseTransitions):
            listed, rest = np.split(leaving, [len(moves.listed)])
            backoff = None if moves.backoff is None else rest[-size:]
            moves, end = replace(moves, listed=listed, backoff=backoff), rest[:size]
        else:
            moves, end = np.ascontiguousarray(leaving[:, :size]), leaving[:, -1]
        channels = []
        for number, old in enumerate(self.channels):
            contexts = tuple(
                replace(context, probabilities=parts[Part("emissions", depth, number)])
                for depth, context in enumerate(old.contexts, 1)
            )
            emissions = parts[Part("emissions", 0, number)]
            channels.append(Channel(old.symbols, emissions, old.classes, contexts, old.name))
        return replace(
            self,
            start=parts[START][0],
            transitions=moves,
            end=None if self.end is None else end,
            second_order=parts.get(SECOND_ORDER),
            channels=tuple(channels),
        )

    def entries(self, part: Part) -> Entries:
        size, moves = len(self.states), self.transitions
        states, ends = np.arange(size), self.end is not None
        if part.kind == "emissions":
            channel = self.channels[part.channel]
            if not part.history:
                return Entries(states[:, None], np.arange(channel.outcomes))
            context = channel.contexts[part.history - 1]
            return Entries(context.states, context.cells % context.width, context.rows)
        if part == START:
            return Entries(np.full((1, 1), -1), states)
        if part == SECOND_ORDER:
            return Entries(np.tile(states, size)[:, None], np.arange(size + ends + 1))
        if not isinstance(moves, SparseTransitions):
            return Entries(states[:, None], np.arange(size + ends))
        more = ends + (moves.backoff is not None)
        sources = np.append(moves.sources, np.tile(states, more))
        return Entries(
            sources, np.append(moves.targets, np.arange(more).repeat(size) + size), sources
        )

    def leaving(self, states: Ints | list[int]) -> Floats:
        """These states' first-order transitions in full, and then the end if there is one."""
        moves = self.transitions
        if isinstance(moves, SparseTransitions):
            rows = np.zeros((len(states), len(self.states)))
            first = moves.sources.searchsorted(states)
            counts = moves.sources.searchsorted(states, "right") - first
            listed = ranges(first, counts)
            rows[np.arange(len(states)).repeat(counts), moves.targets[listed]] = moves.listed[
                listed
            ]
            if moves.backoff is not None and moves.wider is not None:
                rows += np.outer(moves.backoff[states], moves.wider)
        else:
            rows = moves[states]
        return rows if self.end is None else np.column_stack([rows, self.end[states]])


def group_of(state: str) -> str:
    """`island:A` and `island:C` are both parts of an `island`."""
    return state.partition(":")[0] or state
