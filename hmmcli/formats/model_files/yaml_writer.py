"""Writes a model as plain YAML that any reader takes to the same names and numbers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple, assert_never

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.formats.model_files.schema import (
    BIN_EDGES,
    CATEGORIES,
    EFFECTS,
    REFERENCE,
    SLOPE,
    STATE_SECTIONS,
    Field,
    Form,
    Kind,
    channel_sections,
    fields_of,
)
from hmmcli.formats.model_files.sections import Cut, Listed, cuts_of
from hmmcli.formats.model_files.versions import version_needed
from hmmcli.formats.numbers import exact_forms
from hmmcli.model import Model
from hmmcli.model.effects import Effects

_WIDTH = 160
_MOST_NAMED_IN_DENSE = 20_000  # larger dense matrices are lists, which load in half the time
_LONGEST_SIMPLE_KEY = 200
_PLAIN = re.compile(r"[^\W\d_][\w-]*")
_OTHER_TYPES = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_BARE_EXPONENT = re.compile(r" (-?[0-9])e")
_STEP = 2  # of indentation


class _SparseRows(NamedTuple):
    """Rows that are written as maps."""

    paths: Ints  # level × row: the names under which each lies, in order
    bounds: Ints  # where each row's entries begin, and where the last row's stop
    columns: Ints
    numbers: Floats
    weights: Floats | None = None


def yaml_lines(model: Model) -> Iterator[str]:
    states = _names(model.states)
    fields = fields_of(model)
    has_channels = bool(model.channels[0].name)
    symbols = [_names(channel.symbols) for channel in model.channels]
    yield f"version: {version_needed(model)}\n"
    for field, value in fields.items():
        if field.is_preamble:
            yield from _field(field, value)
    yield _list("states:", states)
    if not has_channels:
        yield _list("symbols:", symbols[0])
    for field, value in fields.items():
        if not field.is_preamble:
            yield from _field(field, value)
    for cut in cuts_of(model, STATE_SECTIONS):
        yield from _section(cut, {Kind.STATE: states}, indent=0)
    if model.effects is not None:
        yield from _effects(model.effects, states)

    if has_channels:
        yield "channels:\n"
    indent = 2 * _STEP if has_channels else 0
    for number, channel in enumerate(model.channels):
        if has_channels:
            yield _head(_name(channel.name), _STEP) + "\n"
            yield _list(_head("symbols", indent), symbols[number], indent)
        if channel.bin_edges:
            yield _list(_head(BIN_EDGES, indent), _numbers(np.array(channel.bin_edges)), indent)
        names = {
            Kind.STATE: states,
            Kind.SYMBOL: symbols[number],
            Kind.CLASS: _names(channel.classes),
        }
        for cut in cuts_of(model, channel_sections(number)):
            yield from _section(cut, names, indent)


def _field(field: Field, value: Any) -> Iterator[str]:
    head = f"{field.name}:"
    match field.form:
        case Form.UNIT:
            yield f"{head} chars\n"
        case Form.NAMES:
            yield _list(head, _names(value))
        case Form.LISTS_OF_NAMES:
            yield _list(head, [f"[{', '.join(_names(names))}]" for names in value])
        case Form.TEXT_BY_NAME | Form.STAY_BY_NAME:
            yield f"{head}\n"
            for key, item in value.items():
                text = str(item) if _PLAIN_NUMBER.fullmatch(str(item)) else _name(item)
                yield f"{_head(_name(key), _STEP)} {text}\n"
        case Form.NAMES_BY_NAME:
            yield f"{head}\n"
            for key, names in value.items():
                yield _list(_head(_name(key), _STEP), _names(names), _STEP)
        case _:
            assert_never(field.form)


def _effects(effects: Effects, states: list[str]) -> Iterator[str]:
    yield f"{EFFECTS}:\n"
    part = ""
    for covariate, betas in effects.by_covariate():
        if covariate.part != part:
            part = covariate.part
            yield _head(part, _STEP) + "\n"
        yield _head(_name(covariate.column), 2 * _STEP) + "\n"
        indent = 3 * _STEP
        if isinstance(covariate.reference, str):
            yield f"{_head(REFERENCE, indent)} {_name(covariate.reference)}\n"
            yield _head(CATEGORIES, indent) + "\n"
            for category, of_category in zip(_names(covariate.categories), betas, strict=True):
                yield from _betas(category, of_category, states, indent + _STEP)
        else:
            (reference,) = _numbers(np.array([covariate.reference], np.float64))
            yield f"{_head(REFERENCE, indent)} {reference}\n"
            yield from _betas(SLOPE, betas[0], states, indent)


def _betas(title: str, betas: Floats, states: list[str], indent: int) -> Iterator[str]:
    """One term's vector or matrix, without its zeros."""
    listed = Listed(np.array(betas.nonzero()), betas[betas != 0])
    if betas.ndim == 1:
        yield from _maps([title], _plain_rows(listed, []), states, indent)
    else:
        yield _nested(title, [states], _plain_rows(listed, [states]), states, indent)


def _section(cut: Cut, names: Mapping[Kind, list[str]], indent: int) -> Iterator[str]:
    title = cut.section.name
    *levels, columns = (names[kind] for kind in cut.section.axes)
    if len(levels) == 1 and _is_large_and_dense(cut):
        yield _head(title, indent) + "\n"
        for name, row in zip(levels[0], cut.full(), strict=True):
            yield _list(_head(name, indent + _STEP), _numbers(row), indent + _STEP)
        return
    rows = _backing_off_rows(cut) if cut.has_weights else _plain_rows(cut.listed(), levels)
    if levels:
        yield _nested(title, levels, rows, columns, indent)
    else:
        yield from _maps([title], rows, columns, indent)


def _is_large_and_dense(cut: Cut) -> bool:
    size = prod(cut.sizes.lengths(cut.section))
    if cut.has_weights or size <= _MOST_NAMED_IN_DENSE:
        return False
    filled = np.count_nonzero(cut.full() if cut.table.cells.is_dense else cut.listed().numbers)
    return bool(filled > max(_MOST_NAMED_IN_DENSE, size / 2))


def _plain_rows(listed: Listed, levels: Sequence[list[str]]) -> _SparseRows:
    """A vector's one row, or every row of a matrix, empty or not."""
    places, numbers = listed
    if not levels:
        return _SparseRows(
            np.empty((0, 1), np.intp), np.array([0, len(numbers)]), places[0], numbers
        )
    height = len(levels[0])
    bounds = places[0].searchsorted(np.arange(height + 1))
    return _SparseRows(np.arange(height)[None], bounds, places[1], numbers)


def _backing_off_rows(cut: Cut) -> _SparseRows:
    listed = cut.listed()
    is_weight = listed.places[-1] == cut.table.shape.outcomes  # which ends each row
    weights = listed.select(is_weight)
    entries = listed.select(~is_weight)
    stops = np.cumsum(~is_weight)[is_weight]
    if cut.section.table.is_over_states and cut.section.table.depth:
        # A pair of states that backs off whole goes without saying.
        is_kept = (np.diff(stops, prepend=0) > 0) | (weights.numbers != 1)
        weights = weights.select(is_kept)
        stops = stops[is_kept]
    return _SparseRows(
        paths=weights.places[:-1],
        bounds=np.append(0, stops),
        columns=entries.places[-1],
        numbers=entries.numbers,
        weights=weights.numbers,
    )


def _nested(
    title: str, levels: Sequence[list[str]], rows: _SparseRows, columns: list[str], indent: int
) -> str:
    """Maps within maps."""
    heads = [levels[-1][at] for at in rows.paths[-1].tolist()]
    if not heads:
        return _head(title, indent) + " {}\n"
    lines = [_head(title, indent) + "\n"]
    maps = _maps(heads, rows, columns, indent + _STEP * len(levels))
    before: list[int] = []
    for path, row in zip(rows.paths[:-1].T.tolist(), maps, strict=True):
        if path != before:
            for level, at in enumerate(path):
                if path[: level + 1] != before[: level + 1]:
                    lines.append(_head(levels[level][at], indent + _STEP * (level + 1)) + "\n")
        lines.append(row)
        before = path
    return "".join(lines)


def _maps(heads: Sequence[str], rows: _SparseRows, names: list[str], indent: int) -> Iterator[str]:
    """Each on one line if it fits, and otherwise an entry a line."""
    keys = [f"{name}: " if len(name) < _LONGEST_SIMPLE_KEY else f"? {name} : " for name in names]
    keys = [keys[column] for column in rows.columns.tolist()]
    entries = list(map(str.__add__, keys, _numbers(rows.numbers)))
    weights = ["0.0"] * len(heads) if rows.weights is None else _numbers(rows.weights)
    bounds = pairwise(rows.bounds.tolist())
    margin = " " * (indent + _STEP)
    for name, (first, stop), weight in zip(heads, bounds, weights, strict=True):
        opening, closing = ("{", "}") if weight == "0.0" else ("[{", f"}}, {weight}]")
        head = _head(name, indent)
        line = f"{head} {opening}{', '.join(entries[first:stop])}{closing}\n"
        if len(line) > _WIDTH and stop > first:
            body = f",\n{margin}".join(entries[first:stop])
            line = f"{head} {opening}\n{margin}{body}{closing}\n"
        yield line


def _names(texts: Sequence[str]) -> list[str]:
    return list(map(_name, texts))


def _name(text: str) -> str:
    if _PLAIN.fullmatch(text) and text.lower() not in _OTHER_TYPES:
        return text
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return f'"{text}"'


def _head(name: str, indent: int) -> str:
    """A map's key, with its margin and its colon."""
    margin = " " * indent
    if len(name) < _LONGEST_SIMPLE_KEY:
        return f"{margin}{name}:"
    return f"{margin}? {name}\n{margin}:"


def _numbers(values: Floats) -> list[str]:
    """Shortest forms that load back bit for bit. YAML 1.1 needs the point in `1.0e-05`."""
    return _BARE_EXPONENT.sub(r" \1.0e", " " + " ".join(exact_forms(values))).split()


def _list(head: str, items: Sequence[str], indent: int = 0) -> str:
    line = f"{head} [{', '.join(items)}]\n"
    return line if len(line) <= _WIDTH else f"\n{' ' * indent}  - ".join([head, *items]) + "\n"
