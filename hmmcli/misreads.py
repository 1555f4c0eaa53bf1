"""Recognises plain text that is being read in the wrong format, and says which is right.

These checks run only where the format was assumed: `--input-format tokens` silences them.
"""

import re
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from hmmcli.errors import UserError, quoted, suggestion
from hmmcli.model import Model
from hmmcli.sequences import Batch

_LOOKED_AT = 2000  # tokens
_SEPARATORS = re.compile("[,;，]")
_FORMS = {
    "csv": "comma-separated tokens",
    "chars": "text without spaces between tokens",
    "fasta": "FASTA",
    "columns": "one token a line",
    "tagged": "tokens with their labels",
}


def _refuse(batch: Batch, likely: str) -> NoReturn:
    remedy = f"Use --input-format {likely}; or --input-format {batch.format} if that is meant."
    problem = f"this looks like {_FORMS[likely]}, not a sequence of {batch.format} on each line"
    raise UserError(problem, remedy, batch.where(0))


def _mostly(tokens: list[str], test: Callable[[str], object], share: float = 0.8) -> bool:
    return bool(tokens) and sum(map(bool, map(test, tokens))) >= share * len(tokens)


def _in_columns(batch: Batch) -> bool:
    """Lines of a few tokens each, always as many, in paragraphs."""
    lines, width = batch.origins.lines_of(batch.offsets[:-1]), batch.lengths[0]
    gaps = np.count_nonzero(np.diff(lines) > 1)
    return bool(width <= 4 and (batch.lengths == width).all() and 2 <= gaps < len(batch) / 3)


def check_learnable(batch: Batch) -> None:
    """For training without a model, where any token would pass as a symbol."""
    if not batch.format_assumed or batch.format != "tokens":
        return
    tokens = batch.tokens.texts(slice(_LOOKED_AT))
    if tokens[0].startswith(">") and _mostly(tokens, lambda token: token[0] != ">", 0.5):
        _refuse(batch, "fasta")
    if np.mean(batch.lengths == 1) >= 0.8 and len(tokens) <= 2 * len(batch):
        if _mostly(tokens, re.compile("[,;]").search, 0.5):
            _refuse(batch, "csv")
        _refuse(batch, "columns" if len(set(tokens)) <= 0.7 * len(tokens) else "chars")
    if _mostly(tokens, lambda token: len(token) > 1 and token[-1] in ",;", 0.5):
        _refuse(batch, "csv")
    openers = [batch.tokens.at(start) for start in batch.offsets[:-1][:_LOOKED_AT]]
    if len(openers) > 2 and _mostly(openers, re.compile("[^,;]([,;])[^,;]+\\1").search):
        _refuse(batch, "csv")
    if _in_columns(batch):
        _refuse(batch, "columns")


def check_known(batch: Batch, model: Model) -> None:
    """For a model, which might otherwise guess at every token, or skip it."""
    if not batch.format_assumed or batch.format not in ("tokens", "chars"):
        return
    symbols, states = set(model.symbols), set(model.states)
    tokens = batch.tokens.texts(slice(_LOOKED_AT))
    if tokens[0].startswith(">") and tokens[0] not in symbols and not model.classes:
        _refuse(batch, "fasta")
    if batch.format == "chars":
        return
    width = int(batch.lengths[0])
    if width == 1 and len(batch) >= 10 and (batch.lengths == 1).all():
        advice = "If the file has one token a line, use --input-format columns."
        batch.notes.append(f"{batch.source}: every sequence is a single token. {advice}")
    if 1 < width <= 4 and len(batch) >= 5 and (batch.lengths == width).all():
        labels = states - symbols
        if any(_mostly(tokens[at::width], labels.__contains__, 0.6) for at in range(1, width)):
            _refuse(batch, "columns")
    strangers = [token for token in tokens if token not in symbols]
    if len(strangers) >= 0.5 * len(tokens):
        readings = [_reading(token, symbols, states) or "" for token in strangers]
        # An unknown word may well be spelt with letters that are words themselves.
        guessable = model.classes and _mostly(strangers, _could_be_word)
        for likely in ("tagged", "csv") if guessable else ("tagged", "csv", "chars"):
            if _mostly(readings, likely.__eq__):
                _refuse(batch, likely)


def _could_be_word(token: str) -> bool:
    return len(token) <= (25 if token.isascii() else 5)


def _reading(token: str, symbols: set[str], states: set[str]) -> str | None:
    """The format in which an unknown token would make sense."""
    if "/" in token and token.rpartition("/")[2] in states:
        return "tagged"
    pieces = _SEPARATORS.split(token[:1000])
    if len(pieces) > 1 and _mostly([piece for piece in pieces if piece], symbols.__contains__):
        return "csv"
    if (len(token) > 2 and not token.isdigit()) or len(token) > 5:
        return "chars" if _mostly(list(token[:1000]), symbols.__contains__, 0.5) else None
    return None


def unknown_token_remedy(token: str, model: Model) -> str:
    symbols = set(model.symbols)
    general = "--unknown missing or --unknown impossible says what such tokens mean."
    for symbol in model.symbols:
        if symbol.casefold() == token.casefold():
            return f"It differs from the symbol {quoted(symbol)} only in letter case. {general}"
    likely = _reading(token, symbols, set(model.states))
    if likely is None and symbols.issuperset(token):
        likely = "chars"
    if likely:
        return f"For {_FORMS[likely]}, use --input-format {likely}. {general}"
    return f"{suggestion(token, model.symbols[:5000])} {general}"
