"""Entities and words: legal labels, their scores, and their outputs."""

import numpy as np
import pytest
from conftest import SAMPLES, hmmcli, inline, refused, visible, write
from pytest import approx
from seqeval.metrics import classification_report

import hmmcli as api

SCHEMES = {
    "BIO": lambda n, touches: ["B", *"I" * (n - 1)],
    "IOB1": lambda n, touches: ["B" if touches else "I", *"I" * (n - 1)],
    "BIOES": lambda n, touches: ["B", *"I" * (n - 2), "E"] if n > 1 else ["S"],
    "BMES": lambda n, touches: ["B", *"M" * (n - 2), "E"] if n > 1 else ["S"],
}


def labels_of(scheme, spans):
    labels, before = [], None
    for kind, length in spans:
        labels += (
            [f"{role}-{kind}" for role in SCHEMES[scheme](length, kind == before)]
            if kind
            else ["O"]
        )
        before = kind
    return labels


def is_legal(scheme, labels):
    """If its own spans, labelled afresh, give it back."""
    spans = []
    for before, label in zip(["O", *labels], labels, strict=False):
        if label[0] in "IME" and before[0] in "BIM" and before[2:] == label[2:]:
            spans[-1][1] += 1
        else:
            spans.append([label[2:], 1])
    return labels_of(scheme, spans) == labels


@pytest.mark.parametrize("options", [{}, {"smoothing": 1}, {"order": 2, "context": 1}], ids=str)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_decoded_labels_are_legal_despite_a_few_bad_ones_in_training(scheme, options):
    rng = np.random.default_rng(0)
    kinds = ["X", "Y"] + ["", ""] * (scheme != "BMES")
    labels = [
        labels_of(scheme, [(rng.choice(kinds), rng.integers(1, 4)) for _ in range(5)])
        for _ in range(150)
    ]
    data = [[f"{label}{rng.zipf(1.5)}" for label in each] for each in labels]
    for each in labels[:5]:
        each[0] = {"IOB1": "B-X", "BMES": "M-X"}.get(scheme, "I-X")
    model = api.train_supervised(data, labels, **options)
    words = [word for sentence in data for word in sentence]
    shuffled = [rng.choice(words, n % 6 + 1).tolist() for n in range(200)]
    for method in "viterbi", "posterior":
        assert all(
            is_legal(scheme, path) for path in api.decode(model, shuffled, method=method).paths
        )
    assert np.mean(np.hstack(api.decode(model, data).paths) == np.hstack(labels)) > 0.9


@pytest.mark.parametrize("roles", ["BI", "BIES"])
def test_scores_are_those_of_seqeval_even_for_illegal_labels(roles):
    rng = np.random.default_rng(0)
    names = ["O", *(f"{role}-{kind}" for role in roles for kind in ("PER", "LOC"))]
    true = [rng.choice(names, n % 7 + 1).tolist() for n in range(300)]
    found = [
        [name if rng.random() < 0.7 else str(rng.choice(names)) for name in each] for each in true
    ]
    write(
        "a.tagged",
        "\n".join(
            " ".join(map("/".join, zip(*pair, strict=True)))
            for pair in zip(found, true, strict=True)
        ),
    )
    summary = hmmcli("decode", visible(names), "a.tagged", "--score", "--format", "json").json[
        "summary"
    ]
    report = classification_report(true, found, output_dict=True)
    for ours in summary | {"type": "micro avg"}, *summary["by_type"]:
        theirs = report[ours["type"]]
        assert [ours[key] for key in ("precision", "recall", "f1")] == approx(
            [theirs[key] for key in ("precision", "recall", "f1-score")]
        )
    assert len(summary["by_type"]) == 2


def test_spans_are_listed_and_merged():
    given = visible("abco", ["B-X", "I-X", "B-Y", "O"]), *inline("a b o a a b", "o c")
    spans = [tuple(row.values()) for row in hmmcli("decode", *given, "--format", "spans").rows]
    assert spans == [
        ("1", "1", "2", "X", "a b"),
        ("1", "4", "4", "X", "a"),
        ("1", "5", "6", "X", "a b"),
        ("2", "2", "2", "Y", "c"),
    ]
    bed = hmmcli("decode", *given, "--format", "bed").out.replace("\t", " ").splitlines()
    assert bed == ["1 0 2 X", "1 2 3 O", "1 3 4 X", "1 4 6 X", "2 0 1 O", "2 1 2 Y"]
    assert hmmcli("decode", given[0], "-s", "o o", "--format", "spans").rows == []
    assert "spans need" in refused("decode", visible("xy"), "-s", "x", "--format", "spans")


def test_states_that_only_look_like_labels_are_left_alone():
    hmmcli("train-supervised", "-s", "x/S x/E y/I y/I x/S", "-o", "m.yaml")
    assert api.load("m.yaml").transitions.all() and api.load("m.yaml").end is None


def test_a_score_needs_some_label_that_is_a_state():
    assert "none of the labels" in refused("decode", visible("xy"), "-s", "x/N y/V", "--score")


def test_latin_runs_stay_whole_and_join_only_as_in_training():
    write(
        "a.txt",
        (SAMPLES / "words.txt").read_text() + "我们 在 1998年 去 公园\n老师 2001年 去 学校\n",
    )
    hmmcli("train-supervised", "a.txt", "--input-format", "segmented", "-o", "m.yaml")
    texts = "Tom和Mary", "iPhone15在2024年", "New York的朋友", "图书Ａ１馆"
    found = hmmcli("decode", "m.yaml", *inline(*texts), "--format", "words").out.splitlines()
    assert found[:3] == ["Tom 和 Mary", "iPhone15 在 2024年", "New York 的 朋友"]
    assert " Ａ１ " in found[3]


@pytest.mark.parametrize(("smoothing", "depth"), [("auto", 1), ("none", 0), ("0.5", 0)])
def test_a_segmenter_has_a_context_by_default(smoothing, depth):
    hmmcli(
        "train-supervised",
        SAMPLES / "words.txt",
        "--input-format=segmented",
        "--smoothing",
        smoothing,
        "-o",
        "m.yaml",
    )
    assert api.load("m.yaml").context == depth
