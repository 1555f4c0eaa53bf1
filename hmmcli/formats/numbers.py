"""Many numbers as text."""

import numpy as np
import orjson

from hmmcli.arrays import Floats, Ints


def exact_forms(values: Floats | Ints) -> list[str]:
    """The `repr` of each, in a tenth of the time."""
    if not len(values):
        return []
    dumped = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    texts = dumped[1:-1].decode().split(",")  # without the brackets
    sizes = np.abs(values)
    # orjson spells these in its own way: 0.00001, 1e-7, 1e16, null.
    is_small = (sizes >= 1e-9) & (sizes < 1e-4)
    is_huge_or_nan = ~(sizes < 1e16)
    positions = np.flatnonzero(is_small | is_huge_or_nan)
    for position, value in zip(positions.tolist(), values[positions].tolist(), strict=True):
        texts[position] = repr(value)
    return texts
