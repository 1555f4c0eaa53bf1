"""The one table of probabilities: rows of P(outcome | history, state).

Start, transitions, pairs of states, emissions and emissions after a context are all such tables.
A row may end in a back-off weight, which it gives to the row of a wider table, one with a shorter
history. A row that is absent backs off whole.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, offsets_of, places_in, ranges, sums_by
from hmmcli.caching import cached_property
from hmmcli.model.frozen import Frozen, read_only

NO_HISTORY = -1
_ALWAYS_DENSE = 1 << 16  # entries; listing so few would save nothing
_LISTED_UNDER = 0.25  # the share of a larger matrix that is not 0


class Shape(NamedTuple):
    """What a table's rows and columns range over."""

    states: int  # 1 where no state is given, as for the start
    outcomes: int
    depth: int = 0  # the earlier states, or symbols, in a row's history
    alphabet: int = 1  # what each of those can be
    backs_off: bool = False

    @property
    def width(self) -> int:
        """The back-off weight is the column after the outcomes."""
        return self.outcomes + self.backs_off

    def history_numbers(self, earlier: Ints) -> Ints:
        """Histories, given as depth × any and oldest first, as digits of one number each."""
        return self._place_values @ earlier

    def earlier(self, histories: Ints) -> Ints:
        """The inverse of `history_numbers`."""
        return histories // self._place_values[:, None] % self.alphabet

    @property
    def _place_values(self) -> Ints:
        return self.alphabet ** np.arange(self.depth, dtype=np.int64)[::-1]


class Entries(NamedTuple):
    """A table as a plain list, in which it is built, changed and saved."""

    earlier: Ints  # depth × entry, oldest first
    states: Ints
    columns: Ints
    numbers: Floats

    @classmethod
    def plain(cls, states: Ints, columns: Ints, numbers: Floats) -> "Entries":
        """Of rows without a history."""
        return cls(np.empty((0, len(states)), np.int64), states, columns, numbers)

    @classmethod
    def joined(cls, *parts: "Entries") -> "Entries":
        return cls(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))

    def select(self, which: np.ndarray) -> "Entries":
        earlier, states, columns, numbers = self
        return Entries(earlier[:, which], states[which], columns[which], numbers[which])


class Matches(NamedTuple):
    """The entries that answer some queries."""

    entries: Ints
    states: Ints  # of each entry
    queries: Ints  # which one each answers


@dataclass(frozen=True, eq=False)
class Cells(Frozen):
    """Which entries a table has. Training changes the numbers, and never this.

    Rows are in order of history and then state, and a row's entries in order of column.
    """

    shape: Shape
    row_histories: Ints
    row_states: Ints
    offsets: Ints  # where each row's entries begin, and where the last row's stop
    listed_columns: Ints | None  # None in a dense table, whose rows have every column

    def __post_init__(self) -> None:
        self._set(
            row_histories=read_only(self.row_histories),
            row_states=read_only(self.row_states),
            offsets=read_only(self.offsets),
        )
        if self.listed_columns is not None:
            self._set(listed_columns=read_only(self.listed_columns))

    @classmethod
    def dense(cls, shape: Shape) -> "Cells":
        states = np.arange(shape.states)
        return cls(
            shape, np.zeros_like(states), states, np.arange(shape.states + 1) * shape.width, None
        )

    @property
    def is_dense(self) -> bool:
        return self.listed_columns is None

    @property
    def size(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def lengths(self) -> Ints:
        return read_only(np.diff(self.offsets))

    @property
    def rows(self) -> Ints:
        """Each entry's row. The next three give its history, state and column."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    @property
    def histories(self) -> Ints:
        return self.row_histories.repeat(self.lengths)

    @property
    def states(self) -> Ints:
        return self.row_states.repeat(self.lengths)

    @property
    def columns(self) -> Ints:
        if self.listed_columns is None:
            return np.tile(np.arange(self.shape.width), self.shape.states)
        return self.listed_columns

    def rows_after(self, history: int) -> slice:
        first, stop = self.row_histories.searchsorted([history, history + 1]).tolist()
        return slice(first, stop)

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """For each entry, the value of its column."""
        if self.listed_columns is None:
            return np.tile(values, self.shape.states)
        return values[self.listed_columns]

    def row_totals(self, numbers: Floats) -> Floats:
        totals = np.zeros(len(self.lengths))
        is_filled = self.lengths > 0
        totals[is_filled] = np.add.reduceat(numbers, self.offsets[:-1][is_filled])
        return totals

    def totals(self, numbers: Floats) -> Floats:
        """The sum of each entry's row."""
        return self.row_totals(numbers).repeat(self.lengths)

    def find(self, histories: Ints, states: Ints, columns: Ints) -> Ints:
        """Each of these entries' place among the numbers, or -1 if there is none."""
        if self.is_dense:
            return states * self.shape.width + columns
        distinct, ranks = np.unique(self.row_histories, return_inverse=True)
        row_keys = ranks * self.shape.states + self.row_states
        wanted = places_in(distinct, histories) * self.shape.states + states
        rows = places_in(row_keys, wanted)  # an absent history gives a negative key
        width = self.shape.width
        return places_in(self.rows * width + self.columns, rows * width + columns)

    def in_every_state(self, histories: Ints, columns: Ints | int) -> Matches:
        """What is listed for each pair of a history and a column. A negative one finds nothing."""
        keys = self._by_column[0]
        wanted = histories * self.shape.width + columns
        firsts = keys.searchsorted(wanted)
        return self._matches(firsts, keys.searchsorted(wanted, "right") - firsts)

    def in_columns(self, columns: Ints) -> Matches:
        """The same for a table without a history, in which no search is needed."""
        firsts, counts = self._column_extents
        return self._matches(firsts[columns], counts[columns])

    def _matches(self, firsts: Ints, counts: Ints) -> Matches:
        _, entries, states = self._by_column
        found = ranges(firsts, counts)
        return Matches(entries[found], states[found], np.arange(len(counts)).repeat(counts))

    @cached_property
    def _column_extents(self) -> tuple[Ints, Ints]:
        """Where each column begins in `_by_column`, and its entries. -2 and -1 index empty ones."""
        counts = np.bincount(self.columns, minlength=self.shape.width + 2)
        return offsets_of(counts)[:-1], counts

    @cached_property
    def _by_column(self) -> tuple[Ints, Ints, Ints]:
        keys = self.histories * self.shape.width + self.columns
        order = keys.argsort(kind="stable")
        return keys[order], order, self.states[order]


@dataclass(frozen=True, eq=False)
class Table(Frozen):
    """Probabilities, or counts that lie as they do."""

    cells: Cells
    numbers: Floats  # flat, a row after another

    def __post_init__(self) -> None:
        self._set(numbers=read_only(self.numbers))

    def __eq__(self, other: object) -> bool:
        """By the entries, whether they are held dense or listed."""
        if not isinstance(other, Table):
            return NotImplemented
        if self.shape != other.shape:
            return False
        if self.cells.is_dense and other.cells.is_dense:  # listing them would take far more memory
            return np.array_equal(self.numbers, other.numbers)
        return all(map(np.array_equal, self.entries(), other.entries()))

    def __hash__(self) -> int:
        return hash(self.shape)

    @classmethod
    def of_matrix(cls, matrix: Floats) -> "Table":
        """From state × outcome, or a single row. A large one that is mostly zeros is listed."""
        matrix = np.atleast_2d(matrix)
        shape = Shape(len(matrix), matrix.shape[1])
        if _is_worth_listing(shape, matrix):
            states, columns = np.nonzero(matrix)
            return cls.of_entries(shape, Entries.plain(states, columns, matrix[states, columns]))
        return cls(Cells.dense(shape), np.ascontiguousarray(matrix, np.float64).ravel())

    @classmethod
    def of_entries(cls, shape: Shape, entries: Entries) -> "Table":
        """From entries in any order. Those in one place add up, and zeros are left out.

        Without a history every state has a row. Where rows back off, each has a weight, if only 0.
        """
        if shape.depth or shape.backs_off or _is_worth_listing(shape, entries.numbers):
            return _listed(shape, entries)
        places = entries.states.astype(np.int64) * shape.width + entries.columns
        return cls(Cells.dense(shape), sums_by(places, entries.numbers, shape.states * shape.width))

    @classmethod
    def empty(cls, shape: Shape) -> "Table":
        nothing = np.empty(0, np.int64)
        earlier = np.empty((shape.depth, 0), np.int64)
        return cls.of_entries(shape, Entries(earlier, nothing, nothing, np.empty(0)))

    @property
    def shape(self) -> Shape:
        return self.cells.shape

    def with_numbers(self, numbers: Floats) -> "Table":
        return Table(self.cells, numbers)

    def with_weights(self, weights: Floats | float) -> "Table":
        """With these back-off weights, one for each row."""
        numbers = self.numbers.copy()
        numbers[self.cells.offsets[1:] - 1] = weights
        return self.with_numbers(numbers)

    def with_rest_as_weights(self) -> "Table":
        """With each row backing off by whatever it does not list."""
        listed = self.cells.row_totals(self.with_weights(0).numbers)
        return self.with_weights(np.maximum(1 - listed, 0))

    def normalised(self) -> "Table":
        """With each row divided by its total. An empty one stays so."""
        totals = self.cells.totals(self.numbers)
        return self.with_numbers(self.numbers / np.where(totals > 0, totals, 1))

    def entries(self) -> Entries:
        """Those that are not 0, and every back-off weight, in order."""
        cells = self.cells
        if cells.is_dense:
            places = np.flatnonzero(self.numbers)
            states, columns = np.divmod(places, self.shape.width)
            return Entries.plain(states, columns, self.numbers[places])
        earlier = self.shape.earlier(cells.histories)
        every = Entries(earlier, cells.states, cells.columns, self.numbers)
        return every.select((self.numbers != 0) | (cells.columns == self.shape.outcomes))

    def matrix(self, rows: Ints | None = None) -> Floats:
        """These rows, or all, as row × column. Without a history, row i is state i's."""
        cells = self.cells
        if cells.is_dense:
            matrix = self.numbers.reshape(-1, self.shape.width)
            return matrix if rows is None else matrix[rows]
        if rows is None:
            rows = np.arange(len(cells.lengths))
        lengths = cells.lengths[rows]
        places = ranges(cells.offsets[rows], lengths)
        matrix = np.zeros((len(rows), self.shape.width))
        matrix[np.arange(len(rows)).repeat(lengths), cells.columns[places]] = self.numbers[places]
        return matrix

    def row(self, row: int) -> tuple[Ints, Floats]:
        """One row's columns, and its numbers in them."""
        cells = self.cells
        places = slice(cells.offsets[row], cells.offsets[row + 1])
        columns = np.arange(self.shape.width) if cells.is_dense else cells.columns[places]
        return columns, self.numbers[places]

    def mixed(self, weights: Floats, history: int = 0) -> Floats:
        """Weighted sums of one history's rows, from any × state to any × column."""
        cells = self.cells
        if cells.is_dense:
            return weights @ self.matrix()
        rows = cells.rows_after(history)
        places = slice(cells.offsets[rows.start], cells.offsets[rows.stop])
        states = cells.row_states[rows].repeat(cells.lengths[rows])
        columns = cells.columns[places]
        numbers = self.numbers[places]
        mixed = np.empty((len(weights), self.shape.width))
        for at, by_state in enumerate(weights):
            mixed[at] = sums_by(columns, by_state[states] * numbers, self.shape.width)
        return mixed

    def back_off_weights(self, history: int) -> Floats:
        """Each state's, after one history. An absent row has weight 1."""
        rows = self.cells.rows_after(history)
        lasts = self.cells.offsets[1:][rows] - 1
        weights = np.ones(self.shape.states)
        weights[self.cells.row_states[rows]] = self.numbers[lasts]
        return weights

    def mixture(self, weights: Floats) -> Floats:
        """The sum of the rows, each times its weight."""
        cells = self.cells
        if cells.is_dense:
            return weights @ self.matrix()
        return sums_by(
            cells.columns, self.numbers * weights.repeat(cells.lengths), self.shape.width
        )

    def column(self, column: int) -> Floats:
        """One column's number in every row."""
        cells = self.cells
        if cells.is_dense:
            return self.matrix()[:, column]
        is_wanted = cells.columns == column
        return sums_by(cells.rows[is_wanted], self.numbers[is_wanted], len(cells.lengths))


def _is_worth_listing(shape: Shape, numbers: Floats) -> bool:
    if shape.states == 1:  # the engine takes the start and the wider row as they lie
        return False
    size = shape.states * shape.outcomes
    return size > _ALWAYS_DENSE and bool(np.count_nonzero(numbers) < _LISTED_UNDER * size)


def _listed(shape: Shape, entries: Entries) -> Table:
    row_histories, row_states, rows = _rows_of(shape, entries)
    is_kept = entries.numbers != 0
    places = rows[is_kept] * shape.width + entries.columns[is_kept]
    numbers = entries.numbers[is_kept]
    if shape.backs_off:
        weights = np.arange(len(row_states)) * shape.width + shape.outcomes
        places = np.append(places, weights)
        numbers = np.append(numbers, np.zeros(len(weights)))
    places, which = np.unique(places, return_inverse=True)
    rows, columns = np.divmod(places, shape.width)
    offsets = offsets_of(np.bincount(rows, minlength=len(row_states)))
    cells = Cells(shape, row_histories, row_states, offsets, columns)
    return Table(cells, sums_by(which, numbers, len(places)))


def _rows_of(shape: Shape, entries: Entries) -> tuple[Ints, Ints, Ints]:
    """Each row's history and state, and each entry's row."""
    if not shape.depth:
        states = np.arange(shape.states)
        return np.zeros_like(states), states, entries.states.astype(np.int64)
    # Histories go by rank, since one times the states might not fit in 64 bits.
    histories, ranks = np.unique(shape.history_numbers(entries.earlier), return_inverse=True)
    keys, rows = np.unique(ranks * shape.states + entries.states, return_inverse=True)
    row_ranks, row_states = np.divmod(keys, shape.states)
    return histories[row_ranks], row_states, rows
