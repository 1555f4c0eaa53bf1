"""Cuts prose into tokens and sentences, as a model's own words suggest.

docs/sequences.md states the rule. A *piece* is text between white space, and a *mark* is a
punctuation mark or a symbol.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from functools import cache
from itertools import pairwise
from unicodedata import category, name, normalize

# A text's shape has one of these for each character, so that patterns need no Unicode classes.
_LETTER = "a"
_DIGIT = "0"
_MARK = "."
_ACCENT = "~"  # and whatever else belongs to the character before it
_ZERO_WIDTH_JOINER = "\u200d"  # makes one emoji of several
_SKIN_TONES = ("\U0001f3fb", "\U0001f3ff")  # the first and the last

_CORE = re.compile(r"[a0](?:.*[a0])?~*")
_INNER_MARKS = re.compile(r"(?:\.~*)+")
_ADDRESS = re.compile(r"://|\w@\w")
_STOP_NAME = re.compile(r"(?<!INVERTED )(FULL STOP|QUESTION MARK|EXCLAMATION MARK|DANDA)$")
_OPENING_CATEGORIES = ("Ps", "Pi")  # brackets and quotation marks
_CLOSING_CATEGORIES = ("Pe", "Pf")
_PICTURE_CATEGORY = "So"
_INITIALS = re.compile(r"(?:a~*\.){2,}")
_ALWAYS_JOINERS = ".'_"
# A mark holds new words together if it stands inside this share of the model's words.
_LEAST_SHARE_JOINED = 0.01
# A known word is looked for within so many characters of a cut, which keeps the time linear.
_REACH = 8


@cache
def _kind(char: str) -> str:
    major = category(char)[0]
    if major == "M" or category(char) == "Cf" or _SKIN_TONES[0] <= char <= _SKIN_TONES[1]:
        return _ACCENT
    if major == "N":
        return _DIGIT
    return _MARK if major in "PS" else _LETTER


def _shape(text: str) -> str:
    return "".join(map(_kind, text))


def _folded(text: str) -> str:
    return normalize("NFC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


@cache
def _is_stop(char: str) -> bool:
    return category(char) == "Po" and _STOP_NAME.search(name(char, "")) is not None


def is_stop(token: str) -> bool:
    """Whether it is nothing but full stops, question marks and exclamation marks, of any script."""
    return all(map(_is_stop, token))


def sentence_ends(tokens: Sequence[str]) -> list[int]:
    """How many of a piece's tokens precede each end: a stop, with the marks that close after it."""
    ends = []
    has_stopped = False
    for at, token in enumerate(tokens):
        if has_stopped and not _closes(token, is_last=at == len(tokens) - 1):
            ends.append(at)
            has_stopped = False
        has_stopped = has_stopped or is_stop(token)
    if has_stopped:
        ends.append(len(tokens))
    return ends


def _closes(token: str, *, is_last: bool) -> bool:
    if _CORE.search(_shape(token)):
        return False
    # Some languages close a quotation with the mark that opens one in others.
    return is_last or category(token[0]) not in _OPENING_CATEGORIES


def only_closes(piece: str) -> bool:
    """Whether it belongs with a stop before it, as the last mark of `« Non ! »` does."""
    return all(_is_stop(char) or category(char) in _CLOSING_CATEGORIES for char in piece)


class Tokenizer:
    """Cuts a piece into tokens, given the model's words."""

    def __init__(self, words: Set[str]) -> None:
        self._words = set(map(_folded, words))
        inside = Counter(mark for word in self._words for mark in _marks_inside(word))
        least = _LEAST_SHARE_JOINED * len(self._words)
        self._joiners = {mark for mark, count in inside.items() if count >= least}
        self._joiners.update(_ALWAYS_JOINERS)

    def tokens(self, piece: str) -> list[str]:
        """They are as written, and make up the whole piece."""
        if piece.isalnum() or self._knows(piece):
            return [piece]
        shape = _shape(piece)
        core = _CORE.search(shape)
        if core is None:
            return self._marks(piece)
        start, stop = core.span()
        known = self._known_around(piece, start, stop)
        if known is not None:
            start, stop = known
            words = [piece[start:stop]]
        elif _are_initials(piece[start : stop + 1]):
            stop += 1
            words = [piece[start:stop]]
        else:
            words = self._unknown_word(piece[start:stop])
        return [*self._marks(piece[:start]), *words, *self._marks(piece[stop:])]

    def _knows(self, text: str) -> bool:
        return _folded(text) in self._words

    def _known_around(self, piece: str, start: int, stop: int) -> tuple[int, int] | None:
        """The longest known word that takes in `piece[start:stop]`, such as `U.S.` in `(U.S.),`."""
        known = [
            (first, last)
            for first in range(max(start - _REACH, 0), start + 1)
            for last in range(stop, min(stop + _REACH, len(piece)) + 1)
            if self._knows(piece[first:last])
        ]
        return max(known, key=lambda bounds: bounds[1] - bounds[0], default=None)

    def _unknown_word(self, word: str) -> list[str]:
        """It has no mark at either end."""
        if _ADDRESS.search(word):
            return [word]
        first = self._after_known_beginning(word)
        last = first + self._before_known_ending(word[first:])
        parts = [word[:first], *self._at_inner_marks(word[first:last]), word[last:]]
        return [part for part in parts if part]

    def _after_known_beginning(self, word: str) -> int:
        """The length of a known word that ends with its first mark, such as `l'`; or 0."""
        marks = _INNER_MARKS.search(_shape(word[:_REACH]))
        if marks is None or is_stop(word[marks.start()]) or not self._knows(word[: marks.end()]):
            return 0
        return marks.end()

    def _before_known_ending(self, word: str) -> int:
        """Where a known word with a mark starts, such as `'s` or `n't`; or the word's length."""
        for cut in range(max(len(word) - _REACH, 1), len(word) - 1):
            ending = word[cut:]
            shape = _shape(ending)
            is_ending = _MARK in shape and _DIGIT not in shape and self._knows(ending)
            # Only after a known stem may the cut fall between letters.
            if is_ending and (shape[0] == _MARK or self._knows(word[:cut])):
                return cut
        return len(word)

    def _at_inner_marks(self, word: str) -> Iterator[str]:
        if self._knows(word):
            yield word
            return
        shape = _shape(word)
        start = 0
        for match in _INNER_MARKS.finditer(shape):
            first, stop = match.span()
            is_in_number = shape[first - 1 : stop + 1] == _DIGIT + _MARK + _DIGIT
            if is_in_number or _folded(word[first:stop]) in self._joiners:
                continue
            yield word[start:first]
            yield from self._marks(word[first:stop])
            start = stop
        yield word[start:]

    def _marks(self, marks: str) -> list[str]:
        """A token for each mark, though repeats, stops and known groups such as `:)` stay whole."""
        if not marks:
            return []
        if self._knows(marks):
            return [marks]
        cuts = [at for at, pair in enumerate(pairwise(marks), 1) if not _belong_together(*pair)]
        return [marks[start:stop] for start, stop in pairwise([0, *cuts, len(marks)])]


def _are_initials(text: str) -> bool:
    """As `U.K.` is."""
    shape = _shape(text)
    return _INITIALS.fullmatch(shape) is not None and text.count(".") == shape.count(_MARK)


def _belong_together(before: str, after: str) -> bool:
    return (
        before in (after, _ZERO_WIDTH_JOINER)
        or _kind(after) == _ACCENT
        or is_stop(before + after)
        or category(before) == category(after) == _PICTURE_CATEGORY  # a flag is two characters
    )


def _marks_inside(word: str) -> set[str]:
    """The lone marks between its letters."""
    if word.isalnum():
        return set()
    return {word[match.start()] for match in re.finditer(r"(?<=[a~])\.(?=a)", _shape(word))}
