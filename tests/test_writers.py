import csv
import gzip
import io
import re
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pytest
from conftest import SAMPLES, general, hmmcli, inline, model_file, refused, visible, write
from hypothesis import given
from hypothesis import strategies as st
from test_readers import CONLLU, sequences

from hmmcli.formats.numbers import exact_forms
from hmmcli.formats.writers import joining, tracks

AWKWARD = ["a\tb", "c\nd", '"e', "\x1b[31mf", "[/s]", ":100:", "g\\t"]
CELLS = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), min_size=1)


def table_of(tokens):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        [["id", "token"], *[["s", t] for t in tokens]]
    )
    return write("in.csv", text.getvalue()), "--id-column", "id", "--token-column", "token"


@given(
    st.lists(
        CELLS.map(lambda text: normalize("NFC", text).strip()).filter(bool),
        min_size=1,
        max_size=4,
        unique=True,
    )
)
@pytest.mark.parametrize("kind", ["tagged", "columns", "conllu", "csv"])
def test_any_text_survives_writing_and_reading_or_is_refused(kind, tokens):
    states = [f"s{n}" for n in range(len(tokens))]
    outcome = hmmcli(
        "decode", visible(tokens, states), *table_of(tokens), "--format", kind, status=None
    )
    unfit = {"tagged": any(len(t.split()) > 1 for t in tokens), "csv": False}
    unfit["conllu"] = any(re.search(r"[\t\n]|\s\s", t) for t in tokens)
    if unfit.get(kind, any("\t" in t or "\n" in t for t in tokens)):
        assert outcome.status == 2 and "cannot hold" in outcome.err
        return
    columns = (
        {"id_column": "id", "token_column": "token", "state_column": "state"}
        if kind == "csv"
        else {}
    )
    ((_, *found),) = sequences(write("out", outcome.out), kind, needs_labels=True, **columns)
    assert found == [tokens, states]


def test_awkward_names_break_no_row_and_reach_no_table_raw():
    arguments = "decode", visible(AWKWARD), *table_of(AWKWARD), "--posteriors"
    outcome = hmmcli(*arguments)
    assert [row["token"] for row in outcome.rows] == [
        "a\\tb",
        "c\\nd",
        '"""e"',
        "\\x1b[31mf",
        "[/s]",
        ":100:",
        "g\\\\t",
    ]
    assert len(list(csv.reader(io.StringIO(outcome.out), delimiter="\t"))) == len(AWKWARD) + 1
    assert hmmcli(*arguments, "--format", "json").json["sequences"][0]["states"] == AWKWARD
    for command in (*arguments, "--format", "table"), ("show", "m.yaml"):
        shown = hmmcli(*command).out
        assert "\x1b" not in shown and "[/s]" in shown and ":100:" in shown
    (row,) = hmmcli("decode", "m.yaml", *table_of(AWKWARD)).rows
    assert row["states"] == r'a\tb c\nd "e \x1b[31mf [/s] :100: g\\t'
    assert "--format tsv" in refused(
        "decode", "m.yaml", *table_of(AWKWARD), "--format", "csv", "--top", 1
    )


def test_column_files_come_back_with_only_the_states_changed():
    model = visible("éb#", "PQR")
    expected = (
        CONLLU.replace("é\t_\tN", "é\t_\tP").replace("\tV", "\tQ").replace("#\t_\tN", "#\t_\tR")
    )
    assert hmmcli("decode", model, write("a.conllu", CONLLU), "--format", "conllu").out == expected
    assert (
        hmmcli("decode", model, "a.conllu", "a.conllu", "--format", "conllu").out
        == f"{expected}\n{expected}"
    )
    write("a.conll", "é  x  k\nb  x  k\n\n# x k\n")
    assert (
        hmmcli("decode", model, "a.conll", "--state-column", 2, "--format", "columns").out
        == "é  P  k\nb  Q  k\n\n# R k\n"
    )
    assert (
        hmmcli("decode", model, write("a.conll", "é\nb\n"), "--format", "columns").out
        == "é\tP\nb\tQ\n"
    )


def test_a_wide_table_keeps_its_ids_and_headers():
    write("a.csv", 'id;sex;t1;t2\n"p;1";f;x;y\nq;m;;\nr;m;y;\n')
    hmmcli(
        "decode",
        visible("xy", "AB"),
        "a.csv",
        "--id-column",
        "id",
        "--columns",
        "t1:t2",
        "-o",
        "out.csv",
    )
    assert Path("out.csv").read_text() == 'id;t1;t2\n"p;1";A;B\nq;;\nr;B;\n'


def test_words_go_line_for_line_and_keep_spaces():
    write("a.txt", "\n甲乙丙丁甲丙\n\n甲 丙\n")
    model = visible("甲乙丙丁", "BMES")
    outcome = hmmcli("decode", model, "a.txt", "--input-format", "chars", "--format", "words")
    assert outcome.out == "\n甲乙丙 丁 甲丙\n\n甲 丙\n"
    assert "B, M, E and S" in refused("decode", general(), "-s", "x", "--format", "words")


@pytest.mark.parametrize("slice_size", [3, 1000])
def test_bed_merges_features_and_leaves_out_missing_bases(monkeypatch, slice_size):
    monkeypatch.setattr(tracks, "SLICE", slice_size)
    model = visible("ACGT", ["at:A", "cg:C", "cg:G", "at:T"])
    hmmcli("decode", model, write("a.fa", ">one x\nNNATcgGCNNGA\n>two\nAN\n"), "-o", "out.bed.gz")
    lines = (
        gzip.decompress(Path("out.bed.gz").read_bytes()).decode().replace("\t", " ").splitlines()
    )
    assert lines == ["one 2 4 at", "one 4 8 cg", "one 10 11 cg", "one 11 12 at", "two 0 1 at"]


@pytest.mark.skipif(not shutil.which("bedtools"), reason="needs bedtools")
def test_bedtools_accepts_bed():
    hmmcli("decode", SAMPLES / "cpg.yaml", SAMPLES / "genome.fa", "-o", "out.bed.gz")
    merged = subprocess.check_output(["bedtools", "merge", "-i", "out.bed.gz"], text=True)
    assert merged == "contig1\t100\t2800\ncontig2\t0\t700\n"


@pytest.mark.skipif(not shutil.which("dot"), reason="needs graphviz")
def test_dot_accepts_any_names():
    names = [*AWKWARD, "end\\", "<b>&amp;", "\\N", "中文", "x" * 20_000]
    hmmcli("show", visible(names), "-o", "m.dot")
    drawn = subprocess.run(["dot", "-Tsvg", "m.dot"], capture_output=True, text=True, check=True)
    assert not drawn.stderr
    assert all(
        f">{text}<" in drawn.stdout for text in ("end\\", "\\N", "中文", "&lt;b&gt;&amp;amp;")
    )


@pytest.mark.parametrize("kind", ["tsv", "json", "tagged", "columns", "conllu", "csv"])
def test_slices_change_nothing(monkeypatch, kind):
    arguments = "decode", general(), *inline("x y y x x", "y", "x x y"), "--format", kind
    whole = hmmcli(*arguments).out
    monkeypatch.setattr(joining, "SLICE", 2)
    assert hmmcli(*arguments).out == whole


def test_no_cell_is_a_formula_to_a_spreadsheet():
    ids = ['=HYPERLINK("x")', "@SUM(1)", "+cmd|x", "-LRB-", "-1.5", "-", "'=a"]
    text = io.StringIO()
    csv.writer(text).writerows(
        [["id", "t1", "t2"], *[["'" * (id_ == "'=a") + id_, "x", "y"] for id_ in ids]]
    )
    given = general(), write("a.csv", text.getvalue()), "--id-column", "id"
    escaped = ['\\x3dHYPERLINK("x")', "\\x40SUM(1)", "\\x2bcmd|x", *ids[3:]]
    for command in "evaluate", "decode":
        assert [row["id"] for row in hmmcli(command, *given).rows] == escaped
        hmmcli(command, *given, "-o", "out.csv")
        cells = [row[0] for row in csv.reader(Path("out.csv").read_text().splitlines())]
        assert cells[1:] == [*["'" + id_ for id_ in ids[:4]], "-1.5", "-", "''=a"]
    assert [id_ for id_, _ in sequences("out.csv", id_column="id")] == ids
    signs = visible("abc", ["-", "+", "(x)"])
    assert [row["states"] for row in hmmcli("decode", signs, *inline("a a b", "a c")).rows] == [
        "- - +",
        "\\x2d (x)",
    ]


@pytest.mark.parametrize("name", ["a.xlsx", "a.gff3", "a.png", "other.yaml", "a.parquet.gz"])
def test_an_extension_that_would_mislead_is_refused(name):
    write(name, "old")
    for command in "evaluate", "decode", "predict":
        for more in [], ["--format", "tsv"]:
            assert "cannot write" in refused(command, general(), "-s", "x", "-o", name, *more)
    if name != "other.yaml":
        assert ".yaml or .npz" in refused("train-supervised", "-s", "x/A", "-o", name)
    assert Path(name).read_text() == "old"


def test_new_conllu_has_unique_ids_and_the_text():
    write("a.fa", ">a/1\nxy\n>a/1\ny\n")
    lines = hmmcli("decode", general(), "a.fa", "--format", "conllu").out.split("\n")
    assert [line for line in lines if line.startswith("#")] == [
        "# sent_id = a_1",
        "# text = X Y",
        "# sent_id = a_1-2",
        "# text = Y",
    ]
    assert all(line.count("\t") == 9 for line in lines if line[:1].isdigit()) and lines[-2:] == [
        "",
        "",
    ]


@pytest.mark.parametrize("slice_size", [7, 1000])
def test_bedgraph_is_the_rounded_posterior_with_equal_neighbours_merged(monkeypatch, slice_size):
    monkeypatch.setattr(tracks, "SLICE", slice_size)
    given = SAMPLES / "cpg.yaml", SAMPLES / "genome.fa"
    expected = {
        (row["id"], int(row["position"]) - 1): round(float(row["island"]), 3)
        for row in hmmcli("decode", *given, "--posteriors").rows
        if row["token"] != "N"
    }
    hmmcli("decode", *given, "--state", "island", "-o", "out.bg")
    runs = [line.split("\t") for line in Path("out.bg").read_text().splitlines()]
    assert {
        (id_, at): float(p) for id_, a, b, p in runs for at in range(int(a), int(b))
    } == expected
    assert all(one[::3] != other[::3] for one, other in pairwise(runs))
    assert "--state" in refused("decode", *given, "-o", "out.bg")
    assert "Did you mean 'island'" in refused("decode", *given, "-o", "out.bg", "--state", "iland")


@pytest.mark.skipif(not shutil.which("bedtools"), reason="needs bedtools")
def test_bedtools_accepts_bedgraph():
    hmmcli("decode", SAMPLES / "cpg.yaml", SAMPLES / "genome.fa", "--state", "island", "-o", "a.bg")
    command = "bedtools", "map", "-a", SAMPLES / "islands.bed", "-b", "a.bg", "-c", "4", "-o", "max"
    assert subprocess.check_output(command, text=True).split()[-1] == "1"


def test_chromatin_bins_are_written_in_bases():
    write("a_binary.txt", "cell\tchr7\nm1\tm2\n0\t1\n0\t0\n1\t0\n")
    marks = "{m1: {emissions: [{0: 1}, {1: 1}]}, m2: {emissions: [{0: .5, 1: .5}, {0: 1}]}}"
    write("m.yaml", f"start: [1, 0]\ntransitions: [[.5, .5], [0, 1]]\nchannels: {marks}")
    assert (
        hmmcli("decode", "m.yaml", "a_binary.txt", "--format", "bed").out
        == "chr7\t0\t400\t1\nchr7\t400\t600\t2\n"
    )


def test_no_number_is_cut_in_a_wide_table():
    states = [f"state{n}" for n in range(11)]
    model = model_file([1 / 11] * 11, [[1 / 11] * 11] * 11, [[0.5, 0.5]] * 11, states)
    shown = hmmcli("evaluate", model, "-s", "x y", "--trace").out
    assert shown.split().count("0.00826446") == 121 and "…" not in shown.replace("1…t", "")
    assert max(map(len, shown.splitlines())) <= 120


def test_numbers_are_spelt_as_python_spells_them():
    rng = np.random.default_rng(0)
    powers = 10.0 ** np.arange(-323, 309)
    for values in (
        np.frombuffer(rng.bytes(800_000)),
        rng.random(100_000) ** 30,
        np.concatenate([powers, -np.nextafter(powers, 0), [0, np.inf, -np.inf, np.nan]])[::-1],
        np.array([0, 7, 2**40]),
        np.array([]),
    ):
        assert exact_forms(values) == list(map(repr, values.tolist()))


def test_a_track_refuses_two_sequences_of_one_name():
    twice = write("a.fa", ">one\nXY\n>one\nYX\n")
    assert "a.fa:4: a second sequence" in refused("decode", visible("XY"), twice, "--format", "bed")


def test_a_sampled_unknown_character_stays_one_token():
    hmmcli("train-supervised", SAMPLES / "words.txt", "--input-format=segmented", "-o", "m.yaml")
    drawn = hmmcli("sample", "m.yaml", "--count", 30, "--format", "json").json["sequences"]
    lines = hmmcli("sample", "m.yaml", "--count", 30).out.split()
    assert "\ufffd" in "".join(lines) and [*map(len, lines)] == [each["length"] for each in drawn]


def test_long_ids_keep_the_end_where_they_differ():
    records = "".join(f">{'long-' * 9}{number}\nXY\n" for number in (17, 18))
    table = hmmcli("evaluate", visible("XY"), write("a.fa", records), "--format", "table").out
    assert "-17 " in table and "-18 " in table
