"""evaluate, decode, predict, sample and show, through the command line."""

from collections import Counter
from itertools import product
from math import exp, log
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES, general, hmmcli, inline, model_file, refused, visible, write
from oracle import all_paths, random_chain
from pytest import approx

from hmmcli import limits
from hmmcli.cli import inputs
from hmmcli.inference.summaries import Quantiles

JSON = "--format", "json"


@pytest.fixture(params=[("dense", False), ("sparse", True), ("one-way", True)], ids=str)
def chain(request):
    """Saved as m.yaml, with symbols 0 to 2. Its row 3 is a missing observation."""
    kind, with_end = request.param
    drawn = random_chain(np.random.default_rng(7), kind, 3, 3, with_end)
    end = {"end": drawn.end.tolist()} if with_end else {}
    model_file(
        drawn.start.tolist(),
        drawn.transitions.tolist(),
        drawn.emissions.T.tolist(),
        "ABC",
        "012",
        **end,
    )
    return type(drawn)(
        drawn.start, drawn.transitions, np.vstack([drawn.emissions, np.ones(3)]), drawn.end
    )


def chance(chain, tokens, ends=True):
    free = (
        chain if ends else type(chain)(chain.start, chain.transitions, chain.emissions, np.ones(3))
    )
    return sum(all_paths(free, tokens).values())


def likeliest(chain):
    tokens = max(
        ([a, 3, b, c] for a, b, c in product(range(3), repeat=3)), key=lambda t: chance(chain, t)
    )
    return tokens, ("-s", " ".join(map(str, tokens)), "--missing", "3")


def test_best_paths_against_enumeration(chain):
    tokens, options = likeliest(chain)
    table = {
        "".join("ABC"[s] for s in path): p for path, p in all_paths(chain, tokens).items() if p
    }
    paths = hmmcli("decode", "m.yaml", *options, "--top", 100, *JSON).json["sequences"][0]["paths"]
    assert [exp(path["log_probability"]) for path in paths] == approx(sorted(table.values())[::-1])
    assert {"".join(p["states"]): p["share"] * sum(table.values()) for p in paths} == approx(table)
    rows = hmmcli("decode", "m.yaml", *options, "--top", 2).rows
    assert [(row["rank"], row["states"].split()) for row in rows] == [
        (str(n + 1), paths[n]["states"]) for n in range(2)
    ]


def test_predictions_against_enumeration(chain):
    tokens, options = likeliest(chain)
    so_far = chance(chain, tokens, ends=False)
    expected = {str(s): chance(chain, [*tokens, s], ends=False) / so_far for s in range(3)}
    if chain.end.min() < 1:
        expected["<end>"] = chance(chain, tokens) / so_far
    found = hmmcli("predict", "m.yaml", *options, *JSON).json["sequences"][0]
    assert [each["symbol"] for each in found["next"]] == sorted(
        filter(expected.get, expected), key=expected.get
    )[::-1]
    assert all(each["probability"] == approx(expected[each["symbol"]]) for each in found["next"])
    assert sum(found["state"].values()) == approx(1)
    assert [row["symbol"] for row in hmmcli("predict", "m.yaml", *options, "--top", 1).rows] == [
        found["next"][0]["symbol"]
    ]


def test_surprises_against_enumeration(chain):
    tokens, options = likeliest(chain)
    totals = [1, *(chance(chain, tokens[: n + 1], ends=False) for n in range(4))]
    totals += [chance(chain, tokens)] * int(chain.end.min() < 1)
    rows = hmmcli("evaluate", "m.yaml", *options, "--per-token").rows
    assert [float(row["surprise"]) for row in rows] == approx(-np.diff(np.log(totals)))
    found = hmmcli("evaluate", "m.yaml", *options, "--per-token", *JSON).json["sequences"][0]
    assert sum(token["log_probability"] for token in found["tokens"]) == approx(
        found["log_likelihood"]
    )


def test_samples_follow_the_model(chain):
    count = 40_000
    lines = Counter(
        hmmcli(
            "sample", "m.yaml", "--count", count, "--length", 2, "--format", "tagged"
        ).out.splitlines()
    )
    assert lines.total() == count
    for tokens in product(range(3), repeat=2):
        for path, p in all_paths(chain, tokens).items():
            seen = lines[" ".join(f"{t}/{'ABC'[s]}" for t, s in zip(tokens, path, strict=True))]
            assert abs(seen - count * p) <= 5 * (count * p) ** 0.5 + (p > 0)


def test_sampling_is_seeded_and_feeds_the_other_commands():
    arguments = "sample", SAMPLES / "casino.yaml", "--count", 2, "--length", 70_000
    text = hmmcli(*arguments).out
    assert text == hmmcli(*arguments, "--seed", 0).out != hmmcli(*arguments, "--seed", 1).out
    assert [
        row["length"] for row in hmmcli("evaluate", arguments[1], write("a.txt", text)).rows
    ] == ["70000"] * 2
    hmmcli(*arguments, "-o", "a.fa")
    assert (
        hmmcli("evaluate", arguments[1], "a.fa").out
        == hmmcli("evaluate", arguments[1], "a.txt").out
    )
    assert "never ends" in refused(
        "sample", model_file([1, 0], [[0.5, 0.25], [0, 1]], [[1, 0]] * 2, end=[0.25, 0])
    )


def test_summary_counts_observed_tokens():
    found = hmmcli("evaluate", general(), *inline("x y y", "? y"), "--missing", "?", *JSON).json
    total = -2.301885 + log(0.58 * 0.1 + 0.42 * 0.8)
    expected = {
        "sequences": 2,
        "tokens": 4,
        "missing": 1,
        "log_likelihood": total,
        "free_parameters": 5,
    }
    expected |= {
        "perplexity": exp(-total / 4),
        "aic": 10 - 2 * total,
        "bic": 5 * log(4) - 2 * total,
    }
    assert {key: found["summary"][key] for key in expected} == approx(expected)
    assert [each["length"] for each in found["sequences"]] == [3, 2]


def test_quantiles_stay_close_in_bounded_memory():
    hmmcli("sample", general(), "--count", 4000, "-o", "a.txt")
    scores = [float(row["per_token"]) for row in hmmcli("evaluate", "m.yaml", "a.txt").rows]
    summary = hmmcli("evaluate", "m.yaml", "a.txt", *JSON).json["summary"]
    bounded = Quantiles(most=1500)
    for part in np.split(np.array(scores), 8):
        bounded.add(part)
    quantiles, scores = bounded.fields(), sorted(scores)
    assert summary["per_token_quantiles"]["0.01"] == scores[40]
    assert (quantiles["0"], quantiles["1"]) == (scores[0], scores[-1])
    assert scores[1800] <= quantiles["0.5"] <= scores[2200]


def test_unknown_policies():
    def row(policy):
        return hmmcli("evaluate", general(), "-s", "y z", "--unknown", policy).rows[0]

    assert float(row("missing")["probability"]) == approx(0.38)
    assert (row("impossible")["log_likelihood"], row("impossible")["impossible_at"]) == (
        "-inf",
        "2",
    )


def test_a_sequence_that_cannot_end_is_impossible_just_past_its_last_token():
    model = model_file([1, 0], [[0, 1], [0, 0]], [[1, 0], [0, 1]], end=[0, 1])
    assert [
        row["impossible_at"] for row in hmmcli("evaluate", model, *inline("x", "x y")).rows
    ] == ["2", ""]


def test_the_gate_names_sequences_and_still_writes_results():
    write("a.txt", "x x x\n\ny x y x\n")
    write("b.txt", "x new\n")
    outcome = hmmcli(
        "evaluate",
        general(),
        "a.txt",
        "b.txt",
        "--fail-under",
        -0.7,
        "-o",
        "out.tsv",
        "-q",
        status=1,
    )
    assert outcome.err.endswith(": a.txt:3, b.txt:1\n")
    assert len(Path("out.tsv").read_text().splitlines()) == 4
    assert hmmcli("evaluate", general(), "a.txt", "--fail-under", -5, "--quiet").err == ""


def test_score():
    labelled = inline("x/A y/B y/A", "x/C x/A")
    arguments = "decode", visible("xy", "AB"), *labelled, "--score", *JSON
    summary = hmmcli(*arguments).json["summary"]
    assert (summary["accuracy"], summary["unknown_accuracy"]) == (0.6, None)
    assert summary["by_state"][0] == approx(
        {"state": "A", "labelled": 3, "precision": 2 / 3, "recall": 2 / 3, "f1": 2 / 3}
    )
    assert {(c["label"], c["predicted"]) for c in summary["confusions"]} == {("A", "B"), ("C", "A")}
    hmmcli(*arguments, "--fail-under", 0.6)
    hmmcli(*arguments, "--fail-under", 0.61, status=1)


def test_word_f1():
    arguments = "-s", "甲乙丙 丁 甲 丙 丁丁", "--input-format", "segmented", "--score", *JSON
    summary = hmmcli("decode", visible("甲乙丙丁", "BMES"), *arguments).json["summary"]
    assert (summary["precision"], summary["recall"], summary["f1"]) == approx((0.4, 0.4, 0.4))


@pytest.mark.parametrize("option", [["--posteriors"], ["--top", "2"]])
def test_smaller_batches_keep_ids_and_paths(monkeypatch, option):
    arguments = "decode", general(), write("a.txt", "x y\n\ny y y\nx\n"), *option
    whole = [(row["id"], row.get("state"), row.get("states")) for row in hmmcli(*arguments).rows]
    monkeypatch.setattr(inputs, "BATCH_CELLS", 6)
    assert [
        (row["id"], row.get("state"), row.get("states")) for row in hmmcli(*arguments).rows
    ] == whole


def test_show_gives_stays_and_long_run_shares():
    states = hmmcli("show", SAMPLES / "casino.yaml", *JSON).json["states"]
    assert [[s["stay"], s["share"]] for s in states] == [approx([20, 2 / 3]), approx([10, 1 / 3])]
    assert states[1]["typical"] == ["6"]
    moves = [
        [0.6, 0.1, 0.3, 0, 0],
        [0, 1, 0, 0, 0],
        [0, 0, 0, 1, 0],
        [0, 0, 1, 0, 0],
        [1, 0, 0, 0, 0],
    ]
    emissions = [[1, 0], [0.1, 0.9], [0.5, 0.5], [0.5, 0.5], [0, 1]]
    shown = hmmcli("show", model_file([1, 0, 0, 0, 0], moves, emissions, "ABCDE"), *JSON).json
    assert [s["share"] for s in shown["states"]] == approx([0, 0.25, 0.375, 0.375, 0])
    assert (shown["summary"]["unreachable"], shown["summary"]["interchangeable"]) == (
        ["E"],
        [["C", "D"]],
    )


def test_long_run_shares_span_any_range():
    size = 300
    moves = 0.95 * np.eye(size, k=1) + 0.05 * np.eye(size, k=-1)
    moves[0, 0], moves[-1, -1] = 0.05, 0.95
    order = np.random.default_rng(0).permutation(size)
    model = model_file(
        [1 / size] * size, moves[np.ix_(order, order)].tolist(), [[1]] * size, map(str, order), "x"
    )
    found = {s["state"]: s["share"] for s in hmmcli("show", model, *JSON).json["states"]}
    assert found["299"] == approx(18 / 19)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["evaluate", "-s", "x " * 30, "--method", "direct"], "2^30 paths"),
        (["evaluate", "-s", "x " * limits.TRACE_CELLS, "--trace"], "--trace takes up to"),
        (["evaluate", "-s", "x", "--trace", "--format", "tsv"], "--trace"),
        (["evaluate", "-s", "x", "--fail-under", "nan"], "finite"),
        (["evaluate", "-s", "x", "-o", "out.bed"], "cannot write bed"),
        (["evaluate", "-s", "x", "--encoding", "klingon"], "unknown encoding"),
        (["evaluate", "-s", " "], "empty"),
        (["evaluate"], "no sequences"),
        (["evaluate", "absent.txt"], "absent.txt: cannot read"),
        (["decode", "-s", "x", "--fail-under", "0.5"], "--score"),
        (["decode", "-s", "x", "--score"], "not a token with a label"),
        (["decode", "-s", "x", "--top", "2", "--format", "bed"], "cannot hold --top"),
        (["decode", "-s", "x " * 60_000, "--top", limits.TOP_PATHS], "ask for less"),
        (["decode", "-s", "x", "--plot", "a.gif"], ".png"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_usage(arguments, told):
    assert told in refused(arguments[0], general(), *arguments[1:])
