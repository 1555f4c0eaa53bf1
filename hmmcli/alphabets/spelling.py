"""Spelling classes: where a token that is not among a model's symbols belongs.

A token falls into the first of these that the model has:
`like WORD`, `SHAPE *SUFFIX` (longest first), `SHAPE PREFIX*`, `SHAPE`, `any`.
"""

import re
from collections.abc import Mapping
from unicodedata import normalize

ANY = "any"
LONGEST_SUFFIX = 5
_LONGEST_UNCASED = 3  # longer words of a script without case have the same shape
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
    """Such as `capital` for Paris, `number` for 3.5, and `lower-hyphen` for well-known."""
    has_letter = token.isalpha() or any(map(str.isalpha, token))
    if _DIGIT.search(token):
        kind = "digits" if has_letter else "number"
    elif not has_letter:
        return "symbols"
    elif token[0].isupper():
        kind = "upper" if len(token) > 1 and token.isupper() else "capital"
    elif token.upper() != token.lower():
        kind = "lower"
    else:
        # In a script without case, the length of a word says a good deal instead.
        kind = f"uncased{min(len(token), _LONGEST_UNCASED)}"
    return f"{kind}-hyphen" if "-" in token[1:-1] else kind


def classify(token: str, classes: Mapping[str, int]) -> int:
    """The number of the token's class, given the numbers of a model's classes by name."""
    kind = shape(token)
    folded = fold(token)
    if (name := f"like {folded}") in classes:
        return classes[name]
    for length in range(min(len(folded), LONGEST_SUFFIX), 0, -1):
        if (name := f"{kind} *{folded[-length:]}") in classes:
            return classes[name]
    if (name := f"{kind} {folded[:1]}*") in classes:
        return classes[name]
    return classes.get(kind, classes[ANY])
