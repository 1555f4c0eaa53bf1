"""`filter --fail-under`: which ids have a window under the threshold."""

from collections.abc import Iterator
from math import isnan, nan
from typing import NamedTuple

from hmmcli.inference.live_rows import LiveRows


class Failure(NamedTuple):
    id: str
    position: int
    window: float  # NaN if the id had no observed token


class WindowGate:
    """Fails each id at most once.

    The mean of a few tokens is noisy. So a window that is not yet full fails only if it is bound
    to, even if every token still to come is certain; or as it stands, when its id ends.
    """

    def __init__(self, threshold: float, size: int) -> None:
        self._threshold = threshold
        self._size = size
        self._failed: set[str] = set()  # among the open ids
        self._latest: dict[str, tuple[int, float]] = {}  # the others' last position and window

    def judge(self, rows: LiveRows) -> Iterator[Failure]:
        latest = self._latest
        figures = rows.positions.tolist(), rows.windows.tolist(), rows.is_end.tolist()
        for id_, position, window, is_end in zip(rows.ids.texts(), *figures, strict=True):
            if id_ in self._failed:
                if is_end:
                    self._failed.remove(id_)
            elif is_end:
                _, earlier_window = latest.pop(id_)
                if isnan(earlier_window):
                    yield Failure(id_, position, nan)
                elif window < self._threshold:
                    yield Failure(id_, position, window)
            elif window < self._threshold and self._cannot_recover(position, window):
                self._failed.add(id_)
                latest.pop(id_, None)
                yield Failure(id_, position, window)
            elif not isnan(window) or id_ not in latest:  # a long gap leaves the last one standing
                latest[id_] = position, window

    def _cannot_recover(self, position: int, window: float) -> bool:
        share_filled = min(position / self._size, 1)
        return window * share_filled < self._threshold

    def judge_the_rest(self) -> Iterator[Failure]:
        """At the end of the input, the windows that are not full are judged as they stand."""
        for id_, (position, window) in self._latest.items():
            if isnan(window) or window < self._threshold:
                yield Failure(id_, position, window)
