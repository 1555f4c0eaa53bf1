"""What training must know of the data before it has a model, and the blank model made from that."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import dna
from hmmcli.arrays import Flags, look_up, tally
from hmmcli.data.encoding import missing_tokens
from hmmcli.data.sequences import EITHER, UNLABELLED, Batch, Numerals
from hmmcli.errors import UserError, listed
from hmmcli.model import Channel, Context, Model
from hmmcli.model.validation import check_names

_OF_CHARACTERS = {"chars", "segmented", "fasta"}


def nothing_to_learn() -> UserError:
    problem = "there is nothing to learn: every token is missing, or has weight 0"
    return UserError(problem, "Check the data.")


def in_natural_order(names: Iterable[str]) -> tuple[str, ...]:
    """Whole numbers by value, and then text: an order that the order of the data cannot change."""
    return tuple(sorted(names, key=lambda name: (len(name) if name.isdecimal() else np.inf, name)))


@dataclass
class Census:
    tokens: dict[str, Counter[str]] = field(default_factory=dict)  # by channel
    labels: set[str] = field(default_factory=set)
    formats: set[str] = field(default_factory=set)
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    is_protein: bool = False
    source: str = ""
    label_column: int | None = None

    @classmethod
    def of(cls, batches: Sequence[Batch], as_counted: bool = False) -> "Census":
        """With `as_counted`, of only the tokens that have a label and a weight above 0."""
        return cls.pooled(cls._of_batch(batch, as_counted) for batch in batches)

    @classmethod
    def _of_batch(cls, batch: Batch, as_counted: bool) -> "Census":
        kept = _counted_tokens(batch) if as_counted else slice(None)
        names = batch.channel_names if len(batch.channels) > 1 else ("",)
        tokens = {}
        for name, (texts, codes) in zip(names, batch.channels, strict=True):
            counts = Counter(dict(zip(texts, tally(codes[kept], len(texts)).tolist(), strict=True)))
            tokens[name] = counts if isinstance(texts, Numerals) else +counts
        labels = set(batch.labels.select(kept).names if batch.labels else ()) - {UNLABELLED}
        column = batch.assumed_label_column if labels else None
        facts = batch.columns, batch.protein, batch.source, column
        return cls(tokens, labels, {batch.format}, *facts)

    @classmethod
    def pooled(cls, parts: Iterable["Census"]) -> "Census":
        whole, *others = parts
        for part in others:
            if part.tokens.keys() != whole.tokens.keys():
                problem = f"its channels differ from those of {whole.source}"
                raise UserError(problem, f"Give every file {listed(whole.tokens)}.", part.source)
            if len(columns := {whole.label_column, part.label_column} - {None}) > 1:
                problem = "the files have different columns, so their last ones may not be labels"
                remedy = f"If the wider has them, give --state-column {max(filter(None, columns))}."
                raise UserError(problem, remedy, part.source)
            whole.label_column = whole.label_column or part.label_column
            for name, counts in part.tokens.items():
                whole.tokens[name].update(counts)
            whole.labels |= part.labels
            whole.formats |= part.formats
            whole.is_protein |= part.is_protein
        return whole

    @property
    def states(self) -> set[str]:
        """Those that the labels name, alone or as `A|B`."""
        either = (label.split(EITHER) for label in self.labels)
        return {name for some in either for name in (some if all(some) else [EITHER.join(some)])}

    def symbols(
        self, channel: str, missing: Iterable[str], declared: Collection[str]
    ) -> tuple[str, ...]:
        counts, absent = self.tokens[channel], missing_tokens(missing)
        seen = set(counts) - absent
        if self.formats == {"fasta"}:
            seen, declared = (
                dna.learnt_symbols(counts, self.is_protein, absent, declared, self.source),
                (),
            )
        if not seen:
            raise nothing_to_learn()
        return in_natural_order(seen | set(declared))

    def blank_channels(
        self, states: int, context: int, missing: Iterable[str], declared: Collection[str]
    ) -> tuple[Channel, ...]:
        """Uniform, and with nothing listed after any context."""
        channels, nothing = [], np.empty(0, np.int64)
        for name in self.tokens:
            symbols = self.symbols(name, missing, declared)
            check_names("symbols", symbols, lambda key, row: self.source)
            limits.check_model_size(states, len(symbols), self.source, is_dense=False)
            limits.check_context(context, len(symbols), self.source)
            empty = Context(len(symbols) + 1, nothing, nothing, nothing, np.empty(0))
            uniform = np.broadcast_to(1 / len(symbols), (states, len(symbols)))
            channels.append(Channel(symbols, uniform, contexts=(empty,) * context, name=name))
        return tuple(channels)

    def blank_model(
        self, states: tuple[str, ...], channels: tuple[Channel, ...], with_end: bool
    ) -> Model:
        size = len(states)
        check_names("states", states, lambda key, row: self.source)
        return Model(
            states,
            np.full(size, 1 / size),
            np.broadcast_to(1 / (size + with_end), (size, size)),
            channels,
            end=np.full(size, 1 / (size + 1)) if with_end else None,
            reads_characters=self.formats <= _OF_CHARACTERS,
            columns=self.columns,
        )


def _counted_tokens(batch: Batch) -> Flags:
    assert batch.labels is not None
    names, codes = batch.labels
    has_label = look_up(np.array([name != UNLABELLED for name in names]), codes)
    if batch.weights is None:
        return has_label
    return has_label & (batch.weights > 0).repeat(batch.lengths)
