import json
import tracemalloc
from dataclasses import fields, is_dataclass
from itertools import product
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import yaml
from conftest import SAMPLES, hmmcli, refused, write
from hypothesis import example, given
from hypothesis import strategies as st

from hmmcli import limits, load, make_model, save
from hmmcli.model import SECOND_ORDER, TRANSITIONS

BODY = "start: [1, 0]\ntransitions: [[0.5, 0.5], [0, 1]]\nemissions: [{x: 1}, {x: 0.5, y: 0.5}]\n"
MODELS = Path(__file__).parent / "models"
NAMES = st.lists(st.text(min_size=1), min_size=1, max_size=5, unique=True)


def loaded(text, notes=None):
    return load(write("m.yaml", text), (notes if notes is not None else []).append)


def plain(value):
    """Nested lists and maps, which compare by value."""
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value) if each.init}
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [*map(plain, value)] if isinstance(value, tuple) else value


def assert_same(one, other):
    assert plain(one) == plain(other)


def random_model(states, symbols, seed, with_end=False):
    rng = np.random.default_rng(seed)

    def rows(count, width):
        values = rng.random((count, width)) ** 40 * (rng.random((count, width)) < 0.8)
        values[:, 0] += 1e-5
        return values / values.sum(axis=1, keepdims=True)

    size, leaving = len(states), rows(len(states), len(states) + with_end)
    end = leaving[:, -1] if with_end else None
    return make_model(
        tuple(states),
        tuple(symbols),
        rows(1, size)[0],
        leaving[:, :size],
        rows(size, len(symbols)),
        end,
    )


@given(NAMES, NAMES, st.integers(0, 1000))
@example(["no", "on", "null", "010", "1.0"], ["~", "<<", "=", "1:30", "2027-01-02"], 1)
@example(["\x85", "😀", "a" * 2000, "\ufeff"], ["1e5", "-", "? ", "\\", '"', "é" * 600], 2)
def test_any_names_and_numbers_survive_yaml(states, symbols, seed):
    model = random_model(states, symbols, seed, with_end=seed % 2 == 1)
    save(model, "m.yaml")
    assert_same(model, load("m.yaml", print))
    other = yaml.safe_load(Path("m.yaml").read_text(encoding="utf-8"))
    assert (other["version"], other["states"], other["symbols"]) == (1, states, symbols)
    emissions = [[other["emissions"][state].get(s, 0) for s in symbols] for state in states]
    assert emissions == model.emissions.tolist()


@pytest.mark.parametrize("path", ["m.yaml", "m.yaml.gz", "m.npz"])
def test_a_large_dense_model_loads_back_bit_for_bit(path):
    model = random_model("abc", [f"w{n}" for n in range(12_000)], 0, with_end=True)
    save(model, path)
    assert_same(model, load(path, print))


def test_conversion_loses_nothing():
    hmmcli("train-supervised", SAMPLES / "words.txt", "--input-format", "segmented", "-o", "a.yaml")
    hmmcli("show", "a.yaml", "-o", "b.npz")
    hmmcli("show", "b.npz", "-o", "c.yaml")
    assert Path("a.yaml").read_bytes() == Path("c.yaml").read_bytes()
    with np.load("b.npz", allow_pickle=False) as arrays:
        assert arrays["emissions"].shape == (4, len(arrays["symbols"]))


def test_format_version_1_opens_whole():
    model = load(str(Path(__file__).parent / "models" / "version-1.yaml"), print)
    assert (model.states, model.symbols) == (("B", "no"), ("a", "010"))
    assert model.classes == ("any", "lower *ing", "like a", "uncased2 中*", "capital-hyphen")
    assert model.tables[TRANSITIONS].matrix().tolist() == [[0.5, 0.25, 0.25], [0, 0.9, 0.1]]
    assert model.emissions.tolist() == [
        [0.5, 0, 0.1, 0.2, 0.1, 0.1, 0],
        [0.25, 0.5, 0.24999, 0, 0, 0, 1e-5],
    ]
    assert (model.reads_characters, model.training) == (
        True,
        {"method": "supervised", "smoothing": "auto"},
    )


def test_format_version_2_opens_whole():
    model = load(MODELS / "version-2.yaml", pytest.fail)
    base, mark = model.channels
    assert (base.name, base.classes, mark.name, mark.symbols) == (
        "base",
        ("any",),
        "mark",
        ("0", "1"),
    )
    pairs = model.tables[SECOND_ORDER]
    (row,) = np.flatnonzero((pairs.cells.row_histories == 0) & (pairs.cells.row_states == 1))
    assert pairs.matrix()[row].tolist() == [0, 0, 0.5, 0.25, 0.25]
    assert [table.numbers.tolist() for table in base.tables[1:]] == [[0.6, 0.4], [1, 0]]
    assert (model.min_stay, model.tied, model.mixed_words) == ({"a": 2}, (("b", "c"),), ("0年",))
    assert model.fixed == (
        ("start",),
        ("transitions", "b"),
        ("channels", "mark", "emissions", "a", "1"),
    )
    assert model.columns == {"format": ("csv",), "token_column": ("base", "mark")}
    backing_off = load(MODELS / "version-2-wider.yaml", pytest.fail)
    assert backing_off.leaving([0, 1]).tolist() == [[0.6, 0.4], [1, 0]]
    for each, path in product([model, backing_off], ["m.yaml", "m.npz"]):
        save(each, path)
        assert_same(each, load(path, pytest.fail))


@pytest.mark.parametrize(
    ("name", "text", "likelihood"),
    [
        ("released-segmenter.npz", "我们明天去公园", -29.020951291976797),
        ("released-tagger.yaml", "They mended the zorbly ropes .", -24.300172049194515),
    ],
)
def test_models_written_by_release_0_1_score_as_it_scored_them(name, text, likelihood):
    (row,) = hmmcli("evaluate", MODELS / name, "-s", text).rows
    assert float(row["log_likelihood"]) == pytest.approx(likelihood, abs=1e-12)
    hmmcli("show", MODELS / name, "-o", "m.yaml")
    assert Path("m.yaml").read_text().startswith("version: 1\n")
    assert_same(load(MODELS / name), load("m.yaml"))


def test_one_long_name_does_not_swell_an_npz_file():
    model = random_model("ab", [*map(str, range(60_000)), "x" * 9000, "nul\0"], 0)
    save(model, "m.npz")
    assert sum(member.file_size for member in ZipFile("m.npz").infolist()) < 2e6
    assert_same(model, load("m.npz"))


def sparse_tagger(states, symbols):
    """Each state emits its own word, the last word, and now and then an unknown one."""
    names = [f"s{at}" for at in range(states)]
    document = {
        "states": names,
        "symbols": [f"w{at}" for at in range(symbols)],
        "start": {"s0": 1},
        "transitions": {name: {names[at - 1]: 1} for at, name in enumerate(names)},
        "emissions": {
            name: {f"w{at}": 0.5, f"w{symbols - 1}": 0.25} for at, name in enumerate(names)
        },
        "unknown": {"any": dict.fromkeys(names[1:], 0.25), "lower": {"s0": 0.25}},
    }
    return loaded(json.dumps(document))


@pytest.mark.parametrize(("outcomes", "version"), [(2**13, 1), (2**13 + 1, 3)])
def test_only_large_sparse_emissions_are_listed_in_npz(outcomes, version):
    model = sparse_tagger(2**9, outcomes - 2)
    save(model, "m.npz")
    with np.load("m.npz") as arrays:
        assert arrays["version"] == version
        assert arrays["transitions"].shape == (2**9, 2**9)
        assert ("emissions_at" in arrays) == ("unknown_at" in arrays) == (version == 3)
    assert_same(model, load("m.npz", pytest.fail))
    save(model, "m.yaml")
    assert Path("m.yaml").read_text().startswith("version: 1\n")


def test_listed_entries_in_npz_may_come_in_any_order():
    names = {"states": ["a", "b"], "symbols": ["x", "y", "z"], "classes": ["any", "lower"]}
    emissions = {"emissions": [0.9, 0.25, 0.5], "emissions_at": [[1, 0, 0], [0, 2, 1]]}
    unknown = {"unknown": [0.25, 0.1], "unknown_at": [[1, 0], [0, 1]]}
    np.savez("m.npz", start=[1, 0], transitions=np.eye(2), **names, **emissions, **unknown)
    assert load("m.npz").emissions.tolist() == [[0, 0.5, 0.25, 0, 0.25], [0.9, 0, 0, 0.1, 0]]


@pytest.mark.parametrize("path", ["saved.yaml", "saved.npz"])
def test_listed_emissions_are_never_held_in_full(path, monkeypatch):
    states, symbols = 300, 30_000
    monkeypatch.setattr(limits, "MODEL_NUMBERS", states * symbols // 2)
    model = sparse_tagger(states, symbols)
    hmmcli("show", SAMPLES / "casino.yaml", "--format", "table")  # so that imports do not count
    tracemalloc.start()
    try:
        save(model, path)
        hmmcli("show", path, "--format", "table", "-o", "shown.txt")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < states * symbols * 8 / 2
    assert "w299 0.5" in Path("shown.txt").read_text()
    assert_same(model, load(path, pytest.fail))


def test_emissions_that_are_held_in_full_are_limited(monkeypatch):
    monkeypatch.setattr(limits, "MODEL_NUMBERS", 3)
    assert "limit of 3 probabilities" in refused("show", write("m.yaml", BODY))


def test_short_forms():
    model = loaded(
        "pi: {b: 1}\nA: {a: {a: 1/3, b: 2/3}, b: {b: .5, a: 5e-1}}\nB: {b: {no: 1}, a: {010: 1}}"
    )
    assert (model.states, model.symbols) == (("a", "b"), ("no", "010"))
    assert model.transitions.tolist() == [[1 / 3, 2 / 3], [0.5, 0.5]]
    assert model.emissions.tolist() == [[0, 1], [1, 0]]
    assert loaded(BODY).states == ("1", "2")
    assert loaded(BODY.replace("[1, 0]", "{2: 1}")).start.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("row", "rescaled"), [("0.5, 0.5000000001", False), (".66, .33", True), (".5, .51", True)]
)
def test_nearly_right_rows(row, rescaled):
    notes = []
    start = loaded(BODY.replace("1, 0]\n", f"{row}]\n", 1), notes).start
    assert len(notes) == rescaled
    assert (start.tolist() != [float(number) for number in row.split(",")]) == rescaled
    assert start.sum() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "empty"),
        ("x y x", "not a model"),
        ("version: 4\nnovelty: 1\n" + BODY, "newer"),
        (BODY.replace("start: [1, 0]\n", ""), "no start"),
        (BODY + "pi: [1, 0]", "twice"),
        (BODY.replace("[1, 0]", "[0.5, 0.48]"), ":1: the start probabilities sum to 0.98"),
        (BODY.replace("[1, 0]", "[1.5, -0.5]"), "negative"),
        (BODY.replace("[1, 0]", "[nan, 1]"), "'nan' is not a probability"),
        (BODY.replace("[1, 0]", "[1_0, 1]"), "'1_0' is not a probability"),
        (BODY.replace("[1, 0]", "[1/0, 1]"), "'1/0' is not a probability"),
        (BODY.replace("[1, 0]", "[1e-999, 1]"), "too small"),
        (BODY.replace("[1, 0]", "[0,5, 0,5]"), "decimal comma"),
        (BODY.replace("x: 0.5, y: 0.5", "x: 0,4, y: 0,6"), "decimal comma"),
        (BODY.replace("{x: 1}", "{x:1}"), "space after"),
        (BODY.replace("[0, 1]]", "[0, 1]"), ":2: not valid YAML"),
        (BODY.replace("[[0.5, 0.5], [0, 1]]", "[[0.5, 0], [0.5, 1]]"), "transpose"),
        ("pi: {H: 1, L: 0}\nA: [[1, 0], [0, 1]]\nB: {L: {b: 1}, H: {a: 1}}", "different orders"),
        (BODY + "end: [0.1, 0]", "transitions and end of state '1' sum to 1.1"),
        (BODY + "symbols: [x, y, x]", "'x' twice"),
        (BODY + "symbols: [x, yy]", "Did you mean 'yy'"),
        (BODY + "unknown: {lower: [0, 0]}", "`any`"),
        ((MODELS.parent / "inputs/silent-begin.yaml").read_text(), "belongs in `start`"),
        (BODY + "fixed: [[start], [emissions, 1, z]]", ":4: 'z' is not a symbol"),
        (BODY + "fixed: [start]", "should be a list"),
        (BODY + "tied:\n- [1, 2]", ":5: the emissions of '2' differ"),
        (BODY + "tied: [[1, 3]]", "not a state"),
        (BODY + "min_stay: {1: 0}", "a stay cannot be"),
        (BODY + "min_stay: {1: 2.5}", "a stay cannot be"),
        (BODY + f"min_stay: {{1: {limits.MINIMUM_STAYS + 1}}}", "limit"),
        (
            BODY + "after:\n  x:\n    1: [0.5, 0.5]\n    2: [0.5, 0.2]",
            ":7: the emissions after a context",
        ),
        (BODY + "after: {z: {1: [1, 0]}}", "not a symbol"),
        (BODY + "second_order: {1: {2: [{1: 0.5}, 0.6]}}", ":4: the second-order transitions"),
        (
            BODY.replace("[0, 1]]", "[0, 0.5]]")
            + "end: [0, 0.5]\nsecond_order: {}\nsecond_order_end: {1: {2: 0.5}}",
            ":5: the second-order transitions and end of state '2' sum to 1.5",
        ),
        (BODY + "wider: [0.5, 0.4]", ":4: wider sums to 0.9"),
        (BODY + "wider: [0.5, 0.5]\nmin_stay: {1: 2}", ":2: min_stay and second_order need"),
        (BODY + "channels: {a: {emissions: [{x: 1}, {x: 1}]}}", "Move it into a channel"),
        (BODY + "---\n" + BODY, "second YAML document"),
        ("start: &a [*a]", "alias"),
        ("start: " + "[" * 50 + "]" * 50, "nested more than"),
        ("start: " + "[" * 100_000, "nest"),
        (
            "".join(f"k{n}: &k{n} [{f'*k{n - 1}, ' * 9 if n else ''}1]\n" for n in range(12)),
            "aliases",
        ),
        (BODY + f"states: {list(range(limits.STATES + 1))}", "limit"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_models(text, told):
    message = refused("show", write("m.yaml", text))
    assert message.startswith("m.yaml") and told in message, message


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"start": [np.nan, 1]}, "not a number"),
        ({"start": [1.0]}, "shape"),
        ({"transitons": [1.0]}, "Did you mean"),
        ({"states": np.array([{}, {}], object)}, "pickle"),
        ({"version": 9}, "newer"),
        ({"emissions": [1, 1], "emissions_at": [[0, 0], [0, 0]]}, "repeats a place"),
        ({"emissions": [1, 1], "emissions_at": [[0, 1], [0, 1]]}, "out of range"),
        ({"emissions": [1], "emissions_at": [[0], [0]]}, "of state 'b' sum to 0"),
        ({"after": [1], "after_at": [[0], [0], [0]]}, "after is malformed"),
    ],
)
def test_bad_npz_models(change, told):
    arrays = {"states": ["a", "b"], "symbols": ["x"], "start": [1, 0], "emissions": [[1], [1]]}
    np.savez("m.npz", **arrays | {"transitions": np.eye(2)} | change)
    assert told in refused("show", "m.npz")
