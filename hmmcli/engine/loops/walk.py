"""A random walk over a model's states."""

import cython

Index = cython.typedef(cython.Py_ssize_t)


def walk(
    first: Index[::1],
    thresholds: cython.double[::1],
    targets: Index[::1],
    node: Index,
    chances: cython.double[::1],
    visited: Index[::1],
    states: Index,
    length: Index,
    left: Index,
) -> Index:
    """Takes a step for each chance, and returns how many tokens are `left` of a fixed `length`.

    A node's targets and their cumulative probabilities start at `first[node]`. The node after
    the `states` lies between sequences.
    """
    step: Index
    for step in range(len(chances)):
        low: Index = first[node]
        high: Index = first[node + 1] - 1
        while low < high:
            middle: Index = (low + high) // 2
            if chances[step] < thresholds[middle]:
                high = middle
            else:
                low = middle + 1
        node = targets[low] if left else states
        if node == states:
            left = length
        elif node < states:
            left -= 1
        visited[step] = node
    return left
