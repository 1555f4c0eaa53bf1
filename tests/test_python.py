"""The public functions, as a program calls them."""

import subprocess
import sys

import numpy as np
import pytest
from conftest import SAMPLES, write
from numpy.testing import assert_allclose
from pytest import approx

import hmmcli
from hmmcli.formats.readers import text

BALLS = [["red", "white", "red"]]


@pytest.fixture
def boxes():
    return hmmcli.load(SAMPLES / "boxes.yaml")


def test_importing_is_quiet_and_loads_nothing_heavy():
    code = "import sys, hmmcli; print(*{'numpy', 'typer', 'rich'} & {*sys.modules}, end='')"
    assert subprocess.check_output([sys.executable, "-c", code], stderr=subprocess.STDOUT) == b""
    assert all(getattr(hmmcli, name).__doc__ for name in hmmcli.__all__)


def test_every_form_of_data_gives_the_same(boxes):
    numbers = np.array([[0, 1, 0]])
    for data in (
        BALLS,
        numbers,
        list(numbers.astype(np.uint8)),
        np.array(BALLS),
        hmmcli.read(write("a.txt", "red white red")),
    ):
        assert np.exp(hmmcli.evaluate(boxes, data).log_likelihoods) == approx([0.130218])
        assert hmmcli.decode(boxes, data).paths == [["box3"] * 3]
        assert hmmcli.posteriors(boxes, data)[0][0] == approx(
            [0.188223, 0.322167, 0.48961], abs=1e-6
        )
    assert hmmcli.evaluate(boxes, [["red", None]]).log_likelihoods == approx([np.log(0.54)])


def test_a_file_of_many_batches_is_read_as_one(boxes, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 16)
    data = hmmcli.read(write("a.txt", "red white\n\nwhite\nwhite red red\n" * 9 + "red blue\n"))
    assert len(data) == 28 and data.ids[:4] == ["1", "3", "4", "5"]
    with pytest.raises(hmmcli.UserError, match=r"a\.txt:37: unknown token 'blue'"):
        hmmcli.evaluate(boxes, data)


def test_training_from_lists_and_from_files():
    model = hmmcli.train_supervised([["x", "x", "y"]], [["A", "A", "B"]], smoothing="none")
    assert model.transitions[0].tolist() == [0.5, 0.5]
    tagger = hmmcli.train_supervised(hmmcli.read(SAMPLES / "story.tagged", needs_labels=True))
    assert hmmcli.decode(tagger, [["The", "lamp"]]).paths == [["DET", "NOUN"]]
    fit = hmmcli.train_em([np.array([0, 2] * 9)], states=2)
    assert (fit.stopped, fit.model.symbols) == (
        "converged",
        ("0", "2"),
    ) and fit.log_likelihood > -1e-3


def test_the_last_model_of_a_short_run_is_scored(boxes):
    fit = hmmcli.train_em(BALLS, init=boxes, max_iter=2)
    assert fit.stopped == "max-iterations"
    assert_allclose(hmmcli.evaluate(fit.model, BALLS).log_likelihoods, fit.log_likelihood)


@pytest.mark.parametrize(
    ("data", "options", "told"),
    [
        ([], {}, "no sequences"),
        ([["red"], []], {}, "sequence 2 is empty"),
        (["red", "white"], {}, "a string"),
        (np.array([0, 1]), {}, "not a list of sequences"),
        ([np.array([0, 2])], {}, "outside 0 to 1"),
        ([np.array([0, -1])], {}, "outside 0 to 1"),
        ([np.array([[0], [1]])], {}, "flat"),
        ([["blue"]], {}, "unknown token"),
        (BALLS, {"labels": [["box1"]]}, "do not match"),
        (BALLS, {"method": "best"}, "method cannot be"),
        (BALLS, {"unknown": "skip"}, "unknown cannot be"),
        (BALLS, {"top": 0}, "--top cannot be"),
    ],
)
def test_mistakes_are_user_errors(boxes, data, options, told):
    with pytest.raises(hmmcli.UserError, match=told):
        hmmcli.decode(boxes, data, **options)
