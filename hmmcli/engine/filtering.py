"""A forward pass that stays open: each of many sequences has a numbered *track*."""

from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.loops import IS_COMPILED, recurrences
from hmmcli.engine.problem import Chain, Evidence, Problem, RowSequences, Variants
from hmmcli.engine.strips import Arithmetic, TiledProblem
from hmmcli.engine.uncompiled import count_uncompiled_work

# Numbered as in `loops/filtering.py`.
POSITION, SCORE, WINDOW, FIRST_STATE = range(4)  # the columns of an answer
TRACK, ROW, VARIANT = EVENT_COLUMNS = range(3)
_TOKENS_SEEN = 0  # among a track's counts
_SPARE_TRACKS = 1  # which the loops keep for themselves


def tiled_for_filter(chain: Chain, variants: Variants | None = None) -> TiledProblem:
    """The chain in logarithms, with a missing token as its only row of evidence."""
    missing = Evidence(np.ones((chain.topology.lines_needed, 1)))
    one_token = RowSequences(np.zeros(1, np.intp), np.arange(2))
    if variants is not None:
        variants = variants._replace(of_row=variants.of_row[:1])
    return TiledProblem(Problem(chain, missing, one_token, variants=variants), Arithmetic.LOGS)


class _Lines(NamedTuple):
    """Each has a line for each track; `recurrences.Tracks` explains them."""

    vectors: Floats
    counts: Ints
    scores: Floats
    weights: Floats


class OpenPasses:
    """It can be pickled. A closed track is used again, so memory follows the most ever open."""

    def __init__(self, tiled: TiledProblem, window: int, context: int) -> None:
        topology = tiled.problem.chain.topology
        self._owners = topology.packed_owners
        self._states = topology.lines_needed
        self._context = context
        self._free: list[int] = []
        self._lines = _Lines(
            vectors=np.zeros((_SPARE_TRACKS, tiled.stride)),
            counts=np.zeros((_SPARE_TRACKS, 2), np.intp),
            scores=np.zeros((_SPARE_TRACKS, window + 1)),
            weights=np.zeros((_SPARE_TRACKS, window + 1)),
        )
        self._tracks = self._for_loops()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_tracks"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._tracks = self._for_loops()

    @property
    def numbers_a_track(self) -> int:
        return sum(lines.shape[1] for lines in self._lines)

    def open(self, count: int, most: int) -> list[int]:
        """New tracks. No room is made for more than `most` in all."""
        if count > len(self._free):
            held = len(self._lines.counts) - _SPARE_TRACKS
            self._add_tracks(max(count - len(self._free), min(held, most - held)))
        return [self._free.pop() for _ in range(count)]

    def tokens_seen(self, track: int) -> int:
        return self._lines.counts.item(track, _TOKENS_SEEN)

    def advance(self, tiled: TiledProblem, evidence: Floats, events: Ints) -> Floats:
        """An answer for each event. `evidence` is row × state, in logarithms."""
        if not IS_COMPILED:
            count_uncompiled_work(tiled.nanoseconds * len(events))
        answers = np.zeros((len(events), FIRST_STATE + self._states))
        recurrences.filter_events(tiled.model, self._tracks, evidence, events, answers)
        return answers

    def close(self, tiled: TiledProblem, tracks: list[int], *, has_end: bool) -> Floats:
        """An answer for the end of each."""
        events = np.zeros((len(tracks), len(EVENT_COLUMNS)), np.intp)
        events[:, TRACK] = tracks
        answers = np.zeros((len(events), FIRST_STATE + self._states))
        recurrences.filter_ends(tiled.model, self._tracks, has_end, events, answers)
        for lines in self._lines:
            lines[events[:, TRACK]] = 0
        self._free += tracks
        return answers

    def _add_tracks(self, count: int) -> None:
        first = len(self._lines.counts)
        longer: list[Any] = [np.pad(lines, [(0, count), (0, 0)]) for lines in self._lines]
        self._lines = _Lines(*longer)
        self._tracks = self._for_loops()
        self._free += range(first, first + count)

    def _for_loops(self) -> Any:
        vectors, counts, scores, weights = self._lines
        return recurrences.Tracks(
            vectors.reshape(-1), counts, scores, weights, self._owners, self._context
        )
