"""A tagger that the release wrote opens with every name and number that is in its file."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from hmmcli import load

MODELS = Path(__file__).parent / "models"


def test_from_yaml():
    path = MODELS / "released-tagger.yaml"
    written, model = yaml.load(path.read_text("utf-8"), yaml.BaseLoader), load(path, pytest.fail)
    states, symbols, classes = written["states"], written["symbols"], [*written["unknown"]]
    assert [*model.states, *model.symbols, *model.classes] == states + symbols + classes

    def matrix(part, rows, columns):
        return np.array([[float(written[part][a].get(b, 0)) for b in columns] for a in rows])

    assert_allclose(model.start, [float(written["start"][state]) for state in states])
    assert_allclose(model.transitions, matrix("transitions", states, states))
    known, unknown = matrix("emissions", states, symbols), matrix("unknown", classes, states)
    assert_allclose(model.emissions, np.hstack([known, unknown.T]))


def test_from_npz():
    path = MODELS / "released-chinese.npz"
    model = load(path, pytest.fail)
    with np.load(path) as written:
        for names in "states", "symbols", "classes":
            assert list(getattr(model, names)) == written[names].tolist()
        assert_allclose(model.start, written["start"])
        assert_allclose(model.transitions, written["transitions"])
        assert_allclose(model.emissions, np.hstack([written["emissions"], written["unknown"].T]))
