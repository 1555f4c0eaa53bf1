"""Decoded paths, and their columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, index_type, offsets_of
from hmmcli.caching import cached_property
from hmmcli.data.encoding import Encoded
from hmmcli.data.sequences import Batch, Coded
from hmmcli.errors import counted
from hmmcli.inference.columns import (
    ByName,
    Columns,
    PathColumn,
    Record,
    by_token,
    records_of,
)
from hmmcli.inference.result import Result


class Alternatives(NamedTuple):
    """Several paths for each sequence: the best ones, or draws."""

    states: Ints  # rank × token
    log_probabilities: Floats  # sequence × rank; -inf where there is no such path
    shares: Floats  # of the sequence's probability


@dataclass(frozen=True, eq=False, repr=False)
class Decoding(Result):
    """What `decode` returns.

    Its table has a row for each path if there are `alternatives`, or else for each token if
    there are `posteriors`, or else for each sequence.

    Attributes
    ----------
    paths : list
        Each sequence's states by name, or None if it has no path.
    log_probabilities : array of float
        Of each sequence's tokens and path together.
    has_path : array of bool
        Whether each sequence is possible.
    states : array of int
        The state's number at every token, for all sequences end to end.
    posteriors : array of float, or None
        With `posteriors=True`, token × state.
    alternatives : named tuple, or None
        With `top=` or `sample=`: `states` as rank × token, and `log_probabilities` and `shares`
        as sequence × rank.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> result = hmmcli.decode(model, [["red", "white", "red"]], posteriors=True)
    >>> result.to_pandas()[["token", "state", "box3"]].round(2)
       token state  box3
    0    red  box3  0.49
    1  white  box3  0.27
    2    red  box3  0.41
    """

    encoded: Encoded
    states: Ints  # at every token of every sequence; meaningless in one without a path
    log_probabilities: Floats  # of the tokens and the path together
    has_path: Flags
    posteriors: Floats | None = None  # token × state
    alternatives: Alternatives | None = None
    track: Ints | None = None  # one state's posterior, in `TRACK_STEPS`

    _internals = ("by_token", "named", "track")

    @property
    def batch(self) -> Batch:
        return self.encoded.batch

    @cached_property
    def paths(self) -> list[list[str] | None]:
        """Each sequence's states by name, or None if it has no path."""
        names = Coded(self.encoded.model.states, self.states).texts()
        bounds = zip(pairwise(self.batch.offsets.tolist()), self.has_path.tolist(), strict=True)
        return [names[first:stop] if has_path else None for (first, stop), has_path in bounds]

    def named(self, absent: str = "") -> Coded:
        """The state at every token, and `absent` where there is no path."""
        names = list(self.encoded.model.states)
        if self.has_path.all():
            return Coded(names, self.states)
        states = self.states.astype(index_type(len(names) + 1))
        states[np.repeat(~self.has_path, self.batch.lengths)] = len(names)
        return Coded([*names, absent], states)

    def _headline(self) -> str:
        total = self.encoded.total(self.log_probabilities)
        return f"{counted(len(self.batch), 'sequence')}, log-probability {total:.6g}"

    def tables(self) -> Iterator[Columns]:
        if self.alternatives is not None:
            yield self._by_rank(self.alternatives)[1]
        elif self.posteriors is not None:
            yield from self.by_token()
        else:
            yield self._by_sequence()

    def by_token(self) -> Iterator[Columns]:
        states = self.named()
        names = self.encoded.model.states
        width = 1 if self.posteriors is None else len(names)
        for part, columns in by_token(self.batch, self.batch.offsets, width):
            columns["token"] = self.batch.tokens.select(part)
            columns["state"] = states.select(part)
            if self.posteriors is not None:
                columns["posteriors"] = ByName(names, self.posteriors[part])
            yield columns

    def iter_records(self) -> Iterator[Record]:
        records = records_of(self._by_sequence())
        if self.posteriors is not None:
            for index, record in enumerate(records):
                gamma = self.posteriors[self.batch.part(index)]
                record["posteriors"] = gamma if record["states"] else None
        if self.alternatives is not None:
            owners, table = self._by_rank(self.alternatives)
            paths = records_of({key: table[key] for key in ("states", "log_probability", "share")})
            for record in records:
                record["paths"] = []
            for owner, path in zip(owners.tolist(), paths, strict=True):
                if path["states"]:
                    records[owner]["paths"].append(path)
        return iter(records)

    @property
    def _path_lengths(self) -> Ints:
        return np.where(self.has_path, self.batch.lengths, 0)

    def _paths(self) -> PathColumn:
        states = self.states
        if not self.has_path.all():
            states = states[self.has_path.repeat(self.batch.lengths)]
        return PathColumn(Coded(self.encoded.model.states, states), offsets_of(self._path_lengths))

    def _by_sequence(self) -> Columns:
        return {
            "id": self.batch.ids,
            "length": self.batch.lengths,
            "log_probability": self.log_probabilities,
            "states": self._paths(),
        }

    def _by_rank(self, found: Alternatives) -> tuple[Ints, Columns]:
        """With the sequence of each row. One without a path has a row too."""
        has_row = found.log_probabilities > -np.inf
        has_row[:, 0] = True
        owners, ranks = np.nonzero(has_row)
        shown_ranks = np.where(self.has_path[owners], ranks + 1, 0)
        firsts = self.batch.offsets[owners]
        lengths = self._path_lengths[owners]
        rows = zip(ranks.tolist(), firsts.tolist(), (firsts + lengths).tolist(), strict=True)
        states = np.concatenate([found.states[rank, first:stop] for rank, first, stop in rows])
        return owners, {
            "id": Coded(self.batch.ids, owners),
            "length": self.batch.lengths[owners],
            "log_probability": found.log_probabilities[owners, ranks],
            "states": PathColumn(Coded(self.encoded.model.states, states), offsets_of(lengths)),
            "rank": [rank or None for rank in shown_ranks.tolist()],
            "share": found.shares[owners, ranks],
        }
