"""Running products of many matrices, in a logarithmic number of NumPy calls."""

from collections.abc import Callable

import numpy as np

from hmmcli.arrays import Flags, Floats

_FEW = 64  # matrices, up to which fewer calls beat fewer products


def scan(product: Callable[[Floats, Floats], Floats], matrices: Floats, opens: Flags) -> Floats:
    """For each matrix, the first row of the product from the last one that `opens` up to it."""
    if len(matrices) <= _FEW and matrices.size <= 64 * _FEW:
        return _by_doubling(product, matrices.copy(), opens)[:, :1]
    rows = matrices[:, :1].copy()
    if opens.all():
        return rows
    pairs = product(matrices[:-1:2], matrices[1::2])
    np.copyto(pairs, matrices[1::2], where=opens[1::2, None, None])
    rows[1::2] = scan(product, pairs, opens[:-1:2] | opens[1::2])
    continued = product(rows[1:-1:2], matrices[2::2])
    np.copyto(rows[2::2], continued, where=~opens[2::2, None, None])
    return rows


def _by_doubling(
    product: Callable[[Floats, Floats], Floats], matrices: Floats, opens: Flags
) -> Floats:
    places = np.arange(len(opens))
    ranks = (places - np.maximum.accumulate(places * opens))[:, None, None]
    for level in range(int(ranks.max()).bit_length()):
        reach = 1 << level
        longer = product(matrices[:-reach], matrices[reach:])
        np.copyto(matrices[reach:], longer, where=ranks[reach:] >= reach)
    return matrices
