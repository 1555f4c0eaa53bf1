"""Threads for runs that do not depend on each other. No result depends on how many there are."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Semaphore
from typing import TypeVar

from hmmcli.engine.threads import cores

Item = TypeVar("Item")
Result = TypeVar("Result")


class Crew:
    """At most `jobs` runs work at a time, however many searches ask."""

    def __init__(self, jobs: int | None) -> None:
        self.jobs = jobs or cores()
        self._places = Semaphore(self.jobs)
        self._at_work: list[None] = []  # a list, since its `append` and `pop` need no lock

    @property
    def threads_each(self) -> int:
        """For an E-step, so that the last few runs still fill every core."""
        return self.jobs // max(len(self._at_work), 1)

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        with side_by_side(partial(self.one, work), items, self.jobs) as results:
            return list(results)

    def one(self, work: Callable[[Item], Result], item: Item) -> Result:
        with self._places:
            self._at_work.append(None)
            try:
                return work(item)
            finally:
                self._at_work.pop()


@contextmanager
def side_by_side(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Iterator[Result]]:
    """`map` on threads. If it is left early, as on Ctrl-C, it waits for nothing."""
    if threads == 1 or len(items) == 1:
        yield map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map(work, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
