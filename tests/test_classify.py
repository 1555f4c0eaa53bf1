from concurrent.futures import ThreadPoolExecutor
from math import log
from threading import Barrier

import numpy as np
import pytest
from conftest import SAMPLES, general, hmmcli, inline, model_file, refused, write
from oracle import all_paths, random_chain
from pytest import approx

from hmmcli import classify, load

MODELS = "--model", "a=a.yaml", "--model", "b=b.yaml"


def one_state(name, symbols, chances):
    return model_file([1], [[1]], [chances], "A", symbols, name)


@pytest.mark.parametrize(
    ("options", "prior"), [([], [1 / 3] * 3), (["--prior", "b=0.8"], [0.1, 0.8, 0.1])]
)
def test_classes_against_enumeration(options, prior):
    rng = np.random.default_rng(0)
    chains, tokens = [random_chain(rng, "dense", 2, 2) for _ in range(3)], [0, 1, 1, 0]
    for name, chain in zip("abc", chains, strict=True):
        model_file(
            *(part.tolist() for part in (chain.start, chain.transitions, chain.emissions.T)),
            name=f"{name}.yaml",
        )
    joint = np.multiply(prior, [sum(all_paths(chain, tokens).values()) for chain in chains])
    (row,) = hmmcli("classify", *MODELS, "--model", "c=c.yaml", "-s", "x y y x", *options).rows
    assert list(row) == ["id", "class", "log_odds", "a", "b", "c"]
    assert [float(row[name]) for name in "abc"] == approx(joint / joint.sum())
    assert row["class"] == "abc"[joint.argmax()]
    assert float(row["log_odds"]) == approx(log(joint.max() / np.median(joint)))


def test_tokens_that_some_or_all_models_lack():
    one_state("a.yaml", "xy", [0.5, 0.5]), one_state("b.yaml", "xz", [0.25, 0.75])
    found = hmmcli("classify", *MODELS, *inline("x y", "x new", "y z"), "--format", "json").json
    assert [each["class"] for each in found["sequences"]] == ["a", "a", None]
    assert [each["probabilities"] for each in found["sequences"]] == [
        {"a": 1, "b": 0},
        approx({"a": 2 / 3, "b": 1 / 3}),
        None,
    ]
    assert (found["summary"]["tokens_in_no_model"], found["summary"]["impossible"]) == (1, 1)


def test_a_model_that_guesses_stays_possible():
    hmmcli("train-supervised", SAMPLES / "story.tagged", "-o", "a.yaml")
    one_state("b.yaml", ["zork", "the"], [0.5, 0.5])
    assert 0 < float(hmmcli("classify", *MODELS, "-s", "the zork").rows[0]["a"]) < 0.5


def test_true_classes_give_accuracy_confusions_and_a_gate():
    one_state("a.yaml", "xy", [0.9, 0.1]), one_state("b.yaml", "xy", [0.1, 0.9])
    write("t.csv", "kind,t1,t2\na,x,x\na,y,y\nb,y,y\nb,y,\n")
    arguments = "classify", *MODELS, "t.csv", "--class-column", "kind", "--format", "json"
    summary = hmmcli(*arguments, "--fail-under", 0.75).json["summary"]
    assert (summary["accuracy"], summary["confusions"]) == (
        0.75,
        [{"label": "a", "predicted": "b", "count": 1}],
    )
    hmmcli(*arguments, "--fail-under", 0.76, status=1)
    write("t.csv", "kind,t1,t2\np,x,x\nq,y,y\n")
    assert "none of the labels" in refused(*arguments)


def test_one_model_of_clusters_gives_each_sequence_its_membership():
    model_file(
        [0.2, 0.1, 0.7],
        [[0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]],
        [[1, 0], [0, 1], [0.5, 0.5]],
        ["1:1", "1:2", "2:1"],
    )
    (row,) = hmmcli("classify", "--model", "m.yaml", "-s", "x y").rows
    assert (row["class"], float(row["1"])) == ("2", approx(0.1 / (0.1 + 0.175)))


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--model", "m.yaml"], "no sequence can leave"),
        (["--model", "a=m.yaml"], "only one class"),
        (["--model", "a=m.yaml", "--model", "a=m.yaml"], "twice"),
        ([*MODELS, "--prior", "c=0.5"], "no class 'c'"),
        ([*MODELS, "--prior", "a=0.5", "--prior", "b=0.2"], "sum to 0.7"),
        ([*MODELS, "--prior", "a=nan"], "sum to"),
        ([*MODELS, "--fail-under", "0.5"], "--class-column"),
    ],
)
def test_bad_usage(options, told):
    for name in "m", "a", "b":
        general(name=f"{name}.yaml")
    assert told in refused("classify", *options, "-s", "x")


def test_a_guess_is_shared_among_the_words_that_other_models_know():
    model_file([1], [[1]], [[0.4]], "A", "x", "a.yaml", unknown={"any": [0.6]})
    one_state("b.yaml", ["x", "up", "down", "left"], [0.1, 0.3, 0.3, 0.3])
    assert float(hmmcli("classify", *MODELS, "-s", "up").rows[0]["b"]) == approx(0.3 / (0.3 + 0.2))


def one_model_and_two_rivals():
    """Each pair of models, with P(a | "up"). The guess of 0.6 is shared by 3 words, or by 1."""
    guesser = load(model_file([1], [[1]], [[0.4]], "A", "x", "a.yaml", unknown={"any": [0.6]}))
    wordy = load(one_state("b.yaml", ["x", "up", "down", "left"], [0.1, 0.3, 0.3, 0.3]))
    terse = load(one_state("c.yaml", ["x", "up"], [0.9, 0.1]))
    return [
        ({"a": guesser, "b": wordy}, 0.2 / (0.2 + 0.3)),
        ({"a": guesser, "b": terse}, 0.6 / (0.6 + 0.1)),
    ]


def chance_of_a(models):
    return classify(models, [["up"]]).probabilities[0, 0]


def test_one_model_meets_different_rivals_in_turn():
    for models, expected in one_model_and_two_rivals() * 2:
        assert chance_of_a(models) == approx(expected)


def test_one_model_meets_different_rivals_in_two_threads():
    contests = one_model_and_two_rivals()
    together = Barrier(len(contests), timeout=60)

    def repeatedly(models):
        chances = []
        for _ in range(30):
            together.wait()
            chances.append(chance_of_a(models))
        return chances

    with ThreadPoolExecutor(len(contests)) as pool:
        found = list(pool.map(repeatedly, [models for models, _ in contests]))
    for chances, (_, expected) in zip(found, contests, strict=True):
        assert chances == approx([expected] * 30)
