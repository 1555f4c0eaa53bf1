"""`chromhmm`: a chromosome's bins, with a column of 0, 1 or 2 (missing) for each mark."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import MISSING, Batch, Coded, Origins
from hmmcli.errors import UserError, counted, listed, quoted, suggestion
from hmmcli.formats.readers.remembered import recall_columns, to_remember
from hmmcli.formats.readers.source import Source

BIN_SIZE = 200  # bases; ChromHMM's default
_DIGITS = frozenset("012")
_TOKEN_OF_DIGIT = ["0", "1", MISSING]
_HEADING_LINES = 2  # the cell type and the chromosome, then the marks


class _Bins(NamedTuple):
    values: Ints  # bin × mark
    lines: Ints


def read_chromhmm(source: Source) -> Iterator[Batch]:
    heading, parts = _parse(source)
    if not any(len(part.lines) for part in parts):
        return
    values = np.concatenate([part.values for part in parts])
    lines = np.concatenate([part.lines for part in parts])
    _cell_type, chromosome = heading[0]
    marks = heading[1]

    options, notes = recall_columns(source, "chromhmm", lambda _option, mark: mark in marks)
    chosen_marks = options.token_column or tuple(marks)
    if len(marks) < len(options.channel_names):
        problem = f"the model needs the marks {listed(options.channel_names)}"
        raise source.error(_HEADING_LINES, problem, "Add each that is absent, as a column of 2s.")
    channels = []
    for mark in chosen_marks:
        if mark not in marks:
            problem = f"there is no mark {quoted(mark)}"
            raise source.error(_HEADING_LINES, problem, suggestion(mark, marks))
        channels.append(Coded(_TOKEN_OF_DIGIT, values[:, marks.index(mark)]).compacted())
    bin_size = options.bin_size or _remembered_bin_size(source)
    remembered = to_remember(options, "chromhmm")
    if bin_size is not None:
        remembered |= {"format": ("chromhmm",), "bin_size": (str(bin_size),)}
    yield Batch(
        source=source.name,
        channels=channels,
        offsets=np.array([0, len(lines)]),
        origins=Origins(starts=np.arange(len(lines)), lines=lines),
        channel_names=chosen_marks,
        bin_size=bin_size or BIN_SIZE,
        columns=remembered,
        names=[chromosome],
        notes=notes,
    )


def _remembered_bin_size(source: Source) -> int | None:
    """The --bin-size of training, on which the coordinates of a track depend."""
    if "bin_size" not in source.options.remembered:
        return None
    text = " ".join(source.options.remembered["bin_size"])
    if not re.fullmatch("[1-9][0-9]{0,9}", text):
        problem = f"the model's bin_size cannot be {quoted(text)}"
        raise UserError(problem, "Correct it under `columns`, or give --bin-size.")
    return int(text)


def _parse(source: Source) -> tuple[list[list[str]], list[_Bins]]:
    """The cells of the heading's lines, and the bins of each block under them."""
    heading: list[list[str]] = []
    parts = []
    for number, text, _ in source.blocks():
        while text and len(heading) < _HEADING_LINES:
            line, _, text = text.partition("\n")
            if line := line.strip():
                heading.append(
                    [cell.strip() for cell in line.split("\t" if "\t" in line else None)]
                )
                _check_heading(source, number, heading)
            number += 1
        if text:
            parts.append(_bins(source, number, text, mark_count=len(heading[1])))
    return heading, parts


def _check_heading(source: Source, line: int, heading: list[list[str]]) -> None:
    """Checks the line that was added last."""
    cells = heading[-1]
    if len(heading) == 1:
        if len(cells) != 2:
            remedy = "ChromHMM's files start with these two. For other text, give --input-format."
            raise source.error(line, "this is not a cell type and a chromosome", remedy)
    elif len(set(cells)) < len(cells) or _DIGITS.issuperset(cells):
        problem = f"{listed(cells)} cannot be the names of the marks"
        raise source.error(line, problem, "Give each mark a name of its own on this line.")


def _bins(source: Source, first_line: int, text: str, *, mark_count: int) -> _Bins:
    values = _values_if_regular(text, mark_count)
    if values is not None:
        return _Bins(values, first_line + np.arange(len(values)))
    rows = []
    lines = []
    for number, line in enumerate(text.split("\n"), first_line):
        row = line.split()
        if not row:
            continue
        if len(row) != mark_count or not _DIGITS.issuperset(row):
            problem = f"a bin needs {counted(mark_count, 'value')} of 0, 1 or 2, not {listed(row)}"
            raise source.error(number, problem, "Binarize the marks with ChromHMM.")
        rows.append(row)
        lines.append(number)
    return _Bins(np.array(rows, np.uint8).reshape(-1, mark_count), np.array(lines, np.int64))


def _values_if_regular(text: str, mark_count: int) -> Ints | None:
    """ChromHMM writes a digit and a separator for each mark, so its bytes form a grid."""
    data = np.frombuffer(text.encode(), np.uint8)
    line_length = 2 * mark_count
    if len(data) % line_length:
        return None
    grid = data.reshape(-1, line_length)
    values = grid[:, ::2] - ord("0")
    separators = [ord("\t")] * (mark_count - 1) + [ord("\n")]
    if values.max() < len(_DIGITS) and (grid[:, 1::2] == separators).all():
        return values
    return None
