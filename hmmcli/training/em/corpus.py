"""Data held for Baum-Welch, in shards that may live on other machines."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from hmmcli.arrays import Floats, Ints, offsets_of, sums_by
from hmmcli.data.encoding import Encoded
from hmmcli.data.evidence import merged
from hmmcli.data.sequences import Batch
from hmmcli.engine.forward import forward
from hmmcli.errors import UserError
from hmmcli.model import Model
from hmmcli.training.em.e_step import Counts, Weighted

Held = TypeVar("Held")
Result = TypeVar("Result")

_SAMPLE_WINDOWS = 40


class Shards(Generic[Held]):
    """Parts of a corpus, in this process. A cluster has the same two methods."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts

    def transform(self, work: Callable[[Held], Result]) -> "Shards[Result]":
        """The results stay where they are made."""
        return Shards([work(part) for part in self._parts])

    def collect(self, work: Callable[[Held], Result]) -> Iterator[Result]:
        """The results come here, in order."""
        return map(work, self._parts)


class Size(NamedTuple):
    key: str
    sequences: int = 0
    length: int = 0  # tokens, missing ones too
    longest: int = 0
    distinct_length: int = 0  # what a pass covers
    weight: float = 0.0  # of the sequences
    tokens: float = 0.0  # observed ones, weighted
    missing: float = 0.0


class Shard:
    def __init__(
        self, parts: Sequence[Weighted], states: int, sources: Sequence[Encoded] = ()
    ) -> None:
        self.key, self.sources = sources[0].batch.source if sources else "", sources
        self.whole = self.distinct = None
        if parts:
            observations = merged([part.observations for part in parts], states)
            self.whole = Weighted(observations, np.concatenate([part.weights for part in parts]))
            self.distinct = self.whole.distinct()

    @classmethod
    def of(cls, batches: Sequence[Batch], encode: Callable[[Batch], Encoded]) -> "Shard":
        sources, parts = list(map(encode, batches)), []
        for source in sources:
            part = Weighted(source.observations, source.batch.counts)
            sequences = source.observations.sequences
            if len(kept := part.weights.nonzero()[0]) == len(sequences):
                parts.append(part)
            elif len(kept):
                parts.append(part.excerpt(kept, sequences.offsets[kept], sequences.lengths[kept]))
        return cls(parts, len(sources[0].model.states), sources)

    def size(self) -> Size:
        if self.whole is None or self.distinct is None:
            return Size(self.key)
        (observations, weights), seen = self.whole, self.whole.observations.is_observed
        lengths = observations.sequences.lengths
        missing = 0.0 if seen.all() else float(self.whole.row_counts()[~seen].sum())
        spans = (
            len(lengths),
            int(lengths.sum()),
            int(lengths.max()),
            len(self.distinct.observations.sequences.rows),
        )
        return Size(
            self.key,
            *spans,
            float(weights.sum()),
            float((weights * lengths).sum()) - missing,
            missing,
        )

    def expect(self, model: Model, jobs: int | None, counting: bool) -> Counts | None:
        return self.distinct and self.distinct.expect(model, jobs, counting)

    def rows(self) -> tuple[list[Ints], Floats] | None:
        """What each row is, and how often it occurs."""
        return self.distinct and (self.distinct.observations.outcomes, self.distinct.row_counts())

    def refuse_impossible(self, model: Model) -> None:
        for source in self.sources:
            batch, (totals, reached) = source.batch, forward(source.observations.problem(model, 1))
            for index in np.flatnonzero((totals == -np.inf) & (batch.counts > 0)):
                stops_early = reached[index] == batch.lengths[index]
                at = batch.offsets[index] + reached[index] - stops_early
                what = "cannot end after" if stops_early else "gives probability 0 to"
                labelled = " with its label" * (source.observations.allowed is not None)
                problem = (
                    f"the starting model {what} {batch.describe(at)}{labelled}, so it is impossible"
                )
                remedy = (
                    "Zeros stay zeros in EM: allow that step in the model, or drop the sequence."
                )
                raise UserError(problem, remedy, batch.where(at))

    def excerpts(self, offsets: dict[str, int], windows: Ints, width: int) -> list[Weighted]:
        """The short sequences that start in the windows, and what they cover of long ones."""
        if self.whole is None:
            return []
        sequences, found = self.whole.observations.sequences, []
        firsts, stops, long = (
            sequences.offsets[:-1],
            sequences.offsets[1:],
            sequences.lengths > width,
        )
        for window in (windows - offsets[self.key]).tolist():
            near = np.arange(
                stops.searchsorted(window, "right"), firsts.searchsorted(window + width)
            )
            near = near[long[near] | (firsts[near] >= window)]
            starts = np.maximum(firsts[near], window)
            ends = np.where(long[near], np.minimum(stops[near], window + width), stops[near])
            found.append(np.array([near, starts, ends - starts]))
        chosen = np.hstack(found)
        return [self.whole.excerpt(*chosen)] if chosen.size else []


class Workload:
    """All the shards as one: an E-step is a map over them, and a sum."""

    def __init__(self, shards: Shards[Shard], states: int, jobs: int | None) -> None:
        self.shards, self._states, self._jobs = shards, states, jobs
        keys, sequences, lengths, longest, distinct, weights, tokens, missing = zip(
            *shards.collect(Shard.size), strict=True
        )
        self.sequences: int = sum(sequences)
        self.length: int = sum(lengths)
        self.distinct_length: int = sum(distinct)
        self.tokens: float = sum(tokens)
        self.missing: float = sum(missing)
        self.mean_length: float = (self.tokens + self.missing) / (sum(weights) or 1)
        self.mean_weight: float = (self.tokens + self.missing) / (self.length or 1)  # of a token
        self._longest: int = max(longest)
        self._offsets = dict(zip(keys, offsets_of(list(lengths)).tolist(), strict=False))

    def of(self, parts: Sequence[Weighted]) -> "Workload":
        """Some excerpts of this one, held here."""
        return Workload(Shards([Shard(parts, self._states)]), self._states, self._jobs)

    def expect(self, model: Model, counting: bool = True) -> Counts:
        return reduce(
            add,
            filter(
                None,
                self.shards.collect(
                    partial(Shard.expect, model=model, jobs=self._jobs, counting=counting)
                ),
            ),
        )

    def refuse_impossible(self, model: Model) -> None:
        list(self.shards.collect(partial(Shard.refuse_impossible, model=model)))

    @cached_property
    def rows(self) -> tuple[list[Ints], Floats]:
        """Every shard's rows: their outcomes in each channel, and how often each occurs."""
        outcomes, counts = zip(*filter(None, self.shards.collect(Shard.rows)), strict=True)
        return [np.hstack(each) for each in zip(*outcomes, strict=True)], np.concatenate(counts)

    def frequencies(self, channel: int, outcomes: int) -> Floats:
        now, counts = self.rows[0][channel][0], self.rows[1]
        return sums_by(now[now >= 0], counts[now >= 0], outcomes)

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
        return self.of([part for some in self.shards.collect(pick) for part in some])
