"""Writes a model as plain YAML that any reader takes to the same names and numbers."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.formats.numbers import exact_forms
from hmmcli.model import FORMAT_VERSION, Model

_WIDTH = 100
_MOST_NAMED_IN_DENSE = 20_000  # larger dense matrices are lists, which load in half the time
_LONGEST_SIMPLE_KEY = 200
_PLAIN = re.compile(r"[^\W\d_][\w-]*")
_OTHER_TYPES = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_BARE_EXPONENT = re.compile(r" ([0-9])e")


def yaml_lines(model: Model) -> Iterator[str]:
    states, symbols = [*map(_name, model.states)], [*map(_name, model.symbols)]
    yield f"version: {FORMAT_VERSION}\n"
    if model.reads_characters:
        yield "unit: chars\n"
    if model.training:
        yield "training:\n"
        for key, value in model.training.items():
            text = value if _PLAIN_NUMBER.fullmatch(value) else _name(value)
            yield f"  {_key(_name(key), 2)} {text}\n"
    yield _list("states:", states)
    yield _list("symbols:", symbols)
    yield _vector("start:", states, model.start, 0)
    yield from _matrix("transitions", states, states, model.transitions)
    if model.end is not None:
        yield _vector("end:", states, model.end, 0)
    known, unknown = np.split(model.emissions, [len(symbols)], axis=1)
    yield from _matrix("emissions", states, symbols, known)
    if model.classes:
        classes = [*map(_name, model.classes)]
        yield from _matrix("unknown", classes, states, np.ascontiguousarray(unknown.T))


def _name(text: str) -> str:
    if _PLAIN.fullmatch(text) and text.lower() not in _OTHER_TYPES:
        return text
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return f'"{text}"'


def _key(name: str, indent: int) -> str:
    return f"{name}:" if len(name) < _LONGEST_SIMPLE_KEY else f"? {name}\n{' ' * indent}:"


def _numbers(values: Floats) -> list[str]:
    """Shortest forms that load back bit for bit. YAML 1.1 needs the point in `1.0e-05`."""
    return _BARE_EXPONENT.sub(r" \1.0e", " " + " ".join(exact_forms(values))).split()


def _list(head: str, items: Sequence[str], indent: int = 0) -> str:
    line = f"{head} [{', '.join(items)}]\n"
    return line if len(line) <= _WIDTH else f"\n{' ' * indent}  - ".join([head, *items]) + "\n"


def _vector(head: str, names: Sequence[str], values: Floats, indent: int) -> str:
    """On one line if it fits, and otherwise an entry a line. Zeros are left out."""
    present = np.flatnonzero(values)
    pairs = list(
        zip([names[at] for at in present.tolist()], _numbers(values[present]), strict=True)
    )
    if len(pairs) < _WIDTH // 8:
        line = f"{head} {{{', '.join([f'{name}: {number}' for name, number in pairs])}}}\n"
        if len(line) <= _WIDTH or not pairs:
            return line
    entries = [f"{_key(name, indent + 2)} {number}" for name, number in pairs]
    return f"\n{' ' * (indent + 2)}".join([head, *entries]) + "\n"


def _matrix(key: str, rows: Sequence[str], columns: Sequence[str], values: Floats) -> Iterator[str]:
    yield f"{key}:\n"
    as_lists = np.count_nonzero(values) > max(_MOST_NAMED_IN_DENSE, values.size / 2)
    for name, row in zip(rows, values, strict=True):
        head = f"  {_key(name, 2)}"
        yield _list(head, _numbers(row), 2) if as_lists else _vector(head, columns, row, 2)
