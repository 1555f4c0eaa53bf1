"""Training asks before it learns from what cannot be tokens, and shows what it learnt."""

import re
from pathlib import Path

import pytest
from conftest import SAMPLES, hmmcli, refused, write

from hmmcli import Note, UserError, load, read, train_em, train_supervised

INPUTS = Path(__file__).with_name("inputs")
SWITCH = INPUTS / "switch.yaml"
EM = ("train-em", "--states", 1, "-o", "m.yaml")
COUNT = ("train-supervised", "-o", "m.yaml")


def learnt(*arguments):
    """The sequences, the tokens and the symbols."""
    summary = hmmcli(*arguments, "--format", "json").json["summary"]
    return summary["sequences"], summary["tokens"], " ".join(load("m.yaml").symbols)


def asked(*arguments):
    """A refusal, which must suggest nothing that is already given."""
    message = " ".join(refused(*arguments).split())
    typed = " ".join(map(str, arguments))
    for option in re.findall(r"--input-format \w+|--label-separator \S|--[a-z-]+", message):
        assert option not in typed, message
    return message


def score(*arguments):
    return hmmcli("evaluate", SWITCH, *arguments).rows[0]["log_likelihood"]


def test_ids_at_the_start_of_lines():
    path = INPUTS / "id-first.txt"
    message = asked(*EM, path)
    assert "Remove each line's first token" in message
    assert "--as-is" in message
    assert learnt(*EM, write("a.txt", re.sub(r"p\d+ ", "", path.read_text()))) == (5, 20, "a b")
    assert learnt(*EM, path, "--as-is") == (5, 25, "a b p101 p102 p103 p104 p105")


def test_a_table_saved_as_text():
    path = INPUTS / "excel-tab.txt"
    assert "--input-format csv" in asked(*EM, path)
    assert learnt(*EM, path, "--input-format", "csv") == (3, 8, "a b")
    assert list(read(path, input_format="csv"))[2] == ["a", None, "b"]


@pytest.mark.parametrize(
    ("lines", "place"),
    [
        ([f"a b a 10:0{at}" for at in range(3)], "last"),
        ([f"p{at} a b 10:0{at}" for at in range(3)], "first"),
        ([f"{name} a b a" for name in ("ann", "bo", "cy", "di", "ed")], "first"),
        ([f"{row} 1 2 2" for row in range(1, 30)], "first"),
    ],
)
def test_other_ids(lines, place):
    assert f"{place} tokens" in asked(*EM, write("a.txt", "\n".join(lines)))
    with pytest.raises(UserError, match=f"{place} tokens"):
        train_em([line.split() for line in lines], states=1)


def test_a_bad_file_is_named_among_good_ones_and_small_files_add_up():
    assert "id-first.txt" in asked(*EM, SAMPLES / "jobs-normal.txt", INPUTS / "id-first.txt")
    files = [write(f"{at}.txt", f"p{at} a b a\n") for at in range(3)]
    assert "like ids" in asked(*EM, *files)
    assert learnt(*EM, write("one.txt", "a\n"), write("two.txt", "a b\n")) == (2, 3, "a b")


def test_a_sequence_in_a_cell():
    path = INPUTS / "sequence-in-a-cell.csv"
    assert "that column alone" in asked(*EM, path, "--id-column", "name", "--token-column", "bases")
    column = write("a.txt", "\n".join(row[3:] for row in path.read_text().split()[1:]))
    assert "--input-format chars" in asked(*EM, column)
    assert learnt(*EM, column, "--input-format", "chars") == (4, 40, "A C G T")


@pytest.mark.parametrize(
    ("text", "given", "suggested", "expected"),
    [
        ("a\nb\na\na\n", [], "columns", (1, 4, "a b")),
        ("a\nb\na\na\n", ["--input-format", "chars"], "columns", (1, 4, "a b")),
        ("a,b,a\nb,b,a\n", ["--input-format", "tokens"], "csv", (2, 6, "a b")),
        ("abab\nbba\naab\nbbb\nab ba\n", [], "chars", (5, 17, "a b")),
        ("abba\n", [], "chars", (1, 4, "a b")),
    ],
)
def test_the_remedy_for_lone_tokens_works(text, given, suggested, expected):
    assert f"--input-format {suggested}" in asked(*EM, write("a.txt", text), *given)
    assert learnt(*EM, "a.txt", "--input-format", suggested) == expected


def test_measurements():
    arguments = (*EM, INPUTS / "measurements.csv", "--token-column", "seconds")
    assert "--bins 4" in asked(*arguments)
    assert learnt(*arguments, "--as-is")[:2] == (1, 8)
    assert learnt(*arguments, "--bins", 4)[:2] == (1, 8)
    assert len(load("m.yaml").symbols) == 4


def test_measurements_down_a_text_file():
    path = write("a.txt", (INPUTS / "measurements.csv").read_text().removeprefix("seconds"))
    assert "--input-format columns" in asked(*EM, path)
    assert "--input-format columns" in asked(*EM, path, "--bins", 4)
    assert learnt(*EM, path, "--bins", 4, "--input-format", "columns")[:2] == (1, 8)


@pytest.mark.parametrize(
    "data", [[["a"], ["b"]], [[0.41, 0.37, 0.95, 1.2]], [[f"p{at}", "a", "a"] for at in range(3)]]
)
def test_both_python_trainers_ask(data):
    labels = [["S"] * len(sequence) for sequence in data]
    for train in (
        lambda **more: train_em(data, states=1, **more).model,
        lambda **more: train_supervised(data, labels, smoothing=1, **more),
    ):
        with pytest.raises(UserError) as caught:
            train()
        assert "as_is=True" in caught.value.remedy
        assert "input_format" not in caught.value.remedy
        assert set(train(as_is=True).symbols) == {str(token) for each in data for token in each}


def test_the_supervised_command_asks():
    assert "one token" in asked(*COUNT, write("a.tagged", "a/X\nb/Y\n"))
    assert learnt(*COUNT, "a.tagged", "--as-is")[:2] == (2, 2)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("3.5 4.0 2.5 5.0 1.5 4.5\n", []),
        ("START a b\nSTART b b\nSTART a a\nSTART b a\nSTART a b\n", []),
        ("the cat sat\n", []),
        ("I like cats\nI like dogs\nI like birds\nI like fish\n", []),
        ("0.1 0.2 0.3 0.4 0.4 0.3 0.2 0.1\n", []),
        ("0.1 0.2 0.3 0.4\n", ["--symbols", "0.1,0.2,0.3,0.4"]),
        ("Aaa\nBaa\nCaa\nDaa\nEaa\n", ["--input-format", "chars"]),
    ],
)
def test_honest_data_passes(text, options):
    assert learnt(*EM, write("a.txt", text), *options)[0] == text.count("\n")


def test_tagged_words_are_not_segmented_with_their_tags():
    path = INPUTS / "tagged-words.txt"
    assert "slash and tag" in asked(*COUNT, path, "--input-format", "segmented")
    assert learnt(*COUNT, path, "--input-format", "tagged")[:2] == (2, 10)
    words = write("a.txt", re.sub("/[a-z]", "", path.read_text()))
    assert learnt(*COUNT, words, "--input-format", "segmented")[:2] == (2, 16)


def test_a_listed_space_is_a_symbol():
    path = INPUTS / "letters.txt"
    assert learnt(*EM, path, "--input-format", "chars")[1] == 17
    assert learnt(*EM, path, "--input-format", "chars", "--symbols", " ")[1] == 22
    rows = hmmcli("evaluate", "m.yaml", write("a.txt", "a cat\n  \nat\n")).rows
    assert [row["length"] for row in rows] == ["5", "2"]


def test_another_label_separator():
    path = INPUTS / "underscore.txt"
    assert "--label-separator _" in asked(*COUNT, path)
    assert "--label-separator _" in asked(*COUNT, path, "--label-separator", "|")
    assert "one character" in refused(*COUNT, path, "--label-separator", "")
    assert learnt(*COUNT, path, "--label-separator", "_") == (2, 4, "bark cats dogs sleep")
    assert load("m.yaml").states == ("N", "V")
    data = read(write("a.txt", "New_York_N and/or__\n"), label_separator="_")
    assert data[0] == ["New_York", "and/or"]
    assert data.labels[0][0] == "N"


def test_unspaced_symbols_on_the_command_line():
    assert score("-s", "aba") == score("-s", "a b a")
    assert "'aba'" in asked("evaluate", SWITCH, "-s", "aba", "--input-format", "tokens")


@pytest.mark.parametrize("input_format", [None, "tokens", "chars", "csv"])
def test_full_width_commas_are_named(input_format):
    options = ["--input-format", input_format] if input_format else []
    text = "a\N{FULLWIDTH COMMA}b\N{FULLWIDTH COMMA}a"
    message = asked("evaluate", SWITCH, "-s", text, *options)
    assert "full-width comma" in message
    mended = "a,b,a" if "a plain comma" in message else "a b a"
    assert score("-s", mended, *options) == score("-s", "a b a")


def test_printed_lists():
    path = INPUTS / "printed-lists.txt"
    message = asked(*EM, path)
    assert "Take out the brackets" in message
    assert "csv" not in message
    assert learnt(*EM, write("a.txt", re.sub(r"[][,]", "", path.read_text()))) == (4, 17, "0 1 2")
    assert "brackets" in asked("evaluate", "m.yaml", path)
    assert learnt(*EM, write("a.txt", "[CLS] a [SEP]\n"))[1] == 3


@pytest.mark.parametrize("command", [EM, (*COUNT, "--smoothing", 1)])
def test_the_summary_lists_the_commonest_and_rarest_symbols(command):
    tokens = [*"aaaaaabbbbbccccdddee", "stray", "?"]
    path = write("a.tagged", " ".join(f"{token}/S" for token in tokens))
    outcome = hmmcli(*command, path, "--missing", "?", "--format", "json")
    summary = outcome.json["summary"]
    commonest = [(each["symbol"], each["count"]) for each in summary["commonest_symbols"]]
    assert commonest == [("a", 6), ("b", 5), ("c", 4), ("d", 3), ("e", 2)]
    assert summary["rarest_symbols"][0] == {"channel": "", "symbol": "stray", "count": 1}
    assert re.search(r"a\W+6\W+stray\W+1", outcome.err)
    assert "more free parameters" not in outcome.err


def test_more_parameters_than_tokens_are_noted():
    path = write("a.tagged", "a/X b/Y a/X\n")
    assert "more free parameters (5)" in hmmcli(*COUNT, path, "--smoothing", 1).err
    with pytest.warns(Note, match=r"free parameters \(5\) than the data has tokens \(3\)"):
        train_em(["aba"], init=load(SWITCH), max_iter=1)


@pytest.mark.parametrize(("sizes", "is_noted"), [("1..2", True), ("1..3", False), ("2", False)])
def test_a_win_for_the_largest_size_is_noted(sizes, is_noted):
    outcome = hmmcli("train-em", "-s", "a b " * 50, "--states", sizes, "-o", "m.yaml")
    assert ("largest size" in outcome.err) == is_noted
