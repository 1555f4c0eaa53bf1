"""Files that 0.3.0 wrote, which every later release must open whole. Never write them again.

The listed file is small because it was saved with the thresholds for listing turned off.
"""

from math import exp
from pathlib import Path

import numpy as np
import pytest
from conftest import hmmcli, write

from hmmcli import load

MODELS = Path(__file__).parent / "models"
WITH_EFFECTS = [MODELS / "version-3.yaml", MODELS / "version-3-effects.npz"]
LISTED = MODELS / "version-3-listed.npz"


@pytest.mark.parametrize("path", WITH_EFFECTS, ids=lambda path: path.name)
def test_bins_and_effects_open_whole(path):
    model = load(path, pytest.fail)
    assert model.states == ("well", "ill")
    assert model.symbols == ("low", "normal", "high")
    assert model.channels[0].bin_edges == (36, 37.5)
    assert model.start.tolist() == [0.8, 0.2]
    assert model.transitions.tolist() == [[0.9, 0.1], [0.3, 0.7]]
    assert model.emissions.tolist() == [[0.15, 0.8, 0.05], [0.1, 0.3, 0.6]]
    assert model.effects.covariates == (
        ("start", "sex", "female", ("male",)),
        ("transitions", "age", 60, ()),
    )
    assert model.effects.start.tolist() == [[0, -0.4]]
    assert model.effects.transitions.tolist() == [[[0, 0.05], [-0.02, 0]]]


@pytest.mark.parametrize("path", WITH_EFFECTS, ids=lambda path: path.name)
def test_bins_and_effects_keep_their_meaning(path):
    def shares(*weights):
        return np.array(weights) / sum(weights)

    start = shares(0.8, 0.2 * exp(-0.4))
    at_seventy = np.array([shares(0.9, 0.1 * exp(0.5)), shares(0.3 * exp(-0.2), 0.7)])
    normal = [0.8, 0.3]
    high = [0.05, 0.6]
    expected = (start * normal) @ at_seventy @ high

    visits = write("visits.csv", "id,sex,age,heat\np,male,69,36\np,male,70,37.5\n")
    (row,) = hmmcli("evaluate", path, visits, "--id-column=id", "--token-column=heat").rows
    assert exp(float(row["log_likelihood"])) == pytest.approx(expected)


def test_listed_emissions_open_whole():
    with np.load(LISTED) as written:
        assert written["version"] == 3
        assert {"emissions_at", "unknown_at"} <= set(written)
    model = load(LISTED, pytest.fail)
    assert model.states == ("DET", "NOUN", "VERB")
    assert model.symbols == ("the", "a", "dog", "cat", "bark", "run", "sleep", "猫")
    assert model.classes == ("any", "lower *ing")
    assert model.start.tolist() == [0.7, 0.2, 0.1]
    assert model.transitions.tolist() == [[0, 1, 0], [0.1, 0.2, 0.7], [0.6, 0.4, 0]]
    assert model.emissions.tolist() == [
        [0.6, 0.4, 0, 0, 0, 0, 0, 0, 0, 0],
        [0, 0, 0.4, 0.2, 0.1, 0, 0, 0.05, 0.25, 0],
        [0, 0, 0, 0, 0.5, 0.25, 0.125, 0, 0, 0.125],
    ]


def test_listed_emissions_keep_their_meaning():
    (row,) = hmmcli("evaluate", LISTED, "-s", "the fox run").rows
    assert float(row["probability"]) == pytest.approx(0.7 * 0.6 * 1 * 0.25 * 0.7 * 0.25)
