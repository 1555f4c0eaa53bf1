"""What the search must find."""

import numpy as np
import pytest
from conftest import hmmcli as command
from conftest import write
from numpy.testing import assert_allclose

import hmmcli


def bases(rng, length, gc):
    return rng.choice(4, length, p=[(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2])


@pytest.mark.parametrize("first", [205_000, 333_333])
def test_a_rare_stretch_between_the_windows_of_the_sample(first):
    rng = np.random.default_rng(first)
    genome = bases(rng, 500_000, 0.4)
    genome[first : first + 3000] = bases(rng, 3000, 0.7)
    model = hmmcli.train_em([genome], states=2).model
    assert_allclose(
        np.flatnonzero(np.diff(hmmcli.decode(model, [genome]).states)),
        [first, first + 3000],
        atol=100,
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_few_odd_sequences_among_many(seed):
    rng = np.random.default_rng(seed)
    data, odd = bases(rng, (20_000, 50), 0.4), rng.choice(20_000, 12, replace=False)
    data[odd] = bases(rng, (12, 50), 0.97)
    paths = hmmcli.decode(hmmcli.train_em(data, states=2).model, data).states.reshape(data.shape)
    assert set(np.flatnonzero(paths.mean(axis=1) > 0.5)) == set(odd)


def test_figures_from_a_sample_are_labelled_so():
    write("a.txt", "".join(np.array(list("ACGT"))[bases(np.random.default_rng(0), 200_000, 0.4)]))
    outcome = command(
        "train-em",
        "a.txt",
        "--input-format=chars",
        "--states=2",
        "--max-iter=5",
        "-o",
        "m.yaml",
        "--format=json",
    )
    assert {start["sampled_tokens"] for start in outcome.json["starts"]} == {100_000}
    assert "on a sample of 100,000 tokens" in outcome.err


def test_merging_and_splitting_states_finds_what_restarts_miss():
    size, rng = 12, np.random.default_rng(0)
    moves = 0.96 * np.roll(np.eye(size), 1, axis=1) + 0.04 / size
    moves[:, 0] += 0.6 * (np.arange(size) % 3 == 2)
    emissions = np.eye(size)[rng.permutation(size)] + 0.002
    rows = (each / each.sum(axis=1, keepdims=True) for each in (moves, emissions))
    truth = hmmcli.make_model(range(size), range(size), np.full(size, 1 / size), *rows)
    data = hmmcli.sample(truth, count=60, length=50)[0]
    goal = hmmcli.evaluate(truth, data).log_likelihoods.sum()
    for seed in range(4):
        assert (
            hmmcli.train_em(data, states=size, restarts=6, seed=seed, tol=1e-5).log_likelihood
            > goal
        )


def test_clusters_never_exchange_and_are_recovered():
    sticky, moving = np.array([[0.9, 0.1], [0.1, 0.9]]), np.array([[0.2, 0.8], [0.8, 0.2]])
    models = [
        hmmcli.make_model("AB", "xy", [0.5, 0.5], moves, sticky) for moves in (sticky, moving)
    ]
    data = [
        *hmmcli.sample(models[0], count=70, length=80)[0],
        *hmmcli.sample(models[1], count=30, length=80)[0],
    ]
    model = hmmcli.train_em(data, states=2, clusters=2).model
    assert model.states == ("1:1", "1:2", "2:1", "2:2")
    assert not model.transitions[:2, 2:].any() and not model.transitions[2:, :2].any()
    assert hmmcli.classify(model, data).classes == ["1"] * 70 + ["2"] * 30


def test_a_forward_topology_starts_anywhere_and_skips():
    data = [first * 10 + second * 10 for first, second in ("ab", "ac", "bc", "cc")]
    model = hmmcli.train_em(data, states=3, topology="forward").model
    assert_allclose(model.start, [0.5, 0.25, 0.25], atol=1e-6)
    assert_allclose(
        model.transitions, [[0.9, 0.05, 0.05], [0, 18 / 19, 1 / 19], [0, 0, 1]], atol=1e-4
    )
    assert not np.tril(model.transitions, -1).any()


def test_a_search_finds_states_that_differ_only_in_context():
    rng = np.random.default_rng(0)
    changes = np.concatenate([rng.random(400) < (0.1, 0.9)[n % 2] for n in range(8)])
    data = [changes.cumsum() % 2]
    fit = hmmcli.train_em(data, states=2, context=1)
    assert_allclose(
        np.flatnonzero(np.diff(hmmcli.decode(fit.model, data).states)),
        range(400, 3200, 400),
        atol=10,
    )
    assert_allclose(fit.model.emissions, 0.5, atol=0.1)  # the plain rows are not those of one token
    assert fit.log_likelihood == pytest.approx(hmmcli.evaluate(fit.model, data).log_likelihoods[0])


def test_a_search_finds_a_second_order():
    data = ["aabb" * 20, "abba" * 20]
    first, second = (
        hmmcli.train_em(data, states=2, order=order).log_likelihood for order in (1, 2)
    )
    assert first < -50 and second > -6
