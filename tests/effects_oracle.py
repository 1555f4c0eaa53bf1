"""A model with effects as plain arrays, and a referee that lists all its paths."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

import hmmcli
from hmmcli.model.effects import Covariate, Effects

COVARIATES = (
    Covariate("start", "age", 50.0),
    Covariate("start", "sex", "f", ("m",)),
    Covariate("transitions", "age", 50.0),
    Covariate("transitions", "sex", "f", ("m",)),
)


class Person(NamedTuple):
    tokens: list  # symbols' numbers
    ages: list  # at each token
    sex: str

    def terms(self, t):
        return np.array([self.ages[t] - 50, self.sex == "m"], float)


def random_model(rng, states=2, symbols=3, has_end=False):
    """States A, B, … and symbols x0, x1, …, with effects of age and sex on both parts."""
    leaving = rng.dirichlet(np.full(states + has_end, 3.0), states)
    model = hmmcli.make_model(
        "ABCDEF"[:states],
        [f"x{at}" for at in range(symbols)],
        rng.dirichlet(np.full(states, 3.0)),
        leaving[:, :states],
        rng.dirichlet(np.ones(symbols), states),
        end=leaving[:, -1] if has_end else None,
    )
    spreads = np.array([0.05, 0.7])  # a year of age does less than sex
    start = rng.normal(size=(2, states)) * spreads[:, None] * (np.arange(states) > 0)
    moves = rng.normal(size=(2, states, states)) * spreads[:, None, None] * (1 - np.eye(states))
    return replace(model, effects=Effects(COVARIATES, start, moves))


def tilt(row, effects, terms):
    weights = row * np.exp(terms @ effects)
    return weights / weights.sum() * row.sum()


def all_paths(model, person):
    """P(tokens, path) for every path, as a tuple of states' numbers."""
    effects = model.effects
    found = {}
    for path in product(range(len(model.states)), repeat=len(person.tokens)):
        chance = tilt(model.start, effects.start, person.terms(0))[path[0]]
        for t in range(1, len(path)):
            row = model.transitions[path[t - 1]]
            chance *= tilt(row, effects.transitions[:, path[t - 1]], person.terms(t))[path[t]]
        if model.end is not None:
            chance *= model.end[path[-1]]
        found[path] = chance * np.prod(model.emissions[path, person.tokens])
    return found


def log_likelihood(model, people):
    return sum(np.log(sum(all_paths(model, person).values())) for person in people)


def draw_people(model, rng, count, waves):
    """Each ages two years a wave. The model's end, if any, is not used."""
    effects = model.effects
    people = []
    for _ in range(count):
        first_age = int(rng.integers(35, 66))
        person = Person([], [first_age + 2 * t for t in range(waves)], str(rng.choice(["f", "m"])))
        chances = tilt(model.start, effects.start, person.terms(0))
        for t in range(waves):
            state = rng.choice(len(chances), p=chances / chances.sum())
            person.tokens.append(int(rng.choice(len(model.symbols), p=model.emissions[state])))
            if t + 1 < waves:
                row = model.transitions[state]
                chances = tilt(row, effects.transitions[:, state], person.terms(t + 1))
        people.append(person)
    return people


def as_csv(model, people):
    """A long table, with the columns person, wave, health, sex and age."""
    lines = ["person,wave,health,sex,age\n"]
    for number, person in enumerate(people, 1):
        for t, token in enumerate(person.tokens):
            lines.append(f"{number},{t + 1},{model.symbols[token]},{person.sex},{person.ages[t]}\n")
    return "".join(lines)
