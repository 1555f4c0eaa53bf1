"""Tagging, segmenting and gating with default options, on real files."""

import json
import random
from itertools import accumulate, pairwise
from pathlib import Path

from jieba import finalseg

from benchmarks.harness import best_time, heading, hmmcli, ratio, row, script

TAGGING = {
    "CoNLL-2000 parts of speech": (
        "conll2000-train.txt",
        "conll2000-test.txt",
        "--input-format=columns",
        "--state-column=2",
    ),
    "English EWT, dev → test": ("en_ewt-ud-dev.conllu", "en_ewt-ud-test.conllu"),
    "Chinese GSDSimp, dev → test": ("zh_gsdsimp-ud-dev.conllu", "zh_gsdsimp-ud-test.conllu"),
}


def _scored(train, test, *flags):
    hmmcli("train-supervised", train, *flags, "-o", "model.yaml")
    return json.loads(hmmcli("decode", "model.yaml", test, *flags, "--score", "--format", "json"))[
        "summary"
    ]


def _jieba_f1(path):
    right = total = 0
    for line in path.read_text(encoding="utf-8").splitlines():
        true, found = (
            set(pairwise([0, *accumulate(map(len, words))]))
            for words in (line.split(), finalseg.cut(line.replace(" ", "")))
        )
        right, total = right + len(true & found), total + len(true) + len(found)
    return 2 * right / total


def main(options):
    columns = (
        "hmmcli",
        "on unknown tokens",
        "NLTK HMM",
        "NLTK perceptron",
        "model, MB",
        "speed against NLTK HMM",
    )
    heading("Accuracy, %", "train → test", *columns)
    for name, (train, test, *flags) in TAGGING.items():
        files = [options.data / "tagging" / each for each in (train, test)]
        seconds, ours = best_time(lambda files=files, flags=flags: _scored(*files, *flags), 3)
        theirs, hmm = best_time(lambda files=files: script("with_nltk.py", "hmm", *files), 1)
        scores = (
            ours["accuracy"],
            ours["unknown_accuracy"],
            hmm,
            script("with_nltk.py", "perceptron", *files),
        )
        size = f"{Path('model.yaml').stat().st_size / 1e6:.1f}"
        row(
            name,
            *(f"{100 * float(score):.2f}" for score in scores),
            size,
            ratio(theirs / seconds, 2),
        )
    train, test = (options.data / f"segmentation/gsdsimp-{part}.txt" for part in ("dev", "test"))
    f1 = _scored(train, test, "--input-format=segmented")["f1"]
    print(f"\nWord F1 on GSDSimp: {f1:.2%}, against {_jieba_f1(test):.2%} for jieba's own HMM.")
    heading("A gate on the HDFS logs", "split", "gate", "abnormal caught", "held-out normal failed")
    for seed in range(3 * options.seed, 3 * options.seed + 3):
        _gate(options.data / "events", seed)


def _gate(events, seed):
    """The recipe for logs: train on 60% of the normal ones, set the gate on 20%, test on 20%."""
    lines = (events / "hdfs-normal.txt").read_text().splitlines(keepends=True)
    random.Random(seed).shuffle(lines)
    fifth = len(lines) // 5
    for name, part in {
        "train": lines[2 * fifth :],
        "tune": lines[:fifth],
        "test": lines[fifth : 2 * fifth],
    }.items():
        Path(name).write_text("".join(part))
    hmmcli("train-em", "train", "--states", 8, "--end", "--pseudocount", 0.001, "-o", "gate.yaml")

    def summary(data, *flags):
        return json.loads(
            hmmcli("evaluate", "gate.yaml", data, "--format", "json", *flags, check=False)
        )["summary"]

    gate = summary("tune", "--unknown", "impossible")["per_token_quantiles"]["0.01"]
    caught, failed = (
        len(s["failed"]) / s["sequences"]
        for s in (
            summary(data, "--fail-under", gate) for data in (events / "hdfs-abnormal.txt", "test")
        )
    )
    row(seed, f"{gate:.3f}", f"{caught:.2%}", f"{failed:.2%}")
