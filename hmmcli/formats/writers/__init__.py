"""Results as text for programs. Each writer streams, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from hmmcli.errors import UserError
from hmmcli.formats.files import split_extension

if TYPE_CHECKING:
    from hmmcli.results.decoding import Decoding

_MODULES = {"columns": "columns", "conllu": "columns", "csv": "csv", "bed": "bed"}
_EXTENSIONS = {f".{name}": name for name in ("tsv", "json", "tagged", "conllu", "csv", "bed")}
_EXTENSIONS |= {".conll": "columns"} | dict.fromkeys((".fa", ".fasta", ".fna", ".faa"), "fasta")


def format_of(path: str) -> str | None:
    return _EXTENSIONS.get(split_extension(path)[1])


def labelled_writer(format_name: str) -> Callable[[Iterable["Decoding"]], Iterator[str]]:
    """The function, named after its format, that writes tokens and states that way."""
    module = import_module(f"{__name__}.{_MODULES.get(format_name, 'lines')}")
    writer: Callable[[Iterable[Decoding]], Iterator[str]] = getattr(module, format_name)
    return writer


def cannot_hold(format_name: str, what: str, where: str = "", other: str = "json") -> UserError:
    return UserError(f"{format_name} output cannot hold {what}", f"Use --format {other}.", where)
