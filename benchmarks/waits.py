"""Where people wait: whole commands beside those of the last release, in turns."""

import os
import time
from pathlib import Path

from benchmarks.harness import HMMCLI, heading, hmmcli, ratio, row, run


def seconds_and_cores(command):
    """The time that it takes, and how many cores it keeps busy."""
    before = os.times()
    began = time.perf_counter()
    run(*command)
    seconds = time.perf_counter() - began
    after = os.times()
    busy = after.children_user + after.children_system
    busy -= before.children_user + before.children_system
    return seconds, busy / seconds


def compare(release, name, arguments, target, runs=3):
    turns = [
        [seconds_and_cores([program, *arguments, "--quiet"]) for program in (release, HMMCLI)]
        for _ in range(runs)
    ]
    (old, old_cores), (new, new_cores) = (min(each) for each in zip(*turns, strict=True))
    cores = f"{old_cores:.1f} → {new_cores:.1f}"
    row(name, f"{old:.2f}", f"{new:.2f}", ratio(old / new, target), f"{target}×", cores)


def main(options):
    if not options.release:
        print("\n`waits` needs --release, the command of the last release.")
        return
    release = options.release
    seed = ("--seed", options.seed)
    clicks = options.data / "events/fifa-clicks.txt"
    Path("ten.txt").write_bytes(clicks.read_bytes() * 10)
    once = ("--states", 16, "--restarts", 1, "--max-iter", 10)
    hmmcli("train-em", clicks, *once, *seed, "-o", "clicks.npz")
    sentences = options.data / "tagging/brown.txt.gz"
    hmmcli("train-supervised", sentences, "--input-format", "tagged", "-o", "tagger.yaml")

    heading("Against the last release", "work", "release", "now", "ratio", "target", "busy cores")
    mvad = (options.data / "tables/mvad.csv", "--columns", "Jul.93:Jun.99")
    search = ("train-em", *seed, "-o", "found.yaml")
    compare(release, "`mvad.csv --states 2..8`", [*search, *mvad, "--states", "2..8"], 2, runs=1)
    letters = (options.data / "events/letters.txt", "--input-format", "chars")
    compare(release, "`letters.txt --states 4`", [*search, *letters, "--states", 4], 2, runs=1)
    rolls = (options.data / "dna/casino.fa", "--states", "2..5")
    compare(release, "300 rolls, `--states 2..5`", [*search, *rolls], 2, runs=1)

    output = ("-o", os.devnull, "--format", "tsv")
    for command in "evaluate", "decode":
        arguments = [command, "clicks.npz", "ten.txt", *output]
        compare(release, f"`{command}`, ten million clicks", arguments, 1.5)
    arguments = ["decode", "clicks.npz", clicks, "--posteriors", *output]
    compare(release, "`decode --posteriors`, a million clicks", arguments, 2, runs=2)
    arguments = ["predict", "clicks.npz", clicks, *output]
    compare(release, "`predict`, a million clicks", arguments, 2, runs=2)
    size = os.path.getsize("tagger.yaml") / 1e6
    arguments = ["decode", "tagger.yaml", "-s", "The jury said so ."]
    compare(release, f"One sentence, with a {size:.0f} MB tagger in YAML", arguments, 1.5, runs=2)
