from pathlib import Path

import numpy as np
import pytest
from conftest import general, hmmcli, model_file, refused, write
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose, assert_array_equal
from oracle import random_chain
from pytest import approx

from hmmcli import load
from hmmcli.training.search import search

MOVES = [[0.95, 0.03, 0.02], [0.1, 0.85, 0.05], [0.2, 0.1, 0.7]]
EMISSIONS = [[0.8, 0.1, 0.05, 0.05], [0.05, 0.7, 0.2, 0.05], [0.05, 0.05, 0.1, 0.8]]


def train(*arguments):
    outcome = hmmcli("train-em", *arguments, "-o", "out.yaml", "--format", "json")
    return outcome.json, load("out.yaml", pytest.fail)


def score(model, data):
    return hmmcli("evaluate", model, data, "--format", "json").json["summary"]["log_likelihood"]


def drawn(count=300, length=40, seed=0, name="data.txt"):
    truth = model_file([0.5, 0.3, 0.2], MOVES, EMISSIONS, "ABC", "wxyz", name="truth.yaml")
    hmmcli("sample", truth, "--count", count, "--length", length, "--seed", seed, "-o", name)
    return name


@pytest.mark.parametrize("kind", ["dense", "sparse", "one-way"])
@pytest.mark.parametrize("pseudocount", [0, 0.5])
def test_updates_match_hmmlearn(kind, pseudocount):
    rng = np.random.default_rng(3)
    chain = random_chain(rng, kind, 3, 4)
    emissions = rng.dirichlet(np.ones(4), 3)
    parts = [rng.integers(4, size=n) for n in (1, 700, 2, 30, 1, 1, 1, 9)]
    prior = {f"{part}_prior": 1 + pseudocount for part in ("startprob", "transmat", "emissionprob")}
    peer = CategoricalHMM(3, n_iter=5, tol=-np.inf, init_params="", implementation="log", **prior)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = chain.start, chain.transitions, emissions
    peer.fit(np.concatenate(parts)[:, None], list(map(len, parts)))
    model_file(chain.start.tolist(), chain.transitions.tolist(), emissions.tolist(), "ABC", "0123")
    write("a.txt", "\n".join(" ".join(map(str, part)) for part in parts))
    _, model = train(
        "--init", "m.yaml", "a.txt", "--max-iter", 5, "--tol", 0, "--pseudocount", pseudocount
    )
    assert_allclose(model.start, peer.startprob_, atol=1e-10)
    assert_allclose(model.transitions, peer.transmat_, atol=1e-10)
    assert_allclose(model.emissions, peer.emissionprob_, atol=1e-10)
    assert_array_equal(model.transitions == 0, chain.transitions == 0)


def test_a_known_model_is_recovered_in_a_stable_order():
    def error(model):
        return max(abs(model.transitions - MOVES).max(), abs(model.emissions - EMISSIONS).max())

    data = drawn()
    assert error(train(data, "--states", 3, "--max-iter", 0)[1]) > 0.2
    for seed in 0, 1:
        report, model = train(data, "--states", 3, "--seed", seed, "--restarts", 6)
        assert error(model) < 0.05
        assert report["summary"]["log_likelihood"] == approx(score("out.yaml", data), abs=1e-8)
        assert (
            report["summary"]["reached_best"]
            == sum(s["reached_best"] for s in report["starts"])
            > 1
        )
        assert min(row["gain"] for row in report["iterations"][1:]) > -1e-8


def test_bic_and_held_out_data_choose_the_size():
    options = drawn(150), "--restarts", 2, "--tol", 1e-6
    report, model = train(*options, "--states", "1..5")
    assert len(model.states) == report["summary"]["states"] == 3
    assert [size["free_parameters"] for size in report["sizes"]] == [3, 9, 17, 27, 39]
    other = write("other.txt", "w x z y x w z x w z y w z")  # changes state all the time
    report, model = train(*options, "--states", "1..3", "--held-out", other)
    assert len(model.states) == 1
    assert report["summary"]["held_out_log_likelihood"] == approx(score("out.yaml", other))


@pytest.mark.parametrize("shape", [(400, 30), (1, 12_000)])
def test_a_search_on_a_sample_finishes_on_everything(monkeypatch, shape):
    data = write("a.txt", Path(drawn(*shape)).read_text() + "w w rare w\n")
    best = train(data, "--states", 3, "--restarts", 4)[0]["summary"]["log_likelihood"]
    monkeypatch.setattr(search, "SAMPLE_TOKENS", 3000)
    report, _ = train(data, "--states", 3, "--restarts", 4)
    assert max(start["log_likelihood"] for start in report["starts"]) > best / 3
    assert report["summary"]["log_likelihood"] == approx(best, abs=0.5) == score("out.yaml", data)


def test_a_left_to_right_search_sees_a_long_sequence_whole(monkeypatch):
    monkeypatch.setattr(search, "SAMPLE_TOKENS", 400)
    rng = np.random.default_rng(0)
    parts = [rng.choice(list("abc"), 500, p=np.roll([0.8, 0.1, 0.1], n)) for n in range(3)]
    _, model = train(
        "-s",
        " ".join(np.concatenate(parts)),
        "--states",
        3,
        "--topology",
        "left-to-right",
        "--restarts",
        4,
    )
    assert_allclose(model.emissions, 0.1 + 0.7 * np.eye(3), atol=0.06)


def test_impossible_held_out_data_leaves_the_choice_to_bic():
    options = "--held-out", write("b.txt", "x new\n"), "--unknown", "impossible"
    outcome = hmmcli("train-em", "-s", "x y x x", "--states", "1..2", *options, "-o", "out.yaml")
    assert "BIC chose" in outcome.err


def test_acceleration_takes_fewer_iterations_to_the_same_place():
    arguments = "--init", general(symbols="wx"), drawn(100), "--unknown", "missing"
    plain, quick = (train(*arguments, *more)[0]["summary"] for more in ([], ["--accelerate"]))
    assert quick["iterations"] < plain["iterations"]
    assert quick["log_likelihood"] == approx(plain["log_likelihood"], abs=0.01)


@pytest.mark.parametrize("frozen", ["start", "transitions,start", "emissions"])
def test_frozen_parts_come_back_identical(frozen):
    data = drawn(20)
    _, model = train(
        "--init", "truth.yaml", data, "--freeze", frozen, "--accelerate", "--pseudocount", 1
    )
    before = load("truth.yaml", print).tables
    assert {
        key.part
        for key, table in model.tables.items()
        if (table.numbers == before[key].numbers).all()
    } == set(frozen.split(","))


def test_topology_declared_symbols_and_end():
    _, model = train(
        drawn(30),
        "--states",
        3,
        "--topology",
        "left-to-right",
        "--symbols",
        "v",
        "--pseudocount",
        0.1,
        "--end",
        "--restarts",
        3,
    )
    assert model.start.tolist() == [1, 0, 0]
    assert_array_equal(model.transitions > 0, np.eye(3) + np.eye(3, k=1))
    assert model.symbols[0] == "v" and model.emissions[:, 0].all()
    assert train("-s", "x y x y", "--states", 1, "--end")[1].end == approx([0.25])


def test_a_state_without_data_is_reported():
    model = model_file([1, 0], [[1, 0], [0.5, 0.5]], [[0.5, 0.5], [0.3, 0.7]])
    assert (
        "no data went to the states 'B'"
        in hmmcli("train-em", "--init", model, "-s", "x y x", "-o", "out.yaml").err
    )
    assert load("out.yaml", pytest.fail).emissions[1].tolist() == [0.3, 0.7]


def test_the_same_seed_gives_the_same_bytes_whatever_the_jobs():
    saved = []
    for jobs in 1, 4:
        train(drawn(3000), "--states", 20, "--restarts", 2, "--max-iter", 2, "--jobs", jobs)
        saved.append(Path("out.yaml").read_bytes())
    assert saved[0] == saved[1]


def test_the_log_is_thinned_and_the_report_is_whole():
    outcome = hmmcli(
        "train-em",
        "--init",
        general(),
        "-s",
        "x y y x",
        "--max-iter",
        200,
        "--tol",
        0,
        "-o",
        "out.yaml",
        "--format",
        "tsv",
    )
    assert list(outcome.rows[0]) == ["iteration", "log_likelihood", "gain", "seconds"]
    assert len(outcome.rows) == 201 and len(outcome.err.splitlines()) < 50


def test_required_convergence_leaves_only_a_checkpoint_and_spares_an_older_one():
    write("out.checkpoint.yaml", "an earlier run's")
    arguments = drawn(20), "--states", 2, "--max-iter", 2, "--require-convergence", "-o", "out.yaml"
    assert "--init out.checkpoint1.yaml" in hmmcli("train-em", *arguments, status=1).err
    assert not Path("out.yaml").exists()
    assert Path("out.checkpoint.yaml").read_text() == "an earlier run's"
    assert len(load("out.checkpoint1.yaml", pytest.fail).states) == 2


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("", "--states N"),
        ("--states 0", "--states cannot"),
        ("--states 5..2", "--states cannot"),
        ("--states 99999", "limit"),
        ("--states 2 --pseudocount -1", "--pseudocount"),
        ("--states 2 --freeze emissions", "--init"),
        ("--init m.yaml --freeze start,transitions,emissions", "everything is frozen"),
        ("--init m.yaml --freeze emision", "Did you mean 'emissions'"),
        ("--init m.yaml --states 3", "at odds"),
        ("--init m.yaml --context 1", "at odds"),
        ("--init m.yaml --clusters 2", "--clusters"),
        ("--states 2 --tol nan", "--tol"),
        ("--init m.yaml --topology left-to-right", "--topology"),
    ],
)
def test_bad_values_are_refused_before_the_data_is_read(options, told):
    general()
    assert told in refused("train-em", "absent.txt", *options.split(), "-o", "out.yaml")
