"""Takes arriving events through a `Filter`, and ends their ids, to make the rows of `filter`."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from math import inf
from time import monotonic

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.encoding import tokens_by_channel
from hmmcli.data.sequences import Coded
from hmmcli.errors import Notify, UserError
from hmmcli.formats.readers.live.arrivals import Arrivals, Skip, each_part
from hmmcli.formats.readers.live.decimal_commas import DecimalCommas
from hmmcli.inference.filtering import Filter
from hmmcli.inference.lifetimes import Lifetimes, Stretch
from hmmcli.inference.live_rows import LiveRows
from hmmcli.model.rows import END


class Watch:
    def __init__(
        self, filter_: Filter, *, idle: float | None, is_live: bool, skip: Skip, note: Notify
    ) -> None:
        self._model = filter_.model
        self._filter = filter_
        self._idle = idle
        self._is_live = is_live
        self._skip = skip
        self._note = note
        self._has_times = False
        self._decimals = DecimalCommas(self._model)
        self._begun: set[str] = set()  # the open ids that the filter has taken an event of
        self._lifetimes = Lifetimes(idle, filter_.most_ids, note)

    def _clock(self) -> float:
        """All of a file is there at once, so its results do not depend on our speed."""
        return monotonic() if self._is_live else 0.0

    def patience(self) -> float | None:
        """For how long the input may be silent before some id could end."""
        deadline = self._lifetimes.next_deadline
        if self._has_times or deadline == inf:
            return None
        return max(deadline - self._clock(), 0)

    def rows(self, runs: Iterable[Arrivals | None]) -> Iterator[LiveRows]:
        """None among the runs means that nothing more has come."""
        for arrivals in runs:
            if arrivals is not None:
                for stretch in self._stretches(arrivals):
                    yield from self._answer(arrivals, stretch)
            elif not self._has_times:
                yield from self._end(self._lifetimes.idle_at(self._clock()))
        if self._idle is not None and not self._has_times and not self._is_live:
            self._note("a file with no --time-column has no clock, so --idle waited for its end")
        yield from self._end(self._lifetimes.idle_at(inf))

    def _stretches(self, arrivals: Arrivals) -> Iterator[Stretch]:
        if arrivals.is_last is not None:
            last_events = np.flatnonzero(arrivals.is_last).tolist()
            endings = {arrivals.ids.at(event): event + 1 for event in last_events}
            return iter([Stretch(slice(0, len(arrivals.numbers)), endings)])
        ids = arrivals.ids.texts()
        if arrivals.times:
            if self._idle is not None and len(arrivals.times) > 1:
                problem = "--idle cannot measure seconds over several columns of times"
                raise UserError(problem, "Give one --time-column.")
            self._has_times = True
            return self._lifetimes.stretches(ids, arrivals.times[0].tolist())
        now = self._clock()
        self._lifetimes.touch(arrivals.ids.names, now)  # their events may have waited for us
        return self._lifetimes.stretches(ids, repeat(now))

    def _answer(self, arrivals: Arrivals, stretch: Stretch) -> Iterator[LiveRows]:
        is_whole = stretch.events == slice(0, len(arrivals.numbers))
        events = arrivals if is_whole else arrivals.part(stretch.events)
        if len(events.channels) > 1:
            events = events._replace(channels=tokens_by_channel(self._model, events.as_batch()))
        taken = list(each_part(self._update, events, self._skip))
        endings = {id_: at for id_, at in stretch.endings.items() if id_ in self._begun}
        parts = [rows for _, rows in taken] + list(self._end(list(endings)))
        if not parts:
            return
        rows = LiveRows.joined(parts)
        if endings and taken:
            # Each end goes just before the event that showed it, among those that were not skipped.
            lines = np.concatenate([numbers for numbers, _ in taken])
            kept = np.flatnonzero(np.isin(events.numbers, lines)) + stretch.events.start
            places = np.concatenate([kept, np.array(list(endings.values())) - 0.5])
            rows = rows.select(np.argsort(places, kind="stable"))
        yield rows

    def _update(self, events: Arrivals) -> tuple[Ints, LiveRows]:
        read = self._decimals.with_points(events) if events.has_decimal_comma else events
        steps = self._filter.update_many(read.ids, read.channels, read.covariates)
        self._begun.update(events.ids.names)
        tokens = events.as_batch().tokens
        return events.numbers, LiveRows.of(self._model, events.ids, tokens, steps, is_end=False)

    def _end(self, ids: list[str]) -> Iterator[LiveRows]:
        ids = [id_ for id_ in ids if id_ in self._begun]
        if not ids:
            return
        self._begun.difference_update(ids)
        steps = self._filter.end_many(ids)
        tokens = Coded([END], np.zeros(len(ids), np.uint8))
        yield LiveRows.of(self._model, Coded(ids, np.arange(len(ids))), tokens, steps, is_end=True)
