"""Sequence files. Each format has a small reader that yields batches."""

import os
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

from hmmcli.data.sequences import INLINE, Batch
from hmmcli.errors import UserError
from hmmcli.formats.files import split_extension
from hmmcli.formats.readers import plain_text
from hmmcli.formats.readers.labels import settle_labels
from hmmcli.formats.readers.options import InputFormat, ReadOptions, flag
from hmmcli.formats.readers.source import Source
from hmmcli.formats.readers.text import OnRead, display_name, read_chunks

if TYPE_CHECKING:
    import pandas

    from hmmcli.formats.readers.bed import Intervals

_FORMAT_OF_EXTENSION = {
    ".tagged": InputFormat.TAGGED,
    ".conll": InputFormat.COLUMNS,
    ".conllu": InputFormat.CONLLU,
    ".fa": InputFormat.FASTA,
    ".fasta": InputFormat.FASTA,
    ".fna": InputFormat.FASTA,
    ".faa": InputFormat.FASTA,
    ".csv": InputFormat.CSV,
    ".tsv": InputFormat.CSV,
    ".jsonl": InputFormat.JSONL,
    ".ndjson": InputFormat.JSONL,
}
_PROTEIN_EXTENSION = ".faa"
# Each has a function `read_<format>`, and is imported only when it is needed.
_MODULE_OF_FORMAT = {
    "tokens": "words",
    "tagged": "words",
    "text": "prose",
    "chars": "characters",
    "segmented": "characters",
    "fasta": "fasta",
    "columns": "columns",
    "conllu": "conllu",
    "csv": "csv",
    "jsonl": "jsonl",
    "chromhmm": "chromhmm",
}
_FORMATS_OF_OPTION = {
    "token_column": ("columns", "conllu", "csv", "jsonl", "chromhmm"),
    "state_column": ("columns", "conllu", "csv", "jsonl"),
    "columns": ("csv",),
    "header": ("csv",),
    "id_column": ("csv", "jsonl"),
    "time_column": ("csv", "jsonl"),
    "weight_column": ("csv", "jsonl"),
    "class_column": ("csv", "jsonl"),
    "labels": ("fasta",),
    "bin_size": ("chromhmm",),
}
_FORMATS_WITHOUT_LABELS = ("tokens", "text", "chars", "chromhmm", "fasta")


class Inline(NamedTuple):
    """Sequences given on the command line, one to a line."""

    sequences: Sequence[str]


class Parallel(NamedTuple):
    """Files that each hold one channel of the same sequences."""

    names: tuple[str, ...]
    paths: tuple[str, ...]


class Frame(NamedTuple):
    """A program's table, which is read as a CSV file is."""

    table: "pandas.DataFrame"


Readable = str | Inline | Frame | Parallel  # a `str` is a path, or `-` for standard input


def read(data: Readable, options: ReadOptions, on_read: OnRead | None = None) -> Iterator[Batch]:
    """The sequences of one input, each batch as soon as it has been read."""
    intervals = _read_intervals(options)
    yield from _read_with_labels(data, options, on_read, intervals)
    # Among several files, the intervals that are left over may belong to the others.
    if intervals is not None and not options.among_several:
        intervals.check_all_matched()


def read_many(
    inputs: Iterable[Readable], options: ReadOptions, on_read: OnRead | None = None
) -> Iterator[Batch]:
    intervals = _read_intervals(options)
    for data in inputs:
        yield from _read_with_labels(data, options, on_read, intervals)
    if intervals is not None:
        intervals.check_all_matched()


def read_all(data: Readable, options: ReadOptions) -> list[Batch]:
    return list(read(data, options))


def check_intervals(options: ReadOptions, records: Iterable[str]) -> None:
    """For files that were read apart: each interval of --labels must be in one of them."""
    intervals = _read_intervals(options)
    if intervals is not None:
        intervals.check_all_matched(records)


def _read_intervals(options: ReadOptions) -> "Intervals | None":
    if options.labels is None or not options.reads_labels:
        return None
    from hmmcli.formats.readers.bed import Intervals

    chunks = read_chunks(options.labels, options.encoding, folder=options.folder)
    return Intervals(Source(display_name(options.labels), chunks, options))


def _read_with_labels(
    data: Readable, options: ReadOptions, on_read: OnRead | None, intervals: "Intervals | None"
) -> Iterator[Batch]:
    batches: Iterable[Batch]
    if isinstance(data, Parallel):
        batches = [_read_parallel(data, options, on_read)]
    else:
        batches = _read_one(data, options, on_read)
    for batch in batches:
        if intervals is not None and batch.format == "fasta":
            batch.labels = intervals.labels_of(batch)
        settle_labels(batch, options)
        yield batch


def _read_parallel(data: Parallel, options: ReadOptions, on_read: OnRead | None) -> Batch:
    from hmmcli.formats.readers.parallel import channel_options, merge_channels

    batches_by_file = []
    for channel, path in enumerate(data.paths):
        batches = _read_one(path, channel_options(options, channel), on_read, is_channel=True)
        batches_by_file.append(list(batches))
    return merge_channels(data.names, batches_by_file)


def _read_one(
    data: str | Inline | Frame,
    options: ReadOptions,
    on_read: OnRead | None,
    *,
    is_channel: bool = False,
) -> Iterator[Batch]:
    source = source_of(data, options, on_read, is_channel=is_channel)
    input_format = stated_format(data, options)
    is_format_assumed = input_format is None
    if input_format is None:
        is_stream = isinstance(data, str) and not os.path.isfile(os.path.join(options.folder, data))
        input_format, source = plain_text.assume_format(
            source, is_inline=isinstance(data, Inline), is_stream=is_stream
        )
    check_options(source, input_format)
    is_protein = isinstance(data, str) and split_extension(data).extension == _PROTEIN_EXTENSION

    found_any = False
    for batch in _batches(data, input_format, source):
        batch.format = str(input_format)
        batch.is_format_assumed = is_format_assumed
        batch.among_several = options.among_several
        batch.protein = is_protein
        if is_format_assumed and not found_any:
            batch.notes += plain_text.notes_on_prose(batch, options)
        # A wide table's empty rows may have tokens in another channel's file.
        if len(batch) or (is_channel and batch.sheet is not None):
            found_any = True
            yield batch
    if not found_any:
        raise UserError("there are no sequences here", "Check what made the file.", source.name)


def source_of(
    data: str | Inline | Frame, options: ReadOptions, on_read: OnRead | None, *, is_channel: bool
) -> Source:
    if isinstance(data, Frame):
        return Source("DataFrame", [], options)
    if isinstance(data, Inline):
        return Source(
            INLINE, [_inline_text([_spelt_out(text, options) for text in data.sequences])], options
        )
    # Only a model can answer a sequence before the rest have come.
    live = options.has_model and not is_channel
    chunks = read_chunks(
        data,
        options.encoding,
        on_read=on_read,
        folder=options.folder,
        live=live,
        keeps_offsets=stated_format(data, options) is InputFormat.TEXT,
    )
    return Source(display_name(data), chunks, options, is_channel=is_channel)


def _spelt_out(text: str, options: ReadOptions) -> str:
    """`aba` can only mean `a b a` to a model whose symbols are all one character."""
    is_plain = options.input_format is None and options.plain_format is InputFormat.TOKENS
    if not is_plain or not options.has_model or options.channel_names or options.guesses:
        return text
    letters = normalize("NFC", text.strip())
    if options.symbols.issuperset(letters) and all(len(name) == 1 for name in options.symbols):
        return " ".join(letters)
    return text


def _inline_text(sequences: Sequence[str]) -> str:
    for number, text in enumerate(sequences, 1):
        where = f"{INLINE}:{number}"
        if not text.strip():
            raise UserError("the sequence is empty", "Give it tokens.", where)
        # Python turns the bytes of an argument that it cannot decode into surrogates.
        if any("\ud800" <= char <= "\udfff" for char in text):
            raise UserError("this is not UTF-8 text", "Use a file.", where)
    return "\n".join(text.replace("\n", " ") for text in sequences)


def stated_format(data: str | Inline | Frame, options: ReadOptions) -> InputFormat | None:
    """The format that an option or the file's name gives, if either does."""
    if isinstance(data, Frame):
        if options.input_format not in (None, InputFormat.CSV):
            problem = f"a DataFrame cannot be read as {options.input_format} input"
            raise UserError(problem, "Leave out input_format.")
        return InputFormat.CSV
    if isinstance(data, Inline):
        return options.input_format or (InputFormat.TAGGED if options.partly_labelled else None)
    if options.input_format is InputFormat.TEXT:  # prose may come beside labelled files
        return _format_of_name(data) or InputFormat.TEXT
    return options.input_format or _format_of_name(data)


def _format_of_name(path: str) -> InputFormat | None:
    name = split_extension(path)
    if name.extension == ".txt" and name.stem.endswith("_binary"):
        return InputFormat.CHROMHMM
    return _FORMAT_OF_EXTENSION.get(name.extension)


def _batches(
    data: str | Inline | Frame, input_format: InputFormat, source: Source
) -> Iterator[Batch]:
    if isinstance(data, Frame):
        from hmmcli.formats.readers.frames import read_frame

        return read_frame(source, data.table)
    module = import_module(f"{__name__}.{_MODULE_OF_FORMAT[input_format]}")
    return getattr(module, f"read_{input_format}")(source)


def check_options(source: Source, input_format: InputFormat) -> None:
    options = source.options
    if options.may_be_raw and input_format in ("tokens", "text", "chars"):
        return
    for option, formats in _FORMATS_OF_OPTION.items():
        if options.gives(option) and input_format not in formats:
            problem = f"{flag(option)} does not apply to {input_format} input"
            choices = " or ".join(formats)
            if options.input_format is None:
                remedy = f"Add --input-format {choices}."
            else:
                remedy = f"Leave it out, or change the format to {choices}."
            raise UserError(problem, remedy, source.name)
    lacks_labels = input_format in _FORMATS_WITHOUT_LABELS and options.labels is None
    if options.requires_labels and lacks_labels:
        if input_format == "fasta":
            remedy = "Give them as intervals, with --labels FILE.bed."
        else:
            remedy = "Use --input-format tagged, columns, conllu, segmented, csv or jsonl."
        problem = f"labels are needed, and {input_format} input has none"
        raise UserError(problem, remedy, source.name)
