import csv
import gzip
import io
import re
import shutil
import subprocess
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
    assert "--format json" in refused("decode", "m.yaml", *table_of(AWKWARD))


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
