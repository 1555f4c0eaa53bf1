"""Decoded paths, and their columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, index_type, offsets_of
from hmmcli.data.encoding import Encoded
from hmmcli.data.sequences import Batch, Coded
from hmmcli.inference.columns import (
    ByName,
    Columns,
    PathColumn,
    Record,
    by_token,
    records_of,
    values_of,
)


class Alternatives(NamedTuple):
    """Several paths for each sequence: the best ones, or draws."""

    states: Ints  # rank × token
    log_probabilities: Floats  # sequence × rank; -inf where there is no such path
    shares: Floats  # of the sequence's probability


@dataclass(frozen=True, eq=False)
class Decoding:
    encoded: Encoded
    states: Ints  # at every token of every sequence; meaningless in one without a path
    log_probabilities: Floats  # of the tokens and the path together
    has_path: Flags
    posteriors: Floats | None = None  # token × state
    alternatives: Alternatives | None = None
    track: Ints | None = None  # one state's posterior, in `TRACK_STEPS`

    @property
    def batch(self) -> Batch:
        return self.encoded.batch

    @cached_property
    def paths(self) -> list[list[str] | None]:
        """Each sequence's states by name, or None if it has no path."""
        return values_of(self._paths())

    def named(self, absent: str = "") -> Coded:
        """The state at every token, and `absent` where there is no path."""
        names = list(self.encoded.model.states)
        if self.has_path.all():
            return Coded(names, self.states)
        states = self.states.astype(index_type(len(names) + 1))
        states[np.repeat(~self.has_path, self.batch.lengths)] = len(names)
        return Coded([*names, absent], states)

    def tables(self) -> Iterator[Columns]:
        if self.alternatives is not None:
            yield self._by_rank(self.alternatives)[1]
        elif self.posteriors is not None:
            yield from self.by_token()
        else:
            yield self._by_sequence()

    def by_token(self) -> Iterator[Columns]:
        states, names, gamma = self.named(), self.encoded.model.states, self.posteriors
        for part, table in by_token(
            self.batch, self.batch.offsets, 1 if gamma is None else len(names)
        ):
            table |= {"token": self.batch.tokens.select(part), "state": states.select(part)}
            yield table if gamma is None else table | {"posteriors": ByName(names, gamma[part])}

    def records(self) -> Iterator[Record]:
        records = records_of(self._by_sequence())
        for index, record in enumerate(records if self.posteriors is not None else ()):
            assert self.posteriors is not None
            record["posteriors"] = record["states"] and self.posteriors[self.batch.part(index)]
        if self.alternatives is not None:
            owners, table = self._by_rank(self.alternatives)
            paths = records_of({key: table[key] for key in ("states", "log_probability", "share")})
            for owner, path in zip(owners.tolist(), paths, strict=True):
                records[owner].setdefault("paths", []).extend([path] * bool(path["states"]))
        return iter(records)

    def _paths(self) -> PathColumn:
        lengths, states = self.batch.lengths, self.states
        if not self.has_path.all():
            states, lengths = states[self.has_path.repeat(lengths)], lengths * self.has_path
        return PathColumn(Coded(self.encoded.model.states, states), offsets_of(lengths))

    def _by_sequence(self) -> Columns:
        return {
            "id": self.batch.ids,
            "length": self.batch.lengths,
            "log_probability": self.log_probabilities,
            "states": self._paths(),
        }

    def _by_rank(self, found: Alternatives) -> tuple[Ints, Columns]:
        """With the sequence of each row. One without a path has a row too."""
        exists = found.log_probabilities > -np.inf
        owners, ranks = np.nonzero(exists | (np.arange(exists.shape[1]) == 0))
        firsts, lengths = self.batch.offsets[owners], (self.batch.lengths * self.has_path)[owners]
        rows = zip(ranks.tolist(), firsts.tolist(), (firsts + lengths).tolist(), strict=True)
        states = np.concatenate([found.states[rank, first:stop] for rank, first, stop in rows])
        return owners, {
            "id": Coded(self.batch.ids, owners),
            "length": self.batch.lengths[owners],
            "log_probability": found.log_probabilities[owners, ranks],
            "states": PathColumn(Coded(self.encoded.model.states, states), offsets_of(lengths)),
            "rank": [rank or None for rank in ((ranks + 1) * self.has_path[owners]).tolist()],
            "share": found.shares[owners, ranks],
        }
