"""Spreads work over threads. Results come in order, so the number of threads changes none."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

_jobs = 1


def use_threads(jobs: int) -> None:
    global _jobs
    _jobs = jobs


@cache
def _pool(jobs: int) -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(jobs)


def spread(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, running only a little ahead of its reader so that results do not pile up."""
    if _jobs == 1 or len(items) < 2:
        yield from map(work, items)
        return
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(_pool(_jobs).submit(work, item))
            if len(running) > 2 * _jobs:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
