"""Joins coded texts without a Python step for each token."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hmmcli.arrays import Ints, offsets_of, stretch_sums
from hmmcli.data.sequences import Coded
from hmmcli.inference.columns import SLICE


def interleaved(*columns: Coded) -> Iterator[str]:
    """The first text of each column, then the second of each, and so on, a slice at a time."""
    tables = [np.array(column.names, object) for column in columns]
    for at in range(0, len(columns[0].codes), SLICE):
        parts = [""] * (len(columns) * len(columns[0].codes[at : at + SLICE]))
        for place, (table, column) in enumerate(zip(tables, columns, strict=True)):
            parts[place :: len(columns)] = table.take(column.codes[at : at + SLICE]).tolist()
        yield "".join(parts)


def followed(texts: Coded, offsets: Ints, between: str, after: str) -> Coded:
    """Each text with `between` after it, or `after` where it ends a sequence."""
    codes = texts.codes.astype(np.min_scalar_type(2 * len(texts.names)))
    codes[offsets[1:] - 1] += len(texts.names)
    return Coded([name + ending for ending in (between, after) for name in texts.names], codes)


def each_joined(texts: Coded, offsets: Ints, between: str) -> list[str]:
    """One string for each sequence."""
    whole = "".join(interleaved(Coded([name + between for name in texts.names], texts.codes)))
    widths, filled = np.array([len(name + between) for name in texts.names]), np.diff(offsets) > 0
    sizes = np.zeros(len(filled), np.int64)
    sizes[filled] = stretch_sums(widths, texts.codes, offsets_of(np.diff(offsets)[filled]))
    return [whole[a : max(b - len(between), a)] for a, b in pairwise(offsets_of(sizes).tolist())]
