"""Runs of lines and of events, and how a bad one is found without losing the rest."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints
from hmmcli.data.sequences import Batch, Coded, Origins
from hmmcli.errors import UserError

Skip = Callable[[int, UserError], None]  # is told a line's number, and why it is left out


class Lines(NamedTuple):
    numbers: Sequence[int]
    texts: list[str]  # without their newlines

    def part(self, which: slice) -> "Lines":
        return Lines(self.numbers[which], self.texts[which])


class Arrivals(NamedTuple):
    """Some events, in the order in which they came."""

    numbers: Ints  # of their lines
    ids: Coded
    channels: list[Coded]
    covariates: dict[str, Coded]
    channel_names: tuple[str, ...] = ()
    has_decimal_comma: bool = False
    times: Sequence[Floats] = ()  # in seconds, for each column of times
    is_last: Flags | None = None  # of its id, where the input says so

    def part(self, which: slice) -> "Arrivals":
        return self._replace(
            numbers=self.numbers[which],
            ids=self.ids.select(which),
            channels=[tokens.select(which) for tokens in self.channels],
            covariates={name: cells.select(which) for name, cells in self.covariates.items()},
            times=[seconds[which] for seconds in self.times],
            is_last=None if self.is_last is None else self.is_last[which],
        )

    def as_batch(self) -> Batch:
        """The tokens, as if they were one sequence."""
        count = len(self.numbers)
        return Batch(
            source="",
            channels=self.channels,
            offsets=np.array([0, count]),
            origins=Origins(starts=np.arange(count), lines=self.numbers),
            channel_names=self.channel_names,
        )


class Opened(NamedTuple):
    """What the first lines of an input settle."""

    parse: Callable[[Lines], Arrivals | None]  # None if the lines hold no event
    body: Lines  # those of the first lines that lie under any header
    notes: list[str]


class _Divisible(Protocol):
    @property
    def numbers(self) -> Sequence[int] | Ints: ...

    def part(self, which: slice) -> Self: ...


Run = TypeVar("Run", bound=_Divisible)
Made = TypeVar("Made")


def each_part(work: Callable[[Run], Made | None], run: Run, skip: Skip) -> Iterator[Made]:
    """What `work` makes of the run; or if it refuses, of each half, down to the lines at fault."""
    size = len(run.numbers)
    if size == 0:
        return
    try:
        made = work(run)
    except UserError as error:
        if size == 1:
            skip(int(run.numbers[0]), error)
            return
    else:
        if made is not None:
            yield made
        return
    yield from each_part(work, run.part(slice(size // 2)), skip)
    yield from each_part(work, run.part(slice(size // 2, None)), skip)
