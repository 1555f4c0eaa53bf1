"""Decoded sequences with a token on each line: `columns` and `conllu`."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from hmmcli.arrays import ranges
from hmmcli.formats.text import visible
from hmmcli.formats.writers.joining import followed, interleaved
from hmmcli.formats.writers.lines import check_held, is_word
from hmmcli.results.decoding import Decoding
from hmmcli.sequences import SLOT, Batch, Coded, Echo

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


def _written(results: Iterable[Decoding], format_name: str) -> Iterator[str]:
    separator = ""
    for result in results:
        batch, states = result.encoded.batch, result.named(_NO_STATE)
        check_held(format_name, states, _is_cell, batch.where)
        yield separator
        if batch.echo and batch.format == format_name:
            yield _filled_in(batch, batch.echo, states)
            separator = (
                "" if _BLANK_END.search(batch.echo.template[-200:]) else "\n"
            )  # before another file's
            continue
        check_held(format_name, batch.tokens, _is_cell, batch.where)
        yield from (_new_conllu if format_name == "conllu" else _new_columns)(batch, states)
        separator = ""


def _new_columns(batch: Batch, states: Coded) -> Iterator[str]:
    labels = Coded([f"\t{name}" for name in states.names], states.codes)
    return interleaved(batch.tokens, followed(labels, batch.offsets, "\n", "\n\n"))


def _new_conllu(batch: Batch, states: Coded) -> Iterator[str]:
    longest = int(batch.lengths.max())
    numbers = ranges(np.zeros_like(batch.lengths), batch.lengths)
    numbers[batch.offsets[:-1]] = longest + np.arange(len(batch))
    heads = [f"{number + 1}\t" for number in range(longest)]
    heads += [f"# sent_id = {visible(id_)}\n1\t" for id_ in batch.ids]
    tails = Coded([f"\t_\t{name}" + "\t_" * 6 for name in states.names], states.codes)
    return interleaved(
        Coded(heads, numbers), batch.tokens, followed(tails, batch.offsets, "\n", "\n\n")
    )


def columns(results: Iterable[Decoding]) -> Iterator[str]:
    return _written(results, "columns")


def conllu(results: Iterable[Decoding]) -> Iterator[str]:
    return _written(results, "conllu")
