"""train-em on a real Dask scheduler and two workers, all on loopback."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, SAMPLES, general, hmmcli, refused, write
from distributed import Client
from numpy.testing import assert_allclose
from test_builds import copy_without
from test_processes import start, wait_for

from hmmcli import load
from hmmcli.training.em import cluster
from hmmcli.training.search import search

FILES = [f"part{n}.txt" for n in range(4)]
ENDLESS = "--tol", 0, "--max-iter", 10**8


@contextmanager
def running_cluster(folder, worker_environment=None):
    """Its address, and its processes: the scheduler and then the workers."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    card = folder / "scheduler.json"
    processes = [
        subprocess.Popen(
            [BIN / "dask", "scheduler", *local, "--port", "0", "--scheduler-file", card], **quiet
        )
    ]
    try:
        wait_for(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        worker = [BIN / "dask", "worker", address, *local, "--nthreads", "1", "--no-nanny"]
        processes += [subprocess.Popen(worker, env=worker_environment, **quiet) for _ in range(2)]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as (address, _):
        yield address


@pytest.fixture(autouse=True)
def parts(scratch_folder):
    for seed, name in enumerate(FILES):
        hmmcli(
            "sample",
            SAMPLES / "boxes.yaml",
            "--count",
            30 + seed,
            "--length",
            50,
            "--seed",
            seed,
            "-o",
            name,
        )


def assert_same_as_local(*options):
    hmmcli("train-em", *FILES, *options, "-o", "local.yaml")
    local, remote = (load(name, pytest.fail) for name in ("local.yaml", "remote.yaml"))
    assert local.symbols == remote.symbols
    for key, table in local.tables.items():
        assert_allclose(remote.tables[key].numbers, table.numbers, atol=1e-8)


@pytest.mark.parametrize("sample_tokens", [2000, 100_000])
def test_a_search_gives_the_local_model(address, monkeypatch, sample_tokens):
    monkeypatch.setattr(search, "SAMPLE_TOKENS", sample_tokens)
    write(FILES[2], Path(FILES[2]).read_text() + "red blue white\n")
    options = "--states", 2, "--restarts", 3, "--max-iter", 8, "--end"
    hmmcli("train-em", *FILES, *options, "--scheduler", address, "-o", "remote.yaml")
    assert_same_as_local(*options)


def test_bad_input_on_a_worker_reads_as_it_does_locally(address):
    write(FILES[1], "red\nred green\n")
    arguments = "train-em", "--init", SAMPLES / "boxes.yaml", *FILES, "-o", "out.yaml"
    assert refused(*arguments, "--scheduler", address) == refused(*arguments)
    assert "part1.txt:2: unknown token 'green'" in refused(*arguments)


def test_what_workers_cannot_do_is_refused(address, monkeypatch):
    arguments = "train-em", "--init", general(), "-o", "out.yaml", "--scheduler", address
    assert "absent.txt: a worker cannot read" in refused(*arguments, "absent.txt")
    assert "standard input" in refused(*arguments, "-")
    monkeypatch.setattr(cluster, "__version__", "0.0.0")
    assert "same version" in refused(*arguments, *FILES)


def test_uncompiled_workers_are_named_once_even_under_quiet(address, tmp_path):
    options = "--init", SAMPLES / "boxes.yaml", "--max-iter", 2
    arguments = "train-em", *FILES, *options, "-q", "-o", "remote.yaml", "--scheduler"
    assert hmmcli(*arguments, address).err == ""
    with running_cluster(tmp_path, copy_without("*.so")) as (uncompiled, _):
        notes = " ".join(hmmcli(*arguments, uncompiled).err.split())
    assert notes.count("not compiled") == 1 and f"worker on {socket.gethostname()}" in notes
    assert_same_as_local(*options)


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 0.5)
    with socket.socket() as unused:  # ours, and not listening
        unused.bind(("127.0.0.1", 0))
        nowhere = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "cannot reach" in refused(
            "train-em", *FILES, "--states", 2, "-o", "out.yaml", "--scheduler", nowhere
        )


def test_losing_a_worker_costs_only_time_and_losing_the_scheduler_keeps_the_checkpoint(tmp_path):
    with running_cluster(tmp_path) as (address, (scheduler, worker, _)):
        options = "--init", SAMPLES / "boxes.yaml", "--tol", 0, "--max-iter", 250
        run = start("train-em", *FILES, *options, "--scheduler", address, "-o", "remote.yaml")
        wait_for(Path("remote.checkpoint.yaml").exists)
        worker.kill()
        assert run.poll() is None
        assert run.wait(timeout=90) == 0, run.stderr.read()
        assert_same_as_local(*options)

        run = start(
            "train-em",
            *FILES,
            *options,
            *ENDLESS,
            "--scheduler",
            address,
            "-o",
            "lost.yaml",
            text=True,
        )
        try:
            wait_for(Path("lost.checkpoint.yaml").exists)
            scheduler.kill()
            message = run.communicate(timeout=30)[1]
        finally:
            run.kill()
    assert run.returncode == 2 and "lost the scheduler" in message and "Traceback" not in message
    assert len(load("lost.checkpoint.yaml", pytest.fail).states) == 3
    assert not os.path.exists("lost.yaml")


def two_channel_tables():
    for number, name in enumerate(FILES):
        rows = [
            f"{line},{token},{token[0] if at % 3 else 'z'},{'AB_'[min(at, 2)]},{1 + line % 2}"
            for line, text in enumerate(Path(name).read_text().splitlines()[:8])
            for at, token in enumerate(text.split()[number:])
        ]
        write(name, "\n".join(["id,ball,mark,tag,times", *rows]))
    return (
        "--input-format=csv",
        "--id-column=id",
        "--token-column=ball",
        "--token-column=mark",
        "--weight-column=times",
    )


def test_ids_are_noticed_across_the_workers_files(address):
    files = [write(f"ids{at}.txt", f"p{at} a b a\n") for at in range(3)]
    training = ["train-em", *files, "--states", 1, "-o", "m.yaml", "--scheduler", address]
    assert "like ids" in hmmcli(*training, status=2).err
    summary = hmmcli(*training, "--as-is", "--format", "json").json["summary"]
    assert summary["commonest_symbols"][0] == {"channel": "", "symbol": "a", "count": 6}


@pytest.mark.parametrize(
    "options",
    [
        "--states 2 --context 2 --order 2 --restarts 2",
        "--states 2 --clusters 2 --topology forward --restarts 3",
        "--use-labels --state-column tag --context 1",
        "--init rich.yaml --restarts 2",
        "--init wider.yaml",
    ],
)
def test_every_kind_of_model_gives_the_local_result(address, options):
    rows = "[[0.5, 0.5], [0.5, 0.5], [0.2, 0.8]]"
    common = (
        "states: [a, b, c]\nstart: [0.5, 0.3, 0.2]\ntied: "
        "[[a, b]]\nfixed: [[start, a]]\nchannels:\n"
        f"  ball: {{symbols: [red, white], emissions: {rows}}}\n"
        "  mark: {symbols: [r, w, z], emissions: [[.2, .3, .5], [.2, .3, .5], [.6, .2, .2]]}\n"
    )
    write(
        "rich.yaml",
        common + "transitions: [[.6, .2, .2], [.1, .6, .3], [.3, .3, .4]]\nmin_stay: {a: 3}",
    )
    write(
        "wider.yaml",
        common + "transitions: [[{a: .5}, .5], [{c: .2}, .8], [{}, 1]]\nwider: [.3, .3, .4]",
    )
    options = *options.split(), *two_channel_tables(), "--max-iter", 4
    hmmcli("train-em", *FILES, *options, "--scheduler", address, "-o", "remote.yaml")
    assert_same_as_local(*options)


def test_a_rare_regime_is_found_on_a_worker(address):
    rng = np.random.default_rng(0)
    for number, name in enumerate(FILES):
        bases = rng.choice(list("ACGT"), 100_000, p=[0.3, 0.2, 0.2, 0.3])
        bases[53_000 : 53_000 + 1500 * (number == 2)] = rng.choice(list("CG"), 1500 * (number == 2))
        write(name, "".join(bases))
    hmmcli(
        "train-em",
        *FILES,
        "--input-format=chars",
        "--states=2",
        "--scheduler",
        address,
        "-o",
        "m.yaml",
    )
    assert len(hmmcli("decode", "m.yaml", *FILES, "--format", "bed").out.splitlines()) == 6


def test_another_version_of_dask_is_named(address, monkeypatch):
    versions = Client.get_versions

    def with_an_old_scheduler(client):
        found = versions(client)
        found["scheduler"]["packages"]["distributed"] = "2020.1"
        return found

    monkeypatch.setattr(Client, "get_versions", with_an_old_scheduler)
    assert "Dask 2020.1" in refused(
        "train-em", *FILES, "--states=2", "-o", "m.yaml", "--scheduler", address
    )


def test_an_interval_that_no_file_has_is_an_error_here_too(address):
    files = write("a.fa", ">a\nACGT\n"), write("b.fa", ">b\nGGCC\n")
    options = "--use-labels", "--labels", "a.bed", "--scheduler", address, "-o", "m.yaml"
    write("a.bed", "a 0 2 x\nb 0 2 x\nzz 0 2 x\n")
    assert "a.bed:3: there is no FASTA record 'zz'" in refused("train-em", *files, *options)
