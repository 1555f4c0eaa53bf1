"""Learning effects, against the referee's likelihood."""

from dataclasses import replace

import effects_oracle as oracle
import numpy as np
import pandas as pd
import pytest
from conftest import write
from numpy.testing import assert_allclose
from pytest import approx

import hmmcli
from hmmcli.data.python import as_batch
from hmmcli.model.effects import Effects
from hmmcli.training.em.shards import Shards
from hmmcli.training.options import EMOptions
from hmmcli.training.unsupervised import Training

COLUMNS = {"id_column": "person", "token_column": "health"}


def drawn(seed, count, waves, **shape):
    rng = np.random.default_rng(seed)
    model = oracle.random_model(rng, **shape)
    people = oracle.draw_people(model, rng, count, waves)
    return model, people, pd.read_csv(write("people.csv", oracle.as_csv(model, people)))


def distinct_states(seed, count):
    rng = np.random.default_rng(seed)
    truth = oracle.random_model(rng).replace(
        start=[0.7, 0.3],
        transitions=[[0.85, 0.15], [0.25, 0.75]],
        emissions=[[0.9, 0.08, 0.02], [0.03, 0.17, 0.8]],
    )
    moves = [[[0, 0.05], [-0.04, 0]], [[0, 0.7], [-0.6, 0]]]
    truth = replace(truth, effects=Effects(oracle.COVARIATES, [[0, 0.05], [0, -0.7]], moves))
    people = oracle.draw_people(truth, rng, count, 6)
    return truth, pd.read_csv(write("people.csv", oracle.as_csv(truth, people)))


def fitted(table, **options):
    named = {"covariate": ["age"], "factor": ["sex"]}
    return hmmcli.train_em(hmmcli.read(table, **COLUMNS, **named), **named, **options)


@pytest.mark.parametrize("shape", [{}, {"states": 3}, {"has_end": True}])
def test_the_gradient_is_the_derivative_of_the_referees_likelihood(shape):
    model, people, table = drawn(1, 6, 3, **shape)
    batch = as_batch(hmmcli.read(table, model, **COLUMNS), model)
    training = Training(Shards([[batch]]), EMOptions(init=model))
    updates = training.updates(model)
    parameters = updates.parameters
    vector = parameters.initial
    gradient = updates.gradient(vector, training.corpus.e_step(parameters, vector))

    def nudged(entry, by):
        weights = vector * np.exp(by * (np.arange(len(vector)) == entry))
        return oracle.log_likelihood(parameters.model(parameters.m_step(weights, vector)), people)

    slopes = [(nudged(at, 1e-5) - nudged(at, -1e-5)) / 2e-5 for at in range(len(vector))]
    assert_allclose(gradient, slopes, atol=1e-7)


@pytest.mark.parametrize("shape", [{}, {"states": 3}, {"has_end": True}])
def test_updates_climb_the_referees_likelihood(shape):
    model, people, table = drawn(2, 30, 3, **shape)
    fit = hmmcli.train_em(hmmcli.read(table, model, **COLUMNS), init=model, max_iter=25, tol=0)
    assert min(row.gain for row in fit.history[1:]) > -1e-9
    assert fit.log_likelihood > oracle.log_likelihood(model, people) + 1
    assert fit.log_likelihood == approx(oracle.log_likelihood(fit.model, people))


def test_effects_are_recovered():
    truth, table = distinct_states(3, 3000)
    found = fitted(table, states=2).model.effects
    spreads = np.array([0.05, 0.7])
    assert abs((found.start - truth.effects.start).T / spreads).max() < 0.35
    assert abs((found.transitions - truth.effects.transitions).T / spreads).max() < 0.35


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_numbers_of_any_scale_give_the_same_fit(unit, origin):
    table = distinct_states(4, 200)[1]
    usual = fitted(table, states=2, restarts=3)
    scaled = fitted(table.assign(age=table.age * unit + origin), states=2, restarts=3)
    assert scaled.stopped == "converged"
    assert scaled.log_likelihood == approx(usual.log_likelihood, abs=1e-3)
    assert_allclose(scaled.model.effects.start[0] * unit, usual.model.effects.start[0], rtol=1e-2)


def test_a_category_that_never_makes_a_move_gives_no_overflow():
    truth, table = distinct_states(5, 100)
    table["health"] = np.where(table.health == "x0", "x0", "x2")
    first_answers = table.groupby("person").health.transform("first")
    table["health"] = table.health.where(table.sex == "f", first_answers)
    visible = replace(truth, effects=None).replace(emissions=[[1, 0, 0], [0, 0, 1]])
    model = fitted(table, init=visible, max_iter=2000, tol=0).model
    assert -700 < model.effects.transitions[1, 0, 1] < -15
    women = table[table.sex == "f"]
    alone = hmmcli.read(women, **COLUMNS, covariate=["age"])
    expected = hmmcli.train_em(alone, init=visible, covariate=["age"]).model
    assert_allclose(model.effects.transitions[0], expected.effects.transitions[0], atol=1e-3)
