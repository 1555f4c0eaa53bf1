"""Varadhan and Roland's (2008) SQUAREM: extrapolates from two updates of EM."""

from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats


class Leap(NamedTuple):
    length: float  # 1 leads just where the two updates did
    weights: Floats  # where it leads, with rows not yet normalised


def leap(before: Floats, now: Floats, after: Floats, longest: float) -> Leap:
    """It works on square roots, which keeps the probabilities from going negative."""
    first = np.sqrt(before)
    second = np.sqrt(now)
    third = np.sqrt(after)
    slope = second - first
    bend = third - 2 * second + first
    bend_size = float(np.square(bend).sum())
    length = (float(np.square(slope).sum()) / bend_size) ** 0.5 if bend_size else 1.0
    length = min(length, longest)
    roots = first + 2 * length * slope + length**2 * bend
    return Leap(length, np.square(roots) * (after > 0))
