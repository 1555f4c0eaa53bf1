"""Bins, which make symbols of numbers. A number on an edge falls in the bin above it."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from math import floor, isfinite, log10
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, sums_by

Edges = tuple[float, ...]

_EXACT_DIGITS = 17  # significant ones, which tell any two floats apart


class Bins(NamedTuple):
    edges: Edges
    names: tuple[str, ...]  # from the lowest bin up, so one more than the edges

    @classmethod
    def between(cls, edges: Edges) -> "Bins":
        """With names such as `[-0.5..2)`. The bracket keeps a spreadsheet from seeing a formula."""
        bounds = [repr(edge).removesuffix(".0") for edge in edges]
        above = (f"[{low}..{high})" for low, high in pairwise([*bounds, "inf"]))
        return cls(edges, (f"(-inf..{bounds[0]})", *above))

    def holding(self, numbers: Floats) -> Ints:
        """The position of each number's bin."""
        return np.searchsorted(self.edges, numbers, side="right")


def are_edges(numbers: Sequence[float]) -> bool:
    """Whether there are some, all finite, and each above the one before."""
    is_rising = all(low < high for low, high in pairwise(numbers))
    return len(numbers) > 0 and is_rising and all(map(isfinite, numbers))


class Distribution(NamedTuple):
    """Distinct numbers in rising order, and how many times each counts."""

    numbers: Floats
    counts: Floats

    @classmethod
    def of(cls, numbers: Floats, counts: Floats) -> "Distribution":
        distinct, places = np.unique(numbers, return_inverse=True)
        return cls(distinct, sums_by(places, counts, len(distinct)))

    @classmethod
    def pooled(cls, parts: Sequence["Distribution"]) -> "Distribution":
        if len(parts) == 1:
            return parts[0]
        numbers = np.concatenate([part.numbers for part in parts])
        return cls.of(numbers, np.concatenate([part.counts for part in parts]))


def equal_count_edges(distribution: Distribution, bins: int) -> Edges:
    """Each cut lies in the gap between numbers that is nearest its quantile.

    Equal numbers cannot be parted, so cuts may coincide. There must be two distinct numbers.
    """
    numbers, counts = distribution
    running = counts.cumsum()
    below_gap = running[:-1]
    targets = running[-1] * np.arange(1, bins) / bins
    later = np.minimum(below_gap.searchsorted(targets), len(below_gap) - 1)
    earlier = np.maximum(later - 1, 0)
    is_earlier_nearer = targets - below_gap[earlier] <= below_gap[later] - targets
    gaps = np.unique(np.where(is_earlier_nearer, earlier, later))
    return tuple(map(_shortest_edge, numbers[gaps].tolist(), numbers[gaps + 1].tolist()))


def _shortest_edge(low: float, high: float) -> float:
    """Above `low` and not above `high`, with the fewest digits, and then nearest the middle."""
    if low < 0 <= high:
        return 0.0
    middle = low / 2 + high / 2  # their sum could overflow
    coarsest = -floor(log10(max(abs(low), abs(high))))  # decimals that leave one digit
    for decimals in range(coarsest, coarsest + _EXACT_DIGITS):
        for number in (middle, high):  # the middle may round down to `low` itself
            with suppress(OverflowError):  # rounded up past the largest float
                rounded = round(number, decimals)
                if low < rounded <= high:
                    return rounded
    return high
