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
from hmmcli.model import START
from hmmcli.model.tables import Table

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
    assert fit.stopped == "converged" and fit.log_likelihood > -1e-3


def test_numbers_mean_the_same_in_training_and_in_use():
    rolls = [np.array([1, 2, 3, 3, 2, 1, 1, 3])]
    model = hmmcli.train_em(rolls, states=np.int64(1)).model
    assert np.exp(hmmcli.evaluate(model, [np.array([1])]).log_likelihoods) == approx([0.375])
    with pytest.raises(hmmcli.UserError, match="no label is 0"):
        hmmcli.train_supervised(rolls, rolls)


def test_gaps_are_missing_however_they_are_given():
    rows = [["x", float("nan"), "NA", "N"]]
    assert hmmcli.train_em(iter(rows), states=1, missing="NA").model.symbols == ("N", "x")
    assert hmmcli.train_supervised(rows, [list("ABAB")], missing="NA").symbols == ("N", "x")


def test_a_trained_model_cannot_be_edited_or_be_one_that_would_not_load():
    for model in (
        hmmcli.train_em(BALLS, states=2, end=True).model,
        hmmcli.train_supervised(BALLS, [list("ABA")]),
    ):
        assert not any(x.flags.writeable for x in (model.start, model.transitions, model.emissions))
    with pytest.raises(hmmcli.UserError, match="empty name"):
        hmmcli.train_supervised(BALLS, [["A", "", "A"]])


def test_a_spoilt_model_does_not_reach_the_loops(boxes):
    with pytest.raises(ValueError, match="leads nowhere"):
        hmmcli.sample(boxes.with_tables({START: Table.of_matrix(np.zeros(3))}))


@pytest.mark.parametrize(
    "options",
    [{"states": ["a"]}, {"states": 2.5}, {"seed": None}, {"freeze": "start"}, {"weights": ["a"]}],
)
def test_options_of_the_wrong_type_are_user_errors(options):
    with pytest.raises(hmmcli.UserError):
        hmmcli.train_em(BALLS, **{"states": 2} | options)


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
        ([[("red", "red")]], {}, "has 1 channel"),
        (BALLS, {"top": 2.0}, "top= cannot be"),
        (BALLS, {"top": 0}, "top= cannot be"),
    ],
)
def test_mistakes_are_user_errors(boxes, data, options, told):
    with pytest.raises(hmmcli.UserError, match=told):
        hmmcli.decode(boxes, data, **options)
