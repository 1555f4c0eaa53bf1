"""The loops that Cython compiles at install. The same source also runs as it is, slowly.

They check no index, so only `engine/` calls them, on arrays that it has validated.
"""

import os
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any, NamedTuple

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

_FAILURE_RECORD = os.path.join(__path__[0], "build_failure.txt")  # hatch_build.py writes it


class _WiderBuild(NamedTuple):
    """`recurrences`, built once more for processors with wider vectors."""

    folder: str
    instruction_set: str
    cpu_features: tuple[str, ...]

    def is_usable(self) -> bool:
        built = os.path.join(__path__[0], self.folder, f"recurrences{EXTENSION_SUFFIXES[0]}")
        return all(map(__cpu_features__.get, self.cpu_features)) and os.path.exists(built)


_AVX512 = _WiderBuild(
    "x86_64_v4", "AVX-512", ("AVX512F", "AVX512BW", "AVX512CD", "AVX512DQ", "AVX512VL")
)
_AVX2 = _WiderBuild("x86_64_v3", "AVX2", ("AVX2", "FMA3", "F16C"))

_widest_build = next((build for build in (_AVX512, _AVX2) if build.is_usable()), None)
_package = f"{__name__}.{_widest_build.folder}" if _widest_build else __name__
recurrences: Any = import_module(f"{_package}.recurrences")

# The step's sums for a strip must fit in the vector registers. Clang vectorises 2, 4, 8 and 32
# of them, but not 16: after any change to the step, time it.
WIDEST = 32 if _widest_build is _AVX512 else 8
IS_COMPILED = not recurrences.__file__.endswith(".py")


def instruction_set() -> str:
    """That of the compiled loops in use."""
    import platform

    if _widest_build:
        return _widest_build.instruction_set
    return f"baseline {platform.machine()}"


def why_uncompiled() -> str:
    """What the compiler said at install."""
    try:
        with open(_FAILURE_RECORD, encoding="utf-8") as record:
            return record.read().strip()
    except FileNotFoundError:
        return "no install has built this copy of the source for this Python"
