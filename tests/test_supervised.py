from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES, hmmcli, inline, refused, write
from numpy.testing import assert_allclose

from hmmcli import load
from hmmcli.alphabets import spelling
from hmmcli.model import TRANSITIONS

TEXT = inline("x/A x/A y/B", "y/A x/B")


def train(*arguments):
    hmmcli("train-supervised", *arguments, "-o", "m.yaml")
    return load("m.yaml", pytest.fail)


def test_relative_frequencies_and_added_counts():
    model = train(*TEXT, "--smoothing", "none", "--end")
    assert model.start.tolist() == [1, 0]
    assert model.parts()[TRANSITIONS].tolist() == [[1 / 3, 2 / 3, 0], [0, 0, 1]]
    assert model.emissions.tolist() == [[2 / 3, 1 / 3], [0.5, 0.5]]
    model = train(*TEXT, "--smoothing", 1, "--symbols", "z")
    assert_allclose(model.start, [3 / 4, 1 / 4])
    assert_allclose(model.transitions, [[2 / 5, 3 / 5], [0.5, 0.5]])
    assert_allclose(model.emissions, [[3 / 6, 2 / 6, 1 / 6], [2 / 5, 2 / 5, 1 / 5]])
    assert "add 1" in hmmcli("train-supervised", *TEXT, "--smoothing", 1, "-o", "m.yaml").err


def test_missing_tokens_count_for_transitions_only():
    model = train("-s", "x/A ?/A y/B", "--missing", "?", "--smoothing", "none")
    assert (model.symbols, model.transitions[0].tolist()) == (("x", "y"), [0.5, 0.5])


def test_a_closed_alphabet_is_hardly_smoothed():
    hmmcli("sample", SAMPLES / "casino.yaml", "--length", 50_000, "-o", "a.tagged")
    exact, default = train("a.tagged", "--smoothing", "none"), train("a.tagged")
    assert not default.classes
    assert_allclose(default.emissions, exact.emissions, atol=3e-4)
    assert_allclose(default.transitions, exact.transitions, atol=3e-4)


def test_new_words_are_guessed_from_their_spelling():
    model = train(SAMPLES / "story.tagged")
    assert_allclose(model.emissions.sum(axis=1), 1, atol=1e-12)
    guessed = hmmcli(
        "decode", "m.yaml", *inline("Oona hummed softly", "THE STORM ended", "§ 42 中文")
    ).rows
    assert [row["states"] for row in guessed[:2]] == ["PROPN VERB ADV", "DET NOUN VERB"]
    sentence = "The/DET sailors/NOUN mended/VERB the/DET ropes/NOUN calmly/ADV"
    scored = hmmcli("decode", "m.yaml", "-s", sentence, "--score", "--format", "json").json
    assert (scored["summary"]["unknown_share"], scored["summary"]["unknown_accuracy"]) == (0.5, 1)


@pytest.mark.parametrize("count", [400, 700, 2000])
def test_equally_common_tokens_stay_about_equally_probable(count):
    write("a.tagged", "".join(f"id{n}/ID ok/OK\n" * 3 for n in range(count)))
    chances = train("a.tagged").emissions[0, :count]
    assert chances.max() < 1.02 * chances.min()


def test_an_unknown_token_costs_its_class_and_em_carries_on():
    model = train(SAMPLES / "story.tagged")
    column = model.emissions[:, len(model.symbols) + model.classes.index("like lamp")]
    assert float(
        hmmcli("evaluate", "m.yaml", "-s", "LAMP").rows[0]["probability"]
    ) == pytest.approx(model.start @ column)
    arguments = "--init", "m.yaml", SAMPLES / "story-test.tagged", "--max-iter", 3, "-o", "em.yaml"
    assert all(
        float(row["gain"]) > 0 for row in hmmcli("train-em", *arguments, "--format", "tsv").rows[1:]
    )
    assert load("em.yaml", pytest.fail).classes == model.classes
    assert "<unknown>" in hmmcli("sample", "m.yaml", "--length", 200).out
    assert "<unknown>" in hmmcli("predict", "m.yaml", "-s", "The").out


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        ("Ｔｈｅ", "like the"),
        ("１９", "like 00"),
        ("singing", "lower *ging"),
        ("ring", "lower *ing"),
        ("Ring", "capital"),
        ("北方", "uncased2 北*"),
        ("北京", "uncased2 *京"),
        ("well-made", "any"),
    ],
)
def test_a_token_has_one_class(token, expected):
    names = [
        "any",
        "capital",
        "lower *ing",
        "lower *ging",
        "like the",
        "like 00",
        "uncased2 北*",
        "uncased2 *京",
    ]
    assert all(map(spelling.is_class, names))
    assert names[spelling.classify(token, {name: at for at, name in enumerate(names)})] == expected


@pytest.mark.parametrize("smoothing", ["auto", "1"])
def test_a_segmenter_never_makes_a_malformed_word(smoothing):
    model = train(SAMPLES / "words.txt", "--input-format", "segmented", "--smoothing", smoothing)
    assert model.states == tuple("BMES") and model.reads_characters
    assert (model.start > 0).tolist() == [True, False, False, True]
    assert (model.parts()[TRANSITIONS] > 0).tolist() == [[0, 1, 1, 0, 0]] * 2 + [
        [1, 0, 0, 1, 1]
    ] * 2
    rng = np.random.default_rng(0)
    write("a.txt", "\n".join("".join(rng.choice(model.symbols, n % 5 + 1)) for n in range(200)))
    assert all(row["states"][-1] in "ES" for row in hmmcli("decode", "m.yaml", "a.txt").rows)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["-s", "x/A y"], "'y' is not a token with a label"),
        ([*TEXT, "--smoothing", "-1"], "--smoothing"),
        ([*TEXT, "--input-format", "chars"], "labels"),
    ],
)
def test_bad_input_leaves_the_old_model(arguments, told):
    write("m.yaml", "old")
    assert told in refused("train-supervised", *arguments, "-o", "m.yaml")
    assert Path("m.yaml").read_text() == "old"
