"""Models as people copy them from books and from other programs."""

import re
from math import exp, log

import pytest
from conftest import ROOT, hmmcli, refused, write

import hmmcli as library

INPUTS = ROOT / "tests" / "inputs"
SWITCH = (INPUTS / "switch.yaml").read_text()
EXCERPT = (INPUTS / "excerpt.yaml").read_text()
# P(a b) under switch.yaml, summed over the first state.
P_A_B = 0.9 * 0.9 * (0.8 * 0.1 + 0.2 * 0.8) + 0.1 * 0.2 * (0.1 * 0.1 + 0.9 * 0.8)


def probability(text, sequence):
    (row,) = hmmcli("evaluate", write("m.yaml", text), "-s", sequence).rows
    return exp(float(row["log_likelihood"]))


def refusal(text):
    return refused("show", write("m.yaml", text))


def test_an_excerpt_asks_for_its_key_and_then_gives_the_books_numbers():
    assert "`excerpt: true`" in refusal(EXCERPT)
    assert "`excerpt: true`" in refusal(EXCERPT + "excerpt: false")
    assert probability(EXCERPT + "excerpt: true", "dogs bark") == pytest.approx(7.525e-7, rel=1e-9)
    (row,) = hmmcli("decode", "m.yaml", "-s", "dogs bark").rows
    assert row["states"] == "N V"
    assert exp(float(row["log_probability"])) == pytest.approx(7.2e-7, rel=1e-9)


RICHER = {
    "": 7.525e-7,
    "end: [0.5, 0.25]": (3e-8 + 1e-9) * 0.5 + (7.2e-7 + 1.5e-9) * 0.25,
    "unknown: {any: [0.1, 0.2]}": 7.525e-7,
    "second_order: {N: {V: [0.1, 0.2]}}": 7.525e-7,
    "after: {dogs: {V: {bark: 0.006}}}": 3e-8 + 1e-9 + 2 * (7.2e-7 + 1.5e-9),
    "wider: [0.1, 0.1]": 7.525e-7,
}


@pytest.mark.parametrize("more", RICHER)
@pytest.mark.parametrize("name", ["saved.yaml", "saved.npz"])
def test_an_excerpt_is_completed_and_saved_whole(more, name):
    text = f"{EXCERPT}excerpt: true\n{more}"
    assert probability(text, "dogs bark") == pytest.approx(RICHER[more], rel=1e-9)
    model = library.load("m.yaml")
    assert model.states == ("N", "V", "<other>")
    assert model.symbols == ("dogs", "bark", "<other>")
    library.save(model, name)
    assert library.load(name) == model


def test_a_nearly_whole_row_of_an_excerpt_is_not_rescaled():
    text = "excerpt: true\nstart: [0.995]\ntransitions: [[1]]\nemissions: [{a: 0.999}]"
    assert probability(text, "a") == pytest.approx(0.995 * 0.999, rel=1e-12)


def test_an_excerpt_is_still_checked():
    text = EXCERPT + "excerpt: true"
    too_much = refusal(text.replace("[0.1, 0.4]", "[0.9, 0.4]"))
    assert "sum to 1.3" in too_much and "excerpt" not in too_much
    assert "cannot name <other>" in refusal(text.replace("bark", "<other>"))
    assert "neither true nor false" in refusal(EXCERPT + "excerpt: maybe")
    assert "cannot have bin_edges" in refusal(text + "\nbin_edges: [5]")
    one_row = text.replace("[[0.1, 0.4], [0.2, 0.05]]", "{N: [0.1, 0.4]}")
    assert "no row for 'V'" in refusal(one_row)


def with_bracketed_rows(text):
    return re.sub(r"\[(.*); (.*)\]", r"[[\1], [\2]]", text)


def with_commas(text):
    return re.sub(r"(?<=\d) (?=\d)", ", ", text).replace("]\n [", "], [")


def with_plain_punctuation(text):
    return text.replace("，", ", ").replace("：", ": ")


def with_powers(base):
    return lambda text: re.sub(r"-[\d.]+", lambda x: str(base ** float(x[0])), text)


def in_logs(base):
    return re.sub(r"0\.\d", lambda x: str(log(float(x[0]), base)), SWITCH)


def sample(name):
    return (INPUTS / f"{name}.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "cause", "follow_remedy"),
    [
        (sample("matlab-rows"), "semicolon", with_bracketed_rows),
        (sample("numpy-print"), "commas are missing", with_commas),
        (
            SWITCH.replace("start: [0.9, 0.1]", "start: [0.9 0.1]"),
            "commas are missing",
            with_commas,
        ),
        (sample("wide-comma"), "full-width", with_plain_punctuation),
        (SWITCH.replace("a, b", "a，b"), "full-width", with_plain_punctuation),
        (SWITCH.replace("0.8, 0.2", "0.8，0.2"), "full-width", with_plain_punctuation),
        (SWITCH.replace("], [", "]，["), "full-width", with_plain_punctuation),
        (sample("logs"), "logarithms, to the base e", with_powers(exp(1))),
        (f"```yaml\n{SWITCH}```\n", "Markdown fence", lambda text: re.sub("```.*", "", text)),
        (in_logs(2), "logarithms, to the base 2", with_powers(2)),
        (in_logs(10), "logarithms, to the base 10", with_powers(10)),
        (
            sample("start-column"),
            "a column",
            lambda text: text.replace("[[0.9], [0.1]]", "[0.9, 0.1]"),
        ),
    ],
)
def test_another_notation_is_named_and_its_remedy_works(text, cause, follow_remedy):
    assert cause in refusal(text)
    assert probability(follow_remedy(text), "a b") == pytest.approx(P_A_B)


def test_no_notation_is_blamed_for_another_fault():
    assert "is negative" in refusal(SWITCH.replace("start: [0.9, 0.1]", "start: [1.1, -0.1]"))
    punctuation = SWITCH.replace("a, b", "a, ，")
    assert probability(punctuation, "a ，") == pytest.approx(P_A_B)
    assert "full-width" not in refusal(punctuation.replace("[0.2, 0.8]", "[1]"))


@pytest.mark.parametrize("options", [[], ["--top", 1]])
def test_a_space_in_a_state_is_escaped_in_a_path(options):
    rows = hmmcli("decode", INPUTS / "spaced-states.yaml", "-s", "a b", *options).rows
    assert rows[0]["states"] == r"urn\x201 urn\x202"


def test_an_escaped_space_differs_from_a_name_that_looks_like_one():
    model = write("m.yaml", SWITCH.replace("calm, busy", "'=a\u3000b', 'a\\x20b'"))
    assert hmmcli("decode", model, "-s", "a b").rows[0]["states"] == r"\x3da\u3000b a\\x20b"
