"""Why a model may lack a token, and what to do about it."""

import re
from collections.abc import Collection, Set

from hmmcli.errors import quoted, suggestion

FORMS = {
    "csv": "comma-separated tokens",
    "chars": "text without spaces between tokens",
    "columns": "one token a line",
    "tagged": "tokens with their labels",
}
_SEPARATORS = re.compile("[,;，]")
_LOOKED_AT = 1000  # characters of a token
_LEAST_SHARE_OF_KNOWN_CELLS = 0.8
# Up to these lengths, a token spelt with symbols may well be meant as one token.
_SHORT_NUMBER = 5
_SHORT_WORD = 2
_MOST_SUGGESTIONS = 5000  # symbols searched for one like the token


def likely_format(token: str, symbols: Set[str], states: Collection[str]) -> str | None:
    """The format in which an unknown token would make sense."""
    _, slash, label = token.rpartition("/")
    if slash and label in states:
        return "tagged"
    token = token[:_LOOKED_AT]
    if _is_list_of_symbols(token, symbols):
        return "csv"
    if _is_run_of_symbols(token, symbols):
        return "chars"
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


def unknown_token_remedy(token: str, symbols: Collection[str], states: Collection[str]) -> str:
    general = "--unknown missing or --unknown impossible says what such tokens mean."
    for symbol in symbols:
        if symbol.casefold() == token.casefold():
            return f"It differs from the symbol {quoted(symbol)} only in letter case. {general}"
    known = set(symbols)
    likely = likely_format(token, known, states)
    if likely is None and known.issuperset(token):
        likely = "chars"
    are_words = sum(len(symbol) > 1 for symbol in known) > len(known) / 2
    if likely == "chars" and are_words:
        likely = None  # a vocabulary of words holds single letters too
    if likely is not None:
        return f"For {FORMS[likely]}, use --input-format {likely}. {general}"
    return f"{suggestion(token, list(symbols)[:_MOST_SUGGESTIONS])} {general}"
