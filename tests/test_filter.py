"""`hmmcli.Filter`, against every path of small models, and against `evaluate` and `predict`."""

import pickle
import tracemalloc
from dataclasses import replace
from math import inf, log, nan

import effects_oracle
import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import SAMPLES, write
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from rich_oracle import all_paths, as_file, random_model, symbols_of

import hmmcli
from hmmcli import limits
from hmmcli.data import live as live_data
from hmmcli.data.sequences import Coded, code
from hmmcli.model.effects import Covariate, Effects


def column(values):
    return code([["" if value is None else str(value) for value in values]])


def numbers(step):
    return [step.position, step.log_probability, step.window, *step.states]


def table(steps):
    return np.column_stack(steps)


def mean_of_last(scores, window):
    counted = [score for score in scores[-window:] if score is not None]
    return sum(counted) / len(counted) if counted else nan


def by_enumeration(described, steps, window):
    """The numbers of each step, and then of the end."""
    gap = (None,) * len(described["channels"])
    taken, scores, rows = [], [], []
    before = 1.0
    for step in steps:
        is_known = "?" not in step
        chance = sum(all_paths(described, [*taken, step], ends=False).values()) if is_known else 0
        score = log(chance / before) if chance else -inf
        taken.append(step if chance else gap)
        scores.append(None if step == gap else score)
        paths = all_paths(described, taken, ends=False)
        before = sum(paths.values())
        states = [
            sum(p for path, p in paths.items() if path[-1] == state) / before
            for state in described["states"]
        ]
        rows.append([len(taken), score, mean_of_last(scores, window), *states])
    whole = sum(all_paths(described, taken).values())
    score = log(whole / before) if whole else -inf
    if "end" in as_file(described):
        scores.append(score)
    return [*rows, [len(taken) + 1, score, mean_of_last(scores, window), *states]]


@pytest.mark.parametrize("seed", range(80))
def test_interleaved_ids_agree_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    described = random_model(rng)
    model = hmmcli.load(write("m.yaml", yaml.safe_dump(as_file(described), sort_keys=False)))
    window = int(rng.integers(1, 5))
    ids = rng.permutation(list("aaaaabbbbc")).tolist()
    choices = [[*symbols_of(name) * 5, None, "?"] for name in described["channels"]]
    steps = [tuple(each[rng.integers(len(each))] for each in choices) for _ in ids]

    single = hmmcli.Filter(model, window)
    found = [numbers(single.update(step, id_)) for id_, step in zip(ids, steps, strict=True)]
    found += [numbers(single.end(id_)) for id_ in "abc"]
    owners = np.array([*ids, *"abc"])
    for id_ in "abc":
        own = [step for step, owner in zip(steps, ids, strict=True) if owner == id_]
        expected = by_enumeration(described, own, window)
        assert_allclose(np.array(found)[owners == id_], expected, atol=1e-10)

    # The same again in runs, on tracks that have been used, and through a pickle.
    runs = []
    for part in slice(0, 4), slice(4, None):
        channels = [column(tokens) for tokens in zip(*steps[part], strict=True)]
        runs.append(table(single.update_many(column(ids[part]), channels)))
        single = pickle.loads(pickle.dumps(single))
    assert sorted(single.ids) == ["a", "b", "c"]
    assert_array_equal(np.vstack([*runs, table(single.end_many(["a", "b", "c"]))]), found)
    assert single.ids == []


def assert_agrees_with_batch(model, tokens, **options):
    live = hmmcli.Filter(model, **options)
    steps = [live.update(token) for token in tokens]
    scores = [step.log_probability for step in steps]
    if model.has_end:
        scores.append(live.end().log_probability)
    expected = hmmcli.evaluate(model, [tokens], per_token=True, **options).steps
    assert_allclose(scores, expected, atol=1e-9)
    prefixes = [tokens[: at + 1] for at in range(len(tokens))]
    states = hmmcli.predict(model, prefixes, **options).states
    assert_allclose([step.states for step in steps], states, atol=1e-10)
    assert steps[-1].state == model.states[states[-1].argmax()]
    run = hmmcli.Filter(model, **options).update_many(column("a" * len(tokens)), [column(tokens)])
    assert_array_equal(table(run), [numbers(step) for step in steps])


@pytest.mark.parametrize("unknown", [None, "missing"])
def test_a_tagger_guesses_at_unseen_words(unknown):
    story = hmmcli.read(SAMPLES / "story.tagged", needs_labels=True)
    tokens = [*story[0], "Zorbing", "flibbets", "1987", *story[1]]
    assert_agrees_with_batch(hmmcli.train_supervised(story), tokens, unknown=unknown)


def test_numbers_fall_in_bins():
    values = np.random.default_rng(0).normal(size=60).round(2).tolist()
    model = hmmcli.train_em([values], states=2, bins=4, restarts=1).model
    edge = model.channels[0].bin_edges[1]
    tokens = [*values[:9], edge, -999.0, None, model.symbols[2], 1e9]
    assert_agrees_with_batch(model, tokens, missing=["-999"])
    assert hmmcli.Filter(model).update("offline").log_probability == -inf


@pytest.mark.parametrize("by_position", [False, True])
def test_covariates(by_position):
    rng = np.random.default_rng(3)
    model = effects_oracle.random_model(rng, states=3, has_end=True)
    if by_position:
        old = model.effects
        covariates = (*old.covariates[:2], Covariate("transitions", "@position", 2.0))
        model = replace(model, effects=Effects(covariates, old.start, old.transitions[1:]))
    events = pd.DataFrame({"id": list("abababab"), "token": rng.choice(model.symbols, 8)})
    events["age"] = rng.integers(20, 80, 8)
    events["sex"] = list("fmfmfmfm")
    data = hmmcli.read(events, model, id_column="id", token_column="token")
    expected = hmmcli.evaluate(model, data, per_token=True).steps.reshape(2, 5).T.ravel()

    live = hmmcli.Filter(model)
    with pytest.raises(hmmcli.UserError, match="'age' is needed"):
        live.update("x0", "a")
    with pytest.raises(hmmcli.UserError, match=r"'old' is not one \(id 'a', position 1"):
        live.update("x0", "a", covariates={"age": "old", "sex": "f"})
    assert live.ids == []
    rows = events.to_dict("records")
    steps = [live.update(row["token"], row["id"], covariates=row) for row in rows]
    steps += [live.end("a"), live.end("b")]
    assert [step.log_probability for step in steps] == approx(expected)
    cells = {name: column(events[name]) for name in ("age", "sex")}
    run = live.update_many(column(events["id"]), [column(events["token"])], cells)
    assert run.log_probabilities == approx(expected[:8])


def stuck(emissions=((0.9, 0.1), (0.1, 0.9))):
    return hmmcli.make_model("AB", "xy", [0.5, 0.5], np.eye(2), emissions)


@pytest.mark.parametrize(
    ("model", "tokens", "total"),
    [
        (stuck(), "x" * 400 + "y" * 800, -1006.015597),
        (stuck([[1, 0], [0.1, 0.9]]), "x" * 400 + "y", -921.832545),
        (stuck(), "x" * 400 + "y" * 2000 + "x" * 400, -2053.482253),
    ],
    ids=["overtaken", "only one left", "both ways"],
)
def test_a_state_far_behind_comes_back(model, tokens, total):
    live = hmmcli.Filter(model)
    steps = [live.update(token) for token in tokens]
    scores = [step.log_probability for step in steps]
    assert sum(scores) == approx(total, abs=1e-6)
    assert steps[-1].states == approx([0, 1])
    means = [mean_of_last(scores[: at + 1], 20) for at in range(len(steps))]
    assert [step.window for step in steps] == approx(means)


def test_a_token_where_only_the_end_can_come():
    model = hmmcli.make_model("AB", "x", [1, 0], [[0, 1], [0, 0]], [[1], [1]], end=[0, 1])
    live = hmmcli.Filter(model, window=1)
    steps = [live.update(token) for token in ["x", "x", "x", None]] + [live.end()]
    assert [step.window for step in steps] == [0, 0, -inf, -inf, 0]
    assert [step.states.tolist() for step in steps[1:]] == [[0, 1]] * 4


def test_a_refused_call_changes_nothing(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_IDS", 2)
    live = hmmcli.Filter(stuck(), unknown="error")
    live.update("x", "a")
    for message, call in [
        ("limit of 2", lambda: live.update_many(column("abc"), [column("xxx")])),
        ("unknown token 'z'", lambda: live.update_many(column("ab"), [column("xz")])),
        ("differ in length", lambda: live.update_many(column("ab"), [column("x")])),
        ("1 channel", lambda: live.update(("x", "y"), "b")),
        ("'b' is not open", lambda: live.end_many(["a", "b"])),
        ("'a' is not open", lambda: live.end_many(["a", "a"])),
        ("window", lambda: hmmcli.Filter(stuck(), window=0)),
    ]:
        with pytest.raises(hmmcli.UserError, match=message):
            call()
    assert live.ids == ["a"]
    assert live.update("x", "a").position == 2
    live.update_many(Coded(["unused", "b"], np.array([1])), [Coded("zx", np.array([1]))])
    with pytest.raises(hmmcli.UserError, match="limit of 2"):
        live.update("x", "c")
    live.end("a")
    assert live.update("x", "c").position == 1
    assert live.update_many(column([]), [column([])]).states.shape == (0, 2)


def test_forgetting_evidence_changes_no_number(monkeypatch):
    monkeypatch.setattr(live_data, "_MOST_REMEMBERED", 2)
    tokens = np.random.default_rng(0).choice(list("ACGT"), 60).tolist()
    assert_agrees_with_batch(hmmcli.load(SAMPLES / "cpg.yaml"), tokens)


def test_memory_does_not_grow_with_ids_that_have_ended():
    live = hmmcli.Filter(hmmcli.load(SAMPLES / "cpg.yaml"))

    def memory_after(jobs):
        for job in jobs:
            live.update("A", job)
            live.update(f"unknown {job}", job)
            live.end(job)
        return tracemalloc.get_traced_memory()[0]

    memory_after(range(10))
    tracemalloc.start()
    try:
        before = memory_after(range(10, 200))
        assert memory_after(range(200, 2000)) < before + 10_000
    finally:
        tracemalloc.stop()
