"""A dictionary's lines: a phrase, and optionally a tab and its type."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple
from unicodedata import normalize

from hmmcli import limits
from hmmcli.errors import UserError, quoted, suggestion
from hmmcli.formats.readers.text import display_name, read_chunks

Phrases = str | os.PathLike[str] | Mapping[str, str | None] | Iterable[str]

_LAST_FIELD = re.compile(r'[ ,;|/]"?([^ ,;|/"]+)[ ,;"]*$')
_SECOND_FIELD = re.compile(r"[^,;\d][,;]")  # a comma may stand in a number
_LAYOUT = "Give a phrase on each line, and optionally a tab and its type."


class Entry(NamedTuple):
    phrase: str  # with single spaces
    type: str  # empty for any


def entries_of(phrases: Phrases, types: Collection[str], *, for_segmenter: bool) -> list[Entry]:
    if isinstance(phrases, str | os.PathLike):
        path = os.fspath(phrases)
        text = "".join(read_chunks(path, "utf-8", encoding_remedy="Save the dictionary as UTF-8."))
        lines: Iterable[str] = text.split("\n")
        place = f"{display_name(path)}:"
    else:
        lines = _lines_of(phrases)
        place = "dictionary entry "
    entries = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            entries.append(_entry(line, types, for_segmenter=for_segmenter))
        except UserError as error:
            problem, remedy, _ = error.for_command
            raise UserError(problem, remedy, f"{place}{number}") from None
    return entries


def _lines_of(phrases: Mapping[str, str | None] | Iterable[str]) -> Iterator[str]:
    for phrase in phrases:
        if not isinstance(phrase, str):
            remedy = "Give a path, a list of strings, or a mapping from phrases to types."
            raise UserError(f"a phrase is of type {type(phrase).__name__}", remedy)
        if isinstance(phrases, Mapping):
            yield f"{phrase}\t{phrases[phrase] or ''}"
        else:
            yield phrase


def _entry(line: str, types: Collection[str], *, for_segmenter: bool) -> Entry:
    phrase, tab, span_type = normalize("NFC", line).partition("\t")
    phrase = _unquoted(" ".join(phrase.split()))
    span_type = _unquoted(span_type.strip())
    if not phrase:
        raise UserError(f"there is no phrase before {quoted(span_type)}", _LAYOUT)
    if len(phrase) > limits.PHRASE_CHARACTERS:
        problem = f"a phrase is longer than {limits.PHRASE_CHARACTERS:,} characters"
        raise UserError(problem, _LAYOUT)
    if span_type:
        _check_type(span_type, types)
    if not tab:
        _refuse_type_without_tab(phrase, types)
    if for_segmenter:
        _check_one_word(phrase, has_tab=bool(tab))
    return Entry(phrase, span_type)


def _unquoted(cell: str) -> str:
    """A spreadsheet puts quotes round some cells, and doubles those within."""
    inside = cell[1:-1]
    if inside and cell[0] == cell[-1] == '"' and '"' not in inside.replace('""', ""):
        return inside.replace('""', '"').strip()
    return cell


def _check_type(span_type: str, types: Collection[str]) -> None:
    if span_type in types:
        return
    if "\t" in span_type:
        raise UserError("the line has more than two columns", _LAYOUT)
    named = [each for each in types if each]
    remedy = suggestion(span_type, named) if named else "Its spans have none: give phrases alone."
    raise UserError(f"the model has no type {quoted(span_type)}", remedy)


def _refuse_type_without_tab(phrase: str, types: Collection[str]) -> None:
    """As a phrase, `Port Ellen,LOC` would never match, and nobody would know why."""
    last = _LAST_FIELD.search(phrase)
    if last and last[1] in types:
        problem = f"{quoted(phrase)} ends with the type {quoted(last[1])}, but has no tab"
        remedy = "Put a tab before the type; or after it, if it is part of the phrase."
        raise UserError(problem, remedy)


def _check_one_word(phrase: str, *, has_tab: bool) -> None:
    if " " in phrase:
        problem = f"{quoted(phrase)} has a space, at which a segmenter always ends a word"
        raise UserError(problem, "Give one word on each line, without counts or tags.")
    if not has_tab and _SECOND_FIELD.search(phrase):
        remedy = "Give the words alone. If this is one word, put a tab after it."
        raise UserError(f"{quoted(phrase)} looks like several columns", remedy)
