"""What every result does in Python, and the notes that come with it."""

import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import general, inline, model_file
from conftest import hmmcli as command

import hmmcli

CASES = [
    ("evaluate", {}, []),
    ("evaluate", {"per_token": True}, ["--per-token"]),
    ("decode", {}, []),
    ("decode", {"posteriors": True}, ["--posteriors"]),
    ("decode", {"top": 2}, ["--top", 2]),
    ("predict", {}, []),
]


def with_an_impossible_sequence(name, keywords, flags):
    """The function's result, and the command's arguments."""
    emissions = [[0.9, 0.1, 0], [0.2, 0.8, 0]]
    path = model_file([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], emissions, symbols="xyz")
    result = getattr(hmmcli, name)(hmmcli.load(path), [list("xyy"), list("xz")], **keywords)
    return result, [name, path, *inline("x y y", "x z"), *flags]


@pytest.mark.parametrize("case", CASES)
def test_records_are_the_commands_json(case):
    result, arguments = with_an_impossible_sequence(*case)
    written = command(*arguments, "--format", "json", status=None).json["sequences"]
    assert json.loads(json.dumps(result.records(), allow_nan=False)) == written


@pytest.mark.parametrize("case", CASES)
def test_the_frame_is_the_commands_table(case):
    result, arguments = with_an_impossible_sequence(*case)
    written = command(*arguments, "--format", "tsv", status=None).out
    frames = [io.StringIO(written)]
    frame = result.to_pandas()
    if "states" in frame:
        frame["states"] = frame["states"].str.join(" ")
    frames.append(io.StringIO(frame.to_csv(sep="\t", index=False)))
    pd.testing.assert_frame_equal(
        *(pd.read_csv(text, sep="\t") for text in frames), check_dtype=False
    )


@pytest.mark.parametrize("kind", ["Evaluation", "Decoding", "Prediction", "Classification", "Fit"])
def test_every_result_is_at_home_in_a_notebook(kind):
    model = hmmcli.load(general())
    data = [list("xyyx")] * 50
    classes = dict.fromkeys(np.arange(2), model)
    result = {
        "Evaluation": lambda: hmmcli.evaluate(model, data),
        "Decoding": lambda: hmmcli.decode(model, data),
        "Prediction": lambda: hmmcli.predict(model, data),
        "Classification": lambda: hmmcli.classify(classes, data),
        "Fit": lambda: hmmcli.train_em(data, init=model, max_iter=30, tol=0),
    }[kind]()
    assert type(result) is getattr(hmmcli, kind)
    assert repr(result).startswith(f"<{kind}: ")
    assert len(repr(result)) < 80
    assert result._repr_html_().count("<tr>") == 22  # the header, 20 rows and the cut
    assert len(result.to_pandas()) > 30
    assert json.loads(json.dumps(result.records(), allow_nan=False))
    assert {"records", "to_pandas"} <= set(dir(result))
    assert not {"encoded", "tables", "iter_records", "_headline"} & set(dir(result))


def test_a_states_name_stays_text_and_takes_no_other_column():
    model = hmmcli.load(general(states=["id", "<b>"]))
    result = hmmcli.decode(model, [list("xy")], posteriors=True)
    assert list(result.to_pandas()) == ["id", "position", "token", "state", "id", "<b>"]
    assert "<b>" not in result._repr_html_()


def test_without_pandas_the_error_says_so(monkeypatch):
    result = hmmcli.evaluate(hmmcli.load(general()), [["x"]])
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(hmmcli.UserError, match="needs pandas"):
        result.to_pandas()


def test_the_package_imports_little_and_keeps_what_it_imports():
    script = "import sys, hmmcli; assert 'numpy' not in sys.modules; hmmcli.decode"
    subprocess.run([sys.executable, "-c", f"{script}; vars(hmmcli)['decode']"], check=True)
    assert set(dir(hmmcli)) == {*hmmcli.__all__, "__version__"}


@pytest.mark.parametrize("max_iter", [0, 1, 3])
def test_occupancy_is_that_of_the_final_model(max_iter):
    tokens = np.random.default_rng(0).integers(2, size=50_000).astype(np.uint8)
    fit = hmmcli.train_em([tokens], init=hmmcli.load(general()), max_iter=max_iter)
    expected = hmmcli.posteriors(fit.model, [tokens])[0].sum(axis=0)
    tokens[:] = 0  # the caller's array may be put to another use
    pickled = pickle.dumps(fit)
    assert len(pickled) < 10_000
    assert pickle.loads(pickled).occupancy == pytest.approx(expected)
    assert fit.occupancy == pytest.approx(expected)


def test_ems_notes_are_warnings():
    path = model_file([1, 0], [[1, 0], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
    with pytest.warns(hmmcli.Note) as notes:
        hmmcli.train_em([list("xy")], init=hmmcli.load(path), max_iter=1)
    assert any("no data went to the states 'B'" in str(note.message) for note in notes)
    shown = command("train-em", "-s", "x y", "--init", path, "-o", "out.yaml").err
    assert shown.count("no data went") == 1


def test_an_unused_length_is_a_warning():
    model = hmmcli.make_model(["A"], ["x"], [1], [[0.5]], [[1]], end=[0.5])
    with pytest.warns(hmmcli.Note, match="length.* is not used"):
        hmmcli.sample(model, length=3)
    hmmcli.save(model, "ends.yaml")
    assert command("sample", "ends.yaml", "--length", 3).err.count("is not used") == 1


def test_a_path_of_probability_0_is_a_warning():
    transitions = [[1, 0, 0], [0, 0, 1], [0, 0, 1]]
    path = model_file([0.4, 0.3, 0.3], transitions, [[1]] * 3, states="ABC", symbols="x")
    with pytest.warns(hmmcli.Note, match="sequence 1, .* probability 0"):
        hmmcli.decode(hmmcli.load(path), [["x", "x"]], method="posterior")
    shown = command("decode", path, "-s", "x x", "--method", "posterior").err
    assert shown.count("probability 0") == 1
