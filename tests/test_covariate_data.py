"""Covariates, from a table to the design. The right values are worked out by hand."""

import io

import numpy as np
import pandas as pd
import pytest
from conftest import general, hmmcli, refused, write
from numpy.testing import assert_allclose
from test_cluster import running_cluster

import hmmcli as api
from hmmcli.data.dataset import batch_of
from hmmcli.data.encoding import encode
from hmmcli.data.regrouping import joined
from hmmcli.model.effects import Covariate

pytestmark = pytest.mark.filterwarnings("ignore::hmmcli.Note")

LONG = """id,t,y,sex,age,n
a,2,y,m,31,1
a,1,x,m,30,1
a,3,x,m,35,1
b,1,y,f,40,2
b,2,y,f,44,2
c,1,x,f,50,1
c,2,x,f,51,1
c,3,y,f,52,1
"""
WIDE = """id,sex,y1,age_1,y2,age_2,y3,age_3,n
a,m,x,30,y,31,x,35,1
b,f,y,40,y,44,,,2
c,f,x,50,x,51,y,52,1
"""
COLUMNS = {"id_column": "id", "time_column": "t", "token_column": "y", "weight_column": "n"}
FLAGS = [word for key, name in COLUMNS.items() for word in ("--" + key.replace("_", "-"), name)]
BOTH = ["--covariate", "age", "--factor", "sex"]
LATER_AGE = (31 + 35 + 2 * 44 + 51 + 52) / 6
DESIGN = [
    [-10, 0, 0, 0, 0, 10, 0, 0],
    [1, 0, 0, 0, 0, 0, 0, 0],
    [age and age - LATER_AGE for age in (0, 31, 35, 0, 44, 0, 51, 52)],
    [0, 1, 1, 0, 0, 0, 0, 0],
]


def frame(text=LONG):
    return pd.read_csv(io.StringIO(text))


def started(data, **keywords):
    return api.train_em(data, init=api.load(general()), max_iter=0, **keywords).model


def design(model, batch):
    observations = encode(model, batch).observations
    return observations.design[:, observations.sequences.rows]


def training(text, *options):
    return ["train-em", write("d.csv", text), *FLAGS, "-o", "out.yaml", "--max-iter", 2, *options]


@pytest.fixture
def model():
    return started(api.read(frame(), **COLUMNS, covariate="age", factor="sex"))


@pytest.mark.parametrize("form", ["csv", "jsonl", "frame", "index", "wide", "wide frame"])
def test_every_table_gives_the_same_design(form):
    wide = {"id_column": "id", "weight_column": "n"}
    source, columns = {
        "csv": (write("d.csv", LONG), COLUMNS),
        "jsonl": (write("d.jsonl", frame().to_json(orient="records", lines=True)), COLUMNS),
        "frame": (frame(), COLUMNS),
        "index": (frame().set_index(["id", "sex"]), COLUMNS),
        "wide": (write("w.csv", WIDE), wide),
        "wide frame": (frame(WIDE), wide | {"columns": "y1:y3"}),
    }[form]
    model = started(api.read(source, **columns, covariate=["age", "sex"]))
    assert model.effects.covariates == (
        Covariate("start", "age", 40),
        Covariate("start", "sex", "f", ("m",)),
        Covariate("transitions", "age", pytest.approx(LATER_AGE)),
        Covariate("transitions", "sex", "f", ("m",)),
    )
    assert_allclose(design(model, batch_of(api.read(source, model))), DESIGN, atol=1e-12)


def test_covariates_follow_their_sequences(model):
    data = api.read(frame(), model)
    expected = np.array(DESIGN)[:, [5, 6, 7, 0, 1, 2]]
    assert_allclose(design(model, batch_of(data[[2, 0]])), expected, atol=1e-12)
    assert_allclose(design(model, joined([*batch_of(data).split(3)])), DESIGN, atol=1e-12)
    assert data[1:2].to_pandas()["age"].tolist() == ["40", "44"]


def test_keywords_of_train_em_replace_those_of_read():
    data = api.read(frame(), **COLUMNS, covariate="age", factor="sex")
    assert started(data, covariate=[]).effects is None
    assert started(data, covariate="start:age").effects.covariates == (("start", "age", 40, ()),)
    wide = frame(WIDE).drop(columns="n")
    assert started(wide, factor=["sex"], covariate=["age"]).effects.terms("start") == [
        "age",
        "sex=m",
    ]


def test_categories_go_by_value():
    table = frame().assign(dose=[10.0, 10, 10, -1, -1, 2.5, 2.5, 2.5])
    model = started(api.read(table, **COLUMNS, factor="start:dose"))
    assert model.effects.covariates == (("start", "dose", "-1", ("2.5", "10")),)


@pytest.mark.parametrize("wave", ["t", "@position"])
def test_the_wave_shifts_the_transitions_alone(wave):
    assert (
        "shifts the transitions alone"
        in hmmcli(*training(LONG, "--states", 2, "--factor", wave)).err
    )
    model = api.load("out.yaml")
    assert model.effects.covariates == (("transitions", wave, "2", ("3",)),)
    assert design(model, batch_of(api.read("d.csv", model))).tolist() == [[0, 0, 1, 0, 0, 0, 0, 1]]


def test_cells_that_no_part_reads_are_not_checked():
    hmmcli(*training(LONG.replace("31", "?"), "--states", 2, "--covariate", "start:age"))
    hmmcli(*training(LONG.replace("30", ""), "--states", 2, "--covariate", "transitions:age"))


def test_init_keeps_its_effects_and_gains_new_ones():
    hmmcli(*training(LONG, "--init", general(), "--factor", "sex"))
    old = api.load("out.yaml").effects
    assert old.transitions.any()
    hmmcli(*training(LONG, "--init", "out.yaml", *BOTH, "--max-iter", 0))
    new = api.load("out.yaml").effects
    assert new.terms("transitions") == ["sex=m", "age"]
    assert_allclose(new.transitions, [old.transitions[0], np.zeros((2, 2))], atol=1e-9)
    assert "holds numbers" in refused(*training(LONG, "--init", "out.yaml", "--factor", "age"))


def test_labels_start_a_model_with_covariates():
    table = frame().assign(state=list("AB_BAAB_")).to_csv(index=False)
    hmmcli(*training(table, "--use-labels", "--state-column", "state", *BOTH))
    assert api.load("out.yaml").effects.terms("start") == ["age", "sex=m"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("44", "", "d.csv:6: the covariate 'age' has no value"),
        ("44", "NA", "d.csv:6: the covariate 'age' has no value"),
        ("44", "{old}", "d.csv:6: the covariate 'age' holds numbers, and '{old}' is not one"),
        ("f,44", "w,44", "d.csv:6: the covariate 'sex' has the category 'w'"),
        ("age", "aged", "d.csv:1: there is no column for the covariate 'age'"),
    ],
)
def test_bad_cells_are_named_with_their_line(model, old, new, message):
    api.save(model, "e.yaml")
    assert message in refused("evaluate", "e.yaml", write("d.csv", LONG.replace(old, new)))


def test_input_without_columns_is_refused(model):
    api.save(model, "e.yaml")
    assert "this input cannot hold one" in refused("decode", "e.yaml", "-s", "x y")
    with pytest.raises(api.UserError, match="cannot hold one"):
        api.evaluate(model, [["x", "y"]])
    with pytest.raises(api.UserError, match="read without it"):
        api.evaluate(model, api.read(frame(), **COLUMNS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--covariate one", "'one' is constant"),
        ("--factor start:t", "'t' is constant, so it cannot shift the start"),
        ("--covariate age --covariate huge", "'age', 'huge' are collinear"),
        (
            "--factor transitions:t --factor sex --factor male",
            "covariates 'sex', 'male' are collinear",
        ),
        ("--covariate age --factor start:age", "given twice"),
        ("--factor y", "holds the tokens"),
        ("--factor sex --freeze start", "cannot shift the frozen start"),
        ("--factor sex --order 2", "second-order"),
    ],
)
def test_what_cannot_be_learnt_is_refused(options, message):
    table = frame()
    table = table.assign(one=1, huge=(table.age + 3) * 1e200, male=table.sex == "m")
    assert message in refused(*training(table.to_csv(index=False), "--states", 2, *options.split()))


def test_a_minimum_stay_is_refused():
    assert "min_stay" in refused(*training(LONG, "--init", general(min_stay={"A": 2}), *BOTH))


def test_a_series_needs_a_column_for_each_step():
    with pytest.raises(api.UserError, match="no column for the step 'y2'"):
        api.read(frame(WIDE).drop(columns="age_2"), columns="y1,y2", covariate="age")


def test_classify_reads_the_covariates_of_every_model(model):
    plain = started(api.read(frame(), **COLUMNS))
    api.save(plain, "p.yaml")
    api.save(model, "e.yaml")
    hmmcli("classify", "--model", "p=p.yaml", "--model", "e=e.yaml", write("d.csv", LONG))
    assert_allclose(api.classify({"p": plain, "e": model}, frame()).probabilities, 0.5)


def test_shards_are_pooled(tmp_path):
    """In each file alone, sex is constant."""
    table = frame()
    for sex in "mf":
        table[table.sex == sex].to_csv(f"{sex}.csv", index=False)
    command = ["train-em", "m.csv", "f.csv", *FLAGS, *BOTH, "--init", general(), "--max-iter", 1]
    hmmcli(*command, "-o", "here.yaml")
    with running_cluster(tmp_path) as (address, _):
        hmmcli(*command, "-o", "there.yaml", "--scheduler", address)
    here = api.load("here.yaml").effects
    there = api.load("there.yaml").effects
    assert there.covariates == here.covariates
    assert_allclose(there.transitions, here.transitions, atol=1e-6)


def test_the_first_channel_holds_the_covariates():
    other = write("z.csv", "id,y1,y2,y3\nc,u,v,u\nb,v,v,\na,u,u,v\n")
    first = write("y.csv", frame(WIDE).drop(columns="n").to_csv(index=False))
    paths = {"y": first, "z": other}
    data = api.read(paths, id_column="id", covariate="age", factor="sex")
    assert data.to_pandas()["age"].astype(float).tolist() == [30, 31, 35, 40, 44, 50, 51, 52]
    write(other, "id,y1,y2,y3\nc,u,v,u\nb,v,v,u\na,u,u,v\n")
    with pytest.raises(api.UserError, match="ends before another channel's"):
        api.read(paths, id_column="id", covariate="age", factor="sex")
