"""Sequence files. Each format has a small reader that yields batches."""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import NamedTuple

from hmmcli.errors import UserError
from hmmcli.formats import files
from hmmcli.formats.readers.options import InputFormat, ReadOptions, Source
from hmmcli.sequences import Batch

INLINE = "-s"
_EXTENSIONS = {
    ".tagged": InputFormat.TAGGED,
    ".conll": InputFormat.COLUMNS,
    ".conllu": InputFormat.CONLLU,
    **dict.fromkeys((".fa", ".fasta", ".fna", ".faa"), InputFormat.FASTA),
    **dict.fromkeys((".csv", ".tsv"), InputFormat.CSV),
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
}
_FORMATS_OF_OPTION = {
    "token_column": ("columns", "conllu", "csv"),
    "state_column": ("columns", "conllu", "csv"),
    "id_column": ("csv",),
    "columns": ("csv",),
    "header": ("csv",),
}


class Inline(NamedTuple):
    """Sequences given on the command line, one to a line."""

    sequences: Sequence[str]


Data = str | Inline


def stated_format(data: Data, options: ReadOptions) -> InputFormat | None:
    extension = "" if isinstance(data, Inline) else files.split_extension(data)[1]
    return options.format or _EXTENSIONS.get(extension)


def read(data: Data, options: ReadOptions, on_read: files.OnRead | None = None) -> Iterator[Batch]:
    if isinstance(data, Inline):
        source = Source(INLINE, [_inline_text(data.sequences)], options)
    else:
        chunks = files.read_chunks(data, options.encoding, on_read, options.folder)
        source = Source(files.display_name(data), chunks, options)
    stated = stated_format(data, options)
    name = stated or options.plain_format
    _check_options(source, name)
    module = import_module(f"{__name__}.{_MODULES[name]}")
    reader: Callable[[Source], Iterator[Batch]] = getattr(module, f"read_{name}")
    found = False
    for batch in reader(source):
        batch.format, batch.format_assumed = name.value, stated is None
        batch.among_several = options.among_several
        if len(batch):
            found = True
            yield batch
    if not found:
        raise UserError("there are no sequences here", "Check what made the file.", source.name)


def read_all(data: Data, options: ReadOptions) -> list[Batch]:
    return list(read(data, options))


def _inline_text(sequences: Sequence[str]) -> str:
    for number, text in enumerate(sequences, 1):
        if not text.strip():
            raise UserError("the sequence is empty", "Give it tokens.", f"{INLINE}:{number}")
        if any("\ud800" <= char <= "\udfff" for char in text):
            raise UserError("this is not UTF-8 text", "Use a file.", f"{INLINE}:{number}")
    return "\n".join(text.replace("\n", " ") for text in sequences)


def _check_options(source: Source, name: InputFormat) -> None:
    if source.options.needs_labels and name in ("tokens", "chars", "fasta"):
        remedy = "Use --input-format tagged, columns, conllu, segmented or csv."
        raise UserError(f"labels are needed, and {name} input has none", remedy, source.name)
    for option, formats in _FORMATS_OF_OPTION.items():
        if getattr(source.options, option) is not None and name not in formats:
            problem = f"--{option.replace('_', '-')} does not apply to {name} input"
            raise UserError(problem, f"Add --input-format {' or '.join(formats)}.", source.name)
