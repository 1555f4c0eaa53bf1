from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES, hmmcli, inline, refused, write
from numpy.testing import assert_allclose

import hmmcli as api
from hmmcli import load
from hmmcli.alphabets import spelling
from hmmcli.model import WIDER
from hmmcli.training.supervised import transitions

TEXT = inline("x/A x/A y/B", "y/A x/B")


def train(*arguments):
    hmmcli("train-supervised", *arguments, "-o", "m.yaml")
    return load("m.yaml", pytest.fail)


def test_relative_frequencies_and_added_counts():
    model = train(*TEXT, "--smoothing", "none", "--end")
    assert model.start.tolist() == [1, 0]
    assert model.leaving().tolist() == [[1 / 3, 2 / 3, 0], [0, 0, 1]]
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


def test_context_and_second_order_by_relative_frequency():
    model = train(
        *inline("x/A y/A y/B x/A", "x/A x/A y/A"), "--smoothing=none", "--context=1", "--order=2"
    )

    def chance(text):
        return float(
            hmmcli("evaluate", "m.yaml", "-s", text, "--use-labels").rows[0]["probability"]
        )

    # A starts, emits x 4 times in 6, stays 3 in 4, emits y after x 2 in 3; B follows A A 1 in 2.
    assert chance("x/A y/A y/B") == pytest.approx(4 / 6 * 3 / 4 * 2 / 3 * 1 / 2)
    assert chance("x/A y/A x/B") == 0 and model.order == 2


def test_a_context_is_discounted_in_favour_of_the_plain_row():
    (channel,) = train("-s", "x/A x/A y/A " * 20, "--context", 1).channels
    after_x = channel.tables[1].matrix()[0]
    assert_allclose(after_x, [19.15 / 41, 19.15 / 41, 2.7 / 41])


def test_a_word_that_is_common_after_just_one_other_is_unlikely_elsewhere():
    data = [["san", "francisco"]] * 200 + [[f"word{n}", "glasses"] for n in range(30)]
    data += [["reading", "lamp"]]
    model = api.train_supervised(data, [["A", "A"]] * len(data), context=1)

    def chance(before, word):
        both, first = api.evaluate(model, [[before, word], [before]]).log_likelihoods
        return np.exp(both - first)

    assert chance("reading", "glasses") > 10 * chance("reading", "francisco")
    assert chance("san", "francisco") > 0.95


@pytest.mark.parametrize("smoothing", ["auto", 0.5])
@pytest.mark.parametrize("end", [False, True])
def test_the_back_off_form_has_the_same_rows_as_the_full_one(monkeypatch, smoothing, end):
    story = api.read(SAMPLES / "story.tagged", needs_labels=True)
    full = api.train_supervised(story, smoothing=smoothing, end=end)
    monkeypatch.setattr(transitions, "MANY_STATES", 1)
    listed = api.train_supervised(story, smoothing=smoothing, end=end)
    assert WIDER in listed.tables and WIDER not in full.tables
    assert_allclose(listed.leaving(), full.leaving())


def test_weights_count_as_copies():
    rows = "id,t,s,n\n1,x,A,3\n1,y,B,3\n2,y,A,1\n2,x,A,1\n3,z,B,0\n"
    columns = "--id-column=id", "--token-column=t", "--state-column=s", "--weight-column=n"
    weighted = train(write("a.csv", rows), *columns, "--order=2", "--context=1")
    copied = train(*inline(*["x/A y/B"] * 3, "y/A x/A"), "--order=2", "--context=1")
    for key, table in copied.tables.items():
        assert_allclose(weighted.tables[key].matrix(), table.matrix())


def test_thousands_of_states_keep_their_transitions_in_back_off_form():
    rng = np.random.default_rng(0)
    lines = np.append(np.arange(5000), rng.zipf(1.3, 15_000) % 5000).reshape(-1, 20)
    write("a.tagged", "\n".join(" ".join(f"s{n % 300}/c{n}" for n in line) for line in lines))
    model = train("a.tagged")
    assert len(model.states) == 5000 and Path("m.yaml").stat().st_size < 1.5e6
    rows = model.leaving([0, 1, 4999])
    assert rows.all() and rows.sum(axis=1) == pytest.approx([1] * 3)
    assert hmmcli("decode", "m.yaml", "-s", "s100 s101 s102 new").rows[0]["states"].count("c") == 4
    assert (
        hmmcli("decode", "m.yaml", "a.tagged", "--score", "--format", "json").json["summary"][
            "accuracy"
        ]
        > 0.7
    )
    for command in ["show"], ["sample"], ["predict", "-s", "s1"], ["evaluate", "-s", "s1 s7"]:
        assert hmmcli(command[0], "m.yaml", *command[1:]).out


def test_labels_from_intervals_train_score_and_constrain():
    given = SAMPLES / "genome.fa", "--labels", SAMPLES / "islands.bed"
    assert train(*given, "--context", 1).states == ("background", "island")
    assert (
        hmmcli("decode", "m.yaml", *given, "--score", "--format", "json").json["summary"][
            "accuracy"
        ]
        > 0.98
    )
    assert (
        "contig1\t1100\t1700\tisland"
        in hmmcli("decode", "m.yaml", *given, "--use-labels", "--format", "bed").out
    )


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
    assert (model.leaving() > 0).tolist() == [[0, 1, 1, 0, 0]] * 2 + [[1, 0, 0, 1, 1]] * 2
    rng = np.random.default_rng(0)
    write("a.txt", "\n".join("".join(rng.choice(model.symbols, n % 5 + 1)) for n in range(200)))
    assert all(row["states"][-1] in "ES" for row in hmmcli("decode", "m.yaml", "a.txt").rows)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["-s", "x/A y"], "'y' is not a token with a label"),
        ([*TEXT, "--smoothing", "-1"], "--smoothing"),
        (["-s", "x/A y/_"], "no label"),
        (["-s", " ".join(f"w{n}/A" for n in range(999)), "--context", "7"], "too large to hold"),
        (["-s", " ".join(f"x/s{n}" for n in range(300)), "--order", "2"], "second-order"),
        ([*TEXT, "--input-format", "chars"], "labels"),
    ],
)
def test_bad_input_leaves_the_old_model(arguments, told):
    write("m.yaml", "old")
    assert told in refused("train-supervised", *arguments, "-o", "m.yaml")
    assert Path("m.yaml").read_text() == "old"


def test_a_weight_near_one_changes_little():
    story = api.read(SAMPLES / "story.tagged", needs_labels=True)
    plain, weighted = (api.train_supervised(story, weights=[w] * len(story)) for w in (1, 1.001))
    scores = (api.evaluate(model, [["zither"]]).log_likelihoods for model in (plain, weighted))
    assert_allclose(*scores, rtol=0.01)


def test_any_known_words_and_tags_can_stand_together():
    steps = [[("own", "JJ"), ("it", "PRP"), ("see", "VBP")]] * 200 + [[("odd", "LS")]]
    model = api.train_supervised(steps, [["ADJ", "PRON", "VERB"]] * 200 + [["X"]])
    assert api.decode(model, [[("it", "PRP"), ("own", "VBP")]]).has_path.all()
