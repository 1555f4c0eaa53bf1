"""`chromhmm`: a chromosome's bins, with a column of 0, 1 or 2 (missing) for each mark."""

from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import MISSING, Batch, Coded, Origins
from hmmcli.errors import counted, listed, quoted, suggestion
from hmmcli.formats.readers.options import Source
from hmmcli.formats.readers.remembered import recalled, to_remember

BIN_SIZE = 200
_VALUES = ["0", "1", MISSING]


def read_chromhmm(source: Source) -> Iterator[Batch]:
    heading: list[list[str]] = []  # the cell type and chromosome, then the marks
    parts = []
    for line, text, _ in source.blocks():
        while text and len(heading) < 2:
            first, _, text = text.partition("\n")
            if first := first.strip():
                cells = first.split("\t" if "\t" in first else None)
                heading.append([cell.strip() for cell in cells])
                _check_heading(source, line, heading)
            line += 1
        if text:
            parts.append(_bins(source, line, text, len(heading[1])))
    if not any(len(lines) for _, lines in parts):
        return
    values, lines = (np.concatenate(each) for each in zip(*parts, strict=True))
    (_, chromosome), marks = heading
    options, notes = recalled(source, "chromhmm", lambda _, mark: mark in marks)
    chosen = options.token_column or tuple(marks)
    for mark in chosen:
        if mark not in marks:
            raise source.error(2, f"there is no mark {quoted(mark)}", suggestion(mark, marks))
    yield Batch(
        source.name,
        [Coded(_VALUES, values[:, marks.index(mark)]).select(slice(None)) for mark in chosen],
        np.array([0, len(lines)]),
        Origins(np.arange(len(lines)), lines),
        chosen,
        bin_size=options.bin_size or BIN_SIZE,
        columns=to_remember(options, "chromhmm"),
        names=[chromosome],
        notes=notes,
    )


def _check_heading(source: Source, line: int, heading: list[list[str]]) -> None:
    cells = heading[-1]
    if len(heading) == 1 and len(cells) != 2:
        remedy = "ChromHMM's files start with these two. For other text, give --input-format."
        raise source.error(line, "this is not a cell type and a chromosome", remedy)
    if len(heading) == 2 and (len(set(cells)) < len(cells) or set(cells) <= set("012")):
        problem = f"{listed(cells)} cannot be the names of the marks"
        raise source.error(line, problem, "Give each mark a name of its own on this line.")


def _bins(source: Source, first_line: int, text: str, marks: int) -> tuple[Ints, Ints]:
    """A bin × mark array, and each bin's line."""
    if (values := _grid(text, marks)) is not None:
        return values, first_line + np.arange(len(values))
    rows = {
        at: row for at, line in enumerate(text.split("\n"), first_line) if (row := line.split())
    }
    for at, row in rows.items():
        if len(row) != marks or not {"0", "1", "2"}.issuperset(row):
            problem = f"a bin needs {counted(marks, 'value')} of 0, 1 or 2, not {listed(row)}"
            raise source.error(at, problem, "Binarize the marks with ChromHMM.")
    return np.array([*rows.values()], np.uint8).reshape(-1, marks), np.array([*rows], np.int64)


def _grid(text: str, marks: int) -> Ints | None:
    """The values, if the text is just as ChromHMM writes it."""
    data = np.frombuffer(text.encode(), np.uint8)
    if len(data) % (2 * marks):
        return None
    grid = data.reshape(-1, 2 * marks)
    values, separators = grid[:, ::2] - ord("0"), [ord("\t")] * (marks - 1) + [ord("\n")]
    return values if values.max() <= 2 and (grid[:, 1::2] == separators).all() else None
