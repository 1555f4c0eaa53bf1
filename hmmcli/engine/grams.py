"""Several tokens at a time, for long sequences over a small alphabet such as DNA.

A gram is a run of up to `span` symbols, and a table holds the matrix that takes each state
through it to each state. Grams are numbered by length and then in alphabetical order, so that the
empty one is 0, and gram `g` followed by symbol `s` is `g * alphabet + s + 1`.
"""

import numpy as np

from hmmcli.arrays import Floats, Ints, first_best, index_type, look_up
from hmmcli.engine import plan
from hmmcli.engine.chain import Chain
from hmmcli.engine.layout import Layout
from hmmcli.engine.maxplus import MaxPlus
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.threads import spread

_STEP_CELLS = 1 << 16


def _spell(rows: Ints, alphabet: int, span: int) -> Ints:
    """Each row of tokens as grams, of which only the last may be short."""
    grams = np.zeros((len(rows), -(-rows.shape[1] // span)), index_type(2 * alphabet**span + span))
    for place in range(span):
        symbols = rows[:, place::span]
        growing = grams[:, : symbols.shape[1]]
        growing *= alphabet
        np.add(growing, symbols, out=growing, casting="unsafe")
        growing += 1
    return grams


def transfer_matrices(arithmetic: Scaled, layout: Layout) -> Floats:
    """For each cut piece, the logarithms of the product of its grams' matrices."""
    sequences, size = layout.sequences, arithmetic.chain.size
    alphabet, steps = sequences.alphabet, layout.steps
    span = plan.gram_span(arithmetic, len(layout.cut) * steps, alphabet)
    single = arithmetic.padded(arithmetic.transitions * arithmetic.emissions[:alphabet, None])
    levels = [np.eye(size)[None], single]
    for _ in range(span - 1):
        levels.append(arithmetic.padded(levels[-1][:, None] @ single).reshape(-1, size, size))
    table = np.concatenate(levels)

    grams = np.zeros((-(-steps // span), len(layout.cut)), index_type(len(table)))
    at = 0
    for tokens in layout.cut_sequences():
        whole = (len(tokens) - 1) // steps * steps + 1
        for rows in tokens[1:whole].reshape(-1, steps), tokens[None, whole:]:
            if rows.size:
                spelt = _spell(rows, alphabet, span).T
                grams[: len(spelt), at : at + len(rows)] = spelt
                at += len(rows)

    def multiply(some: Ints) -> Floats:
        factors = (table.take(step, 0, None, "clip") for step in some)
        return arithmetic.chained(factors, arithmetic.period // span)

    groups = -(-len(layout.cut) * size**2 // _STEP_CELLS)
    groups += groups % 2 if len(layout.cut) >= plan.PRODUCTS_FOR_THREADS else 0
    return np.concatenate(list(spread(multiply, np.array_split(grams, groups, axis=1))))


class GramMaxPlus(MaxPlus):
    """Viterbi on sequences rewritten in grams. The table has the best way through each."""

    def __init__(self, chain: Chain, alphabet: int, span: int) -> None:
        super().__init__(chain)
        size = chain.size
        self.span, self._alphabet = span, alphabet
        self.step_cost = 30_000
        self.lane_cost = 8 + 2 * size + size**2
        self.width = max(131072 // size**2, 256)
        single = chain.log_transitions + chain.log_emissions[:alphabet, None]  # symbol × from × to
        states = np.arange(size, dtype=index_type(size))
        scores, paths = [single[:1], single], [np.zeros((1, size, size, span), states.dtype)]
        paths.append(paths[0].repeat(alphabet, axis=0))
        paths[1][..., 0] = states
        for place in range(1, span):
            # the state between × gram × next symbol × from × to
            heads = scores[-1].transpose(2, 0, 1)[:, :, None, :, None]
            sums = np.add(heads, single.swapaxes(0, 1)[:, None, :, None], order="C")
            between = first_best(sums.reshape(size, -1).T).reshape(sums.shape[1:])
            scores.append(sums.max(axis=0).reshape(-1, size, size))
            rows = np.arange(0, scores[-2].size, size).reshape(-1, 1, size, 1) + between
            paths.append(look_up(paths[-1].reshape(-1, span), rows.ravel()))
            paths[-1].reshape(-1, size, span)[..., place] = states
        self._paths = np.concatenate([level.reshape(-1, span) for level in paths])
        self._scores = np.concatenate(scores).transpose(1, 2, 0).copy()

    def advance(self, previous: Floats, symbols: Ints, out: Floats) -> None:
        sums = self._scores.take(symbols, 2, None, "clip")
        sums += previous.T[:, None, :]
        np.maximum.reduce(sums, out=out.T)

    def arrivals(self, symbols: Ints, states: Ints) -> Floats:
        size, _, count = self._scores.shape
        return self.rows(self._scores.reshape(size, -1).T, states * count + symbols)

    def compress(self, tokens: Ints) -> Ints:
        """One sequence as its first token and then grams."""
        grams = _spell(tokens[None, 1:], self._alphabet, self.span)[0]
        return np.concatenate([tokens[:1].astype(grams.dtype), grams])

    def expand(self, symbols: Ints, path: Ints, length: int) -> Ints:
        """The state at every token, from the path through one compressed sequence."""
        size = self.chain.size
        entries = (symbols[1:].astype(np.uint32) * size + path[:-1]) * size + path[1:]
        return np.concatenate([path[:1], look_up(self._paths, entries).ravel()])[:length]
