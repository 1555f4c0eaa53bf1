"""`decode --dictionary`, against a search of all paths and a plain reading from the left."""

import itertools
import random
import warnings

import numpy as np
import pytest
from conftest import SAMPLES, hmmcli, refused, write
from seqeval.metrics.sequence_labeling import get_entities

import hmmcli as library
from hmmcli.data.sequences import code
from hmmcli.inference.dictionary.trie import Trie, longest_from_the_left

SCHEMES = {
    "BIO": ["O", "B-X", "I-X", "B-Y", "I-Y"],
    "BIO without I-Y": ["O", "B-X", "I-X", "B-Y"],
    "IOB1": ["O", "B-X", "I-X", "B-Y", "I-Y"],
    "IO": ["O", "I-X", "I-Y"],
    "BIOES": ["O", "B-X", "I-X", "E-X", "S-X", "B-Y", "E-Y", "S-Y"],
}


def is_legal(scheme, before, after):
    """The ends of a sequence count as O."""
    is_open = before[0] in "BI"
    goes_on = is_open and before[2:] == after[2:]
    if scheme == "BIOES":
        return goes_on if after[0] in "IE" else not is_open
    return goes_on or after[0] != ("I" if scheme.startswith("BIO") else "B")


def random_model(scheme, rng):
    states = SCHEMES[scheme]
    legal = np.array([[is_legal(scheme, a, b) for b in [*states, "O"]] for a in states])
    steps = legal * rng.uniform(0.1, 1, legal.shape)
    steps /= steps.sum(axis=1, keepdims=True)
    start = steps[0, :-1] / steps[0, :-1].sum()
    emissions = rng.dirichlet([1, 1], len(states))
    return library.make_model(
        states, ["aa", "bb"], start, steps[:, :-1], emissions, end=steps[:, -1]
    )


def spans_of(path):
    return {(start, last + 1): kind for kind, start, last in get_entities(list(path))}


def all_paths(model, tokens, labels):
    """Each possible path's probability."""
    found = {}
    symbols = [model.symbols.index(token) for token in tokens]
    start, steps, emissions, end = model.start, model.transitions, model.emissions, model.end
    choices = [[model.states.index(x)] if x else range(len(model.states)) for x in labels]
    for path in itertools.product(*choices):
        chance = start[path[0]] * end[path[-1]]
        for before, after in itertools.pairwise(path):
            chance *= steps[before, after]
        if chance:
            found[tuple(model.states[at] for at in path)] = chance * emissions[path, symbols].prod()
    return found


def keeping_matches(paths, tokens, phrases):
    """The paths that keep each longest match that any of them can, and those matches."""
    matches = {}
    start = 0
    while start < len(tokens):
        for stop in range(len(tokens), start, -1):
            types = phrases.get(" ".join(tokens[start:stop]), ())
            kept = [p for p in paths if types and spans_of(p).get((start, stop)) in list(types)]
            if kept:
                paths = {path: paths[path] for path in kept}
                matches[start, stop] = types
                start = stop
                break
        else:
            start += 1
    return paths, matches


@pytest.mark.filterwarnings("ignore::hmmcli.Note")
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("seed", range(12))
def test_the_path_is_the_best_that_keeps_the_matches(scheme, seed):
    model = random_model(scheme, np.random.default_rng(seed))
    draw = random.Random(seed)
    phrases = {
        " ".join(draw.choices(model.symbols, k=length)): draw.choice(["X", "Y", "XY"])
        for length in (1, 2, 2, 3)
    }
    data = [draw.choices(model.symbols, k=draw.randint(1, 4)) for _ in range(8)]
    labels = [draw.choices([None, "O", "I-X"], [8, 1, 1], k=len(tokens)) for tokens in data]
    is_exact = scheme.startswith("BIO")  # the others fix a match's type and its neighbour's first
    dictionary = {phrase: None if len(types) > 1 else types for phrase, types in phrases.items()}
    found = library.decode(model, data, labels=labels, dictionary=dictionary)
    for tokens, known, path in zip(data, labels, found.paths, strict=True):
        paths, matches = keeping_matches(all_paths(model, tokens, known), tokens, phrases)
        if not paths:
            assert path is None
        elif is_exact:
            assert paths[tuple(path)] == pytest.approx(max(paths.values()))
        else:
            assert path is not None
            if scheme == "IOB1" and not any(known):
                assert all(spans_of(path)[place] in types for place, types in matches.items())


@pytest.mark.parametrize("seed", range(10))
def test_the_trie_finds_the_longest_matches_from_the_left(seed):
    draw = random.Random(seed)
    phrases = sorted({"".join(draw.choices("abcd", k=draw.randint(2, 7))) for _ in range(seed**3)})
    text = "".join(draw.choices("aabbccdde", k=2000))
    expected = []
    start = 0
    while start < len(text):
        longest = max((p for p in phrases if text.startswith(p, start)), key=len, default="")
        if longest:
            expected.append((start, start + len(longest), phrases.index(longest)))
        start += len(longest) or 1
    is_barrier = np.arange(len(text) + 1) == len(text)
    trie = Trie(phrases, range(len(phrases)))
    names, codes = code([list(text)])
    occurrences = trie.matches(trie.numbered(names), codes, np.ones_like(is_barrier), is_barrier)
    assert list(zip(*longest_from_the_left(occurrences, len(text)), strict=True)) == expected


@pytest.fixture
def segmenter():
    hmmcli("train-supervised", SAMPLES / "words.txt", "--input-format=segmented", "-o", "s.yaml")
    return "s.yaml"


@pytest.fixture
def names():
    hmmcli("train-supervised", SAMPLES / "entities.conll", "--order=2", "-o", "n.yaml")
    return "n.yaml"


@pytest.mark.parametrize("method", ["viterbi", "posterior"])
@pytest.mark.parametrize(
    ("phrases", "text", "words"),
    [
        ("在北 在北京公 北京公园", "他在北京公园", "他 在北京公 园"),
        ("北京公园", "去北京 公园", "去 北京 公园"),
        ("T恤", "看T恤", "看 T恤"),
        ("T恤", "看A恤", "看 A 恤"),
        ("Phone去", "iPhone去公园", "iPhone 去 公园"),
        ("去看 去看i", "去看iPhone", "去看 iPhone"),
        ("", "去公园", "去 公园"),
    ],
)
def test_a_segmenter_keeps_its_spaces_and_runs(segmenter, method, phrases, text, words):
    listed = write("d.txt", phrases.replace(" ", "\n"))
    flags = "--dictionary", listed, "--format=words", "--method", method
    done = hmmcli("decode", segmenter, "-s", text, *flags)
    assert done.out == words + "\n"
    assert "passed over" not in done.err


def test_matches_keep_their_places_in_a_large_batch(segmenter):
    data = ["去" * (number % 7) + "北京公园" for number in range(12_000)]
    labels = [[None] * len(text) for text in data]
    labels[-1][-1] = "S"
    model = library.load(segmenter)
    with pytest.warns(library.Note, match="in sequence 12000, a match"):
        paths = library.decode(model, data, labels=labels, dictionary=["北京公园", "北京公"]).paths
    assert ["".join(path[-4:]) for path in paths] == ["BMME"] * 11_999 + ["BMES"]


def test_no_match_crosses_a_space(segmenter):
    flags = "--dictionary", write("d.txt", "北京公园"), "--format=spans"
    rows = hmmcli("decode", segmenter, "-s", "北京 公园", *flags).rows
    assert [row["text"] for row in rows] == ["北京", "公园"]


def test_no_match_crosses_from_one_sequence_to_the_next(segmenter):
    flags = "--dictionary", write("d.txt", "北京公园"), "--format=words"
    assert hmmcli("decode", segmenter, "-s", "北京", "-s", "公园", *flags).out == "北京\n公园\n"


def test_a_label_overrules_only_the_match_that_it_contradicts(names):
    listed = write("d.txt", "met the keeper\tPER\nthe keeper\tLOC\nsailed to\tPER\n")
    flags = "--use-labels", "--dictionary", listed, "--format=spans"
    done = hmmcli("decode", names, "-s", "met/O the/_ keeper/_ sailed/_ to/_ ./O", *flags)
    spans = [(row["text"], row["type"]) for row in done.rows]
    assert spans == [("the keeper", "LOC"), ("sailed to", "PER")]
    assert "in sequence 1, a match of the dictionary was passed over" in done.err


def test_scores_and_posteriors_take_a_dictionary(segmenter, tmp_path):
    listed = write("d.txt", "北京公园\n")
    command = "decode", segmenter, write("t.txt", "去 北京公园\n"), "--score", "--format=json"
    assert hmmcli(*command).json["summary"]["f1"] < 1
    assert hmmcli(*command, "--dictionary", listed).json["summary"]["f1"] == 1
    model = library.load(segmenter)
    for given in listed, tmp_path / listed, ["北京公园"], library.Dictionary(model, listed):
        assert library.score(model, ["去北京公园"], ["SBMME"], dictionary=given).f1 == 1
        (gamma,) = library.posteriors(model, ["去北京公园"], dictionary=given)
        assert gamma[2, model.states.index("M")] == pytest.approx(1)


def test_a_phrase_with_several_types_may_have_any_of_them(names):
    model = library.load(names)
    data = [["Ida", "sailed", "to", "Ida", "."]]
    with warnings.catch_warnings(action="error"):
        (both,) = library.decode(model, data, dictionary=["Ida\tLOC", "Ida\tPER"]).paths
        (one,) = library.decode(model, data, dictionary=["Ida\tLOC", "Ida"]).paths
    assert both[0] == "B-PER"
    assert one[0] == one[3] == "B-LOC"


@pytest.mark.parametrize(
    ("input_format", "text"),
    [
        ("text", "Ida met Gull Island, North!"),
        ("tokens", "Ida met Gull Island, North !"),
    ],
)
def test_a_phrase_is_split_as_prose_is(names, input_format, text):
    flags = "--dictionary", write("d.txt", "Gull Island, North\tPER"), "--format=spans"
    rows = hmmcli("decode", names, "-s", text, "--input-format", input_format, *flags).rows
    assert (rows[-1]["type"], rows[-1]["text"]) == ("PER", "Gull Island, North")


def test_a_file_as_people_save_it(names):
    listed = write("d.txt", '\ufeff\r\n"sailed  to"\t"PER"\t\r\n\t\r\n cafe\u0301\xa0LOC \t\r\n')
    flags = "--dictionary", listed, "--format=spans"
    rows = hmmcli("decode", names, "-s", "sailed to café LOC", *flags).rows
    assert [row["text"] for row in rows] == ["sailed to", "café LOC"]


@pytest.mark.parametrize(
    ("model", "line", "message"),
    [
        ("names", "Acme\tORG", "the model has no type 'ORG'"),
        ("names", "Port Ellen,LOC", "has no tab"),
        ("names", "Port Ellen LOC", "has no tab"),
        ("names", "Ida\tPER\t3", "more than two columns"),
        ("names", "\tPER", "no phrase"),
        ("names", "a" * 1001, "longer than 1,000"),
        ("segmenter", "北京\tns", "the model has no type 'ns'"),
        ("segmenter", "北京 3 ns", "has a space"),
        ("segmenter", "北京,3", "several columns"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named(request, model, line, message):
    listed = write("d.txt", f"Oona\n\n{line}\n")
    said = refused("decode", request.getfixturevalue(model), "-s", "a", "--dictionary", listed)
    assert "d.txt:3" in said
    assert message in said


def test_other_mistakes(segmenter, names):
    listed = write("d.txt", "red\n")
    flags = "-s", "red", "--dictionary", listed
    assert "needs span labels" in refused("decode", SAMPLES / "boxes.yaml", *flags)
    assert "also an input" in refused("decode", names, *flags, "-o", listed)
    assert "only once" in refused("decode", names, "-", "--dictionary", "-")
    prepared = library.Dictionary(library.load(segmenter), listed)
    with pytest.raises(library.UserError, match="another model"):
        library.decode(library.load(names), [["red"]], dictionary=prepared)
