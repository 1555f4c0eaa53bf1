"""What training must know of the data before it has a model, and the blank model made from that."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import dna
from hmmcli.alphabets.bins import Bins
from hmmcli.arrays import Flags, look_up, tally
from hmmcli.data.encoding import missing_tokens
from hmmcli.data.sequences import EITHER, UNLABELLED, Batch, Numerals
from hmmcli.errors import UserError, listed
from hmmcli.model import START, TRANSITIONS, Channel, Model, context_shape
from hmmcli.model.tables import Cells, Shape, Table
from hmmcli.model.validation import check_names

_FORMATS_OF_CHARACTERS = {"chars", "segmented", "fasta"}


def nothing_to_learn() -> UserError:
    problem = "there is nothing to learn: every token is missing, or has weight 0"
    return UserError(problem, "Check the data.")


def in_natural_order(names: Iterable[str]) -> tuple[str, ...]:
    """Whole numbers by value, and then text: an order that the order of the data cannot change."""

    def place(name: str) -> tuple[float, str]:
        digits = len(name) if name.isdecimal() else np.inf
        return digits, name

    return tuple(sorted(names, key=place))


@dataclass
class Vocabulary:
    """The tokens and labels that some data has."""

    tokens: dict[str, Counter[str]] = field(default_factory=dict)  # by channel
    labels: set[str] = field(default_factory=set)
    formats: set[str] = field(default_factory=set)
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    bins: Mapping[str, Bins] = field(default_factory=dict)  # by channel
    is_protein: bool = False
    source: str = ""  # the first file, for messages
    label_column: int | None = None  # where a reader took the last column to hold the labels

    @classmethod
    def of(cls, batches: Sequence[Batch], *, only_counted: bool = False) -> "Vocabulary":
        """With `only_counted`, of the tokens that have a label and a weight above 0."""
        return cls.pooled(cls._of_batch(batch, only_counted=only_counted) for batch in batches)

    @classmethod
    def _of_batch(cls, batch: Batch, *, only_counted: bool) -> "Vocabulary":
        kept = _counted_tokens(batch) if only_counted else slice(None)
        names = batch.channel_names if len(batch.channels) > 1 else ("",)
        tokens = {}
        for name, (texts, codes) in zip(names, batch.channels, strict=True):
            counts = Counter(dict(zip(texts, tally(codes[kept], len(texts)).tolist(), strict=True)))
            if not isinstance(texts, Numerals):  # an index is a symbol even if it never occurs
                counts = Counter({text: count for text, count in counts.items() if count})
            tokens[name] = counts
        labels = set()
        if batch.labels:
            labels = set(batch.labels.select(kept).names) - {UNLABELLED}
        return cls(
            tokens=tokens,
            labels=labels,
            formats={batch.format},
            columns=batch.columns,
            bins=batch.bins,
            is_protein=batch.protein,
            source=batch.source,
            label_column=batch.assumed_label_column if labels else None,
        )

    @classmethod
    def pooled(cls, parts: Iterable["Vocabulary"]) -> "Vocabulary":
        """The first, with the others added to it."""
        whole, *others = parts
        for part in others:
            whole._check_agrees_with(part)
            whole.label_column = whole.label_column or part.label_column
            for name, counts in part.tokens.items():
                whole.tokens[name].update(counts)
            whole.labels |= part.labels
            whole.formats |= part.formats
            whole.is_protein |= part.is_protein
        return whole

    def _check_agrees_with(self, other: "Vocabulary") -> None:
        if other.tokens.keys() != self.tokens.keys():
            problem = f"its channels differ from those of {self.source}"
            raise UserError(problem, f"Give every file {listed(self.tokens)}.", other.source)
        ours = self.label_column
        theirs = other.label_column
        if ours is not None and theirs is not None and ours != theirs:
            problem = "the files have different columns, so their last ones may not be labels"
            remedy = f"If the wider has them, give --state-column {max(ours, theirs)}."
            raise UserError(problem, remedy, other.source)

    @property
    def states(self) -> set[str]:
        """Those that the labels name, alone or as `A|B`."""
        states = set()
        for label in self.labels:
            choices = label.split(EITHER)
            if all(choices):
                states.update(choices)
            else:  # such as the tag `|` itself
                states.add(label)
        return states

    def symbols(
        self, channel: str, missing: Iterable[str], declared: Collection[str]
    ) -> tuple[str, ...]:
        counts = self.tokens[channel]
        absent = missing_tokens(missing)
        if self.formats == {"fasta"}:
            seen = dna.learnt_symbols(counts, self.is_protein, absent, declared, self.source)
            declared = ()  # they are among those now
        else:
            seen = set(counts) - absent
        if not seen:
            raise nothing_to_learn()
        if channel in self.bins:
            return self.bins[channel].names
        return in_natural_order(seen | set(declared))

    def empty_model(
        self,
        states: tuple[str, ...],
        *,
        context: int,
        has_end: bool,
        missing: Iterable[str],
        declared: Collection[str],
    ) -> Model:
        """Names and shapes, with no probabilities yet. That is enough to encode data by."""
        size = len(states)
        channels = []
        for name in self.tokens:
            symbols = self.symbols(name, missing, declared)
            channels.append(self._empty_channel(name, symbols, size, context))
        check_names("states", states, lambda key, row: self.source)
        state_tables = {
            START: Table.empty(Shape(1, size)),
            TRANSITIONS: Table.empty(Shape(size, size + has_end)),
        }
        return Model(
            states,
            state_tables,
            tuple(channels),
            reads_characters=self.formats <= _FORMATS_OF_CHARACTERS,
            columns=self.columns,
        )

    def blank_model(
        self,
        states: tuple[str, ...],
        *,
        context: int,
        has_end: bool,
        missing: Iterable[str],
        declared: Collection[str],
    ) -> Model:
        """Uniform and dense, with nothing listed after any context."""
        empty = self.empty_model(
            states, context=context, has_end=has_end, missing=missing, declared=declared
        )
        for channel in empty.channels:
            limits.check_model_size(len(states), len(channel.symbols), self.source)
        plain = {key: table for key, table in empty.tables.items() if not key.depth}
        return empty.with_tables({key: _uniform(table.shape) for key, table in plain.items()})

    def _empty_channel(
        self, name: str, symbols: tuple[str, ...], states: int, context: int
    ) -> Channel:
        check_names("symbols", symbols, lambda key, row: self.source)
        size = len(symbols)
        limits.check_model_size(states, size, self.source, is_dense=False)
        limits.check_context(context, size, self.source)
        shapes = [Shape(states, size)]
        shapes += [context_shape(states, size, size, depth) for depth in range(1, context + 1)]
        edges = self.bins[name].edges if name in self.bins else ()
        return Channel(symbols, tuple(map(Table.empty, shapes)), name=name, bin_edges=edges)


def _uniform(shape: Shape) -> Table:
    cells = Cells.dense(shape)
    return Table(cells, np.full(cells.size, 1 / shape.outcomes))


def _counted_tokens(batch: Batch) -> Flags:
    assert batch.labels is not None
    names, codes = batch.labels
    has_label = look_up(np.array([name != UNLABELLED for name in names]), codes)
    if batch.weights is None:
        return has_label
    return has_label & (batch.weights > 0).repeat(batch.lengths)
