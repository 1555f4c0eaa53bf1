"""Results as text for programs. Each writer streams, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from hmmcli.data.sequences import Coded
from hmmcli.errors import UserError, quoted

if TYPE_CHECKING:
    from hmmcli.inference.paths import Decoding

NO_STATE = "_"  # written for each token of a sequence that has no path

# Formats that are not made from a result's columns, and the module with a function of that name.
OWN_WRITERS = {
    "tokens": "lines",
    "chars": "lines",
    "fasta": "lines",
    "tagged": "lines",
    "words": "lines",
    "columns": "columns",
    "conllu": "columns",
    "bed": "tracks",
    "bedgraph": "tracks",
    "csv": "sheets",
}


def written_as(format_name: str, results: Iterable["Decoding"]) -> Iterator[str]:
    module = import_module(f"{__name__}.{OWN_WRITERS[format_name]}")
    writer = getattr(module, format_name)
    return writer(results)


def cannot_hold(format_name: str, what: str, where: str = "", other: str = "json") -> UserError:
    return UserError(f"{format_name} output cannot hold {what}", f"Use --format {other}.", where)


def is_word(name: str) -> bool:
    return name.split() == [name] and "\0" not in name


def check_held(
    format_name: str, texts: Coded, fits: Callable[[str], bool], where: Callable[[int], str]
) -> None:
    """Refuses the first text that does not fit the format."""
    at = texts.first([not fits(name) for name in texts.names])
    if at is not None:
        text = texts.at(at)
        what = quoted(text) if text else "a missing observation"
        raise cannot_hold(format_name, what, where(at), other="csv or --format json")
