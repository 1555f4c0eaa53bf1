"""Whole commands, from start to last byte, beside a script that uses hmmlearn."""

import json
from pathlib import Path

import numpy as np
import yaml
from hmmlearn.hmm import CategoricalHMM

from benchmarks import shapes
from benchmarks.harness import best_time, heading, hmmcli, ratio, row, script
from hmmcli import load, save


def _compare(name, model, data, targets, updates=10, runs=5, saved_as="yaml"):
    out = "out.bed" if ".f" in Path(data).name else "out.tsv"
    jobs = {
        "evaluate": ("evaluate", f"{model}.{saved_as}", data, "-o", "out.tsv"),
        "decode": ("decode", f"{model}.{saved_as}", data, "-o", out),
        "train": (
            "train-em",
            "--init",
            f"{model}.{saved_as}",
            data,
            "--max-iter",
            updates,
            "--tol",
            0,
            "-o",
            f"out.{saved_as}",
            "--format",
            "json",
        ),
    }
    for job, target in targets.items():
        ours, report = best_time(lambda job=job: hmmcli(*jobs[job]), runs, 6)
        theirs, printed = best_time(
            lambda job=job: script(
                "with_hmmlearn.py", job, f"{model}.npz", data, "peer.out", updates
            ),
            runs,
            6,
        )
        if job == "train":
            answer = json.loads(report)["iterations"][-2]["log_likelihood"]
        else:
            hmmcli(*jobs[job][:-1], "check.tsv")
            answer = sum(
                float(line.split("\t")[2])
                for line in Path("check.tsv").read_text().splitlines()[1:]
            )
        assert np.isclose(answer, float(printed), rtol=1e-8), (name, job)
        row(
            name,
            f"{updates} EM updates" if job == "train" else job,
            f"{ours:.2f}",
            f"{theirs:.2f}",
            ratio(theirs / ours, target),
            f"{target}×",
        )
        name = ""


def _drawn(model, count, length):
    hmmcli("sample", f"{model}.npz", "--count", count, "--length", length, "-o", f"{model}.txt")
    return f"{model}.txt"


def main(options):
    heading(
        "Whole commands, seconds", "input", "work", "hmmcli", "hmmlearn script", "ratio", "target"
    )
    large = {"evaluate": 2, "decode": 2, "train": 5}
    dna = shapes.saved("dna", shapes.random_model(8, "ACGT", "sticky"))
    _compare("FASTA of 3M, 8 states", dna, shapes.write_fasta("dna.fa", 3_000_000), large)
    five = shapes.saved("five", shapes.random_model(5, "ACGT", "sticky"))
    _compare(
        "FASTA of 6M, 5 states",
        five,
        shapes.write_fasta("six.fa", 6_000_000),
        {"train": 4},
        updates=5,
    )
    words = shapes.saved("words", shapes.random_model(17, 20_000))
    _compare(
        "80,000 of 25, 17 states, 20,000 symbols, .npz",
        words,
        _drawn(words, 80_000, 25),
        large,
        saved_as="npz",
    )
    _compare("the same, with a YAML model", words, "words.txt", {"evaluate": 2, "decode": 2})
    wide = shapes.saved("wide", shapes.random_model(64, 100))
    _compare("300 of 1,000, 64 states", wide, _drawn(wide, 300, 1000), large | {"train": 8})
    if options.data:
        _compare("`ecoli.fna.gz`, 8 states", dna, options.data / "dna/ecoli.fna.gz", large)
        clicks = options.data / "events/fifa-clicks.txt"
        symbols = shapes.read_real(clicks)[0]
        _compare(
            "`fifa-clicks.txt`, 16 states",
            shapes.saved("clicks", shapes.random_model(16, symbols)),
            clicks,
            large,
        )
    for states, symbols in (2, 27), (4, 6), (8, 27):
        small = shapes.saved("small", shapes.random_model(states, symbols, "sticky", 0.9))
        _compare(
            f"one of 3,000, {states} states",
            small,
            _drawn(small, 1, 3000),
            {"train": 2},
            updates=500,
        )
    _compare("three tokens", small, _drawn(small, 1, 3), {"evaluate": 3, "decode": 3}, runs=20)
    pairs = [
        (
            best_time(lambda: hmmcli("evaluate", "small.yaml", "small.txt"), 1)[0],
            best_time(lambda: script("empty_command.py"), 1)[0],
        )
        for _ in range(30)
    ]
    ours, empty = np.min(pairs, axis=0)
    print(f"\nThree tokens take {ours / empty:.2f} times an empty command's {empty:.3f} s.")
    _sampling()
    _yaml(words)


def _yaml(name):
    model, text = load(f"{name}.yaml"), Path(f"{name}.yaml").read_text()
    their_loading, plain = best_time(lambda: yaml.load(text, yaml.CSafeLoader), 2)
    their_saving = best_time(lambda: yaml.dump(plain, Dumper=yaml.CSafeDumper), 2)[0]
    loading, saving = (
        best_time(work, 3)[0]
        for work in (lambda: load(f"{name}.yaml"), lambda: save(model, "out.yaml"))
    )
    print(
        f"\nThe YAML model of 340,000 numbers loads in {loading:.2f} s, "
        f"{ratio(their_loading / loading, 4)} "
        f"PyYAML's libyaml loader, and saves at {ratio(their_saving / saving, 4)} its dumper."
    )


def _sampling():
    heading(
        "Sampling, seconds", "tokens", "hmmcli, whole command", "hmmlearn, the calls alone", "ratio"
    )
    model = shapes.random_model(8, 27, "sticky", 0.9)
    peer = CategoricalHMM(8, n_features=27, random_state=0)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = (
        model.start,
        model.transitions,
        model.emissions,
    )
    for count, length in (1, 1_000_000), (40_000, 25):
        ours = best_time(lambda count=count, length=length: _drawn("small", count, length))[0]
        theirs = best_time(
            lambda count=count, length=length: [peer.sample(length) for _ in range(count)], 1
        )[0]
        row(f"{count:,} of {length:,}", f"{ours:.2f}", f"{theirs:.2f}", ratio(theirs / ours, 10))
    row("3", f"{best_time(lambda: _drawn('small', 1, 3))[0]:.2f}", "", "")
