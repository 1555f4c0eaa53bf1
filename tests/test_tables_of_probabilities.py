"""Tables and look-ups against plain dictionaries, and listed tables against dense ones."""

import tracemalloc
from collections import Counter
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from rich_oracle import random_model
from test_rich_models import assert_same_numbers, loaded, possible_data

import hmmcli
from hmmcli.inference import next_symbols
from hmmcli.model import START, TRANSITIONS, Channel, Model, emissions_key, tables
from hmmcli.model.lookup import IMPOSSIBLE_OUTCOME, MISSING_OUTCOME, Lookup
from hmmcli.model.tables import NO_HISTORY, Entries, Shape, Table

STATES, OUTCOMES, ALPHABET = 3, 4, 3
BACK_OFF = OUTCOMES


def list_every_table(monkeypatch):
    monkeypatch.setattr(tables, "_ALWAYS_DENSE", 0)
    monkeypatch.setattr(tables, "_LISTED_UNDER", 2)


@pytest.fixture(params=["dense", "listed"])
def storage(request, monkeypatch):
    if request.param == "listed":
        list_every_table(monkeypatch)
    return request.param


def random_table(rng, depth):
    """With a dictionary by (history, state, column). Entries are unsorted, and some repeat."""
    shape = Shape(STATES, OUTCOMES, depth, ALPHABET, backs_off=depth > 0)
    count = 8 * ALPHABET**depth
    entries = Entries(
        rng.integers(ALPHABET, size=(depth, count)),
        rng.integers(STATES, size=count),
        rng.integers(shape.width, size=count),
        rng.random(count) * (rng.random(count) < 0.8),
    )
    plain = Counter()
    for place, number in zip(places_of(entries), entries.numbers, strict=True):
        plain[place] += number
    for history, state, _ in list(plain) if depth else ():
        plain[history, state, BACK_OFF] += 0
    kept = {place: number for place, number in plain.items() if number or place[2] == BACK_OFF}
    return Table.of_entries(shape, entries), kept


def places_of(entries):
    histories = map(tuple, entries.earlier.T.tolist())
    return list(zip(histories, entries.states.tolist(), entries.columns.tolist(), strict=True))


def number_of(history):
    return sum(symbol * ALPHABET**age for age, symbol in enumerate(reversed(history)))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_table_holds_what_a_dictionary_does(storage, depth, seed):
    rng = np.random.default_rng(seed)
    table, plain = random_table(rng, depth)
    assert table.cells.is_dense == (storage == "dense" and depth == 0)
    assert places_of(table.entries()) == sorted(plain)
    assert_allclose(table.entries().numbers, [plain[place] for place in sorted(plain)])

    histories, width = list(product(range(ALPHABET), repeat=depth)), table.shape.width
    places = list(product(histories, range(STATES), range(width)))
    found = table.cells.find(*np.array([(number_of(h), s, c) for h, s, c in places]).T)
    full = np.array([plain.get(place, 0) for place in places])
    assert_allclose(np.where(found >= 0, table.numbers[found], 0), full)
    if not table.cells.is_dense:
        assert_array_equal(found >= 0, [place in plain for place in places])

    rows = sorted({place[:2] for place in plain}) if depth else [((), s) for s in range(STATES)]
    matrix = np.array([[plain.get((*row, column), 0) for column in range(width)] for row in rows])
    assert_allclose(table.matrix(), matrix)
    assert_allclose(table.matrix(np.array([2, 0, 2])), matrix[[2, 0, 2]])
    assert_allclose(table.column(1), matrix[:, 1])
    for at, expected in enumerate(matrix):
        assert_allclose(np.bincount(*table.row(at), minlength=width), expected)

    weights = rng.random((2, STATES))
    for history, by_state in zip(histories, full.reshape(-1, STATES, width), strict=True):
        assert_allclose(table.mixed(weights, number_of(history)), weights @ by_state)
        if depth:
            expected = [plain.get((history, state, BACK_OFF), 1) for state in range(STATES)]
            assert_allclose(table.back_off_weights(number_of(history)), expected)


def ways(stack, history, state, outcome):
    """Each way to give the outcome: its probability, and the entries that it uses."""
    rows, own = stack[len(history)], (history, state, outcome)
    found = [(rows[own], [own])] if own in rows else []
    if not history:
        return found
    behind, weight = ways(stack, history[1:], state, outcome), (history, state, BACK_OFF)
    if weight not in rows:
        return behind
    return found + [(rows[weight] * chance, [weight, *used]) for chance, used in behind]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("deepest", [0, 1, 2])
def test_a_lookup_backs_off_and_divides_counts_as_the_formula_does(storage, deepest, seed):
    rng = np.random.default_rng(seed)
    stack, plain = zip(*(random_table(rng, depth) for depth in range(deepest + 1)), strict=True)
    outcomes = [IMPOSSIBLE_OUTCOME, MISSING_OUTCOME, *range(OUTCOMES)]
    queries = list(product(outcomes, *[range(NO_HISTORY, ALPHABET)] * deepest))
    probabilities, expected = np.zeros((2, STATES, len(queries)))
    counts = Counter()
    for state, (at, (outcome, *earlier)) in product(range(STATES), enumerate(queries)):
        if outcome == MISSING_OUTCOME:
            probabilities[state, at], expected[state, at] = 1, rng.random()
            continue
        history = earlier[: [*earlier, NO_HISTORY].index(NO_HISTORY)]
        found = ways(plain, tuple(reversed(history)), state, outcome)
        probabilities[state, at] = total = sum(chance for chance, _ in found)
        if total:
            expected[state, at] = rng.random()
            for chance, used in found:
                counts.update(dict.fromkeys(used, expected[state, at] * chance / total))

    lookup = Lookup([table.cells for table in stack], np.array(queries).T)
    found = lookup.find([table.numbers for table in stack])
    assert_allclose(found.probabilities, probabilities)
    counted = {}
    for table, numbers in zip(stack, lookup.counts(found, expected), strict=True):
        entries = table.with_numbers(numbers).entries()
        counted |= zip(places_of(entries), entries.numbers, strict=True)
    assert +Counter(counted) == approx(+counts)


@pytest.mark.parametrize("seed", range(25))
def test_listed_tables_give_the_answers_and_the_update_of_dense_ones(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    described = random_model(rng)
    data, labels = possible_data(rng, described)

    def answers(model):
        prediction = hmmcli.predict(model, data, top=9)
        numbers = [
            hmmcli.evaluate(model, data, labels=labels).log_likelihoods,
            hmmcli.decode(model, data, top=3).alternatives.log_probabilities,
            np.vstack(hmmcli.posteriors(model, data)),
            prediction.states,
            [chance for ranking in prediction.next for _, chance in sorted(ranking)],
        ]
        ends_soon = model.end is None or model.end.min() > 0.02
        drawn = hmmcli.sample(model, count=20, seed=seed) if ends_soon else None
        return numbers, drawn, hmmcli.train_em(data, labels=labels, init=model, max_iter=1).model

    dense = loaded(described)
    expected_numbers, expected_draws, expected_update = answers(dense)
    list_every_table(monkeypatch)
    listed = loaded(described)
    assert dense.tables[emissions_key()].cells.is_dense
    assert not listed.tables[emissions_key()].cells.is_dense
    assert not listed.tables[TRANSITIONS].cells.is_dense
    numbers, draws, update = answers(listed)
    for found, expected in zip(numbers, expected_numbers, strict=True):
        assert_allclose(found, expected, atol=1e-12)
    assert draws == expected_draws
    assert_same_numbers(update, expected_update)


@pytest.mark.parametrize("seed", range(10))
def test_predicting_in_small_blocks_changes_nothing(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    described = random_model(rng)
    model, (data, _) = loaded(described), possible_data(rng, described)
    whole = hmmcli.predict(model, data, top=2).next
    monkeypatch.setattr(next_symbols, "_BLOCK_CELLS", 0)
    for found, expected in zip(hmmcli.predict(model, data, top=2).next, whole, strict=True):
        assert dict(found) == approx(dict(expected))


def test_spelling_classes_are_predicted_as_one_unknown_symbol(storage):
    classes = ("any", "capitalised")
    guessing = Channel(("x",), (Table.of_matrix(np.array([0.4, 0.35, 0.25])),), classes, "p")
    plain = Channel(("y", "z"), (Table.of_matrix(np.array([0.9, 0.1])),), name="q")
    moves = dict.fromkeys([START, TRANSITIONS], Table.of_matrix(np.ones(1)))
    (alone,) = hmmcli.predict(Model(("A",), moves, (guessing,)), [["x"]]).next
    assert alone == [("<unknown>", approx(0.6)), ("x", approx(0.4))]
    (both,) = hmmcli.predict(Model(("A",), moves, (guessing, plain)), [[("x", "y")]], top=2).next
    assert both == [("<unknown>|y", approx(0.54)), ("x|y", approx(0.36))]


def large_tagger(prefix, states=400, words=20_000):
    """Each word has one state, and each state may also guess."""
    every_state = np.arange(states)
    entries = Entries.plain(
        np.append(np.arange(words) % states, every_state),
        np.append(np.arange(words), np.full(states, words)),
        np.ones(words + states),
    )
    emissions = Table.of_entries(Shape(states, words + 1), entries).normalised()
    channel = Channel(tuple(f"{prefix}{at}" for at in range(words)), (emissions,), ("any",))
    uniform = np.full((states, states), 1 / states)
    moves = {START: Table.of_matrix(uniform[0]), TRANSITIONS: Table.of_matrix(uniform)}
    return Model(tuple(map(str, every_state)), moves, (channel,))


@pytest.mark.parametrize(
    "ask",
    [
        lambda model, _: hmmcli.sample(model, count=5),
        lambda model, _: hmmcli.predict(model, [["a1", "a2"]]),
        lambda model, _: hmmcli.decode(model, [np.array([1, 2])]),
        lambda model, rival: hmmcli.classify({"a": model, "b": rival}, [["a1", "b2"]]),
    ],
    ids=["sample", "predict", "decode symbol numbers", "classify"],
)
def test_no_question_makes_a_listed_table_full(ask):
    model, rival = large_tagger("a"), large_tagger("b")
    full_bytes = 8 * len(model.states) * len(model.symbols)
    tracemalloc.start()
    try:
        ask(model, rival)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < full_bytes / 2
