"""Lays transitions and evidence out in tiles, and takes counts back out of them."""

import cython
import numpy as np

from hmmcli.engine.loops.c_types import (
    Flag,
    GivenIndices,
    GivenInts,
    GivenReals,
    Index,
    Indices,
    Int,
    Ints,
    Real,
    Reals,
)
from hmmcli.engine.loops.tiles import Tiles, aligned, new_tiles

GivenTable = cython.typedef(cython.const[cython.double][:, :])


def number_tiles(sources: GivenInts, targets: GivenInts, width: Int, strips: Index) -> tuple:
    """Gives each strip of targets a tile for every source that reaches it.

    The transitions come sorted by source. Returns each strip's first tile, each tile's source,
    and each transition's place among the tiles' numbers.
    """
    edge: Index
    strip: Index
    latest_source: Ints = np.full(strips, -1, np.intc)
    tiles_in: Indices = np.zeros(strips, np.intp)
    places: Indices = np.empty(len(sources), np.intp)
    for edge in range(len(sources)):
        strip = targets[edge] // width
        if latest_source[strip] != sources[edge]:
            latest_source[strip] = sources[edge]
            tiles_in[strip] += 1
        places[edge] = tiles_in[strip] - 1  # for now, which of its strip's tiles

    first: Indices = np.zeros(strips + 1, np.intp)
    for strip in range(strips):
        first[strip + 1] = first[strip] + tiles_in[strip]
        if width > 1:  # the step takes tiles in pairs, so an odd number gets an empty one in front
            first[strip + 1] += tiles_in[strip] % 2

    tile_sources: Ints = np.zeros(first[strips], np.intc)
    for edge in range(len(sources)):
        strip = targets[edge] // width
        tile: Index = first[strip + 1] - tiles_in[strip] + places[edge]
        tile_sources[tile] = sources[edge]
        places[edge] = tile * width + targets[edge] % width
    return np.asarray(first), np.asarray(tile_sources), np.asarray(places)


def pack_transitions(
    transitions: GivenTable, places: GivenIndices, tiles: cython.double[:, ::1]
) -> None:
    """Puts each variant's listed transitions in their places, in that variant's line of `tiles`."""
    variant: Index
    edge: Index
    with cython.nogil:
        for variant in range(transitions.shape[0]):
            for edge in range(len(places)):
                tiles[variant, places[edge]] = transitions[variant, edge]


def least_above_zero(values: GivenReals) -> Real:
    """Of some probabilities; 1 if there is none."""
    at: Index
    least: Real = 1
    for at in range(len(values)):
        least = min(values[at] if values[at] > 0 else 1.0, least)
    return least


def pack_evidence(
    table: GivenTable, owners: GivenInts, rows: GivenIndices, width: Index, impossible: Real
) -> tuple:
    """The tiles of these rows, which are in order, and their least value that is possible."""
    first: Indices = np.zeros(table.shape[1] + 1, np.intp)
    strips: Ints = np.empty(len(rows) * ((len(owners) + width - 1) // width), np.intc)
    with cython.nogil:
        _list_emitting_strips(table, owners, rows, width, impossible, first, strips)
    count: Index = first[table.shape[1]]
    evidence: Tiles = new_tiles(first, strips[:count], aligned(count * width))
    with cython.nogil:
        least: Real = _fill_tiles(table, owners, rows, width, impossible, evidence)
    return evidence, least


@cython.cfunc
@cython.inline
@cython.nogil
def _list_emitting_strips(
    table: GivenTable,
    owners: GivenInts,
    rows: GivenIndices,
    width: Index,
    impossible: Real,
    first: Indices,
    strips: Ints,
) -> cython.void:
    at: Index
    row: Index
    strip: Index
    state: Index
    count: Index = 0
    strips_in_all: Index = (len(owners) + width - 1) // width
    is_only_strip: Flag = strips_in_all == 1  # then looking would cost more than it could save
    for at in range(len(rows)):
        row = rows[at]
        for strip in range(strips_in_all):
            for state in range(strip * width, min((strip + 1) * width, len(owners))):
                if is_only_strip or table[owners[state], row] != impossible:
                    strips[count] = strip
                    count += 1
                    break
        first[row + 1] = count
    for row in range(table.shape[1]):  # the other rows get empty lists
        first[row + 1] = max(first[row + 1], first[row])


@cython.cfunc
@cython.inline
@cython.nogil
def _fill_tiles(
    table: GivenTable,
    owners: GivenInts,
    rows: GivenIndices,
    width: Index,
    impossible: Real,
    evidence: Tiles,
) -> Real:
    at: Index
    tile: Index
    k: Index
    least: Real = 1
    for at in range(len(rows)):
        row: Index = rows[at]
        for tile in range(evidence.first[row], evidence.first[row + 1]):
            first_state: Index = evidence.index[tile] * width
            filled: Index = min(width, len(owners) - first_state)
            least_here: Real = 1  # apart from `least`, so that a tile need not wait for the last
            for k in range(filled):
                value: Real = table[owners[first_state + k], row]
                evidence.values[tile * width + k] = value
                least_here = min(value if value != impossible else 1.0, least_here)
            least = min(least_here, least)
            for k in range(filled, width):
                evidence.values[tile * width + k] = impossible
    return least


def unpack_counts(
    counts: Reals, evidence: Tiles, owners: GivenInts, width: Index, table: cython.double[:, ::1]
) -> None:
    """Adds counts that lie as the evidence's tiles do to a table shaped as the evidence was."""
    row: Index
    tile: Index
    k: Index
    with cython.nogil:
        for row in range(table.shape[1]):
            for tile in range(evidence.first[row], evidence.first[row + 1]):
                first_state: Index = evidence.index[tile] * width
                for k in range(min(width, len(owners) - first_state)):
                    table[owners[first_state + k], row] += counts[tile * width + k]
