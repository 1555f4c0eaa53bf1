"""A program's data: what a token is, whatever holds it; DataFrames; `Indices`; `Sequences`."""

import doctest
import inspect
import pickle
import shutil
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, write
from conftest import hmmcli as command
from pytest import approx

import hmmcli
from hmmcli import Indices, UserError
from hmmcli.data.python import as_batch

LONG = {"id_column": "id", "token_column": "event"}


def one_state(symbols, probabilities):
    """A sequence's probability under it is the product of its tokens'."""
    return hmmcli.make_model(["only"], symbols, [1], [[1]], [probabilities])


def probabilities(model, data, **options):
    return np.exp(hmmcli.evaluate(model, data, **options).log_likelihoods).tolist()


def refusal(function, *arguments, **options):
    with pytest.raises(UserError) as caught:
        function(*arguments, **options)
    return f"{caught.value} {caught.value.remedy}"


@pytest.fixture
def letters():
    return one_state(["a", "b"], [0.9, 0.1])


@pytest.fixture
def die():
    return one_state(["1", "2", "3"], [0.2, 0.7, 0.1])


@pytest.fixture
def events():
    return pd.DataFrame(
        {
            "id": ["p", "q", "p", "r", "q", "p"],
            "day": pd.to_datetime([f"2024-03-0{day}" for day in (3, 1, 1, 1, 2, 2)]),
            "event": [1, 2, 2, 3, None, 3],
            "note": ["x,y", 'a "b"', "c;d", "e\nf", "g\th", "x,y"],
            "state": ["A", "B", "B", "A", "A", "A"],
            "count": [2, 0.5, 2, 1, 0.5, 2],
            "kind": ["u", "v", "u", "w", "v", "u"],
        }
    )


@pytest.mark.parametrize(
    "sequence",
    [
        [2, None, 1],
        ("2", float("nan"), "1"),
        [2.0, pd.NA, np.int8(1)],
        [Decimal("2.0"), pd.NaT, np.str_("1")],
        [2, np.datetime64("NaT"), 1],
        [2, np.ma.masked, 1],
        np.array([2, np.nan, 1]),
        np.array([2, np.nan, 1], np.float32),
        np.ma.array([2.0, 3.0, 1.0], mask=[0, 1, 0], dtype=np.float32),
        np.ma.array(["2", "3", "1"], mask=[0, 1, 0]),
        pd.Series([2, None, 1], index=[7, 8, 9]),
        pd.Series([2, None, 1], dtype="Int64"),
        pd.Series([2, None, 1], dtype="Float32"),
        pd.Series(["2", None, "1"], dtype="string"),
        pd.Series([2, None, 1], dtype="category"),
        {"x": 2, "y": None, "z": 1}.values(),
    ],
    ids=repr,
)
def test_a_token_is_the_same_whatever_holds_it(die, sequence):
    assert probabilities(die, [sequence]) == approx([0.14])
    assert probabilities(die, [iter(sequence)]) == approx([0.14])
    assert hmmcli.train_em([sequence], states=1).model.symbols == ("1", "2")
    assert as_batch(["abc"], labels=[sequence]).labels.texts() == ["2", "_", "1"]


@pytest.mark.parametrize(
    "hold",
    [
        tuple,
        iter,
        lambda rows: pd.Series(rows, [5, 6]),
        lambda rows: dict(enumerate(rows)).values(),
    ],
)
def test_sequences_labels_and_weights_may_be_in_any_holder(hold):
    model = hmmcli.train_supervised(
        hold([["x", "x"], ["x", "y"]]),
        hold([["A", "A"], ["B", "B"]]),
        weights=hold([3, 1]),
        smoothing="none",
    )
    assert dict(zip(model.states, model.start, strict=True)) == approx({"A": 0.75, "B": 0.25})


def test_names_do_not_depend_on_what_came_first_or_on_precision():
    assert as_batch([[1, True, 1.0, np.False_, 0]]).tokens.texts() == [
        "1",
        "True",
        "1",
        "False",
        "0",
    ]
    for holder in np.array, pd.Series:
        tokens = as_batch([holder([0.1, np.inf], dtype=np.float32)]).tokens
        assert tokens.texts() == ["0.1", "inf"]
    assert as_batch([["e\u0301", "\xe9"]]).tokens.names == ["\xe9"]


def test_whole_numbers_find_symbols_that_are_written_with_decimals():
    model = one_state(["1.0", "2.0", "2.5"], [0.2, 0.7, 0.1])
    assert probabilities(model, [[1, 2.0, 2.5]]) == approx([0.014])
    assert probabilities(model, [[1, 2.0, 2.5]], missing=[2]) == approx([0.02])


@pytest.mark.parametrize("missing", [[2], [2.0], ["2"], 2, np.array([2])], ids=repr)
def test_missing_follows_the_same_rule(die, missing):
    assert probabilities(die, [[1, 2, "2"]], missing=missing) == approx([0.2])
    assert hmmcli.train_em([[1, 2, 3]], states=1, missing=missing).model.symbols == ("1", "3")
    assert hmmcli.train_supervised([[1, 2, 3]], ["AAB"], missing=missing).symbols == ("1", "3")


def test_strings_are_characters_for_any_model(letters):
    assert probabilities(letters, ["abba", "a"]) == approx([0.0081, 0.9])
    assert "could be a token" in refusal(hmmcli.evaluate, letters, ["a", "b"])
    tagger = hmmcli.train_supervised(hmmcli.read(SAMPLES / "story.tagged", needs_labels=True))
    with pytest.warns(hmmcli.Note, match="read as characters"):
        assert len(hmmcli.decode(tagger, ["The lamp"]).paths[0]) == 8


def test_a_column_is_refused_until_it_is_given_as_indices(letters):
    column = np.array([[0], [1], [1]])
    for told in refusal(hmmcli.decode, letters, column), refusal(hmmcli.train_em, column, states=2):
        assert "Indices" in told and ".tolist()" in told
    assert probabilities(letters, Indices(column)) == approx([0.009])
    assert hmmcli.trace(letters, Indices(column)).tokens == ("a", "b", "b")
    assert hmmcli.train_em(Indices(column), states=1).model.emissions[0] == approx([1 / 3, 2 / 3])


def test_an_array_is_refused_where_it_could_be_names_or_positions(die):
    rolls = np.array([2, 2, 2])
    for data in [rolls], rolls[None]:
        told = refusal(hmmcli.evaluate, die, data)
        assert "Indices" in told and ".tolist()" in told
    assert probabilities(die, Indices(rolls)) == approx([0.1**3])
    for data in [rolls.tolist()], [pd.Series(rolls)], pd.DataFrame([rolls]):
        assert probabilities(die, data) == approx([0.7**3])
    for symbols in ["0", "1", "2"], ["the", "1990", "dog"]:
        assert probabilities(one_state(symbols, [0.2, 0.7, 0.1]), [rolls]) == approx([0.1**3])


def test_labels_in_arrays_follow_the_same_rule():
    model = hmmcli.make_model(["1", "2"], ["a"], [0.3, 0.7], np.eye(2), [[1], [1]])
    assert "Indices" in refusal(hmmcli.evaluate, model, [["a"]], labels=[np.array([1])])
    assert probabilities(model, [["a"]], labels=Indices([1])) == approx([0.7])
    assert probabilities(model, [["a"]], labels=[[1]]) == approx([0.3])


@pytest.mark.parametrize(
    ("x", "lengths"),
    [
        ([0, 1, 1, 1], [2, 2]),
        (np.array([[0], [1], [1], [1]]), np.array([2, 2], np.uint64)),
        (pd.Series([0, 1, 1, 1], index=[4, 5, 6, 7]), (2, 2)),
        (np.array([[0, 1], [1, 1]]), None),
        ([[0, 1], np.array([[1], [1]])], None),
    ],
)
def test_indices_take_every_layout(letters, x, lengths):
    assert probabilities(letters, Indices(x, lengths)) == approx([0.09, 0.01])


def test_masked_integers_are_missing(letters):
    masked = np.ma.array([0, -9, 1], mask=[0, 1, 0])
    for data in [masked], masked[None], Indices(masked):
        assert probabilities(letters, data) == approx([0.09])
    assert probabilities(letters, [np.array([1]), masked]) == approx([0.1, 0.09])
    assert hmmcli.train_em([masked * 2], states=1).model.symbols == ("0", "1", "2")
    assert as_batch(["abc"], labels=[masked]).labels.texts() == ["0", "_", "1"]


@pytest.mark.parametrize(
    ("x", "lengths", "told"),
    [
        ([0, 1], [1, 2], "add up to 3"),
        ([0, 1], [2, 0], "unfit"),
        ([0, 1], 2, "unfit"),
        ([[0, 1], [1, 0]], [2, 2], "several sequences"),
        ([0.5], None, "integers"),
        (3, None, "integers"),
        ([], None, "empty"),
    ],
)
def test_unfit_indices_are_refused(x, lengths, told):
    assert told in refusal(Indices, x, lengths)


@pytest.mark.parametrize(
    ("data", "told"),
    [
        ("ab", "is a string"),
        ({"ab": ["a"]}, ".values()"),
        ([{"a", "b"}], "is a set"),
        ([0, 1], "not a list of sequences"),
        (None, "not a list of sequences"),
        (np.empty((0, 3), int), "no sequences"),
        ([pd.DataFrame({"a": ["b"]})], "not flat"),
        ([[["a"]]], "a token is a list"),
        ([["a"], np.array([0])], "only some"),
        ([np.array([0]), ["a"]], "only some"),
        (pd.DataFrame(), "no sequences"),
        (pd.DataFrame({"x": [["a"]]}), "column 'x'"),
        (pd.DataFrame(np.array([[0], [1], [1]])), "single token"),
    ],
)
def test_other_shapes_are_refused(letters, data, told):
    assert told in refusal(hmmcli.evaluate, letters, data)


def test_a_long_frame_is_read_as_its_file_is(events):
    options = {"id_column": "id", "time_column": "day", "state_column": "state"}
    options |= {"weight_column": "count", "class_column": "kind"}
    events.astype({"event": "Int64"}).to_csv("events.csv", index=False)
    for source in events, events.set_index(["id", "day"]), "events.csv":
        data = hmmcli.read(source, token_column=["event", "note"], **options)
        assert list(data) == [
            [("2", "c;d"), ("3", "x,y"), ("1", "x,y")],
            [("2", 'a "b"'), (None, "g\th")],
            [("3", "e\nf")],
        ]
        assert data.ids == ["p", "q", "r"]
        assert data.labels == [["B", "A", "A"], ["B", "A"], ["A"]]
        assert data.weights.tolist() == [2, 0.5, 1]
        assert data.classes == ["u", "v", "w"]


def test_a_frame_given_as_data_follows_the_rules_and_the_remembered_columns(events):
    assert "not a series of steps" in refusal(hmmcli.train_em, events, states=1)
    model = hmmcli.train_em(hmmcli.read(events, **LONG), states=1).model
    with pytest.warns(hmmcli.Note, match="as in training"):
        assert probabilities(model, events) == approx([0.2 * 0.4 * 0.4, 0.4, 0.4])
    hmmcli.save(model, "m.yaml")
    events.to_csv("events.csv", index=False)
    scored = command("evaluate", "m.yaml", "events.csv", "--format", "json").json["sequences"]
    assert [each["id"] for each in scored] == ["p", "q", "r"]


def test_a_frames_labels_count_only_when_asked_for(events):
    data = hmmcli.read(events, state_column="state", **LONG)
    model = hmmcli.train_supervised(data)
    plain = list(data)
    with pytest.warns(hmmcli.Note):
        assert probabilities(model, events) == approx(probabilities(model, plain))
        labelled = probabilities(model, events, use_labels=True)
        fits = [hmmcli.train_em(each, init=model, max_iter=2) for each in (events, plain)]
    assert labelled == approx(probabilities(model, plain, labels=data.labels))
    assert fits[0].log_likelihood == approx(fits[1].log_likelihood)


def test_a_wide_frame_has_its_index_as_ids_and_may_be_ragged():
    wide = pd.DataFrame({2001: [1, 2], 2002: [None, 3], 2003: [2, None]}, index=["p", "q"])
    data = hmmcli.read(wide)
    assert list(data) == [["1", None, "2"], ["2", "3"]]
    assert data.ids == ["p", "q"]


def test_numbered_columns_are_chosen_by_their_labels_and_rows_count_from_one(letters):
    data = hmmcli.read(pd.DataFrame([["p", "a"], ["p", "z"]]), id_column=0, token_column=1)
    assert list(data) == [["a", "z"]]
    assert "DataFrame:2: unknown token 'z'" in refusal(hmmcli.evaluate, letters, data)


def test_a_large_frame_is_read_whole():
    rolls = np.random.default_rng(0).integers(1, 7, (3000, 50))
    assert list(hmmcli.read(pd.DataFrame(rolls))) == rolls.astype(str).tolist()


def test_the_commands_notes_are_warnings():
    with pytest.warns(hmmcli.Note, match="read as the header") as caught:
        data = hmmcli.read(write("a.csv", "1,2,3\n4,5,5\n6,4,4\n"))
    assert len(data) == 2
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("which", "rows"),
    [
        (slice(1, None), [1, 2]),
        (slice(None, None, -2), [2, 0]),
        ([2, 0, -1], [2, 0, 2]),
        (np.array([1], np.uint8), [1]),
        ([True, False, True], [0, 2]),
        (pd.Series([False, True, True], index=[7, 8, 9]), [1, 2]),
        ([], []),
    ],
)
def test_a_selection_keeps_all_that_belongs_to_its_sequences(events, which, rows):
    roles = {"state_column": "state", "weight_column": "count", "class_column": "kind"}
    data = hmmcli.read(events, **LONG, **roles)
    some = pickle.loads(pickle.dumps(data[which]))
    assert list(some) == [data[row] for row in rows]
    for field in "ids", "labels", "weights", "classes":
        assert list(getattr(some, field)) == [getattr(data, field)[row] for row in rows]
    if rows:
        assert hmmcli.train_supervised(some).columns == hmmcli.train_supervised(data).columns != {}
    else:
        assert "no sequences" in refusal(hmmcli.train_supervised, some)


def test_a_selection_keeps_its_lines_spaces_and_format(letters):
    data = hmmcli.read(write("a.txt", "a b\n\nab a\nb bz\n"), input_format="chars")[[2, 1]]
    assert data.ids == ["4", "3"]
    assert as_batch(data).spaces.tolist() == [1, 5]
    assert hmmcli.train_em(data, states=1).model.reads_characters
    columns = hmmcli.read(write("a.conll", "a X\nz X\n\nb X\nb X\n"))[::-1]
    assert "a.conll:2: unknown token 'z'" in refusal(hmmcli.evaluate, letters, columns)


def test_sequences_show_themselves_and_not_their_insides(events):
    data = hmmcli.read(events, state_column="state", **LONG)
    assert repr(data) == "<Sequences: 3 sequences, 6 tokens, labelled>"
    public = {name for name in dir(data) if not name.startswith("_")}
    assert public == {"ids", "labels", "weights", "classes", "to_pandas", "index", "count"}
    assert data[-1] == data[np.int64(2)] == ["3"]
    with pytest.raises(IndexError):
        data[3]
    with pytest.raises(TypeError):
        data["p"]
    assert data.to_pandas().fillna("gap").to_dict("list") == {
        "id": list("pppqqr"),
        "position": [1, 2, 3, 1, 2, 1],
        "token": ["1", "2", "3", "2", "gap", "3"],
        "label": list("ABABAA"),
    }


@pytest.mark.parametrize("name", ["read", "Sequences", "Indices"])
def test_the_examples_run(name):
    shutil.copytree(SAMPLES, "samples")
    text = inspect.getdoc(getattr(hmmcli, name))
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, name, "", 0)
    )
    assert outcome.attempted and not outcome.failed
