"""Standard errors, against plain numerical derivatives of the referees' likelihoods."""

from itertools import combinations_with_replacement, product

import numpy as np
import pytest
import rich_oracle
import yaml
from conftest import SAMPLES, general, model_file, refused, write
from conftest import hmmcli as command
from effects_oracle import random_model
from pytest import approx
from rich_oracle import BACKOFF, END

import hmmcli
from hmmcli.model.parameters import Parameters
from hmmcli.training.search.ordering import reordered
from hmmcli.training.uncertainty.matching import matched

PEOPLE = 1e7  # so many that the 20 tokens added to a wider row do not show


def covariance(log_likelihood, size, step=1e-4):
    """The inverse of minus the second differences, around an offset of 0."""
    steps = step * np.eye(size)
    information = np.zeros((size, size))
    for i, j in combinations_with_replacement(range(size), 2):
        corners = product([1, -1], repeat=2)
        total = sum(a * b * log_likelihood(a * steps[i] + b * steps[j]) for a, b in corners)
        information[i, j] = information[j, i] = -total / (4 * step**2)
    return np.linalg.inv(information)


def row_errors(rows, log_likelihood):
    """`rows` are dicts, each with its free keys. The last of those takes what the others leave."""
    free = [(row, key, keys[-1]) for row, keys in rows for key in keys[:-1]]

    def moved(offsets):
        before = [dict(row) for row, _ in rows]
        for (row, key, last), offset in zip(free, offsets, strict=True):
            row[key] += offset
            row[last] -= offset
        found = log_likelihood()
        for (row, _), old in zip(rows, before, strict=True):
            row.update(old)
        return found

    spread = covariance(moved, len(free))
    errors = {}
    for row, keys in rows:
        for key in keys:
            slopes = np.array([(own is row) * ((key == a) - (key == b)) for own, a, b in free])
            errors[id(row), key] = np.sqrt(slopes @ spread @ slopes)
    return errors


def two(names, first, **more):
    return {names[0]: first, names[1]: 1 - first - sum(more.values()), **more}


def after(names, first):
    return two(names, first) | {BACKOFF: 0.0}


P = "p0", "p1"
Q = "q0", "q1"


def described(kind):
    """A model in the referee's form, the further keys of its file, and its sequences' length."""
    moves = {("A",): two("AB", 0.8), ("B",): two("AB", 0.3)}
    channels = {"p": {("A",): two(P, 0.9), ("B",): two(P, 0.15)}}
    model = {"states": ["A", "B"], "start": two("AB", 0.6), "transitions": moves}
    model |= {"channels": channels, "min_stay": {}}
    more = {}
    if kind in ("channels", "tied"):
        channels["q"] = {("A",): two(Q, 0.25), ("B",): two(Q, 0.7)}
    if kind == "tied":
        model["states"] = ["A", "B", "C"]
        model["start"] = two("AB", 0.3, C=0.4)
        moves["A",] = two("AB", 0.6, C=0.0)
        moves["B",] = two("BC", 0.3, A=0.0)
        moves["C",] = two("CB", 0.85, A=0.0)
        for rows in channels.values():
            rows["C",] = rows["A",]
        more["tied"] = [["A", "C"]]
    if kind == "fixed":
        more["fixed"] = [["start"], ["emissions", "B"]]
    if kind == "context":
        channels["p"] |= {("p0", "A"): after(P, 0.95), ("p1", "B"): after(P, 0.05)}
    if kind == "second order":
        moves |= {("A", "A"): after("AB", 0.9), ("A", "B"): after("AB", 0.5)}
    return model, more, 3 if len(channels) > 1 else 4


def named_rows(model):
    """By the part, channel and state that `estimates` gives them."""
    rows = {("start", "", ""): model["start"]}
    rows |= {("transitions", "", " ".join(key)): row for key, row in model["transitions"].items()}
    for channel, own in model["channels"].items():
        rows |= {("emissions", channel, " after ".join(key[::-1])): row for key, row in own.items()}
    return rows


def chance(model, steps):
    return sum(rich_oracle.all_paths(model, steps).values())


def exact_sample(model, length):
    """Every sequence, weighted by its probability, so that the model is their maximum."""
    steps = list(product(*map(rich_oracle.symbols_of, model["channels"])))
    sequences = list(product(steps, repeat=length))
    return sequences, [PEOPLE * chance(model, each) for each in sequences]


def loaded(model, **more):
    return hmmcli.load(write("m.yaml", yaml.dump(rich_oracle.as_file(model) | more)))


def as_tokens(sequences):
    return [["|".join(step) for step in each] for each in sequences]


@pytest.mark.parametrize("kind", ["plain", "tied", "fixed", "channels", "context", "second order"])
def test_errors_are_those_of_the_referee(kind):
    model, more, length = described(kind)
    sequences, weights = exact_sample(model, length)
    found = hmmcli.estimates(loaded(model, **more), as_tokens(sequences), weights=weights)

    rows = named_rows(model)
    fixed = [rows["start", "", ""], rows["emissions", "p", "B"]] if kind == "fixed" else []
    distinct = {id(row): row for row in rows.values() if not any(row is each for each in fixed)}
    errors = row_errors(
        [(row, [key for key in row if row[key] > 0]) for row in distinct.values()],
        lambda: weights @ np.log([chance(model, each) for each in sequences]),
    )
    places = [(rows[label[:3]], label.outcome) for label in found.labels]
    assert found.estimate == approx([row[key] for row, key in places])
    expected = [errors.get((id(row), key), np.nan) for row, key in places]
    assert found.standard_error == approx(expected, rel=1e-3, nan_ok=True)


def test_a_fixed_entry_leaves_the_rest_of_its_row_free():
    path = model_file([1], [[1]], [[0.2, 0.2, 0.6]], "A", "xyz", fixed=[["emissions", "A", "x"]])
    found = hmmcli.estimates(hmmcli.load(path), ["x" * 7 + "y" * 25 + "z" * 75])
    error = 0.8 * np.sqrt(0.25 * 0.75 / 100)
    assert found.standard_error == approx([np.nan] * 3 + [error] * 2, nan_ok=True)


def test_ends_have_errors():
    data = ["x", "xxx", "xxxxxx"]
    found = hmmcli.estimates(hmmcli.train_em(data, states=1, end=True, as_is=True).model, data)
    (end,) = (row for row in found.records() if row["outcome"] == END)
    assert (end["estimate"], end["standard_error"]) == approx((0.3, np.sqrt(0.3 * 0.7 / 10)))


def test_a_weight_that_says_nothing_changes_nothing():
    model, _, length = described("context")
    sequences, weights = exact_sample(model, length)
    data = as_tokens(sequences)
    plain = hmmcli.estimates(loaded(model), data, weights=weights)
    model["channels"]["p"]["p0", "A"] = {
        "p0": 0.95 - 0.2 * 0.9,
        "p1": 0.05 - 0.2 * 0.1,
        BACKOFF: 0.2,
    }
    backing_off = hmmcli.estimates(loaded(model), data, weights=weights)
    assert backing_off.labels == plain.labels
    assert backing_off.estimate == approx(plain.estimate)
    assert backing_off.standard_error == approx(plain.standard_error, rel=1e-4)


def drawn(count=400, length=8, seed=1):
    emissions = [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]]
    truth = hmmcli.make_model("AB", "xyz", [0.6, 0.4], [[0.93, 0.07], [0.1, 0.9]], emissions)
    return hmmcli.sample(truth, count=count, length=length, seed=seed)[0]


def fitted(sequences, *options):
    data = write("data.txt", "".join(" ".join(each) + "\n" for each in sequences))
    command("train-em", data, "--states", 2, "-o", "fit.yaml", *options)
    return "fit.yaml", data


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


@pytest.mark.parametrize(
    ("shape", "repeated"),
    [
        ([], []),
        (["--context", 1], []),
        (["--order", 2], []),
        (["--end"], []),
        (["--topology", "left-to-right"], []),
        ([], ["--pseudocount", 20]),
        ([], ["--freeze", "start"]),
    ],
    ids=str,
)
def test_what_train_em_saves_passes(shape, repeated):
    rows = command("estimates", *fitted(drawn(), *shape, *repeated), *repeated).rows
    rows = [row for row in rows if row["standard_error"]]
    estimate, error, lower, upper = (column(rows, name) for name in list(rows[0])[5:])
    assert len(rows) >= 8
    ends = np.log([lower / (1 - lower), upper / (1 - upper)]) - np.log(estimate / (1 - estimate))
    margins = 1.959964 * error / (estimate * (1 - estimate))
    assert ends == approx(np.array([-margins, margins]), rel=1e-5)


def test_weights_are_frequencies():
    data = drawn(100)
    weights = np.arange(100) % 3
    copies = [each for each, weight in zip(data, weights, strict=True) for _ in range(weight)]
    model = hmmcli.train_em(copies, states=2).model
    for resamples in 0, 5:
        weighted = hmmcli.estimates(model, data, resamples, weights=weights)
        copied = hmmcli.estimates(model, copies, resamples)
        assert weighted.standard_error == approx(copied.standard_error, rel=1e-6)


@pytest.mark.parametrize(("left", "updates"), [(1e-6, 1), (1e-6, 500), (1e-300, 500)])
def test_an_entry_at_the_boundary_has_no_error_and_spoils_no_other(left, updates, monkeypatch):
    """With one update, it is still on its way there."""
    monkeypatch.setattr("hmmcli.training.uncertainty.maximum._MOST_UPDATES", updates)

    def model(back):
        moves = [[0.8, 0.2], [back, 1 - back]]
        return hmmcli.make_model("AB", "xy", [0.7, 0.3], moves, [[0.9, 0.1], [0.2, 0.8]])

    data = hmmcli.sample(model(0), count=500, length=6, seed=3)[0]
    # Without what looks most like a return, the best chance of B → A is 0.
    data = [each for each in data if each[-2:] != ["x", "x"] or each[:3] != ["y"] * 3]
    zero = hmmcli.train_em(data, init=model(0), tol=1e-13).model
    near = zero.replace(transitions=[zero.transitions[0], [left, 1 - left]])
    errors = hmmcli.estimates(near, data).standard_error
    assert np.flatnonzero(np.isnan(errors)).tolist() == [4, 5]
    assert errors == approx(hmmcli.estimates(zero, data).standard_error, rel=1e-3, nan_ok=True)


def test_without_data_it_lists_the_model():
    rows = command("estimates", general()).rows
    names = "part channel state outcome covariate estimate standard_error lower upper"
    assert list(rows[0]) == names.split()
    assert list(rows[0].values()) == ["start", "", "", "A", "", "0.6", "", "", ""]
    assert column(rows, "estimate").tolist() == [0.6, 0.4, 0.7, 0.3, 0.4, 0.6, 0.9, 0.1, 0.2, 0.8]


def test_every_format_has_the_same_figures():
    files = fitted(drawn())
    document = command("estimates", *files, "--format", "json").json
    found = hmmcli.estimates(hmmcli.load(files[0]), hmmcli.read(files[1]))
    assert document == {"estimates": found.records(), "summary": found.summary}
    for name in "table", "markdown", "latex":
        text = command("estimates", *files, "--format", name).out
        assert f"({found.lower[0]:.4f}, {found.upper[0]:.4f})" in text


def test_it_says_why_there_are_no_errors():
    model, data = fitted(drawn())
    other = write("other.txt", "".join(" ".join(each) + "\n" for each in drawn(seed=2)))
    assert "not at a maximum" in refused("estimates", model, other)
    assert "not identified" in refused("estimates", *fitted([each[:2] for each in drawn()]))
    assert "needs data" in refused("estimates", model, "--bootstrap", 10)
    assert "needs 10 or more" in refused("estimates", model, "-s", "x y", "--bootstrap", 10)
    assert "no spread" in refused("estimates", model, data, "--bootstrap", 1)
    large = model_file([1], [[1]], [[1 / 2002] * 2002], "A", [f"s{n}" for n in range(2002)])
    assert "up to 2,000 free parameters" in refused("estimates", large, "-s", "s1")


def test_states_that_are_alike_are_refused():
    alike = model_file([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[0.5, 0.5]] * 2)
    assert "saddle" in refused("estimates", alike, "-s", "x x x x", "-s", "y y y y")


def test_the_bootstrap_agrees_and_depends_only_on_its_seed():
    files = fitted(drawn())
    rows = command("estimates", *files, "--bootstrap", 150).rows
    informed = command("estimates", *files).rows
    errors = column(informed, "standard_error")
    assert column(rows, "standard_error") == approx(errors, rel=0.25)
    for end in "lower", "upper":
        assert (abs(column(rows, end) - column(informed, end)) < errors).all()

    def output(*options):
        return command("estimates", *files, "--bootstrap", 6, *options).out

    assert output("-j", 1) == output("-j", 3) != output("--seed", 1)


def test_switched_states_are_matched_unless_a_constraint_tells_them_apart():
    model = random_model(np.random.default_rng(0), states=3, has_end=True)
    parameters = Parameters(model)
    switched = Parameters(reordered(model, np.array([1, 2, 0]))).initial
    assert matched(parameters, switched, parameters.initial) == approx(parameters.initial)
    assert matched(Parameters(model, ["start"]), switched, parameters.initial) is switched


SRHS = SAMPLES.parent.parent / "shared/data/tables/srhs.csv.gz"
# A part, state, outcome and covariate, with LMest 3.2.5's estimate and error. State 1 is well.
LMEST = {
    "": {
        ("start", "", "1", ""): (0.643980, 0.007144),
        ("transitions", "1", "2", ""): (0.060170, 0.001994),
        ("transitions", "2", "1", ""): (0.010823, 0.001387),
        ("emissions", "1", "2", ""): (0.523511, 0.003309),
    },
    "--factor gender --covariate age": {
        ("start", "", "2", "gender=2"): (0.20607, 0.05969),
        ("start", "", "2", "age"): (0.02869, 0.00536),
        ("transitions", "1", "2", "gender=2"): (-0.24320, 0.06732),
        ("transitions", "1", "2", "age"): (0.02402, 0.00542),
        ("transitions", "2", "1", "gender=2"): (-0.49602, 0.22529),
        ("transitions", "2", "1", "age"): (0.00424, 0.01687),
    },
}


@pytest.mark.skipif(not SRHS.exists(), reason="the survey is not ours to ship")
@pytest.mark.parametrize("covariates", LMEST)
def test_the_health_survey_gives_the_figures_of_lmest(covariates):
    data = SRHS, "--id-column", "id", "--token-column", "srhs", "--time-column", "t"
    command("train-em", *data, "--states", 2, *covariates.split(), "-o", "fit.yaml")
    rows = command("estimates", "fit.yaml", *data).rows
    found = {(row["part"], row["state"], row["outcome"], row["covariate"]): row for row in rows}
    for label, (estimate, error) in LMEST[covariates].items():
        assert float(found[label]["standard_error"]) == approx(error, rel=0.01)
        assert float(found[label]["estimate"]) == approx(estimate, abs=0.01 * error)
