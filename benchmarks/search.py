"""`train-em --states N` with default options, beside twenty restarts of hmmlearn."""

import json
import logging

from hmmlearn.hmm import CategoricalHMM

from benchmarks import shapes
from benchmarks.harness import best_time, heading, hmmcli, ratio, row
from hmmcli.formats.readers.options import InputFormat

# File, states, the best log-likelihood known, how far short still counts, and reading options.
CASES = [
    ("dna/lambda.fa.gz", 2, -66_678.1, 1, {}),
    ("events/letters.txt", 2, -137_209.3, None, {"format": InputFormat.CHARS}),
    ("tables/mvad.csv", 4, -23_008.9, None, {"columns": "Jul.93:Jun.99"}),
    ("events/hdfs-normal.txt", 8, -70_597.4, None, {}),
]


def _restarts(sequences, states):
    tokens, lengths = sequences.tokens.astype(int)[:, None], sequences.lengths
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
