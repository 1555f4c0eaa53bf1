"""The engine with a start and transitions that each token chooses, against all paths."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmmcli.arrays import log, offsets_of
from hmmcli.engine import cutting, textbook
from hmmcli.engine.forward import backward, filtered, forward, token_log_probabilities
from hmmcli.engine.posteriors import expected_counts, posteriors
from hmmcli.engine.problem import Chain, Evidence, Problem, RowSequences, Topology, Variants
from hmmcli.engine.viterbi import path_log_probabilities, sampled_paths, viterbi

CLOSE = {"rtol": 1e-9, "atol": 1e-11}
ROWS = 12
log_sum = np.logaddexp.reduce


@pytest.fixture(params=["whole", "in small blocks and shares"])
def blocks(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(cutting, "KEPT_CELLS", 1)
        monkeypatch.setattr(cutting, "BLOCK_CELLS", 2)
        monkeypatch.setattr(cutting, "_SHARE_NANOSECONDS", 1)


def random_problem(kind, states, lengths, count=5):
    rng = np.random.default_rng([states, len(kind)])
    matrix = np.ones((states, states))
    if kind == "sparse":
        matrix = np.eye(states) + np.roll(np.eye(states), 1, axis=1)
    chain = Chain.dense(np.ones(states), matrix, rng.random(states))
    start = rng.random((count, states)) / states
    transitions = rng.random((count, len(chain.sources))) / states
    table = rng.random((states, ROWS))
    if kind == "few emit":
        table *= rng.random(table.shape).argsort(axis=0) < 2
    if kind == "tiny":
        for numbers in start, transitions, table:
            numbers *= 10.0 ** -rng.choice([0, 150, 290], numbers.shape)
    sequences = RowSequences(rng.integers(ROWS, size=sum(lengths)), offsets_of(lengths))
    variants = Variants(rng.integers(count, size=ROWS), start, transitions)
    return Problem(chain, Evidence(table), sequences, 2, variants)


def all_paths(problem, rows):
    """Each path, its log-probability up to each token, and that with the end."""
    chain = problem.chain
    of_row, start, transitions = problem.variants
    matrices = np.zeros((len(start), chain.size, chain.size))
    matrices[:, chain.sources, chain.targets] = transitions
    paths = np.array(list(product(range(chain.size), repeat=len(rows))))
    terms = log(problem.evidence.table[paths, rows])
    terms[:, 0] += log(start[of_row[rows[0]], paths[:, 0]])
    terms[:, 1:] += log(matrices[of_row[rows[1:]], paths[:, :-1], paths[:, 1:]])
    so_far = terms.cumsum(axis=1)
    return paths, so_far, so_far[:, -1] + log(chain.end[paths[:, -1]])


def each_sequence(problem):
    offsets = problem.sequences.offsets
    for number in range(len(problem.sequences)):
        tokens = slice(offsets[number], offsets[number + 1])
        yield number, tokens, *all_paths(problem, problem.sequences.rows[tokens])


def shares(scores):
    return np.exp(scores - log_sum(scores))


def by_state(paths, scores, states):
    return np.array([np.bincount(column, shares(scores), states) for column in paths.T])


@pytest.fixture(
    params=[
        *product(["dense", "sparse", "tiny"], [1, 2, 3, 5, 9, 34]),
        ("few emit", 34),
    ],
    ids=str,
)
def problem(request, blocks):
    kind, states = request.param
    return random_problem(kind, states, [3, 1, 6 if states <= 5 else 3, 2, 1, 3])


def test_likelihoods(problem):
    ahead = forward(problem).totals
    behind = backward(problem).totals
    last = filtered(problem)
    steps = token_log_probabilities(problem)
    states = problem.chain.size
    for number, tokens, paths, so_far, scores in each_sequence(problem):
        assert_allclose([ahead[number], behind[number]], log_sum(scores), **CLOSE)
        assert_allclose(last[number], by_state(paths, so_far[:, -1], states)[-1], **CLOSE)
        repeats = np.log(states) * np.arange(paths.shape[1])[::-1]  # of each beginning
        assert_allclose(steps[tokens].cumsum(), log_sum(so_far) - repeats, **CLOSE)


def test_posteriors_and_counts(problem):
    chain = problem.chain
    weights = np.arange(1.0, len(problem.sequences) + 1)
    gamma = posteriors(problem).gamma
    start = np.zeros_like(problem.variants.start)
    moves = np.zeros((len(start), chain.size, chain.size))
    end = np.zeros(chain.size)
    emitted = np.zeros_like(problem.evidence.table)
    for number, tokens, paths, _, scores in each_sequence(problem):
        assert_allclose(gamma[tokens], by_state(paths, scores, chain.size), **CLOSE)
        rows = problem.sequences.rows[tokens]
        chosen = problem.variants.of_row[rows]
        counted = weights[number] * shares(scores)
        np.add.at(start, (chosen[0], paths[:, 0]), counted)
        np.add.at(moves, (chosen[1:], paths[:, :-1], paths[:, 1:]), counted[:, None])
        np.add.at(end, paths[:, -1], counted)
        np.add.at(emitted, (paths, rows), counted[:, None])
    found = expected_counts(problem, weights)
    assert_allclose(found.start, start, **CLOSE)
    assert_allclose(found.transitions, moves[:, chain.sources, chain.targets], **CLOSE)
    assert_allclose(found.end, end, **CLOSE)
    assert_allclose(found.rows, emitted, **CLOSE)


@pytest.mark.parametrize("count", [1, 4])
def test_best_paths(problem, count):
    found = viterbi(problem, count)
    for number, tokens, paths, _, scores in each_sequence(problem):
        best = np.sort(scores[scores > -np.inf])[::-1][:count]
        assert_allclose(found.log_probabilities[number, : len(best)], best, **CLOSE)
        for path, score in zip(found.states[:, tokens], best, strict=False):
            assert_allclose(scores[(paths == path).all(axis=1)], [score], **CLOSE)


def test_the_score_of_any_path(problem):
    rng = np.random.default_rng(0)
    drawn = rng.integers(problem.chain.size, size=len(problem.sequences.rows))
    for path in drawn, viterbi(problem).states[0]:
        found = path_log_probabilities(problem, path)
        for number, tokens, paths, _, scores in each_sequence(problem):
            assert_allclose(scores[(paths == path[tokens]).all(axis=1)], [found[number]], **CLOSE)


def test_the_textbook_working(problem):
    states = problem.chain.size
    for number, _, paths, so_far, scores in each_sequence(problem):
        alone = replace(problem, sequences=problem.sequences.select(np.array([number])))
        assert_allclose(textbook.sum_over_paths(alone), log_sum(scores), **CLOSE)
        tables = textbook.forward_backward(alone)
        assert_allclose(np.exp(tables.gamma), by_state(paths, scores, states), **CLOSE)
        xi = np.zeros_like(tables.xi)
        np.add.at(xi, (np.arange(len(xi)), paths[:, :-1], paths[:, 1:]), shares(scores)[:, None])
        assert_allclose(np.exp(tables.xi), xi, **CLOSE)
        delta, psi = textbook.viterbi_tables(alone)
        assert_allclose(delta[-1].max(), so_far[:, -1].max(), **CLOSE)
        best = paths[scores.argmax()]
        assert_array_equal(psi[np.arange(1, len(best)), best[1:]], best[:-1])


@pytest.mark.parametrize("kind", ["dense", "sparse", "tiny"])
def test_paths_are_drawn_as_often_as_they_are_probable(blocks, kind):
    problem = random_problem(kind, 3, [3, 2])
    draws = 1500
    _, drawn = sampled_paths(problem, draws, seed=1, tokens_before=0)
    for _, tokens, paths, _, scores in each_sequence(problem):
        seen = (drawn[:, None, tokens] == paths).all(axis=2).mean(axis=0)
        assert_allclose(seen, shares(scores), atol=4 * np.sqrt(0.25 / draws))


@pytest.mark.parametrize("runs", [(400, 800), (400, 10)])
def test_a_state_that_falls_far_behind_under_a_variant_comes_back(blocks, runs):
    """The chain's own transitions would refill every state, but those of the variants do not."""
    chain = Chain.dense(np.full(2, 0.5), np.full((2, 2), 0.5), np.ones(2))
    table = np.array([[0.9, 0.1], [0.1, 0.9]])
    start = np.array([[0.3, 0.7], [0.6, 0.4]])
    stays = np.array([[1, 0.9], [0.8, 1]])
    transitions = np.array([np.diag(stay).ravel() for stay in stays])
    rows = np.repeat([0, 1], runs)
    sequences = RowSequences(rows, offsets_of([len(rows)]))
    problem = Problem(
        chain, Evidence(table), sequences, 1, Variants(np.arange(2), start, transitions)
    )
    scores = log(start[0]) + log(table[:, rows]).sum(axis=1) + log(stays[rows[1:]]).sum(axis=0)
    assert_allclose(forward(problem).totals, log_sum(scores), **CLOSE)
    assert_allclose(backward(problem).totals, log_sum(scores), **CLOSE)
    assert_allclose(expected_counts(problem, np.ones(1)).start, [shares(scores), [0, 0]], **CLOSE)


def test_variants_leave_the_chain_as_it_was():
    varied = random_problem("dense", 3, [4, 2])
    plain = replace(varied, variants=None)
    expected = forward(replace(plain, chain=replace(plain.chain))).totals
    first = forward(varied).totals
    assert_array_equal(forward(plain).totals, expected)
    assert_array_equal(forward(varied).totals, first)


def test_threads_change_no_bit(blocks):
    problem = random_problem("dense", 5, [7] * 40)
    alone, shared = (expected_counts(replace(problem, jobs=jobs), np.ones(40)) for jobs in (1, 3))
    for one, other in zip(alone, shared, strict=True):
        assert_array_equal(one, other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"of_row": np.full(ROWS, 5)}, "does not exist"),
        ({"of_row": np.full(ROWS, -1)}, "does not exist"),
        ({"of_row": np.zeros(ROWS - 1, int)}, "number of a variant"),
        ({"of_row": np.zeros(ROWS)}, "number of a variant"),
        ({"start": np.ones((5, 2))}, "for each state"),
        ({"transitions": np.ones((4, 9))}, "each listed transition"),
    ],
)
def test_variants_must_fit_the_problem(change, message):
    problem = random_problem("dense", 3, [4])
    with pytest.raises(ValueError, match=message):
        replace(problem, variants=problem.variants._replace(**change))


def test_variants_never_go_with_a_hub():
    problem = random_problem("dense", 3, [4])
    chain = problem.chain
    topology = Topology(3, chain.sources, chain.targets, chain.owners, has_hub=True)
    with_hub = replace(chain, topology=topology, backoff=np.ones(3), wider=np.ones(3))
    with pytest.raises(ValueError, match="hub"):
        replace(problem, chain=with_hub)
