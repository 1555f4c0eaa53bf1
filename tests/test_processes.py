"""What only a real process shows: pipes, signals, terminals, and files left behind."""

import gzip
import json
import os
import pty
import re
import resource
import shlex
import signal
import stat
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, ENVIRONMENT, general, hmmcli, refused, visible, write

from hmmcli import __version__, load, make_model, save

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def start(*arguments, **options):
    return subprocess.Popen([BIN / "hmmcli", *map(str, arguments)], **PIPES | options)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = ENVIRONMENT | {"COLUMNS": "80", "TERM": "xterm-256color"}
    process = start(*arguments, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how Linux says that the other side has closed
        while chunk := os.read(ours, 65536):
            shown += chunk
    assert process.wait() == 0
    return shown.decode()


def test_module_version_and_help():
    version = subprocess.check_output([sys.executable, "-m", "hmmcli", "--version"], text=True)
    assert version.split()[:2] == ["hmmcli", __version__]
    assert "train-supervised" in hmmcli("-h").out
    assert hmmcli("--quiet", "evaluate", general(), "-s", "x").err == ""


def test_standard_input_may_be_compressed_and_nothing_is_coloured_in_a_pipe():
    environment = ENVIRONMENT | {"FORCE_COLOR": "1", "GITHUB_ACTIONS": "true", "LC_ALL": "C"}
    process = start("decode", visible("中文"), "-", stdin=subprocess.PIPE, env=environment)
    out, err = process.communicate(gzip.compress("中 文\n".encode()))
    assert out.decode().endswith("\t中 文\n") and b"Summary" in err and b"\x1b" not in err


def test_a_closed_pipe_is_silent():
    process = start("evaluate", general(), write("a.txt", "x y\n" * 50_000))
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ("2>/dev/full", 0),
        ("2>&-", 0),
        ("-o out >&-", 0),
        (">&-", 2),
        (">/dev/full", 2),
        ("-h >/dev/full", 2),
    ],
)
def test_full_and_closed_streams(rest, status):
    command = f"hmmcli evaluate {general()} -s x {rest}"
    assert subprocess.run(command, shell=True, env=ENVIRONMENT, **PIPES).returncode == status


def test_a_full_disk_leaves_the_old_file():
    def shrink_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    write("out.tsv", "old")
    process = start(
        "evaluate",
        general(),
        write("a.txt", "x y\n" * 500),
        "-o",
        "out.tsv",
        preexec_fn=shrink_disk,
    )
    assert b"out.tsv: cannot write" in process.communicate()[1] and process.returncode == 2
    assert Path("out.tsv").read_text() == "old"
    assert sorted(os.listdir()) == ["a.txt", "m.yaml", "out.tsv"]


def test_outputs_are_checked_first_and_never_destroy_anything():
    write("a.txt", "x y\n")
    os.symlink("a.txt", "alias")
    for output in "a.txt", "alias", "m.yaml":
        assert "also an input" in refused("evaluate", general(), "a.txt", "-o", output)
    for output in "no/such/folder", ".":
        assert "cannot write" in refused("train-em", "absent.txt", "--states", 2, "-o", output)
    os.chmod(write("real.tsv", "old"), 0o640)
    os.symlink("real.tsv", "link")
    hmmcli("evaluate", "m.yaml", "a.txt", "-o", "link")
    assert os.path.islink("link") and Path("real.tsv").read_text().startswith("id\t")
    assert stat.S_IMODE(os.stat("real.tsv").st_mode) == 0o640
    os.mkfifo("fifo")
    process = start("evaluate", "m.yaml", "a.txt", "-o", "fifo")
    assert Path("fifo").read_text().startswith("id\t") and process.wait() == 0
    assert Path("fifo").is_fifo()


def test_a_bug_is_not_a_failed_check(monkeypatch):
    def broken(*_):
        raise EOFError

    monkeypatch.setattr("hmmcli.inference.evaluation.evaluate", broken)
    assert "Traceback" in hmmcli("evaluate", general(), "-s", "x", status=70).err


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_run_carries_on(sent):
    hmmcli("sample", general(), "--count", 50, "-o", "my data.txt")
    arguments = "my data.txt", "--states=2", "--tol", 0, "--max-iter", 10**8, "-o", "out.yaml"
    process = start("train-em", *arguments, "--format", "json", text=True)
    try:
        wait_for(Path("out.checkpoint.yaml").exists)
        process.send_signal(sent)
        out, err = process.communicate(timeout=60)
    finally:
        process.kill()
    assert len(load("out.checkpoint.yaml", pytest.fail).states) == 2
    assert not Path("out.yaml").exists()
    if sent == signal.SIGKILL:
        return
    summary = json.loads(out)["summary"]
    assert (process.returncode, summary["stopped"]) == (128 + sent, "interrupted")
    command = shlex.split(err.splitlines()[-1])
    carried_on = hmmcli(*command[1:], "--max-iter", 2).json["iterations"]
    assert carried_on[0]["log_likelihood"] == pytest.approx(summary["log_likelihood"], abs=1e-9)
    assert sorted(os.listdir()) == ["m.yaml", "my data.txt", "out.yaml"]


def test_on_a_terminal_tokens_and_states_line_up_and_stop_after_a_screenful():
    shown = on_terminal(
        "decode",
        visible(["中文字", "a"], ["N", "LONG"]),
        write("a.txt", "中文字 a a 中文字\n" * 500),
    )
    lines = re.sub(r"\x1b\[[0-9;]*m", "", shown).splitlines()
    assert lines[1:3] == ["中文字 a    a    中文字", "N      LONG LONG N"]
    assert len(lines) < 80 and any("more tokens" in line for line in lines)


def test_escape_codes_never_reach_a_terminal():
    model = visible(["\x1b]0;x\x07"], ["A"])
    for kind in "table", "tagged", "csv", "conllu":
        shown = on_terminal("decode", model, write("a.txt", "\x1b]0;x\x07\n"), "--format", kind)
        assert "\x1b]" not in shown and "\\x1b]0;x\\x07" in shown


def test_two_runs_keep_their_own_checkpoints_as_private_as_the_model():
    os.chmod(write("out.yaml", "old"), 0o600)
    endless = "-s", "x y y x", "--tol", 0, "--max-iter", 10**8, "-o", "out.yaml"
    runs = [start("train-em", *endless, "--states", states) for states in (2, 3)]
    try:
        wait_for(Path("out.checkpoint1.yaml").exists)
    finally:
        for run in runs:
            run.terminate()
    told = [re.search(rb"is in (\S+)\. ", run.communicate()[1])[1].decode() for run in runs]
    assert [len(load(name).states) for name in told] == [2, 3]
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in told] == [0o600] * 2


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        (["evaluate", "m.yaml"], "{n}\t2\t-1."),
        (["evaluate", "m.yaml", "--format", "json"], '"id":"{n}"'),
        (["evaluate", "m.yaml", "--format", "table"], "{n}         2"),
        (["decode", "m.yaml", "--format", "tagged"], "x/A y/B"),
        (["predict", "m.yaml", "--top", 1], "{n}\t1\t"),
        (
            ["classify", "--model", "a=m.yaml", "--model", "b=m.yaml", "--format", "jsonl"],
            '"id":"{n}"',
        ),
    ],
)
def test_a_running_process_answers_line_by_line(arguments, answer):
    general()
    with start(*arguments, "-", "-q", stdin=subprocess.PIPE, text=True, bufsize=1) as process:
        watchdog = threading.Timer(30, process.kill)
        watchdog.start()
        for number in 1, 2, 3:
            process.stdin.write("x y\n")
            assert any(answer.format(n=number) in line for line in process.stdout)
        watchdog.cancel()
        process.stdin.close()
        assert process.wait() == 0


def test_a_gate_names_failures_as_they_come():
    with start(
        "evaluate", general(), "-", "--fail-under", -2, stdin=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        watchdog = threading.Timer(30, process.kill)
        watchdog.start()
        process.stdin.write("x x\nx new\n")
        assert process.stderr.readline().startswith("failed: sequence 2 ")
        watchdog.cancel()
        process.stdin.close()
        assert process.wait() == 1


def test_an_interrupt_stops_a_long_sequence_soon():
    size = 600
    rng = np.random.default_rng(0)
    rows = rng.dirichlet(np.ones(size), size + 1)
    save(make_model(range(size), "AC", rows[0], rows[1:], np.full((size, 2), 0.5)), "m.npz")
    write("a.fa", "".join(f">{n}\n{'AC' * 2_000_000}\n" for n in range(2)))
    process = start("decode", "m.npz", "a.fa", "-o", "out.bed")
    time.sleep(2)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=10) == 130
