"""Why a model may lack a token, and what to do about it."""

import re
from collections import Counter
from collections.abc import Collection, Set
from typing import NamedTuple

from hmmcli.errors import quoted, suggestion


class Misreading(NamedTuple):
    form: str  # what the text looks like, in words
    remedy: str
    input_format: str | None = None  # that reads it, if any does


COMMAS = Misreading("comma-separated tokens", "Use --input-format csv", "csv")
WIDE_COMMAS = Misreading(
    "tokens between full-width commas", "Put a space in place of each full-width comma"
)
UNSPACED = Misreading("text without spaces between tokens", "Use --input-format chars", "chars")
COLUMN = Misreading("one token a line", "Use --input-format columns", "columns")
UNSPACED_OR_COLUMN = UNSPACED._replace(
    remedy=f"{UNSPACED.remedy}, or --input-format columns if each line is one token"
)
TAGGED = Misreading("tokens with their labels", "Use --input-format tagged", "tagged")

_WIDE_COMMA = "\N{FULLWIDTH COMMA}"
_SEPARATORS = re.compile(f"[,;{_WIDE_COMMA}]")
_MOST_DISTINCT_IN_A_COLUMN = 0.7  # as a share of the tokens; whole lines of text recur less
_LOOKED_AT = 1000  # characters of a token
_LEAST_SHARE_OF_KNOWN_CELLS = 0.8
# Up to these lengths, a token spelt with symbols may well be meant as one token.
_SHORT_NUMBER = 5
_SHORT_WORD = 2
_MOST_SUGGESTIONS = 5000  # symbols searched for one like the token


def misreading_of_lone_tokens(tokens: Counter[str]) -> Misreading:
    """What text may be whose lines each gave a single token."""
    with_commas = sum(count for token, count in tokens.items() if "," in token or ";" in token)
    if with_commas >= tokens.total() / 2:
        return COMMAS
    if len(tokens) <= _MOST_DISTINCT_IN_A_COLUMN * tokens.total():
        return COLUMN._replace(remedy=f"{COLUMN.remedy}, or --input-format chars for characters")
    return UNSPACED_OR_COLUMN


def misreading_of(token: str, symbols: Set[str], states: Collection[str]) -> Misreading | None:
    """The form of text in which an unknown token would make sense."""
    _, slash, label = token.rpartition("/")
    if slash and label in states:
        return TAGGED
    token = token[:_LOOKED_AT]
    if _is_list_of_symbols(token, symbols):
        return WIDE_COMMAS if _WIDE_COMMA in token else COMMAS
    if _is_run_of_symbols(token, symbols):
        return UNSPACED
    return None


def _is_list_of_symbols(token: str, symbols: Set[str]) -> bool:
    cells = _SEPARATORS.split(token)
    filled = [cell for cell in cells if cell]
    if len(cells) == 1 or not filled:
        return False
    return sum(cell in symbols for cell in filled) >= _LEAST_SHARE_OF_KNOWN_CELLS * len(filled)


def _is_run_of_symbols(token: str, symbols: Set[str]) -> bool:
    if len(token) <= (_SHORT_NUMBER if token.isdigit() else _SHORT_WORD):
        return False
    return sum(char in symbols for char in token) >= len(token) / 2


def unknown_token_remedy(
    token: str, symbols: Collection[str], states: Collection[str], *, read_as: str
) -> str:
    general = "--unknown missing or --unknown impossible says what such tokens mean."
    for symbol in symbols:
        if symbol.casefold() == token.casefold():
            return f"It differs from the symbol {quoted(symbol)} only in letter case. {general}"
    known = set(symbols)
    likely = WIDE_COMMAS if token == _WIDE_COMMA else misreading_of(token, known, states)
    if likely is None and known.issuperset(token):
        likely = UNSPACED
    are_words = sum(len(symbol) > 1 for symbol in known) > len(known) / 2
    if likely is UNSPACED and are_words:
        likely = None  # a vocabulary of words holds single letters too
    if likely is WIDE_COMMAS and read_as == "csv":
        return f"Put a plain comma in place of each full-width comma. {general}"
    # Only a sequence on each line can be read in another of these ways.
    if likely is not None and read_as in ("tokens", "chars") and likely.input_format != read_as:
        return f"This looks like {likely.form}. {likely.remedy}. {general}"
    return f"{suggestion(token, list(symbols)[:_MOST_SUGGESTIONS])} {general}"
