"""Every question under effects, against the referee that lists all paths."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import hmmcli as command
from conftest import refused
from effects_oracle import COVARIATES, Person, all_paths, as_csv, random_model, tilt
from pytest import approx

import hmmcli
from hmmcli.model.effects import Covariate, Effects
from hmmcli.model.parameters import Parameters

COLUMNS = ("--id-column", "person", "--token-column", "health")
PEOPLE = [
    Person([0, 2, 1, 1], [31, 38, 55, 80], "m"),
    Person([1], [72], "m"),
    Person([2, 0], [64, 40], "f"),
    Person([0, 2, 1, 1], [50, 50, 51, 20], "f"),
]


@pytest.fixture(params=[False, True], ids=["unended", "ended"])
def model(request):
    return random_model(np.random.default_rng(3), states=3, has_end=request.param)


def read(model, people=PEOPLE):
    frame = pd.read_csv(io.StringIO(as_csv(model, people)))
    return hmmcli.read(frame, model, id_column="person", token_column="health")


def files(tmp_path, model, name="model.yaml"):
    hmmcli.save(model, tmp_path / name)
    (tmp_path / "people.csv").write_text(as_csv(model, PEOPLE))
    return tmp_path / name, tmp_path / "people.csv"


def likelihood(model, person):
    return sum(all_paths(model, person).values())


def of_beginning(model, person):
    """P(these tokens first), whether or not more follow."""
    paths = all_paths(model, person)
    if model.end is None:
        return sum(paths.values())
    return sum(chance / model.end[path[-1]] for path, chance in paths.items())


def gamma(model, person):
    found = np.zeros((len(person.tokens), len(model.states)))
    for path, chance in all_paths(model, person).items():
        found[range(len(path)), path] += chance
    return found / likelihood(model, person)


def numbered(model, path):
    return tuple(map(model.states.index, path))


@pytest.mark.parametrize("method", ["forward", "backward", "direct"])
def test_evaluate(tmp_path, model, method):
    found = command("evaluate", *files(tmp_path, model), *COLUMNS, "--method", method).rows
    expected = [np.log(likelihood(model, person)) for person in PEOPLE]
    assert [float(row["log_likelihood"]) for row in found] == approx(expected)


def test_evaluate_per_token(model):
    expected = []
    for person in PEOPLE:
        lengths = range(1, len(person.tokens) + 1)
        totals = [of_beginning(model, person._replace(tokens=person.tokens[:n])) for n in lengths]
        if model.has_end:
            totals.append(likelihood(model, person))
        expected += np.diff(np.log([1, *totals])).tolist()
    assert hmmcli.evaluate(model, read(model), per_token=True).steps == approx(expected)


@pytest.mark.parametrize("options", [{}, {"top": 3}, {"method": "posterior"}, {"sample": 2}])
def test_decode(model, options):
    found = hmmcli.decode(model, read(model), posteriors=True, **options)
    assert found.posteriors == approx(np.vstack([gamma(model, person) for person in PEOPLE]))
    for at, person in enumerate(PEOPLE):
        paths = all_paths(model, person)
        path = numbered(model, found.paths[at])
        assert found.log_probabilities[at] == approx(np.log(paths[path]))
        if "method" in options:
            assert path == tuple(gamma(model, person).argmax(axis=1))
        elif "sample" not in options:
            assert path == max(paths, key=paths.get)
        if "top" in options:
            best = sorted(paths.values(), reverse=True)[:3]
            assert found.alternatives.log_probabilities[at] == approx(np.log(best))


def test_drawn_paths_follow_the_posterior(model):
    person = PEOPLE[0]
    found = hmmcli.decode(model, read(model, [person] * 4000), sample=1)
    states = np.array([numbered(model, path) for path in found.paths])
    assert np.eye(3)[states].mean(axis=0) == approx(gamma(model, person), abs=0.03)


def test_labels_keep_the_effects(model):
    person = PEOPLE[0]
    found = hmmcli.decode(model, read(model, [person]), labels=[[None, "B", None, None]])
    best = max(chance for path, chance in all_paths(model, person).items() if path[1] == 1)
    assert found.log_probabilities == approx([np.log(best)])


def test_the_best_legal_path_of_spans_is_scored_under_effects(model):
    model = model.replace(states=["O", "B-x", "I-x"])
    found = hmmcli.decode(model, read(model), method="posterior")
    for person, path, score in zip(PEOPLE, found.paths, found.log_probabilities, strict=True):
        assert numbered(model, path) == tuple(gamma(model, person).argmax(axis=1))
        assert score == approx(np.log(all_paths(model, person)[numbered(model, path)]))


def test_trace(tmp_path, model):
    person = PEOPLE[0]
    paths = all_paths(model, person)
    found = hmmcli.trace(model, read(model, [person]))
    xi = np.zeros((3, 3, 3))
    for path, chance in paths.items():
        xi[range(3), path[:-1], path[1:]] += chance / likelihood(model, person)
    assert found.xi == approx(xi)
    assert found.alpha * found.beta == approx(gamma(model, person) * likelihood(model, person))
    best = max(paths, key=paths.get)
    assert tuple(found.psi[range(1, 4), best[1:]]) == best[:-1]
    assert "ψ" in command("decode", *files(tmp_path, model), *COLUMNS, "--trace").out


def test_predict_keeps_the_last_covariates(tmp_path, model):
    found = hmmcli.predict(model, read(model))
    for person, ranking in zip(PEOPLE, found.next, strict=True):
        ages = [*person.ages, person.ages[-1]]
        for number, symbol in enumerate(model.symbols):
            longer = Person([*person.tokens, number], ages, person.sex)
            expected = of_beginning(model, longer) / of_beginning(model, person)
            assert dict(ranking)[symbol] == approx(expected)
    assert "same covariates" in command("predict", *files(tmp_path, model), *COLUMNS).err


def test_classify_among_models_with_and_without_effects(tmp_path, model):
    plain, _ = files(tmp_path, model.replace(effects=None), "plain.npz")
    tilted, people = files(tmp_path, model)
    models = "--model", f"plain={plain}", "--model", f"tilted={tilted}"
    found = command("classify", *models, people, *COLUMNS, "--prior", "plain=0.2").rows
    unmoved = replace(model, effects=Effects.of_zero(COVARIATES, 3))
    for person, row in zip(PEOPLE, found, strict=True):
        joint = 0.2 * likelihood(unmoved, person), 0.8 * likelihood(model, person)
        assert float(row["plain"]) == approx(joint[0] / sum(joint))


@pytest.mark.parametrize("prior", [None, 0.9])
def test_the_effects_on_the_start_explain_clusters(prior):
    model = random_model(np.random.default_rng(5), states=4)
    within = model.transitions * np.kron(np.eye(2), np.ones((2, 2)))
    model = model.replace(
        states=["a:1", "a:2", "b:1", "b:2"], transitions=within / within.sum(axis=1)[:, None]
    )
    found = hmmcli.classify(model, read(model), prior={"a": prior} if prior else None)
    if prior:
        a, b = model.start.reshape(2, 2)
        model = model.replace(start=[*(prior * a / a.sum()), *((1 - prior) * b / b.sum())])
    for person, joint in zip(PEOPLE, found.log_probabilities, strict=True):
        by_cluster = gamma(model, person)[0].reshape(2, 2).sum(axis=1)
        assert joint == approx(np.log(by_cluster * likelihood(model, person)))


def test_sample_says_that_it_draws_at_the_references(tmp_path, model):
    path, _ = files(tmp_path, model)
    plain, _ = files(tmp_path, model.replace(effects=None), "plain.yaml")
    found = command("sample", path, "--count", 5)
    assert found.out == command("sample", plain, "--count", 5).out
    assert "reference value" in found.err
    with pytest.warns(hmmcli.Note, match="reference value"):
        hmmcli.sample(model)


@pytest.mark.parametrize("name", ["evaluate", "decode", "predict"])
def test_input_without_covariates_is_refused(tmp_path, model, name):
    assert "covariate" in refused(name, files(tmp_path, model)[0], "-s", "x0 x1")


def test_show_lists_each_effect_as_a_change_in_log_odds(tmp_path, model):
    path, _ = files(tmp_path, model)
    rows = command("show", path, "--format", "json").json["effects"]
    assert len(rows) == 2 * (2 + 3 * 2)
    table = command("show", path).out
    for row in rows:
        plain, betas = model.start, model.effects.start
        if row["state"]:
            state = model.states.index(row["state"])
            plain, betas = model.transitions[state], model.effects.transitions[:, state]
        unit = np.array([row["covariate"] == "age", row["covariate"] == "sex=m"], float)
        change = np.log(tilt(plain, betas, unit) / plain)
        outcome, against = numbered(model, [row["outcome"], row["against"]])
        assert row["effect"] == approx(change[outcome] - change[against])
        assert f"{row['effect']:+.4g}" in table
        assert f"{row['effect']:.6g}" in model._repr_html_()


def test_effects_are_free_parameters():
    model = random_model(np.random.default_rng(0), states=2, symbols=5)
    assert Parameters(model).free_count() == 17
    assert Parameters(model.replace(transitions=[[0.5, 0.5], [0, 1]])).free_count() == 14


@pytest.mark.parametrize(("back", "are_alike"), [(0.3, True), (0.1, False)])
def test_effects_can_tell_states_apart(tmp_path, back, are_alike):
    model = hmmcli.make_model("AB", ["x0"], [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[1], [1]])
    age = Covariate("transitions", "age", 50.0)
    effects = Effects((age,), np.zeros((0, 2)), [[[0, 0.3], [back, 0]]])
    hmmcli.save(replace(model, effects=effects), tmp_path / "model.yaml")
    assert ("interchangeable" in command("show", tmp_path / "model.yaml").err) == are_alike


def test_labels_add_a_state_to_a_tagger_with_effects(tmp_path, model):
    path, people = files(tmp_path, model)
    document = yaml.safe_load(path.read_text())
    document["emissions"] = dict.fromkeys("ABC", (0.5, 0.2, 0.2))
    document["unknown"] = {"any": [0.1, 0.1, 0.1]}
    path.write_text(yaml.safe_dump(document, sort_keys=False))
    frame = pd.read_csv(people)
    frame["label"] = ["A", "new", "B", "C", "new", "A", "B", "C", "new", "new", "A"]
    frame.to_csv(people, index=False)
    labels = "--state-column", "label", "--use-labels"
    output = tmp_path / "more.yaml"
    training = "train-em", people, *COLUMNS, "--init", path, *labels, "-o", output
    command(*training, "--max-iter", 0)
    pooled = hmmcli.load(output).effects.transitions
    assert pooled[:, :3, :3] == approx(model.effects.transitions)
    found = command(*training)
    more = hmmcli.load(output)
    assert more.states == ("A", "B", "C", "new")
    assert more.effects.covariates == COVARIATES
    assert more.effects.transitions.shape == (2, 4, 4)
    assert "Effects on the log-odds" in found.err
