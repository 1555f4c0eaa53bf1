"""A model: names, and tables of probabilities. It is immutable."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from types import EllipsisType
from typing import TYPE_CHECKING, Literal, NamedTuple
from unicodedata import is_normalized, normalize

import numpy as np
from numpy.typing import ArrayLike

from hmmcli import limits
from hmmcli.alphabets.bins import Bins, Edges
from hmmcli.arrays import Floats, Ints
from hmmcli.caching import cached_property
from hmmcli.errors import counted, quoted
from hmmcli.model.effects import Effects
from hmmcli.model.frozen import Frozen, FrozenDict, read_only
from hmmcli.model.tables import Shape, Table

if TYPE_CHECKING:
    import pandas as pd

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


@cache
def emissions_key(channel: int = 0, depth: int = 0) -> Key:
    return Key("emissions", depth, channel)


def second_order_shape(states: int, has_end: bool) -> Shape:
    return Shape(states, states + has_end, depth=1, alphabet=states, backs_off=True)


def context_shape(states: int, symbols: int, outcomes: int, depth: int) -> Shape:
    return Shape(states, outcomes, depth, alphabet=symbols, backs_off=True)


@dataclass(frozen=True)
class Channel(Frozen):
    """One of the things observed at each step. Its outcomes are its symbols, then its classes."""

    symbols: tuple[str, ...]
    tables: tuple[Table, ...]  # the plain emissions, those after one symbol, after two, ...
    classes: tuple[str, ...] = ()  # of spelling, for tokens that are not among the symbols
    name: str = ""
    bin_edges: Edges = ()  # if it has any, its symbols name the bins, from the lowest up

    def __post_init__(self) -> None:
        self._set(
            symbols=tuple(self.symbols),
            tables=tuple(self.tables),
            classes=tuple(self.classes),
            bin_edges=tuple(map(float, self.bin_edges)),
        )

    def __repr__(self) -> str:
        title = f"Channel {quoted(self.name)}" if self.name else "Channel"
        return f"<{title}: {counted(len(self.symbols), 'symbol')}>"

    def __dir__(self) -> list[str]:
        return ["bin_edges", "classes", "context", "emissions", "name", "symbols"]

    @property
    def bins(self) -> Bins | None:
        return Bins(self.bin_edges, self.symbols) if self.bin_edges else None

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
        return read_only(self.tables[0].matrix())

    @cached_property
    def has_misplaced_numerals(self) -> bool:
        return has_misplaced_numerals(self.symbols)

    @cached_property
    def symbol_numbers(self) -> dict[str, int]:
        """Tokens are read in composed form. If a symbol is in both forms, that one wins."""
        numbers = {symbol: at for at, symbol in enumerate(self.symbols)}
        if is_normalized("NFC", "\n".join(self.symbols)):  # as nearly always, and quick to see
            return FrozenDict(numbers)
        composed = {normalize("NFC", symbol): at for symbol, at in numbers.items()}
        return FrozenDict(composed | numbers)

    @cached_property
    def class_numbers(self) -> dict[str, int]:
        return FrozenDict((name, at) for at, name in enumerate(self.classes, len(self.symbols)))


@dataclass(frozen=True)
class Model(Frozen):
    """A discrete hidden Markov model, from `load`, `make_model` or a trainer.

    It cannot be changed, so threads may share it; `replace` makes a changed copy. Two models are
    equal if their names, probabilities and settings are exactly so, whatever their `training`.

    Attributes
    ----------
    states, symbols : tuple of str
        The names, in the order of the arrays.
    start : array of shape (states,)
    transitions : array of shape (states, states)
        A row for each state that is left.
    emissions : array of shape (states, symbols + classes)
    end : array of shape (states,), or None
    classes : tuple of str
        The spelling classes, which take tokens that are not among the symbols.
    channels : tuple
        Each has a `name`, `symbols`, `classes`, `emissions` and `bin_edges`. The model's own
        symbols, classes and emissions are the first's.
    order, context : int
        How many states a transition depends on, and how many earlier symbols an emission does.
    min_stay, fixed, tied
        The constraints, as in a model file.
    effects : Effects or None
        Those of covariates: `covariates`, `terms(part)`, and β as `start` (term × state) and
        `transitions` (term × from × to). The plain arrays hold at the reference values.
    reads_characters : bool
        Whether each character of a text is a token.
    training : mapping
        The record of how it was trained.

    Examples
    --------
    >>> import hmmcli
    >>> model = hmmcli.load("samples/casino.yaml")
    >>> model.states
    ('fair', 'loaded')
    >>> model.transitions.tolist()
    [[0.95, 0.05], [0.1, 0.9]]
    >>> model == hmmcli.load("samples/casino.yaml")
    True
    """

    states: tuple[str, ...]
    state_tables: Mapping[Key, Table]  # START and TRANSITIONS; perhaps WIDER or SECOND_ORDER
    channels: tuple[Channel, ...]
    min_stay: Mapping[str, int] = field(default_factory=dict)
    fixed: tuple[tuple[str, ...], ...] = ()
    tied: tuple[tuple[str, ...], ...] = ()
    reads_characters: bool = False
    mixed_words: tuple[str, ...] | None = None  # see `alphabets/latin_runs.py`
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    training: Mapping[str, str] = field(default_factory=dict, compare=False)
    effects: Effects | None = None

    def __post_init__(self) -> None:
        self._set(
            states=tuple(self.states),
            state_tables=FrozenDict(self.state_tables),
            channels=tuple(self.channels),
            min_stay=FrozenDict(self.min_stay),
            fixed=tuple(map(tuple, self.fixed)),
            tied=tuple(map(tuple, self.tied)),
            mixed_words=None if self.mixed_words is None else tuple(self.mixed_words),
            columns=FrozenDict((option, tuple(names)) for option, names in self.columns.items()),
            training=FrozenDict(self.training),
        )

    def __hash__(self) -> int:
        """Of enough to tell most models apart, and little enough to be quick."""
        return hash((self.states, *self.start.tolist()))

    def __dir__(self) -> list[str]:
        """What tab completion offers. The rest serves this package."""
        return [
            *("states", "symbols", "classes", "channels", "order", "context", "reads_characters"),
            *("start", "transitions", "emissions", "end", "min_stay", "fixed", "tied", "training"),
            *("effects", "leaving", "replace", "to_pandas"),
        ]

    def __repr__(self) -> str:
        states = counted(len(self.states), "state")
        symbols = counted(sum(len(channel.symbols) for channel in self.channels), "symbol")
        return f"<Model: {states}, {symbols}>"

    def _repr_html_(self) -> str:
        from hmmcli.model.in_notebook import model_html

        return model_html(self)

    def replace(
        self,
        *,
        states: Iterable[str | int] | None = None,
        symbols: Iterable[str | int] | None = None,
        start: ArrayLike | None = None,
        transitions: ArrayLike | None = None,
        emissions: ArrayLike | None = None,
        end: ArrayLike | EllipsisType | None = ...,
        channel: str | None = None,
        min_stay: Mapping[str, int] | None = None,
        fixed: Iterable[Iterable[str]] | None = None,
        tied: Iterable[Iterable[str]] | None = None,
        reads_characters: bool | None = None,
        effects: EllipsisType | None = ...,
    ) -> "Model":
        """Make a checked copy with these parts changed. All else, such as contexts, is kept.

        Arrays are read as by `make_model`, so a Series or DataFrame goes by its labels. Those, and
        any constraints that are given, use the new names.

        Parameters
        ----------
        states, symbols : iterable of str or int, optional
            New names, in the old order; nothing is reordered, and the constraints follow. Another
            number of names needs new arrays too.
        start : array of shape (states,), optional
        transitions : array of shape (states, states), optional
            Those of the first order. Second-order rows are kept, and back off to these.
        emissions : array of shape (states, symbols + classes), optional
            Those without a context. Rows after a context are kept, and back off to these.
        end : array of shape (states,) or None, optional
            With its row of transitions, each sums to 1. None removes them.
        channel : str, optional
            Whose `symbols` and `emissions` these are; by default, the first channel's.
        min_stay : mapping of str to int, optional
            Tokens in a state before it may be left. `{}` removes them all.
        fixed : list of lists of str, optional
            What training keeps, such as `[["start"], ["emissions", "fair"]]`.
        tied : list of lists of str, optional
            Groups of states whose emissions are, and stay, equal.
        reads_characters : bool, optional
            Whether each character of a text is a token.
        effects : None, optional
            None removes the effects of covariates, which leaves the model at their reference
            values. Otherwise they tilt the new rows, but for any entry that is now 0.

        Returns
        -------
        Model
            A row that sums to within 0.01 of 1 is rescaled, with a `Note`. Others raise
            `UserError`.

        Examples
        --------
        >>> import hmmcli
        >>> model = hmmcli.load("samples/cpg.yaml")
        >>> changed = model.replace(start=[0.5, 0.5], min_stay={"island": 200})
        >>> changed.start.tolist(), changed.context
        ([0.5, 0.5], 1)
        >>> changed.replace(states=["CpG", "other"]).min_stay
        {'CpG': 200}
        """
        from hmmcli.model import labelled, making, replacing

        number = labelled.channel_number(self, channel)
        model = self
        if states is not None:
            model = replacing.with_states(model, states)
        if symbols is not None:
            model = replacing.with_symbols(model, number, symbols)
        if start is not None:
            model = replacing.with_start(model, start)
        if transitions is not None or end is not ...:
            model = replacing.with_transitions(model, self, transitions, end)
        if emissions is not None:
            model = replacing.with_emissions(model, number, emissions)
        if min_stay is not None:
            model = replace(model, min_stay=replacing.stays_of(min_stay))
        if fixed is not None:
            model = replace(model, fixed=replacing.lists_of_names("fixed", fixed))
        if tied is not None:
            model = replace(model, tied=replacing.lists_of_names("tied", tied))
        if reads_characters is not None:
            model = replace(model, reads_characters=bool(reads_characters))
        if effects is not ...:
            model = replacing.without_effects(model, effects)
        replacing.check_sizes(model)
        return making.checked(replacing.with_effects_refitted(model))

    def to_pandas(
        self,
        part: Literal["start", "transitions", "emissions", "end"],
        *,
        channel: str | None = None,
    ) -> "pd.DataFrame | pd.Series":
        """Give one part with its labels, as a copy that you may edit and pass to `replace`.

        Parameters
        ----------
        part : "start", "transitions", "emissions" or "end"
        channel : str, optional
            Whose emissions; by default, the first channel's.

        Returns
        -------
        pandas.DataFrame or pandas.Series
            A row for each state. A spelling class's column has a name such as `<unknown any>`.

        Examples
        --------
        >>> import hmmcli
        >>> model = hmmcli.load("samples/boxes.yaml")
        >>> model.to_pandas("emissions").loc["box3"].to_dict()
        {'red': 0.7, 'white': 0.3}
        """
        from hmmcli.model.labelled import part_as_pandas

        return part_as_pandas(self, part, channel)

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
        return read_only(self.state_tables[START].matrix()[0])

    @property
    def transitions(self) -> Floats:
        """From × to, in full, at first order."""
        size = len(self.states)
        limits.check_numbers(size**2, "the transition matrix", "Take some rows with `leaving`.")
        return read_only(self.leaving()[:, :size])

    @property
    def end(self) -> Floats | None:
        if not self.has_end:
            return None
        return read_only(self.state_tables[TRANSITIONS].column(len(self.states)))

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


def has_misplaced_numerals(names: tuple[str, ...]) -> bool:
    """Whether an integer could mean one name by its text, and another as a position.

    The few numerals among a vocabulary's words do not count: half the names must be numerals.
    """
    texts = (name.removesuffix(".0") for name in names)
    numerals = {at: text for at, text in enumerate(texts) if text.removeprefix("-").isdecimal()}
    return 2 * len(numerals) >= len(names) and any(text != str(at) for at, text in numerals.items())


def group_of(state: str) -> str:
    """`island:A` and `island:C` are both parts of an `island`."""
    return state.partition(":")[0] or state
