"""A model as the loops read it.

States are taken a *strip* of `width` at a time. A *tile* is `width` numbers, one for each state of
a strip: the transitions into it from one source, or its evidence for one row. Tiles of zeros are
left out, so the same loops serve dense models and sparse ones.

A chain's *variants* have the same tiles with other numbers, which lie one variant after another.
A plain chain has one variant.
"""

import cython
import numpy as np

from hmmcli.engine.loops.c_types import (
    Flag,
    GivenIndices,
    GivenInts,
    Index,
    Int,
    Real,
    Reals,
)

CACHE_LINE = cython.declare(cython.const[cython.int], 64)  # bytes
REAL_BYTES = cython.declare(cython.const[cython.int], 8)


@cython.final
@cython.cclass
class Tiles:
    """Lists of tiles. List i has those from `first[i]` up to `first[i + 1]`.

    Transitions have a list for each strip, and `index` is each tile's source.
    Evidence has a list for each row, and `index` is each tile's strip.
    """

    first: GivenIndices
    index: GivenInts
    values: Reals

    def numbers(self) -> object:
        """The values, as an array that may be changed in place."""
        return np.asarray(self.values)

    def count(self) -> Index:
        return len(self.index)


@cython.cfunc
@cython.exceptval(check=True)
def new_tiles(first: GivenIndices, index: GivenInts, values: Reals) -> Tiles:
    tiles: Tiles = Tiles()
    tiles.first = first
    tiles.index = index
    tiles.values = values
    return tiles


@cython.final
@cython.cclass
class Direction:
    """A chain, as time runs forwards or backwards.

    Backing off goes through the hub, a silent state that is stored after the others.
    """

    transitions: Tiles
    initial: Reals  # π forwards, and e backwards, for each variant
    final: Reals  # e forwards, and π backwards, for each variant
    variants: Index
    in_tiles: Index  # how many numbers one variant's tiles hold
    to_hub: Reals
    has_hub: Flag
    is_complete: Flag  # every strip lists every source

    def __init__(
        self,
        first: GivenIndices,
        sources: GivenInts,
        values: Reals,
        width: Index,
        variants: Index,
        has_hub: Flag,
        is_complete: Flag,
    ) -> None:
        """`values` holds the tiles, and then the vectors `initial`, `final` and `to_hub`."""
        self.variants = variants
        self.in_tiles = len(sources) * width
        size: Index = variants * (len(first) - 1) * width
        vectors: Index = variants * self.in_tiles
        self.transitions = new_tiles(first, sources, values)
        self.initial = values[vectors : vectors + size]
        self.final = values[vectors + size : vectors + 2 * size]
        self.to_hub = values[vectors + 2 * size :]
        self.has_hub = has_hub
        self.is_complete = is_complete


@cython.cfunc
@cython.inline
@cython.nogil
def offset_of(direction: Direction, variant: Index) -> Index:
    """Where a variant's numbers start among those of the tiles."""
    return variant * direction.in_tiles


@cython.final
@cython.cclass
class TiledModel:
    """π, a, e and b, in one arithmetic and for one width of strip."""

    arithmetic: Int
    width: Index
    ahead: Direction
    evidence: Tiles
    low: Real  # a scaled entry of α under this could underflow in one step
    size: Index  # the states, padded to whole strips
    stride: Index  # the length of a vector: the states, and the hub if there is one

    def __init__(
        self, arithmetic: Int, width: Index, ahead: Direction, evidence: Tiles, low: Real
    ) -> None:
        self.arithmetic = arithmetic
        self.width = width
        self.ahead = ahead
        self.evidence = evidence
        self.low = low
        self.size = len(ahead.to_hub)
        self.stride = self.size + 1 if ahead.has_hub else self.size


@cython.cfunc
@cython.exceptval(check=True)
def aligned(size: Index) -> Reals:
    """Uninitialised, and such that no vector load spans two cache lines."""
    room: Reals = np.empty(size + CACHE_LINE // REAL_BYTES)
    skip: Index = 0
    if cython.compiled:
        address: cython.size_t = cython.cast(cython.size_t, cython.address(room[0]))
        skip = (CACHE_LINE - address % CACHE_LINE) // REAL_BYTES
    return room[skip : skip + size]


@cython.cfunc
@cython.exceptval(check=True)
def aligned_zeros(size: Index) -> Reals:
    values: Reals = aligned(size)
    values[:] = 0
    return values


def zeros_for_tiles(size: Index) -> object:
    return np.asarray(aligned_zeros(size))
