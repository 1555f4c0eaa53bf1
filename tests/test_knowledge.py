"""Training that uses what the user knows: labels, fixed entries, ties and weights."""

from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES, general, hmmcli, inline, model_file, refused, write
from numpy.testing import assert_allclose
from oracle import Chain, all_paths
from pytest import approx

import hmmcli as api

START, MOVES = [0.5, 0.3, 0.2], [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0, 0.4, 0.6]]
EMISSIONS = [[0.7, 0.2, 0.1], [0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]
DATA = "x y z z", "z x", "y y x"


def train(*arguments):
    summary = hmmcli("train-em", *arguments, "-o", "out.yaml", "--format", "json").json["summary"]
    return summary, api.load("out.yaml")


def constrained():
    fixed = [["start"], ["transitions", "A", "B"], ["emissions", "B", "z"]]
    return model_file(START, MOVES, EMISSIONS, "ABC", "xyz", fixed=fixed, tied=[["A", "B"]])


def test_fixed_and_tied_entries_against_enumeration():
    chain = Chain(np.array(START), np.array(MOVES), np.transpose(EMISSIONS), np.ones(3))
    moved, emitted = np.zeros((2, 3, 3))
    for tokens in (["xyz".index(token) for token in text.split()] for text in DATA):
        table = all_paths(chain, tokens)
        for path, chance in table.items():
            np.add.at(moved, (path[:-1], path[1:]), chance / sum(table.values()))
            np.add.at(emitted, (path, tokens), chance / sum(table.values()))
    summary, model = train("--init", constrained(), *inline(*DATA), "--max-iter", 1)
    free, shared = moved[0, ::2], emitted[:2, :2].sum(axis=0)
    assert_allclose(model.transitions[0, ::2], 0.7 * free / free.sum())
    assert_allclose(model.transitions[1], moved[1] / moved[1].sum())
    assert_allclose(model.emissions[:2], [[*0.9 * shared / shared.sum(), 0.1]] * 2)
    assert summary["free_parameters"] == (1 + 2 + 1) + (1 + 2)


@pytest.mark.parametrize(
    "options", ["--accelerate", "--restarts 5", "--restarts 5 --pseudocount 1"]
)
def test_acceleration_and_restarts_keep_zeros_fixed_entries_and_ties(options):
    once, _ = train("--init", constrained(), *inline(*DATA), "--max-iter", 1)
    summary, model = train("--init", "m.yaml", *inline(*DATA), *options.split())
    assert (model.start.tolist(), model.transitions[0, 1], model.transitions[2, 0]) == (
        START,
        0.3,
        0,
    )
    assert (
        model.emissions[0].tolist() == model.emissions[1].tolist() and model.emissions[0, 2] == 0.1
    )
    assert "pseudocount" in options or summary["log_likelihood"] > once["log_likelihood"]


def test_restarts_get_a_given_model_out_of_a_trap():
    model_file([0.5, 0.5], [[0.5, 0.5]] * 2, [[0.5, 0.5]] * 2)
    stuck, freed = (
        train("--init", "m.yaml", "-s", "x y " * 20, "--restarts", n)[0] for n in (1, 4)
    )
    assert (stuck["log_likelihood"], freed["log_likelihood"]) == approx(
        (40 * np.log(0.5), 0), abs=1e-4
    )


@pytest.mark.parametrize(
    "options",
    ["--states 3", "--init m.yaml", "--init m.yaml --freeze start", "--states 2 --context 1"],
)
def test_training_and_evaluating_agree_on_aic_and_bic(options):
    general()
    data = write("a.csv", "n,t1,t2,t3\n2.5,x,x,x\n1,x,,x\n")
    trained, _ = train(data, "--weight-column", "n", *options.split())
    evaluated = hmmcli(
        "evaluate", "out.yaml", data, "--weight-column", "n", "--format", "json"
    ).json["summary"]
    for key in "tokens", "missing", "free_parameters", "aic", "bic":
        assert trained[key] == approx(evaluated[key]), key
    assert trained["tokens"] == 9.5


def test_weights_count_as_copies():
    write("a.csv", "n,t1,t2,t3\n3,x,y,y\n1,y,x,\n0,y,y,y\n")
    weighted = train("--init", general(), "a.csv", "--weight-column", "n", "--max-iter", 4)
    copied = train("--init", general(), *inline(*["x y y"] * 3, "y x"), "--max-iter", 4)
    assert weighted[0]["bic"] == approx(copied[0]["bic"])
    assert_allclose(weighted[1].emissions, copied[1].emissions)


def test_a_tagger_can_read_any_text_after_an_update():
    hmmcli("train-supervised", SAMPLES / "story.tagged", "-o", "m.yaml")
    _, model = train("--init", "m.yaml", "-s", "The keeper slept .")
    for key, table in api.load("m.yaml").tables.items():
        assert ((model.tables[key].numbers > table.numbers / 10) | (table.numbers == 0)).all()
    assert hmmcli(
        "decode", "out.yaml", SAMPLES / "story-test.tagged", "--score", "--fail-under", 0.9
    ).rows


def test_labels_fix_states_and_unused_ones_are_noted():
    labelled = "-s", "x/B y/_ y/A|B", "--use-labels"
    expected = (
        0.4 * 0.2 * (0.4 * 0.1 * (0.7 * 0.1 + 0.3 * 0.8) + 0.6 * 0.8 * (0.4 * 0.1 + 0.6 * 0.8))
    )
    assert float(hmmcli("evaluate", general(), *labelled).rows[0]["probability"]) == approx(
        expected
    )
    assert hmmcli("decode", general(), *labelled).rows[0]["states"] == "B B B"
    write("a.tagged", "x/A y/B\nx/A y/C\n")
    assert "a.tagged:2: the label 'C' is not a state" in refused(
        "decode", general(), "a.tagged", "--use-labels"
    )
    assert "were not used" in hmmcli("train-em", "a.tagged", "--states", 2, "-o", "out.yaml").err
    assert train("a.tagged", "--states", 4, "--use-labels")[1].states == ("A", "B", "C", "1")


def test_raw_text_teaches_a_tagger_new_words():
    write(
        "few.tagged",
        "the/D dog/N runs/V\nthe/D cat/N sits/V\na/D bird/N sings/V\nfish/N swim/V\nthe/D cow/N\n",
    )
    write("raw.txt", "the dog blick\nthe cat blick\nthe wug sits\na wug runs\n" * 5)
    hmmcli("train-supervised", "few.tagged", "-o", "m.yaml")
    _, model = train("few.tagged", "raw.txt", "--use-labels")
    alone = [["the", "blick"], ["wug"]]
    before, after = (api.posteriors(each, alone) for each in (api.load("m.yaml"), model))
    assert model.states == ("D", "N", "V") and {"blick", "wug"} < set(model.symbols)
    assert after[0][1, 2] > 2 * before[0][1, 2] and after[1][0, 1] > before[1][0, 1]
    assert api.decode(model, [["the", "unheard", "runs"]]).paths == [["D", "N", "V"]]


def test_partly_labelled_data_over_a_closed_alphabet_is_learnt_from_in_full():
    truth = api.load(SAMPLES / "casino.yaml")
    data, paths = api.sample(truth, count=100, length=300)
    labels = [path if at < 1 else [None] * 300 for at, path in enumerate(paths)]
    model = api.train_em(data, labels=labels).model
    assert_allclose(model.emissions, truth.emissions, atol=0.02)


def test_the_trace_shows_each_count_over_its_total():
    half = [0.5, 0.5]
    model_file(half, [half] * 2, [[1, 0], [0, 1]])
    shown = hmmcli(
        "train-em",
        "--init",
        "m.yaml",
        *inline("x x y", "y x"),
        "--trace",
        "--max-iter",
        1,
        "-o",
        "out.yaml",
    ).out
    first, _, pooled, new = (
        [" ".join(line.split()) for line in part.splitlines()]
        for part in shown.replace("New prob", "Expected counts").split("Expected counts")[1:]
    )
    assert {"start 1 / 1 0 / 1", "A 1 / 2 1 / 2", "B 0 / 1 1 / 1"} <= set(first)
    assert {"start 1 / 2 1 / 2", "B 1 / 1 0 / 1", "A 3 / 3 0 / 3"} <= set(pooled)
    assert {"start 0.5 0.5", "B 1 0"} <= set(new) and Path("out.yaml").exists()


def test_states_are_shown_with_their_likeliest_symbols():
    model = model_file(
        [0.5, 0.5], [[0.5, 0.5]] * 2, [[0.61, 0.39], [0.9, 0.1]], symbols=["red", "white"]
    )
    assert "red 0.61  white 0.39" in hmmcli("show", model).out


def test_a_minimum_stay_lengthens_the_expected_one():
    states = hmmcli("show", general(min_stay={"A": 5}), "--format", "json").json["states"]
    stays = [4 + 1 / 0.3, 1 / 0.4]
    assert [[s["stay"], s["share"]] for s in states] == [
        approx([stay, stay / sum(stays)]) for stay in stays
    ]


def test_labelled_and_raw_lines_may_share_a_file():
    few, raw = (SAMPLES / "story.tagged").read_text(), "The/_ zither/_ glowed/_ ./_\n" * 3
    apart = train(write("a.tagged", few), write("b.tagged", raw), "--use-labels")[1]
    together = train(write("c.tagged", few + raw), "--use-labels")[1]
    assert together.symbols == apart.symbols
    assert_allclose(together.emissions, apart.emissions)


def test_a_closed_channel_gets_the_symbols_of_the_raw_file():
    few, raw = write("a.conll", "x p A\ny q B\n" * 20), write("b.conll", "x r\n")
    model = train(few, raw, "--use-labels", "--token-column=1", "--token-column=2")[1]
    assert model.channels[1].symbols == ("p", "q", "r")
    assert "--state-column 3" in refused("train-em", few, raw, "--use-labels", "-o", "out.yaml")


def test_a_fixed_entry_holds_in_a_row_that_backs_off():
    moves = {"A": [{"B": 0.2}, 0.8], "B": [{"A": 0.5}, 0.5]}
    more = {"wider": [0.5, 0.5], "after": {"x": {"A": [{"x": 0.5}, 0.5]}}}
    fixed = [["transitions", "A", "B"], ["emissions", "A", "y"]]
    given = model_file([1, 0], moves, [[0.9, 0.1], [0.2, 0.8]], fixed=fixed, **more)
    model = train("--init", given, "-s", "x x x x x x y")[1]
    assert model.leaving([0])[0, 1] == approx(0.6)
    found = api.evaluate(model, [["x", "y"]], labels=[["A", "A"]]).log_likelihoods
    assert np.exp(found) == approx([0.9 * 0.4 * 0.05])


def test_a_tiny_entry_beside_a_fixed_one_survives():
    given = model_file([1], [[1]], [[1, 1e-20]], "A", fixed=[["emissions", "A", "x"]], tied=[[]])
    assert train("--init", given, "-s", "x x y")[0]["log_likelihood"] == approx(np.log(1e-20))


def test_a_given_model_remembers_the_columns_of_its_latest_training():
    table = write("a.csv", "t1,t2,t3\nx,y,x\ny,y,x\n")
    train(table, "--columns", "t1:t2", "--states", 1)
    assert train(table, "--columns", "t1:t3", "--init", "out.yaml")[1].columns["columns"] == (
        "t1:t3",
    )


@pytest.mark.parametrize(("stay", "end"), [(4, 0), (4, 0.1), (20_000, 0)])
def test_the_long_run_counts_the_forced_steps(stay, end):
    moves = (np.array([[0.5, 0.5], [0.25, 0.75]]) * (1 - end)).tolist()
    more = {"min_stay": {"A": stay}} | ({"end": [end, end]} if end else {})
    given = model_file([1, 0], moves, [[0.9, 0.1], [0.2, 0.8]], **more)
    # A visit to A lasts so long, and leads to one to B with this probability.
    survives, leaves = (1 - end) ** (stay - 1), 1 - moves[0][0]
    in_a = sum((1 - end) ** step for step in range(stay - 1)) + survives / leaves
    in_b = survives * moves[0][1] / leaves / (1 - moves[1][1])
    share = hmmcli("show", given, "--format", "tsv").rows[0]["share"]
    assert float(share) == approx(in_a / (in_a + in_b))


def test_one_sentence_moves_a_tagger_little_and_leaves_its_label_column():
    hmmcli("train-supervised", SAMPLES / "entities.conll", "--state-column=2", "-o", "m.yaml")
    model = train(write("a.conll", "to\nto\nto\n"), "--token-column=1", "--init=m.yaml")[1]
    assert abs(model.transitions - api.load("m.yaml").transitions).max() < 0.1
    assert (model.columns["state_column"], model.columns["token_column"]) == (("2",), ("1",))
