"""Decoded sequences as CSV: a wide table as it came, anything else with a row for each token."""

from collections.abc import Iterable, Iterator
from itertools import chain

from hmmcli.data.sequences import Coded, Sheet
from hmmcli.errors import UserError
from hmmcli.formats.writers.delimited import csv_cell, delimited
from hmmcli.formats.writers.joining import each_joined
from hmmcli.inference.paths import Decoding


def csv(results: Iterable[Decoding]) -> Iterator[str]:
    rest = iter(results)
    first = next(rest)
    header = _header(first)
    results = _with_header(header, chain([first], rest))
    if header is None:
        tables = (table for result in results for table in result.by_token())
        yield from delimited(tables, ",")
        return
    yield header
    for result in results:
        assert result.batch.sheet is not None
        yield _wide(result, result.batch.sheet)


def _header(result: Decoding) -> str | None:
    """None unless the input was a wide table, and empty if that had no header."""
    sheet = result.batch.sheet
    if sheet is None:
        return None
    if not sheet.header:
        return ""
    return sheet.separator.join(map(csv_cell, sheet.header)) + "\n"


def _with_header(header: str | None, results: Iterable[Decoding]) -> Iterator[Decoding]:
    """Refuses a result that has another."""
    for result in results:
        if _header(result) != header:
            problem = "its columns differ from the first file's, so they cannot share one table"
            raise UserError(problem, "Decode the files one at a time.", result.batch.source)
        yield result


def _wide(result: Decoding, sheet: Sheet) -> str:
    separator = sheet.separator
    states = result.named()
    cells = Coded([csv_cell(name) for name in states.names], states.codes)
    paths = iter(each_joined(cells, result.batch.offsets, separator))
    rows = []
    for length in sheet.lengths:
        if length:
            rows.append(next(paths) + separator * (sheet.width - length))
        else:  # an empty row was no sequence
            rows.append(separator * (sheet.width - 1))
    if sheet.ids is not None:
        rows = [
            f"{csv_cell(id_)}{separator}{row}" for id_, row in zip(sheet.ids, rows, strict=True)
        ]
    return "\n".join([*rows, ""])
