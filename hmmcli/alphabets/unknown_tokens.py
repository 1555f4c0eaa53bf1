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


def likely_format(token: str, symbols: Set[str], states: Collection[str]) -> str | None:
    """The format in which an unknown token would make sense."""
    if "/" in token and token.rpartition("/")[2] in states:
        return "tagged"
    token = token[:1000]
    pieces = _SEPARATORS.split(token)
    known = [piece in symbols for piece in pieces if piece]
    if len(pieces) > 1 and known and sum(known) >= 0.8 * len(known):
        return "csv"
    is_long = len(token) > (5 if token.isdigit() else 2)
    return "chars" if is_long and 2 * sum(map(symbols.__contains__, token)) >= len(token) else None


def unknown_token_remedy(token: str, symbols: Collection[str], states: Collection[str]) -> str:
    general = "--unknown missing or --unknown impossible says what such tokens mean."
    for symbol in symbols:
        if symbol.casefold() == token.casefold():
            return f"It differs from the symbol {quoted(symbol)} only in letter case. {general}"
    known = set(symbols)
    likely = likely_format(token, known, states) or ("chars" if known.issuperset(token) else None)
    if likely == "chars" and 2 * sum(len(symbol) > 1 for symbol in known) > len(known):
        likely = None  # a vocabulary of words holds single letters too
    if likely:
        return f"For {FORMS[likely]}, use --input-format {likely}. {general}"
    return f"{suggestion(token, list(symbols)[:5000])} {general}"
