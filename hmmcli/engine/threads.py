"""Spreads tasks over threads. Results come in order, so the number of threads changes none."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from math import ceil
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from hmmcli.engine.tasks import Task

Result = TypeVar("Result")

_CGROUP = "/sys/fs/cgroup"  # in a container, its own
_FAILED = -1  # in place of a task's number; the exception then stands for its result


def cores() -> int:
    """Those that the process may use, or fewer if a container's CPU quota allows fewer."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, _quota(_CGROUP) or sys.maxsize)


@cache
def _quota(cgroup: str) -> int | None:
    """In cores, rounded up. Version 2 of Linux's cgroups has one file, and version 1 has two."""
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = " ".join(_text(f"{cgroup}/{name}") for name in names).split()
            if int(quota) > 0:
                return ceil(int(quota) / int(period))
    return None


def _text(path: str) -> str:
    with open(path) as file:
        return file.read()


def run_all(work: Callable[[Task], None], tasks: list[Task], jobs: int | None) -> None:
    for _ in results_of(work, tasks, jobs):
        pass


def results_of(
    work: Callable[[Task], Result], tasks: list[Task], jobs: int | None
) -> Iterator[Result]:
    """`map`, on `jobs` threads or else on one for each core."""
    if len(tasks) == 1 or jobs == 1:
        return map(work, tasks)
    return _on_threads(work, tasks, min(jobs or cores(), len(tasks)))


def _on_threads(
    work: Callable[[Task], Result], tasks: list[Task], threads: int
) -> Iterator[Result]:
    """If it is left early, as on Ctrl-C, it cancels the tasks."""
    waiting = enumerate(tasks)
    finished: SimpleQueue[tuple[int, Any]] = SimpleQueue()

    def serve() -> None:
        try:
            for number, task in waiting:
                finished.put((number, work(task)))
        except BaseException as error:
            finished.put((_FAILED, error))

    def next_finished() -> tuple[int, Result]:
        # This thread works too, which saves starting one and waking up for each result.
        if finished.empty() and (taken := next(waiting, None)):
            number, task = taken
            return number, work(task)
        number, result = finished.get()
        if number == _FAILED:
            raise result
        return number, result

    results: dict[int, Result] = {}
    try:
        for _ in range(threads - 1):
            Thread(target=serve, daemon=True).start()
        for wanted in range(len(tasks)):
            while wanted not in results:
                number, result = next_finished()
                results[number] = result
            yield results.pop(wanted)
    except BaseException:
        for task in tasks:
            task.is_cancelled = True
        raise
