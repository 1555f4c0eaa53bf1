"""`Sequences`: a batch as a program sees it."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

import numpy as np

from hmmcli.arrays import Floats, Ints, ranges
from hmmcli.caching import cached_property
from hmmcli.data.regrouping import taken
from hmmcli.data.sequences import MISSING, UNLABELLED, Batch, Coded
from hmmcli.data.tokens import values_in
from hmmcli.errors import counted, require_pandas

if TYPE_CHECKING:
    import pandas


class Sequences(Sequence[list[Any]]):
    """What `hmmcli.read` returns, and every function takes as `data`.

    One of them is a list of names, with None for a missing token, or with several channels a list
    of tuples. A slice, a list of positions or a mask gives a `Sequences` again, which keeps the
    ids, labels, weights, classes and covariates, and the columns for a model to remember.

    Attributes
    ----------
    ids
        Each sequence's id, or else the number of its first line.
    labels
        A list of names for each sequence, with None where the state is not known.
    weights
        How many times each sequence counts.
    classes
        Each sequence's true class. Like `labels` and `weights`, it is None if none were read.

    Examples
    --------
    >>> import hmmcli
    >>> data = hmmcli.read("samples/careers.csv", id_column="person", columns="age16:age18")
    >>> data[0]
    ['school', 'work', 'work']
    >>> data[[1, 0]].ids
    ['p02', 'p01']
    >>> data[:10]
    <Sequences: 10 sequences, 30 tokens>
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __len__(self) -> int:
        return len(self._batch)

    @overload
    def __getitem__(self, which: int | np.integer[Any]) -> list[Any]: ...
    @overload
    def __getitem__(self, which: slice | Iterable[SupportsIndex]) -> "Sequences": ...
    def __getitem__(self, which: Any) -> "list[Any] | Sequences":
        if isinstance(which, slice | Iterable):
            return Sequences(taken(self._batch, self._positions(which)))
        at = operator.index(which)
        if not -len(self) <= at < len(self):
            raise IndexError(f"there is no sequence {at} among {len(self):,}")
        part = self._batch.part(at % len(self))
        channels = [_names(channel, MISSING, part) for channel in self._batch.channels]
        return channels[0] if len(channels) == 1 else list(zip(*channels, strict=True))

    def _positions(self, which: slice | Iterable[SupportsIndex]) -> Ints:
        positions = np.arange(len(self))
        if isinstance(which, slice):
            return positions[which]
        chosen = np.array(values_in(which))
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "biu"):
            raise TypeError("choose sequences by a position, a slice, positions or a mask")
        return positions[chosen] if chosen.size else positions[:0]

    def __iter__(self) -> Iterator[list[Any]]:
        return (self[at] for at in range(len(self)))

    def __repr__(self) -> str:
        batch = self._batch
        parts = [counted(len(self), "sequence"), counted(int(batch.offsets[-1]), "token")]
        if len(batch.channels) > 1:
            parts.append(counted(len(batch.channels), "channel"))
        if batch.labels is not None:
            parts.append("labelled")
        if batch.weights is not None:
            parts.append("weighted")
        return f"<Sequences: {', '.join(parts)}>"

    @cached_property
    def ids(self) -> list[str]:
        return list(self._batch.ids)

    @cached_property
    def labels(self) -> list[list[str | None]] | None:
        batch = self._batch
        if batch.labels is None:
            return None
        return [_names(batch.labels, UNLABELLED, batch.part(at)) for at in range(len(self))]

    @property
    def weights(self) -> Floats | None:
        if self._batch.weights is None:
            return None
        weights = self._batch.weights.view()
        weights.flags.writeable = False
        return weights

    @cached_property
    def classes(self) -> list[str] | None:
        return None if self._batch.classes is None else list(self._batch.classes)

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each token.

        The columns are `id`, `position` from 1, and `token` or each channel's name; then `label`,
        `weight`, `class` and the covariates, for those that were read. Prose has `char_start`
        and `char_end`, which slice the token out of the file's text.
        """
        require_pandas()
        import pandas

        batch = self._batch

        def for_each_token(values: Sequence[str]) -> np.ndarray:
            return np.array(values, object).repeat(batch.lengths)

        columns: list[tuple[str, Any]] = [
            ("id", for_each_token(batch.ids)),
            ("position", ranges(np.ones(len(self), np.int64), batch.lengths)),
        ]
        names = batch.channel_names if len(batch.channels) > 1 else ("token",)
        for name, channel in zip(names, batch.channels, strict=True):
            columns.append((name, _names(channel, MISSING)))
        if batch.extents is not None:
            columns += zip(("char_start", "char_end"), batch.extents.T, strict=True)
        if batch.labels is not None:
            columns.append(("label", _names(batch.labels, UNLABELLED)))
        if batch.weights is not None:
            columns.append(("weight", batch.weights.repeat(batch.lengths)))
        if batch.classes is not None:
            columns.append(("class", for_each_token(batch.classes)))
        columns += [(name, _names(cells, MISSING)) for name, cells in batch.covariates.items()]
        # Not by a dictionary, since a channel may have the name of another column.
        return pandas.concat([pandas.Series(cells, name=name) for name, cells in columns], axis=1)


def batch_of(sequences: Sequences) -> Batch:
    return sequences._batch


def _names(coded: Coded, blank: str, part: slice = slice(None)) -> list[str | None]:
    return [None if name == blank else name for name in coded.texts(part)]
