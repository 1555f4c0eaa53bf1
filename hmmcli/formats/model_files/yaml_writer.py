"""Writes a model as plain YAML that any reader takes to the same names and numbers."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.formats.model_files.versions import version_needed
from hmmcli.formats.model_files.yaml_reader import CONTEXT_KEYS
from hmmcli.formats.numbers import exact_forms
from hmmcli.model import Channel, Model, SparseTransitions

_WIDTH = 160
_MOST_NAMED_IN_DENSE = 20_000  # larger dense matrices are lists, which load in half the time
_LONGEST_SIMPLE_KEY = 200
_PLAIN = re.compile(r"[^\W\d_][\w-]*")
_OTHER_TYPES = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_BARE_EXPONENT = re.compile(r" ([0-9])e")


def yaml_lines(model: Model) -> Iterator[str]:
    states = [*map(_name, model.states)]
    yield f"version: {version_needed(model)}\n"
    if model.reads_characters:
        yield "unit: chars\n"
    yield "training:\n" * bool(model.training)
    for key, value in model.training.items():
        yield (
            f"  {_key(_name(key), 2)} {value if _PLAIN_NUMBER.fullmatch(value) else _name(value)}\n"
        )
    yield "columns:\n" * bool(model.columns)
    for key, names in model.columns.items():
        yield _list(f"  {_key(_name(key), 2)}", [*map(_name, names)], 2)
    yield _list("states:", states)
    if not model.channels[0].name:
        yield _list("symbols:", [*map(_name, model.symbols)])
    yield from _structure(model)
    yield _vector("start", states, model.start)
    yield from _transitions(model, states)
    yield "channels:\n" * bool(model.channels[0].name)
    for channel in model.channels:
        if channel.name:
            yield f"  {_key(_name(channel.name), 2)}\n"
            yield _list("    symbols:", [*map(_name, channel.symbols)], 4)
        yield from _emissions(channel, states, 4 * bool(channel.name))


def _structure(model: Model) -> Iterator[str]:
    yield "min_stay:\n" * bool(model.min_stay)
    for state, stay in model.min_stay.items():
        yield f"  {_key(_name(state), 2)} {stay}\n"
    for key, lists in ("fixed", model.fixed), ("tied", model.tied):
        if lists:
            yield _list(f"{key}:", [f"[{', '.join(map(_name, names))}]" for names in lists])
    if model.mixed_words is not None:
        yield _list("mixed_words:", [*map(_name, model.mixed_words)])


def _transitions(model: Model, states: list[str]) -> Iterator[str]:
    moves, size = model.transitions, len(states)
    if isinstance(moves, SparseTransitions):
        yield "transitions:\n"
        bounds = moves.sources.searchsorted(np.arange(size + 1))
        yield from _rows(states, bounds, states, moves.targets, moves.listed, 2, moves.backoff)
        yield "" if moves.wider is None else _vector("wider", states, moves.wider)
    else:
        yield from _matrix("transitions", states, states, moves)
    yield "" if model.end is None else _vector("end", states, model.end)
    if (pairs := model.second_order) is None:
        return
    rows, columns = np.nonzero(pairs[:, :size])
    kept = np.union1d(rows, np.flatnonzero(pairs[:, -1] != 1))
    bounds, paths = np.append(rows.searchsorted(kept), len(rows)), np.array(np.divmod(kept, size))
    entries = bounds, states, columns, pairs[rows, columns]
    yield from _nested("second_order", [states] * 2, paths, *entries, pairs[kept, -1], 0)
    if model.end is not None:
        yield from _matrix("second_order_end", states, states, pairs[:, size].reshape(size, size))


def _emissions(channel: Channel, states: list[str], indent: int) -> Iterator[str]:
    symbols = [*map(_name, channel.symbols)]
    known, unknown = np.split(channel.emissions, [len(symbols)], axis=1)
    yield from _matrix("emissions", states, symbols, known, indent)
    if channel.classes:
        yield from _matrix("unknown", [*map(_name, channel.classes)], states, unknown.T, indent)
    for depth, context in enumerate(channel.contexts, 1):
        earlier, columns = channel.listed_after(depth)
        order = np.lexsort((columns, context.rows))
        is_weight = columns[order] == channel.outcomes
        weights, listed = order[is_weight], order[~is_weight & (context.probabilities[order] > 0)]
        bounds = context.rows[listed].searchsorted(np.arange(len(weights) + 1))
        paths, levels = (
            np.vstack([earlier, context.states])[:, weights],
            [*[symbols] * depth, states],
        )
        entries = bounds, symbols, columns[listed], context.probabilities[listed]
        yield from _nested(
            CONTEXT_KEYS[depth - 1], levels, paths, *entries, context.probabilities[weights], indent
        )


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


def _rows(
    heads: Sequence[str],
    bounds: Ints,
    names: Sequence[str],
    columns: Ints,
    values: Floats,
    indent: int,
    backoff: Floats | None = None,
) -> Iterator[str]:
    """Each on one line if it fits, and otherwise an entry a line."""
    keys = [f"{name}: " if len(name) < _LONGEST_SIMPLE_KEY else f"? {name} : " for name in names]
    entries = list(map(str.__add__, map(keys.__getitem__, columns.tolist()), _numbers(values)))
    weights = ["0.0"] * len(heads) if backoff is None else _numbers(backoff)
    margin = " " * indent
    for head, (first, stop), weight in zip(heads, pairwise(bounds.tolist()), weights, strict=True):
        opening, closing = ("{", "}") if weight == "0.0" else ("[{", f"}}, {weight}]")
        head = margin + _key(head, indent)
        line = f"{head} {opening}{', '.join(entries[first:stop])}{closing}\n"
        if len(line) > _WIDTH and stop > first:
            body = f",\n{margin}  ".join(entries[first:stop])
            line = f"{head} {opening}\n{margin}  {body}{closing}\n"
        yield line


def _vector(key: str, names: Sequence[str], values: Floats) -> str:
    present = np.flatnonzero(values)
    return "".join(_rows([key], np.array([0, len(present)]), names, present, values[present], 0))


def _matrix(
    key: str, rows: Sequence[str], columns: Sequence[str], values: Floats, indent: int = 0
) -> Iterator[str]:
    yield f"{' ' * indent}{key}:\n"
    if np.count_nonzero(values) > max(_MOST_NAMED_IN_DENSE, values.size / 2):
        for name, row in zip(rows, values, strict=True):
            yield _list(f"{' ' * indent}  {_key(name, indent + 2)}", _numbers(row), indent + 2)
        return
    owners, present = np.nonzero(values)
    bounds = owners.searchsorted(np.arange(len(rows) + 1))
    yield "".join(_rows(rows, bounds, columns, present, values[owners, present], indent + 2))


def _nested(
    key: str,
    levels: list[list[str]],
    paths: Ints,
    bounds: Ints,
    names: Sequence[str],
    columns: Ints,
    values: Floats,
    backoff: Floats,
    indent: int,
) -> Iterator[str]:
    """Maps within maps. `paths` has each row's key at every level, and is sorted."""
    lines = [f"{' ' * indent}{key}:{'' if paths.size else ' {}'}\n"]
    heads = [levels[-1][at] for at in paths[-1].tolist()]
    rows = _rows(heads, bounds, names, columns, values, indent + 2 * len(levels), backoff)
    before: list[int] = []
    for path, row in zip(paths[:-1].T.tolist(), rows, strict=True):
        for level in range(len(path) if path != before else 0):
            if path[: level + 1] != before[: level + 1]:
                margin = indent + 2 * (level + 1)
                lines.append(f"{' ' * margin}{_key(levels[level][path[level]], margin)}\n")
        lines.append(row)
        before = path
    yield "".join(lines)
