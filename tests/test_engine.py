"""The engine against plain log space, enumeration and hmmlearn, through the Python functions."""

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose, assert_array_equal
from oracle import KINDS, Chain, all_paths, in_log_space, random_chain, rescore

import hmmcli
from hmmcli.engine import cutting, tasks
from hmmcli.model import START, TRANSITIONS, Channel, Model, emissions_key
from hmmcli.model.tables import Table

CLOSE = {"rtol": 1e-11, "atol": 1e-9}


@pytest.fixture(params=["whole", "in small blocks"])
def blocks(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(cutting, "KEPT_CELLS", 90)
        monkeypatch.setattr(cutting, "BLOCK_CELLS", 50)


def model_of(chain):
    """Unchecked, so that a test may use rows that do not sum to 1."""
    symbols = tuple(map(str, range(len(chain.emissions))))
    leaving = chain.transitions
    if (chain.end != 1).any():
        leaving = np.column_stack([leaving, chain.end])
    tables = {START: Table.of_matrix(chain.start), TRANSITIONS: Table.of_matrix(leaving)}
    channel = Channel(symbols, (Table.of_matrix(chain.emissions.T),))
    return Model(tuple(map(str, range(chain.size))), tables, (channel,))


def check_viterbi(chain, parts, best):
    found = hmmcli.decode(model_of(chain), parts)
    assert_allclose(found.log_probabilities, best, **CLOSE)
    for part, path, score in zip(parts, found.paths, best, strict=True):
        assert (path is None) == (score == -np.inf)
        if path:
            assert_allclose(rescore(chain, part, np.array(path, int)), score, **CLOSE)


def check_everything(chain, parts):
    model = model_of(chain)
    totals, best, gammas, _, prefixes = zip(*(in_log_space(chain, p) for p in parts), strict=True)
    for method in "forward", "backward":
        assert_allclose(
            hmmcli.evaluate(model, parts, method=method).log_likelihoods, totals, **CLOSE
        )
    steps = hmmcli.evaluate(model, parts, per_token=True).steps
    each = np.split(steps, np.cumsum([len(part) + (model.end is not None) for part in parts]))
    for found, expected in zip(each, prefixes, strict=False):
        so_far = np.nan_to_num(found, nan=0, neginf=-np.inf).cumsum()[: len(expected)]
        assert_allclose(so_far, expected, **CLOSE)
    check_viterbi(chain, parts, best)
    for found, gamma, total in zip(hmmcli.posteriors(model, parts), gammas, totals, strict=True):
        assert_allclose(found, gamma if total > -np.inf else np.nan * gamma, atol=1e-8)
    if possible := [part for part, total in zip(parts, totals, strict=True) if total > -np.inf]:
        check_update(chain, possible)


def check_update(chain, parts):
    """Rows are compared as counts, since a row with next to none has no accurate shares."""
    model, weights = model_of(chain), np.arange(1.0, len(parts) + 1)
    totals, _, gammas, xis, _ = zip(*(in_log_space(chain, p) for p in parts), strict=True)
    emitted, leaving = np.zeros_like(chain.emissions), np.tensordot(weights, xis, 1)
    for part, gamma, weight in zip(parts, gammas, weights, strict=True):
        np.add.at(emitted, part, gamma * weight)
    if model.end is not None:
        leaving = np.column_stack([leaving, weights @ [gamma[-1] for gamma in gammas]])
    start = weights @ [gamma[0] for gamma in gammas]
    fit = hmmcli.train_em(parts, init=model, weights=weights, max_iter=1)
    assert_allclose(fit.history[0].log_likelihood, weights @ totals, **CLOSE)
    for part, counts in {
        START: start[None],
        TRANSITIONS: leaving,
        emissions_key(): emitted.T,
    }.items():
        assert_allclose(
            fit.model.tables[part].matrix() * counts.sum(axis=1, keepdims=True), counts, atol=1e-6
        )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("states", [1, 2, 3, 7, 9, 19])
def test_agrees_with_log_space(blocks, kind, states):
    rng = np.random.default_rng([states, KINDS.index(kind)])
    chain = random_chain(rng, kind, states, 3, with_end=rng.random() < 0.5)
    lengths = [1, 2, 8, 10, 15, 16, 450, *rng.integers(1, 60, 6)]
    check_everything(chain, [rng.integers(3, size=n) for n in rng.permutation(lengths)])


@pytest.mark.parametrize("kind", ["dense", "one-way", "tiny"])
@pytest.mark.parametrize(
    ("states", "symbols", "count"), [(3, 300, 5), (40, 30, 700), (100, 4, 130)]
)
def test_agrees_with_log_space_on_many_short_sequences(kind, states, symbols, count):
    rng = np.random.default_rng(states)
    chain = random_chain(rng, kind, states, symbols)
    check_everything(chain, [rng.integers(symbols, size=n) for n in rng.integers(2, 5, count)])


@pytest.mark.parametrize("kind", ["dense", "one-way", "sticky"])
@pytest.mark.parametrize("place", [0, 7, 60, 99])
def test_an_impossible_sequence_leaves_its_neighbours_alone(blocks, kind, place):
    rng = np.random.default_rng(place)
    chain = random_chain(rng, kind, 3, 3)
    chain = chain._replace(emissions=np.vstack([chain.emissions, np.zeros(3)]))
    parts = [rng.integers(3, size=100) for _ in range(3)]
    parts[1][place] = 3
    check_everything(chain, parts)
    assert hmmcli.evaluate(model_of(chain), parts).impossible_at.tolist() == [0, place + 1, 0]


@pytest.mark.parametrize("leak", [0, 1e-300, 1e-100, 1e-30])
@pytest.mark.parametrize(
    "runs", [(400, 800), (400, 900, 400), (500, 500), (350, 1), (500, 900, 1500)]
)
def test_a_state_that_falls_far_behind_comes_back(blocks, leak, runs):
    emissions = np.array([[0.9, 0.1], [0.1, 0.9]])
    chain = Chain(np.full(2, 0.5), np.array([[1, leak], [leak, 1.0]]), emissions, np.ones(2))
    check_everything(chain, [np.repeat(np.arange(len(runs)) % 2, runs), np.array([0, 1, 1])])


@pytest.mark.parametrize("runs", [(400, 800), (400, 900, 400), (500, 500)])
def test_a_state_comes_back_though_the_way_to_it_underflows(blocks, runs):
    transitions = np.array([[1, 0, 1e-250], [1e-250, 1, 0], [1, 1e-250, 0]])
    emissions = np.array([[0.9, 0.1, 0.5], [0.1, 0.9, 0.5]])
    chain = Chain(np.array([0.5, 0.5, 0]), transitions, emissions, np.ones(3))
    check_everything(chain, [np.repeat(np.arange(len(runs)) % 2, runs)])


@pytest.mark.parametrize("kind", ["dense", "sparse", "tiny"])
def test_states_that_cannot_emit_are_skipped(blocks, kind):
    rng = np.random.default_rng(0)
    chain = random_chain(rng, kind, 60, 50)
    emissions = np.vstack([chain.emissions * (rng.random((50, 60)) < 0.03), np.ones(60)])
    emissions[np.arange(60) % 50, np.arange(60)] = 0.1
    emissions /= emissions.sum(axis=0)
    parts = [*(rng.integers(50, size=n) for n in rng.integers(1, 40, 20)), np.array([3, 50, 50, 4])]
    check_everything(chain._replace(emissions=emissions), parts)


@pytest.mark.parametrize("moves", [np.eye(2), np.full((2, 2), 0.5)])
def test_a_product_of_channels_may_be_too_small_for_a_float(moves):
    emissions = np.array([[1e-200, 1], [1, 1e-190]])
    channels = tuple(
        Channel(("x", "y"), (Table.of_matrix(emissions),), name=name) for name in "abcd"
    )
    tables = {START: Table.of_matrix(np.full(2, 0.5)), TRANSITIONS: Table.of_matrix(moves)}
    model = Model(("A", "B"), tables, channels)
    steps = [tuple("xxyy"), tuple("xxxx"), tuple("yyyy"), tuple("yyyy")]
    logs = np.array(
        [sum(np.log(emissions[:, "xy".index(token)]) for token in step) for step in steps]
    )
    by_path = (
        np.logaddexp(*logs.sum(axis=0))
        if moves[0, 1] == 0
        else np.logaddexp(*logs.T).sum() + 3 * np.log(0.5)
    )
    assert_allclose(hmmcli.evaluate(model, [steps]).log_likelihoods, by_path + np.log(0.5), **CLOSE)


@pytest.mark.parametrize("kind", ["dense", "sparse", "one-way"])
@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_enumeration(kind, seed):
    rng = np.random.default_rng(seed)
    chain = random_chain(rng, kind, 3, 3, with_end=seed % 2 == 1)
    parts, model = [rng.integers(3, size=n) for n in (seed % 5 + 1, 3)], model_of(chain)
    tables = [all_paths(chain, part) for part in parts]
    for method in "forward", "direct":
        found = hmmcli.evaluate(model, parts, method=method).log_likelihoods
        assert_allclose(np.exp(found), [sum(table.values()) for table in tables])
    for count in 1, 7, 500:
        for record, table in zip(
            hmmcli.decode(model, parts, top=count).records(), tables, strict=True
        ):
            expected = sorted(filter(None, table.values()), reverse=True)[:count]
            paths = [tuple(map(int, path["states"])) for path in record["paths"]]
            assert_allclose([np.exp(path["log_probability"]) for path in record["paths"]], expected)
            assert_allclose([table[path] for path in paths], expected)
            assert len(set(paths)) == len(expected)


def test_blocks_change_none_of_the_best_paths(monkeypatch):
    rng = np.random.default_rng(0)
    chain, parts = (
        random_chain(rng, "dense", 5, 400),
        [rng.permutation(400)[:n] for n in (3, 300, 40)],
    )
    whole = hmmcli.decode(model_of(chain), parts, top=20).alternatives
    monkeypatch.setattr(cutting, "KEPT_CELLS", 90)
    monkeypatch.setattr(cutting, "BLOCK_CELLS", 50)
    cut = hmmcli.decode(model_of(chain), parts, top=20).alternatives
    assert_array_equal(cut.states, whole.states)
    assert_allclose(
        [rescore(chain, parts[1], path[3:303]) for path in cut.states], cut.log_probabilities[1]
    )


def test_sampled_paths_carry_over_blocks_and_into_log_space(blocks):
    chain = Chain(np.full(2, 0.5), np.eye(2), np.array([[0.9, 0.1], [0.1, 0.9]]), np.ones(2))
    paths = hmmcli.decode(
        model_of(chain), [np.repeat([0, 1], [600, 601])], sample=200
    ).alternatives.states
    assert (paths == paths[:, :1]).all()
    assert paths.mean() == pytest.approx(0.9, abs=0.08)


@pytest.mark.parametrize("kind", ["dense", "sparse", "one-way", "sticky"])
@pytest.mark.parametrize("states", [2, 5, 12, 40])
def test_agrees_with_hmmlearn_on_a_long_sequence(kind, states):
    chain = random_chain(np.random.default_rng(states), kind, states, 4)
    peer = CategoricalHMM(states, n_features=4, implementation="log", random_state=0)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = (
        chain.start,
        chain.transitions,
        chain.emissions.T,
    )
    base = peer.sample(1000)[0]
    tokens = base if kind == "sparse" else np.tile(base, (120 // states, 1))
    (total, gamma), parts = peer.score_samples(tokens), [tokens[:, 0]]
    assert hmmcli.evaluate(model_of(chain), parts).log_likelihoods[0] == pytest.approx(
        total, rel=1e-10
    )
    assert_allclose(hmmcli.posteriors(model_of(chain), parts)[0], gamma, atol=1e-6)
    check_viterbi(chain, parts, [peer.decode(tokens)[0]])


def test_threads_change_no_bit():
    rng = np.random.default_rng(0)
    model = model_of(random_chain(rng, "sticky", 6, 30))
    parts = [rng.integers(30, size=n) for n in (40_000, *rng.integers(1, 50, 9000))]
    results = []
    for jobs in 1, 3:
        trained = hmmcli.train_em(parts, init=model, max_iter=2, jobs=jobs).model
        drawn = hmmcli.decode(model, parts, sample=2, posteriors=True, jobs=jobs)
        best = hmmcli.decode(model, parts, jobs=jobs).states
        numbers = [table.numbers for table in trained.tables.values()]
        results.append([*numbers, drawn.posteriors, *drawn.alternatives, best])
    for alone, spread in zip(*results, strict=True):
        assert_array_equal(alone, spread)


def test_tiny_probabilities_alone_do_not_send_a_sequence_to_log_space(monkeypatch):
    transitions = np.array([[0.9, 0.1, 1e-250], [0, 0.5, 0.5], [0.3, 1e-305, 0.7]])
    emissions = np.array([[0.6, 0.4, 1e-200], [0.4, 0.6, 1.0]])
    chain = Chain(np.array([1.0, 0, 0]), transitions, emissions, np.ones(3))
    arithmetics, layout = [], tasks.TiledProblem
    monkeypatch.setattr(
        tasks, "TiledProblem", lambda *given: arithmetics.append(given[1].name) or layout(*given)
    )
    hmmcli.evaluate(
        model_of(chain), [np.random.default_rng(0).integers(2, size=n) for n in (30, 20_000)]
    )
    assert arithmetics == ["SCALED"]


@pytest.mark.parametrize(("xs", "ys"), [(270, 1), (350, 700)])
def test_an_update_keeps_a_state_that_is_or_was_very_far_behind(blocks, xs, ys):
    model = hmmcli.make_model("AB", "xy", [0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]])
    updated = hmmcli.train_em([np.repeat([0, 1], [xs, ys])], init=model, max_iter=1).model
    odds = np.exp(np.log(9) * np.array([xs, ys]) - np.log(9) * max(xs, ys))
    assert_allclose(updated.start, odds / odds.sum(), rtol=1e-9, atol=1e-300)
    assert_allclose(updated.emissions[1], np.array([xs, ys]) / (xs + ys))
