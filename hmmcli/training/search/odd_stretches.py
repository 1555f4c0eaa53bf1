"""Finds stretches, anywhere in the data, whose symbols are unlike those of any state.

A sample can miss a rare regime, and random starts seldom find one.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, normalised, sums_by
from hmmcli.model import TRANSITIONS, Part
from hmmcli.training.em.baum_welch import Point
from hmmcli.training.em.corpus import Shard, Workload
from hmmcli.training.em.e_step import Weighted
from hmmcli.training.em.priors import first_order_counts

_WINDOW = 1000  # tokens; a shorter sequence is a window of its own
_CANDIDATES = 60
_LEAST_GAIN = 10.0  # nats, beyond what chance gives a window
_SLICE = 1 << 18


class Window(NamedTuple):
    gain: float  # what a state of its own would add to its log-likelihood
    fit: float  # its log-likelihood under the profile that suits it best
    symbols: Ints  # of every channel, numbered one channel after another
    counts: Floats
    data: Weighted


def odd_stretches(best: Point, data: Workload) -> Iterator[Workload]:
    """Groups of windows that are alike, the oddest first."""
    plain = first_order_counts(best.model, best.counts.parts)
    emitted = [plain[Part("emissions", 0, at)] for at in range(len(best.model.channels))]
    # The data as a whole is a profile too, for windows in which the states take turns.
    profiles = np.hstack(
        [np.log(normalised(np.vstack([each, each.sum(axis=0)]) + 0.5)) for each in emitted]
    )
    # A state accounts for a window only as far as it lasts.
    stays = np.log(normalised(plain[TRANSITIONS] + 1e-3).diagonal())
    profiles[:-1, : emitted[0].shape[1]] += stays[:, None]
    firsts = np.cumsum([0, *(each.shape[1] for each in emitted)])
    found = data.shards.collect(partial(_oddest, profiles=profiles, firsts=firsts))
    distinct = {round(window.gain, 6): window for some in found for window in some}
    windows = [distinct[gain] for gain in sorted(distinct, reverse=True)[:_CANDIDATES]]
    while windows:
        own = np.exp(profiles[-1])
        own[windows[0].symbols] += windows[0].counts
        own = np.log(np.concatenate(list(map(normalised, np.split(own, firsts[1:-1])))))
        is_alike = [w is windows[0] or own[w.symbols] @ w.counts > w.fit for w in windows]
        yield data.of([w.data for w, alike in zip(windows, is_alike, strict=True) if alike])
        windows = [w for w, alike in zip(windows, is_alike, strict=True) if not alike]


def _oddest(shard: Shard, profiles: Floats, firsts: Ints) -> list[Window]:
    if shard.distinct is None:
        return []
    offsets = shard.distinct.observations.sequences.offsets
    pieces = -(-np.diff(offsets) // _WINDOW)
    owners = np.arange(len(pieces)).repeat(pieces)
    ranks = np.arange(len(owners)) - (pieces.cumsum() - pieces)[owners]
    bounds = np.append(
        offsets[owners] + ranks * np.diff(offsets)[owners] // pieces[owners], offsets[-1]
    )
    cuts = np.unique(np.append(bounds.searchsorted(np.arange(0, offsets[-1], _SLICE)), len(owners)))
    scored = [
        _scores(_histograms(shard.distinct, bounds[a : b + 1], firsts), b - a, profiles, firsts)
        for a, b in pairwise(cuts)
    ]
    gains, fits = np.hstack(scored)
    windows = []
    for at in np.argsort(-gains, kind="stable")[:_CANDIDATES]:
        if gains[at] > _LEAST_GAIN:
            _, symbols, counts = _histograms(shard.distinct, bounds[at : at + 2], firsts)
            excerpt = shard.distinct.excerpt(
                owners[[at]], bounds[[at]], np.diff(bounds[at : at + 2])
            )
            windows.append(
                Window(gains[at], fits[at], symbols, counts, excerpt._replace(weights=np.ones(1)))
            )
    return windows


def _histograms(data: Weighted, bounds: Ints, firsts: Ints) -> tuple[Ints, Ints, Floats]:
    """Each window, symbol and count that is not 0."""
    rows = data.observations.sequences.rows[bounds[0] : bounds[-1]]
    windows, size = np.arange(len(bounds) - 1).repeat(np.diff(bounds)), data.observations.rows
    cells, repeats = np.unique(windows * size + rows, return_counts=True)
    windows, rows = np.divmod(cells, size)
    outcomes = np.array([each[0, rows] for each in data.observations.outcomes])
    keys, seen = windows * firsts[-1] + firsts[:-1, None] + outcomes, outcomes >= 0
    cells, numbers = np.unique(keys[seen], return_inverse=True)
    counts = sums_by(numbers, np.broadcast_to(repeats, seen.shape)[seen])
    return *np.divmod(cells, firsts[-1]), counts


def _scores(
    histograms: tuple[Ints, Ints, Floats], size: int, profiles: Floats, firsts: Ints
) -> Floats:
    """Each window's gain, less a nat for each symbol that its state would fit; and its fit now."""
    windows, symbols, counts = histograms
    groups = windows * len(firsts) + firsts.searchsorted(symbols, "right")
    own = sums_by(windows, counts * np.log(counts / sums_by(groups, counts)[groups]) - 1, size)
    fits = np.max([sums_by(windows, counts * each[symbols], size) for each in profiles], axis=0)
    return np.array([own - fits, fits])
