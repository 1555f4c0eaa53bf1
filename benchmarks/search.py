"""`train-em --states N` with default options, beside twenty restarts of hmmlearn."""

import json
import logging
import shutil
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from benchmarks import shapes
from benchmarks.harness import best_time, heading, hmmcli, ratio, row, run

# File, states, the best log-likelihood known, how far short still counts, and reading options.
CASES = [
    ("dna/lambda.fa.gz", 2, -66_678.1, 1, {}),
    ("events/letters.txt", 2, -137_209.3, None, {"input_format": "chars"}),
    ("tables/mvad.csv", 4, -23_008.9, None, {"columns": "Jul.93:Jun.99"}),
    ("events/hdfs-normal.txt", 8, -70_597.4, None, {}),
]


def _restarts(sequences, states):
    tokens, lengths = np.concatenate(sequences)[:, None], list(map(len, sequences))
    settings = {
        "implementation": "scaling",
        "tol": 1e-3,
        "n_iter": 1000 if len(lengths) == 1 else 200,
    }
    models = (CategoricalHMM(states, random_state=seed, **settings) for seed in range(20))
    return max(model.fit(tokens, lengths).score(tokens, lengths) for model in models)


def main(options):
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    columns = (
        "best known",
        "seeds that reach it",
        "worst seed",
        "mean seconds",
        "hmmlearn's best",
        "its seconds",
        "ratio",
    )
    heading("Finding the best model", "data", "states", *columns)
    for path, states, best, slack, extra in CASES:
        command = (
            "train-em",
            options.data / path,
            *shapes.flags(extra),
            "--states",
            states,
            "-o",
            "m.yaml",
            "--format",
            "json",
        )
        seeds = range(10 * options.seed, 10 * options.seed + 10)
        times, reports = zip(
            *(best_time(lambda s=s, c=command: hmmcli(*c, "--seed", s), 1) for s in seeds),
            strict=True,
        )
        found = [json.loads(report)["summary"]["log_likelihood"] for report in reports]
        reached = sum(score >= best - (slack or -0.002 * best) for score in found)
        sequences = shapes.read_real(options.data / path, **extra)[1]
        theirs, their_best = best_time(lambda s=sequences, n=states: _restarts(s, n), 1)
        ours = sum(times) / len(times)
        figures = (
            f"{best:,.1f}",
            f"{reached} of 10",
            f"{min(found):,.1f}",
            f"{ours:.1f}",
            f"{their_best:,.1f}",
            f"{theirs:.0f}",
        )
        row(f"`{path.split('/')[1]}`", states, *figures, ratio(theirs / ours, 10))
    _richer_models(options.data, range(10 * options.seed, 10 * options.seed + 10))


def _found(*arguments):
    seconds, report = best_time(
        lambda: hmmcli("train-em", *arguments, "-o", "m.yaml", "--format", "json"), 1
    )
    return seconds, json.loads(report)["summary"]["log_likelihood"]


def _richer_models(data, seeds):
    heading(
        "Finding richer models",
        "data",
        "options",
        "best known",
        "seeds that reach it",
        "worst seed",
        "mean seconds",
    )
    channels = [
        f"--channel={name}={data}/tables/biofam3c-{name}.csv.gz"
        for name in ("married", "children", "left")
    ]
    marks = data / "chromatin/GM12878_chr11_binary.txt.gz"
    for name, given, options, best, tries in [
        (
            "mvad.csv",
            [data / "tables/mvad.csv", "--columns=Jul.93:Jun.99"],
            "--states 3 --clusters 2",
            -21_975.1,
            10,
        ),
        ("biofam3c-*", [*channels, "--id-column=id"], "--states 5", -14_173.0, 10),
        (
            "biofam3c-*",
            [*channels, "--id-column=id"],
            "--states 5 --topology forward",
            -14_173.0,
            10,
        ),
        (marks.name, [marks], "--states 10", -346_070.8, 3),
    ]:
        times, found = np.transpose(
            [_found(*given, *options.split(), "--seed", seed) for seed in seeds[:tries]]
        )
        reached = f"{sum(found > best - 0.1)} of {tries}"
        row(
            f"`{name}`",
            f"`{options}`",
            f"{best:,.1f}",
            reached,
            f"{min(found):,.1f}",
            f"{times.mean():.1f}",
        )
    if shutil.which("ChromHMM"):
        Path("marks").mkdir()
        shutil.copy(marks, "marks")
        command = (
            "ChromHMM",
            "LearnModel",
            "-p",
            0,
            "-noautoopen",
            "-nobed",
            "-nobrowser",
            "-noenrich",
            "-noimage",
        )
        theirs, log = best_time(lambda: run(*command, "marks", "learnt", 10, "hg18"), 1)
        score = float(
            [
                line.split()
                for line in log.splitlines()
                if line.split()[:1] and line.split()[0].isdecimal()
            ][-1][1]
        )
        print(
            f"\nChromHMM's `LearnModel`, on every core, reaches {score:,.1f} "
            f"in {theirs:.0f} s: {ratio(theirs / times.mean(), 2)} as long."
        )
