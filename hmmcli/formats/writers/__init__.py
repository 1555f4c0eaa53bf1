"""Results as text for programs. Each writer streams, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from hmmcli.data.sequences import Coded
from hmmcli.errors import UserError, quoted

if TYPE_CHECKING:
    from hmmcli.inference.paths import Decoding

# Formats that lay tokens and states out in their own way. Each has a function of its name.
LAYOUTS = {
    **dict.fromkeys(("tokens", "chars", "fasta", "tagged", "words"), "lines"),
    **dict.fromkeys(("columns", "conllu"), "columns"),
    **dict.fromkeys(("bed", "bedgraph"), "tracks"),
    "csv": "sheets",
}


def laid_out(format_name: str, results: Iterable["Decoding"]) -> Iterator[str]:
    return getattr(import_module(f"{__name__}.{LAYOUTS[format_name]}"), format_name)(results)


def cannot_hold(format_name: str, what: str, where: str = "", other: str = "json") -> UserError:
    return UserError(f"{format_name} output cannot hold {what}", f"Use --format {other}.", where)


def is_word(name: str) -> bool:
    return name.split() == [name] and "\0" not in name


def check_held(
    format_name: str, texts: Coded, fits: Callable[[str], bool], where: Callable[[int], str]
) -> None:
    if (at := texts.first([not fits(name) for name in texts.names])) is not None:
        what = quoted(texts.at(at)) if texts.at(at) else "a missing observation"
        raise cannot_hold(format_name, what, where(at), "csv or --format json")
