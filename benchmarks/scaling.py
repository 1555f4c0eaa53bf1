"""Time and peak memory at ten times the input."""

import sys
from dataclasses import replace

from benchmarks import shapes
from benchmarks.harness import HMMCLI, best_time, heading, hmmcli, row, run

# A child starts with its parent's peak, so a small process stands between us and the command.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _measured(*arguments):
    seconds, peak = best_time(lambda: run(sys.executable, "-c", _MEASURE, HMMCLI, *arguments), 3)
    return seconds, int(peak) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main(options):
    heading("Ten times the input", "input", "work", "seconds", "times as long", "peak MB")
    sticky = shapes.saved("sticky", shapes.random_model(8, "ACGT", "sticky"))
    one_way = shapes.saved("one-way", shapes.random_model(8, "ACGT", "left-to-right", 1 - 1e-6))
    words = shapes.saved("words", shapes.random_model(17, 2000))
    genomes = [
        shapes.write_fasta(f"{length}.fa", length) for length in (500_000, 5_000_000, 50_000_000)
    ]
    texts = [f"{count}.txt" for count in (100_000, 1_000_000)]
    for text in texts:
        hmmcli("sample", "words.npz", "--count", text[:-4], "--length", 25, "-o", text)
    for name, model, inputs, decoded in [
        ("one sequence, 5M → 50M bases, 8 states, sticky", sticky, genomes[1:], "out.bed"),
        ("0.5M → 5M, a left-to-right model that they do not fit", one_way, genomes[:2], "out.bed"),
        ("100,000 → 1M sequences of 25, 17 states", words, texts, "out.tsv"),
    ]:
        for work, command in {
            "evaluate": ("evaluate", f"{model}.yaml", "-o", "out.tsv"),
            "decode": ("decode", f"{model}.yaml", "-o", decoded),
            "2 EM updates": (
                "train-em",
                "--init",
                f"{model}.yaml",
                "--max-iter",
                2,
                "-o",
                "out.yaml",
            ),
        }.items():
            (short, small), (long, large) = (_measured(*command, data) for data in inputs)
            first = name if work == "evaluate" else ""
            row(
                first,
                work,
                f"{short:.2f} → {long:.2f}",
                f"{long / short:.1f}",
                f"{small:.0f} → {large:.0f}",
            )
    _long_sequences(sticky, genomes)


def _long_sequences(sticky, genomes):
    heading("Options on one long sequence", "bases", "states", "decode with", "seconds", "peak MB")
    wide = shapes.saved("wide", shapes.random_model(32, "ACGT", "sticky"))
    stays = {"s0": 200, "s1": 200}
    staying = shapes.saved(
        "staying", replace(shapes.random_model(2, "ACGT", "sticky"), min_stay=stays)
    )
    for genome, model, states, options in [
        (genomes[2], sticky, 8, "--state s0 -o out.bedgraph"),
        (genomes[1], wide, 32, "--top 2 -o out.tsv"),
        (genomes[1], staying, "2, with `min_stay` 200", "-o out.bed"),
    ]:
        seconds, peak = _measured("decode", f"{model}.yaml", genome, *options.split())
        row(f"{int(genome[:-3]):,}", states, f"`{options}`", f"{seconds:.1f}", f"{peak:.0f}")
