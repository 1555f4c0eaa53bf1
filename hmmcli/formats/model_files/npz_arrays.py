"""The arrays of a `.npz` file, each checked as it is asked for."""

import zipfile
from math import prod
from typing import Any

import numpy as np
import orjson
from numpy.lib import format as npy
from numpy.typing import NDArray

from hmmcli import limits
from hmmcli.arrays import Floats, Ints
from hmmcli.errors import UserError, quoted, suggestion
from hmmcli.formats.model_files.sections import Listed
from hmmcli.formats.model_files.versions import check_version
from hmmcli.formats.readers.text import unreadable

ANY_LENGTH = -1
_NEEDED = ("states", "symbols", "start", "transitions", "emissions")
_BYTES_A_NUMBER = 10  # its own 8, and room for the names


class Arrays:
    def __init__(self, path: str) -> None:
        self.path = path
        self._arrays = _load(path)
        self._asked = set(_NEEDED)
        check_version(self.text("version", default="1"), path)

    def __contains__(self, key: str) -> bool:
        self._asked.add(key)
        return key in self._arrays

    def error(self, problem: str, remedy: str) -> UserError:
        return UserError(problem, remedy, self.path)

    def check_all_asked_for(self) -> None:
        for key in self._arrays:
            if key not in self._asked:
                raise self.error(f"unknown array {quoted(key)}", suggestion(key, self._asked))

    def text(self, key: str, default: str) -> str:
        return str(self._arrays[key]) if key in self else default

    def checked(self, key: str, kinds: str, *shape: int) -> NDArray[Any]:
        """`kinds` are NumPy's letters for types. The first size may be `ANY_LENGTH`."""
        if key not in self:
            raise self.error(f"there is no array {key}", f"A model has {', '.join(_NEEDED)}.")
        array = self._arrays[key]
        if shape[0] == ANY_LENGTH:
            shape = (array.size // prod(shape[1:]), *shape[1:])
        if array.dtype.kind not in kinds or array.shape != shape:
            problem = f"{key} is an array of {array.dtype} with shape {array.shape}"
            content = "text" if "U" in kinds else "numbers"
            raise self.error(problem, f"It should hold {content}, with shape {shape}.")
        return array

    def names(self, key: str) -> tuple[str, ...]:
        if names := self.json(key, [str]):
            return tuple(names)
        return tuple(self.checked(key, "Uiu", ANY_LENGTH).astype(str, copy=False).tolist())

    def numbers(self, key: str, *shape: int) -> Floats:
        return self.checked(key, "fiu", *shape).astype(np.float64, copy=False)

    def listed(self, key: str, lengths: tuple[int, ...]) -> Listed:
        """In order. `lengths` are those of the axes."""
        numbers = self.numbers(key, ANY_LENGTH)
        places = self.checked(f"{key}_at", "iu", len(lengths), len(numbers)).astype(np.int64)
        listed = Listed(places, numbers)
        is_inside = bool(((places >= 0) & (places < np.array(lengths)[:, None])).all())
        if is_inside and _is_increasing(places):
            return listed
        listed = listed.select(np.lexsort(places[::-1]))
        if is_inside and _is_increasing(listed.places):
            return listed
        raise self.error(f"{key}_at repeats a place, or has one out of range", "Correct it.")

    def json(self, key: str, shape: Any) -> Any:
        """None if there is no `KEY_json`."""
        if f"{key}_json" not in self:
            return None
        try:
            value = orjson.loads(self._arrays[f"{key}_json"].tobytes())
        except orjson.JSONDecodeError:
            value = None
        if not _has_shape(value, shape):
            raise self.error(f"{key}_json is not the JSON of a model's {key}", "Correct it.")
        return value


def _is_increasing(places: Ints) -> bool:
    """Strictly, and as words do in a dictionary: the first axis that differs decides."""
    is_later = np.zeros(places.shape[1], bool)[1:]
    for axis in places[::-1]:
        is_later = np.where(axis[1:] == axis[:-1], is_later, axis[1:] > axis[:-1])
    return bool(is_later.all())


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
            size = sum(member.file_size for member in archive.infolist())
            if size > _BYTES_A_NUMBER * limits.MODEL_NUMBERS:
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
