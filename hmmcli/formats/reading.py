"""Reads sequence files for a model, or for training one."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

from hmmcli.data.python import joined
from hmmcli.data.sequences import Batch
from hmmcli.errors import check_choice
from hmmcli.formats import readers
from hmmcli.formats.readers.options import InputFormat, ReadOptions, plain_format
from hmmcli.model import Model


def for_model(
    options: ReadOptions, model: Model | None, symbols: Iterable[str] = ()
) -> ReadOptions:
    """With all that a reader may know of the model."""
    labels = options.needs_labels, options.partly_labelled
    if model is None:
        return replace(
            options, plain_format=plain_format(False, (), *labels), symbols=frozenset(symbols)
        )
    states = frozenset(normalize("NFC", state) for state in model.states)
    return replace(
        options,
        plain_format=plain_format(model.reads_characters, states, *labels),
        has_model=True,
        symbols=frozenset(symbols).union(*(channel.symbol_numbers for channel in model.channels)),
        states=states,
        guesses=model.guesses,
        channel_names=tuple(channel.name for channel in model.channels if len(model.channels) > 1),
        remembered=model.columns,
    )


def read(
    path: "str | os.PathLike[str] | Mapping[str, str | os.PathLike[str]]",
    model: Model | None = None,
    *,
    input_format: str | None = None,
    token_column: str | int | Sequence[str | int] = (),
    **options: Any,
) -> Batch:
    """A file's sequences, or those of a file for each channel, with any labels and weights.

    The keywords are the commands' options. `needs_labels=True` reads labels, and
    `partly_labelled=True` lets some be absent. With a model, the file is read as `decode` would.
    """
    if input_format is not None:
        check_choice("input_format", input_format, [*InputFormat])
    columns = [token_column] if isinstance(token_column, str | int) else token_column
    options |= {
        key: str(value)
        for key, value in options.items()
        if key.endswith("_column") and value is not None
    }
    settings = ReadOptions(
        InputFormat(input_format) if input_format else None,
        token_column=tuple(map(str, columns)),
        **options,
    )
    source: readers.Data
    if isinstance(path, Mapping):
        source = readers.Parallel(tuple(path), tuple(os.fspath(each) for each in path.values()))
    else:
        source = os.fspath(path)
    return joined(readers.read_all(source, for_model(settings, model)))
