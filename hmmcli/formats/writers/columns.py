"""Decoded sequences with a token on each line: `columns` and `conllu`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from unicodedata import normalize

import numpy as np

from hmmcli.arrays import ranges
from hmmcli.data.sequences import SLOT, Batch, Coded, Echo
from hmmcli.formats.writers import NO_STATE, check_held, is_word
from hmmcli.formats.writers.joining import each_joined, followed, interleaved
from hmmcli.inference.paths import Decoding
from hmmcli.text import visible

_BLANK_END = re.compile(r"\n\s*\n$")
_END_SEARCHED = 200  # characters
_EMPTY_FIELD = "_"  # in CoNLL-U


def columns(results: Iterable[Decoding]) -> Iterator[str]:
    return _written(results, "columns")


def conllu(results: Iterable[Decoding]) -> Iterator[str]:
    return _written(results, "conllu")


def _written(results: Iterable[Decoding], format_name: str) -> Iterator[str]:
    """Input in the same format is given back with its states filled in."""
    fits = is_word if format_name == "conllu" else _is_cell
    used_ids = Counter[str]()
    owes_blank_line = False  # another file's sequences must start after one
    for result in results:
        batch = result.batch
        states = result.named(NO_STATE)
        check_held(format_name, states, fits, batch.where)
        if owes_blank_line:
            yield "\n"
            owes_blank_line = False
        if batch.echo and batch.format == format_name:
            yield _filled_in(batch, batch.echo, states)
            owes_blank_line = not _BLANK_END.search(batch.echo.template[-_END_SEARCHED:])
        elif format_name == "conllu":
            yield from _new_conllu(result, states, used_ids)
        else:
            yield from _new_columns(batch, states)


def _is_cell(name: str) -> bool:
    return bool(name) and name == name.strip() and not re.search("[\0\t\n\r]", name)


def _is_form(name: str) -> bool:
    return _is_cell(name) and not re.search(r"\s\s", name)


def _filled_in(batch: Batch, echo: Echo, states: Coded) -> str:
    if not echo.tabbed:
        check_held("columns", states, is_word, batch.where)
    parts = [""] * (2 * len(states.codes) + 1)
    parts[::2] = echo.template.split(SLOT)
    parts[1::2] = states.texts()
    return "".join(parts)


def _ending_lines(last_cells: Coded, batch: Batch) -> Coded:
    """With a blank line after each sequence."""
    return followed(last_cells, batch.offsets, between="\n", after="\n\n")


def _new_columns(batch: Batch, states: Coded) -> Iterator[str]:
    for channel in batch.channels:
        check_held("columns", channel, _is_cell, batch.where)
    cells = [Coded([f"{name}\t" for name in names], codes) for names, codes in batch.channels]
    return interleaved(*cells, _ending_lines(states, batch))


def _new_conllu(result: Decoding, states: Coded, used_ids: Counter[str]) -> Iterator[str]:
    batch = result.batch
    forms = batch.channels[0].renamed(lambda name: name or _EMPTY_FIELD)
    check_held("conllu", forms, _is_form, batch.where)
    state_column = result.encoded.model.columns.get("state_column", ())
    is_xpos = [name.upper() for name in state_column] == ["XPOS"]
    tags = states.composed()
    tails = Coded([_after_form(tag, is_xpos=is_xpos) for tag in tags.names], tags.codes)
    return interleaved(_before_forms(batch, forms, used_ids), forms, _ending_lines(tails, batch))


def _before_forms(batch: Batch, forms: Coded, used_ids: Counter[str]) -> Coded:
    """Each word's number. The first word of a sentence has the sentence's comments before that."""
    longest = int(batch.lengths.max())
    texts = [f"{number}\t" for number in range(1, longest + 1)]
    for id_, sentence in zip(batch.ids, each_joined(forms, batch.offsets, " "), strict=True):
        texts.append(f"# sent_id = {_sentence_id(id_, used_ids)}\n# text = {sentence}\n1\t")
    codes = ranges(np.zeros_like(batch.lengths), batch.lengths)
    codes[batch.offsets[:-1]] = longest + np.arange(len(batch))
    return Coded(texts, codes)


def _after_form(tag: str, *, is_xpos: bool) -> str:
    names = "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"
    fields = dict.fromkeys(names, _EMPTY_FIELD)
    fields["XPOS" if is_xpos else "UPOS"] = tag
    return "\t" + "\t".join(fields.values())


def _sentence_id(id_: str, used: Counter[str]) -> str:
    """CoNLL-U wants them unique, without spaces, and keeps the slash for parallel treebanks."""
    name = stem = re.sub(r"[\s/]", "_", visible(normalize("NFC", id_)))
    while used[name]:
        used[stem] += 1
        name = f"{stem}-{used[stem]}"
    used[name] += 1
    return name
