"""Sequences from a Python program, as a batch."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import isnan
from typing import Any

import numpy as np

from hmmcli.arrays import Floats, Ints, offsets_of, tally
from hmmcli.data.sequences import (
    MISSING,
    UNLABELLED,
    Batch,
    Coded,
    Numerals,
    Origins,
    code,
    concatenated,
)
from hmmcli.errors import UserError, counted
from hmmcli.model import Model

Data = Batch | Sequence[Any] | np.ndarray
_SOURCE = "data"
_MOST_NUMERALS = 1 << 24  # each gets a name, so one stray large number must not pass
_FORM = 'Give a list of sequences, such as [["red", "white"]].'


def as_batch(
    data: Data,
    model: Model | None = None,
    labels: Data | None = None,
    weights: Sequence[float] | None = None,
) -> Batch:
    """Each sequence is a list of tokens, a string of characters, or an array of symbol numbers."""
    if not isinstance(model, Model | None):
        raise UserError("this is not a model", "Read one from its file with hmmcli.load.")
    if isinstance(data, Iterator):
        data = list(data)
    elif hasattr(data, "__array__"):  # a pandas table, for one
        data = np.asarray(data)
    batch = data if isinstance(data, Batch) else _new_batch(data, model)
    if labels is not None:
        if isinstance(labels, Batch) or not np.array_equal(_lengths(labels), batch.lengths):
            raise UserError("the labels do not match the tokens", "Give a label for each token.")
        batch = replace(batch, labels=_labels(labels, model))
    return batch if weights is None else replace(batch, weights=_weights(weights, len(batch)))


def _labels(labels: Sequence[Any] | np.ndarray, model: Model | None) -> Coded:
    states = _numbered(labels, model.states if model else None)
    if states is None:
        return _named(labels, UNLABELLED)
    if model is None:
        counts = tally(states.codes, len(states.names))
        if not counts.all():
            remedy = "Number the states from 0 without gaps, or give their names as strings."
            raise UserError(f"no label is {counts.argmin()}", remedy)
    return states


def _weights(weights: Sequence[float], sequences: int) -> Floats:
    with suppress(TypeError, ValueError):
        found = np.array(weights, np.float64)
        if found.shape == (sequences,) and 0 <= found.min() <= found.max() < np.inf:
            return found
    raise UserError("the weights are unfit", "Give each sequence a number of 0 or more.")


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
        names, channels = _channels_of_tuples(data, model)
    else:
        channels = [_numbered(data, model.symbols if model else None) or _named(data, MISSING)]
    origins = Origins(offsets[:-1], np.arange(1, len(offsets)))
    return Batch(
        _SOURCE, channels, offsets, origins, names, format="chars" if is_text else "tokens"
    )


def _channels_of_tuples(
    data: Sequence[Any] | np.ndarray, model: Model | None
) -> tuple[tuple[str, ...], list[Coded]]:
    """Each channel's name and tokens, where every step is a tuple."""
    if model:
        names = tuple(channel.name for channel in model.channels)
    else:
        names = tuple(str(at + 1) for at in range(len(data[0][0])))
    steps = [step for sequence in data for step in sequence]
    if any(not isinstance(step, tuple) or len(step) != len(names) for step in steps):
        problem = f"not every step has {counted(len(names), 'channel')}"
        raise UserError(problem, "Use None where one is missing.")
    return names, [_named([[step[at] for step in steps]], MISSING) for at in range(len(names))]


def _numbered(data: Sequence[Any] | np.ndarray, names: tuple[str, ...] | None) -> Coded | None:
    """Arrays of integers index the names, or without any stand for `0`, `1`, and so on."""
    if not isinstance(data[0], np.ndarray) or data[0].dtype.kind not in "iu":
        return None
    given = data[0] if len(data) == 1 else data
    codes = given.ravel() if isinstance(given, np.ndarray) else np.concatenate(given)
    if codes.dtype.kind not in "iu" or data[0].ndim != 1:
        raise UserError("the arrays are not all flat arrays of integers", _FORM)
    most = len(names) if names else _MOST_NUMERALS
    # As unsigned numbers, negative ones are too large as well.
    codes = codes.astype(np.int64, copy=False).view(np.uint64) if codes.dtype.kind == "i" else codes
    highest = int(codes.max())
    if highest >= most:
        raise UserError(
            f"a number lies outside 0 to {most - 1}", "Number from 0, in the model's order."
        )
    return Coded(
        names or Numerals(map(str, range(highest + 1))),
        codes.astype(np.min_scalar_type(highest)),
    )


def _named(data: Sequence[Any] | np.ndarray, for_none: str) -> Coded:
    try:
        found = code([[token for sequence in data for token in sequence]])
    except TypeError:
        raise UserError("a token is a list", "Give a step's channels as a tuple.") from None

    def name(token: Any) -> str:
        is_nan = isinstance(token, float) and isnan(token)  # a gap in a pandas column
        return for_none if token is None or is_nan else str(token)

    return found.renamed(name).composed()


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
