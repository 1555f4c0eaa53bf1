"""Reads sequence files for a model, or for training one."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from unicodedata import normalize

from hmmcli.alphabets.spans import WORD_STATES
from hmmcli.data.covariates import columns_to_read, requests_of
from hmmcli.data.dataset import Sequences
from hmmcli.data.regrouping import joined
from hmmcli.data.sequences import Batch
from hmmcli.data.tokens import is_frame
from hmmcli.errors import UserError, check_choice, warn
from hmmcli.formats import readers
from hmmcli.formats.readers.column_lists import join_columns
from hmmcli.formats.readers.options import InputFormat, ReadOptions
from hmmcli.model import Model

if TYPE_CHECKING:
    import pandas

FilePath = str | os.PathLike[str]
Column = str | int  # a name, or a number from 1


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
        covariates=tuple(dict.fromkeys([*columns_to_read([model]), *options.covariates])),
    )
    plain_format = _plain_format(options, reads_characters=model.reads_characters)
    return replace(options, plain_format=plain_format)


def _plain_format(options: ReadOptions, *, reads_characters: bool) -> InputFormat:
    """How text is read when neither an option nor its extension says."""
    if options.label_separator and not options.partly_labelled:
        return InputFormat.TAGGED
    if not options.requires_labels:
        return InputFormat.CHARS if reads_characters else InputFormat.TOKENS
    if reads_characters and options.states.issubset(WORD_STATES):
        return InputFormat.SEGMENTED
    return InputFormat.TAGGED


def read(
    path: "FilePath | pandas.DataFrame | Mapping[str, FilePath]",
    model: Model | None = None,
    *,
    input_format: str | None = None,
    encoding: str = "utf-8",
    token_column: Column | Sequence[Column] = (),
    state_column: Column | None = None,
    id_column: Column | Sequence[Column] | None = None,
    time_column: Column | Sequence[Column] | None = None,
    weight_column: Column | None = None,
    class_column: Column | None = None,
    covariate: Column | Sequence[Column] = (),
    factor: Column | Sequence[Column] = (),
    columns: str | Sequence[Column] | None = None,
    header: bool | None = None,
    labels: FilePath | None = None,
    bin_size: int | None = None,
    label_separator: str | None = None,
    needs_labels: bool = False,
    partly_labelled: bool = False,
) -> Sequences:
    """Read the sequences of a file or a DataFrame, as the commands do.

    What a command would print as a note is a warning of the category `hmmcli.Note`.

    Parameters
    ----------
    path
        A file, which may be compressed; a DataFrame, which is read as a CSV file is; or a file
        for each channel, by the channel's name.
    model
        The model that the data is for. Its symbols, and the columns that it was trained on,
        settle what the other keywords leave open.
    input_format
        "tokens", "chars", "tagged", "columns", "conllu", "segmented", "fasta", "csv", "jsonl" or
        "chromhmm"; or "text", for prose that is to be split as the words of `model` suggest.
        By default, the extension says.
    encoding
        Of the file's text.
    token_column
        The tokens' column, where each row is an event; or a list of columns, one for each channel.
        Any column is given by its name, or failing that by its number from 1.
    state_column
        The labels' column.
    id_column
        The column that says which sequence a row belongs to; or a list of columns, whose cells
        are joined by "|".
    time_column
        The column that orders the events, by numbers or ISO 8601 times; or a list of columns, in
        which each breaks the ties of those before it.
    weight_column
        The column that says how many times each sequence counts.
    class_column
        The column of each sequence's true class.
    covariate, factor
        Columns of numbers, and of categories, that `train_em` is to use: see its keywords of these
        names. The covariates of `model` are read without being named.
    columns
        The steps of a table in which each row is a sequence: "FIRST:LAST", or a list of columns
        in the order of the steps. ":" takes all.
    header
        Whether a table has one, where that is unclear.
    labels
        A BED file, whose intervals label FASTA records.
    bin_size
        The bases in a bin of a "chromhmm" file: 200 by default.
    label_separator
        The character between a token and its label in "tagged" text: "/" by default.
    needs_labels
        Read the labels, and refuse a token that has none.
    partly_labelled
        Read the labels that there are. Without `needs_labels`, `state_column`, `labels` and
        `label_separator` imply this.

    Returns
    -------
    Sequences
        With any ids, labels, weights and classes.

    Examples
    --------
    >>> import hmmcli
    >>> data = hmmcli.read("samples/answers.csv", columns="q1:q4", weight_column="pupils")
    >>> data[1], float(data.weights[1])
    (['wrong', 'right', 'right', 'right'], 67.0)

    >>> import pandas as pd
    >>> visits = pd.DataFrame({"id": [7, 8, 7], "health": ["well", "ill", None]})
    >>> list(hmmcli.read(visits, id_column="id", token_column="health"))
    [['well', None], ['ill']]
    """
    if input_format is not None:
        check_choice("input_format", input_format, [*InputFormat])
    names_labels = any(given is not None for given in (state_column, labels, label_separator))
    requests = requests_of(covariate, factor)
    options = ReadOptions(
        input_format=None if input_format is None else InputFormat(input_format),
        encoding=encoding,
        token_column=_each_as_typed(token_column),
        state_column=_as_typed("state_column", state_column),
        id_column=_each_as_typed(id_column),
        time_column=_each_as_typed(time_column),
        weight_column=_as_typed("weight_column", weight_column),
        class_column=_as_typed("class_column", class_column),
        columns=_steps_as_typed(columns),
        covariates=columns_to_read([], requests),
        header=header,
        labels=None if labels is None else _file_name(labels),
        bin_size=bin_size,
        label_separator=label_separator,
        needs_labels=needs_labels,
        partly_labelled=partly_labelled or (names_labels and not needs_labels),
    )
    return Sequences(replace(_read_whole(path, options, model), requests=requests))


def frame_as_batch(frame: object, model: Model | None, covariates: Sequence[str]) -> Batch:
    """A DataFrame that a function was given as its data."""
    options = ReadOptions(partly_labelled=model is not None, covariates=tuple(covariates))
    return _read_whole(frame, options, model)


def _read_whole(path: object, options: ReadOptions, model: Model | None) -> Batch:
    batch = joined(readers.read_all(_readable(path), for_model(options, model)))
    for note in batch.notes:
        warn(note)
    batch.notes.clear()
    return batch


def _each_as_typed(columns: Column | Iterable[Column] | None) -> tuple[str, ...]:
    """A column may be given by its number, but the readers take options as they are typed."""
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        return () if columns is None else (str(columns),)
    return tuple(str(column) for column in columns if column is not None)


def _as_typed(keyword: str, column: Column | None) -> str | None:
    specs = _each_as_typed(column)
    if len(specs) > 1:
        raise UserError(f"{keyword} names several columns", "Give one.")
    return specs[0] if specs else None


def _steps_as_typed(columns: str | Iterable[Column] | None) -> str | None:
    if columns is None or isinstance(columns, str):
        return columns
    specs = _each_as_typed(columns)
    if not specs:
        raise UserError("columns is empty", 'List the columns, or give "FIRST:LAST".')
    return join_columns(specs)


def _readable(path: object) -> readers.Readable:
    if is_frame(path):
        return readers.Frame(path)
    if isinstance(path, Mapping):
        return readers.Parallel(names=tuple(path), paths=tuple(map(_file_name, path.values())))
    return _file_name(path)


def _file_name(path: object) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        remedy = "Lists and arrays need no reading: give them to the functions as they are."
        raise UserError(f"a path is needed, and this is of the type {type(path).__name__}", remedy)
    return os.fsdecode(path)
