"""`tokens` and `tagged`: one sequence a line, separated by white space."""

import re
from collections.abc import Iterator

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import Batch, Coded, Origins, code
from hmmcli.errors import UserError, quoted
from hmmcli.formats.readers.options import Source

_RUN = 1 << 16
_SPACE = re.compile(r"\s")
_LINE_END = "\0"  # no file may hold it


def by_lines(source: Source, first_line: int, tokens: Coded, line_ends: Ints) -> Batch:
    """A batch with a sequence for each line that has tokens, given the tokens up to each end."""
    bounds = np.concatenate([[0], line_ends])
    offsets = bounds[np.diff(bounds, prepend=-1) > 0]
    origins = Origins(bounds[:-1], first_line + np.arange(len(line_ends)))
    return Batch(source.name, [tokens], offsets, origins)


def _runs(text: str) -> Iterator[list[str]]:
    yield [_LINE_END]  # so that its code is 0
    at = 0
    while at < len(text) and (space := _SPACE.search(text, min(at + _RUN, len(text) - 1))):
        yield text[at : space.end()].replace("\n", f" {_LINE_END} ").split()
        at = space.end()


def read_tokens(source: Source) -> Iterator[Batch]:
    for first_line, text, _ in source.blocks():
        names, codes = code(_runs(text))
        ends = np.flatnonzero(codes[1:] == 0)
        tokens = Coded(names[1:], codes[codes != 0] - 1).composed()
        yield by_lines(source, first_line, tokens, ends - np.arange(len(ends)))


def read_tagged(source: Source) -> Iterator[Batch]:
    parts = 2 if source.options.partly_labelled else 3  # of token, slash and label, those needed
    for batch in read_tokens(source):
        (pairs,) = batch.channels
        position = pairs.first([not all(name.rpartition("/")[:parts]) for name in pairs.names])
        if position is not None:
            remedy = (
                "Write each as token/STATE. For one token a line use --input-format columns, "
                "and for words to segment, --input-format segmented."
            )
            if source.options.partly_labelled:
                remedy = "Write each as token/STATE, or as token/_ to leave it free."
            problem = f"{quoted(pairs.at(position))} is not a token with a label"
            raise UserError(problem, remedy, batch.where(position))
        batch.channels = [pairs.renamed(lambda name: name.rpartition("/")[0])]
        if source.options.reads_labels:
            batch.labels = pairs.renamed(lambda name: name.rpartition("/")[2])
        yield batch
