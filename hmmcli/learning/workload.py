"""Unlabelled data held for Baum-Welch, in shards that may live on other machines."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import pairwise
from operator import add
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from hmmcli.arrays import Ints, index_type, offsets_of, ranges, tally
from hmmcli.encoding import Encoded, Encoder, chain_of
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.counts import Counts, Expectation
from hmmcli.errors import UserError
from hmmcli.misreads import check_learnable
from hmmcli.model import Model
from hmmcli.results.evaluation import evaluate
from hmmcli.sequences import Batch

Part = TypeVar("Part")
Result = TypeVar("Result")

_MERGED_TOKENS = 1 << 22
_SAMPLE_WINDOWS = 40


class Shards(Generic[Part]):
    """Parts of a corpus, in this process. A cluster has the same two methods."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts

    def transform(self, work: Callable[[Part], Result]) -> "Shards[Result]":
        """The results stay where they are made."""
        return Shards([work(part) for part in self._parts])

    def collect(self, work: Callable[[Part], Result]) -> Iterator[Result]:
        """The results come here, in order."""
        return map(work, self._parts)


@dataclass
class Census:
    """What training must know of the data before it has a model."""

    tokens: Counter[str] = field(default_factory=Counter)
    formats: set[str] = field(default_factory=set)


def take_census(batches: Sequence[Batch]) -> Census:
    census, sources = Census(), set()
    for batch in batches:
        if batch.source not in sources:
            sources.add(batch.source)
            check_learnable(batch)
        counts = tally(batch.tokens.codes, len(batch.tokens.names)).tolist()
        census.tokens.update(dict(zip(batch.tokens.names, counts, strict=True)))
        census.formats.add(batch.format)
    return census


class Description(NamedTuple):
    key: str
    sequences: int
    longest: int
    distinct_tokens: int  # what a pass covers
    tallies: Ints  # the tokens of each row
    notes: list[str]


class Shard:
    """Sequences as rows of `chain_of(model)`, each distinct one held once."""

    def __init__(self, parts: Sequence[Sequences], sources: Sequence[Encoded] = ()) -> None:
        self.key = sources[0].batch.source if sources else ""
        self._parts, self._sources = parts, sources
        self._expectations = [Expectation(*_distinct(merged)) for merged in _merged(parts)]

    @classmethod
    def of(cls, batches: Sequence[Batch], encoder: Encoder) -> "Shard":
        sources = [encoder.encode(batch) for batch in batches]
        missing_row = encoder.model.emissions.shape[1]
        if any((source.rows > missing_row).any() for source in sources):
            _refuse_impossible(sources, encoder.model)
        parts = [
            Sequences(
                source.at_each_token(source.rows.astype(index_type(missing_row + 1))),
                source.batch.offsets,
            )
            for source in sources
        ]
        return cls(parts, sources)

    def describe(self, rows: int) -> Description:
        return Description(
            self.key,
            sum(map(len, self._parts)),
            max((int(part.lengths.max()) for part in self._parts), default=0),
            sum(len(expectation.sequences.tokens) for expectation in self._expectations),
            sum((tally(part.tokens, rows) for part in self._parts), np.zeros(rows, np.int64)),
            [note for source in self._sources for note in source.batch.notes],
        )

    def expect(self, chain: Chain) -> Counts:
        return reduce(add, (expectation(chain) for expectation in self._expectations))

    def refuse_impossible(self, model: Model) -> None:
        _refuse_impossible(self._sources, model)

    def excerpts(self, offsets: dict[str, int], windows: Ints, width: int) -> list[Sequences]:
        """The short sequences that start in the windows, and what they cover of long ones."""
        found, offset = [], offsets[self.key]
        for part in self._parts:
            firsts, stops, long = part.offsets[:-1], part.offsets[1:], part.lengths > width
            for window in (windows - offset).tolist():
                near = slice(
                    stops.searchsorted(window, "right"), firsts.searchsorted(window + width)
                )
                starts = np.maximum(firsts[near], window)
                lengths = (
                    np.where(long[near], np.minimum(stops[near], window + width), stops[near])
                    - starts
                )
                kept = long[near] | (firsts[near] >= window)
                if kept.any():
                    tokens = part.tokens[ranges(starts[kept], lengths[kept])]
                    found.append(Sequences(tokens, offsets_of(lengths[kept])))
            offset += len(part.tokens)
        return found


def _refuse_impossible(sources: Iterable[Encoded], model: Model) -> None:
    for source in sources:
        batch = source.batch
        positions = evaluate(Encoded(batch, model, source.rows, source.is_unknown)).impossible_at
        for index in np.flatnonzero(positions):
            stops_early = positions[index] > batch.lengths[index]
            at = batch.offsets[index] + positions[index] - 1 - stops_early
            what = "cannot end after" if stops_early else "gives probability 0 to"
            problem = f"the starting model {what} {batch.describe(at)}, so it is impossible"
            remedy = "Zeros stay zeros in EM: allow that step in the model, or drop the sequence."
            raise UserError(problem, remedy, batch.where(at))


def _merged(parts: Sequence[Sequences]) -> Iterator[Sequences]:
    """Many small files would each run in too few lanes."""
    bins = np.cumsum([len(part.tokens) for part in parts], dtype=np.int64) // _MERGED_TOKENS
    for first, stop in pairwise(np.flatnonzero(np.diff(bins, prepend=-1, append=-1)).tolist()):
        some = parts[first:stop]
        tokens = np.concatenate([part.tokens for part in some]) if len(some) > 1 else some[0].tokens
        yield Sequences(tokens, offsets_of(np.concatenate([part.lengths for part in some])))


def _distinct(sequences: Sequences) -> tuple[Sequences, Any]:
    """The distinct sequences, and how often each occurs."""
    if len(sequences) == 1:
        return sequences, None
    raw, dtype = sequences.tokens.tobytes(), sequences.tokens.dtype
    repeats = Counter(raw[a:b] for a, b in pairwise((sequences.offsets * dtype.itemsize).tolist()))
    offsets = offsets_of([len(key) // dtype.itemsize for key in repeats])
    weights = np.fromiter(repeats.values(), np.float64)
    return Sequences(np.frombuffer(b"".join(repeats), dtype), offsets), weights


class Workload:
    """All the shards as one: an E-step is a map over them, and a sum."""

    def __init__(self, shards: Shards[Shard], outcomes: int) -> None:
        self._shards = shards
        described = list(shards.collect(partial(Shard.describe, rows=outcomes + 1)))
        keys, sequences, longest, distinct, tallies, notes = zip(*described, strict=True)
        self.sequences: int = sum(sequences)
        self._longest: int = max(longest)
        self.distinct_tokens: int = sum(distinct)
        self.frequencies: Ints = reduce(add, tallies)[:-1]
        self.tokens = int(self.frequencies.sum())  # observed ones
        self.notes = [note for some in notes for note in some]
        offsets = offsets_of([int(each.sum()) for each in tallies]).tolist()
        self.length: int = offsets[-1]
        self._offsets = dict(zip(keys, offsets, strict=False))

    @classmethod
    def of(cls, files: Shards[list[Batch]], encoder: Encoder) -> "Workload":
        shards = files.transform(partial(Shard.of, encoder=encoder))
        return cls(shards, encoder.model.emissions.shape[1])

    def expect(self, model: Model) -> Counts:
        return reduce(add, self._shards.collect(partial(Shard.expect, chain=chain_of(model))))

    def refuse_impossible(self, model: Model) -> None:
        list(self._shards.collect(partial(Shard.refuse_impossible, model=model)))

    def sample(self, tokens: int, whole: bool) -> "Workload":
        """A local workload of about so many tokens, the same however the data is sharded.

        If it must be of `whole` sequences and these are long, it is this workload itself.
        """
        windows = np.arange(_SAMPLE_WINDOWS) * self.length // _SAMPLE_WINDOWS
        width = tokens // _SAMPLE_WINDOWS
        if self.length <= 1.5 * tokens:
            windows, width = windows[:1], self.length
        elif whole and self._longest > width:
            return self
        pick = partial(Shard.excerpts, offsets=self._offsets, windows=windows, width=width)
        parts = [part for some in self._shards.collect(pick) for part in some]
        return Workload(Shards([Shard(parts)]), len(self.frequencies))
