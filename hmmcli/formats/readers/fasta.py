"""`fasta`: records of letters, each under a `>name` line. Letter case is ignored."""

import re
from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import offsets_of
from hmmcli.data.sequences import Batch, Origins
from hmmcli.formats.readers.characters import Characters, split_characters
from hmmcli.formats.readers.source import Source

_HEADER_OR_COMMENT = re.compile(r"([>;].*)")
_HEADER = re.compile(r"(>.*)")  # several times faster to search for


def read_fasta(source: Source) -> Iterator[Batch]:
    for first_line, text, _ in source.blocks(_before_last_header):
        body, headers = _take_out_headers(source, first_line, text)
        letters = split_characters(body, upper_case=True)
        del text, body  # a chromosome is large, and the batch outlives this step
        yield _batch(source, first_line, letters, headers)


def _before_last_header(text: str) -> int:
    return text.rfind("\n>") + 1


def _take_out_headers(source: Source, first_line: int, text: str) -> tuple[str, dict[int, str]]:
    """The text with headers and `;` comments blanked, and each record's name by its line."""
    pattern = _HEADER_OR_COMMENT if ";" in text else _HEADER
    parts = pattern.split(text)
    bodies = parts[::2]
    names = {}
    line = first_line
    for body_before, header in zip(bodies, parts[1::2], strict=False):
        line += body_before.count("\n")
        start_of_line = body_before[body_before.rfind("\n") + 1 :]
        if start_of_line.strip():
            problem = f"{header[0]} stands inside a sequence"
            raise source.error(line, problem, "Put each header on a line of its own.")
        if header[0] == ">":
            words = header[1:].split(maxsplit=1)
            names[line] = words[0] if words else ""
    return "".join(bodies), names


def _batch(source: Source, first_line: int, letters: Characters, headers: dict[int, str]) -> Batch:
    line_starts = np.concatenate([[0], letters.line_ends])
    origins = Origins(starts=line_starts[:-1], lines=first_line + np.arange(len(letters.line_ends)))
    header_rows = np.fromiter(headers, np.int64, len(headers)) - first_line
    record_bounds = np.append(line_starts[header_rows], line_starts[-1])
    if record_bounds[0] > 0:
        line = int(origins.lines_of(np.array(0)))
        remedy = "Add one, or use --input-format chars."
        raise source.error(line, "a sequence has no >header", remedy)

    lengths = np.diff(record_bounds)
    names = []
    notes = []
    for (line, name), length in zip(headers.items(), lengths.tolist(), strict=True):
        if length:
            names.append(name)
        else:
            notes.append(f"{source.name}:{line}: an empty record was skipped")
    return Batch(
        source=source.name,
        channels=[letters.tokens],
        offsets=offsets_of(lengths[lengths > 0]),
        origins=origins,
        names=names,
        notes=notes,
    )
