"""How often the 95% intervals cover the truth, and the time to fit a survey with its errors."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import hmmcli
from benchmarks import harness
from benchmarks.harness import best_time, heading, ratio, row
from hmmcli.model.effects import Covariate, Effects

PEOPLE = 500
WAVES = 6
DATA_SETS = 200
TARGET = (0.92, 0.98)
# LMest 3.2.5's processor seconds with errors, as recorded, and the speed-up that is aimed for.
SURVEY_FITS = {"": (30.0, 10), "--factor gender --covariate age": (4.3, 2)}

PLAIN = hmmcli.make_model(
    ["well", "ill"],
    ["good", "fair", "poor"],
    [0.65, 0.35],
    [[0.85, 0.15], [0.2, 0.8]],
    [[0.75, 0.2, 0.05], [0.1, 0.25, 0.65]],
)
EFFECTS = Effects(
    tuple(
        covariate
        for part in ("start", "transitions")
        for covariate in (Covariate(part, "age", 50.0), Covariate(part, "sex", "f", ("m",)))
    ),
    start=[[0, 0.04], [0, 0.4]],
    transitions=[[[0, 0.03], [-0.02, 0]], [[0, -0.4], [0.3, 0]]],
)


def _choices(weights, rng):
    bounds = weights.cumsum(axis=1)
    return (rng.random((len(weights), 1)) * bounds[:, -1:] > bounds).sum(axis=1)


def _drawn(model, rng):
    """A long table of people, drawn without the package's own sampler."""
    effects = model.effects or Effects.of_zero(EFFECTS.covariates, len(model.states))
    first_ages = rng.integers(30, 65, PEOPLE)
    sexes = rng.choice(["f", "m"], PEOPLE)
    waves = []
    states = None
    for wave in range(WAVES):
        ages = first_ages + 2 * wave
        terms = np.column_stack([ages - 50, sexes == "m"])
        if states is None:
            weights = model.start * np.exp(terms @ effects.start)
        else:
            shifts = np.einsum("pt,tpj->pj", terms, effects.transitions[:, states])
            weights = model.transitions[states] * np.exp(shifts)
        states = _choices(weights, rng)
        health = np.array(model.symbols)[_choices(model.emissions[states], rng)]
        waves.append(
            pd.DataFrame({"id": range(PEOPLE), "health": health, "age": ages, "sex": sexes})
        )
    table = pd.concat(waves).sort_values("id", kind="stable")
    return hmmcli.read(table, model, id_column="id", token_column="health")


def _coverage(name, model, rng):
    """A figure without an interval counts as missed, as does all of a fit that is refused."""
    truth = hmmcli.estimates(model).estimate
    covered = np.zeros(len(truth))
    refused = 0
    for _ in range(DATA_SETS):
        data = _drawn(model, rng)
        try:
            found = hmmcli.estimates(hmmcli.train_em(data, init=model, accelerate=True).model, data)
        except hmmcli.UserError:
            refused += 1
            continue
        covered += (found.lower <= truth) & (truth <= found.upper)
    shares = covered / DATA_SETS
    overall = f"{shares.mean():.1%}"
    if not TARGET[0] <= shares.mean() <= TARGET[1]:
        overall = f"**{overall}**"
    row(name, len(truth), overall, f"{shares.min():.1%}", f"{shares.max():.1%}", refused)


def _survey_times(path):
    title = "Fitting srhs with its errors, against LMest's recorded times (it is not run here)"
    heading(title, "covariates", "seconds", "LMest", "speed-up")
    data = path, "--id-column", "id", "--token-column", "srhs", "--time-column", "t"
    for covariates, (recorded, target) in SURVEY_FITS.items():

        def both(covariates=covariates):
            harness.hmmcli("train-em", *data, "--states", 2, *covariates.split(), "-o", "fit.yaml")
            harness.hmmcli("estimates", "fit.yaml", *data)

        seconds, _ = best_time(both, runs=3)
        row(covariates or "none", f"{seconds:.2f}", recorded, ratio(recorded / seconds, target))


def main(options):
    rng = np.random.default_rng(options.seed)
    title = f"95% intervals that cover the truth, in {DATA_SETS} data sets (seed {options.seed})"
    heading(title, "model", "figures", "covered", "least", "most", "fits refused")
    with warnings.catch_warnings(action="ignore", category=hmmcli.Note):
        _coverage("no covariates", PLAIN, rng)
        _coverage("age and sex", replace(PLAIN, effects=EFFECTS), rng)
    if options.data:
        _survey_times(options.data / "tables/srhs.csv.gz")
