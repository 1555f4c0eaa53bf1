"""Reads a model from NumPy arrays named after the YAML keys, without pickle."""

from math import prod
from typing import Any, assert_never

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats
from hmmcli.errors import Notify
from hmmcli.formats.model_files.npz_arrays import ANY_LENGTH, Arrays
from hmmcli.formats.model_files.schema import (
    BIN_EDGES,
    EFFECTS,
    EFFECTS_BETAS,
    EFFECTS_REFERENCES,
    FIELDS,
    STATE_SECTIONS,
    Field,
    Form,
    Section,
    channel_sections,
)
from hmmcli.formats.model_files.sections import Listed, Sizes, tables_of
from hmmcli.model import SECOND_ORDER, TRANSITIONS, WIDER, Channel, Key, Model
from hmmcli.model.effects import TILTED_PARTS, Covariate, Effects
from hmmcli.model.effects_validation import check_room
from hmmcli.model.tables import Table
from hmmcli.model.validation import check_bin_edges, check_names, validated


def read_npz_model(path: str, notify: Notify) -> Model:
    arrays = Arrays(path)
    states = arrays.names("states")
    check_names("states", states, lambda key, row: path)
    limits.check_model_size(len(states), 1, path, is_dense="transitions_at" not in arrays)
    fields = {field.in_model: _field(arrays, field) for field in FIELDS}
    model = Model(
        states,
        _state_tables(arrays, len(states)),
        _channels(arrays, len(states)),
        effects=_effects(arrays, len(states)),
        **{name: value for name, value in fields.items() if value is not None},
    )
    arrays.check_all_asked_for()
    return validated(model, lambda key, row: path, notify)


def _field(arrays: Arrays, field: Field) -> Any:
    """Its value, or if the file has none, an empty one or None."""
    key = field.name
    match field.form:
        case Form.UNIT:
            unit = arrays.text(key, default="tokens")
            if unit not in ("tokens", "chars"):
                raise arrays.error(f"{key} is neither tokens nor chars", "Choose one.")
            return unit == "chars"
        case Form.NAMES:
            names = arrays.json(key, [str])
            return None if names is None else tuple(names)
        case Form.LISTS_OF_NAMES:
            return tuple(map(tuple, arrays.json(key, [[str]]) or ()))
        case Form.TEXT_BY_NAME:
            if key in arrays:
                return dict(arrays.checked(key, "U", ANY_LENGTH, 2).tolist())
            return {pair[0]: pair[-1] for pair in arrays.json(key, [[str]]) or () if pair}
        case Form.NAMES_BY_NAME:
            lists = arrays.json(key, {str: [str]}) or {}
            return {name: tuple(names) for name, names in lists.items()}
        case Form.STAY_BY_NAME:
            return arrays.json(key, {str: int})
        case _:
            assert_never(field.form)


def _effects(arrays: Arrays, states: int) -> Effects | None:
    covariates = _covariates(arrays)
    if not covariates:
        return None
    terms = dict.fromkeys(TILTED_PARTS, 0)
    for covariate in covariates:
        terms[covariate.part] += len(covariate.terms)
    check_room(terms["transitions"], states, arrays.path)
    return Effects(
        covariates,
        arrays.numbers(EFFECTS_BETAS["start"], terms["start"], states),
        arrays.numbers(EFFECTS_BETAS["transitions"], terms["transitions"], states, states),
    )


def _covariates(arrays: Arrays) -> tuple[Covariate, ...]:
    by_part = arrays.json(EFFECTS, {str: {str: [str]}})
    if by_part is None:
        return ()
    if not set(by_part) <= set(TILTED_PARTS):
        raise arrays.error("effects are only on start and transitions", f"Correct {EFFECTS}_json.")
    columns = [
        (part, column, categories)
        for part in TILTED_PARTS
        for column, categories in by_part.get(part, {}).items()
    ]
    numeric = sum(not categories for _, _, categories in columns)
    references = iter(arrays.numbers(EFFECTS_REFERENCES, numeric).tolist())
    covariates = []
    for part, column, categories in columns:
        reference = categories[0] if categories else next(references)
        covariates.append(Covariate(part, column, reference, tuple(categories[1:])))
    return tuple(covariates)


def _state_tables(arrays: Arrays, states: int) -> dict[Key, Table]:
    has_wider = "transitions_at" in arrays and "wider" in arrays
    sizes = Sizes(states, has_end="end" in arrays, has_wider=has_wider)
    found: dict[Section, Listed | Floats] = {}
    for section in STATE_SECTIONS:
        if section.table == WIDER and not has_wider:
            continue
        if section.table == SECOND_ORDER:
            if section.is_main and section.name in arrays:
                found[section] = _rows_of_pairs(arrays, section.name, sizes)
        elif section.is_needed or section.name in arrays:
            found[section] = _section(arrays, section.name, section, sizes)
    return tables_of(found, sizes)


def _channels(arrays: Arrays, states: int) -> tuple[Channel, ...]:
    names = arrays.json("channels", [str])
    if names is None or names == [""]:
        return (_channel(arrays, states, name="", prefix=""),)
    check_names("channels", names, lambda key, row: arrays.path)
    return tuple(
        _channel(arrays, states, name, prefix=f"channel{number}_")
        for number, name in enumerate(names, 1)
    )


def _channel(arrays: Arrays, states: int, name: str, prefix: str) -> Channel:
    symbols = arrays.names(f"{prefix}symbols")
    check_names("symbols", symbols, lambda key, row: arrays.path)
    classes = arrays.names(f"{prefix}classes") if f"{prefix}unknown" in arrays else ()
    sizes = Sizes(states, len(symbols), len(classes))
    outcomes = len(symbols) + len(classes)
    if f"{prefix}emissions_at" not in arrays:
        limits.check_model_size(states, outcomes, arrays.path, is_dense=False)
    found: dict[Section, Listed | Floats] = {}
    for section in channel_sections(0):
        key = prefix + section.name
        depth = section.table.depth
        if section.is_needed or key in arrays:
            limits.check_context(depth, outcomes, arrays.path)
            found[section] = _section(arrays, key, section, sizes)
        elif depth:
            break  # a longer context would have nothing to back off to
    tables = tuple(tables_of(found, sizes).values())
    return Channel(symbols, tables, classes, name, _bin_edges(arrays, prefix + BIN_EDGES))


def _bin_edges(arrays: Arrays, key: str) -> tuple[float, ...]:
    if key not in arrays:
        return ()
    edges = tuple(arrays.numbers(key, ANY_LENGTH).tolist())
    check_bin_edges(edges, arrays.path)
    return edges


def _section(arrays: Arrays, key: str, section: Section, sizes: Sizes) -> Listed | Floats:
    lengths = sizes.lengths(section)
    if section.table.depth > 0:
        return _rows_after_contexts(arrays, key, section, sizes)
    if len(lengths) == 1 or f"{key}_at" not in arrays:
        return arrays.numbers(key, *lengths)
    listed = arrays.listed(key, lengths)
    if section.table == TRANSITIONS and sizes.has_wider:
        states = np.arange(sizes.states)
        places = np.array([states, np.full_like(states, sizes.shape(TRANSITIONS).outcomes)])
        return listed.joined(Listed(places, arrays.numbers("backoff", sizes.states)))
    return listed


def _rows_after_contexts(arrays: Arrays, key: str, section: Section, sizes: Sizes) -> Listed:
    """Each row lists its back-off weight as its last entry."""
    shape = sizes.shape(section.table)
    listed = arrays.listed(key, (*sizes.lengths(section)[:-1], shape.width))
    rows = listed.places[:-1]
    columns = listed.places[-1]
    ends_row = np.diff(rows, append=-1).any(axis=0)
    if not np.where(ends_row, columns == shape.outcomes, columns < sizes.symbols).all():
        remedy = "Each row lists symbols, and one back-off weight."
        raise arrays.error(f"{section.name} is malformed", remedy)
    return listed


def _rows_of_pairs(arrays: Arrays, key: str, sizes: Sizes) -> Listed:
    """The file has the whole table as a matrix, even the rows that back off whole."""
    shape = sizes.shape(SECOND_ORDER)
    pairs = (sizes.states, sizes.states)
    matrix = arrays.numbers(key, prod(pairs), shape.width).reshape(*pairs, shape.width)
    is_listed = matrix != 0
    is_listed[..., -1] = is_listed[..., :-1].any(axis=-1) | (matrix[..., -1] != 1)
    return Listed(np.array(is_listed.nonzero()), matrix[is_listed])
