"""Spreads tasks over threads. Results come in order, so the number of threads changes none."""

import os
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int | None, cancelled: Event
) -> Iterator[Result]:
    """`map`. If it is left early, as on Ctrl-C, it sets `cancelled` for the tasks to see."""
    threads = min(jobs or cores(), len(tasks)) if len(tasks) > 1 else 1
    if threads == 1:
        yield from map(work, tasks)
        return
    waiting = iter(enumerate(tasks))
    finished: SimpleQueue[tuple[int, Any]] = SimpleQueue()

    def serve() -> None:
        try:
            for number, task in waiting:
                finished.put((number, work(task)))
        except BaseException as error:
            finished.put((-1, error))

    # This thread works too, which saves starting one and waking up for each result.
    for _ in range(threads - 1):
        Thread(target=serve, daemon=True).start()
    results: dict[int, Result] = {}
    try:
        for wanted in range(len(tasks)):
            while wanted not in results:
                if finished.empty() and (taken := next(waiting, None)):
                    results[taken[0]] = work(taken[1])
                    continue
                number, result = finished.get()
                if number < 0:
                    raise result
                results[number] = result
            yield results.pop(wanted)
    except BaseException:
        cancelled.set()
        raise
