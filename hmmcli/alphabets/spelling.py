"""Spelling classes: where a token that is not among a model's symbols belongs.

A token falls into the first of these that the model has:
`like WORD`, `SHAPE *SUFFIX` (longest first), `SHAPE PREFIX*`, `SHAPE`, `any`.
"""

import re
from collections.abc import Mapping
from unicodedata import normalize

ANY = "any"
LONGEST_SUFFIX = 5
UNCASED_WORDS = ("uncased2", "uncased3")
_SHAPE = r"(number|digits|upper|capital|lower|uncased[123]|symbols)(-hyphen)?"
_CLASS = re.compile(rf"{ANY}|like .+|{_SHAPE}( \*.{{1,{LONGEST_SUFFIX}}}| .\*)?", re.DOTALL)
_DIGIT = re.compile(r"\d")


def is_class(name: str) -> bool:
    return bool(_CLASS.fullmatch(name))


def fold(token: str) -> str:
    """Without letter case or width, and with every digit as 0."""
    return _DIGIT.sub("0", normalize("NFKC", token).casefold())


def shape(token: str) -> str:
    has_letter = token.isalpha() or any(map(str.isalpha, token))
    if _DIGIT.search(token):
        kind = "digits" if has_letter else "number"
    elif not has_letter:
        return "symbols"
    elif token[0].isupper():
        kind = "upper" if len(token) > 1 and token.isupper() else "capital"
    else:
        # In a script without case, the length of a word says a good deal instead.
        kind = "lower" if token.upper() != token.lower() else f"uncased{min(len(token), 3)}"
    return f"{kind}-hyphen" if "-" in token[1:-1] else kind


def classify(token: str, classes: Mapping[str, int]) -> int:
    kind, folded = shape(token), fold(token)
    if (found := classes.get(f"like {folded}")) is not None:
        return found
    for length in range(min(len(folded), LONGEST_SUFFIX), 0, -1):
        if (found := classes.get(f"{kind} *{folded[-length:]}")) is not None:
            return found
    return classes.get(f"{kind} {folded[:1]}*", classes.get(kind, classes[ANY]))
