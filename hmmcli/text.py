"""Users' text, made safe for a terminal."""

import re

# Control codes, line separators, overrides of the writing direction, and undecodable bytes.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str, kept: str = "") -> str:
    """With each control character written as an escape such as `\\t`, unless it is `kept`."""
    if text.isprintable():
        return text

    def escaped(match: re.Match[str]) -> str:
        char = match[0]
        return char if char in kept else ascii(char).strip("'")

    return _UNSAFE.sub(escaped, text)
