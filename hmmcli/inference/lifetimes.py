"""When the ids of a stream of events begin and end."""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from hmmcli.errors import Notify, UserError, quoted


class Stretch(NamedTuple):
    """Events that can be filtered at once, since no id among them comes back after its end."""

    events: slice
    endings: dict[str, int]  # for each id that ends, the index of the event that comes next


class Lifetimes:
    """An id ends once it has been idle for so many seconds; or without `idle`, never.

    Each event's own time is taken as the present, and not the latest time yet, so that one date
    far in the future cannot stop the clock.
    """

    def __init__(self, idle: float | None, most_open: int, note: Notify) -> None:
        self._most_open = most_open
        self._note = note
        self._idle = idle
        self._latest: dict[str, float] = {}  # each open id's latest time
        # A heap with an entry for each open id. An entry is renewed only when it comes up.
        self._deadlines: list[tuple[float, str]] = []
        self._has_gone_back = False  # some id's events came out of the order of their times

    @property
    def next_deadline(self) -> float:
        """No id ends before this."""
        return self._deadlines[0][0] if self._deadlines else inf

    def stretches(self, ids: list[str], times: Iterable[float]) -> Iterator[Stretch]:
        """Divides a run of events."""
        latest = self._latest
        deadlines = self._deadlines
        start = 0
        endings: dict[str, int] = {}
        for at, (id_, time) in enumerate(zip(ids, times, strict=False)):
            if deadlines and deadlines[0][0] <= time:
                endings |= dict.fromkeys(self.idle_at(time), at)
            earlier = latest.get(id_)
            if earlier is None:
                if id_ in endings or len(latest) + len(endings) >= self._most_open:
                    yield Stretch(slice(start, at), endings)
                    start = at
                    endings = {}
                self._begin(id_, time)
            elif time >= earlier:
                latest[id_] = time
            elif not self._has_gone_back:
                self._has_gone_back = True
                self._note(f"the times of {quoted(id_)} go back; events are taken as they arrive")
        yield Stretch(slice(start, len(ids)), endings)

    def _begin(self, id_: str, time: float) -> None:
        if len(self._latest) >= self._most_open:
            problem = f"more than the limit of {self._most_open:,} ids are open"
            raise UserError(problem, "End them with --idle, or with a shorter one.")
        self._latest[id_] = time
        if self._idle is not None:
            heappush(self._deadlines, (time + self._idle, id_))

    def touch(self, ids: Iterable[str], time: float) -> None:
        """Those that are open have an event at this time, and so are not idle."""
        for id_ in ids:
            if id_ in self._latest:
                self._latest[id_] = time

    def idle_at(self, time: float) -> list[str]:
        """Ends the ids that are idle by then, the longest idle first."""
        ended = []
        while self._idle is not None and self._deadlines and self._deadlines[0][0] <= time:
            entered, id_ = heappop(self._deadlines)
            deadline = self._latest[id_] + self._idle
            if deadline > entered:
                heappush(self._deadlines, (deadline, id_))
            else:
                del self._latest[id_]
                ended.append(id_)
        return ended
