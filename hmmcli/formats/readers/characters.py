"""`chars`, `segmented` and `fasta`: every character that is not white space is a token."""

import re
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from hmmcli.alphabets.spans import WORD_STATES
from hmmcli.arrays import Ints, index_type, offsets_of
from hmmcli.data.sequences import UNLABELLED, Batch, Coded, Origins
from hmmcli.formats.readers.options import Source
from hmmcli.formats.readers.words import by_lines

_RUN = 1 << 18
_LONGEST_MEAN_WORD = 8  # characters; raw text has a few spaces too, around Latin words
_HEADER = re.compile(r"(>.*)")  # several times faster to search for
_HEADER_OR_COMMENT = re.compile(r"([>;].*)")


class _Characters(NamedTuple):
    tokens: Coded
    line_ends: Ints  # how many tokens precede each newline
    spaces: Ints  # and each other stretch of white space


def _characters(text: str, upper_case: bool = False) -> _Characters:
    """Works through a table from code points to codes, which grows as characters appear."""
    narrow = text.isascii()
    text = text if narrow else normalize("NFC", text)
    unseen, newline, space = -1, -2, -3
    table = np.full(128 if narrow else 0x110000, unseen, np.int32)
    index: dict[str, int] = {}
    parts, line_ends, spaces, count = [], [], [], 0
    for at in range(0, len(text), _RUN):
        run = text[at : at + _RUN].encode("ascii" if narrow else "utf-32-le")
        points: Ints = np.frombuffer(run, "u1" if narrow else "<u4")
        codes = table.take(points)
        if (new := codes == unseen).any():
            for point in np.flatnonzero(np.bincount(points[new])).tolist():
                char = chr(point).upper() if upper_case else chr(point)
                blank = newline if char == "\n" else space
                table[point] = blank if char.isspace() else index.setdefault(char, len(index))
            codes = table.take(points)
        is_token = codes >= 0
        blanks = np.flatnonzero(~is_token)
        before, ends_line = count + blanks - np.arange(len(blanks)), codes[blanks] == newline
        line_ends.append(before[ends_line])
        spaces.append(before[~ends_line])
        parts.append(codes.astype(index_type(len(index)))[is_token])
        count += len(parts[-1])
    tokens = Coded(list(index), np.concatenate(parts))
    return _Characters(tokens, np.concatenate(line_ends), np.concatenate(spaces))


def read_chars(source: Source) -> Iterator[Batch]:
    for first_line, text, _ in source.blocks():
        found = _characters(text)
        batch = by_lines(source, first_line, found.tokens, found.line_ends)
        batch.spaces = found.spaces
        yield batch


def read_segmented(source: Source) -> Iterator[Batch]:
    for batch in read_chars(source):
        boundaries = np.zeros(len(batch.tokens.codes) + 1, np.uint8)
        boundaries[batch.offsets] = boundaries[batch.spaces] = 1
        # Indexed by whether a word begins here, plus twice whether one ends here.
        states = np.array([WORD_STATES.index(name) for name in "MBES"], np.uint8)
        labels = states[boundaries[:-1] + 2 * boundaries[1:]]
        if source.options.partly_labelled:
            words = np.add.reduceat(boundaries[:-1], batch.offsets[:-1], dtype=np.int64)
            is_raw = (words == 1) | (batch.lengths > _LONGEST_MEAN_WORD * words)
            labels[is_raw.repeat(batch.lengths)] = len(WORD_STATES)
        batch.labels = Coded([*WORD_STATES, UNLABELLED], labels).select(slice(None))
        batch.spaces = None  # or decoding would be told where the words end
        yield batch


def _last_record(chunk: str) -> int:
    return chunk.rfind("\n>") + 1


def read_fasta(source: Source) -> Iterator[Batch]:
    for first_line, text, _ in source.blocks(_last_record):
        body, headers = _without_headers(source, first_line, text)
        tokens, line_ends, _ = _characters(body, upper_case=True)
        del text, body  # a chromosome is large, and the batch outlives this step
        line_starts = np.concatenate([[0], line_ends])
        origins = Origins(line_starts[:-1], first_line + np.arange(len(line_ends)))
        bounds = line_starts[[*headers, -1]]
        if bounds[0]:
            line, problem = int(origins.lines_of(np.array(0))), "a sequence has no >header"
            raise source.error(line, problem, "Add one, or use --input-format chars.")
        lengths = np.diff(bounds)
        batch = Batch(source.name, [tokens], offsets_of(lengths[lengths > 0]), origins)
        batch.names = list(compress(headers.values(), lengths.tolist()))
        for row in compress(headers, (lengths == 0).tolist()):
            batch.notes.append(f"{source.name}:{first_line + row}: an empty record was skipped")
        yield batch


def _without_headers(source: Source, first_line: int, text: str) -> tuple[str, dict[int, str]]:
    """The text with headers and `;` comments blanked, and each record's name by its row."""
    parts = (_HEADER_OR_COMMENT if ";" in text else _HEADER).split(text)
    names, row = {}, 0
    for body, header in zip(parts[::2], parts[1::2], strict=False):
        row += body.count("\n")
        if body[body.rfind("\n") + 1 :].strip():
            problem = f"{header[0]} stands inside a sequence"
            raise source.error(first_line + row, problem, "Put each header on a line of its own.")
        if header[0] == ">":
            names[row] = (header[1:].split(None, 1) or [""])[0]
    return "".join(parts[::2]), names
