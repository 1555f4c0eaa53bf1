"""`--id-column`: which sequence each row of a long table belongs to."""

from itertools import pairwise

import numpy as np

from hmmcli.arrays import Flags, Ints, look_up
from hmmcli.data.sequences import EITHER, MISSING, Coded, code
from hmmcli.errors import quoted
from hmmcli.formats.readers.cells import check_filled
from hmmcli.formats.readers.source import Source


def continued_ids(parts: list[Coded]) -> list[Coded]:
    """With empty cells filled from above, if each id is written only on its first row.

    Otherwise an empty cell is more likely a lost id, and stays empty.
    """
    if not any(MISSING in part.names for part in parts):
        return parts
    written = [_is_written(part) for part in parts]
    # A new value in one column starts a new id, which cannot borrow from the last in the next.
    borrows = any((outer & ~inner).any() for outer, inner in pairwise(written))
    if borrows or not written[0][0]:
        return parts
    rows = np.arange(len(written[0]))
    filled = [
        part.select(np.maximum.accumulate(np.where(is_written, rows, 0)))
        for part, is_written in zip(parts, written, strict=True)
    ]
    first_rows, _ = _distinct_rows(filled)
    is_each_written_once = len(first_rows) == written[-1].sum()
    return filled if is_each_written_once else parts


def _is_written(part: Coded) -> Flags:
    return look_up(np.array([name != MISSING for name in part.names]), part.codes)


def joined_ids(source: Source, parts: list[Coded], lines: Ints) -> Coded:
    """Each row's id, numbered in order of first appearance."""
    for part in parts:
        check_filled(source, part, lines, "id")
    if len(parts) == 1:
        return parts[0]
    first_rows, id_of_row = _distinct_rows(parts)
    cells = [part.select(first_rows).texts() for part in parts]
    names = code([[EITHER.join(row) for row in zip(*cells, strict=True)]])
    if len(names.names) < len(first_rows):
        clash = int(np.argmax(names.codes != np.arange(len(first_rows))))
        problem = f"two different ids would both be {quoted(names.at(clash))}"
        raise source.error(lines[first_rows[clash]], problem, f"Take {EITHER} out of their cells.")
    return Coded(names.names, look_up(names.codes, id_of_row))


def _distinct_rows(parts: list[Coded]) -> tuple[Ints, Ints]:
    """The rows where each combination of cells first appears, and which of them each row has."""
    combination = np.zeros(len(parts[0].codes), np.int64)
    for part in parts:
        keys = combination * len(part.names) + part.codes
        _, first_rows, combination = np.unique(keys, return_index=True, return_inverse=True)
    place_in_file = np.argsort(np.argsort(first_rows))
    return np.sort(first_rows), place_in_file[combination]
