"""`tokens` and `tagged`: one sequence a line, separated by white space."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import Batch, Coded, Origins, code
from hmmcli.errors import UserError, quoted
from hmmcli.formats.readers.options import ReadOptions, flag
from hmmcli.formats.readers.source import RUN_CHARACTERS, Source

_SPACE = re.compile(r"\s")
_USUAL_SEPARATORS = "/_|\\#:"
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
    options = source.options
    for batch in read_tokens(source):
        pairs = batch.channels[0]
        _check_tagged(batch, options)
        batch.channels = [pairs.renamed(lambda pair: options.split_label(pair)[0])]
        if options.reads_labels:
            batch.labels = pairs.renamed(lambda pair: options.split_label(pair)[1])
        yield batch


def _check_tagged(batch: Batch, options: ReadOptions) -> None:
    def is_malformed(pair: str) -> bool:
        token, label = options.split_label(pair)
        return not token or not (label or options.partly_labelled)

    pairs = batch.channels[0]
    position = pairs.first([is_malformed(pair) for pair in pairs.names])
    if position is None:
        return
    problem = f"{quoted(pairs.at(position))} is not a token with a label"
    raise UserError(problem, _tagging_remedy(pairs.names, options), batch.where(position))


def _tagging_remedy(pairs: Sequence[str], options: ReadOptions) -> str:
    for separator in _USUAL_SEPARATORS.replace(options.separator, ""):
        if all(separator in pair[1:-1] for pair in pairs):
            return f"Use {flag('label_separator', separator)} if that stands before each label."
    before_label = f"token{options.separator}"
    if options.partly_labelled:
        return f"Write each as {before_label}STATE, or as {before_label}_ to leave it free."
    return (
        f"Write each as {before_label}STATE. For one token a line use --input-format columns, "
        "and for words to segment, --input-format segmented."
    )
