"""The Python functions beside hmmlearn, on shapes drawn from the seed."""

import logging
import warnings
from statistics import geometric_mean

import numpy as np

from benchmarks import peers, shapes
from benchmarks.harness import best_time, heading, ratio, row

SHAPES = 48


def agree(ours, theirs):
    return np.allclose(ours, theirs, rtol=1e-7, atol=1e-5)


def against_hmmlearn(model, data):
    """Our time and hmmlearn's for each kind of work, in `log` mode where `scaling` is wrong."""
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    ours, times = peers.ours(model, data), {}
    for work in peers.WORK:
        seconds, result = best_time(ours[work][0], runs=7, patience=0.5)
        for mode in "scaling", "log":
            run, answer = peers.hmmlearn(model, data, mode)[work]
            try:
                with warnings.catch_warnings(action="ignore"):
                    taken, theirs = best_time(run, runs=7, patience=0.5)
            except ValueError:  # its own report of underflow
                continue
            if agree(ours[work][1](result), answer(theirs)):
                times[work] = seconds, taken
                break
    return times


def main(options):
    found = {work: [] for work in peers.WORK}
    for name, model, data in shapes.drawn_shapes(SHAPES, options.seed):
        times = against_hmmlearn(model, data)
        for work, (ours, theirs) in times.items():
            found[work].append((theirs / ours, name, work))
        for work in found.keys() - times.keys():
            print(f"hmmlearn gives no answer, or another, for {work} on {name}.")
        if options.verbose:
            row(
                name,
                *(
                    f"{ours * 1e3:.2f} ms, {ratio(theirs / ours, 2)}"
                    for ours, theirs in times.values()
                ),
            )
    found["all"] = [cell for cells in found.values() for cell in cells]
    heading(
        f"Drawn shapes against hmmlearn, seed {options.seed}",
        "work",
        "cells",
        "geometric mean",
        "worst",
        "under 2×",
    )
    for work, cells in found.items():
        ratios = [cell[0] for cell in cells]
        row(
            work,
            len(cells),
            ratio(geometric_mean(ratios), 10 * (work == "all")),
            ratio(min(ratios), 2),
            sum(r < 2 for r in ratios),
        )
    if misses := sorted(cell for cell in found["all"] if cell[0] < 2):
        heading(
            "Cells under 2×", "transitions, states × symbols; tokens in sequences", "work", "ratio"
        )
        for value, name, work in misses:
            row(name, work, ratio(value, 2))
