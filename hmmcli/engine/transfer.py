"""Transfer matrices: for each cut piece, the logarithms of getting from each state to each."""

import numpy as np

from hmmcli.arrays import Floats, Ints, log
from hmmcli.engine import plan
from hmmcli.engine.arithmetic import Arithmetic
from hmmcli.engine.grams import gram_table, spell_pieces
from hmmcli.engine.layout import Layout
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.threads import spread


def from_each_state(arithmetic: Arithmetic, layout: Layout) -> Floats:
    size = arithmetic.chain.size
    entry = np.tile(log(np.eye(size)), (len(layout.cut), 1))
    return layout.carry(arithmetic, layout.cut.repeat(size), entry).reshape(-1, size, size)


def from_grams(arithmetic: Scaled, layout: Layout, span: int) -> Floats:
    size, alphabet = arithmetic.chain.size, layout.sequences.alphabet
    single = arithmetic.padded(arithmetic.transitions * arithmetic.emissions[:alphabet, None])
    table = gram_table(np.eye(size), single, lambda a, b: arithmetic.padded(a @ b), span)
    grams = [spell_pieces(part, layout.steps, alphabet, span) for part in layout.cut_sequences()]

    def multiply(pieces: Ints) -> Floats:
        factors = (table.take(step, 0, None, "clip") for step in pieces.T)
        return arithmetic.chained(factors, arithmetic.period // span)

    groups = np.array_split(np.concatenate(grams), plan.product_groups(size, len(layout.cut)))
    return np.concatenate(list(spread(multiply, groups)))
