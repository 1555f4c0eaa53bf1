"""check-fit, against a list of every path and every sequence."""

from collections import Counter
from itertools import pairwise, product

import effects_oracle as with_effects
import numpy as np
import pytest
import yaml
from conftest import SAMPLES, general, inline, model_file, refused, visible, write
from conftest import hmmcli as command
from pytest import approx
from rich_oracle import all_paths, as_file, random_model, symbols_of

import hmmcli

COLUMNS = ["check", "channel", "given", "symbol", "observed", "expected"]


def add_counts(counts, channel, tokens, weight):
    for position, token in enumerate(tokens, 1):
        if token:
            counts["position", channel, str(position), token] += weight
    for before, token in pairwise(tokens):
        if before and token:
            counts["pair", channel, before, token] += weight


def share(counts, key):
    total = sum(count for other, count in counts.items() if other[:3] == key[:3])
    return counts[key] / total if total else None


def assert_shares(records, observed, expected):
    found = {tuple(row[name] for name in COLUMNS[:4]): row for row in records}
    assert {key[:3] for key in found} == {key[:3] for key in +observed}
    for key, row in found.items():
        assert row["observed"] == approx(share(observed, key), abs=1e-12), key
        assert row["expected"] == approx(share(expected, key), abs=1e-12), key


def enumerated(described, at, tokens):
    """The chance of every way to fill in the observed places of one channel, given the length."""
    names = list(described["channels"])
    chances = {}
    for filled in product(*[symbols_of(names[at]) if token else [None] for token in tokens]):
        steps = [[token if name == names[at] else None for name in names] for token in filled]
        chances[filled] = sum(all_paths(described, steps).values())
    return {filled: chance / sum(chances.values()) for filled, chance in chances.items()}


@pytest.mark.parametrize("gaps", [0, 0.25])
@pytest.mark.parametrize("feature", ["wider", "second_order", "min_stay", "end"])
@pytest.mark.parametrize("seed", range(6))
def test_shares_are_those_of_enumeration(seed, feature, gaps):
    """With channels, a second order, stays, ends, back-off, weights and several lengths."""
    rng = np.random.default_rng(seed)
    described = random_model(rng)
    while feature not in as_file(described):
        described = random_model(rng)
    for name, rows in described["channels"].items():
        described["channels"][name] = {key: row for key, row in rows.items() if len(key) == 1}
    names = list(described["channels"])
    model = hmmcli.load(write("m.yaml", yaml.safe_dump(as_file(described), sort_keys=False)))

    def token(name):
        return None if rng.random() < gaps else str(rng.choice(symbols_of(name)))

    blank = [None] * len(names)
    lengths = [n for n in (4, 1, 3, 2, 4) if any(all_paths(described, [blank] * n).values())]
    data = [[tuple(map(token, names)) for _ in range(length)] for length in lengths]
    weights = [0.5, 2, 1, 0, 3.25][: len(data)]
    observed, expected = Counter(), Counter()
    for (steps, weight), (at, name) in product(zip(data, weights, strict=True), enumerate(names)):
        tokens = [step[at] for step in steps]
        add_counts(observed, name, tokens, weight)
        for filled, chance in enumerated(described, at, tokens).items():
            add_counts(expected, name, filled, weight * chance)
    assert_shares(hmmcli.check_fit(model, data, weights=weights).records(), observed, expected)


@pytest.mark.parametrize("has_end", [False, True])
def test_shares_follow_each_persons_covariates(has_end):
    rng = np.random.default_rng(3)
    model = with_effects.random_model(rng, states=3, symbols=2, has_end=has_end)
    people = [each for n in (4, 2, 3) for each in with_effects.draw_people(model, rng, 2, waves=n)]
    hmmcli.save(model, "m.yaml")
    table = write("people.csv", with_effects.as_csv(model, people))
    observed, expected = Counter(), Counter()

    def with_gaps(tokens):
        """x0 is declared missing below."""
        pairs = zip(tokens, person.tokens, strict=True)
        return [f"x{token}" if real else None for token, real in pairs]

    for person in people:
        add_counts(observed, None, with_gaps(person.tokens), 1)
        chances = {
            tokens: sum(with_effects.all_paths(model, person._replace(tokens=tokens)).values())
            for tokens in product(range(2), repeat=len(person.tokens))
        }
        for tokens, chance in chances.items():
            add_counts(expected, None, with_gaps(tokens), chance / sum(chances.values()))
    options = ["--id-column", "person", "--token-column", "health", "--missing", "x0"]
    shares = command("check-fit", "m.yaml", table, *options, "--format", "json").json["shares"]
    assert_shares(shares, observed, expected)


def test_drawn_data_fits_its_model_and_not_another():
    model = hmmcli.load(general()).replace(start=[1, 0], min_stay={"B": 3})
    data, _ = hmmcli.sample(model, count=5000, length=8, seed=1)
    assert abs(hmmcli.check_fit(model, data).worst()[0]["residual"]) < 3.5
    assert abs(hmmcli.check_fit(model.replace(min_stay={}), data).worst()[0]["residual"]) > 10


def test_mvad_expects_students_before_there_are_any():
    # The survey is not ours to ship, but may lie beside the checkout.
    path = SAMPLES.parent.parent / "shared/data/tables/mvad.csv"
    if not path.exists():
        pytest.skip("mvad.csv is absent")
    waves = ",".join(f"Oct.{year}" for year in range(93, 99))
    command("train-em", path, "--columns", waves, "--states", 3, "-o", "m.yaml")
    arguments = ["m.yaml", path, "--columns", waves]
    summary = command("evaluate", *arguments, "--format", "json").json["summary"]
    assert summary["log_likelihood"] == approx(-4764.8095, abs=0.01)
    rows = command("check-fit", *arguments).rows
    (row,) = (row for row in rows if (row["given"], row["symbol"]) == ("2", "HE"))
    assert (float(row["observed"]), float(row["expected"])) == approx((0, 0.097), abs=5e-4)
    first = command("check-fit", *arguments, "--format", "table").out.split("\n")[3]
    assert first.split()[:5] == ["position", "2", "HE", "0.0%", "9.7%"]


def test_the_command_gives_the_functions_table_and_adds_up_its_files():
    check = hmmcli.check_fit(hmmcli.load(general()), [["x", "y", "y"], ["y", None, "x", "x"]])
    arguments = ["m.yaml", write("a.txt", "x y y\n"), write("b.txt", "y ? x x\n"), "--missing", "?"]
    written = command("check-fit", *arguments, "--format", "json").json["shares"]
    assert written == [approx(record) for record in check.records()]
    rows = command("check-fit", *arguments).rows
    assert list(rows[0]) == list(check.to_pandas()) == COLUMNS
    assert [float(row["expected"]) for row in rows] == approx(list(check.to_pandas()["expected"]))


def test_the_table_has_the_worst_first_and_keeps_text():
    path = visible(["[b]", "y"], states="AB")
    data = inline(*["[b] y", "y y"] * 8)
    lines = command("check-fit", path, *data, "--format", "table").out.split("\n")
    assert sorted(line.split() for line in lines[3:5]) == [
        ["position", "2", "[b]", "0.0%", "50.0%", "16", "-6.3"],
        ["position", "2", "y", "100.0%", "50.0%", "16", "+6.3"],
    ]


def test_a_paper_gets_the_same_table():
    arguments = ["check-fit", general(), "-s", "x x", "--format"]
    assert "| position 1 " in command(*arguments, "markdown").out
    assert r"100.0\%" in command(*arguments, "latex").out


def test_a_token_that_the_model_lacks_is_observed_and_never_expected():
    check = hmmcli.check_fit(hmmcli.load(general()), [["z", "x"]], unknown="impossible")
    (positions,) = check.positions
    assert positions.symbols == ("x", "y", "<unknown>")
    assert (positions.observed[0, 2], positions.expected[0, 2]) == (1, 0)
    assert check.records()[-1]["expected"] is None


def test_a_long_sequence_has_its_first_positions_and_all_its_pairs_checked():
    with pytest.warns(hmmcli.Note, match="first 1,000 positions"):
        check = hmmcli.check_fit(hmmcli.load(general()), [["x"] * 2000 + ["y"] * 1001])
    assert check.positions[0].given[-1] == "1000"
    assert check.positions[0].expected[-1] == approx([0.6, 0.4])  # the stationary shares
    assert check.pairs[0].totals.tolist() == [2000, 1000]


def test_what_cannot_be_checked_is_refused():
    assert "symbols before" in refused("check-fit", SAMPLES / "cpg.yaml", SAMPLES / "genome.fa")
    assert "nothing to check" in refused("check-fit", general(), "-s", "x", "--missing", "x")
    two_tokens = model_file([1, 0], [[0, 1], [0, 0]], [[1, 0], [0, 1]], end=[0, 1])
    assert "sequence 2 has 3 tokens" in refused("check-fit", two_tokens, *inline("x y", "x y y"))
    words = [f"w{n}" for n in range(1001)]
    large = model_file([1], [[1]], [[1 / 1001] * 1001], states="A", symbols=words)
    assert "up to 1,000 symbols" in refused("check-fit", large, "-s", "w1")


def test_the_plot_draws_the_shares():
    check = hmmcli.check_fit(hmmcli.load(general()), [["x", "y", "y"], ["x", "x"]])
    by_position, by_pair = hmmcli.plot(check).axes
    expected, observed = by_position.lines[:2]
    assert list(expected.get_ydata()) == approx(check.positions[0].expected[:, 0])
    assert list(observed.get_ydata()) == [1, 0.5, 0]
    assert "y → " in by_pair.get_legend().get_texts()[0].get_text()
    command("check-fit", "m.yaml", "-s", "x", "--plot", "no-pairs.svg")
    with open("no-pairs.svg") as picture:
        assert "Symbols by position" in picture.read()
