"""`tokens` and `tagged`: one sequence a line, separated by white space."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import Batch, Coded, Origins, concatenated
from hmmcli.engine.words import words_of
from hmmcli.errors import UserError, quoted
from hmmcli.formats.readers.options import ReadOptions, flag
from hmmcli.formats.readers.source import Source

_SPACE = re.compile(r"\s")
_USUAL_SEPARATORS = "/_|\\#:"
_PIECE_CHARACTERS = 1 << 23  # a longer block is coded in pieces, which bounds the working memory


def read_tokens(source: Source) -> Iterator[Batch]:
    for first_line, text, _ in source.blocks():
        yield batch_of_lines(source, first_line, *_tokens_and_line_ends(text))


def _tokens_and_line_ends(text: str) -> tuple[Coded, Ints]:
    parts = []
    line_ends = []
    tokens_before = 0
    for words in map(words_of, _pieces(text)):
        parts.append(Coded(words.names, words.codes))
        line_ends.append(tokens_before + words.line_ends)
        tokens_before += len(words.codes)
    return concatenated(parts).composed(), np.concatenate(line_ends)


def _pieces(text: str) -> Iterator[str]:
    """Cut only at white space."""
    start = 0
    while space := _SPACE.search(text, start + _PIECE_CHARACTERS):
        yield text[start : space.start()]
        start = space.start()
    yield text[start:]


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
