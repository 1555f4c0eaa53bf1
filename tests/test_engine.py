"""Every fast path against plain log space and against enumeration."""

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose, assert_array_equal
from oracle import KINDS, all_paths, in_log_space, pack, random_chain, rescore

from hmmcli.engine import forward, plan, textbook, threads, underflow, viterbi
from hmmcli.engine.arithmetic import Arithmetic
from hmmcli.engine.chain import Chain
from hmmcli.engine.counts import Expectation
from hmmcli.engine.layout import Layout
from hmmcli.engine.maxplus import MaxPlus, PrunedMaxPlus
from hmmcli.engine.plan import Join
from hmmcli.engine.ranking import ranked_paths
from hmmcli.engine.rounded import RoundedMaxPlus
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.smoothing import posteriors
from hmmcli.engine.underflow import doubtful

JOINS = {
    "matrices": (0, Join.MATRICES),
    "grams": (0, Join.GRAMS),
    "by state": (0, Join.BY_STATE),
    "waves": (np.inf, Join.ONE_LANE),
    "one lane": (0, Join.ONE_LANE),
    "waves, then matrices": (1, Join.MATRICES),
    "waves, then one lane": (1, Join.ONE_LANE),
}


@pytest.fixture(params=["as planned", *JOINS])
def joins(request, monkeypatch):
    """Forces each way of joining, on pieces and groups small enough to have many seams."""

    def joining(arithmetic, _):
        budget, join = JOINS[request.param]
        one_way = arithmetic.chain.is_one_way
        return budget, Join.MATRICES if join is Join.BY_STATE and not one_way else join

    if request.param in JOINS:
        monkeypatch.setattr(plan, "longest_whole", lambda *_: 9)
        monkeypatch.setattr(plan, "piece_steps", lambda *_: 7)
        monkeypatch.setattr(plan, "wave_count", lambda *_: 5)
        monkeypatch.setattr(plan, "joining", joining)
        monkeypatch.setattr(plan, "gram_span", lambda *_: 3)
        monkeypatch.setattr(plan, "block_steps", lambda *_: 16)
        monkeypatch.setattr(plan, "slab_pieces", lambda states: 20 if states % 2 else 1000)
        monkeypatch.setattr(plan, "GROUP_TOKENS", 150)


def check_viterbi(chain, parts, best):
    sequences = pack(parts)
    scores, states = viterbi.best_paths(chain, sequences)
    assert_allclose(scores, best, rtol=1e-11, atol=1e-10)
    paths = np.split(states, sequences.offsets[1:-1])
    rescored = [rescore(chain, *pair) for pair in zip(parts, paths, strict=True)]
    assert_allclose(rescored, best, rtol=1e-11, atol=1e-10)
    assert_allclose(viterbi.path_log_probabilities(chain, sequences, states), rescored, atol=1e-9)


def check_everything(chain, parts):
    sequences = pack(parts)
    totals, best, gammas, xis, prefixes = zip(*(in_log_space(chain, p) for p in parts), strict=True)
    close = {"rtol": 1e-11, "atol": 1e-9}
    assert_allclose(forward.log_likelihoods(chain, sequences), totals, **close)
    assert_allclose(forward.backward_log_likelihoods(chain, sequences), totals, **close)
    assert_allclose(
        forward.prefix_log_likelihoods(chain, sequences), np.concatenate(prefixes), **close
    )
    check_viterbi(chain, parts, best)
    smoothed = posteriors(chain, sequences)
    assert_allclose(smoothed.log_likelihoods, totals, **close)
    assert_allclose(smoothed.probabilities, np.concatenate(gammas), atol=1e-8)

    weights = np.arange(1.0, len(parts) + 1)
    counts = Expectation(sequences, weights)(chain)
    emitted = np.zeros_like(chain.emissions)
    for part, gamma, weight in zip(parts, gammas, weights, strict=True):
        np.add.at(emitted, part, gamma * weight)
    assert_allclose(counts.log_likelihood, weights @ totals, **close)
    assert_allclose(counts.start, weights @ [gamma[0] for gamma in gammas], atol=1e-7)
    assert_allclose(counts.end, weights @ [gamma[-1] for gamma in gammas], atol=1e-7)
    assert_allclose(counts.transitions, np.tensordot(weights, xis, 1), atol=1e-6)
    assert_allclose(counts.emissions, emitted, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_log_space(joins, kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    chain = random_chain(rng, kind, (1, 2, 3, 9)[seed], 3, with_end=rng.random() < 0.5)
    lengths = [1, 2, 8, 10, 15, 16, 450, *rng.integers(1, 60, 6)]
    check_everything(chain, [rng.integers(3, size=n) for n in rng.permutation(lengths)])


@pytest.mark.parametrize("kind", ["dense", "one-way", "tiny"])
@pytest.mark.parametrize(
    ("states", "symbols", "count"), [(3, 300, 5), (40, 30, 700), (100, 4, 330)]
)
def test_agrees_with_log_space_on_large_products(kind, states, symbols, count):
    rng = np.random.default_rng(states)
    chain = random_chain(rng, kind, states, symbols)
    check_everything(chain, [rng.integers(symbols, size=n) for n in rng.integers(2, 5, count)])


def shuffled_one_way_chain(rng, states, symbols):
    """With states out of order, some that cannot stay, and some zeros among the emissions."""
    transitions = np.triu(rng.random((states, states)) * (rng.random((states, states)) < 0.5))
    transitions += 0.1 * np.eye(states, k=1) + np.diag(rng.choice([0, 1, 30], states))
    transitions[-1, -1] = 1
    emissions = rng.random((symbols, states)) * (rng.random((symbols, states)) < 0.8)
    emissions[:, -1] += 0.01
    emissions[0] += 0.01
    order = rng.permutation(states)
    transitions = (transitions / transitions.sum(axis=1, keepdims=True))[order][:, order]
    emissions = (emissions / emissions.sum(axis=0))[:, order].copy()
    return Chain(rng.dirichlet(np.ones(states)), transitions, emissions, np.ones(states))


@pytest.mark.parametrize("joins", ["by state"], indirect=True)
@pytest.mark.parametrize("span", [1, 3])
@pytest.mark.parametrize("seed", range(6))
def test_one_way_chains_state_by_state(joins, monkeypatch, span, seed):
    monkeypatch.setattr(plan, "gram_span", lambda *_: span)
    rng = np.random.default_rng(seed)
    chain = shuffled_one_way_chain(rng, 6, 4)
    assert chain.is_one_way
    # Blocks are 15 steps apart, so sequences start on, just before and just after their edges.
    lengths = [15, 14, 17, 15, 3, 200, *rng.integers(10, 40, 8)]
    check_everything(chain, [rng.integers(4, size=n) for n in lengths])


@pytest.mark.parametrize("kind", ["dense", "one-way", "sticky"])
@pytest.mark.parametrize("place", [0, 7, 60, 99])
def test_an_impossible_sequence_leaves_its_neighbours_alone(joins, kind, place):
    rng = np.random.default_rng(place)
    possible = random_chain(rng, kind, 3, 3)
    emissions = np.vstack([possible.emissions, np.zeros(3)])
    chain = Chain(possible.start, possible.transitions, emissions, possible.end)
    parts = [rng.integers(3, size=100) for _ in range(3)]
    parts[1][place] = 3
    totals, best, *_ = zip(*(in_log_space(chain, part) for part in parts), strict=True)
    assert totals[1] == -np.inf
    assert_allclose(forward.log_likelihoods(chain, pack(parts)), totals, rtol=1e-11)
    scores, states = viterbi.best_paths(chain, pack(parts))
    assert_allclose(scores, best, rtol=1e-11)
    for at in 0, 2:
        assert rescore(chain, parts[at], states.reshape(3, -1)[at]) == pytest.approx(best[at])


@pytest.mark.parametrize("kind", ["dense", "sticky", "tiny"])
def test_states_that_are_passed_once_do_not_stop_a_chain_from_forgetting(joins, kind):
    rng = np.random.default_rng(0)
    inner = random_chain(rng, kind, 5, 3, with_end=True)
    transitions = inner.transitions + 1e-3
    transitions[:, 0] = transitions[-1] = 0  # a state to begin in, and one to end in
    chain = Chain(np.eye(5)[0], transitions, inner.emissions, inner.end + 0.01)
    assert chain.can_forget and not chain.reach.all()
    check_everything(chain, [rng.integers(3, size=n) for n in (1, 2, 400, 30)])


@pytest.mark.parametrize("leak", [0, 1e-300, 1e-100, 1e-30])
@pytest.mark.parametrize("runs", [(400, 800), (400, 900, 400), (500, 500), (350, 1)])
def test_a_state_that_falls_far_behind_comes_back(joins, leak, runs):
    emissions = np.array([[0.9, 0.1], [0.1, 0.9]])
    chain = Chain(np.full(2, 0.5), np.array([[1, leak], [leak, 1.0]]), emissions, np.ones(2))
    check_everything(chain, [np.repeat(np.arange(len(runs)) % 2, runs), np.array([0, 1, 1])])


@pytest.mark.parametrize("runs", [(400, 800), (400, 900, 400), (500, 500)])
def test_a_state_comes_back_though_the_way_to_it_underflows(joins, runs):
    transitions = np.array([[1, 0, 1e-250], [1e-250, 1, 0], [1, 1e-250, 0]])
    emissions = np.array([[0.9, 0.1, 0.5], [0.1, 0.9, 0.5]])
    chain = Chain(np.array([0.5, 0.5, 0]), transitions, emissions, np.ones(3))
    check_everything(chain, [np.repeat(np.arange(len(runs)) % 2, runs)])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("span", [2, 3, 5])
def test_viterbi_by_grams(joins, monkeypatch, kind, span):
    monkeypatch.setattr(plan, "viterbi_span", lambda *_: span)
    rng = np.random.default_rng(span)
    chain = random_chain(rng, kind, 3, 3, with_end=span == 3)
    parts = [rng.integers(3, size=n) for n in (1, 2, 6, 7, 300, 61)]
    check_viterbi(chain, parts, [in_log_space(chain, part)[1] for part in parts])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("states", [1, 3, 20, 70])
def test_viterbi_by_rounding(monkeypatch, kind, states):
    monkeypatch.setattr(plan, "viterbi_span", lambda *_: 0)
    monkeypatch.setattr(plan, "worth_rounding", lambda *_: True)
    monkeypatch.setattr(plan, "LONGEST_ROUNDED", 100)
    rng = np.random.default_rng(states)
    chain = random_chain(rng, kind, states, 9, with_end=states == 20)
    parts = [rng.integers(9, size=n) for n in [*rng.integers(1, 12, 300), 60, 90, 150]]
    check_viterbi(chain, parts, [in_log_space(chain, part)[1] for part in parts])


def rounded_scores(chain, sequences):
    rounded = RoundedMaxPlus(chain)
    layout, states = Layout(rounded, sequences), np.empty(len(sequences.tokens), np.uint8)
    return rounded.trace(layout, layout.whole, states)


def test_rounding_vouches_for_clear_paths_and_not_for_close_ones():
    rng = np.random.default_rng(0)
    parts = [rng.permutation(50)[:30] for _ in range(200)]  # a repeated symbol can make a tie
    clear = random_chain(rng, "dense", 6, 50)
    assert_allclose(rounded_scores(clear, pack(parts)), [in_log_space(clear, p)[1] for p in parts])
    # Every difference is about as large as the rounding.
    transitions, emissions = (0.02 + 1e-9 * rng.random((rows, 6)) for rows in (6, 50))
    close = Chain(np.full(6, 1 / 6), transitions, emissions, np.ones(6))
    assert np.isnan(rounded_scores(close, pack(parts))).all()


def test_rounding_errors_that_add_up_are_doubted():
    """A state loses 0.4 of a unit at each token, which rounding hides, and then gains 10."""
    unit = 2.0**-26
    emissions = np.exp([[0, -0.4 * unit], [-10 * unit, 0]])
    chain = Chain(np.full(2, 0.5), np.eye(2), emissions, np.ones(2))
    assert np.isnan(rounded_scores(chain, pack([np.repeat([0, 1], [60, 1])]))).all()


def test_viterbi_skips_states_that_cannot_emit(joins):
    rng = np.random.default_rng(0)
    dense = random_chain(rng, "dense", 60, 50)
    emissions = np.vstack([dense.emissions * (rng.random((50, 60)) < 0.04), np.ones(60)])
    emissions[np.arange(50), np.arange(50)] = 0.1
    chain = Chain(dense.start, dense.transitions, emissions, dense.end)
    parts = [*(rng.integers(50, size=n) for n in rng.integers(1, 40, 40)), np.array([3, 50, 50, 4])]
    assert isinstance(viterbi._arithmetic_for(chain, pack(parts)), PrunedMaxPlus)
    check_viterbi(chain, parts, [in_log_space(chain, part)[1] for part in parts])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("arithmetic", [MaxPlus, PrunedMaxPlus])
def test_viterbi_with_many_states(monkeypatch, kind, arithmetic):
    monkeypatch.setattr(viterbi, "_arithmetic_for", lambda chain, _: arithmetic(chain))
    rng = np.random.default_rng(1)
    chain = random_chain(rng, kind, 33, 5)
    chain = Chain(chain.start, chain.transitions, chain.emissions**3, chain.end)
    parts = [rng.integers(5, size=n) for n in [*rng.integers(1, 12, 600), 150]]
    check_viterbi(chain, parts, [in_log_space(chain, part)[1] for part in parts])


@pytest.mark.parametrize("kind", ["dense", "sparse", "one-way"])
@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_enumeration(kind, seed):
    rng = np.random.default_rng(seed)
    chain = random_chain(rng, kind, 3, 3, with_end=seed % 2 == 1)
    tokens = rng.integers(3, size=seed % 5 + 1)
    table = all_paths(chain, tokens)
    total = sum(table.values())
    assert np.exp(forward.log_likelihoods(chain, pack([tokens]))) == pytest.approx(total, 1e-9, 0)
    assert np.exp(textbook.sum_over_paths(chain, tokens)) == pytest.approx(total, 1e-9, 0)
    working = textbook.forward_backward(chain, tokens)
    assert_allclose(np.exp(working.alpha + working.beta).sum(axis=1), total)
    assert_allclose(np.exp(working.xi).sum(axis=2), np.exp(working.gamma[:-1]))
    for count in (1, 7, 500):
        best = viterbi.best_paths(chain, pack([tokens]))
        (ranking,) = ranked_paths(chain, pack([tokens]), best, count)
        expected = sorted(filter(None, table.values()), reverse=True)[:count]
        assert_allclose([np.exp(score) for score, _ in ranking], expected)
        assert_allclose([table[tuple(path)] for _, path in ranking], expected)
        assert len({tuple(path) for _, path in ranking}) == len(expected)


@pytest.mark.parametrize("kind", ["dense", "sparse", "one-way", "sticky"])
@pytest.mark.parametrize("states", [2, 5, 12])
def test_agrees_with_hmmlearn_at_planned_sizes(kind, states):
    chain = random_chain(np.random.default_rng(states), kind, states, 4)
    peer = CategoricalHMM(states, n_features=4, implementation="log", random_state=0)
    peer.startprob_, peer.transmat_ = chain.start, chain.transitions
    peer.emissionprob_ = chain.emissions.T
    base = peer.sample(1500)[0]
    tokens = base if kind == "sparse" else np.tile(base, (30, 1))
    sequences = pack([tokens[:, 0]])
    total, gamma = peer.score_samples(tokens)
    assert forward.log_likelihoods(chain, sequences)[0] == pytest.approx(total, rel=1e-10)
    assert_allclose(posteriors(chain, sequences).probabilities, gamma, atol=1e-6)
    check_viterbi(chain, [tokens[:, 0]], [peer.decode(tokens)[0]])


def test_threads_change_no_bit(monkeypatch):
    for arithmetic in Arithmetic, MaxPlus:
        monkeypatch.setattr(arithmetic, "stored_cells", 20_000)
    rng = np.random.default_rng(0)
    chain = random_chain(rng, "sticky", 6, 30)
    sequences = pack([rng.integers(30, size=n) for n in (40_000, *rng.integers(1, 50, 900))])
    results = []
    for jobs in (1, 3):
        monkeypatch.setattr(threads, "_jobs", jobs)
        counts = Expectation(sequences)(chain)
        paths = viterbi.best_paths(chain, sequences)
        results.append([*vars(counts).values(), *posteriors(chain, sequences), *paths])
    for alone, spread in zip(*results, strict=True):
        assert_array_equal(alone, spread)


def test_tiny_probabilities_alone_do_not_send_a_sequence_to_log_space():
    transitions = np.array([[0.9, 0.1, 1e-250], [0, 0.5, 0.5], [0.3, 1e-305, 0.7]])
    emissions = np.array([[0.6, 0.4, 1e-200], [0.4, 0.6, 1.0]])
    chain = Chain(np.array([1.0, 0, 0]), transitions, emissions, np.ones(3))
    sequences = pack([np.random.default_rng(0).integers(2, size=n) for n in (30, 20_000)])
    fast, totals = Scaled(chain), forward.log_likelihoods(chain, sequences)
    assert not len(doubtful(fast, Layout(fast, sequences), totals))


def test_joined_vectors_are_vouched_for_without_a_second_pass(monkeypatch):
    monkeypatch.setattr(underflow, "Padded", lambda _: pytest.fail("a second pass was run"))
    transitions = np.array([[0.9, 0.1, 1e-250], [0, 0.5, 0.5], [0.3, 1e-305, 0.7]])
    emissions = np.array([[0.6, 0.4, 1e-200], [0.4, 0.6, 1.0]])
    chain = Chain(np.array([1.0, 0, 0]), transitions, emissions, np.ones(3))
    tokens = np.random.default_rng(0).integers(2, size=5000)
    total = in_log_space(chain, tokens)[0]
    assert forward.log_likelihoods(chain, pack([tokens]))[0] == pytest.approx(total, rel=1e-12)
    assert Expectation(pack([tokens]))(chain).log_likelihood == pytest.approx(total, rel=1e-12)
