"""Viterbi on sequences rewritten in grams, with the best way through each gram in a table."""

from collections.abc import Iterable

import numpy as np

from hmmcli.arrays import Floats, Ints, first_best, index_type, look_up
from hmmcli.engine.arithmetic import Arithmetic, Links
from hmmcli.engine.chain import Chain
from hmmcli.engine.grams import links_of, spell
from hmmcli.engine.maxplus import MaxPlus, aligned


class GramMaxPlus(MaxPlus):
    empty = Arithmetic.empty
    rows = Arithmetic.rows

    def __init__(self, chain: Chain, alphabet: int, span: int) -> None:
        super().__init__(chain)
        size = chain.size
        self.span, self._alphabet = span, alphabet
        self.step_cost = 16_000
        self.lane_cost = self.lane_cost_at(size)
        self.width = max(65536 // size**2, 256)
        scores, paths = _best_ways(chain.log_steps(alphabet).transpose(1, 2, 0), span)
        self._paths = paths.reshape(-1, span)
        # Aligned, since rows are fetched at random and one of 8 states then takes a single line.
        count = scores.shape[2]
        self._by_source = aligned(scores, size, count, size)  # from × gram × to
        self._by_source[...] = scores.swapaxes(1, 2)
        self._by_target = aligned(scores, count * size, size)
        self._by_target.reshape(count, size, size)[...] = scores.T

    @staticmethod
    def lane_cost_at(states: int) -> float:
        return 6 + 2.5 * states + 0.5 * states**2

    def links(self, alphabet: int) -> Links:
        return links_of(self._by_source.swapaxes(0, 1))

    def advance(self, vectors: Floats, symbols: Ints, targets: Iterable[Floats]) -> Floats:
        for grams, target in zip(symbols, targets, strict=False):
            sums = self._by_source.take(grams, 1, None, "clip")
            sums += vectors.T.repeat(len(sums)).reshape(sums.shape)
            vectors = np.maximum.reduce(sums, out=target)
        return vectors

    def arrivals(self, symbols: Ints, states: Ints) -> Floats:
        return self.rows(self._by_target, symbols * np.intp(self.chain.size) + states)

    def compress(self, tokens: Ints) -> Ints:
        """One sequence as its first token and then grams."""
        start = (len(tokens) - 1) % self.span + 1
        parts = tokens[None, 1:start], tokens[start:].reshape(-1, self.span)
        grams = [spell(rows, self._alphabet, self.span, 1)[:, 0] for rows in parts if rows.size]
        return np.concatenate([tokens[:1], *grams])

    def expand(self, symbols: Ints, path: Ints, length: int) -> Ints:
        """The state at every token, from the path through one compressed sequence."""
        size, count, _ = self._by_source.shape
        entries = (path[:-1].astype(np.uint32) * size + path[1:]) * count + symbols[1:]
        spelt = look_up(self._paths, entries).ravel()
        return np.concatenate([path[:1], spelt[len(spelt) + 1 - length :]])


def _best_ways(single: Floats, span: int) -> tuple[Floats, Ints]:
    """As from × to × gram: the best score, and the states on the way, ending in the last place."""
    size, _, alphabet = single.shape
    states = np.arange(size, dtype=index_type(size))
    paths = np.zeros((size, size, alphabet, span), states.dtype)
    paths[..., -1] = states[:, None]
    levels = [(np.full((size, size, 1), -np.inf), paths[:, :, :1]), (single, paths)]
    for place in range(span - 2, -1, -1):
        tails, tail_paths = levels[-1]
        scores = np.empty((size, size, alphabet * tails.shape[2]))
        paths = np.empty((*scores.shape, span), states.dtype)
        entries = np.arange(tails[0].size).reshape(size, 1, -1).repeat(alphabet, axis=1).ravel()
        for source in range(size):
            # the next state × to × the first symbol × the rest of the gram
            sums = np.add(single[source, :, None, :, None], tails[:, :, None], order="C")
            sums.max(axis=0, out=scores[source].reshape(sums.shape[1:]))
            nexts = first_best(sums.reshape(size, -1).T)
            ways = look_up(tail_paths.reshape(-1, span), nexts * np.intp(tails[0].size) + entries)
            ways[:, place] = nexts
            paths[source] = ways.reshape(size, -1, span)
        levels.append((scores, paths))
    every_score, every_path = zip(*levels, strict=True)
    return np.concatenate(every_score, axis=2), np.concatenate(every_path, axis=2)
