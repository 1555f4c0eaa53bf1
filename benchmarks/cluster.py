"""An EM update on a Dask cluster on loopback, with a worker for each core, beside local threads."""

import json
from statistics import median

import dask
import numpy as np
from distributed import LocalCluster

from benchmarks import shapes
from benchmarks.harness import CORES, heading, hmmcli, row


def _update_time(model, files, *flags):
    command = "train-em", "--init", model, *files, "--max-iter", 12, "--tol", 0, "-o", "out.npz"
    rows = json.loads(hmmcli(*command, "--format", "json", *flags))["iterations"]
    return 1000 * median(np.diff([each["seconds"] for each in rows]))


def main(options):
    # Without Dask's allocator setting, which would reach the local runs too: see docs/cluster.md.
    dask.config.set({"distributed.nanny.pre-spawn-environ": {"OPENBLAS_NUM_THREADS": 1}})
    heading(
        "An EM update, milliseconds",
        "tokens",
        "states × symbols",
        "local threads",
        "cluster",
        "difference",
    )
    with LocalCluster(
        CORES, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for states, symbols, tokens in (
            (16, 100, 10**4),
            (16, 100, 10**6),
            (16, 100, 10**7),
            (16, 20_000, 10**6),
            (128, 100, 10**6),
        ):
            model = shapes.saved("model", shapes.random_model(states, symbols)) + ".npz"
            files = [f"part{number}.txt" for number in range(CORES)]
            for seed, name in enumerate(files):
                hmmcli(
                    "sample",
                    model,
                    "--count",
                    tokens // CORES // 50,
                    "--length",
                    50,
                    "--seed",
                    seed,
                    "-o",
                    name,
                )
            local, remote = (
                _update_time(model, files),
                _update_time(model, files, "--scheduler", cluster.scheduler_address),
            )
            row(
                f"{tokens:,}",
                f"{states} × {symbols:,}",
                f"{local:,.0f}",
                f"{remote:,.0f}",
                f"{remote - local:+,.0f}",
            )
