"""Joins coded texts without a Python step for each token."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hmmcli.arrays import Ints, offsets_of, stretch_sums
from hmmcli.data.sequences import Coded
from hmmcli.engine.words import Speller
from hmmcli.inference.columns import SLICE


def interleaved(*columns: Coded) -> Iterator[str]:
    """The first text of each column, then the second of each, and so on, a slice at a time."""
    speller = Speller(name for column in columns for name in column.names)
    names_before = offsets_of(np.array([len(column.names) for column in columns]))
    for start in range(0, len(columns[0].codes), SLICE):
        rows = np.column_stack([column.codes[start : start + SLICE] for column in columns])
        yield speller.text_of((rows + names_before[:-1]).ravel())


def followed(texts: Coded, offsets: Ints, between: str, after: str) -> Coded:
    """Each text with `between` after it, or `after` where it ends a sequence."""
    names = [name + between for name in texts.names] + [name + after for name in texts.names]
    codes = texts.codes.astype(np.min_scalar_type(len(names)))
    last_tokens = offsets[1:] - 1
    codes[last_tokens] += len(texts.names)
    return Coded(names, codes)


def each_joined(texts: Coded, offsets: Ints, between: str) -> list[str]:
    """One string for each sequence: all are joined at once, and then cut apart."""
    names = [name + between for name in texts.names]
    joined = "".join(interleaved(Coded(names, texts.codes)))
    widths = np.array([len(name) for name in names])
    lengths = np.diff(offsets)
    has_tokens = lengths > 0
    characters = np.zeros(len(lengths), np.int64)
    characters[has_tokens] = stretch_sums(widths, texts.codes, offsets_of(lengths[has_tokens]))
    bounds = pairwise(offsets_of(characters).tolist())
    return [joined[start : stop - len(between)] if stop > start else "" for start, stop in bounds]
