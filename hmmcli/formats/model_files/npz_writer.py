"""Writes a model as NumPy arrays named after the YAML keys, without pickle."""

from typing import Any, BinaryIO

import numpy as np
import orjson

from hmmcli import limits
from hmmcli.arrays import Floats
from hmmcli.formats.model_files.schema import (
    BIN_EDGES,
    EFFECTS,
    EFFECTS_BETAS,
    EFFECTS_REFERENCES,
    STATE_SECTIONS,
    Field,
    Form,
    channel_sections,
    fields_of,
)
from hmmcli.formats.model_files.sections import Cut, Listed, cuts_of
from hmmcli.formats.model_files.versions import version_needed
from hmmcli.model import SECOND_ORDER, TRANSITIONS, Model
from hmmcli.model.effects import Effects
from hmmcli.model.tables import Table

_MOST_EMISSIONS_IN_FULL = 1 << 22  # of a listed table; up to here, older programs can read it
_MOST_PADDING = 1 << 20  # characters, beyond four times the text's own
_VERSION_WITH_JSON = 2
_VERSION_WITH_LISTED_EMISSIONS = 3

Named = dict[str, Any]  # arrays, or what NumPy makes them of


def write_npz_model(model: Model, stream: BinaryIO) -> None:
    arrays = _texts("states", model.states)
    for field, value in fields_of(model).items():
        arrays |= _field(field, value)
    for cut in cuts_of(model, STATE_SECTIONS):
        arrays |= _state_section(cut)
    if model.effects is not None:
        arrays |= _effects(model.effects)
    has_channels = bool(model.channels[0].name)
    if has_channels:
        arrays |= _json("channels", [channel.name for channel in model.channels])
    for number in range(len(model.channels)):
        prefix = f"channel{number + 1}_" if has_channels else ""
        arrays |= {prefix + key: array for key, array in _channel(model, number).items()}
    arrays["version"] = _version(model, arrays)

    # Zeros and padded names shrink a hundredfold; dense numbers not at all.
    emissions = model.channels[0].tables[0]
    size = emissions.shape.states * emissions.shape.outcomes
    if np.count_nonzero(emissions.numbers) > size / 2:
        np.savez(stream, **arrays)
    else:
        np.savez_compressed(stream, **arrays)


def _version(model: Model, arrays: Named) -> int:
    versions = [version_needed(model)]
    if any(key.endswith("_json") for key in arrays):
        versions.append(_VERSION_WITH_JSON)
    if any(key.endswith("emissions_at") for key in arrays):
        versions.append(_VERSION_WITH_LISTED_EMISSIONS)
    return max(versions)


def _field(field: Field, value: Any) -> Named:
    if field.form is Form.UNIT:
        return {field.name: "chars"}
    if field.form is Form.TEXT_BY_NAME:
        return _texts(field.name, list(value.items()))
    return _json(field.name, value)


def _effects(effects: Effects) -> Named:
    categories: dict[str, dict[str, list[str]]] = {part: {} for part in EFFECTS_BETAS}
    references = []
    for part, column, reference, others in effects.covariates:
        if isinstance(reference, str):
            categories[part][column] = [reference, *others]
        else:
            categories[part][column] = []
            references.append(reference)
    arrays = {key: effects.of_part(part) for part, key in EFFECTS_BETAS.items()}
    arrays[EFFECTS_REFERENCES] = np.array(references, np.float64)
    return _json(EFFECTS, categories) | arrays


def _state_section(cut: Cut) -> Named:
    section = cut.section
    if section.table == SECOND_ORDER:
        return {section.name: _rows_of_pairs(cut.table)} if section.is_main else {}
    is_large = cut.sizes.states > limits.DENSE_STATES
    if cut.has_weights:
        listed = cut.listed()
        is_weight = listed.places[-1] == cut.table.shape.outcomes
        return _listed(section.name, listed.select(~is_weight)) | {
            "backoff": listed.numbers[is_weight]
        }
    if section.table == TRANSITIONS and section.is_main and is_large:
        return _listed(section.name, cut.listed())
    return {section.name: cut.full()}


def _rows_of_pairs(table: Table) -> Floats:
    """The whole table as a matrix, even the rows that back off whole."""
    cells = table.cells
    states = table.shape.states
    matrix = np.zeros((states**2, table.shape.width))
    matrix[:, -1] = 1
    matrix[cells.histories * states + cells.states, cells.columns] = table.numbers
    return matrix


def _channel(model: Model, number: int) -> Named:
    channel = model.channels[number]
    arrays = _texts("symbols", channel.symbols)
    if channel.bin_edges:
        arrays[BIN_EDGES] = np.array(channel.bin_edges)
    if channel.classes:
        arrays |= _texts("classes", channel.classes)
    for cut in cuts_of(model, channel_sections(number)):
        shape = cut.table.shape
        is_small = shape.states * shape.outcomes <= _MOST_EMISSIONS_IN_FULL
        if cut.table.cells.is_dense or (is_small and not shape.depth):
            arrays[cut.section.name] = cut.full()
        else:
            arrays |= _listed(cut.section.name, cut.listed())
    return arrays


def _listed(key: str, listed: Listed) -> Named:
    return {key: listed.numbers, f"{key}_at": listed.places.astype(np.int32, order="C")}


def _texts(key: str, texts: Any) -> Named:
    return {key: texts} if _fits_array(texts) else _json(key, texts)


def _json(key: str, value: Any) -> Named:
    return {f"{key}_json": np.frombuffer(orjson.dumps(value, default=dict), np.uint8)}


def _fits_array(texts: Any) -> bool:
    """NumPy pads every text to the longest, and drops a NUL that ends one."""
    flat = np.array(texts, object).ravel().tolist()
    lengths = list(map(len, flat))
    is_compact = max(lengths) * len(flat) <= 4 * sum(lengths) + _MOST_PADDING
    return is_compact and not any(text.endswith("\0") for text in flat)
