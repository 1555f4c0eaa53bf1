"""`hmmcli filter`, on files and through real pipes."""

import json
import os
import random
import re
import select
import signal
import subprocess
from contextlib import contextmanager
from math import log
from pathlib import Path

import pytest
from conftest import BIN, ENVIRONMENT, SAMPLES, general, hmmcli, model_file, refused, write

from hmmcli import limits
from hmmcli.formats.readers.live import lines

COLUMNS = "--id-column", "job", "--token-column", "event"
TIMED = *COLUMNS, "--time-column", "time"
PATIENCE = 30  # seconds, after which an answer is taken never to come


def coin():
    """One state, so each token's probability can be read off: x 0.81, y 0.09, the end 0.1."""
    return model_file([1], [[0.9]], [[0.9, 0.1]], states="A", end=[0.1])


def table(*rows, name="log.csv"):
    return write(name, "".join(f"{row}\n" for row in ["time,job,event", *rows]))


def told(outcome):
    return " ".join(row["id"] + row["position"] + row["token"] for row in outcome.rows)


def figures(rows):
    return {(row["id"], row["position"]): float(row["log_probability"] or "nan") for row in rows}


def failures(outcome):
    return re.findall(r"failed: sequence (\S+) .* position (\d+)", outcome.err)


@contextmanager
def process(*arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [BIN / "hmmcli", "filter", *map(str, arguments), "-q"]
    with subprocess.Popen(command, env=ENVIRONMENT, bufsize=0, **pipes) as running:
        try:
            yield running
        finally:
            running.kill()


def next_line(pipe):
    assert select.select([pipe], [], [], PATIENCE)[0], "no answer came"
    return pipe.readline().decode()


def answer(running, sent=b""):
    running.stdin.write(sent)
    record = json.loads(next_line(running.stdout))
    return f"{record['id']}{record['position']}{record['token']}"


def random_log(count=300):
    draw = random.Random(1)
    return [f"{time},{draw.choice('abcdefg')},{draw.choice('xy')}" for time in range(count)]


def test_the_numbers_are_those_of_evaluate_and_predict():
    model = general()
    log_file = table(*random_log())
    rows = hmmcli("filter", model, log_file, *TIMED, "--window", 3).rows
    assert list(rows[0]) == [
        "id",
        "position",
        "token",
        "log_probability",
        "window",
        "state",
        "A",
        "B",
    ]
    assert [f"{row['id']},{row['token']}" for row in rows] == [
        line.partition(",")[2] for line in random_log()
    ]
    expected = figures(hmmcli("evaluate", model, log_file, *TIMED, "--per-token").rows)
    assert figures(rows) == pytest.approx(expected)
    for predicted in hmmcli("predict", model, log_file, *TIMED, "--top", 1).rows:
        own = [row for row in rows if row["id"] == predicted["id"]]
        assert float(own[-1]["A"]) == pytest.approx(float(predicted["A"]))
        assert own[-1]["state"] == max("AB", key=lambda state: float(predicted[state]))
        assert float(own[-1]["window"]) == pytest.approx(sum(figures(own[-3:]).values()) / 3)


@pytest.mark.parametrize("separator", ",;")
def test_remembered_columns_with_channels_bins_and_covariates(separator):
    draw = random.Random(2)
    rows = [["job", "level", "event", "load"]]
    for _ in range(200):
        numbers = [f"{draw.random() * 9:.2f}" for _ in range(2)]
        rows.append([draw.choice("abc"), numbers[0], draw.choice("xy"), numbers[1]])
    text = "".join(separator.join(row) + "\n" for row in rows)
    data = write("log.csv", text.replace(".", ",") if separator == ";" else text)
    columns = *COLUMNS, "--token-column", "level", "--bins", "level=3", "--covariate", "load"
    hmmcli("train-em", data, *columns, "--states", 2, "--restarts", 1, "-o", "m.yaml")
    expected = figures(hmmcli("evaluate", "m.yaml", data, "--per-token").rows)
    assert figures(hmmcli("filter", "m.yaml", data).rows) == pytest.approx(expected)
    swapped = "--token-column", "level", "--token-column", "event"
    assert figures(hmmcli("filter", "m.yaml", data, *swapped).rows) == pytest.approx(expected)

    header, first, *rest = Path(data).read_text().splitlines(keepends=True)
    bad = separator.join(["a", "1", "x", "heavy\n"])
    outcome = hmmcli(
        "filter", "m.yaml", write(data, "".join([header, first, bad, *rest])), status=2
    )
    assert figures(outcome.rows) == pytest.approx(expected)
    assert "log.csv:3: skipped" in outcome.err


def test_plain_text_is_a_sequence_a_line_or_a_sensor():
    model = coin()
    by_line = hmmcli("filter", model, write("a.txt", "x y\n\nx\n"))
    assert told(by_line) == "11x 12y 13<end> 31x 32<end>"
    sensor = write("b.txt", "x\ny\n\nx\n")
    assert told(hmmcli("filter", model, sensor)) == "11x 12y 13x"
    stated = hmmcli("filter", model, sensor, "--input-format", "tokens")
    assert told(stated) == "11x 12<end> 21y 22<end> 41x 42<end>"
    mixed = hmmcli("filter", model, write("c.txt", "x\nx y\ny\n"), status=2)
    assert told(mixed) == "11x 12y"
    assert "c.txt:2: skipped" in mixed.err


def test_twenty_strange_events_in_4000_are_caught():
    tokens = random.Random(3).choices("xy", k=4000)
    quiet = model_file([1], [[1]], [[0.499, 0.499, 0.002]], states="A", symbols="xyz")
    gate = "--fail-under", -3
    hmmcli("filter", quiet, write("normal.txt", "\n".join(tokens)), *gate)
    tokens[2000:2020] = "z" * 20
    hmmcli("evaluate", quiet, "-s", " ".join(tokens), *gate)
    outcome = hmmcli("filter", quiet, write("odd.txt", "\n".join(tokens)), *gate, status=1)
    assert failures(outcome) == [("1", "2009")]  # 9 × 6.21 + 11 × 0.70 is the first sum over 60
    assert len(outcome.rows) == 4000


def test_a_window_that_is_not_full_fails_when_it_is_bound_to_or_at_the_end():
    rows = ["0,recovers,y", *["0,recovers,x"] * 4, "0,short,y", *["0,bound,y"] * 4, "0,new,z"]
    gate = "--window", 4, "--fail-under", -1
    outcome = hmmcli("filter", coin(), table(*rows), *TIMED, *gate, status=1)
    assert failures(outcome) == [("bound", "2"), ("new", "1"), ("short", "1")]
    assert "3 ids had a window under -1" in outcome.err


def test_an_id_with_nothing_observed_fails():
    for idle in [], ["--idle", 1]:
        arguments = coin(), table("0,a,", "0,b,x"), *TIMED, "--fail-under", -9, *idle
        outcome = hmmcli("filter", *arguments, status=1)
        assert "sequence a has no observed token" in outcome.err
        assert "1 id had" in outcome.err


@pytest.mark.parametrize(
    "times",
    [
        ["0", "5", "9.5", "15", "20"],
        ["23:59:50", "23:59:55", "23:59:59.5", "00:00:05", "00:00:10"],
        [
            f"2027-01-02T{t}"
            for t in ("09:00Z", "10:00:05+01", "09:00:09.5Z", "09:00:15Z", "09:00:20Z")
        ],
    ],
)
def test_the_column_of_times_ends_ids(times):
    rows = [f"{time},{job},x" for time, job in zip(times, "abaca", strict=True)]
    outcome = hmmcli("filter", coin(), table(*rows), *TIMED, "--idle", 10)
    assert told(outcome) == "a1x b1x a2x b2<end> c1x a3<end> a1x c2<end> a2<end>"
    assert float(outcome.rows[3]["log_probability"]) == pytest.approx(log(0.1))


def test_a_wild_time_does_not_stop_the_clock():
    rows = "9e9,a,x", "1,b,x", "20,c,x"
    outcome = hmmcli("filter", coin(), table(*rows), *TIMED, "--idle", 10)
    assert told(outcome) == "a1x b1x b2<end> c1x c2<end> a2<end>"


def test_the_gate_judges_the_end():
    arguments = coin(), table("0,cut,x", *["0,whole,x"] * 9), *TIMED, "--fail-under", -1
    hmmcli("filter", *arguments)
    assert failures(hmmcli("filter", *arguments, "--idle", 5, status=1)) == [("cut", "2")]


def test_rows_do_not_depend_on_how_the_input_was_cut(monkeypatch):
    rows = random_log()
    rows[100] = "soon,a,x"
    arguments = "filter", coin(), table(*rows), *TIMED, "--idle", 6, "--fail-under", -1.2
    whole = hmmcli(*arguments, status=2)
    monkeypatch.setattr(lines, "_RUN_BYTES", 7)
    assert hmmcli(*arguments, status=2) == whole
    assert len(failures(whole)) > 10


def test_open_ids_are_limited_and_idle_frees_them(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_IDS", 5)
    arguments = "filter", coin(), table(*(f"{n},job{n},x" for n in range(50))), *TIMED
    outcome = hmmcli(*arguments, status=2)
    assert len(outcome.rows) == 5
    assert "--idle" in outcome.err
    assert len(hmmcli(*arguments, "--idle", 3).rows) == 100


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"1,a,x,x,x", "5 cells"),
        (b"1,a", "2 cells"),
        (b"1,a,\xff", "not utf-8"),
        (b"1,a,\0", "not utf-8"),
        (b"soon,a,x", "as a time"),
        (b"1e999,a,x", "as a time"),
        (b"2027-01-01,a,x", "but the first is a number"),
        (b'1,a,"x', "quote"),
        (b"1,,x", "no id"),
        (b"time,job,event", "header is repeated"),
        pytest.param(b"x" * (limits.EVENT_LINE_CHARACTERS + 1), "longer than", id="long"),
    ],
)
def test_a_bad_row_is_named_skipped_and_counted(bad, cause):
    clean = hmmcli("filter", general(), table("0,a,x", '2,a,"y"'), *TIMED)
    data = write("log.csv", b"time,job,event\r\n0,a,x\r\n" + bad + b'\r\n2,a,"y"')
    outcome = hmmcli("filter", general(), data, *TIMED, "-o", "out.tsv", status=2)
    assert Path("out.tsv").read_text() == clean.out
    assert re.search(f"log.csv:3: skipped: .*{cause}", outcome.err)
    assert "1 line could not be read" in outcome.err


@pytest.mark.parametrize("bad", ['{"job": "a", "ev', "[1]", '{"job": "a", "event": []}', "{}"])
def test_a_bad_first_line_of_json_is_skipped(bad):
    data = write("log.jsonl", bad + '\n{"job": "a", "event": "x"}\n')
    outcome = hmmcli("filter", general(), data, *COLUMNS, status=2)
    assert told(outcome) == "a1x"
    assert "log.jsonl:1: skipped" in outcome.err


def test_input_that_is_wrong_as_a_whole_is_refused():
    model = general()
    write("out.tsv", "older")
    export = SAMPLES / "jobs-export.jsonl"
    assert "Did you mean" in refused("filter", model, export, "--token-column", "evnt")
    assert "no column" in refused("filter", model, table("0,a,x"), "--token-column", "evnt")
    assert "wide table" in refused("filter", model, write("w.csv", "id,t1,t2\na,x,y\n"))
    assert "--input-format csv" in refused("filter", model, table("0,a,x", name="log"))
    assert "--input-format jsonl" in refused("filter", model, write("j", '{"a": 1, "b": 2}\n'))
    assert "no events" in refused("filter", model, write("empty.txt", "\n"), "-o", "out.tsv")
    assert Path("out.tsv").read_text() == "older"


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ([], [b"x\n", b"y\n"]),
        (["--input-format", "csv", "--token-column", 1], [b"x\n", b"y\n"]),
        (["--input-format", "csv", *COLUMNS], [b"job,event\n1,x\n1,", b"y\n"]),
        (
            ["--input-format", "jsonl", *COLUMNS],
            [b'{"job": 1, "event": "x"}\n', b'\xff\n{\n{"job": 1, "event": "y"}\n'],
        ),
    ],
)
def test_a_pipe_is_answered_before_more_is_sent(options, sent):
    with process(general(), "-", "--format", "jsonl", *options) as running:
        assert [answer(running, text) for text in sent] == ["11x", "12y"]


def test_the_clock_ends_an_id_while_the_pipe_is_silent():
    options = "--input-format", "csv", *COLUMNS, "--idle", 0.05, "--fail-under", -1
    with process(coin(), "-", "--format", "jsonl", *options) as running:
        assert answer(running, b"job,event\na,x\n") == "a1x"
        assert answer(running) == "a2<end>"
        assert next_line(running.stderr).startswith("failed: sequence a ")
        assert answer(running, b"a,x\n") == "a1x"
        running.stdin.close()
        assert running.wait(PATIENCE) == 1


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_stopping_a_stream_keeps_its_rows():
    with process(coin(), "-", "--fail-under", -1, "-o", "out.tsv") as running:
        for sent in b"x\nz\n", b"x x\n":  # the second message shows that the rows are written
            running.stdin.write(sent)
            next_line(running.stderr)
        running.send_signal(signal.SIGTERM)
        assert running.wait(PATIENCE) == 143
    assert len(Path("out.tsv").read_text().splitlines()) == 3
