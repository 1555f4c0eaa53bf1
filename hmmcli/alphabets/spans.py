"""Labels that mark out spans: BIO, IOB1, BIOES and B/M/E/S, with or without types.

A label such as `B-PER` has a role, `B`, and a type, `PER`. Every scheme's roles are read as those
of BIOES: a token Begins a span, is Inside one, is Outside all, Ends one, or is a Single-token span.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Ints, look_up

WORD_STATES = ("B", "M", "E", "S")  # begins a word, middle, ends it, single character
_LABEL = re.compile(r"O|([BIMELSU])(?:[-_](.+))?", re.DOTALL)
_SYNONYMS = {"M": "I", "L": "E", "U": "S"}


class _Label(NamedTuple):
    role: str  # one of BIOES
    type: str  # empty if it has none


class Grammar(NamedTuple):
    """The labels that may start a sequence, follow one another, and end it."""

    start: Flags
    steps: Flags  # from × to
    end: Flags


def _parse(label: str) -> _Label:
    """Anything that is not a span label lies outside every span."""
    match = _LABEL.fullmatch(label)
    if match is None or label == "O":
        return _Label(role="O", type="")
    letter, span_type = match.groups(default="")
    return _Label(role=_SYNONYMS.get(letter, letter), type=span_type)


def type_of(label: str) -> str:
    return _parse(label).type


def has_role(labels: Sequence[str], roles: str) -> Flags:
    """For each label, whether its role is among these letters."""
    return np.array([_parse(label).role in roles for label in labels])


def mark_spans(labels: Iterable[str]) -> bool:
    """Whether these labels mark out spans."""
    labels = list(labels)
    if not all(_LABEL.fullmatch(label) for label in labels):
        return False
    if any(type_of(label) for label in labels):
        return True
    # Bare letters do only if B has something to follow it, since S, E and I name much else.
    roles = {_parse(label).role for label in labels}
    return "B" in roles and ("I" in roles or "E" in roles)


def mark_words(labels: Iterable[str]) -> bool:
    """Whether these labels put every token in some span."""
    distinct = set(labels)
    return distinct.issubset(WORD_STATES) or (mark_spans(distinct) and "O" not in distinct)


def implied_labels(labels: Collection[str]) -> set[str]:
    """The labels that must open or close the spans of which these are parts."""
    present = {_parse(label) for label in labels}
    end_letters = sorted(label[0] for label in labels if _parse(label).role == "E")  # E or L
    implied = set()
    for label in labels:
        role, span_type = _parse(label)
        if role in "IE" and _Label("B", span_type) not in present:
            implied.add("B" + label[1:])
        if role in "BI" and end_letters and _Label("E", span_type) not in present:
            implied.add(end_letters[0] + label[1:])
    return implied


def grammars(labels: Sequence[str]) -> list[Grammar]:
    """The rules that such labels may be following."""
    types = _type_numbers(labels)
    leaves_open = has_role(labels, "BI")
    can_continue = leaves_open[:, None] & (types[:, None] == types)  # from × to

    if has_role(labels, "E").any():
        # In BIOES, a span that is open must go on, and no other can.
        continues = has_role(labels, "IE")
        steps = np.where(continues, can_continue, ~leaves_open[:, None])
        return [Grammar(start=~continues, steps=steps, end=~leaves_open)]

    def grammar_in_which_a_span_precedes(role: str) -> Grammar:
        is_free = ~has_role(labels, role)
        return Grammar(start=is_free, steps=can_continue | is_free, end=np.ones(len(labels), bool))

    bio = grammar_in_which_a_span_precedes("I")
    iob1 = grammar_in_which_a_span_precedes("B")
    return [bio, iob1]


def find_spans(labels: Sequence[str], codes: Ints, offsets: Ints) -> tuple[Ints, Ints]:
    """Where each span starts and stops, as conlleval reads labels, even illegal ones."""
    types = look_up(_type_numbers(labels), codes)
    # No span goes on across a break. There is a place for one before each token, and at the end.
    is_break = np.ones(len(codes) + 1, bool)
    is_break[:-1] = look_up(has_role(labels, "BSO"), codes)
    is_break[1:-1] |= look_up(has_role(labels, "ESO"), codes[:-1])
    is_break[1:-1] |= types[1:] != types[:-1]
    is_break[offsets] = True

    in_span = look_up(has_role(labels, "BIES"), codes)
    starts = np.flatnonzero(in_span & is_break[:-1])
    stops = np.flatnonzero(in_span & is_break[1:]) + 1
    return starts, stops


def _type_numbers(labels: Sequence[str]) -> Ints:
    """For each label, a number that is the same for those of one type."""
    number_of_type: dict[str, int] = {}
    numbers = [number_of_type.setdefault(type_of(label), len(number_of_type)) for label in labels]
    return np.array(numbers, np.min_scalar_type(len(number_of_type)))
