"""What training must know of the data before it has a model, and the blank model made from that."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import dna
from hmmcli.arrays import tally
from hmmcli.encoding import missing_tokens
from hmmcli.errors import UserError, listed
from hmmcli.model import Channel, Context, Model
from hmmcli.sequences import EITHER, UNLABELLED, Batch

_OF_CHARACTERS = {"chars", "segmented", "fasta"}


def nothing_to_learn() -> UserError:
    return UserError("every token is missing, so there is nothing to learn", "Check the data.")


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
    ignored_labels: bool = False
    source: str = ""

    @classmethod
    def of(cls, batches: Sequence[Batch]) -> "Census":
        return cls.pooled(map(cls._of_batch, batches))

    @classmethod
    def _of_batch(cls, batch: Batch) -> "Census":
        names = batch.channel_names if len(batch.channels) > 1 else ("",)
        tokens = {
            name: +Counter(dict(zip(texts, tally(codes, len(texts)).tolist(), strict=True)))
            for name, (texts, codes) in zip(names, batch.channels, strict=True)
        }
        labels = set(batch.labels.select(slice(None)).names if batch.labels else ())
        facts = batch.columns, batch.protein, batch.ignored_labels, batch.source
        return cls(tokens, labels - {UNLABELLED}, {batch.format}, *facts)

    @classmethod
    def pooled(cls, parts: Iterable["Census"]) -> "Census":
        whole, *others = parts
        for part in others:
            if part.tokens.keys() != whole.tokens.keys():
                problem = f"its channels differ from those of {whole.source}"
                raise UserError(problem, f"Give every file {listed(whole.tokens)}.", part.source)
            for name, counts in part.tokens.items():
                whole.tokens[name].update(counts)
            whole.labels |= part.labels
            whole.formats |= part.formats
            whole.is_protein |= part.is_protein
            whole.ignored_labels |= part.ignored_labels
        return whole

    @property
    def states(self) -> set[str]:
        """Those that the labels name, alone or as `A|B`."""
        return {
            name
            for label in self.labels
            for name in label.split(EITHER)
            if all(label.split(EITHER))
        } | {label for label in self.labels if not all(label.split(EITHER))}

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
        return Model(
            states,
            np.full(size, 1 / size),
            np.broadcast_to(1 / (size + with_end), (size, size)),
            channels,
            end=np.full(size, 1 / (size + 1)) if with_end else None,
            reads_characters=self.formats <= _OF_CHARACTERS,
            columns=self.columns,
        )
