"""Standard errors of models with covariates, against the referee's likelihood."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from conftest import hmmcli as command
from conftest import write
from effects_oracle import COVARIATES, Person, as_csv, draw_people, log_likelihood, random_model
from pytest import approx
from test_estimates import column, covariance

import hmmcli
from hmmcli.model.effects import Effects

COLUMNS = "--id-column", "person", "--token-column", "health", "--time-column", "wave"


def truth():
    model = random_model(np.random.default_rng(4), symbols=2)
    moves = [[0.88, 0.12], [0.15, 0.85]]
    return model.replace(start=[0.6, 0.4], transitions=moves, emissions=[[0.9, 0.1], [0.1, 0.9]])


def fit(model, people):
    hmmcli.save(model, "start.yaml")
    data = write("people.csv", as_csv(model, people)), *COLUMNS
    closely = "--accelerate", "--tol", 1e-13
    command("train-em", *data, "--init", "start.yaml", *closely, "-o", "fit.yaml")
    return "fit.yaml", *data


def test_errors_are_those_of_the_referee():
    """Everyone is weighted by the probability of their tokens, so the truth is the maximum."""
    everyone = product(product(range(2), repeat=3), [38, 57], "fm")
    people = [Person(tokens, [age, age + 2, age + 4], sex) for tokens, age, sex in everyone]
    weights = 1000 * np.exp([log_likelihood(truth(), [each]) for each in people])
    columns = {"id_column": "person", "token_column": "health"}
    data = hmmcli.read(write("people.csv", as_csv(truth(), people)), truth(), **columns)
    rows = hmmcli.estimates(truth(), data, weights=weights).records()
    assert [(row["state"] or "", row["outcome"], row["covariate"]) for row in rows[10:]] == [
        (*move, term) for move in [("", "B"), ("A", "B"), ("B", "A")] for term in ("age", "sex=m")
    ]
    free = [row for row in rows if row["covariate"] or row["outcome"] in ("A", "x0")]
    estimates = column(free, "estimate")

    def moved(offsets):
        values = estimates + offsets
        plain = np.column_stack([values[:5], 1 - values[:5]])
        start = np.zeros((2, 2))
        moves = np.zeros((2, 2, 2))
        start[:, 1], moves[:, 0, 1], moves[:, 1, 0] = values[5:].reshape(3, 2)
        model = hmmcli.make_model("AB", ["x0", "x1"], plain[0], plain[1:3], plain[3:])
        model = replace(model, effects=Effects(COVARIATES, start, moves))
        return weights @ [log_likelihood(model, [each]) for each in people]

    errors = np.sqrt(covariance(moved, len(free)).diagonal())
    assert column(free, "standard_error") == approx(errors, rel=1e-3)
    assert column(free, "upper")[5:] == approx((estimates + 1.96 * errors)[5:], abs=1e-3)


@pytest.mark.parametrize("sex", ["f", "m"])
def test_an_effect_that_runs_off_has_no_error_and_spoils_no_other(sex):
    """The states are seen and one sex never leaves B, so the other's data is all there is."""
    model = truth().replace(emissions=np.eye(2))
    people = draw_people(model, np.random.default_rng(1), 200, 4)
    people = [
        Person(np.maximum.accumulate(each.tokens), each.ages, sex) if each.sex == sex else each
        for each in people
    ]
    rows = command("estimates", *fit(model, people)).rows
    from_b = [row for row in rows if (row["part"], row["state"]) == ("transitions", "B")]
    has_error = {row["covariate"]: bool(row["standard_error"]) for row in from_b}
    assert has_error == {"": sex == "m", "age": True, "sex=m": False}

    # A logistic regression on the other sex's stays in B.
    others = [each for each in people if each.sex != sex]
    ages = np.array([each.ages[t] for each in others for t in (1, 2, 3) if each.tokens[t - 1]])
    fitted = hmmcli.load("fit.yaml")
    slope, shift = fitted.effects.transitions[:, 1, 0]
    logits = np.log(fitted.transitions[1, 0] / fitted.transitions[1, 1]) + slope * (ages - 50)
    chances = 1 / (1 + np.exp(-logits - (shift if sex == "f" else 0)))
    design = np.array([np.ones(len(ages)), ages])
    spread = np.linalg.inv(design * chances * (1 - chances) @ design.T)
    assert float(from_b[2]["standard_error"]) == approx(np.sqrt(spread[1, 1]), rel=1e-3)


def test_effects_are_bootstrapped_and_tabled():
    given = fit(truth(), draw_people(truth(), np.random.default_rng(2), 1500, 5))
    errors = column(command("estimates", *given).rows, "standard_error")
    resampled = command("estimates", *given, "--bootstrap", 40).rows
    assert column(resampled, "standard_error") == approx(errors, rel=0.35)
    table = command("estimates", *given, "--format", "table").out
    for words in "Effects on transitions", "At age = 50, sex = f.", "Against starting in A.":
        assert words in table
