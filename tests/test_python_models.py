"""Models in a Python program: immutable, equal by value, changed by `replace`, and labelled."""

import copy
import dataclasses
import doctest
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from conftest import ENVIRONMENT, ROOT, SAMPLES, write

import hmmcli
from hmmcli import Model, Note, UserError, load, make_model, save
from hmmcli.model.tables import Cells, Table

MODELS = ROOT / "tests" / "models"
FILES = [*sorted(MODELS.iterdir()), SAMPLES / "cpg.yaml", SAMPLES / "skill.yaml"]
PLAIN = {
    "states": ["calm", "busy"],
    "symbols": ["a", "b"],
    "start": [0.9, 0.1],
    "transitions": [[0.8, 0.2], [0.1, 0.9]],
    "emissions": [[0.9, 0.1], [0.2, 0.8]],
}


def plain(**changes):
    return make_model(**PLAIN | changes)


def rich():
    return load(MODELS / "version-2.yaml")


def score(model, tokens):
    return hmmcli.evaluate(model, [list(tokens)]).log_likelihoods[0]


MAKERS = {
    "arrays": plain,
    "rich": rich,
    "wider": lambda: load(MODELS / "version-2-wider.yaml"),
    "npz": lambda: load(MODELS / "released-segmenter.npz"),
    "listed": lambda: make_model(range(300), range(300), np.eye(300)[0], np.eye(300), np.eye(300)),
    "replaced": lambda: plain().replace(start=[0.5, 0.5], min_stay={"calm": 2}, fixed=[["start"]]),
    "em": lambda: hmmcli.train_em([list("abbaab")], init=plain(), max_iter=200).model,
    "counted": lambda: hmmcli.train_supervised([["a", "b", "a"]], [["X", "Y", "X"]]),
}
COPIERS = {
    "itself": lambda model: model,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda model: pickle.loads(pickle.dumps(model)),
}


def assert_frozen(value):
    if isinstance(value, np.ndarray):
        with pytest.raises(ValueError, match="read-only"):
            value[...] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            value.setflags(write=True)
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            with pytest.raises(AttributeError):
                setattr(value, field.name, None)
            assert_frozen(getattr(value, field.name))
    elif isinstance(value, dict):
        for change in (value.clear, lambda: value.update(a=1), lambda: value.__setitem__("a", 1)):
            with pytest.raises(TypeError, match="replace"):
                change()
        assert_frozen(tuple(value.values()))
    elif isinstance(value, tuple):
        for item in value:
            assert_frozen(item)
    else:
        assert isinstance(value, str | int | None)


@pytest.mark.filterwarnings("ignore::hmmcli.Note")
@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("maker", MAKERS)
def test_nothing_in_a_model_or_its_copy_can_be_changed(maker, copier):
    original = MAKERS[maker]()
    model = COPIERS[copier](original)
    assert_frozen(model)
    assert_frozen((model.start, model.transitions, model.emissions, model.end))
    assert model == original
    assert hash(model) == hash(original)
    assert model.training == original.training


def test_a_model_does_not_share_the_callers_arrays():
    start = np.array([0.5, 0.5])
    models = plain(start=start), plain().replace(start=start)
    start[:] = 1, 0
    assert [model.start.tolist() for model in models] == [[0.5, 0.5]] * 2


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_model_equals_its_saved_and_its_unchanged_copies(path):
    model = load(path)
    for name in "m.yaml", "m.npz":
        save(model, name)
        assert load(name) == model
    assert model.replace() == model
    parts = {part: model.to_pandas(part) for part in ("start", "emissions")}
    assert model.replace(**parts, states=model.states, symbols=model.symbols) == model


@pytest.mark.parametrize(
    "change",
    [
        {"states": ["x", "y"]},
        {"symbols": ["b", "a"]},
        {"start": [0.5, 0.5]},
        {"transitions": [[1, 0], [0, 1]]},
        {"emissions": [[1, 0], [0, 1]]},
        {"transitions": [[0.5, 0], [0, 0.5]], "end": [0.5, 0.5]},
    ],
    ids=str,
)
def test_replace_gives_what_make_model_would(change):
    model = plain()
    assert model.replace(**change) == plain(**change)
    assert model.replace(**change) != model
    assert model == plain()


def test_equality_takes_in_settings_but_not_storage_or_the_training_record():
    model = plain()
    for change in {"min_stay": {"calm": 2}}, {"fixed": [["start"]]}, {"reads_characters": True}:
        assert model.replace(**change) != model
    assert dataclasses.replace(model, training={"seed": "1"}) == model
    assert model != "model"
    listed = Table.of_matrix(np.eye(300))
    assert not listed.cells.is_dense
    assert listed == Table(Cells.dense(listed.shape), np.eye(300).ravel())
    assert listed != Table.of_matrix(np.eye(300)[::-1])


def test_replace_keeps_the_context():
    text = (SAMPLES / "cpg.yaml").read_text().replace("[0.01, 0.99]", "[1, 0]")
    changed = load(SAMPLES / "cpg.yaml").replace(start=[1, 0])
    assert changed == load(write("edited.yaml", text))
    assert score(changed, "CG") == pytest.approx(np.log(0.35 * (0.999 * 0.30 + 0.001 * 0.05)))


def test_constraints_follow_new_names():
    model = rich().replace(states=["c", "a", "z"], symbols=["off", "on"], channel="mark")
    assert model.min_stay == {"c": 2}
    assert model.tied == (("a", "z"),)
    assert model.fixed[1:] == (("transitions", "a"), ("channels", "mark", "emissions", "c", "on"))
    assert model.replace(states="abc", symbols="01", channel="mark") == rich()


def test_a_fixed_symbol_of_two_channels_stays_fixed_in_both():
    model = rich().replace(symbols="xy", channel="mark", fixed=[["emissions", "a", "x"]])
    assert model.replace(symbols="pq").fixed == (
        ("channels", "base", "emissions", "a", "p"),
        ("channels", "mark", "emissions", "a", "x"),
    )


def test_replace_changes_one_channel():
    model = rich().replace(emissions=np.full((3, 2), 0.5), channel="mark")
    assert model.channels[0] == rich().channels[0]
    assert model.to_pandas("emissions", channel="mark").loc["b"].to_dict() == {"0": 0.5, "1": 0.5}


def test_a_full_matrix_takes_the_place_of_the_back_off_form():
    model = load(MODELS / "version-2-wider.yaml").replace(transitions=[[0, 1], [1, 0]])
    assert model == make_model("ab", "x", [1, 0], [[0, 1], [1, 0]], [[1], [1]])


def test_an_end_is_added_to_and_removed_from_a_second_order_model():
    text = "states: [a]\nsymbols: [x]\nstart: [1]\nemissions: [[1]]\n"
    text += "second_order: {a: {a: [{a: 0.5}, 0.5]}}\n"
    endless = load(write("endless.yaml", text + "transitions: [[1]]\n"))
    ending = endless.replace(transitions=[[0.6]], end=[0.4])
    assert score(ending, "xxx") == pytest.approx(np.log(0.6 * (0.5 + 0.5 * 0.6) * 0.5 * 0.4))
    assert ending.replace(transitions=[[1]], end=None) == endless


def test_another_number_of_names_comes_with_new_arrays():
    more = {"symbols": "abc", "emissions": np.full((2, 3), 1 / 3)}
    assert plain().replace(**more) == plain(**more)
    fewer = {"states": ["s"], "start": [1], "transitions": [[1]], "emissions": [[1, 0]]}
    assert plain().replace(**fewer) == plain(**fewer)


@pytest.mark.parametrize(
    ("maker", "change", "problem"),
    [
        (plain, {"start": [0.5, 0.2]}, "sum to 0.7"),
        (plain, {"start": [np.nan, 1]}, "not a number"),
        (plain, {"transitions": [1, 0]}, r"shape \(2, 2\)"),
        (plain, {"end": [0.5, 0.5]}, "sum to 1.5"),
        (plain, {"states": ["a", "a"]}, "twice"),
        (plain, {"states": 3}, "not a list"),
        (plain, {"states": {"a", "b"}}, "not a list"),
        (plain, {"states": "xyz"}, "start cannot serve 3 states"),
        (plain, {"symbols": "xyz"}, "emissions cannot serve"),
        (plain, {"min_stay": {"clam": 2}}, "not a state"),
        (plain, {"min_stay": {"calm": 2.5}}, "cannot be '2.5'"),
        (plain, {"min_stay": 2}, "not a map"),
        (plain, {"fixed": ["start"]}, "list of lists"),
        (plain, {"fixed": [["begin"]]}, "not a part"),
        (plain, {"tied": [["calm", "busy"]]}, "differ"),
        (plain, {"channel": "x"}, "no named channels"),
        (rich, {"channel": "x"}, "channel cannot be"),
        (rich, {"symbols": "xyz", "emissions": np.full((3, 4), 0.25)}, "after a context"),
        (rich, {"transitions": np.eye(3), "end": None}, "pairs of states"),
    ],
)
def test_replace_refuses_what_is_no_model(maker, change, problem):
    with pytest.raises(UserError, match=problem):
        maker().replace(**change)


@pytest.mark.parametrize("make", [plain, lambda **parts: plain().replace(**parts)])
class TestLabels:
    def test_are_followed(self, make):
        states = ["busy", "calm"]
        model = make(
            start=pd.Series({"busy": 0.1, "calm": 0.9}),
            transitions=pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], states, states),
            emissions=pd.DataFrame([[0.1, 0.9], [0.8, 0.2]], columns=["b", "a"]),
        )
        assert model == plain()

    def test_are_followed_in_rows_and_as_numbers(self, make):
        rows = [pd.Series({2: 0.1, 1: 0.9}), pd.Series({1: 0.2, 2: 0.8})]
        assert make(symbols=[1, 2], emissions=rows) == plain(symbols="12")

    @pytest.mark.parametrize(
        ("labels", "problem"),
        [(["calm", "idle"], "have 'idle'"), (["calm"] * 2, "twice"), (["calm"], "have 'busy'")],
    )
    def test_must_match(self, make, labels, problem):
        with pytest.raises(UserError, match=problem):
            make(start=pd.Series(1 / len(labels), labels))


def test_to_pandas_gives_labelled_copies():
    model = rich()
    assert model.to_pandas("end").to_dict() == {"a": 0.25, "b": 0, "c": 0.1}
    assert list(model.to_pandas("emissions")) == ["x", "y", "<unknown any>"]
    moves = model.to_pandas("transitions")
    assert moves.loc["c", "a"] == 0.9
    moves.loc["c", "a"] = 0
    assert model == rich()
    for part in "end", "emission":
        with pytest.raises(UserError):
            plain().to_pandas(part)


def test_pandas_is_optional(monkeypatch):
    script = f"import hmmcli, sys; hmmcli.make_model(**{PLAIN}).replace(start=[1, 0])._repr_html_()"
    script += "; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT).returncode == 0
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(UserError, match="needs pandas"):
        plain().to_pandas("start")


def test_threads_share_a_model_from_its_first_use():
    def answer(model, tokens):
        return score(model, tokens), hmmcli.decode(model, [list(tokens)]).paths

    model = load(SAMPLES / "cpg.yaml").replace(min_stay={"island": 3})
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACGT"), 30)) for _ in range(8)]
    expected = [answer(model, text) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            fresh = copy.deepcopy(model)
            assert list(pool.map(answer, [fresh] * len(texts), texts)) == expected


def test_a_notebook_shows_tables_in_which_names_stay_text():
    page = plain(states=["<b>", "busy"]).replace(min_stay={"<b>": 7})._repr_html_()
    assert "<b>" not in page
    assert "<td>&lt;b&gt;</td><td>0.8</td><td>0.2</td>" in page
    assert "&lt;b&gt;: 7" in page
    for path in FILES:
        assert len(load(path)._repr_html_()) < 50_000


def test_tab_completion_offers_no_internals():
    model = rich()
    assert {"replace", "to_pandas", "transitions"} <= set(dir(model))
    assert not {"with_tables", "state_tables", "tables"} & set(dir(model))
    for owner in model, model.channels[0]:
        assert all(hasattr(owner, name) for name in dir(owner))


def test_a_rescaled_row_is_a_note_at_the_callers_line():
    text = (SAMPLES / "boxes.yaml").read_text().replace("[0.2, 0.4, 0.4]", "[0.333, 0.333, 0.333]")
    with pytest.warns(Note, match="rescaled") as notes:
        assert load(write("m.yaml", text)).start == pytest.approx(1 / 3)
        plain().replace(start=[0.5, 0.499])
    assert [note.filename for note in notes] == [__file__] * 2


def test_save_refuses_swapped_arguments():
    with pytest.raises(UserError, match="not a model"):
        save("m.yaml", plain())


@pytest.mark.parametrize("owner", [Model, Model.replace, Model.to_pandas, make_model, load, save])
def test_the_example_in_a_docstring_runs(owner):
    shutil.copytree(SAMPLES, "samples", ignore=shutil.ignore_patterns("out"))
    example = doctest.DocTestParser().get_doctest(owner.__doc__, {}, owner.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
