"""Keeps text from being run as a formula when a spreadsheet opens a CSV file."""

import re

_FORMULA = re.compile(r"'*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"'*[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def _needs_guard(text: str) -> bool:
    """Text that only looks guarded needs a guard too, or reading would take its own `'` off."""
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def guarded(text: str) -> str:
    """With a `'` before what would be a formula, which makes a spreadsheet show it as text."""
    return "'" + text if _needs_guard(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _needs_guard(text) else text
