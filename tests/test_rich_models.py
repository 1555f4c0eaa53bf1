"""Random combinations of channels, context, order, stays, back-off, labels, gaps and ends."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
import yaml
from conftest import hmmcli as command
from conftest import write
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from rich_oracle import END, all_paths, as_file, random_model, symbols_of, updated

import hmmcli


def loaded(described):
    return hmmcli.load(
        write("m.yaml", yaml.safe_dump(as_file(described), sort_keys=False)), pytest.fail
    )


def assert_same_numbers(found, expected):
    """Entry by entry, since a listed table leaves out its zeros."""
    assert found.tables.keys() == expected.tables.keys()
    for key in expected.tables:
        ours, theirs = (model.tables[key].entries() for model in (found, expected))
        ours, theirs = (each.select(each.numbers > 1e-14) for each in (ours, theirs))
        assert_array_equal(np.vstack(ours[:3]), np.vstack(theirs[:3]), err_msg=str(key))
        assert_allclose(ours.numbers, theirs.numbers, atol=1e-9, err_msg=str(key))


def all_steps(described):
    return list(product(*map(symbols_of, described["channels"])))


def possible_data(rng, described, count=3):
    data, labels = [], []
    while len(data) < count:
        length = rng.integers(1, 6)
        steps = [
            tuple(
                None if rng.random() < 0.15 else str(rng.choice(symbols_of(name)))
                for name in described["channels"]
            )
            for _ in range(length)
        ]
        known = rng.choice(["_", "A", "B", "A|B"], length, p=[0.7, 0.1, 0.1, 0.1]).tolist()
        if sum(all_paths(described, steps, known).values()) and any(map(any, steps)):
            data.append(steps)
            labels.append(known)
    return data, labels


@pytest.mark.parametrize("seed", range(80))
def test_agrees_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    model = loaded(described := random_model(rng))
    data, labels = possible_data(rng, described)
    tables = [all_paths(described, *pair) for pair in zip(data, labels, strict=True)]
    for method in "forward", "backward", "direct":
        found = hmmcli.evaluate(model, data, labels=labels, method=method).log_likelihoods
        assert_allclose(np.exp(found), [sum(table.values()) for table in tables])
    records = hmmcli.decode(model, data, labels=labels, top=6, posteriors=True).records()
    for record, table in zip(records, tables, strict=True):
        best = sorted(filter(None, table.values()), reverse=True)[:6]
        assert_allclose([np.exp(path["log_probability"]) for path in record["paths"]], best)
        assert_allclose(
            [table[path] for path in {tuple(p["states"]): 0 for p in record["paths"]}], best
        )
        gamma = [
            [sum(p for path, p in table.items() if path[t] == state) for state in model.states]
            for t in range(record["length"])
        ]
        assert_allclose(record["posteriors"], np.divide(gamma, sum(table.values())), atol=1e-12)
    fit = hmmcli.train_em(data, labels=labels, init=model, max_iter=1)
    assert_same_numbers(fit.model, loaded(updated(described, data, labels)))
    climbed = hmmcli.train_em(data, labels=labels, init=model, max_iter=12, accelerate=True)
    assert min(row.gain for row in climbed.history[1:]) > -1e-9


@pytest.mark.parametrize("seed", range(80, 110))
def test_is_a_distribution_and_predicts_and_samples_by_it(seed):
    model = loaded(described := random_model(np.random.default_rng(seed)))
    sequences = [list(steps) for steps in product(all_steps(described), repeat=3)]
    found = hmmcli.evaluate(model, sequences, per_token=True)
    prefixes = np.exp(
        np.nan_to_num(found.steps.reshape(len(sequences), -1)[:, :3].sum(axis=1), nan=-np.inf)
    )
    shorter = [list(steps) for n in (1, 2) for steps in product(all_steps(described), repeat=n)]
    ended = (
        0 if model.end is None else np.exp(hmmcli.evaluate(model, shorter).log_likelihoods).sum()
    )
    assert prefixes.sum() + ended == approx(1)

    def chance(steps, ends):
        return sum(all_paths(described, steps, ends=ends).values())

    steps = sequences[prefixes.argmax()]
    ahead = {"|".join(step): chance([*steps, step], False) for step in all_steps(described)}
    ahead[END] = 0 if model.end is None else chance(steps, True)
    (ranking,) = hmmcli.predict(model, [steps], top=9).next
    assert dict(ranking) == approx({key: p / prefixes.max() for key, p in ahead.items() if p})

    if chance(steps, True):
        table = all_paths(described, steps)
        (record,) = hmmcli.decode(model, [steps], sample=2000, seed=seed).records()
        check_frequencies(
            [tuple(path["states"]) for path in record["paths"]], table, sum(table.values())
        )
        assert all(
            path["share"] == approx(table[tuple(path["states"])] / sum(table.values()))
            for path in record["paths"]
        )
    if model.end is None or model.end.min() > 0.02:
        drawn = hmmcli.sample(model, count=20_000, length=3, seed=seed)[0]
        expected = {
            tuple(map("|".join, s)): p
            for s, p in zip(sequences, np.exp(found.log_likelihoods), strict=True)
        }
        check_frequencies([tuple(tokens) for tokens in drawn], expected)


def check_frequencies(drawn, chances, total=1):
    seen = Counter(drawn)
    for key, chance in chances.items():
        expected = len(drawn) * chance / total
        assert abs(seen[key] - expected) <= 5 * expected**0.5 + 2 * (chance > 0)


@pytest.mark.parametrize("seed", range(110, 122))
def test_survives_both_formats_and_every_command(seed):
    from test_model_files import assert_same

    rng = np.random.default_rng(seed)
    model = loaded(described := random_model(rng))
    command("show", "m.yaml", "-o", "b.npz")
    command("show", "b.npz", "-o", "c.yaml")
    assert_same(model, hmmcli.load("b.npz"))
    assert yaml.safe_load(open("c.yaml").read())["version"] == 2  # noqa: SIM115
    data, _ = possible_data(rng, described)
    assert_allclose(
        *(hmmcli.evaluate(each, data).log_likelihoods for each in (model, hmmcli.load("c.yaml"))), 0
    )
    write(
        "a.txt",
        "\n".join(" ".join("|".join(t or "?" for t in step) for step in steps) for steps in data),
    )
    given = "a.txt", "--missing", "?", "--input-format", "tokens"
    for output in "table", "tsv", "csv", "json", "jsonl":
        for name, *options in (
            ["evaluate", "--per-token"],
            ["predict"],
            ["decode", "--posteriors"],
            ["decode", "--sample", 2],
        ):
            assert command(name, "m.yaml", *given, *options, "--format", output).out
    for output in "tagged", "columns", "conllu", "csv", "bed":
        assert command("decode", "m.yaml", *given, "--method", "posterior", "--format", output).out
    assert (
        "New probabilities"
        in command(
            "train-em", "--init", "m.yaml", *given, "--trace", "--max-iter", 1, "-o", "o.yaml"
        ).out
    )
    command(
        "train-em",
        "--init",
        "m.yaml",
        *given,
        "--restarts",
        3,
        "--max-iter",
        5,
        "--end",
        "-o",
        "o.yaml",
    )
    for output in "table", "dot":
        assert command("show", "o.yaml", "--format", output).out
    shares = [
        state["share"] for state in command("show", "m.yaml", "--format", "json").json["states"]
    ]
    assert sum(shares) == approx(1)


def test_predicting_many_channels_needs_no_search_of_them_all():
    channels = {f"c{at}": {"emissions": {"s": {"x": 0.6, "y": 0.4}}} for at in range(60)}
    model = hmmcli.load(
        write("m.yaml", yaml.dump({"start": [1], "A": {"s": [1]}, "channels": channels}))
    )
    best, second = hmmcli.predict(model, [[("x",) * 60]], top=2).next[0]
    assert best == ("|".join("x" * 60), approx(0.6**60, abs=0, rel=1e-9))
    assert second[1] == approx(0.4 * 0.6**59, abs=0, rel=1e-9)
