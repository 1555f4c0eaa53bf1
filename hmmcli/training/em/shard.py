"""The part of a corpus that one process holds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, offsets_of, ranges, sums_by, tally
from hmmcli.caching import cached_property
from hmmcli.data.encoding import Encoded
from hmmcli.data.observations import Observations, merged
from hmmcli.data.sequences import Batch
from hmmcli.engine.problem import RowSequences


class Size(NamedTuple):
    sequences: int = 0
    length: int = 0  # tokens, missing ones too
    longest: int = 0
    distinct_length: int = 0  # what a pass covers
    weight: float = 0.0  # of the sequences
    tokens: float = 0.0  # observed ones, weighted
    missing: float = 0.0


@dataclass(frozen=True, eq=False)
class Shard:
    """Sequences that each count so many times."""

    observations: Observations
    weights: Floats
    sources: Sequence[Encoded] = ()  # for messages, if it holds whole files

    @classmethod
    def of_batches(cls, batches: Sequence[Batch], encode: Callable[[Batch], Encoded]) -> "Shard":
        """Without the sequences of weight 0, which must not be all."""
        sources = [encode(batch) for batch in batches]
        whole = cls.joined([cls(source.observations, source.batch.counts) for source in sources])
        if not whole.weights.all():
            whole = whole.select(np.flatnonzero(whole.weights))
        return replace(whole, sources=sources)

    @classmethod
    def joined(cls, parts: Sequence["Shard"]) -> "Shard":
        observations = merged([part.observations for part in parts])
        return cls(observations, np.concatenate([part.weights for part in parts]))

    @property
    def sequences(self) -> RowSequences:
        return self.observations.sequences

    def select(self, which: Ints) -> "Shard":
        return self.excerpt(which, self.sequences.offsets[which], self.sequences.lengths[which])

    def excerpt(self, which: Ints, starts: Ints, lengths: Ints) -> "Shard":
        """A stretch of each of these sequences."""
        sequences = RowSequences(self.sequences.rows[ranges(starts, lengths)], offsets_of(lengths))
        return Shard(self.observations.over(sequences), self.weights[which])

    @cached_property
    def distinct(self) -> "Shard":
        """Each distinct sequence once, with the weights of its copies."""
        if len(self.sequences) == 1:
            return Shard(self.observations, self.weights)
        dtype = self.sequences.rows.dtype
        raw = self.sequences.rows.tobytes()
        bounds = pairwise((self.sequences.offsets * dtype.itemsize).tolist())
        totals: defaultdict[bytes, float] = defaultdict(float)
        for (first, stop), weight in zip(bounds, self.weights.tolist(), strict=True):
            totals[raw[first:stop]] += weight
        lengths = np.fromiter(map(len, totals), np.intp) // dtype.itemsize
        kept = RowSequences(np.frombuffer(b"".join(totals), dtype), offsets_of(lengths))
        weights = np.fromiter(totals.values(), np.float64)
        return Shard(replace(self.observations, sequences=kept), weights)

    def row_counts(self) -> Floats:
        """How often each row of the observations occurs."""
        sequences = self.sequences
        rows = self.observations.rows
        if (self.weights == 1).all():
            return tally(sequences.rows, rows).astype(np.float64)
        return sums_by(sequences.rows, self.weights.repeat(sequences.lengths), rows)

    def size(self) -> Size:
        lengths = self.sequences.lengths
        is_observed = self.observations.is_observed
        missing = 0.0 if is_observed.all() else float(self.row_counts()[~is_observed].sum())
        return Size(
            sequences=len(lengths),
            length=int(lengths.sum()),
            longest=int(lengths.max()),
            distinct_length=len(self.distinct.sequences.rows),
            weight=float(self.weights.sum()),
            tokens=float((self.weights * lengths).sum()) - missing,
            missing=missing,
        )

    def in_windows(self, windows: Ints, width: int) -> "Shard | None":
        """The short sequences that start in the windows, and what they cover of long ones."""
        firsts = self.sequences.offsets[:-1]
        stops = self.sequences.offsets[1:]
        is_long = self.sequences.lengths > width
        found = []
        for window in windows.tolist():
            near = np.arange(
                stops.searchsorted(window, "right"), firsts.searchsorted(window + width)
            )
            near = near[is_long[near] | (firsts[near] >= window)]
            starts = np.maximum(firsts[near], window)
            ends = np.where(is_long[near], np.minimum(stops[near], window + width), stops[near])
            found.append(np.array([near, starts, ends - starts]))
        which, starts, lengths = np.hstack(found)
        return self.excerpt(which, starts, lengths) if len(which) else None
