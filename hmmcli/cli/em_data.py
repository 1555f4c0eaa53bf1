"""Reads the data of train-em, here or on a cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from hmmcli.cli.inputs import Input
from hmmcli.cli.options import Running, need_extra
from hmmcli.errors import UserError
from hmmcli.formats.readers import read_all
from hmmcli.formats.readers.options import ReadOptions
from hmmcli.learning.workload import Shards
from hmmcli.sequences import Batch


@contextmanager
def training_files(
    source: Input, options: ReadOptions, scheduler: str | None, running: Running
) -> Iterator[Shards[list[Batch]]]:
    if scheduler is None:
        yield Shards([list(source.batches(options, running, "Reading"))])
        return
    if source.sequence or any(path == "-" or path.startswith("/dev/std") for path in source.paths):
        raise UserError(
            "workers cannot read standard input or -s", "Put the data in files that they can see."
        )
    need_extra("distributed", "cluster", "--scheduler")
    from hmmcli.learning.cluster import on_cluster

    with on_cluster(scheduler, source.paths) as paths:
        yield paths.transform(partial(read_all, options=replace(options, folder=os.getcwd())))
