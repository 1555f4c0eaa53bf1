"""Sequences from a Python program, as a batch. `tokens` has the rule for each value in them."""

from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, offsets_of, tally
from hmmcli.data.dataset import Sequences, batch_of
from hmmcli.data.indices import Indices, end_to_end, indexed, numbers_and_offsets
from hmmcli.data.sequences import MISSING, UNLABELLED, Batch, Coded, Origins
from hmmcli.data.tokens import is_frame, named, values_in
from hmmcli.errors import UserError, counted, listed, quoted, warn
from hmmcli.model import Model, has_misplaced_numerals

Data = Sequences | Indices | Batch | Iterable[Any]
SOURCE = "data"  # stands for a file's name in messages
_FORM = 'Give a list of sequences, such as [["red", "white"]].'
_PLAIN_HOLDERS = frozenset({list, tuple, str})


class _Unpacked(NamedTuple):
    """Sequences out of whatever held them: as values, or else as integers that index names."""

    offsets: Ints
    values: Sequence[Sequence[Any]] = ()
    numbers: Ints | None = None  # end to end


def as_batch(
    data: Data,
    model: Model | None = None,
    labels: Data | None = None,
    weights: Iterable[float] | None = None,
    *,
    is_for_bins: bool = False,
    covariates: Sequence[str] = (),
) -> Batch:
    """The one door from a program's data to a batch. docs/python.md lists the forms.

    In data that `is_for_bins`, an array of integers holds measurements, and not positions.
    `covariates` are columns to read from a DataFrame, beside those of the model.
    """
    if model is not None:
        check_model(model)
    batch = _batch(data, model, covariates, is_for_bins=is_for_bins)
    if labels is not None:
        batch = replace(batch, labels=_labels(labels, batch, model))
    return batch if weights is None else replace(batch, weights=_weights(weights, len(batch)))


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise UserError("this is not a model", "Read one from its file with hmmcli.load.")


def _batch(
    data: Data, model: Model | None, covariates: Sequence[str], *, is_for_bins: bool
) -> Batch:
    if isinstance(data, list):  # the usual form is spared the tests below
        return _new_batch(data, model, is_for_bins=is_for_bins)
    if isinstance(data, Batch):
        return data
    if isinstance(data, Sequences):
        if not len(data):
            raise UserError("there are no sequences", "The selection is empty.")
        return batch_of(data)
    if is_frame(data):
        from hmmcli.formats.reading import frame_as_batch

        return frame_as_batch(data, model, covariates)
    return _new_batch(data, model, is_for_bins=is_for_bins)


def _new_batch(data: Data, model: Model | None, *, is_for_bins: bool) -> Batch:
    offsets, values, numbers = _unpacked(data)
    names: tuple[str, ...] = ()
    format_name = "tokens"
    if numbers is not None and is_for_bins and not isinstance(data, Indices):
        channels = [named([values_in(numbers)])]
    elif numbers is not None:
        if model and model.channels[0].bins and not isinstance(data, Indices):
            problem = "an array of integers could hold measurements, or index the bins from 0"
            remedy = "For measurements use .astype(float), and for positions hmmcli.Indices(x)."
            raise UserError(problem, remedy)
        if model and model.channels[0].has_misplaced_numerals and not isinstance(data, Indices):
            raise _names_or_positions_error("symbols", model.symbols)
        channels = [indexed(numbers, model.symbols if model else None, MISSING)]
    elif isinstance(values[0][0], tuple):
        names, channels = _channels_of_tuples(values, model)
    else:
        if isinstance(values[0], str) and all(isinstance(each, str) for each in values):
            format_name = "chars"
            _check_characters_are_meant(values, model)
        channels = [named(values, model.channels[0].symbol_numbers if model else ())]
    origins = Origins(offsets[:-1], np.arange(1, len(offsets)))
    return Batch(SOURCE, channels, offsets, origins, names, format=format_name)


def _labels(labels: Data, batch: Batch, model: Model | None) -> Coded:
    if isinstance(labels, Batch | Sequences):
        raise UserError("the labels do not match the tokens", "Give its .labels, not the data.")
    offsets, values, numbers = _unpacked(labels.to_numpy(object) if is_frame(labels) else labels)
    if not np.array_equal(offsets, batch.offsets):
        raise UserError("the labels do not match the tokens", "Give a label for each token.")
    if numbers is None:
        return named(values, set(model.states) if model else (), UNLABELLED)
    if model is None:
        return _states_without_gaps(indexed(numbers, None, UNLABELLED))
    if has_misplaced_numerals(model.states) and not isinstance(labels, Indices):
        raise _names_or_positions_error("states", model.states)
    return indexed(numbers, model.states, UNLABELLED)


def _states_without_gaps(states: Coded) -> Coded:
    counts = tally(states.codes, len(states.names))
    if not counts.all():
        remedy = "Number the states from 0 without gaps, or give their names as strings."
        raise UserError(f"no label is {counts.argmin()}", remedy)
    return states


def _weights(weights: Iterable[float], sequences: int) -> Floats:
    with suppress(TypeError, ValueError):
        found = np.array(values_in(weights), np.float64)
        if found.shape == (sequences,) and 0 <= found.min() <= found.max() < np.inf:
            return found
    raise UserError("the weights are unfit", "Give each sequence a number of 0 or more.")


def _unpacked(data: Any) -> _Unpacked:
    if isinstance(data, Indices):
        numbers, offsets = numbers_and_offsets(data)
        return _Unpacked(offsets, numbers=numbers)
    sequences = data if isinstance(data, list) else _sequences_in(data)
    if isinstance(sequences, list) and _PLAIN_HOLDERS.issuperset(map(type, sequences)):
        return _Unpacked(_offsets(sequences), sequences)
    if len(sequences) and _is_integer_array(sequences[0]) and _are_arrays(sequences):
        return _Unpacked(_offsets(sequences), numbers=end_to_end(sequences))
    values = [_values(sequence) for sequence in sequences]
    return _Unpacked(_offsets(values), values)


def _sequences_in(data: Any) -> Any:
    """A list of them, or an array."""
    if isinstance(data, str):
        remedy = "Put a string of characters in a list, and give a path to hmmcli.read."
        raise UserError("the data is a string, not a list of sequences", remedy)
    if isinstance(data, Mapping):
        raise UserError("the data is a mapping, not a list of sequences", "Give its .values().")
    if hasattr(data, "columns"):
        raise UserError("this table is not a pandas DataFrame", "Convert it to one.")
    if not hasattr(data, "__array__"):
        if not isinstance(data, Iterable):
            raise UserError("this is not a list of sequences", _FORM)
        return list(data)
    array = data if hasattr(data, "mask") and isinstance(data, np.ndarray) else np.asarray(data)
    if array.ndim < 2 and array.dtype.kind not in "OUT":
        raise UserError("this is not a list of sequences", "For one sequence, put it in a list.")
    if array.shape[1:] == (1,) and len(array) > 1:
        problem = "a matrix of one column could be one sequence, or a sequence in each row"
        remedy = (
            "For hmmlearn's column, give hmmcli.Indices(x, lengths). For one sequence of names, "
            "give [x.ravel().tolist()], and for sequences of one token, x.tolist()."
        )
        raise UserError(problem, remedy)
    return array if array.ndim > 1 else values_in(np.atleast_1d(array))


def _is_integer_array(sequence: Any) -> bool:
    return isinstance(sequence, np.ndarray) and sequence.dtype.kind in "iu"


def _are_arrays(sequences: Any) -> bool:
    if isinstance(sequences, np.ndarray):
        return True
    return all(issubclass(holder, np.ndarray) for holder in set(map(type, sequences)))


def _values(sequence: Any) -> Sequence[Any]:
    if not isinstance(sequence, Iterable):
        raise UserError("this is not a list of sequences", _FORM)
    if isinstance(sequence, set | frozenset | Mapping):
        raise UserError(f"a sequence is a {type(sequence).__name__}", _FORM)
    if getattr(sequence, "ndim", 1) != 1:
        remedy = "Give a list of tokens, or of tuples for channels. hmmcli.read takes a DataFrame."
        raise UserError("a sequence is not flat", remedy)
    if _is_integer_array(sequence):
        remedy = "Give all to hmmcli.Indices if they are positions, or use .tolist() for names."
        raise UserError("only some of the sequences are arrays of integers", remedy)
    return values_in(sequence)


def _offsets(sequences: Sequence[Any] | np.ndarray) -> Ints:
    try:
        if isinstance(sequences, np.ndarray):
            lengths = np.full(len(sequences), sequences.shape[1])
        else:
            lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    except TypeError:  # an array of no dimensions
        raise UserError("this is not a list of sequences", _FORM) from None
    if not len(lengths):
        raise UserError("there are no sequences", _FORM)
    if np.count_nonzero(lengths) < len(lengths):
        raise UserError(f"sequence {lengths.argmin() + 1} is empty", "Leave it out.")
    return offsets_of(lengths)


def _names_or_positions_error(what: str, names: Sequence[str]) -> UserError:
    problem = f"an array of integers could name the {what} {listed(names)}, or index them from 0"
    return UserError(problem, "For positions give hmmcli.Indices(x), and for names use .tolist().")


def _check_characters_are_meant(strings: Sequence[Any], model: Model | None) -> None:
    """A list of strings may also be one sequence that lacks its outer list."""
    if model is None or model.reads_characters:
        return
    symbols = model.channels[0].symbol_numbers
    is_one_character = len(strings) == 1 and len(strings[0]) == 1
    if not is_one_character and all(string in symbols for string in strings):
        problem = f"a string such as {quoted(strings[0])} could be a token, or a whole sequence"
        raise UserError(problem, _FORM)
    if model.guesses:  # so no unknown token will show the mistake
        warn("each string was read as characters; for words, give a list for each sequence")


def _channels_of_tuples(
    sequences: Sequence[Sequence[Any]], model: Model | None
) -> tuple[tuple[str, ...], list[Coded]]:
    """Each channel's name and tokens, where every step is a tuple."""
    known: dict[str, Container[str]]
    if model:
        known = {channel.name: channel.symbol_numbers for channel in model.channels}
    else:
        known = {str(at + 1): () for at in range(len(sequences[0][0]))}
    steps = [step for sequence in sequences for step in sequence]
    if any(not isinstance(step, tuple) or len(step) != len(known) for step in steps):
        problem = f"not every step has {counted(len(known), 'channel')}"
        raise UserError(problem, "Use None where one is missing.")
    channels = [
        named([[step[at] for step in steps]], symbols) for at, symbols in enumerate(known.values())
    ]
    return tuple(known), channels
