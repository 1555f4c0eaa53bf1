"""Decoded sequences with a token on each line: `columns` and `conllu`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from unicodedata import normalize

import numpy as np

from hmmcli.arrays import ranges
from hmmcli.data.sequences import SLOT, Batch, Coded, Echo
from hmmcli.formats.text import visible
from hmmcli.formats.writers import check_held, is_word
from hmmcli.formats.writers.joining import each_joined, followed, interleaved
from hmmcli.inference.paths import Decoding

_NO_STATE = "_"
_BLANK_END = re.compile(r"\n\s*\n$")


def _is_cell(name: str) -> bool:
    return bool(name) and name == name.strip() and not re.search("[\0\t\n\r]", name)


def _filled_in(batch: Batch, echo: Echo, states: Coded) -> str:
    if not echo.tabbed:
        check_held("columns", states, is_word, batch.where)
    parts = [""] * (2 * len(states.codes) + 1)
    parts[::2], parts[1::2] = echo.template.split(SLOT), states.texts()
    return "".join(parts)


def _is_form(name: str) -> bool:
    return _is_cell(name) and not re.search(r"\s\s", name)


def _written(results: Iterable[Decoding], format_name: str) -> Iterator[str]:
    separator, ids = "", Counter[str]()
    for result in results:
        batch, states = result.batch, result.named(_NO_STATE)
        check_held(
            format_name, states, is_word if format_name == "conllu" else _is_cell, batch.where
        )
        yield separator
        separator = ""
        if batch.echo and batch.format == format_name:
            yield _filled_in(batch, batch.echo, states)
            # Another file's sequences must start after a blank line.
            separator = "" if _BLANK_END.search(batch.echo.template[-200:]) else "\n"
        elif format_name == "conllu":
            yield from _new_conllu(result, states, ids)
        else:
            yield from _new_columns(batch, states)


def _new_columns(batch: Batch, states: Coded) -> Iterator[str]:
    for channel in batch.channels:
        check_held("columns", channel, _is_cell, batch.where)
    cells = [Coded([f"{name}\t" for name in names], codes) for names, codes in batch.channels]
    return interleaved(*cells, followed(states, batch.offsets, "\n", "\n\n"))


def _new_conllu(result: Decoding, states: Coded, used: Counter[str]) -> Iterator[str]:
    batch, model = result.batch, result.encoded.model
    forms, longest = batch.channels[0].renamed(lambda name: name or "_"), int(batch.lengths.max())
    check_held("conllu", forms, _is_form, batch.where)
    numbers = ranges(np.zeros_like(batch.lengths), batch.lengths)
    numbers[batch.offsets[:-1]] = longest + np.arange(len(batch))
    heads = [f"{number + 1}\t" for number in range(longest)]
    for id_, text in zip(batch.ids, each_joined(forms, batch.offsets, " "), strict=True):
        heads.append(f"# sent_id = {_sentence_id(id_, used)}\n# text = {text}\n1\t")
    is_xpos = [name.upper() for name in model.columns.get("state_column", ())] == ["XPOS"]
    tails = [
        "\t_" * (1 + is_xpos) + f"\t{name}" + "\t_" * (6 - is_xpos)
        for name in states.composed().names
    ]
    return interleaved(
        Coded(heads, numbers),
        forms,
        followed(Coded(tails, states.composed().codes), batch.offsets, "\n", "\n\n"),
    )


def _sentence_id(id_: str, used: Counter[str]) -> str:
    """CoNLL-U wants them unique, without spaces, and keeps the slash for parallel treebanks."""
    name = stem = re.sub(r"[\s/]", "_", visible(normalize("NFC", id_)))
    while used[name]:
        used[stem] += 1
        name = f"{stem}-{used[stem]}"
    used[name] += 1
    return name


def columns(results: Iterable[Decoding]) -> Iterator[str]:
    return _written(results, "columns")


def conllu(results: Iterable[Decoding]) -> Iterator[str]:
    return _written(results, "conllu")
