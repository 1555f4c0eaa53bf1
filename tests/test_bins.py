"""Numbers as symbols. The referees are pandas, and models trained on symbols binned by hand."""

import pickle
import shlex
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import SAMPLES, general, hmmcli, model_file, refused, write
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from test_cluster import running_cluster

import hmmcli as api
from hmmcli.alphabets.bins import Bins, Distribution, equal_count_edges
from hmmcli.formats.spreadsheets import guarded

LATENCY = SAMPLES / "latency.csv", "--token-column", "seconds"
SECONDS = pd.read_csv(LATENCY[0])["seconds"].to_numpy()
NAMES = ("(-inf..-1)", "[-1..0.5)", "[0.5..inf)")


def trained(*arguments, output="out.yaml"):
    hmmcli("train-em", *arguments, "--states", 2, "--max-iter", 5, "--restarts", 1, "-o", output)
    return api.load(output)


def edges_of(model):
    return [channel.bin_edges for channel in model.channels]


def fitted(data, **options):
    return api.train_em(data, states=1, **options).model


def spelling_model(**more):
    """Its decoded states spell out the bins."""
    row = [1 / 3] * 3
    more = {"symbols": NAMES, "bin_edges": [-1, 0.5]} | more
    return model_file(row, [row] * 3, np.eye(3).tolist(), states="LMH", **more)


def decoded(*arguments):
    (row,) = hmmcli("decode", *arguments, "--format", "tsv").rows
    return row["states"].replace(" ", "")


def test_training_on_numbers_is_training_on_their_bins():
    edges = [0.2, 0.3, 0.8]
    by_hand = pd.cut(SECONDS, [-np.inf, *edges, np.inf], right=False, labels=list("abcd"))
    expected = trained(write("letters.txt", " ".join(by_hand)))
    model = trained(*LATENCY, "--bins", "0.2,0.3,0.8")
    assert model.symbols == ("(-inf..0.2)", "[0.2..0.3)", "[0.3..0.8)", "[0.8..inf)")
    assert_allclose(model.emissions, expected.emissions)
    score = api.evaluate(expected, [list(by_hand)]).log_likelihoods
    for data in [SECONDS], SECONDS[None], [SECONDS.astype(np.float32)], pd.read_csv(LATENCY[0]):
        assert_allclose(api.evaluate(model, data).log_likelihoods, score)


def test_equal_counts_split_as_pandas_does():
    numbers = np.random.default_rng(0).normal(size=1000)
    (edges,) = edges_of(fitted([numbers], bins=5))
    assert np.digitize(numbers, edges).tolist() == pd.qcut(numbers, 5, labels=False).tolist()


@pytest.mark.parametrize(
    "low, high, edge",
    [
        (0.412, 0.958, 0.7),
        (2, 3, 3),
        (-3, -2, -2),
        (-0.1, 7, 0),
        (97, 104.5, 100),
        (1.23, 1.27, 1.25),
    ],
)
def test_an_edge_has_the_fewest_digits(low, high, edge):
    assert edges_of(fitted([[low, high] * 3], bins=2)) == [(edge,)]


@given(st.sets(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=8))
def test_rounding_keeps_the_split_and_names_are_safe(numbers):
    numbers = np.array(sorted(numbers))
    bins = Bins.between(
        equal_count_edges(Distribution(numbers, np.ones(len(numbers))), len(numbers))
    )
    assert bins.holding(numbers).tolist() == list(range(len(numbers)))
    assert all(a != b for a, b in combinations(bins.names, 2))
    assert all(guarded(name) == name and set(name).isdisjoint(" ,;|/\t") for name in bins.names)


def test_weights_count_as_repeats():
    data = [[1, 2], [3, 4], [5, 6], [70, 80]]
    assert edges_of(fitted(data, weights=[1, 1, 6, 0], bins=2)) == [(6,)]


def test_ties_leave_fewer_bins_with_a_note():
    arguments = "train-em", "--bins", 4, "--states", 1, "-o", "m.yaml", "-s"
    assert "2 bins, not 4" in hmmcli(*arguments, "0 0 0 0.0 0 0 0 0 0 3").err
    assert "every number is 2" in refused(*arguments, "2 2.0 2")


@pytest.mark.parametrize(
    "name, text, options",
    [
        ("a.txt", "-1.01 -1 0.4999 .5 +2e3\n", []),
        ("a.txt", "(-inf..-1) [-1..0.5) 0 [0.5..inf) 1\n", []),
        ("a.csv", "t;x\n1;-1,01\n2;-1\n3;0,4999\n4;0,5\n5;2000\n", ["--token-column", "x"]),
        ("a.csv", "id,t1,t2,t3,t4,t5\na,-7,-1.0,0,0.5,9\n", ["--id-column", "id"]),
        (
            "a.jsonl",
            "".join(f'{{"x": {x}}}\n' for x in (-2, -1, 0, 0.5, 9)),
            ["--token-column", "x"],
        ),
    ],
)
def test_a_number_on_an_edge_falls_above_it_in_any_format(name, text, options):
    assert decoded(spelling_model(), write(name, text), *options) == "LMMHH"


def test_gaps_are_missing_and_move_no_edge():
    write("a.csv", "t,x\n1,1\n2,\n3,NA\n4,-999.0\n5,?\n6,-999\n7,3\n8,1\n9,3\n")
    options = "a.csv", "--token-column", "x", "--missing", -999, "--missing", "?"
    assert edges_of(trained(*options, "--bins", 2)) == [(2,)]
    assert (
        hmmcli("evaluate", "out.yaml", *options, "--format", "json").json["summary"]["missing"] == 5
    )


@pytest.mark.parametrize("text", ["high", "nan", "inf", "1e999", "1_0", '"0,5"', "1.2.3"])
def test_text_among_numbers_is_an_error_with_its_line(text):
    data = write("a.csv", f"t,x\n1,0.1\n2,{text}\n3,0.7\n"), "--token-column", "x"
    for command in (
        ("decode", spelling_model()),
        ("train-em", "--states", 1, "--bins", 2, "-o", "o.yaml"),
    ):
        message = refused(*command, *data)
        assert "a.csv:3" in message and "is not a number" in message


def test_a_point_between_semicolons_may_be_ambiguous():
    write("a.csv", "t;x\n1;0,5\n2;1.500\n")
    assert "thousands" in refused("decode", spelling_model(), "a.csv", "--token-column", "x")


@pytest.mark.parametrize("name", ["m.yaml", "m.npz"])
def test_edges_are_saved_compared_and_kept(name):
    edges = [-1e-5, 0.1 + 0.2, 1e22]
    steps = [[(0.1, "a"), (5, "b"), (0.2, "a")] * 2]
    for model in fitted([[0.1, 5] * 3], bins=edges), fitted(steps, bins={1: edges}):
        api.save(model, name)
        assert api.load(name) == model == pickle.loads(pickle.dumps(model))
        assert model.replace(symbols=list("abcd"), start=[1]).channels[0].bin_edges == tuple(edges)
        with pytest.raises(api.UserError, match="4 bins for 2 symbols"):
            model.replace(symbols=["a", "b"], emissions=[[0.5, 0.5]])
    api.save(model, "plain.yaml")
    saved = yaml.safe_load(Path("plain.yaml").read_text())
    assert (saved["version"], saved["channels"]["1"]["bin_edges"]) == (3, edges)
    assert api.load(spelling_model()) != api.load(spelling_model(bin_edges=[-1, 0.6]))


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"bin_edges": [1, 1]}, "rising"),
        ({"bin_edges": []}, "rising"),
        ({"bin_edges": [0, "x"]}, "rising"),
        ({"bin_edges": [0]}, "2 bins for 3 symbols"),
        ({"symbols": ["a", "1", "b"]}, "read as a number"),
    ],
)
def test_bad_bins_in_a_file(keys, message):
    assert message in refused("show", spelling_model(**keys))


def test_samples_are_read_back():
    model = spelling_model()
    hmmcli("sample", model, "--length", 40, "-o", "drawn.txt")
    tokens = Path("drawn.txt").read_text().split()
    assert decoded(model, "drawn.txt") == "".join("LMH"[NAMES.index(token)] for token in tokens)


def test_supervised_channels():
    rows = ["1,a,10,L", "2,a,20,L", "3,b,30,H", "4,b,40,H"]
    write("a.csv", "\n".join(["x,kind,y,state", *rows]))
    columns = [word for name in ("x", "kind", "y") for word in ("--token-column", name)]
    command = "train-supervised", "a.csv", *columns, "--state-column", "state", "-o", "m.yaml"
    hmmcli(*command, "--bins", "x=2", "--bins", "y=15,100")
    model = api.load("m.yaml")
    assert edges_of(model) == [(3,), (), (15, 100)]
    assert api.decode(model, [[(-5, "a", 1.5), (9.9, "b", 500)]]).paths == [["L", "H"]]
    assert "no channel 'z'" in refused(*command, "--bins", "z=2")
    assert "twice" in refused(*command, "--bins", "x=2", "--bins", "x=3")
    counted = api.train_supervised([[1, 2, 3, 4.5]], ["LLLH"], bins=[2, 9], smoothing="none")
    assert_allclose(counted.emissions, [[0, 1, 0], [1 / 3, 2 / 3, 0]])
    assert edges_of(api.train_em([[1, 2, 3, 4]], labels=["L__H"], bins=2).model) == [(3,)]


@pytest.mark.parametrize("bins", ["1", "0", "", "2,1", "1,1", "a", "1,nan", "10001", "9" * 5000])
def test_bad_requests(bins):
    assert "bins" in refused("train-em", *LATENCY, "--states", 2, "--bins", bins, "-o", "m.yaml")


@pytest.mark.parametrize("bins", [True, 2.5, "4", [], [2, 1], [[1, 2]], [np.nan], [None]])
def test_bad_keywords(bins):
    with pytest.raises(api.UserError, match="does not suit bins="):
        fitted([SECONDS], bins=bins)


def test_init_keeps_its_edges():
    update = "train-em", *LATENCY, "-o", "new.yaml", "--init"
    for agreeing in [], ["--bins", 3], ["--bins", "seconds=-1,0.5"]:
        hmmcli(*update, spelling_model(), *agreeing)
        assert edges_of(api.load("new.yaml")) == [(-1, 0.5)]
    for clash in ["--bins", 4], ["--bins", "-1,0.6"], ["--symbols", "z"]:
        assert f"Leave out {clash[0]}" in refused(*update, spelling_model(), *clash)
    assert "has no bins" in refused(*update, general(), "--bins", 2)


def test_a_checkpoint_resumes_with_its_edges():
    data = write("a.txt", "0 0 0 0 0 0 0 1 2 " * 9)  # whose ties leave fewer bins
    options = "--states", 2, "--bins", 5, "--max-iter", 1, "--tol", 0, "--require-convergence"
    advice = hmmcli("train-em", data, *options, "-o", "m.yaml", status=1).err
    command = shlex.split(advice[advice.index("hmmcli train-em") :])[1:]
    command.remove("--require-convergence")
    hmmcli(*command)
    assert edges_of(api.load("m.yaml")) == [(1,)]


def test_held_out_numbers_use_the_training_edges():
    fit = api.train_em([SECONDS[:100]], held_out=[SECONDS[100:] * 2], states=1, bins=2)
    assert edges_of(fit.model) == edges_of(fitted([SECONDS[:100]], bins=2))
    assert_allclose(fit.held_out, 140 * np.log(0.5))


def test_classify_needs_the_same_edges():
    slow = fitted([SECONDS * 4], bins=[0.5])
    fast = fitted([SECONDS / 2], bins=[0.5])
    assert api.classify({"slow": slow, "fast": fast}, [[3.0], [0.1]]).classes == ["slow", "fast"]
    with pytest.raises(api.UserError, match="different bins"):
        api.classify({"slow": slow, "fast": fitted([SECONDS], bins=[0.6])}, [[3.0]])


def test_arrays_of_integers():
    numbers = np.array([[-40, -40, 1, 1]])
    model = fitted(numbers, bins=[-50, 0])
    assert_allclose(model.emissions, [[0, 0.5, 0.5]])
    with pytest.raises(api.UserError, match="could hold measurements"):
        api.evaluate(model, numbers)
    assert_allclose(api.evaluate(model, api.Indices([1, 2])).log_likelihoods, [np.log(0.25)])


def test_a_cluster_pools_its_files_for_the_edges(tmp_path):
    parts = enumerate(np.split(np.sort(SECONDS), 3))
    files = [write(f"{at}.txt", " ".join(map(str, part))) for at, part in parts]
    here = trained(*files, "--bins", 4)
    with running_cluster(tmp_path) as (address, _):
        there = trained(*files, "--bins", 4, "--scheduler", address)
    assert edges_of(there) == edges_of(here) == edges_of(fitted([SECONDS], bins=4))
    assert_allclose(there.emissions, here.emissions)


def test_numbers_that_never_recur_are_fit_for_either_trainer():
    path = Path(__file__).parent / "inputs" / "measurements.csv"
    seconds = pd.read_csv(path)["seconds"].to_numpy()
    model = trained(path, "--token-column", "seconds", "--bins", 4)
    assert np.bincount(np.digitize(seconds, *edges_of(model))).tolist() == [2, 2, 2, 2]
    assert edges_of(api.train_supervised([seconds], ["AABBAABB"], bins=4)) == edges_of(model)
    assert edges_of(api.train_em([seconds], init=model).model) == edges_of(model)
