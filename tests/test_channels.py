"""Several symbols at a step: from columns, parallel files and ChromHMM's marks."""

import gzip
import pickle

import pytest
from conftest import general, refused, write
from test_readers import CONLLU, batches, problem, sequences

from hmmcli.formats.readers import Parallel
from hmmcli.formats.readers import text as reading

MARKS = "cell\tchr1\nK4\tK27\n0\t1\n2\t0\n1\t1\n"


def parallel(first, second, extension):
    return Parallel(("a", "b"), (write(f"a.{extension}", first), write(f"b.{extension}", second)))


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("a.conll", "é N O\nb V O\n", ("1", "2")),
        ("a.conllu", CONLLU, ("form", "UPOS")),
        ("a.csv", "tag,word\nN,é\nV,b\n", ("word", "tag")),
        ("a.jsonl", '{"w": "é", "t": "N"}\n{"w": "b", "t": "V"}\n', ("w", "t")),
    ],
)
def test_each_token_column_is_a_channel(name, text, columns):
    (batch,) = batches(write(name, text), token_column=columns)
    assert batch.channel_names == columns
    assert [channel.texts(batch.part(0)) for channel in batch.channels] == [["é", "b"], ["N", "V"]]
    assert batches(name, token_column=columns[:1])[0].channel_names == ()


@pytest.mark.parametrize("chunk", [3, 1000])
@pytest.mark.parametrize(
    ("first", "second", "extension", "options", "ids"),
    [
        ("x y\ny x\n", "1 2\n\n3 4\n", "txt", {}, ["1", "2"]),
        (">p\nxy\n>q\nyx\n", ">q\n34\n>p\n12\n", "fa", {}, ["p", "q"]),
        (
            "id,t1,t2\np,x,y\nq,y,x\n",
            "id,a1,a2\nq,3,4\np,1,2\n",
            "csv",
            {"id_column": "id"},
            ["p", "q"],
        ),
    ],
)
def test_parallel_files(first, second, extension, options, ids, chunk, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK", chunk)
    data = pickle.loads(pickle.dumps(parallel(first, second, extension)))
    (batch,) = batches(data, **options)
    assert (batch.ids, batch.channel_names, batch.lengths.tolist()) == (ids, ("a", "b"), [2, 2])
    assert " ".join(batch.tokens.texts()).lower() == "x|1 y|2 y|3 x|4"


def test_a_channel_may_end_early_in_a_wide_table():
    data = parallel("t1,t2,w\nx,,1\n,,2\n,,3\nx,y,4\n", "t1,t2,w\n1,2,1\n3,,2\n,,3\nNA,,4\n", "csv")
    (batch,) = batches(data, weight_column="w")
    assert batch.tokens.texts() == ["x|1", "|2", "|3", "x|", "y|"]
    assert (batch.weights.tolist(), batch.sheet.lengths) == ([1, 2, 4], [2, 1, 0, 2])
    data = parallel("t1,t2\n,\nx,y\n", "t1,t2\n1,2\n,\n", "csv")
    assert [tokens for _, tokens in sequences(data)] == [["|1", "|2"], ["x|", "y|"]]


def test_labels_come_from_the_first_channel():
    data = parallel("x/A y/B\n", "1 2\n", "txt")
    assert sequences(data, needs_labels=True, plain_format="tagged") == [
        ("1", ["x|1", "y|2"], ["A", "B"])
    ]


@pytest.mark.parametrize(
    ("first", "second", "extension", "told"),
    [
        (
            "x y\nx y z\n",
            "1 2\n\n3 4\n",
            "txt",
            "b.txt:3: this sequence has 2 steps, and 3 in a.txt",
        ),
        ("x y\nx y\n", "1 2\n", "txt", "b.txt: this has 1 sequence where a.txt has 2"),
        (">p\nx\n>q\nx\n", ">p\n1\n>r\n1\n", "fa", "a.fa:4: b.fa has no sequence 'q'"),
        (">p\nx\n", ">p\n1\n>r\n1\n", "fa", "b.fa:4: a.fa has no sequence 'r'"),
        (">p\nx\n>q\nx\n", ">p\n1\n>p\n1\n", "fa", "b.fa:4: the id 'p' is used twice"),
        ("t1,t2\nx,y\n", "t1,t2,t3\n5,5,5\n", "csv", "a.csv:2: this sequence has 2 steps, and 3"),
    ],
)
def test_channels_that_differ_are_errors(first, second, extension, told):
    assert problem(parallel(first, second, extension)).startswith(told)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--channel", "a.txt"], "NAME=FILE"),
        (["--channel", "a=a.txt", "--channel", "a=b.txt"], "'a' twice"),
        (["--channel", "a=a.txt", "b.txt"], "in place of DATA"),
        (["a.csv", "--token-column", "e", "--token-column", "e"], "repeats a column"),
    ],
)
def test_channel_options_that_make_no_sense(options, told):
    assert told in refused("evaluate", general(), *options)


@pytest.mark.parametrize("text", [MARKS, MARKS.replace("\t", " ").replace("\n", " \r\n") + "\n"])
def test_chromhmm(text):
    write("cell_chr1_binary.txt.gz", gzip.compress(text.encode()))
    (batch,) = batches("cell_chr1_binary.txt.gz")
    assert (batch.ids, batch.channel_names, batch.bin_size) == (["chr1"], ("K4", "K27"), 200)
    assert batch.tokens.texts() == ["0|1", "|0", "1|1"]
    assert batch.where(1).endswith(":4")
    (batch,) = batches("cell_chr1_binary.txt.gz", bin_size=50, token_column="K27")
    assert (batch.bin_size, batch.tokens.texts()) == (50, list("101"))


@pytest.mark.parametrize(
    ("text", "line"),
    [(MARKS + "1\t3\n", 6), (MARKS + "1\n0\n", 6), ("c\tchr1\n0\t1\n0\t1\n", 2), ("a\tb\tc\n", 1)],
)
def test_faults_in_chromhmm_files(text, line):
    assert problem(write("a_binary.txt", text)).startswith(f"a_binary.txt:{line}:")
