"""Many numbers as text."""

import numpy as np
import orjson

from hmmcli.arrays import Floats, Ints


def exact_forms(values: Floats | Ints) -> list[str]:
    """The `repr` of each, in a tenth of the time."""
    if not len(values):
        return []
    dumped = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    texts, sizes = dumped[1:-1].decode().split(","), np.abs(values)
    # orjson spells these in its own way: 0.00001, 1e-7, 1e16, null.
    unlike = np.flatnonzero(((sizes >= 1e-9) & (sizes < 1e-4)) | ~(sizes < 1e16))
    for at, value in zip(unlike.tolist(), values[unlike].tolist(), strict=True):
        texts[at] = repr(value)
    return texts
