"""Decoded sequences as CSV: a wide table as it came, anything else with a row for each token."""

from collections.abc import Iterable, Iterator
from itertools import chain

from hmmcli.data.sequences import Coded, Sheet
from hmmcli.errors import UserError
from hmmcli.formats.writers.delimited import csv_cell, delimited
from hmmcli.formats.writers.joining import each_joined
from hmmcli.inference.paths import Decoding


def _header(result: Decoding) -> str | None:
    if (sheet := result.batch.sheet) is None:
        return None
    return sheet.separator.join(map(csv_cell, sheet.header)) + "\n" if sheet.header else ""


def csv(results: Iterable[Decoding]) -> Iterator[str]:
    rest = iter(results)
    header = _header(first := next(rest))

    def alike(result: Decoding) -> Decoding:
        if _header(result) != header:
            problem = "its columns differ from the first file's, so they cannot share one table"
            raise UserError(problem, "Decode the files one at a time.", result.batch.source)
        return result

    results = map(alike, chain([first], rest))
    if header is None:
        yield from delimited((table for result in results for table in result.by_token()), ",")
    else:
        yield header
        yield from (_wide(result, sheet) for result in results if (sheet := result.batch.sheet))


def _wide(result: Decoding, sheet: Sheet) -> str:
    (names, codes), separator = result.named(), sheet.separator
    paths = iter(
        each_joined(Coded([*map(csv_cell, names)], codes), result.batch.offsets, separator)
    )
    rows = [
        (next(paths) if length else "") + separator * (sheet.width - max(length, 1))
        for length in sheet.lengths
    ]
    if sheet.ids is not None:
        rows = [
            f"{csv_cell(id_)}{separator}{row}" for id_, row in zip(sheet.ids, rows, strict=True)
        ]
    return "\n".join([*rows, ""])
