"""`chars` and `segmented`: every character that is not white space is a token.

In `chars`, so is a space that is listed as a symbol.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from hmmcli.alphabets.spans import WORD_STATES
from hmmcli.arrays import Flags, Ints, index_type
from hmmcli.data.sequences import UNLABELLED, Batch, Coded
from hmmcli.errors import quoted
from hmmcli.formats.readers.source import Source
from hmmcli.formats.readers.words import batch_of_lines

_RUN_CHARACTERS = 1 << 18  # coded at a time, so that the temporary arrays stay small
_LONGEST_MEAN_WORD = 8  # characters; raw text has a few spaces too, around Latin words
_BLANK_LINE = re.compile(r"(?m)^[^\S\n]+$")
_TAGGED_WORD = re.compile(r".+/[A-Za-z]+")
_LOOKED_AT = 20_000  # characters
_ASCII_POINTS = 128
_UNICODE_POINTS = 0x110000
# What a code point maps to, if not to a token's code.
_UNSEEN = -1
_NEWLINE = -2
_SPACE = -3


class Characters(NamedTuple):
    tokens: Coded
    line_ends: Ints  # how many tokens precede each newline
    spaces: Ints  # and each other white-space character


class _CharacterCoder:
    """Numbers characters through an array indexed by code point, filled in as they appear."""

    def __init__(self, *, is_ascii: bool, upper_case: bool, keeps_spaces: bool) -> None:
        self.code_of_name: dict[str, int] = {}
        self._is_ascii = is_ascii
        self._upper_case = upper_case
        self._keeps_spaces = keeps_spaces
        size = _ASCII_POINTS if is_ascii else _UNICODE_POINTS
        self._code_of_point = np.full(size, _UNSEEN, np.int32)

    def codes(self, text: str) -> Ints:
        points: Ints
        if self._is_ascii:
            points = np.frombuffer(text.encode("ascii"), "u1")
        else:
            points = np.frombuffer(text.encode("utf-32-le"), "<u4")
        codes = self._code_of_point.take(points)
        is_new = codes == _UNSEEN
        if not is_new.any():
            return codes
        for point in np.flatnonzero(np.bincount(points[is_new])).tolist():
            self._code_of_point[point] = self._new_code(chr(point))
        return self._code_of_point.take(points)

    def _new_code(self, char: str) -> int:
        if char == "\n":
            return _NEWLINE
        if char.isspace() and not (self._keeps_spaces and char == " "):
            return _SPACE
        name = char.upper() if self._upper_case else char
        return self.code_of_name.setdefault(name, len(self.code_of_name))


def split_characters(
    text: str, *, upper_case: bool = False, keeps_spaces: bool = False
) -> Characters:
    is_ascii = text.isascii()
    if not is_ascii:
        text = normalize("NFC", text)
    coder = _CharacterCoder(is_ascii=is_ascii, upper_case=upper_case, keeps_spaces=keeps_spaces)
    token_runs = []
    line_ends = []
    spaces = []
    token_count = 0
    for start in range(0, len(text), _RUN_CHARACTERS):
        codes = coder.codes(text[start : start + _RUN_CHARACTERS])
        is_token = codes >= 0
        blanks = np.flatnonzero(~is_token)
        tokens_before = token_count + blanks - np.arange(len(blanks))
        is_newline = codes[blanks] == _NEWLINE
        line_ends.append(tokens_before[is_newline])
        spaces.append(tokens_before[~is_newline])
        token_runs.append(codes.astype(index_type(len(coder.code_of_name)))[is_token])
        token_count += len(token_runs[-1])
    tokens = Coded(list(coder.code_of_name), np.concatenate(token_runs))
    return Characters(tokens, np.concatenate(line_ends), np.concatenate(spaces))


def read_chars(source: Source) -> Iterator[Batch]:
    keeps_spaces = " " in source.options.symbols
    for first_line, text, _ in source.blocks():
        yield _batch_of_characters(source, first_line, text, keeps_spaces=keeps_spaces)


def _batch_of_characters(
    source: Source, first_line: int, text: str, *, keeps_spaces: bool
) -> Batch:
    if keeps_spaces:
        text = _BLANK_LINE.sub("", text)
    characters = split_characters(text, keeps_spaces=keeps_spaces)
    batch = batch_of_lines(source, first_line, characters.tokens, characters.line_ends)
    batch.spaces = characters.spaces
    return batch


def read_segmented(source: Source) -> Iterator[Batch]:
    """Characters, each labelled with its place in a word."""
    names = [*WORD_STATES, UNLABELLED]
    # Indexed by whether a word begins here, plus twice whether one ends here.
    label_of_place = np.array([names.index(name) for name in "MBES"], np.uint8)
    for number, (first_line, text, _) in enumerate(source.blocks()):
        if number == 0:
            _refuse_tags(source, first_line, text)
        batch = _batch_of_characters(source, first_line, text, keeps_spaces=False)
        boundaries = np.zeros(len(batch.tokens.codes) + 1, np.uint8)
        boundaries[batch.offsets] = 1
        boundaries[batch.spaces] = 1
        begins_word = boundaries[:-1]
        ends_word = boundaries[1:]
        labels = label_of_place[begins_word + 2 * ends_word]
        if source.options.partly_labelled:
            is_raw = _is_unsegmented(batch, begins_word)
            labels[is_raw.repeat(batch.lengths)] = names.index(UNLABELLED)
        batch.labels = Coded(names, labels).compacted()
        batch.spaces = None  # or decoding would be told where the words end
        yield batch


def _refuse_tags(source: Source, line: int, text: str) -> None:
    """Corpora of segmented words often give each its part of speech."""
    words = text[:_LOOKED_AT].split()
    tagged = list(filter(_TAGGED_WORD.fullmatch, words))
    if len(tagged) > max(len(words) / 2, 1):
        problem = f"the words have tags, as in {quoted(tagged[0])}, which would be characters"
        remedy = (
            "To segment, remove each word's slash and tag. For the tags, use --input-format tagged."
        )
        raise source.error(line, problem, remedy)


def _is_unsegmented(batch: Batch, begins_word: Ints) -> Flags:
    """For each line, whether it has too few spaces to have been split into words."""
    word_counts = np.add.reduceat(begins_word, batch.offsets[:-1], dtype=np.int64)
    return (word_counts == 1) | (batch.lengths > _LONGEST_MEAN_WORD * word_counts)
