"""Whole commands that have no peer, on a small input and a large one."""

import json
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import shapes
from benchmarks.harness import HMMCLI, best_time, heading, hmmcli, row

SIZES = {"small": (1, 3), "large": (40_000, 25)}
COMMANDS = [
    "predict words.yaml {}.txt",
    "decode words.yaml {}.txt --top 5",
    "decode words.yaml {}.txt --sample 5",
    "decode words.yaml {}.txt --posteriors",
    "evaluate words.yaml {}.txt --per-token",
    "evaluate words.yaml {}.tagged --use-labels",
    "classify --model a=words.yaml --model b=other.yaml {}.txt",
    "evaluate words.yaml {}.jsonl --id-column id --token-column event --time-column time",
    "decode words.yaml {}.txt --plot out.png",
    "decode dna.yaml {}.fa --state s0 --format bedgraph",
    "train-supervised {}.fa --labels {}.bed --context 1",
    "train-supervised {}.tagged --order 2 --context 1",
    "train-em {}.txt --states 4 --context 1 --restarts 1 --max-iter 10",
    "train-em {}.txt --states 4 --order 2 --restarts 1 --max-iter 10",
]


def _write_inputs(name, count, length, seed):
    for extension in "txt", "tagged":
        hmmcli(
            "sample",
            "words.yaml",
            "--count",
            count,
            "--length",
            length,
            "--seed",
            seed,
            "-o",
            f"{name}.{extension}",
        )
    lines = Path(f"{name}.txt").read_text().splitlines()
    events = [
        {"id": id_, "time": at, "event": event}
        for id_, line in enumerate(lines)
        for at, event in enumerate(line.split())
    ]
    Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, reversed(events))))
    bases = max(count * length, 50)
    shapes.write_fasta(f"{name}.fa", bases, seed)
    Path(f"{name}.bed").write_text(
        "".join(f"simulated\t{at}\t{at + 20}\n" for at in range(0, bases, 500))
    )


def _round_trip():
    """The median seconds from writing a line to a running process until its answer."""
    command = HMMCLI, "evaluate", "words.yaml", "-", "--format", "jsonl", "-q"
    times, line = [], Path("small.txt").read_text()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        for _ in range(200):
            began = time.perf_counter()
            process.stdin.write(line)
            process.stdout.readline()
            times.append(time.perf_counter() - began)
    return median(times)


def main(options):
    for name, seed in ("words", options.seed), ("other", options.seed + 1):
        shapes.saved(name, shapes.random_model(17, 200, seed=seed))
    shapes.saved("dna", shapes.random_model(8, "ACGT", "sticky"))
    for name, size in SIZES.items():
        _write_inputs(name, *size, options.seed)
    heading("Other commands, seconds", "command", "a few tokens", "1M tokens")
    for command in COMMANDS:
        runs = (
            partial(hmmcli, *command.replace("{}", name).split(), "-o", "out") for name in SIZES
        )
        row(f"`{command.replace('{}', 'data')}`", *(f"{best_time(run, 3)[0]:.2f}" for run in runs))
    print(f"\nA running `evaluate` answers a line in {_round_trip() * 1e3:.1f} ms.")
