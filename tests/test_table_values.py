"""Nothing in a table is dropped, rounded or merged: ids, times, numbers and lists of columns."""

import random
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from conftest import hmmcli, refused, visible, write
from test_readers import INPUTS

from hmmcli import UserError, load, read

pytestmark = pytest.mark.filterwarnings("ignore::hmmcli.Note")


def decoded(path, options="", model=None):
    """Each sequence's id and tokens, as the command reads them."""
    model = model or visible("ab")
    found = hmmcli("decode", model, path, *options.split(), "--format", "json").json
    return [(each["id"], "".join(each["states"])) for each in found["sequences"]]


def spelt(path, **options):
    return ["".join(token or "." for token in tokens) for tokens in read(path, **options)]


PUPILS = [("p1|add", "ab"), ("p1|divide", "aa"), ("p2|add", "bb"), ("p2|divide", "ab")]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("two-ids.csv", "--id-column pupil --id-column skill --token-column answer", PUPILS),
        (
            "long-ids.jsonl",
            "--id-column id --token-column event",
            [("123456789012345678901", "aa"), ("123456789012345678902", "bb")],
        ),
        (
            "slash-dates.csv",
            "--id-column case --token-column step --time-column start",
            [("c1", "ab")],
        ),
    ],
)
def test_ids(name, options, expected):
    assert decoded(INPUTS / name, options) == expected


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("date-and-time.csv", "--time-column day --time-column clock", "aabb"),
        ("date-and-time.csv", "--time-column clock --time-column day", "bbaa"),
        ("nanoseconds.csv", "--time-column time", "ab"),
    ],
)
def test_order(name, options, expected):
    ((_, tokens),) = decoded(INPUTS / name, f"--token-column event {options}")
    assert tokens == expected


def test_several_ids_and_times_agree_with_pandas():
    draw = random.Random(0)
    rows = [[draw.choice("abc") for _ in range(4)] + draw.sample(range(20), 2) for _ in range(300)]
    frame = pd.DataFrame(rows, columns=list("ijketu"))
    frame.to_csv("a.csv", index=False)
    frame.to_json("a.jsonl", orient="records", lines=True)
    groups = frame.groupby(list("ijk"), sort=False)
    expected = [("|".join(key), list(group.sort_values(["t", "u"]).e)) for key, group in groups]
    for table in "a.csv", "a.jsonl", frame, frame.set_index(["i", "t"]):
        data = read(table, id_column=list("ijk"), time_column=["t", "u"], token_column="e")
        assert list(zip(data.ids, data, strict=True)) == expected


def test_several_ids_in_a_wide_table():
    write("a.csv", "pupil,t1,skill,t2\np,a,add,b\np,b,divide,b\n")
    options = "--id-column pupil --id-column skill"
    assert decoded("a.csv", options) == [("p|add", "ab"), ("p|divide", "bb")]


def test_ids_that_would_join_alike_are_refused():
    write("a.csv", "i,j,e\nx|y,z,a\nx|y,z,a\nx,y|z,b\n")
    with pytest.raises(UserError, match=r"a.csv:4: two different ids would both be 'x\|y\|z'"):
        read("a.csv", id_column=["i", "j"], token_column="e")


def test_an_id_written_once_continues():
    options = ["--id-column", "sentence", "--token-column", "word", "--state-column", "tag"]
    hmmcli("train-supervised", INPUTS / "id-once.csv", *options, "-o", "t.yaml")
    assert decoded(INPUTS / "id-once.csv", model="t.yaml") == [("s1", "NV"), ("s2", "NV")]
    write("a.csv", "i,j,e\np1,add,a\n,,b\n,divide,a\n,,a\np2,add,b\n,,b\n,divide,a\n,,b\n")
    assert decoded("a.csv", "--id-column i --id-column j --token-column e") == PUPILS


@pytest.mark.parametrize(
    ("ids", "line"),
    [("p,x p,x ,", 4), ("p,x , q,x p,x", 3), (", p,x", 2), ("p,x q,", 3), ("p,x ,x", 3)],
)
def test_other_empty_ids_are_refused(ids, line):
    write("a.csv", "i,j,e\n" + "".join(f"{cells},a\n" for cells in ids.split()))
    with pytest.raises(UserError, match=f"a.csv:{line}: this row has no id"):
        read("a.csv", id_column=["i", "j"], token_column="e")


def in_order_of(times, separator="\t"):
    rows = [f"{index}{separator}{time}\n" for index, time in enumerate(times)]
    write("a.csv", f"e{separator}t\n" + "".join(reversed(rows)))
    return [int(token) for token in read("a.csv", token_column="e", time_column="t")[0]]


@pytest.mark.parametrize(
    "rising",
    [
        ["-9007199254740993", "-9007199254740992", "0.1", "0.10000000000000000001", "1e400"],
        [
            "9007199254740992.0",
            "9007199254740993",
            "9.007199254740994e15",
            "1" * 40,
            "1" * 39 + "2",
        ],
        ["2016-12-31t23:59:59.9z", "2016-12-31T15:59:60-08:00", "2016-12-31 23:59:60.5 UTC"],
        ["2016-12-31T23:59:60.999Z", "2017-01-01T00:00:00Z", "2017-01-01 01:00:01 +0100"],
        ["2024/2/9", "2024/2/10 9:05", "2024.02.10 10:00", "2024/03", "2024-W10-1", "2024W11"],
        ["20240301T10", "20240301T1001", "20240301T100101,5", "20240301-10:15:35.120"],
        ["9:05", "09:05:00.0000000001", "09:05:01", "09:05:10", "10:00"],
        ["0001-01-01T00:00+14:00", "0001-01-01T00:00+13:00", "9999-12-31T23:59-12:00"],
    ],
)
def test_times_are_exact(rising):
    assert in_order_of(rising) == list(range(len(rising)))


def test_times_in_any_zone_agree_with_datetime():
    draw = random.Random(0)
    start = datetime(2023, 12, 31, tzinfo=UTC)
    moments = [start + timedelta(seconds=n / 10) for n in sorted(draw.sample(range(10**6), 500))]
    zones = [timezone(timedelta(minutes=15 * draw.randint(-48, 56))) for _ in moments]
    times = [
        moment.astimezone(zone).isoformat() for moment, zone in zip(moments, zones, strict=True)
    ]
    assert in_order_of(times) == list(range(500))


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-01T10:15:35:9",
        "10:15:35:9",
        "10:15.5",
        "2024-03-01T10.5",
        "2024-03-01+02:00",
        "2024-03-01-05:00",
        "2024-03-01T10:15:61",
        "2024-03-01 9:05 PM",
        "2024/13/01",
        "01/02/2024",
    ],
)
def test_what_is_no_time_is_refused(time):
    with pytest.raises(UserError, match="cannot be read as a time"):
        in_order_of([time])


def test_milliseconds_after_a_colon_are_refused():
    options = ["--token-column", "event", "--time-column", "time"]
    message = refused("evaluate", visible("ab"), INPUTS / "colon-millis.csv", *options)
    assert "'20240301-10:15:35:9' cannot be read as a time" in message


def test_a_point_that_may_mark_thousands_in_times():
    assert in_order_of(["1.200", "1.350"], ";") == [0, 1]
    with pytest.raises(UserError, match="decimals or thousands"):
        in_order_of(["900", "1.200"], ";")


def test_json_numbers_stay_as_written():
    numbers = ["1.10", "1.1", "0.10000000000000000001", "-9223372036854775809", "1e400", "9" * 50]
    write("a.jsonl", "".join(f'{{"n": {number}}}\n' for number in numbers))
    data = read("a.jsonl", id_column="n", token_column="n")
    assert data.ids == numbers
    assert list(data) == [[number] for number in numbers]
    write("a.jsonl", '{"t":1709285400.123456789,"e":"b"}\n{"t":1709285400.1234567,"e":"a"}\n')
    assert spelt("a.jsonl", time_column="t", token_column="e") == ["ab"]


@pytest.mark.parametrize("value", ['"\\ud800"', "[" * 100_000, "9" * 5000], ids=len)
def test_json_that_cannot_be_held_is_refused(value):
    with pytest.raises(UserError, match="jsonl:1: this line is not JSON"):
        read(write("a.jsonl", f'{{"e": {value}}}\n'), token_column="e")


def test_weights_are_not_rounded():
    def weight(text):
        return read(write("a.csv", f"e,w\na,{text}\n"), token_column="e", weight_column="w").weights

    for text in "9007199254740992", "9007199254740994", "1e300", "0.0", "0.1":
        assert weight(text).tolist() == [float(text)]
    for text in "9007199254740993", "1e-400":
        with pytest.raises(UserError, match="would be rounded"):
            weight(text)


@pytest.mark.parametrize("rows", [["133", "221"], ["123", "333"], ["123", "111", "222"]])
@pytest.mark.parametrize("style", ["%.18e", "%.7e", "%.1f"])
def test_numbers_as_numpy_saves_them(rows, style):
    np.savetxt("a.csv", [list(map(int, row)) for row in rows], style, delimiter=",")
    header = "--no-header" if rows[0] == "123" else ""
    assert [tokens for _, tokens in decoded("a.csv", header, visible("123"))] == rows


def test_scientific_numbers_are_named_plainly_unless_digits_would_go():
    assert [tokens for _, tokens in decoded(INPUTS / "savetxt.csv", "", visible("123"))] == [
        "133",
        "221",
    ]
    cells = [f"{0.1:.18e}", "-2.0E+00", "1e3", "1.000000000000000001e+00"]
    assert read(write("a.csv", ",".join(cells)), header=False)[0] == ["0.1", "-2", *cells[2:]]


TABLE = 'id,pre,age,mid,"post, late",08:00\np,a,31,b,c,d\nq,b,45,,a,\n'


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("pre,mid", ["ab", "b"]),
        ("mid, pre", ["ba", ".b"]),
        ("2,4:6", ["abcd", "b.a"]),
        ("08:00,pre", ["da", ".b"]),
        ('pre,"post, late"', ["ac", "ba"]),
        ("post, late", ["c", "a"]),
        (["post, late", "pre"], ["ca", "ab"]),
        ([5, 2], ["ca", "ab"]),
    ],
)
def test_a_list_of_columns(columns, expected):
    assert spelt(write("a.csv", TABLE), id_column="id", columns=columns) == expected


@pytest.mark.parametrize(
    ("columns", "told"),
    [
        ("pre,mod", "there is no column 'mod'"),
        ("pre,pre", "repeats column 2"),
        ("pre,", "is empty"),
        ("pre,mid:", "has no last column"),
        ("id,pre", "has another role"),
        ([], "columns is empty"),
    ],
)
def test_faults_in_a_list_of_columns(columns, told):
    with pytest.raises(UserError, match=told):
        read(write("a.csv", TABLE), id_column="id", columns=columns)


@pytest.mark.parametrize("model", ["m.yaml", "m.npz"])
def test_a_model_remembers_a_list_by_name(model):
    write("a.csv", 'id,pre,age,"post, late"\np,a,31,b\nq,b,45,a\n')
    hmmcli("train-em", "a.csv", "--id-column", 1, "--columns", "4,2", "--states", 1, "-o", model)
    data = read(write("b.csv", 'pre,id,"post, late"\na,r,b\n'), load(model))
    assert (data.ids, list(data)) == (["r"], [["b", "a"]])


def test_a_model_remembers_several_ids_and_times():
    write("a.csv", "i,j,t,u,e\np,x,1,2,b\np,x,1,1,a\np,y,2,1,a\np,y,1,2,b\n")
    options = "--id-column 1 --id-column 2 --time-column 3 --time-column 4 --token-column e"
    hmmcli("train-em", "a.csv", *options.split(), "--states", 1, "-o", "m.yaml")
    pd.read_csv("a.csv").iloc[:, ::-1].to_csv("b.csv", index=False)
    data = read("b.csv", load("m.yaml"))
    assert (data.ids, list(data)) == (["p|x", "p|y"], [list("ab"), list("ba")])

    write("c.csv", "j,e\nx,a\ny,b\nx,b\n")
    assert "add --id-column j." in refused("evaluate", "m.yaml", "c.csv")
    rows = hmmcli("evaluate", "m.yaml", "c.csv", "--id-column", "j").rows
    assert [(row["id"], row["length"]) for row in rows] == [("x", "2"), ("y", "1")]
