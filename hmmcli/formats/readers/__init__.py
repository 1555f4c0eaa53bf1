"""Sequence files. Each format has a small reader that yields batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from hmmcli.data.sequences import Batch
from hmmcli.errors import UserError
from hmmcli.formats.files import split_extension
from hmmcli.formats.readers import plain_text
from hmmcli.formats.readers.labels import settle_labels
from hmmcli.formats.readers.options import InputFormat, ReadOptions, Source, flag
from hmmcli.formats.readers.text import OnRead, display_name, read_chunks

if TYPE_CHECKING:
    from hmmcli.formats.readers.bed import Intervals

INLINE = "-s"
_EXTENSIONS = {
    ".tagged": InputFormat.TAGGED,
    ".conll": InputFormat.COLUMNS,
    ".conllu": InputFormat.CONLLU,
    **dict.fromkeys((".fa", ".fasta", ".fna", ".faa"), InputFormat.FASTA),
    **dict.fromkeys((".csv", ".tsv"), InputFormat.CSV),
    **dict.fromkeys((".jsonl", ".ndjson"), InputFormat.JSONL),
}
_MODULES = {  # each has a function `read_<format>`
    "tokens": "words",
    "tagged": "words",
    "chars": "characters",
    "segmented": "characters",
    "fasta": "characters",
    "columns": "columns",
    "conllu": "conllu",
    "csv": "tables",
    "jsonl": "jsonl",
    "chromhmm": "chromhmm",
}
_FORMATS_OF_OPTION = {
    "token_column": ("columns", "conllu", "csv", "jsonl", "chromhmm"),
    "state_column": ("columns", "conllu", "csv", "jsonl"),
    **dict.fromkeys(("columns", "header"), ("csv",)),
    **dict.fromkeys(
        ("id_column", "time_column", "weight_column", "class_column"), ("csv", "jsonl")
    ),
    "labels": ("fasta",),
    "bin_size": ("chromhmm",),
}


class Inline(NamedTuple):
    """Sequences given on the command line, one to a line."""

    sequences: Sequence[str]


class Parallel(NamedTuple):
    """Files that each hold one channel of the same sequences."""

    names: tuple[str, ...]
    paths: tuple[str, ...]


Data = str | Inline | Parallel


def stated_format(data: Data, options: ReadOptions) -> InputFormat | None:
    if options.input_format or isinstance(data, Inline):
        return options.input_format
    stem, extension, _ = split_extension(data.paths[0] if isinstance(data, Parallel) else data)
    if extension == ".txt" and stem.endswith("_binary"):
        return InputFormat.CHROMHMM
    return _EXTENSIONS.get(extension)


def read(data: Data, options: ReadOptions, on_read: OnRead | None = None) -> Iterator[Batch]:
    """If it is `among_several`, intervals of --labels may belong to the other files."""
    intervals = _intervals(options)
    yield from _read(data, options, on_read, intervals)
    if intervals and not options.among_several:
        intervals.check_all_matched()


def read_many(
    sources: Iterable[Data], options: ReadOptions, on_read: OnRead | None = None
) -> Iterator[Batch]:
    intervals = _intervals(options)
    for data in sources:
        yield from _read(data, options, on_read, intervals)
    if intervals:
        intervals.check_all_matched()


def read_all(data: Data, options: ReadOptions) -> list[Batch]:
    return list(read(data, options))


def check_intervals(options: ReadOptions, records: Iterable[str]) -> None:
    """For files that were read apart: each interval of --labels must be in one of them."""
    if intervals := _intervals(options):
        intervals.check_all_matched(records)


def _intervals(options: ReadOptions) -> "Intervals | None":
    if options.labels is None or not options.reads_labels:
        return None
    from hmmcli.formats.readers.bed import Intervals

    chunks = read_chunks(options.labels, options.encoding, folder=options.folder)
    return Intervals(Source(display_name(options.labels), chunks, options))


def _read(
    data: Data, options: ReadOptions, on_read: OnRead | None, intervals: "Intervals | None"
) -> Iterator[Batch]:
    if isinstance(data, Parallel):
        from hmmcli.formats.readers.parallel import channel_options, merged

        files = [
            list(_read_one(path, channel_options(options, at), on_read, is_channel=True))
            for at, path in enumerate(data.paths)
        ]
        batches: Iterable[Batch] = [merged(data.names, files)]
    else:
        batches = _read_one(data, options, on_read)
    for batch in batches:
        if intervals and batch.format == "fasta":
            batch.labels = intervals.labels_of(batch)
        settle_labels(batch, options)
        yield batch


def _read_one(
    data: str | Inline, options: ReadOptions, on_read: OnRead | None, is_channel: bool = False
) -> Iterator[Batch]:
    name = stated_format(data, options)
    if isinstance(data, Inline):
        source = Source(INLINE, [_inline_text(data.sequences)], options)
        name = name or (InputFormat.TAGGED if options.partly_labelled else None)
    else:
        # Only a model can answer a sequence before the rest have come.
        live = options.has_model and not is_channel
        chunks = read_chunks(data, options.encoding, on_read, options.folder, live=live)
        source = Source(display_name(data), chunks, options, is_channel)
    if name is None:
        name, source = plain_text.assume_format(source, is_file=isinstance(data, str))
    _check_options(source, name)
    module = import_module(f"{__name__}.{_MODULES[name]}")
    reader: Callable[[Source], Iterator[Batch]] = getattr(module, f"read_{name}")
    found = False
    for batch in reader(source):
        batch.format = str(name)
        batch.among_several = options.among_several
        batch.protein = isinstance(data, str) and split_extension(data)[1] == ".faa"
        if len(batch) or (is_channel and batch.sheet):
            found = True
            yield batch
    if not found:
        raise UserError("there are no sequences here", "Check what made the file.", source.name)


def _inline_text(sequences: Sequence[str]) -> str:
    for number, text in enumerate(sequences, 1):
        if not text.strip():
            raise UserError("the sequence is empty", "Give it tokens.", f"{INLINE}:{number}")
        if any("\ud800" <= char <= "\udfff" for char in text):
            raise UserError("this is not UTF-8 text", "Use a file.", f"{INLINE}:{number}")
    return "\n".join(text.replace("\n", " ") for text in sequences)


def _check_options(source: Source, name: InputFormat) -> None:
    options = source.options
    if options.may_be_raw and name in ("tokens", "chars"):
        return
    for option, formats in _FORMATS_OF_OPTION.items():
        if getattr(options, option) not in (None, ()) and name not in formats:
            problem = f"{flag(option)} does not apply to {name} input"
            raise UserError(problem, f"Add --input-format {' or '.join(formats)}.", source.name)
    unlabelled = name in ("tokens", "chars", "chromhmm", "fasta") and options.labels is None
    if options.requires_labels and unlabelled:
        remedy = "Use --input-format tagged, columns, conllu, segmented, csv or jsonl."
        remedy = "Give them as intervals, with --labels FILE.bed." if name == "fasta" else remedy
        raise UserError(f"labels are needed, and {name} input has none", remedy, source.name)
