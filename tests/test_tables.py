"""Wide and long tables, JSON Lines, and the columns that a model remembers."""

import shlex

import pytest
from conftest import general, hmmcli, refused, write
from hypothesis import given
from hypothesis import strategies as st
from test_readers import INPUTS, batches, problem, sequences

from hmmcli.formats.readers import text as reading
from hmmcli.formats.spreadsheets import guarded, unguarded

AGES = ["abcc", "aabc", "bbcc"]
LONG = {"id_column": "id", "token_column": "e"}


def spelt(path, **options):
    """Each sequence's tokens as one word, with a dot for a missing one."""
    return ["".join(token or "." for token in tokens) for _, tokens in sequences(path, **options)]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("ages.csv", {"columns": "3:6"}, AGES),
        ("ages.csv", {"columns": "2:5", "header": True}, AGES),
        ("ages.csv", {"columns": "2:5"}, AGES),
        ("ages.csv", {"columns": "4:"}, [row[1:] for row in AGES]),
        ("ages.csv", {"columns": "4"}, list("bab")),
        ("coded-covariate.csv", {"columns": "4:w3"}, ["23", "12", "31"]),
        ("quoted.tsv", {}, ["redwhitered", "redwhitered", "whiteredred"]),
        ("r-na.csv", {"id_column": "id"}, ["xy", "x.y", "y"]),
        ("r-na.csv", {"id_column": "id", "symbols": {"NA"}}, ["xyNA", "xNAy", "yNANA"]),
        ("pandas-gap.csv", {"id_column": "id", "columns": "t1:t3"}, ["121", "21", "112"]),
        ("pandas-gap.csv", {"columns": "t3", "symbols": {"1", "2"}}, ["1", "2"]),
        ("pandas-gap.csv", {"columns": "t2:t3", "symbols": {"1", "1.0"}}, ["21.0", "1", "12"]),
        ("pandas-gap.csv", {"columns": "t2:t3", "symbols": {"1.0"}}, ["21.0", "1.0", "1.02"]),
    ],
)
def test_ordinary_tables(name, options, expected):
    assert spelt(INPUTS / name, **options) == expected


@pytest.mark.parametrize("name", ["r-row-names.csv", "r-short-header.csv"])
@pytest.mark.parametrize("options", [{}, {"columns": "t1:t3"}, {"columns": ":"}])
def test_row_names_are_ids(name, options):
    expected = [("1", list("122")), ("2", list("312")), ("3", list("223"))]
    assert sequences(INPUTS / name, **options) == expected


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (",0,1,2\n0,1,2,0.0\n1,2,,\n2,0,,1.0\n", {}),
        ('"";"1";"2";"3"\n"a";1;2;0\n"b";2;NA;NA\n"c";0;NA;1\n', {}),
        ('"1"\t"2"\t"3"\n"a"\t1\t2\t0\n"b"\t2\tNA\tNA\n"c"\t0\tNA\t1\n', {}),
        ("1972,1973,1974\n1,2,0\n2,,\n0,,1\n", {}),
        ("Dec.93,Jan.94,Feb.94\n1,2,0\n2,,\n0,,1\n", {}),
        ("2024-12,2025-01,2025-02\n1,2,0\n2,,\n0,,1\n", {}),
        ("n,p,r,q\n7,1,2,0\n8,2,,\n9,0,,1\n", {"columns": "2:4"}),
        (",id,w1,w2,w3\n0,p,1,2,0\n1,q,2,,\n2,r,0,,1\n", {"id_column": "id"}),
        ("1,2,0\n2\n0,,1\n", {}),
        ('"","id","e"\n"1",1,1\n"2",1,2\n"3",1,0\n"4",2,2\n"5",3,0\n"6",3,NA\n"7",3,1\n', LONG),
        ("id;e\np;1,0\np;2,0\np;0,0\nq;2,0\nr;0,0\nr;\nr;1,0\n", LONG | {"symbols": set("012")}),
    ],
)
def test_tables_as_r_and_pandas_write_them(text, options):
    assert spelt(write("a.csv", text), **options) == ["120", "2", "0.1"]


@pytest.mark.parametrize(
    ("names", "is_series"),
    [
        ("w1,w2,w10", True),
        ("Dec.99,Jan.00,Feb.00", True),
        ("12/31/2023,1/1/2024,2/1/2024", True),
        ("31.01.2024,01.02.2024,02.02.2024", True),
        ("w1,w10,w2", False),
        ("t3,t2,t1", False),
        ("Apr,Aug,Feb", False),
        ("age1,w2,w3", False),
    ],
)
def test_only_columns_in_order_are_taken_unasked(names, is_series):
    write("a.csv", f"id,{names}\np,x,y,x\n")
    if is_series:
        assert spelt("a.csv", id_column="id") == ["xyx"]
    else:
        assert "not a series" in problem("a.csv", id_column="id")


def test_a_gap_in_a_lone_column_keeps_its_place():
    assert spelt(write("a.csv", 'e\nx\n""\n  \n\ny\n'), token_column="e") == ["x.y"]


@pytest.mark.parametrize(
    ("name", "options", "hint", "lengths"),
    [
        ("coded-covariate.csv", "--id-column id", "--columns w1:w3", [3, 3, 3]),
        ("coded-covariate.csv", "", "--id-column id --columns w1:w3", [3, 3, 3]),
        ("one-column.csv", "", "--token-column seen", [6]),
        ("long-as-wide.csv", "--id-column user", "--token-column NAME", [3, 3]),
        ("no-header.csv", "", "--no-header", [3, 3, 2, 3]),
        ("no-header.csv", "--columns 1:3", "--no-header", [3, 3, 2, 3]),
        ("header-recurs.csv", "--token-column 1 --state-column 2", "--header", [6]),
        ("header-recurs.csv", "--token-column 1", "--header", [6]),
        ("name,b,a\nann,x,y\nbo,y,x\n", "--id-column 1", "--header --columns :", [2, 2]),
        ("who,t 1,t 2\nann,x,y\nbo,y,x\n", "", "--id-column who --columns 't 1:t 2'", [2, 2]),
        ("0,1,2\n1,2,0\n2,2,1\n", "", "--header", [3, 3]),
        ("ann,x,x\nbo,y,x\ncy,x,y\n", "", "--id-column 1", [2, 2, 2]),
        ("a\nb\na\n", "", "--token-column 1 --no-header", [3]),
        ("id,t1,t2\np,x,y\np,y,x\n", "--id-column id", "--columns :", [2, 2]),
    ],
)
def test_a_question_names_the_option_that_answers_it(name, options, hint, lengths):
    path = write("a.csv", name) if "\n" in name else INPUTS / name
    training = ["train-em", path, *shlex.split(options), "--states", 1, "-o", "m.yaml"]
    assert hint in refused(*training)
    answer = shlex.split(hint.replace("NAME", "event"))
    hmmcli(*training, *answer)
    rows = hmmcli("evaluate", "m.yaml", path, *shlex.split(options), *answer).rows
    assert [int(row["length"]) for row in rows] == lengths


def test_a_gate_takes_no_series_of_new_tokens_for_a_header():
    write("a.csv", "E1,E2\nx,y\ny,x\n")
    assert len(hmmcli("evaluate", general(), "a.csv").rows) == 2
    assert "--no-header" in refused("evaluate", general(), "a.csv", "--fail-under", -5)


def test_a_table_of_very_many_columns():
    names = ",".join(f"t{n}" for n in range(60_000))
    write("a.csv", f"sex,{names}\nf,{names.replace('t', 'a')}\nm,{names.replace('t', 'b')}\n")
    assert "--columns t0:t59999" in problem("a.csv")


@pytest.mark.parametrize("size", [1, 9, 30])
def test_a_quoted_cell_may_span_blocks(size, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK", size)
    write("a.csv", "t1,t2\n" + 'x,"y\n\nz"\n' * 15)
    assert sequences("a.csv") == [(str(2 + 3 * n), ["x", "y\n\nz"]) for n in range(15)]


@pytest.mark.parametrize("text", ["=1+1", "@SUM(1)", "-LRB-", "+x", "'=a", "''-b", "=\n"])
def test_formulas_are_guarded(text):
    assert guarded(text) == "'" + text


@pytest.mark.parametrize("text", ["-", "=", "-1", "+2.5e-3", "'s", "'-1", "a=b", "'", ""])
def test_other_text_is_not(text):
    assert guarded(text) == unguarded(text) == text


@given(st.text("'=-+@1.a", max_size=5))
def test_guards_come_off_again(text):
    assert unguarded(guarded(text)) == text


def test_the_reader_takes_guards_off():
    write("a.csv", "id,t1,t2\n'@p,'=x,'s\n")
    assert sequences("a.csv", id_column="id") == [("@p", ["=x", "'s"])]
    assert sequences(INPUTS / "formulas.csv", id_column="id")[1][0] == "@SUM(1)"


@pytest.mark.parametrize(
    "times",
    [
        ["10", "9", "9.0", "-1e3"],
        [
            "1700000000000000003",
            "1700000000000000002",
            "1700000000000000002",
            "1700000000000000001",
        ],
        ["2024-03-02", "2024-03-01 09:00", "2024-03-01T09:00:00", "2024-02"],
        ["2024-03-01T09:00Z", "2024-03-01T10:00+02:00", "2024-03-01T08:00Z", "2024-03-01T09:00+09"],
        ["09:00:00.000000002", "09:00:00.000000001", "09:00:00.0000000010", "08:59"],
    ],
)
def test_time_orders_events_and_ties_keep_file_order(times):
    rows = [
        f"p,{event},{time}\nq,{event},{times[0]}\n"
        for event, time in zip("dbca", times, strict=True)
    ]
    assert spelt(write("a.csv", "id,e,t\n" + "".join(rows)), **LONG, time_column="t") == [
        "abcd",
        "dbca",
    ]


def test_weights_and_classes():
    write("long.csv", "id;e;w;c\np;x;0,5;up\nq;y;2;down\np;y;0,50;up\n")
    write("wide.csv", "t1,w,t2,c\nx,.5,y,up\n,9,,none\ny,2,,down\n")
    for name, options in ("long.csv", LONG), ("wide.csv", {}):
        (batch,) = batches(name, weight_column="w", class_column="c", **options)
        assert (batch.weights.tolist(), batch.classes) == ([0.5, 2], ["up", "down"])
        assert batch.tokens.texts() == list("xyy")


@pytest.mark.parametrize(
    ("cells", "option", "told"),
    [
        (["1", "-1"], "weight_column", "'-1' cannot be a weight"),
        (["1", "nan"], "weight_column", "'nan' cannot be a weight"),
        (["1", ""], "weight_column", "'' cannot be a weight"),
        (["1", "2"], "weight_column", "the weight differs from that on line 2"),
        (["a", "b"], "class_column", "the class differs"),
        (["a", ""], "class_column", "this row has no class"),
        (["1", "03/04/2024"], "time_column", "'03/04/2024' cannot be read as a time"),
        (["1", "2024-01-01"], "time_column", "'2024-01-01' is a date"),
        (
            ["2024-01-01", "2024-01-01T00:00Z"],
            "time_column",
            "'2024-01-01T00:00Z' is a date with a",
        ),
    ],
)
def test_bad_cells_are_errors_with_their_line(cells, option, told):
    write("a.csv", "id,e,n\n" + "".join(f"p,x,{cell}\n" for cell in cells))
    assert problem("a.csv", **LONG, **{option: "n"}).startswith(f"a.csv:3: {told}")


def test_other_faults_in_tables():
    write("a.csv", "t1,t2,w\nx,y,1\nx,y,many\n")
    assert problem("a.csv", weight_column="w").startswith("a.csv:3: 'many' cannot be a weight")
    assert "--token-column" in problem("a.csv", time_column="w")
    write("a.csv", "t1;t2;w\nx;y;1,5\nx;y;1.200\n")
    assert problem("a.csv", weight_column="w").startswith("a.csv:3: the point in '1.200'")
    write("a.csv", "id,e\np,x\nid,e\nq,y\n")
    assert problem("a.csv", **LONG).startswith("a.csv:3: the header is repeated")


def test_json_lines():
    write(
        "a.ndjson",
        '{"u": {"id": 7}, "e": 404, "t": 3}\n\n{"u": {"id": 7}, "e": true, "t": 1}\n'
        '{"u": {"id": 7}, "t": 2}\n{"u": {"id": "k"}, "e": "x", "t": 0}\n',
    )
    found = sequences("a.ndjson", id_column="u.id", token_column="e", time_column="t")
    assert found == [("7", ["true", "", "404"]), ("k", ["x"])]


@pytest.mark.parametrize(
    ("second", "options", "told"),
    [
        ('{"id": 1, "e": }', LONG, "a.jsonl:2: this line is not JSON"),
        ("[1]", LONG, "a.jsonl:2: this line is not a JSON object"),
        ('{"id": 1, "e": [1]}', LONG, "a.jsonl:2: the field 'e' holds several"),
        ('{"e": "x"}', LONG, "a.jsonl:2: this row has no id"),
        ("", {"token_column": "ID"}, "a.jsonl:1: no line has a field 'ID'. Did you mean 'id'"),
        ("", {}, "--token-column"),
    ],
)
def test_faults_in_json_lines(second, options, told):
    assert told in problem(write("a.jsonl", f'{{"id": 1, "e": "x"}}\n{second}\n'), **options)


def test_remembered_columns_are_names_and_yield_to_options():
    (batch,) = batches(INPUTS / "coded-covariate.csv", id_column="1", columns="3:5")
    known = {"remembered": batch.columns}
    moved = write("a.csv", "w1,w2,w3,sex,id\n1,2,3,9,p\n")
    assert sequences(moved, **known) == [("p", list("123"))]
    assert "--columns w1:w3" in batches(moved, **known)[0].notes[0]
    assert sequences(moved, **known, columns="w2:w3") == [("p", list("23"))]
    assert sequences(moved, **known, token_column="sex") == [("p", ["9"])]
    assert spelt(write("b.csv", "v1,v2,v3,v4,v5\n1,2,3,2,1\n"), **known) == ["12321"]
    assert spelt(write("b.txt", "1 2\n"), **known) == ["12"]
    (batch,) = batches(INPUTS / "ages.csv", columns="3:6")
    assert spelt(write("b.csv", "1,3,6,1\n6,1,3,3\n"), remembered=batch.columns) == ["1361", "6133"]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "t,e,id\n2,y,p\n1,x,p\n", LONG | {"time_column": "t"}),
        (
            "a.jsonl",
            '{"e":"y","t":2}\n{"e":"x","t":1}\n',
            {"token_column": "e", "time_column": "t"},
        ),
        ("a.conll", "p x A\nq y B\n", {"token_column": "2"}),
    ],
)
def test_each_format_remembers_its_own_columns(name, text, options):
    (batch,) = batches(write(name, text), **options)
    assert spelt(name, remembered=batch.columns) == ["xy"]
    assert spelt(write("b.csv", "x,y\ny,x\n"), remembered=batch.columns) == ["xy", "yx"]


def test_a_remembered_state_column_is_the_one_replaced():
    path = INPUTS / "xpos.conllu"
    (batch,) = batches(path, state_column="XPOS", needs_labels=True)
    (again,) = batches(path, remembered=batch.columns, keeps_text=True)
    assert again.echo.template.replace("\0", "NN") == path.read_text()
    assert batches(path)[0].columns == {}


def test_a_model_remembers_its_columns():
    path = INPUTS / "xpos.conllu"
    hmmcli("train-supervised", path, "--state-column", "XPOS", "-o", "m.yaml")
    assert hmmcli("decode", "m.yaml", path, "--format", "conllu").out == path.read_text()
