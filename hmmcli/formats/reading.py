"""Reads sequence files for a model, or for training one."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

from hmmcli.alphabets.spans import WORD_STATES
from hmmcli.data.python import joined
from hmmcli.data.sequences import Batch
from hmmcli.errors import check_choice
from hmmcli.formats import readers
from hmmcli.formats.readers.options import InputFormat, ReadOptions
from hmmcli.model import Model


def for_model(
    options: ReadOptions, model: Model | None, symbols: Iterable[str] = ()
) -> ReadOptions:
    """The options, with all that a reader may know of the model and of any declared symbols."""
    options = replace(options, symbols=frozenset(symbols))
    if model is None:
        return replace(options, plain_format=_plain_format(options, reads_characters=False))
    channel_names = tuple(channel.name for channel in model.channels)
    options = replace(
        options,
        has_model=True,
        symbols=options.symbols.union(*(channel.symbol_numbers for channel in model.channels)),
        states=frozenset(normalize("NFC", state) for state in model.states),
        guesses=model.guesses,
        channel_names=channel_names if len(channel_names) > 1 else (),
        remembered=model.columns,
    )
    plain_format = _plain_format(options, reads_characters=model.reads_characters)
    return replace(options, plain_format=plain_format)


def _plain_format(options: ReadOptions, *, reads_characters: bool) -> InputFormat:
    """How text is read when neither an option nor its extension says."""
    if not options.requires_labels:
        return InputFormat.CHARS if reads_characters else InputFormat.TOKENS
    if reads_characters and options.states.issubset(WORD_STATES):
        return InputFormat.SEGMENTED
    return InputFormat.TAGGED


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
    # A column may be given by its number, but the readers take options as they are typed.
    token_columns = [token_column] if isinstance(token_column, str | int) else token_column
    for option, value in options.items():
        if option.endswith("_column") and value is not None:
            options[option] = str(value)
    settings = ReadOptions(
        input_format=None if input_format is None else InputFormat(input_format),
        token_column=tuple(str(column) for column in token_columns),
        **options,
    )
    source: readers.Readable
    if isinstance(path, Mapping):
        paths = tuple(os.fspath(each) for each in path.values())
        source = readers.Parallel(names=tuple(path), paths=paths)
    else:
        source = os.fspath(path)
    return joined(readers.read_all(source, for_model(settings, model)))
