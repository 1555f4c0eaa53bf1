"""Sequences from a Python program, as a batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hmmcli.arrays import Ints, offsets_of
from hmmcli.errors import UserError
from hmmcli.model import Model
from hmmcli.sequences import MISSING, UNLABELLED, Batch, Coded, Origins, code, concatenated

Data = Batch | Sequence[Any] | np.ndarray
_SOURCE = "data"
_FORM = 'Give a list of sequences, such as [["red", "white"]].'


def as_batch(
    data: Data,
    model: Model | None = None,
    labels: Data | None = None,
    weights: Sequence[float] | None = None,
) -> Batch:
    """Each sequence is a list of tokens, a string of characters, or an array of symbol numbers."""
    batch = data if isinstance(data, Batch) else _new_batch(data, model)
    if labels is not None:
        if isinstance(labels, Batch) or not np.array_equal(_lengths(labels), batch.lengths):
            raise UserError("the labels do not match the tokens", "Give a label for each token.")
        states = model and _numbered(labels, model.states)
        batch = replace(batch, labels=states or _named(labels, UNLABELLED))
    if weights is not None:
        batch = replace(batch, weights=np.array(weights, np.float64))
        assert batch.weights is not None
        if (
            batch.weights.shape != (len(batch),)
            or not 0 <= batch.weights.min() <= batch.weights.max() < np.inf
        ):
            raise UserError("the weights are unfit", "Give each sequence a number of 0 or more.")
    return batch


def _lengths(data: Sequence[Any] | np.ndarray) -> Ints:
    try:
        lengths = np.fromiter(map(len, data), np.intp)
    except TypeError:
        raise UserError("this is not a list of sequences", _FORM) from None
    if not len(lengths):
        raise UserError("there are no sequences", _FORM)
    if not lengths.all():
        raise UserError(f"sequence {lengths.argmin() + 1} is empty", "Leave it out.")
    return lengths


def _new_batch(data: Sequence[Any] | np.ndarray, model: Model | None) -> Batch:
    offsets = offsets_of(_lengths(data))
    is_text = isinstance(data[0], str)
    if isinstance(data, str) or (is_text and model and not model.reads_characters):
        raise UserError("a sequence is a string, not a list of tokens", _FORM)
    names: tuple[str, ...] = ()
    if isinstance(data[0][0], tuple):
        width = len(data[0][0])
        if any(
            not isinstance(step, tuple) or len(step) != width for steps in data for step in steps
        ):
            raise UserError(
                f"not every step has {width} channels", "Use None where one is missing."
            )
        channels = [
            _named([[step[at] for step in steps] for steps in data], MISSING) for at in range(width)
        ]
        names = tuple(str(at + 1) for at in range(width))
        names = (
            tuple(c.name for c in model.channels)
            if model and len(model.channels) == width
            else names
        )
    else:
        channels = [_numbered(data, model.symbols if model else None) or _named(data, MISSING)]
    origins = Origins(offsets[:-1], np.arange(1, len(offsets)))
    return Batch(
        _SOURCE, channels, offsets, origins, names, format="chars" if is_text else "tokens"
    )


def _numbered(data: Sequence[Any] | np.ndarray, names: tuple[str, ...] | None) -> Coded | None:
    """Arrays of integers index the names, or without any stand for `0`, `1`, and so on."""
    if not isinstance(data[0], np.ndarray) or data[0].dtype.kind not in "iu":
        return None
    codes = (
        data.ravel()
        if isinstance(data, np.ndarray)
        else np.concatenate(data)
        if len(data) > 1
        else data[0]
    )
    if codes.dtype.kind not in "iu" or data[0].ndim != 1:
        raise UserError("the arrays are not all flat arrays of integers", _FORM)
    most = len(names) if names else 1 << 24
    # As unsigned numbers, negative ones are too large as well.
    codes = codes.astype(np.int64, copy=False).view(np.uint64) if codes.dtype.kind == "i" else codes
    if (highest := int(codes.max())) >= most:
        raise UserError(
            f"a number lies outside 0 to {most - 1}", "Number from 0, in the model's order."
        )
    return Coded(
        names or [str(number) for number in range(highest + 1)],
        codes.astype(np.min_scalar_type(highest)),
    )


def _named(data: Sequence[Any] | np.ndarray, for_none: str) -> Coded:
    try:
        found = code([[token for sequence in data for token in sequence]])
    except TypeError:
        raise UserError("a token is a list", "Give a step's channels as a tuple.") from None
    return found.renamed(lambda token: for_none if token is None else str(token)).composed()


def joined(batches: Sequence[Batch]) -> Batch:
    """The batches of one file as one."""
    if len(batches) == 1:
        return batches[0]
    starts = offsets_of([int(batch.offsets[-1]) for batch in batches]).tolist()

    def chained(field: str) -> Any:
        lists = [getattr(batch, field) for batch in batches]
        return None if lists[0] is None else [item for some in lists for item in some]

    def moved(arrays: list[Any]) -> Any:
        return None if arrays[0] is None else np.concatenate([*map(np.add, arrays, starts)])

    weights = chained("weights")
    return replace(
        batches[0],
        channels=[concatenated(each) for each in zip(*(b.channels for b in batches), strict=True)],
        offsets=offsets_of(np.concatenate([batch.lengths for batch in batches])),
        origins=Origins(
            moved([batch.origins.starts for batch in batches]),
            np.concatenate([batch.origins.lines for batch in batches]),
        ),
        labels=batches[0].labels and concatenated([b.labels for b in batches if b.labels]),
        weights=None if weights is None else np.array(weights),
        spaces=moved([batch.spaces for batch in batches]),
        classes=chained("classes"),
        names=chained("names"),
        notes=chained("notes"),
        echo=None,
        sheet=None,
    )
