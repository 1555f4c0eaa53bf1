"""The loops that Cython compiles at install. The same source also runs as it is, slowly.

They check no index, so only `engine/` calls them, on arrays that it has validated.
"""

import os
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

# `recurrences` is built once more for each of these, in a folder of that name. Widest first.
_INSTRUCTION_SETS = {
    "x86_64_v4": ("AVX512F", "AVX512BW", "AVX512CD", "AVX512DQ", "AVX512VL"),
    "x86_64_v3": ("AVX2", "FMA3", "F16C"),
}


def _fastest_build() -> str:
    for name, features in _INSTRUCTION_SETS.items():
        built = os.path.join(__path__[0], name, f"recurrences{EXTENSION_SUFFIXES[0]}")
        if all(map(__cpu_features__.get, features)) and os.path.exists(built):
            return f"{__name__}.{name}"
    return __name__


recurrences: Any = import_module(f"{_fastest_build()}.recurrences")

# The step's sums for a strip must fit in the vector registers. Clang vectorises 2, 4, 8 and 32
# of them, but not 16: after any change to the step, time it.
WIDEST = 32 if "x86_64_v4" in recurrences.__name__ else 8
IS_COMPILED = not recurrences.__file__.endswith(".py")
