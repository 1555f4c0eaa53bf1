"""The quick extremes agree with NumPy's, however an array lies in memory."""

import numpy as np
import pytest

from hmmcli.arrays import greatest, least

NUMBERS = np.random.default_rng(0).integers(-100, 100, (6, 7))


@pytest.mark.parametrize(
    "values",
    [NUMBERS[0], NUMBERS[0, ::-1], NUMBERS.T / 7, np.broadcast_to(NUMBERS[1], (3, 7))],
    ids=["flat", "reversed", "transposed", "broadcast"],
)
def test_they_are_the_minimum_and_maximum(values):
    assert least(values) == values.min()
    assert greatest(values) == values.max()
