"""Matrices as text, against `repr`."""

import numpy as np
import pytest

from hmmcli.formats.numbers import exact_rows


def awkward_numbers():
    random = np.random.default_rng(0)
    powers = 10.0 ** np.arange(-12, 20)
    neighbours = [np.nextafter(powers, 0), np.nextafter(powers, np.inf)]
    short = [float(f"{digits}e-{power}") for digits in (1, 7, 15, 123) for power in range(12)]
    drawn = 10 ** random.uniform(-12, 1, 3000)
    special = [0, 5e-324, 1e-100, 1e300, np.inf, np.nan]
    sizes = np.concatenate([powers, *neighbours, short, drawn, special])
    return random.permutation(np.concatenate([sizes, -sizes]))


@pytest.mark.parametrize("width", [1, 3, 10])
@pytest.mark.parametrize("separator", ["\t", ","])
def test_rows_are_spelt_as_by_repr(width, separator):
    matrix = awkward_numbers().reshape(width, -1).T
    expected = [separator.join(map(repr, row)) for row in matrix.tolist()]
    assert exact_rows(matrix, separator) == expected


@pytest.mark.parametrize("value", [1e-5, -1.5e-5, 1e-7, np.nan, -5, 2**62])
def test_a_number_may_be_both_first_and_last(value):
    assert exact_rows(np.array([[value]]), ",") == [repr(value)]
