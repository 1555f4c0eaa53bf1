"""Training with default options leaves a model able to do what it could before."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
import yaml
from conftest import SAMPLES, general, hmmcli, inline, model_file, refused, visible, write
from numpy.testing import assert_allclose
from pytest import approx
from rich_oracle import as_file, random_model, symbols_of
from test_knowledge import train

import hmmcli as api


def made_up_language(seed, sentences):
    """Tagged sentences in which words are Zipfian, ambiguous, and partly told by their endings."""
    rng, tags = np.random.default_rng(0), "ABCDEF"
    moves = rng.dirichlet(np.full(6, 0.5), 6)
    words = [
        [
            "".join(rng.choice(list("bdgklmnprst"), 5))
            + (tag if rng.random() < 0.4 else "x").lower()
            for _ in range(1500)
        ]
        for tag in tags
    ]
    for at in range(6):
        words[at][3::7] = words[at - 1][2::7][: len(words[at][3::7])]
    shares = 1 / np.arange(1, 1501) / (1 / np.arange(1, 1501)).sum()
    emissions = np.kron(np.eye(6), shares)
    truth = api.make_model(tags, range(9000), np.full(6, 1 / 6), moves, emissions)
    data, labels = api.sample(truth, count=sentences, length=15, seed=seed)
    spelt = [word for some in words for word in some]
    return [[spelt[int(token)] for token in tokens] for tokens in data], labels


def accuracy(model, data, labels):
    return np.mean(np.array(api.decode(model, data).paths) == np.array(labels))


@pytest.mark.parametrize("seed", range(60))
def test_what_could_be_scored_still_can(seed):
    rng = np.random.default_rng(seed)
    described = random_model(rng)
    model = api.load(write("m.yaml", yaml.safe_dump(as_file(described), sort_keys=False)))
    steps = list(product(*map(symbols_of, described["channels"])))
    every = [list(some) for length in (1, 2, 3) for some in product(steps, repeat=length)]
    could = np.isfinite(api.evaluate(model, every).log_likelihoods)
    data = [every[at] for at in rng.choice(np.flatnonzero(could), 2)]
    trained = api.train_em(data, init=model, max_iter=80, tol=0).model
    backs_off = "wider" in described or any(
        len(history) > 1
        for rows in (described["transitions"], *described["channels"].values())
        for history in rows
    )
    if not backs_off:  # the first update rules out what no path through the data uses
        once = api.train_em(data, init=model, max_iter=1).model
        could = np.isfinite(api.evaluate(once, every).log_likelihoods)
    assert np.array_equal(np.isfinite(api.evaluate(trained, every).log_likelihoods), could)


def test_the_rows_behind_a_context_learn_their_states_habits():
    model = train(SAMPLES / "genome.fa", "--init", SAMPLES / "cpg.yaml")[1]
    assert model.emissions.min() > 0.1
    assert model.emissions[0, 1:3].sum() > model.emissions[1, 1:3].sum() + 0.1


@pytest.mark.parametrize("richer", [{"context": 1}, {"context": 2}, {"order": 2}])
def test_a_resumed_search_ends_where_the_whole_one_does(richer):
    data = api.sample(api.load(SAMPLES / "cpg.yaml"), count=3, length=150)[0]
    options = {"states": 2, "restarts": 1, "accelerate": False, "tol": 0} | richer
    whole = api.train_em(data, max_iter=40, **options)
    begun = api.train_em(data, max_iter=10, **options).model
    resumed = api.train_em(data, init=begun, max_iter=30, tol=0)
    assert resumed.log_likelihood == approx(whole.log_likelihood, abs=1e-6)
    assert np.isfinite(
        api.evaluate(resumed.model, [[*"ACGT"], ["T"], ["C"], ["G"]]).log_likelihoods
    ).all()


def test_every_labelling_has_a_path_under_a_tagger():
    hmmcli("train-supervised", SAMPLES / "story.tagged", "-o", "m.yaml")
    model = api.load("m.yaml")
    assert model.emissions[model.states.index("VERB"), model.symbols.index("the")] == 0
    labellings = [list(pair) for pair in product(model.states, repeat=2)]
    data = [["the", "Zzz"]] * len(labellings)
    assert api.decode(model, data, labels=labellings).paths == labellings
    scores = api.evaluate(model, data, labels=labellings).log_likelihoods
    assert np.logaddexp.reduce(scores) == approx(api.evaluate(model, data[:1]).log_likelihoods[0])
    (row,) = hmmcli("decode", "m.yaml", "-s", "The/_ the/VERB ./_", "--use-labels").rows
    assert row["states"] == "DET VERB PUNCT"


def test_a_span_label_may_need_an_unlikely_state_of_its_neighbour():
    hmmcli("train-supervised", SAMPLES / "entities.conll", "-o", "m.yaml")
    model = api.load("m.yaml")
    inside = next(state for state in model.states if state.startswith("I-"))
    found = api.decode(model, [[".", "."]], labels=[["_", inside]]).paths
    assert found == [["B" + inside[1:], inside]]
    assert api.decode(model, [[".", "."]], labels=[["O", inside]]).paths == [None]


@pytest.mark.parametrize("seed", range(8))
def test_half_of_the_span_labels_are_enough(seed):
    rng = np.random.default_rng(seed)
    blocks = (SAMPLES / "entities.conll").read_text().strip().split("\n\n")
    rows = [[line.split() for line in block.split("\n")] for block in blocks]
    data = [[row[0] for row in some] for some in rows]
    labels = [[row[-1] if rng.random() < 0.5 else "_" for row in some] for some in rows]
    model = api.train_em(data, labels=labels).model
    assert None not in api.decode(model, data, labels=labels).paths


@pytest.mark.parametrize(
    ("text", "implied"),
    [("a/O b/_ c/I-X d/B-Y", {"B-X"}), ("a/O b/_ c/I-X d/_ e/B-Y f/E-Y", {"B-X", "E-X"})],
)
def test_part_of_a_span_implies_the_rest(text, implied):
    assert implied <= set(train("-s", text, "--use-labels")[1].states)


@pytest.mark.parametrize("richer", [{}, {"context": 1}, {"order": 2, "end": True}])
def test_labelled_data_can_be_added_to_a_tagger(richer):
    (data, labels), test = made_up_language(1, 1500), made_up_language(2, 300)
    first = api.train_supervised(data[:60], labels[:60], **richer)
    added = api.train_em(data[60:], labels=labels[60:], init=first).model
    api.save(added, "added.yaml")
    before = accuracy(first, *test)
    whole = accuracy(api.train_supervised(data, labels, **richer), *test)
    assert accuracy(api.load("added.yaml", pytest.fail), *test) > before + 0.8 * (whole - before)


def test_added_labels_may_bring_words_and_states():
    hmmcli("train-supervised", SAMPLES / "story.tagged", "-o", "m.yaml")
    write("more.tagged", "Oh/INTJ the/DET wug/VERB slept/VERB ./PUNCT\n" * 3)
    model = train("more.tagged", "--init", "m.yaml", "--use-labels")[1]
    assert model.states == (*api.load("m.yaml").states, "INTJ")
    assert api.decode(model, [["Oh", "wug"]]).paths == [["INTJ", "VERB"]]
    hmmcli("decode", "out.yaml", SAMPLES / "story-test.tagged", "--score", "--fail-under", 0.9)
    other = write("other.tagged", "a/X b/Y\n")
    assert "--state-column" in refused(
        "train-em", other, "--init=m.yaml", "--use-labels", "-oo.yaml"
    )


def test_labelled_text_can_be_added_to_a_segmenter():
    reading = "--input-format", "segmented"
    hmmcli("train-supervised", SAMPLES / "words.txt", *reading, "-o", "m.yaml")
    train(write("more.txt", "魑魅魍 魉 饕餮\n" * 5), *reading, "--init", "m.yaml", "--use-labels")
    assert (
        hmmcli("decode", "out.yaml", "-s", "魑魅魍魉饕餮", "--format", "words").out
        == "魑魅魍 魉 饕餮\n"
    )


@pytest.mark.parametrize("weight", [1, 1 / 1000, 1e6])
def test_raw_text_does_not_make_a_tagger_worse(weight):
    tagger, (raw, labels) = (
        api.train_supervised(*made_up_language(1, 200)),
        made_up_language(2, 1000),
    )
    updated = api.train_em(raw, init=tagger, weights=[weight] * len(raw)).model
    assert accuracy(updated, raw, labels) > accuracy(tagger, raw, labels) + 0.005


def test_a_given_model_takes_new_symbols():
    model = train("--init", general(), "--symbols", "z", "-s", "x z y z")[1]
    assert model.symbols == ("x", "y", "z") and model.emissions[:, 2].max() > 0.5
    model = train("--init", SAMPLES / "cpg.yaml", "--symbols", "M", "-s", "ACMMGT")[1]
    assert np.isfinite(api.evaluate(model, ["MACMGM"]).log_likelihoods[0])
    kept = general(fixed=[["emissions", "A", "x"]])
    assert train("--init", kept, "--symbols", "z", "-s", "x z y")[1].emissions[0, 0] == 0.9
    frozen = "--init", general(), "--freeze", "emissions", "--symbols", "z", "-s", "x z"
    assert "frozen" in refused("train-em", *frozen, "-o", "out.yaml")


def test_underflow_does_not_lower_the_count_of_parameters():
    data = inline(*["x " * 30 + "y " * 30] * 2)
    summary, model = train("--init", general(), *data, "--max-iter", 400, "--tol", 0)
    assert summary["free_parameters"] == 5 and model.emissions.min() < 1e-290
    scored = hmmcli("evaluate", "out.yaml", *data, "--format", "json").json["summary"]
    assert (scored["free_parameters"], scored["bic"]) == (5, approx(summary["bic"]))


def test_the_textbooks_own_zeros_are_exact():
    model = train("--init", visible("xyz"), *inline("x y x y"), "--max-iter", 3, "--tol", 0)[1]
    assert model.transitions[:2].tolist() == [[0, 1, 0], [1, 0, 0]]
    assert train("--init", general(), "-s", "x x")[1].emissions.tolist() == [[1, 0]] * 2


def test_draws_do_not_depend_on_how_the_data_is_cut_up():
    lines = ["x y y x " * length + "\n" for length in (3, 8, 1, 5)]
    files = [write(f"{at}.txt", line) for at, line in enumerate(lines)]

    def drawn(*data):
        rows = hmmcli("decode", general(), *data, "--sample", 3, "--seed", 3).rows
        return [row["states"] for row in rows]

    whole = drawn(write("all.txt", "".join(lines)))
    assert whole == drawn(*files) and len(set(whole[3:6])) == 3


def test_posteriors_with_long_stays_need_little_memory():
    size = 200
    states, flat = [f"s{at}" for at in range(size)], [1 / size] * size
    stays = dict.fromkeys(states, 400)
    model = api.load(model_file(flat, [flat] * size, [[0.5, 0.5]] * size, states, min_stay=stays))
    tracemalloc.start()
    (gamma,) = api.posteriors(model, [["x", "y", "x"]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(gamma, 1 / size)
    assert peak < 60e6  # a table of node × state takes 128 MB
