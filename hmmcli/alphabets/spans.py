"""Labels that mark out spans: BIO, IOB1, BIOES and B/M/E/S, with or without types."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Ints, look_up

WORD_STATES = ("B", "M", "E", "S")  # begins a word, middle, ends it, single character
_LABEL = re.compile(r"O|([BIMELSU])(?:[-_](.+))?", re.DOTALL)
_SYNONYMS = {"M": "I", "L": "E", "U": "S"}


def _parsed(label: str) -> tuple[str, str]:
    """Its role, one of BIOES, and its type. Anything else lies outside every span."""
    match = _LABEL.fullmatch(label)
    return (_SYNONYMS.get(match[1], match[1]), match[2] or "") if match and match[1] else ("O", "")


def type_of(label: str) -> str:
    return _parsed(label)[1]


def mark_spans(labels: Iterable[str]) -> bool:
    """Bare letters do only if B has something to follow it, since S, E and I name much else."""
    labels = list(labels)
    if not all(map(_LABEL.fullmatch, labels)):
        return False
    roles = {_parsed(label)[0] for label in labels}
    return any(map(type_of, labels)) or ("B" in roles and not roles.isdisjoint("IE"))


def mark_words(labels: Iterable[str]) -> bool:
    """Whether every token lies in some span."""
    labels = list(labels)
    return set(labels) <= set(WORD_STATES) or (mark_spans(labels) and "O" not in labels)


def implied_labels(labels: Collection[str]) -> set[str]:
    """The labels that must open or close the spans of which these are parts."""
    closers = [label[0] for label in sorted(labels) if _parsed(label)[0] == "E"]
    present = set(map(_parsed, labels))
    implied = set()
    for label in labels:
        role, kind = _parsed(label)
        if role in "IE" and ("B", kind) not in present:
            implied.add("B" + label[1:])
        if role in "BI" and closers and ("E", kind) not in present:
            implied.add(closers[0] + label[1:])
    return implied


def has_role(labels: Sequence[str], roles: str) -> Flags:
    return np.array([_parsed(label)[0] in roles for label in labels])


def _type_numbers(labels: Sequence[str]) -> Ints:
    numbers: dict[str, int] = {}
    found = [numbers.setdefault(type_of(label), len(numbers)) for label in labels]
    return np.array(found, np.min_scalar_type(len(numbers)))


class Grammar(NamedTuple):
    start: Flags
    steps: Flags  # from × to
    end: Flags


def grammars(labels: Sequence[str]) -> list[Grammar]:
    """The rules that such labels may be following."""
    types, is_open = _type_numbers(labels), has_role(labels, "BI")
    goes_on = is_open[:, None] & (types[:, None] == types)
    if has_role(labels, "E").any():
        continues = has_role(labels, "IE")
        return [Grammar(~continues, np.where(continues, goes_on, ~is_open[:, None]), ~is_open)]
    # In BIO, an I needs a span of its type just before it. In IOB1, a B does.
    needy = has_role(labels, "I"), has_role(labels, "B")
    return [Grammar(~needs, goes_on | ~needs, np.ones(len(labels), bool)) for needs in needy]


def find_spans(labels: Sequence[str], codes: Ints, offsets: Ints) -> tuple[Ints, Ints]:
    """Where each span starts and stops, as conlleval reads labels, even illegal ones."""
    types, inside = look_up(_type_numbers(labels), codes), look_up(has_role(labels, "BIES"), codes)
    breaks = np.ones(len(codes) + 1, bool)
    breaks[:-1] = look_up(has_role(labels, "BSO"), codes)
    breaks[1:-1] |= look_up(has_role(labels, "ESO"), codes[:-1]) | (types[1:] != types[:-1])
    breaks[offsets] = True
    return np.flatnonzero(breaks[:-1] & inside), np.flatnonzero(breaks[1:] & inside) + 1
