"""Lays transitions and evidence out in strips of `width` states, leaving out the empty ones."""

import cython
import numpy as np

Index = cython.typedef(cython.Py_ssize_t)


def number_blocks(
    sources: cython.const[cython.int][::1],
    targets: cython.const[cython.int][::1],
    width: cython.int,
    strips: Index,
) -> tuple:
    """Gives each strip of targets a block for every source that reaches it.

    The step takes blocks in pairs, so an odd number of them gets an empty one in front. The
    transitions come sorted by source. Returns each strip's first block, each block's source,
    and each transition's place among the blocks' numbers.
    """
    edge: Index
    strip: Index
    latest: cython.int[::1] = np.full(strips, -1, np.intc)
    first: Index[::1] = np.zeros(strips + 1, np.intp)
    places: Index[::1] = np.empty(len(sources), np.intp)
    for edge in range(len(sources)):
        strip = targets[edge] // width
        if latest[strip] != sources[edge]:
            latest[strip] = sources[edge]
            first[strip + 1] += 1
        places[edge] = first[strip + 1] - 1
    for strip in range(strips):
        latest[strip] = first[strip + 1] % 2 if width > 1 else 0  # now its empty blocks
        first[strip + 1] += first[strip] + latest[strip]
    block_sources: cython.int[::1] = np.zeros(first[strips], np.intc)
    for edge in range(len(sources)):
        strip = targets[edge] // width
        block: Index = first[strip] + latest[strip] + places[edge]
        block_sources[block] = sources[edge]
        places[edge] = block * width + targets[edge] % width
    return np.asarray(first), np.asarray(block_sources), np.asarray(places)


def emitting_strips(
    table: cython.const[cython.double][:, :],
    owners: cython.const[cython.int][::1],
    width: Index,
    zero: cython.double,
    is_used: cython.const[cython.uchar][::1],
) -> tuple:
    """Each row's first block, and each block's strip: one in which some state can emit the row."""
    row: Index
    strip: Index
    state: Index
    count: Index = 0
    size: Index = len(owners)
    per_row: Index = (size + width - 1) // width
    first: Index[::1] = np.zeros(table.shape[1] + 1, np.intp)
    strips: cython.int[::1] = np.empty(table.shape[1] * per_row, np.intc)
    for row in range(table.shape[1]):
        for strip in range(per_row if is_used[row] else 0):
            for state in range(strip * width, min((strip + 1) * width, size)):
                if per_row == 1 or table[owners[state], row] != zero:
                    strips[count] = strip
                    count += 1
                    break
        first[row + 1] = count
    return np.asarray(first), np.asarray(strips)[:count]


def copy_blocks(
    table: cython.const[cython.double][:, :],
    owners: cython.const[cython.int][::1],
    width: Index,
    first: Index[::1],
    strips: cython.int[::1],
    blocks: cython.double[::1],
    zero: cython.double,
) -> float:
    """Fills the blocks, and returns the least of their values that is not `zero`."""
    row: Index
    block: Index
    k: Index
    least: cython.double = 1
    for row in range(table.shape[1]):
        for block in range(first[row], first[row + 1]):
            state: Index = strips[block] * width
            filled: Index = min(width, len(owners) - state)
            smallest: cython.double = 1
            for k in range(filled):
                value: cython.double = table[owners[state + k], row]
                blocks[block * width + k] = value
                smallest = min(value if value != zero else 1.0, smallest)
            least = min(smallest, least)
            for k in range(filled, width):
                blocks[block * width + k] = zero
    return least


def add_blocks(
    table: cython.double[:, :],
    owners: cython.const[cython.int][::1],
    width: Index,
    first: Index[::1],
    strips: cython.int[::1],
    blocks: cython.double[::1],
) -> None:
    """The way back, from counts in blocks to a table."""
    row: Index
    block: Index
    k: Index
    for row in range(table.shape[1]):
        for block in range(first[row], first[row + 1]):
            for k in range(min(width, len(owners) - strips[block] * width)):
                table[owners[strips[block] * width + k], row] += blocks[block * width + k]
