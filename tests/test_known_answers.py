"""Worked examples from the literature, and the faults that users of other tools report."""

from math import exp, log
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import SAMPLES, general, hmmcli, inline, model_file, refused, write
from hmmlearn.hmm import CategoricalHMM
from pytest import approx

from hmmcli import load

BOXES = SAMPLES / "boxes.yaml"
HALF, IDENTITY = [0.5, 0.5], [[1, 0], [0, 1]]
DAYS = "2 3 3 2 3 2 3 2 2 3 1 3 3 1 1 1 2 1 1 1 3 1 2 1 1 1 2 3 3 2 3 2 2"


def first(command, model, sequence, *options, status=0):
    outcome = hmmcli(command, model, "-s", sequence, "--format", "json", *options, status=status)
    return outcome.json["sequences"][0]


def trained(model, *sequences, options=()):
    arguments = "--init", model, *inline(*sequences), "-o", "out.yaml", "--format", "json"
    return hmmcli("train-em", *arguments, *options), load("out.yaml", print)


def alternating():
    return model_file([1, 0], [[0, 1], [1, 0]], IDENTITY)


def uniform():
    return model_file(HALF, [HALF] * 2, [HALF] * 2)


@pytest.mark.parametrize("method", ["forward", "backward", "direct"])
@pytest.mark.parametrize(
    ("balls", "chance", "path", "path_chance"),
    [
        ("red white red", 0.130218, "333", 0.0147),
        ("red white red white", 0.0600908, "3222", 0.003024),
    ],
)
def test_boxes(method, balls, chance, path, path_chance):
    assert exp(first("evaluate", BOXES, balls, "--method", method)["log_likelihood"]) == approx(
        chance
    )
    decoded = first("decode", BOXES, balls)
    assert decoded["states"] == [f"box{digit}" for digit in path]
    assert exp(decoded["log_probability"]) == approx(path_chance)


def test_boxes_by_posteriors():
    states = first("decode", BOXES, "red white red", "--method", "posterior")["states"]
    assert states == ["box3", "box2", "box3"]
    moves = [[0.5, 0.1, 0.4], [0.3, 0.5, 0.2], [0.2, 0.2, 0.6]]
    model = model_file([0.2, 0.3, 0.5], moves, [HALF, [0.4, 0.6], [0.7, 0.3]], "123", "rw")
    gamma = first("decode", model, "r w r r w r w w", "--posteriors")["posteriors"]
    assert gamma[3][2] == approx(0.536952, abs=1e-6)


def test_traces_show_the_textbook_tables():
    def lines(command):
        text = hmmcli(command, BOXES, "-s", "red white red", "--trace").out
        return [" ".join(line.split()) for line in text.splitlines()]

    shown = lines("evaluate")
    assert {"3 red 0.04187 0.035512 0.052836", "2 white 0.54 0.49 0.57"} <= set(shown)
    assert f"1 red {0.1 * 0.2451 / 0.130218:.6g} 0.322167 0.48961" in shown
    assert any(line.startswith(f"1 red {0.1 * 0.5 * 0.5 * 0.54 / 0.130218:.6g} ") for line in shown)
    assert {"3 red 0.00756 0.01008 0.0147", "3 red box2 box2 box3"} <= set(lines("decode"))


def test_ice_cream():
    emissions = [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]]
    model = model_file(HALF, [[0.8, 0.1], [0.1, 0.8]], emissions, "CH", "123", end=[0.1, 0.1])
    report = trained(model, DAYS, options=["--max-iter", 10, "--tol", 0])[0].json
    scores = [report["iterations"][n]["log_likelihood"] for n in (0, 1, 2, 10)]
    assert scores == approx([-41.537818, -36.742293, -35.957688, -35.334272], abs=1e-6)
    assert first("evaluate", "out.yaml", DAYS)["log_likelihood"] == approx(scores[-1], abs=1e-10)
    decoded = first("decode", model, DAYS)
    assert decoded["log_probability"] == approx(-43.737695, abs=1e-6)
    assert "".join(decoded["states"]) in {"H" * 13 + "C" * n + "H" * (20 - n) for n in (13, 14)}


def loaded_stretches(rolls):
    bed = hmmcli("decode", SAMPLES / "casino.yaml", rolls, "--format", "bed").out.splitlines()
    return [(int(a) + 1, int(b)) for _, a, b, state in map(str.split, bed) if state == "loaded"]


def casino_scores(rolls):
    commands = ("evaluate", "log_likelihood"), ("decode", "log_probability")
    return [
        float(hmmcli(name, SAMPLES / "casino.yaml", rolls).rows[0][key]) for name, key in commands
    ]


def test_casino():
    """The parameters of Durbin et al., on our own rolls, with hmmlearn as the referee."""
    peer = CategoricalHMM(2, n_features=6)
    peer.startprob_, peer.transmat_ = np.array(HALF), np.array([[0.95, 0.05], [0.1, 0.9]])
    peer.emissionprob_ = np.array([[1 / 6] * 6, [0.1] * 5 + [0.5]])
    rolls = np.array([[int(face) - 1] for face in (SAMPLES / "rolls.txt").read_text().strip()])
    best, path = peer.decode(rolls)
    assert casino_scores(SAMPLES / "rolls.txt") == approx([peer.score(rolls), best], abs=1e-9)
    edges = np.flatnonzero(np.diff(path, prepend=0, append=0)).reshape(-1, 2)
    assert loaded_stretches(SAMPLES / "rolls.txt") == [(a + 1, b) for a, b in edges] != []
    # The book's own rolls are not ours to ship, but may lie beside the checkout.
    for book in SAMPLES.parent.parent.glob("shared/data/dna/casino.fa"):
        assert casino_scores(book) == approx([-516.927712, -539.494003], abs=1e-6)
        assert loaded_stretches(book) == [(49, 66), (79, 112), (180, 192), (271, 289)]


@pytest.mark.parametrize(
    ("start", "emissions", "tokens", "score", "state"),
    [
        (HALF, [[0.9, 0.1], [0.1, 0.9]], "x " * 400 + "y " * 800, -1006.015597, 1),
        (HALF, [[0.9, 0.1], [0.1, 0.9]], "x " * 400 + "y " * 2000 + "x " * 400, -2053.482253, 1),
        (HALF, [[1, 0], [0.1, 0.9]], "x " * 400 + "y", -921.832545, 1),
        ([1, 0], [[0.1, 0.9], [0.9, 0.1]], "x " * 400, -921.034037, 0),
    ],
    ids=["overtaken", "lost both ways", "only survivor", "never started"],
)
def test_stuck_where_rescaling_alone_is_wrong(start, emissions, tokens, score, state):
    model = model_file(start, IDENTITY, emissions)
    for method in "forward", "backward":
        found = first("evaluate", model, tokens, "--method", method)
        assert (found["log_likelihood"], found["impossible_at"]) == (approx(score, abs=1e-6), None)
    decoded = first("decode", model, tokens, "--posteriors", "--method", "posterior")
    assert set(decoded["states"]) == {"AB"[state]}
    assert np.allclose(decoded["posteriors"], IDENTITY[state])


def test_a_tiny_probability_prints_and_ties_go_to_the_earlier_state():
    (row,) = hmmcli("evaluate", uniform(), "-s", "x " * 2000).rows
    assert float(row["log_likelihood"]) == approx(-1386.294361, abs=1e-6)
    assert row["probability"] == "8.70981e-603"
    for method in "viterbi", "posterior":
        assert set(first("decode", uniform(), "x " * 2000, "--method", method)["states"]) == {"A"}


@pytest.mark.parametrize("method", ["viterbi", "posterior"])
@pytest.mark.parametrize(
    ("tokens", "score", "path", "path_score"),
    [("x y y", -2.301885, "ABB", -2.777272), ("y", log(0.38), "B", log(0.32))],
)
def test_general(method, tokens, score, path, path_score):
    assert first("evaluate", general(), tokens)["log_likelihood"] == approx(score, abs=1e-6)
    decoded = first("decode", general(), tokens, "--method", method)
    assert (decoded["states"], decoded["log_probability"]) == (
        list(path),
        approx(path_score, abs=1e-6),
    )


def test_an_impossible_sequence():
    found = first("evaluate", alternating(), "x x")
    assert (found["log_likelihood"], found["impossible_at"]) == (None, 2)
    for method in "viterbi", "posterior":
        assert first("decode", alternating(), "x x", "--method", method, status=1)["states"] is None
    assert (
        hmmcli("decode", alternating(), *inline("x x", "x y"), "--format", "tagged", status=1).out
        == "\nx/A y/B\n"
    )


def test_posterior_decoding_owns_up_to_an_impossible_path():
    model = model_file([0.4, 0.3, 0.3], [[1, 0, 0], [0, 1, 0], [0, 1, 0]], [[1]] * 3, "123", "x")
    assert first("decode", model, "x x")["states"] == ["1", "1"]
    outcome = hmmcli("decode", model, "-s", "x x", "--method", "posterior")
    assert (outcome.rows[0]["states"], outcome.rows[0]["log_probability"]) == ("1 2", "-inf")
    assert "probability 0" in outcome.err


def test_em_refuses_an_impossible_sequence():
    message = refused("train-em", "--init", alternating(), *inline("x y", "x x"), "-o", "out.yaml")
    assert "sequence 2, position 2" in message
    assert [path.name for path in Path().iterdir()] == ["m.yaml"]


def test_em_keeps_zeros():
    outcome, model = trained(alternating(), "x y x y")
    assert outcome.json["summary"]["log_likelihood"] == 0
    assert (model.transitions.tolist(), model.emissions.tolist()) == ([[0, 1], [1, 0]], IDENTITY)


def test_em_leaves_transitions_that_it_never_saw():
    assert trained(general(), "x", "y", "x")[1].transitions.tolist() == [[0.7, 0.3], [0.4, 0.6]]


def test_em_pools_the_starts():
    _, model = trained(
        model_file(HALF, [HALF] * 2, IDENTITY), "x y", "x x", "y x", options=["--max-iter", 1]
    )
    assert model.start == approx([2 / 3, 1 / 3])


def test_em_says_when_states_cannot_come_apart():
    assert "interchangeable" in trained(uniform(), "x x y x")[0].err


def test_running_out_of_iterations_is_not_convergence():
    outcome, _ = trained(general(), "x x y x y y y x", options=["--max-iter", 2])
    assert outcome.json["summary"]["stopped"] == "max-iterations"
    assert "converged" not in outcome.err


def test_with_a_pseudocount_it_is_the_objective_that_rises():
    sharp = model_file(HALF, [[0.9, 0.1], [0.1, 0.9]], [[0.999, 0.001], [0.001, 0.999]])
    outcome, model = trained(sharp, "x x x x x y y y y y", options=["--pseudocount", 2])
    rows = outcome.json["iterations"]
    assert rows[1]["log_likelihood"] < rows[0]["log_likelihood"]
    assert len(rows) > 3 and all(row["gain"] >= 0 for row in rows[1:])
    prior = 2 * sum(np.log(table.numbers).sum() for table in model.tables.values())
    assert rows[-1]["objective"] == approx(rows[-1]["log_likelihood"] + prior)


def test_counting_a_state_that_is_never_left():
    outcome = hmmcli("train-supervised", "-s", "x/A x/A y/B", "--smoothing", "none", "-o", "m.yaml")
    assert "'B'" in outcome.err and "uniform" in outcome.err
    assert load("m.yaml", print).transitions.tolist() == [HALF, HALF]


def test_nothing_is_counted_across_sequences():
    hmmcli(
        "train-supervised", *inline("y/B y/B x/A x/A", "y/B"), "--smoothing", "none", "-o", "m.yaml"
    )
    assert yaml.safe_load(Path("m.yaml").read_text())["transitions"]["A"] == {"A": 1.0}


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("transitions:", "transitons:", ["m.yaml:5:", "Did you mean 'transitions'"]),
        ("emissions:", "start: [1, 0, 0]\nemissions:", ["m.yaml:9:", "repeated", "line 4"]),
        ("{red: 0.4, white: 0.6}", "[0.4]", ["m.yaml:11:", "1 value for 2 symbols", "'white'"]),
    ],
)
def test_model_mistakes_name_the_line_and_the_fix(old, new, told):
    write("m.yaml", BOXES.read_text().replace(old, new))
    message = refused("evaluate", "m.yaml", "-s", "red")
    assert all(part in message for part in told), message
