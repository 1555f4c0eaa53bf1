"""A model as NumPy arrays named after the YAML keys, without pickle."""

import zipfile
from math import prod
from typing import Any, BinaryIO

import numpy as np
import orjson
from numpy.lib import format as npy
from numpy.typing import NDArray

from hmmcli import limits
from hmmcli.arrays import Floats, Ints
from hmmcli.errors import Notify, UserError, quoted, suggestion
from hmmcli.formats.model_files.versions import check_version, version_needed
from hmmcli.formats.model_files.yaml_reader import CONTEXT_KEYS
from hmmcli.formats.readers.text import unreadable
from hmmcli.model import Channel, Context, Model, SparseTransitions
from hmmcli.model.validation import check_names, validated

_NEEDED = ("states", "symbols", "start", "transitions", "emissions")
_MOST_PADDING = 1 << 20  # characters, beyond four times the text's own


def write_npz_model(model: Model, stream: BinaryIO) -> None:
    moves = model.transitions
    texts: dict[str, Any] = {
        "states": model.states,
        "training": list(model.training.items()) or None,
    }
    arrays: dict[str, Any] = {
        "start": model.start,
        "end": model.end,
        "second_order": model.second_order,
    }
    if isinstance(moves, SparseTransitions):
        arrays |= {
            "transitions": moves.listed,
            "transitions_at": np.array([moves.sources, moves.targets]),
        }
        arrays |= {"backoff": moves.backoff, "wider": moves.wider}
    else:
        arrays["transitions"] = moves
    for number, channel in enumerate(model.channels, 1):
        prefix = f"channel{number}_" * bool(channel.name)
        known, unknown = np.split(channel.emissions, [len(channel.symbols)], axis=1)
        texts |= {f"{prefix}symbols": channel.symbols, f"{prefix}classes": channel.classes or None}
        arrays |= {
            f"{prefix}emissions": known,
            f"{prefix}unknown": unknown.T if channel.classes else None,
        }
        for depth, context in enumerate(channel.contexts, 1):
            earlier, columns = channel.listed_after(depth)
            key = prefix + CONTEXT_KEYS[depth - 1]
            arrays |= {
                key: context.probabilities,
                f"{key}_at": np.vstack([earlier, context.states, columns]).astype(np.int32),
            }
    texts = {key: value for key, value in texts.items() if value is not None}
    as_json = {key: value for key, value in texts.items() if not _fits_array(value)}
    as_json |= (
        {"channels": [channel.name for channel in model.channels]} if model.channels[0].name else {}
    )
    as_json |= {
        key: value
        for key in ("min_stay", "fixed", "tied", "columns")
        if (value := getattr(model, key))
    }
    as_json |= {} if model.mixed_words is None else {"mixed_words": model.mixed_words}
    arrays |= {key: value for key, value in texts.items() if key not in as_json}
    arrays |= {
        key: np.frombuffer(orjson.dumps(value, dict), np.uint8)
        for key, value in ((f"{k}_json", v) for k, v in as_json.items())
    }
    arrays |= {
        "version": 2 if as_json else version_needed(model),
        "unit": "chars" if model.reads_characters else None,
    }
    # Sparse emissions and padded names shrink a hundredfold; dense numbers not at all.
    dense = np.count_nonzero(model.emissions) > model.emissions.size / 2
    save = np.savez if dense else np.savez_compressed
    save(stream, **{key: value for key, value in arrays.items() if value is not None})


def _fits_array(texts: Any) -> bool:
    """NumPy pads every text to the longest, and drops a NUL that ends one."""
    flat = np.array(texts, object).ravel().tolist()
    lengths = list(map(len, flat))
    is_compact = max(lengths) * len(flat) <= 4 * sum(lengths) + _MOST_PADDING
    return is_compact and not any(text.endswith("\0") for text in flat)


def read_npz_model(path: str, notify: Notify) -> Model:
    arrays = _Arrays(path)
    states = arrays.names("states")
    size, unit = len(states), str(arrays.taken("unit", "tokens"))
    limits.check_model_size(size, 1, path, is_dense="transitions_at" not in arrays)
    if unit not in ("tokens", "chars"):
        raise UserError("unit is neither tokens nor chars", "Choose one.", path)
    names = arrays.json("channels", [str], [""])
    check_names("channels", names if names != [""] else ["one"], lambda key, row: path)
    has_end, mixed_words = "end" in arrays, arrays.json("mixed_words", [str], None)
    pairs = (
        arrays.numbers("second_order", size**2, size + has_end + 1)
        if "second_order" in arrays
        else None
    )
    training = (
        arrays.checked("training", "U", -1, 2).tolist()
        if "training" in arrays
        else arrays.json("training", [[str]], [])
    )
    model = Model(
        states,
        arrays.numbers("start", size),
        _transitions(arrays, size),
        tuple(
            _channel(arrays, f"channel{at}_" * bool(name), name, size)
            for at, name in enumerate(names, 1)
        ),
        end=arrays.numbers("end", size) if has_end else None,
        second_order=pairs,
        min_stay=arrays.json("min_stay", {str: int}, {}),
        fixed=tuple(map(tuple, arrays.json("fixed", [[str]], []))),
        tied=tuple(map(tuple, arrays.json("tied", [[str]], []))),
        reads_characters=unit == "chars",
        mixed_words=None if mixed_words is None else tuple(mixed_words),
        columns={
            key: tuple(value) for key, value in arrays.json("columns", {str: [str]}, {}).items()
        },
        training={pair[0]: pair[-1] for pair in training if pair},
    )
    arrays.check_all_taken()
    return validated(model, lambda key, row: path, notify)


def _transitions(arrays: "_Arrays", size: int) -> Floats | SparseTransitions:
    if "transitions_at" not in arrays:
        return arrays.numbers("transitions", size, size)
    places, listed = arrays.listed("transitions", [size, size])
    more = [arrays.numbers(key, size) for key in ("backoff", "wider") if "wider" in arrays]
    return SparseTransitions(places[0], places[1], listed, *more)


def _channel(arrays: "_Arrays", prefix: str, name: str, size: int) -> Channel:
    symbols = arrays.names(f"{prefix}symbols")
    classes = arrays.names(f"{prefix}classes") if f"{prefix}unknown" in arrays else ()
    known, outcomes = len(symbols), len(symbols) + len(classes)
    limits.check_model_size(size, outcomes, arrays.path, is_dense=False)
    emissions = arrays.numbers(f"{prefix}emissions", size, known)
    if classes:
        emissions = np.hstack([emissions, arrays.numbers(f"{prefix}unknown", len(classes), size).T])
    contexts = []
    for depth, key in enumerate(CONTEXT_KEYS, 1):
        if prefix + key not in arrays:
            break
        limits.check_context(depth, outcomes, arrays.path)
        places, chances = arrays.listed(prefix + key, [*[known] * depth, size, outcomes + 1])
        context = Context.after(known, outcomes, places[:-2], places[-2], places[-1], chances)
        if ((places[-1] >= known) & (places[-1] < outcomes)).any() or (
            places[-1] == outcomes
        ).sum() != context.rows.max(initial=-1) + 1:
            raise UserError(
                f"{key} is malformed",
                "Each row lists symbols, and one back-off weight.",
                arrays.path,
            )
        contexts.append(context)
    return Channel(symbols, emissions, classes, tuple(contexts), name)


class _Arrays:
    def __init__(self, path: str) -> None:
        self.path, self._arrays = path, _load(path)
        self._asked = set(_NEEDED)
        check_version(str(self.taken("version", 1)), path)

    def __contains__(self, key: str) -> bool:
        self._asked.add(key)
        return key in self._arrays

    def taken(self, key: str, default: Any) -> Any:
        return self._arrays[key] if key in self else default

    def check_all_taken(self) -> None:
        for key in self._arrays.keys() - self._asked:
            raise UserError(f"unknown array {quoted(key)}", suggestion(key, self._asked), self.path)

    def checked(self, key: str, kinds: str, *shape: int) -> NDArray[Any]:
        """A first size of -1 is whatever fits."""
        if key not in self:
            raise UserError(
                f"there is no array {key}", f"A model has {', '.join(_NEEDED)}.", self.path
            )
        array = self._arrays[key]
        wanted = tuple(size if size >= 0 else array.size // prod(shape[1:]) for size in shape)
        if array.dtype.kind not in kinds or array.shape != wanted:
            problem = f"{key} is an array of {array.dtype} with shape {array.shape}"
            content = "text" if "U" in kinds else "numbers"
            raise UserError(problem, f"It should hold {content}, with shape {wanted}.", self.path)
        return array

    def names(self, key: str) -> tuple[str, ...]:
        return tuple(self.json(key, [str], None) or map(str, self.checked(key, "Uiu", -1).tolist()))

    def numbers(self, key: str, *shape: int) -> Floats:
        return self.checked(key, "fiu", *shape).astype(np.float64, copy=False)

    def listed(self, key: str, bounds: list[int]) -> tuple[Ints, Floats]:
        """Where some entries lie, with a row for each axis, and their values; in order."""
        values = self.numbers(key, -1)
        places = self.checked(f"{key}_at", "iu", len(bounds), len(values)).astype(np.int64)
        order = np.lexsort(places[::-1])
        places = places[:, order]
        if ((places < 0) | (places >= np.array(bounds)[:, None])).any() or not np.diff(places).any(
            axis=0
        ).all():
            raise UserError(
                f"{key}_at repeats a place, or has one out of range", "Correct it.", self.path
            )
        return places, values[order]

    def json(self, key: str, shape: Any, default: Any) -> Any:
        if f"{key}_json" not in self:
            return default
        try:
            value = orjson.loads(self._arrays[f"{key}_json"].tobytes())
        except orjson.JSONDecodeError:
            value = None
        if not _has_shape(value, shape):
            raise UserError(
                f"{key}_json is not the JSON of a model's {key}", "Correct it.", self.path
            )
        return value


def _has_shape(value: Any, shape: Any) -> bool:
    """A shape is a type, `[shape]` or `{str: shape}`."""
    if isinstance(shape, type):
        return isinstance(value, shape)
    if not isinstance(value, type(shape)):
        return False
    items, inner = (value.values(), shape[str]) if isinstance(shape, dict) else (value, shape[0])
    return all(_has_shape(item, inner) for item in items)


def _load(path: str) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 10 * limits.MODEL_NUMBERS:
                problem = f"the model is past the limit of {limits.MODEL_NUMBERS:,} probabilities"
                raise UserError(problem, "Use fewer states or symbols.", path)
            return {
                name.removesuffix(".npy"): npy.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
    except UserError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own
        if "pickle" in str(error):
            problem = "an array holds Python objects, which only pickle could load"
            raise UserError(problem, "Save names with .astype(str).", path) from None
        raise unreadable(path, error) from None
