"""Finds stretches, anywhere in the data, whose symbols are unlike those of any state.

A sample can miss a rare regime, and random starts seldom find one. Here the symbols of all the
channels are numbered in one series, a channel after another.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, normalised, offsets_of, ranges, sums_by
from hmmcli.model import TRANSITIONS, Key, emissions_key
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.em.e_step import Counts
from hmmcli.training.em.shard import Shard
from hmmcli.training.em.updates import Updates

_WINDOW = 1000  # tokens; a shorter sequence is a window of its own
_CANDIDATES = 60
_LEAST_GAIN = 10.0  # nats, beyond what chance gives a window
_SLICE = 1 << 18  # tokens that are scored at a time
_ADDED_EMISSIONS = 0.5  # counts, so that a profile rules out no symbol
_ADDED_MOVES = 1e-3


class _Profiles(NamedTuple):
    """What the model already accounts for: each state, and last the data as a whole."""

    logs: Floats  # profile × symbol
    channel_offsets: Ints  # where each channel's symbols begin


class _Window(NamedTuple):
    gain: float  # what a state of its own would add to its log-likelihood
    fit: float  # its log-likelihood under the profile that suits it best
    symbols: Ints
    counts: Floats
    excerpt: Shard


class _Histograms(NamedTuple):
    """Each count of a symbol in a window that is not 0."""

    windows: Ints
    symbols: Ints
    counts: Floats


def odd_stretches(best: Counts, updates: Updates, corpus: Corpus) -> Iterator[Corpus]:
    """Groups of windows that are alike, the oddest first."""
    profiles = _profiles(best, updates)
    by_shard = corpus.shards.collect(partial(_oddest, profiles=profiles))
    # Copies of a window in several shards have the same gain, and count once.
    by_gain = {round(window.gain, 6): window for some in by_shard for window in some}
    windows = [by_gain[gain] for gain in sorted(by_gain, reverse=True)[:_CANDIDATES]]
    while windows:
        oddest, *others = windows
        own = _own_profile(oddest, profiles)
        alike = [oddest]
        windows = []
        for window in others:
            is_alike = own[window.symbols] @ window.counts > window.fit
            (alike if is_alike else windows).append(window)
        yield corpus.of_excerpts([window.excerpt for window in alike])


def _profiles(best: Counts, updates: Updates) -> _Profiles:
    parameters = updates.parameters
    pooled = parameters.split(updates.wider_rows.pooled(best.entries))

    def matrix(key: Key) -> Floats:
        return parameters.tables[key].with_numbers(pooled[key]).matrix()

    by_channel = []
    for number in range(len(parameters.like.channels)):
        by_state = matrix(emissions_key(number))
        # The data as a whole is a profile too, for windows in which the states take turns.
        counts = np.vstack([by_state, by_state.sum(axis=0)])
        by_channel.append(np.log(normalised(counts + _ADDED_EMISSIONS)))
    # A state accounts for a window only as far as it lasts.
    stays = normalised(matrix(TRANSITIONS) + _ADDED_MOVES).diagonal()
    by_channel[0][:-1] += np.log(stays)[:, None]
    return _Profiles(np.hstack(by_channel), offsets_of([each.shape[1] for each in by_channel]))


def _own_profile(window: _Window, profiles: _Profiles) -> Floats:
    counts = np.exp(profiles.logs[-1])  # one token's worth of the whole data, against zeros
    counts[window.symbols] += window.counts
    by_channel = np.split(counts, profiles.channel_offsets[1:-1])
    return np.log(np.concatenate([normalised(each) for each in by_channel]))


def _oddest(shard: Shard, profiles: _Profiles) -> list[_Window]:
    shard = shard.distinct
    owners, bounds = _cut_into_windows(shard)
    slice_starts = bounds.searchsorted(np.arange(0, bounds[-1], _SLICE))
    cuts = np.unique(np.append(slice_starts, len(owners)))
    gains, fits = np.hstack(
        [
            _scores(_histograms(shard, bounds[first : stop + 1], profiles), stop - first, profiles)
            for first, stop in pairwise(cuts)
        ]
    )
    windows = []
    for at in np.argsort(-gains, kind="stable")[:_CANDIDATES]:
        if gains[at] <= _LEAST_GAIN:
            break
        ends = bounds[at : at + 2]
        _, symbols, counts = _histograms(shard, ends, profiles)
        excerpt = replace(shard.excerpt(owners[[at]], ends[:1], np.diff(ends)), weights=np.ones(1))
        windows.append(_Window(gains[at], fits[at], symbols, counts, excerpt))
    return windows


def _cut_into_windows(shard: Shard) -> tuple[Ints, Ints]:
    """Each window's sequence, and the windows' bounds. A sequence's windows are equally long."""
    offsets = shard.sequences.offsets
    lengths = shard.sequences.lengths
    pieces = (lengths + _WINDOW - 1) // _WINDOW
    owners = np.arange(len(pieces)).repeat(pieces)
    ranks = ranges(np.zeros_like(pieces), pieces)
    starts = offsets[owners] + ranks * lengths[owners] // pieces[owners]
    return owners, np.append(starts, offsets[-1])


def _histograms(shard: Shard, bounds: Ints, profiles: _Profiles) -> _Histograms:
    row_count = shard.observations.rows
    symbol_count = profiles.channel_offsets[-1]
    rows = shard.sequences.rows[bounds[0] : bounds[-1]]
    windows = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
    pairs, repeats = np.unique(windows * row_count + rows, return_counts=True)
    windows, rows = np.divmod(pairs, row_count)

    outcomes = np.array([each[0, rows] for each in shard.observations.outcomes])  # channel × pair
    is_observed = outcomes >= 0
    keys = windows * symbol_count + profiles.channel_offsets[:-1, None] + outcomes
    pairs, which = np.unique(keys[is_observed], return_inverse=True)
    counts = sums_by(which, np.broadcast_to(repeats, outcomes.shape)[is_observed])
    windows, symbols = np.divmod(pairs, symbol_count)
    return _Histograms(windows, symbols, counts)


def _scores(histograms: _Histograms, count: int, profiles: _Profiles) -> Floats:
    """Each window's gain, less a nat for each symbol that its state would fit; and its fit now."""
    windows, symbols, counts = histograms
    channels = profiles.channel_offsets.searchsorted(symbols, "right")
    groups = windows * len(profiles.channel_offsets) + channels
    own_shares = counts / sums_by(groups, counts)[groups]
    own_fits = sums_by(windows, counts * np.log(own_shares) - 1, count)
    fits = np.max(
        [sums_by(windows, counts * logs[symbols], count) for logs in profiles.logs], axis=0
    )
    return np.array([own_fits - fits, fits])
