"""`filter` and `Filter`: their speed, and a gate on interleaved HDFS logs."""

import csv
import random
import re
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np

import hmmcli as library
from benchmarks.harness import HMMCLI, best_time, heading, hmmcli, row

STATES = 8
SYMBOLS = [f"e{number}" for number in range(30)]
IDS = 1000
EVENTS = 1_000_000
ROUND_TRIPS = 2000
COLUMNS = "--id-column", "job", "--token-column", "event"
IDLE = 60  # seconds; in the interleaved logs, a job's events are at most 10 apart
FAILED_SHARE = 0.01  # of the training jobs, which sets the threshold


def main(options):
    _speed(np.random.default_rng(options.seed))
    if options.data:
        _gate(options.data / "events", random.Random(options.seed))


def _speed(rng):
    start = rng.dirichlet(np.ones(STATES))
    transitions = rng.dirichlet(np.ones(STATES), STATES)
    emissions = rng.dirichlet(np.ones(len(SYMBOLS)), STATES)
    states = [f"s{number}" for number in range(STATES)]
    model = library.make_model(states, SYMBOLS, start, transitions, emissions)
    library.save(model, "model.yaml")
    tokens = rng.choice(SYMBOLS, EVENTS).tolist()
    jobs = rng.integers(IDS, size=EVENTS).tolist()
    _write_log("log.csv", zip(np.arange(EVENTS) / 1000, jobs, tokens, strict=True))

    heading(f"Live events at {STATES} states", "measure", "result", "target")
    gated = "--time-column", "time", "--idle", IDLE, "--fail-under", -9
    for name, flags in ("", ()), (", with times, --idle and a gate", gated):
        command = [HMMCLI, "filter", "model.yaml", "log.csv", *COLUMNS, *map(str, flags)]
        seconds, _ = best_time(
            lambda command=command: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        )
        row(f"events a second over {IDS:,} ids{name}", f"{EVENTS / seconds:,.0f}", "200,000")
    row("median answer from a pipe", f"{_answer_time(tokens) * 1e3:.2f} ms", "1 ms")
    update = library.Filter(model).update
    seconds, _ = best_time(lambda: [update(token) for token in tokens[:ROUND_TRIPS]])
    row("one `update`", f"{seconds / ROUND_TRIPS * 1e6:.1f} µs", "20 µs")


def _write_log(path, events):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([("time", "job", "event"), *events])


def _answer_time(tokens):
    command = [HMMCLI, "filter", "model.yaml", "-", "--input-format", "csv", *COLUMNS]
    times = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"job,event\n0,e0\n")
        process.stdin.flush()
        for _ in "header", "first row":
            process.stdout.readline()
        for number, token in enumerate(tokens[:ROUND_TRIPS]):
            began = time.perf_counter()
            process.stdin.write(f"{number % IDS},{token}\n".encode())
            process.stdin.flush()
            process.stdout.readline()
            times.append(time.perf_counter() - began)
    return median(times)


def _gate(events, draw):
    """Trains on half of the normal jobs, which alone set the threshold."""
    normal = (events / "hdfs-normal.txt").read_text().splitlines()
    draw.shuffle(normal)
    training = normal[::2]
    Path("train.txt").write_text("\n".join(training))
    recipe = "--states", STATES, "--end", "--pseudocount", 0.001
    hmmcli("train-em", "train.txt", *recipe, "-o", "gate.yaml")
    threshold = np.quantile(_lowest_windows("train.txt"), FAILED_SHARE, method="lower")

    abnormal = (events / "hdfs-abnormal.txt").read_text().splitlines()
    kinds = {"abnormal": abnormal, "held-out normal": normal[1::2]}
    jobs = {
        (kind, str(number)): line.split()
        for kind, lines in kinds.items()
        for number, line in enumerate(lines)
    }
    _write_log("hdfs.csv", _interleaved(jobs, draw))
    flags = *COLUMNS, "--time-column", "time", "--idle", IDLE, "--fail-under", threshold
    command = [HMMCLI, "filter", "gate.yaml", "hdfs.csv", *map(str, flags), "-o", "rows.tsv"]
    messages = subprocess.run(command, capture_output=True, text=True).stderr
    failures = re.findall(r"sequence (.+)/(\d+) has a window .* position (\d+)", messages)

    columns = "jobs", "failed", "before their end", "median position", "median events to spare"
    heading(f"Interleaved HDFS logs, with --fail-under {threshold:.3f}", *columns)
    for kind, lines in kinds.items():
        found = [(int(at), len(jobs[kind, number])) for own, number, at in failures if own == kind]
        early = [(at, length) for at, length in found if at <= length]
        row(
            f"{len(lines):,} {kind}",
            f"{len(found):,} ({len(found) / len(lines):.2%})",
            f"{len(early):,}",
            median([at for at, _ in early]) if early else "",
            median([length - at for at, length in early]) if early else "",
        )


def _lowest_windows(path, size=20):
    """Each job's lowest of the windows that are judged whole: the full ones and the last."""
    lowest = defaultdict(float)
    for step in csv.DictReader(hmmcli("filter", "gate.yaml", path).splitlines(), delimiter="\t"):
        if int(step["position"]) >= size or step["token"] == "<end>":
            lowest[step["id"]] = min(lowest[step["id"]], float(step["window"]))
    return list(lowest.values())


def _interleaved(jobs, draw):
    """The logs have no times, so ten jobs start each second, and take 1 to 10 for each event."""
    events = []
    for (kind, number), tokens in jobs.items():
        now = draw.randrange(len(jobs) // 10)
        for token in tokens:
            now += draw.randint(1, 10)
            events.append((now, f"{kind}/{number}", token))
    return sorted(events)
