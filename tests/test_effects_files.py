"""Effects in model files, and in changed copies of a model."""

import dataclasses
import pickle
import re

import numpy as np
import pytest
import yaml
from conftest import ROOT

import hmmcli
from hmmcli.model.effects import Covariate, Effects

TYPED = """\
states: [well, ill]
start: {well: 0.8, ill: 0.2}
transitions:
  well: {well: 0.9, ill: 0.1}
  ill: {well: 0.3, ill: 0.7}
effects:
  transitions:
    age:
      reference: 60
      slope:
        well: {ill: 0.05}
        ill: {well: -0.02}
  start:
    sex:
      reference: female
      categories:
        male: {ill: -0.4}
emissions:
  well: {good: 0.9, poor: 0.1}
  ill: {good: 0.2, poor: 0.8}
"""


def loaded(tmp_path, text=TYPED):
    (tmp_path / "m.yaml").write_text(text, encoding="utf-8")
    return hmmcli.load(tmp_path / "m.yaml")


def test_a_typed_file_gives_its_effects(tmp_path):
    assert loaded(tmp_path).effects == Effects(
        (Covariate("start", "sex", "female", ("male",)), Covariate("transitions", "age", 60.0)),
        start=[[0, -0.4]],
        transitions=[[[0, 0.05], [-0.02, 0]]],
    )


def test_the_docs_show_this_model(tmp_path):
    page = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    (documented,) = (block for block in blocks if "effects:" in block)
    assert loaded(tmp_path, documented) == loaded(tmp_path)


@pytest.mark.parametrize("name", ["saved.yaml", "saved.npz"])
@pytest.mark.parametrize("parts", [["start"], ["transitions"], ["start", "transitions"]])
def test_effects_load_back_bit_for_bit(tmp_path, name, parts):
    columns = [
        ("no", "1", ("010", "a: b", "x" * 300)),
        ("年齢", -1e-7 / 3, ()),
        ("reference", 1e22, ()),
    ]
    covariates = tuple(Covariate(part, *column) for part in parts for column in columns)
    zeros = Effects.of_zero(covariates, 2)
    random = np.random.default_rng(0)
    start, transitions = (
        random.normal(size=each.shape) * 10.0 ** random.integers(-30, 30, each.shape)
        for each in (zeros.start, zeros.transitions)
    )
    start[:1] = transitions[:1] = -0.0
    plain = loaded(tmp_path)
    effects = Effects(covariates, start * [0, 1], transitions * (1 - np.eye(2)))
    model = dataclasses.replace(plain, effects=effects)
    hmmcli.save(model, tmp_path / name)
    again = hmmcli.load(tmp_path / name)
    assert again == model == pickle.loads(pickle.dumps(again))
    assert again != plain
    assert again.effects.start.tobytes() == effects.start.tobytes()
    assert again.effects.transitions.tobytes() == effects.transitions.tobytes()
    if name.endswith(".yaml"):
        document = yaml.safe_load((tmp_path / name).read_text(encoding="utf-8"))
        assert document["version"] == 3
        assert document["effects"][parts[0]]["no"]["reference"] == "1"
        assert document["effects"][parts[0]]["reference"]["reference"] == 1e22


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("0.05", "nan", 11, "finite number"),
        ("0.05", "1e999", 11, "finite number"),
        ("60", "old", 9, "finite number"),
        ("{well: -0.02}", "{ill: -0.02}", 12, "measured against"),
        ("{ill: -0.4}", "{well: -0.4}", 17, "measured against"),
        ("{well: 0.3, ill: 0.7}", "{ill: 1}", 12, "though the probability is"),
        ("{ill: -0.4}", "{il: -0.4}", 17, "not a state"),
        ("  male:", "  female:", 14, "a category twice"),
        ("\n        male: {ill: -0.4}", " {}", 14, "no category but"),
        ("      reference: 60\n", "", 8, "has no reference"),
        ("slope", "slopes", 10, "unknown key"),
        ("  start:", "  emissions:", 13, "unknown key"),
        ("60\n", "60\n      categories: {}\n", 8, "either slope or categories"),
        ("emissions:", "min_stay: {ill: 2}\nemissions:", 14, "first-order"),
        ("emissions:", "excerpt: true\nemissions:", 6, "an excerpt"),
    ],
)
def test_a_fault_is_reported_with_its_line(tmp_path, old, new, line, message):
    with pytest.raises(hmmcli.UserError, match=message) as caught:
        loaded(tmp_path, TYPED.replace(old, new))
    assert caught.value.where.endswith(f"m.yaml:{line}")


@pytest.mark.parametrize(
    ("key", "array", "message"),
    [
        ("effects_start", [[0, np.inf]], "finite"),
        ("effects_start", [[0, 1, 2]], "shape"),
        ("effects_references", [np.nan], "finite"),
        ("effects_json", np.frombuffer(b'{"end": {}}', np.uint8), "only on start"),
    ],
)
def test_arrays_are_checked_too(tmp_path, key, array, message):
    hmmcli.save(loaded(tmp_path), tmp_path / "good.npz")
    with np.load(tmp_path / "good.npz") as good:
        np.savez(tmp_path / "bad.npz", **{**good, key: array})
    with pytest.raises(hmmcli.UserError, match=message):
        hmmcli.load(tmp_path / "bad.npz")


def test_replace_keeps_the_effects_that_still_apply(tmp_path):
    model = loaded(tmp_path)
    assert model.replace(states=["a", "b"], start=[0.5, 0.5]).effects == model.effects
    absorbing = model.replace(transitions=[[0.5, 0.5], [0, 1]])
    assert absorbing.effects.transitions.tolist() == [[[0, 0.05], [0, 0]]]
    assert model.replace(effects=None).effects is None
    with pytest.raises(hmmcli.UserError, match="first-order"):
        model.replace(min_stay={"ill": 3})
    with pytest.raises(hmmcli.UserError, match="effects cannot serve 1 state"):
        model.replace(states=["a"], start=[1], transitions=[[1]], emissions=[[0.5, 0.5]])
