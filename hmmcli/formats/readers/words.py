"""`tokens` and `tagged`: one sequence a line, separated by white space."""

import re
from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import Batch, Coded, Origins, code
from hmmcli.errors import UserError, quoted
from hmmcli.formats.readers.source import RUN_CHARACTERS, Source

_SPACE = re.compile(r"\s")
_LINE_END = "\0"  # a token that stands for a newline; no file may hold it
_LINE_END_CODE = 0


def read_tokens(source: Source) -> Iterator[Batch]:
    for first_line, text, _ in source.blocks():
        # Coding the whole block, newlines and all, is much quicker than a loop over its lines.
        names, codes = code(_runs_of_tokens(text))
        tokens = Coded(names[1:], codes[codes != _LINE_END_CODE] - 1).composed()
        newlines = np.flatnonzero(codes[1:] == _LINE_END_CODE)
        line_ends = newlines - np.arange(len(newlines))
        yield batch_of_lines(source, first_line, tokens, line_ends)


def _runs_of_tokens(text: str) -> Iterator[list[str]]:
    yield [_LINE_END]  # first, so that it gets `_LINE_END_CODE`
    start = 0
    while start < len(text):
        space = _SPACE.search(text, min(start + RUN_CHARACTERS, len(text) - 1))
        stop = space.end() if space else len(text)
        yield text[start:stop].replace("\n", f" {_LINE_END} ").split()
        start = stop


def batch_of_lines(source: Source, first_line: int, tokens: Coded, line_ends: Ints) -> Batch:
    """A sequence for each line that has tokens. `line_ends` counts those before each newline."""
    bounds = np.concatenate([[0], line_ends])
    offsets = bounds[np.diff(bounds, prepend=-1) > 0]  # a blank line repeats a bound
    origins = Origins(starts=bounds[:-1], lines=first_line + np.arange(len(line_ends)))
    return Batch(source=source.name, channels=[tokens], offsets=offsets, origins=origins)


def read_tagged(source: Source) -> Iterator[Batch]:
    for batch in read_tokens(source):
        pairs = batch.channels[0]
        _check_tagged(batch, may_lack_label=source.options.partly_labelled)
        batch.channels = [pairs.renamed(lambda pair: pair.rpartition("/")[0])]
        if source.options.reads_labels:
            batch.labels = pairs.renamed(lambda pair: pair.rpartition("/")[2])
        yield batch


def _check_tagged(batch: Batch, *, may_lack_label: bool) -> None:
    def is_malformed(pair: str) -> bool:
        token, _, label = pair.rpartition("/")
        return not token or not (label or may_lack_label)

    pairs = batch.channels[0]
    position = pairs.first([is_malformed(pair) for pair in pairs.names])
    if position is None:
        return
    if may_lack_label:
        remedy = "Write each as token/STATE, or as token/_ to leave it free."
    else:
        remedy = (
            "Write each as token/STATE. For one token a line use --input-format columns, "
            "and for words to segment, --input-format segmented."
        )
    problem = f"{quoted(pairs.at(position))} is not a token with a label"
    raise UserError(problem, remedy, batch.where(position))
