"""What keeps a model from changing. An edit would not reach what has been prepared from it."""

from dataclasses import fields
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

K = TypeVar("K")
V = TypeVar("V")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written, even after `setflags(write=True)`."""
    return np.asarray(array.data.toreadonly())


class FrozenDict(dict[K, V]):
    """Unlike a `MappingProxyType`, it can be pickled and written as JSON."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("a model cannot be changed; model.replace(...) makes a changed copy")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class Frozen:
    """A base for frozen dataclasses whose `__post_init__` freezes what their fields hold."""

    def _set(self, **values: Any) -> None:
        vars(self).update(values)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles go through the constructor: they are frozen too, and hold no cache."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))  # type: ignore[arg-type]
