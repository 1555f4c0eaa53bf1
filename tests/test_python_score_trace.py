"""`score` and `trace`, against the command and against referees."""

import re
from dataclasses import asdict

import numpy as np
import oracle
import pytest
from conftest import SAMPLES, general, visible, write
from conftest import hmmcli as command
from seqeval import metrics

import hmmcli


@pytest.mark.parametrize("method", ["viterbi", "posterior"])
@pytest.mark.parametrize(
    "train, test", [("story.tagged", "story-test.tagged"), ("entities.conll", "entities.conll")]
)
def test_score_is_the_summary_of_the_command(train, test, method):
    command("train-supervised", SAMPLES / train, "-o", "m.yaml")
    options = "--score", "--method", method, "--format", "json"
    summary = command("decode", "m.yaml", SAMPLES / test, *options).json["summary"]
    model = hmmcli.load("m.yaml")
    data = hmmcli.read(SAMPLES / test, model, needs_labels=True)
    found = hmmcli.score(model, data, method=method)
    assert asdict(found) == {"precision": None, "recall": None, "f1": None, "by_type": []} | summary
    assert found.to_pandas()["state"].tolist() == [row["state"] for row in summary["by_state"]]


def test_score_agrees_with_seqeval():
    tags = ["O", "B-X", "I-X", "B-Y", "I-Y"]
    model = hmmcli.load(visible(tags))
    predicted, labels = np.random.default_rng(0).choice(tags, (2, 40, 9)).tolist()
    found = hmmcli.score(model, predicted, labels)
    assert found.accuracy == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert found.precision == pytest.approx(metrics.precision_score(labels, predicted))
    assert found.recall == pytest.approx(metrics.recall_score(labels, predicted))
    assert 0 < found.f1 == pytest.approx(metrics.f1_score(labels, predicted))


@pytest.mark.parametrize("gap", [None, float("nan"), "_", "", " "])
def test_score_refuses_a_token_without_a_label(gap):
    with pytest.raises(hmmcli.UserError, match=r"'y' has no label \(sequence 2, position 2"):
        hmmcli.score(hmmcli.load(general()), [["x"], ["x", "y"]], [["A"], ["A", gap]])


def test_score_refuses_labels_that_are_absent_partial_or_foreign():
    model = hmmcli.load(general())
    partial = hmmcli.read(write("a.tagged", "x/A y/_\n"), model, partly_labelled=True)
    with pytest.raises(hmmcli.UserError, match="'y' has no label"):
        hmmcli.score(model, partial)
    with pytest.raises(hmmcli.UserError, match="no labels"):
        hmmcli.score(model, [["x"]])
    with pytest.raises(hmmcli.UserError, match="none of the labels"):
        hmmcli.score(model, [["x"]], [["C"]])


def test_score_notes_a_sequence_without_a_path():
    model = hmmcli.load(general())
    with pytest.warns(hmmcli.Note, match="no path through sequence 2"):
        found = hmmcli.score(model, [["x"], ["z"]], [["A"], ["A"]], unknown="impossible")
    assert (found.accuracy, found.without_path) == (0.5, 1)


def chance(chain, tokens, state, combine):
    """Over the paths that end in this state, where the sequence need not stop."""
    paths = oracle.all_paths(chain._replace(end=np.ones(chain.size)), tokens)
    return combine(p for path, p in paths.items() if path[-1] == state)


@pytest.mark.parametrize("with_end", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_trace_agrees_with_a_list_of_all_paths(seed, with_end):
    rng = np.random.default_rng(seed)
    chain = oracle.random_chain(rng, "dense", 3, 2, with_end)
    end = chain.end if with_end else None
    model = hmmcli.make_model("ABC", "xy", chain.start, chain.transitions, chain.emissions.T, end)
    tokens = rng.integers(2, size=4)
    found = hmmcli.trace(model, ["xy"[token] for token in tokens])

    paths = oracle.all_paths(chain, tokens)
    total = sum(paths.values())
    gamma = np.zeros((4, 3))
    xi = np.zeros((3, 3, 3))
    for path, p in paths.items():
        gamma[range(4), path] += p / total
        xi[range(3), path[:-1], path[1:]] += p / total
    alpha, delta = (
        np.array([[chance(chain, tokens[: t + 1], j, how) for j in range(3)] for t in range(4)])
        for how in (sum, max)
    )
    assert found.alpha == pytest.approx(alpha)
    assert found.beta == pytest.approx(gamma * total / alpha)
    assert found.gamma == pytest.approx(gamma)
    assert found.xi == pytest.approx(xi)
    assert found.delta == pytest.approx(delta)
    best = max(paths, key=paths.get)
    assert found.psi[range(4), best].tolist() == [-1, *best[:-1]]


def test_trace_has_the_numbers_that_the_command_prints():
    found = hmmcli.trace(hmmcli.load(general()), ["x", "y", "y"])
    given = general(), "-s", "x y y", "--trace"
    printed = command("evaluate", *given).out + command("decode", *given).out
    numbers = " ".join(re.findall(r"[\d.]+", printed))
    for table in found.alpha, found.beta, found.gamma, found.xi, found.delta:
        for position, row in enumerate(table, start=1):
            assert " ".join(f"{p:.6g}" for p in [position, *row.ravel()]) in numbers
    table = found.to_pandas()
    assert table["alpha"].tolist() == found.alpha.ravel().tolist()
    assert table.loc[3, ["position", "token", "state", "psi"]].tolist() == [2, "y", "B", "A"]


def test_trace_of_an_impossible_sequence_has_no_posteriors():
    found = hmmcli.trace(hmmcli.load(general()), ["x", "z"], unknown="impossible")
    assert found.alpha == pytest.approx(np.array([[0.54, 0.08], [0, 0]]))
    assert np.isnan(found.gamma).all() and np.isnan(found.xi).all()


def test_trace_follows_labels():
    found = hmmcli.trace(hmmcli.load(general()), ["x", "x"], labels=[None, "B"])
    assert found.gamma[1] == pytest.approx([0, 1])


def test_trace_notes_underflow_and_keeps_the_logarithms():
    model = hmmcli.load(general())
    tokens = ["x", "y"] * 1000
    found = hmmcli.trace(model, tokens)
    with pytest.warns(hmmcli.Note, match="log_alpha"):
        assert not found.alpha[-1].any()
    total = hmmcli.evaluate(model, [tokens]).log_likelihoods[0]
    assert np.logaddexp.reduce(found.log_alpha[-1]) == pytest.approx(total)


def test_trace_takes_one_sequence_within_the_limit():
    model = hmmcli.load(general())
    assert hmmcli.trace(model, hmmcli.read(write("a.txt", "x y\n"), model)).tokens == ("x", "y")
    with pytest.raises(hmmcli.UserError, match="one sequence"):
        hmmcli.trace(model, hmmcli.read(write("a.txt", "x y\ny\n"), model))
    with pytest.raises(hmmcli.UserError, match="up to 20,000"):
        hmmcli.trace(model, ["x"] * 5001)
