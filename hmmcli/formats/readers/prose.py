"""`text`: prose, with a sequence for each sentence."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from hmmcli.alphabets.prose import Tokenizer, only_closes, sentence_ends
from hmmcli.data.sequences import INLINE, Batch, Origins, code
from hmmcli.errors import UserError
from hmmcli.formats.readers.options import InputFormat
from hmmcli.formats.readers.source import Source, runs_of_lines

# Beside white space, a zero-width space and a byte-order mark separate pieces.
_PIECE = re.compile(r"[^\s\u200b\ufeff]+")
_CACHED_PIECES = 1 << 16


def read_text(source: Source) -> Iterator[Batch]:
    _check_model(source)
    sentences = _Sentences(source)
    offset = 0
    for number, text, _ in source.blocks():
        for run in runs_of_lines(text):
            for line in run:
                sentences.add_line(line, number, offset)
                number += 1
                if source.name == INLINE:  # each -s is a text of its own
                    sentences.end()
                else:
                    offset += len(line) + 1
        yield sentences.take_finished()
    sentences.end()
    yield sentences.take_finished()


def _check_model(source: Source) -> None:
    options = source.options
    if not options.has_model:
        problem = "text input is split as a model's words suggest, and there is no model"
        remedy = (
            "Give a model of words, or put spaces between tokens and use --input-format tokens."
        )
    elif options.plain_format is InputFormat.CHARS:
        problem = "text input is for a model of words, and this one reads characters"
        remedy = "Use --input-format chars."
    elif options.channel_names:
        problem = "text input has only words, and the model has several channels"
        remedy = "Train a model on the words alone."
    else:
        return
    raise UserError(problem, remedy, source.name)


class _Sentences:
    """Gathers tokens line by line, and keeps those of a sentence until it has ended."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._tokenizer = Tokenizer(source.options.symbols)
        self._cut = lru_cache(_CACHED_PIECES)(self._tokens_and_ends)
        self._tokens: list[str] = []
        self._starts: list[int] = []  # the offset of each token
        self._lines: list[int] = []  # and its line
        self._bounds = [0]  # the number of tokens before each sentence
        self._taken = 0  # sentences

    def _tokens_and_ends(self, piece: str) -> tuple[list[str], list[int]]:
        tokens = self._tokenizer.tokens(piece)
        return tokens, sentence_ends(tokens)

    def add_line(self, line: str, number: int, offset: int) -> None:
        """No later line can undo an end, so a pipe is answered without waiting for one."""
        before_line = len(self._tokens)
        for match in _PIECE.finditer(line):
            piece = match[0]
            follows_end = before_line < len(self._tokens) == self._bounds[-1]
            is_closing = follows_end and only_closes(piece)
            if is_closing or (follows_end and piece[0].islower()):
                self._bounds.pop()
            self._add_piece(piece, offset + match.start())
            if is_closing:
                self.end()
        self._lines += [number] * (len(self._tokens) - before_line)
        if len(self._tokens) == before_line:
            self.end()

    def _add_piece(self, piece: str, start: int) -> None:
        tokens, ends = self._cut(piece)
        for end in ends:
            self._bounds.append(len(self._tokens) + end)
        self._tokens += tokens
        for token in tokens:
            self._starts.append(start)
            start += len(token)

    def end(self) -> None:
        if len(self._tokens) > self._bounds[-1]:
            self._bounds.append(len(self._tokens))

    def take_finished(self) -> Batch:
        """The sentences that have ended, if any."""
        source = self._source
        count = self._bounds[-1]
        tokens = self._tokens[:count]
        starts = np.array(self._starts[:count], np.int64)
        lengths = np.fromiter(map(len, tokens), np.int64)
        numbers = range(self._taken + 1, self._taken + len(self._bounds))
        prefix = f"{source.name}:" if source.options.among_several else ""
        prefix = prefix.encode(errors="backslashreplace").decode()  # a path may be any bytes
        batch = Batch(
            source=source.name,
            channels=[code([tokens]).composed()],
            offsets=np.array(self._bounds),
            origins=Origins(starts=np.arange(count), lines=np.array(self._lines[:count])),
            names=[f"{prefix}{number}" for number in numbers],
            extents=np.column_stack([starts, starts + lengths]),
        )
        del self._tokens[:count], self._starts[:count], self._lines[:count]
        self._bounds = [0]
        self._taken += len(batch)
        if self._tokens:
            source.check_size(self._starts[-1] - self._starts[0], self._lines[0])
        return batch
