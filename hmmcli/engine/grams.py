"""Several tokens at a time, for long sequences over a small alphabet such as DNA.

A gram is a run of up to `span` symbols, and a table holds the matrix that takes each state
through it to each state. Grams are numbered by length and then in alphabetical order: the empty
one is 0, and gram `g` followed by symbol `s` is `g * alphabet + s + 1`.
"""

from collections.abc import Callable

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type, log
from hmmcli.engine.arithmetic import Arithmetic, Links

_SLICE = 1 << 15


def gram_table(
    empty: Floats, single: Floats, product: Callable[[Floats, Floats], Floats], span: int
) -> Floats:
    """gram × from × to, given the matrices of the empty gram and of each symbol.

    `product` takes gram × 1 and symbol stacks of matrices, and multiplies each pair.
    """
    levels = [empty[None], single]
    for _ in range(span - 1):
        levels.append(product(levels[-1][:, None], single).reshape(-1, *empty.shape))
    return np.concatenate(levels)


def links_of(table: Floats) -> Links:
    """From a table of logarithms."""
    pairs = np.argwhere((table.max(axis=0) > -np.inf) | np.eye(table.shape[1], dtype=bool))
    return {(i, j): table[:, i, j].copy() for i, j in pairs.tolist()}


def gram_links(arithmetic: Arithmetic, alphabet: int, span: int) -> Links:
    empty = log(np.eye(arithmetic.chain.size))
    if span == 1:  # the alphabet may be too large for a full table
        return {at: np.append(empty[at], logs) for at, logs in arithmetic.links(alphabet).items()}

    def product(heads: Floats, tails: Floats) -> Floats:
        every_head = heads[:, 0].repeat(len(tails), axis=0)
        return arithmetic.product(every_head, np.tile(tails, (len(heads), 1, 1)))

    return links_of(gram_table(empty, arithmetic.chain.log_steps(alphabet), product, span))


def spell(rows: Ints, alphabet: int, span: int, count: int) -> Ints:
    """Each row of tokens as `count` grams. Any that are empty or short come first."""
    grams = np.empty((len(rows), count), index_type(2 * alphabet**span + span))
    places = alphabet ** np.arange(span - 1, -1.0, -1)
    block = _SLICE // (count * span) + 1
    digits = np.zeros((min(block, len(rows)), count * span))
    for at in range(0, len(rows), block):
        some = rows[at : at + block]
        np.add(some, 1, out=digits[: len(some), count * span - some.shape[1] :], dtype=float)
        grams[at : at + block].reshape(-1)[:] = digits[: len(some)].reshape(-1, span).dot(places)
    return grams


def spell_pieces(tokens: Ints, steps: int, alphabet: int, span: int) -> Ints:
    """A row of grams for each piece of a sequence, which leaves out its first token."""
    stop, count = (len(tokens) - 2) // steps * steps + 1, -(-steps // span)
    parts = tokens[1:stop].reshape(-1, steps), tokens[None, stop:]
    return np.concatenate([spell(rows, alphabet, span, count) for rows in parts])
