"""The likeliest next symbols, given how probable each state is at the next token."""

import heapq
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.data.sequences import EITHER
from hmmcli.model import Channel
from hmmcli.model.lookup import Lookup, histories_of
from hmmcli.model.rows import UNKNOWN
from hmmcli.model.tables import NO_HISTORY

_BLOCK_CELLS = 1 << 20  # probabilities that are held at a time
_LEADERS_PER_RANK = 8  # more give a tighter bound on the cutoffs, and take longer to rank
_LEAST_POSSIBLE = np.finfo(np.float64).smallest_subnormal
Ranking = list[tuple[str, float]]


class NextSymbol:
    """P(symbol | state) in one channel after one context, never as a full matrix.

    Any spelling classes count together as one more symbol, the last.
    """

    def __init__(self, channel: Channel, context: Sequence[int]) -> None:
        """`context` is the symbols that came before, the latest first."""
        self._channel = channel
        self._context = np.array(context, np.int64)
        self._unknown = len(channel.symbols)
        self._by_state: dict[int, Floats] = {}
        self.size = self._unknown + 1 if channel.classes else self._unknown

    def name(self, symbol: int) -> str:
        return UNKNOWN if symbol == self._unknown else self._channel.symbols[symbol]

    def mixed(self, weights: Floats) -> Floats:
        """Σ weight(state) × P(symbol | state), from any × state to any × symbol."""
        listed = []
        for depth, history in self._histories:
            table = self._channel.tables[depth]
            listed.append(table.mixed(weights, history)[:, :-1])
            weights = weights * table.back_off_weights(history)
        by_outcome = self._channel.tables[0].mixed(weights)
        for term in listed:
            by_outcome += term
        if self._channel.classes:
            by_outcome[:, self._unknown] = by_outcome[:, self._unknown :].sum(axis=1)
        by_symbol = by_outcome[:, : self.size]
        return np.minimum(by_symbol, 1, out=by_symbol)

    def by_state(self, symbol: int) -> Floats:
        if symbol not in self._by_state:
            stop = self._channel.outcomes if symbol == self._unknown else symbol + 1
            total = np.zeros(self._states)
            for block in self._blocks(symbol, stop):
                total += block.sum(axis=1)
            self._by_state[symbol] = total
        return self._by_state[symbol]

    @cached_property
    def peaks(self) -> Floats:
        """The probability of each state's likeliest symbol."""
        peaks = self.by_state(self._unknown)
        for block in self._blocks(0, self._unknown):
            peaks = np.maximum(peaks, block.max(axis=1))
        return peaks

    @property
    def _states(self) -> int:
        return self._channel.tables[0].shape.states

    @cached_property
    def _histories(self) -> list[tuple[int, int]]:
        """Each depth at which the context is whole, deepest first, with its number there."""
        query = self._queries(np.zeros(1, np.int64))
        found = []
        for table in reversed(self._channel.tables[1:]):
            (history,) = histories_of(query, table.cells).tolist()
            if history != NO_HISTORY:
                found.append((table.shape.depth, history))
        return found

    def _blocks(self, first: int, stop: int) -> Iterator[Floats]:
        """State × outcome, for a few outcomes of this range at a time."""
        cells = [table.cells for table in self._channel.tables]
        numbers = [table.numbers for table in self._channel.tables]
        step = _BLOCK_CELLS // self._states + 1
        for start in range(first, stop, step):
            outcomes = np.arange(start, min(start + step, stop))
            yield Lookup(cells, self._queries(outcomes)).find(numbers).probabilities

    def _queries(self, outcomes: Ints) -> Ints:
        return np.vstack([outcomes, self._context[:, None].repeat(len(outcomes), axis=1)])


def likeliest_steps(channels: Sequence[NextSymbol], ahead: Floats, top: int) -> Iterator[Ranking]:
    """For each row of sequence × state, at least the `top` best that are possible, in any order."""
    if len(channels) == 1:
        return _likeliest_symbols(channels[0], ahead, top)
    # For each channel, the most that those after it can give in each state.
    at_most = [np.ones(ahead.shape[1])]
    for channel in reversed(channels[1:]):
        at_most.insert(0, at_most[0] * channel.peaks)
    return (_best_first_search(channels, at_most, states, top) for states in ahead)


def _likeliest_symbols(channel: NextSymbol, ahead: Floats, top: int) -> Iterator[Ranking]:
    top = min(top, channel.size)
    step = _BLOCK_CELLS // channel.size + 1
    for first in range(0, len(ahead), step):
        probabilities = channel.mixed(ahead[first : first + step])
        symbols = _contenders(probabilities, top)
        probabilities = probabilities.take(symbols, axis=1)
        is_best = probabilities >= _cutoffs(probabilities, top)[:, None]
        rows, columns = np.divmod(np.flatnonzero(is_best), len(symbols))
        names = map(channel.name, symbols[columns].tolist())
        pairs = list(zip(names, probabilities[rows, columns].tolist(), strict=True))
        offsets = rows.searchsorted(np.arange(len(probabilities) + 1))
        for start, stop in pairwise(offsets.tolist()):
            yield pairs[start:stop]


def _cutoffs(probabilities: Floats, top: int) -> Floats:
    """The least that a possible symbol needs to be among the `top` of each row."""
    return np.maximum(np.partition(probabilities, -top)[:, -top], _LEAST_POSSIBLE)


def _contenders(probabilities: Floats, top: int) -> Ints:
    """The symbols that may be among the `top` of some row. Most of a large vocabulary is not.

    A row's cutoff among a few leading symbols is no higher than its cutoff among all.
    """
    peaks = probabilities.max(axis=0)
    count = min(top * _LEADERS_PER_RANK, len(peaks))
    leaders = np.argpartition(peaks, -count)[-count:]
    is_contender = peaks >= _cutoffs(probabilities[:, leaders], top).min()
    is_contender[leaders] = True  # so that there are `top` to rank, even if fewer are possible
    return np.flatnonzero(is_contender)


def _best_first_search(
    channels: Sequence[NextSymbol], at_most: list[Floats], states: Floats, top: int
) -> Ranking:
    """Chooses a symbol for one channel at a time. The channels still open count at their best."""
    found: Ranking = []
    # The heap gives the highest bound first, and of equals the one with the most symbols chosen.
    partial: list[tuple[float, int, tuple[int, ...]]] = [(-1.0, 0, ())]
    while partial and len(found) < top:
        negated_bound, _, chosen = heapq.heappop(partial)
        settled = list(zip(channels, chosen, strict=False))
        depth = len(chosen)
        if depth == len(channels):
            step = EITHER.join(channel.name(symbol) for channel, symbol in settled)
            found.append((step, -negated_bound))
            continue
        weights = states
        for channel, symbol in settled:
            weights = weights * channel.by_state(symbol)
        (bounds,) = channels[depth].mixed((weights * at_most[depth])[None])
        for symbol in np.flatnonzero(bounds).tolist():
            heapq.heappush(partial, (-float(bounds[symbol]), -depth, (*chosen, symbol)))
    return found
