"""Decoded sequences with a token on each line: `columns` and `conllu`."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from hmmcli.arrays import spans
from hmmcli.corpus import Batch, Coded, Echo, code
from hmmcli.formats.text import visible
from hmmcli.formats.writers.joining import followed, interleaved
from hmmcli.formats.writers.lines import check_held, is_word
from hmmcli.results.decoding import Decoding

_NO_STATE = "_"
_FIELD = re.compile(r"\S+")


def _is_cell(name: str) -> bool:
    return bool(name) and name == name.strip() and not re.search("[\0\t\n\r]", name)


def _around(line: str, column: int) -> tuple[str, str]:
    """What stands before and after a column, which may be a new last one."""
    if "\t" in line:
        cells = line.strip().split("\t")
        return "".join(f"{cell}\t" for cell in cells[:column]), "".join(
            f"\t{cell}" for cell in cells[column + 1 :]
        )
    fields = list(_FIELD.finditer(line))
    if column >= len(fields):
        return line.rstrip() + ("\t" if len(fields) == 1 else " "), ""
    return line[: fields[column].start()], line[fields[column].end() :]


def _filled_in(batch: Batch, echo: Echo, states: Coded) -> str:
    lines, column = echo.lines.copy(), echo.state_column
    rows = (batch.origins.lines - echo.first_line).tolist()
    if batch.format == "conllu":
        for row, state in zip(rows, states.texts(), strict=True):
            cells = lines[row].split("\t", column + 1)
            cells[column] = state
            lines[row] = "\t".join(cells)
        return "\n".join(lines)
    distinct = code([[lines[row] for row in rows]])
    frames = [_around(line, column) for line in distinct.names]
    if not all(before.endswith("\t") for before, _ in frames):
        check_held("columns", states, is_word, batch.where)
    for row, frame, state in zip(rows, distinct.codes.tolist(), states.texts(), strict=True):
        lines[row] = state.join(frames[frame])
    return "\n".join(lines)


def _written(results: Iterable[Decoding], format_name: str) -> Iterator[str]:
    separator = ""
    for result in results:
        batch, states = result.encoded.batch, result.named(_NO_STATE)
        check_held(format_name, states, _is_cell, batch.where)
        yield separator
        if batch.echo and batch.format == format_name:
            yield _filled_in(batch, batch.echo, states) + "\n"
            separator = "\n" if batch.echo.lines[-1].strip() else ""  # before another file's
            continue
        check_held(format_name, batch.tokens, _is_cell, batch.where)
        yield from (_new_conllu if format_name == "conllu" else _new_columns)(batch, states)
        separator = ""


def _new_columns(batch: Batch, states: Coded) -> Iterator[str]:
    labels = Coded([f"\t{name}" for name in states.names], states.codes)
    return interleaved(batch.tokens, followed(labels, batch.offsets, "\n", "\n\n"))


def _new_conllu(batch: Batch, states: Coded) -> Iterator[str]:
    longest = int(batch.lengths.max())
    numbers = spans(np.zeros_like(batch.lengths), batch.lengths)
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
