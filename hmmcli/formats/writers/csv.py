"""Decoded sequences as CSV: a wide table as it came, anything else with a row for each token."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from hmmcli.arrays import ranges
from hmmcli.errors import UserError
from hmmcli.formats.writers.joining import each_joined, interleaved
from hmmcli.results.decoding import Decoding
from hmmcli.sequences import Batch, Coded, Sheet

_LONG_HEADER = "id,position,token,state\n"
_SPECIAL = re.compile(r'[,;\t"\n\r]')


def _cell(text: str) -> str:
    text = text.replace("\0", "\\x00")
    return '"' + text.replace('"', '""') + '"' if _SPECIAL.search(text) else text


def csv(results: Iterable[Decoding]) -> Iterator[str]:
    written = None
    for result in results:
        batch, sheet = result.encoded.batch, result.encoded.batch.sheet
        header = _LONG_HEADER
        if sheet:
            header = sheet.separator.join(map(_cell, sheet.header)) + "\n" if sheet.header else ""
        if written is None:
            yield (written := header)
        elif header != written:
            problem = "its columns differ from the first file's, so they cannot share one table"
            raise UserError(problem, "Decode the files one at a time.", batch.source)
        states = result.named()
        states = Coded([*map(_cell, states.names)], states.codes)
        yield from _wide(batch, sheet, states) if sheet else _long(batch, states)


def _wide(batch: Batch, sheet: Sheet, states: Coded) -> Iterator[str]:
    separator, paths = sheet.separator, iter(each_joined(states, batch.offsets, sheet.separator))
    rows = [
        (next(paths) if length else "") + separator * (sheet.width - max(length, 1))
        for length in sheet.lengths
    ]
    if sheet.ids is not None:
        rows = [f"{_cell(id_)}{separator}{row}" for id_, row in zip(sheet.ids, rows, strict=True)]
    yield "\n".join([*rows, ""])


def _long(batch: Batch, states: Coded) -> Iterator[str]:
    return interleaved(
        Coded([*map(_cell, batch.ids)], np.repeat(np.arange(len(batch)), batch.lengths)),
        Coded(
            [f",{position + 1}," for position in range(batch.lengths.max())],
            ranges(np.zeros_like(batch.lengths), batch.lengths),
        ),
        Coded([f"{_cell(name)}," for name in batch.tokens.names], batch.tokens.codes),
        Coded([f"{name}\n" for name in states.names], states.codes),
    )
