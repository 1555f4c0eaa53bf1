"""A model as NumPy arrays named after the YAML keys, without pickle."""

import zipfile
from math import prod
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from hmmcli import limits
from hmmcli.arrays import Floats
from hmmcli.errors import Notify, UserError, quoted, suggestion
from hmmcli.formats.files import unreadable
from hmmcli.model import FORMAT_VERSION, PARTS, Model, check_version, validated

_NEEDED = ("states", "symbols", *PARTS)
_KEYS = ("version", *_NEEDED, "end", "classes", "unknown", "unit", "training")


def write_npz_model(model: Model, stream: BinaryIO) -> None:
    if any(name.endswith("\0") for name in (*model.states, *model.symbols, *model.classes)):
        raise UserError("NumPy would drop the NUL that ends a name", "Save the model as YAML.")
    known, unknown = np.split(model.emissions, [len(model.symbols)], axis=1)
    arrays: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "states": model.states,
        "symbols": model.symbols,
        "start": model.start,
        "transitions": model.transitions,
        "emissions": known,
        "end": model.end,
        "classes": model.classes or None,
        "unknown": unknown.T if model.classes else None,
        "unit": "chars" if model.reads_characters else None,
        "training": list(model.training.items()) or None,
    }
    # Sparse emissions and padded names shrink a hundredfold; dense numbers not at all.
    dense = np.count_nonzero(model.emissions) > model.emissions.size / 2
    save = np.savez if dense else np.savez_compressed
    save(stream, **{key: value for key, value in arrays.items() if value is not None})


def read_npz_model(path: str, notify: Notify) -> Model:
    arrays = _load(path)
    check_version(str(arrays.get("version", FORMAT_VERSION)), path)
    for key in arrays.keys() - set(_KEYS):
        raise UserError(f"unknown array {quoted(key)}", suggestion(key, _KEYS), path)

    def checked(key: str, kinds: str, *shape: int) -> NDArray[Any]:
        if key not in arrays:
            raise UserError(f"there is no array {key}", f"A model has {', '.join(_NEEDED)}.", path)
        array = arrays[key]
        wanted = tuple(
            size if size >= 0 else max(array.size // prod(shape[1:]), 0) for size in shape
        )
        if array.dtype.kind not in kinds or array.shape != wanted:
            problem = f"{key} is an array of {array.dtype} with shape {array.shape}"
            content = "numbers" if "f" in kinds else "text"
            raise UserError(problem, f"It should hold {content}, with shape {wanted}.", path)
        return array

    def names(key: str) -> tuple[str, ...]:
        return tuple(map(str, checked(key, "Uiu", -1).tolist()))

    def numbers(key: str, *shape: int) -> Floats:
        return checked(key, "fiu", *shape).astype(np.float64, copy=False)

    states, symbols = names("states"), names("symbols")
    classes = names("classes") if arrays.keys() & {"classes", "unknown"} else ()
    size, unit = len(states), str(arrays.get("unit", "tokens"))
    limits.check_model_size(size, len(symbols) + len(classes), path)
    if unit not in ("tokens", "chars"):
        raise UserError("unit is neither tokens nor chars", "Choose one.", path)
    emissions = numbers("emissions", size, len(symbols))
    if classes:
        emissions = np.hstack([emissions, numbers("unknown", len(classes), size).T])
    model = Model(
        states,
        symbols,
        numbers("start", size),
        numbers("transitions", size, size),
        emissions,
        end=numbers("end", size) if "end" in arrays else None,
        classes=classes,
        reads_characters=unit == "chars",
        training=dict(checked("training", "U", -1, 2).tolist()) if "training" in arrays else {},
    )
    return validated(model, lambda key, row: path, notify)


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
