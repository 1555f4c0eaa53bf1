"""Pieces of work that may live on other machines."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, Generic, TypeVar

Held = TypeVar("Held")
Result = TypeVar("Result")


class Shards(Generic[Held]):
    """Things held in this process. On a cluster, `transform` and `collect` run where each lives."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts

    def transform(self, work: Callable[[Held], Result]) -> "Shards[Result]":
        """The results stay where they are made."""
        return Shards([work(part) for part in self._parts])

    def collect(self, work: Callable[[Held], Result]) -> Iterator[Result]:
        """The results come here, in order."""
        return map(work, self._parts)

    def only(self, wanted: Sequence[int]) -> "Shards[Held]":
        fewer = copy(self)
        fewer._parts = [self._parts[at] for at in wanted]
        return fewer
