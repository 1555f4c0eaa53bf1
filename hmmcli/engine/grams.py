"""Viterbi several tokens at a time, for long sequences over a small alphabet such as DNA.

The best way from each state to each state is tabled for every run of `span` symbols, a gram.
A sequence is then rewritten in grams, decoded as usual, and its path spelt out from the table.
"""

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type, look_up
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.maxplus import MaxPlus

_TABLE_CELLS = 300_000
_MOST_STATES = 16
_LEAST_MEAN_LENGTH = 1000


def worthwhile_span(chain: Chain, sequences: Sequences) -> int:
    """The length of gram to use, or 0 where tabling would not pay."""
    symbols, tokens = max(len(chain.emissions), 2), len(sequences.tokens)
    if chain.size > _MOST_STATES or tokens < _LEAST_MEAN_LENGTH * len(sequences):
        return 0
    grams = min(_TABLE_CELLS / chain.size**2, tokens / (128 * chain.size))
    span = int(np.log(grams) / np.log(symbols))
    return span if span >= 3 else 0


class GramMaxPlus(MaxPlus):
    """Its symbols are the chain's own, for what is left over, followed by all the grams."""

    def __init__(self, chain: Chain, span: int) -> None:
        super().__init__(chain)
        size = chain.size
        self.span = span
        self.step_cost = 30_000
        self.lane_cost = 8 + 2 * size + size**2
        self.width = max(131072 // size**2, 256)
        single = chain.log_transitions + chain.log_emissions[:, None, :]  # symbol × from × to
        states = np.arange(size, dtype=index_type(size))
        scores = single
        paths = np.broadcast_to(states[:, None], (*single.shape, 1))
        for _ in range(span - 1):
            # gram × next symbol × from × to × the state between
            sums = scores[:, None, :, None, :] + single.swapaxes(1, 2)[None, :, None]
            between = sums.argmax(axis=-1)
            scores = np.take_along_axis(sums, between[..., None], -1).reshape(-1, size, size)
            grams = np.arange(len(paths))[:, None, None, None]
            heads = paths[grams, states[:, None], between].reshape(*scores.shape, -1)
            tails = np.broadcast_to(states[:, None], (*scores.shape, 1))
            paths = np.concatenate([heads, tails], axis=-1)
        self._paths = paths.reshape(-1, span)
        self._scores = np.concatenate([single, scores]).transpose(1, 2, 0).copy()

    def advance(self, previous: Floats, symbols: Ints, out: Floats) -> None:
        sums = self._scores.take(symbols, 2, None, "clip")
        sums += previous.T[:, None, :]
        np.maximum.reduce(sums, out=out.T)

    def arrivals(self, symbols: Ints, states: Ints) -> Floats:
        size, _, count = self._scores.shape
        return self.rows(self._scores.reshape(size, -1).T, states * count + symbols)

    def compress(self, tokens: Ints) -> Ints:
        """One sequence as its first token, its grams, and the tokens left over."""
        base = len(self.chain.emissions)
        stop = len(tokens) - (len(tokens) - 1) % self.span
        grams = np.zeros((stop - 1) // self.span, np.uint32)
        for column in tokens[1:stop].reshape(-1, self.span).T:
            grams *= base
            np.add(grams, column, out=grams, casting="unsafe")
        grams += base
        return np.concatenate([tokens[:1], grams, tokens[stop:]], dtype=np.uint32, casting="unsafe")

    def expand(self, symbols: Ints, path: Ints) -> Ints:
        """The state at every token, from the path through one compressed sequence."""
        base, size = len(self.chain.emissions), self.chain.size
        stop = 1 + np.count_nonzero(symbols >= base)
        entries = ((symbols[1:stop] - base) * size + path[: stop - 1]) * size + path[1:stop]
        return np.concatenate([path[:1], look_up(self._paths, entries).ravel(), path[stop:]])
