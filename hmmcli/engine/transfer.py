"""Transfer matrices: for each cut piece, the logarithms of getting from each state to each."""

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, log
from hmmcli.engine import plan
from hmmcli.engine.arithmetic import Arithmetic, finite_peak
from hmmcli.engine.grams import gram_table
from hmmcli.engine.layout import Layout
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.threads import spread

_LOG_OF_LOSS = -660  # far more than underflow can take from an entry in one piece, scale aside
_DOUBT = 1e-200
LOG_OF_ENOUGH = -400  # of a vector's peak: what `_DOUBT` cannot change


def from_each_state(arithmetic: Arithmetic, layout: Layout) -> Floats:
    size = arithmetic.chain.size
    entry = np.tile(log(np.eye(size)), (len(layout.cut), 1))
    return layout.carry(arithmetic, layout.cut.repeat(size), entry).reshape(-1, size, size)


def from_grams(arithmetic: Scaled, layout: Layout, span: int) -> Floats:
    size, alphabet = arithmetic.chain.size, layout.sequences.alphabet
    single = arithmetic.padded(arithmetic.transitions * arithmetic.emissions[:alphabet, None])
    table = gram_table(np.eye(size), single, lambda a, b: arithmetic.padded(a @ b), span)

    def multiply(pieces: Ints) -> Floats:
        factors = (table.take(step, 0, None, "clip") for step in pieces.T)
        return arithmetic.chained(factors, arithmetic.period // span)

    groups = np.array_split(
        np.concatenate(layout.grams(span)), plan.product_groups(size, len(layout.cut))
    )
    return np.concatenate(list(spread(multiply, groups)))


def carried(arithmetic: Arithmetic, matrices: Floats, opens: Flags, openings: Floats) -> Floats:
    """The vector after each matrix, where those that `opens` marks start from `openings`.

    It overwrites `matrices` and `opens`, and works in slabs so that its own arrays stay small.
    """
    matrices[opens] = arithmetic.product(openings[:, None], matrices[opens])
    exits, slab = np.empty(matrices.shape[:2]), plan.SCAN_CELLS // matrices[0].size + 2
    for at in range(0, len(opens), slab):
        if not opens[at]:
            matrices[at] = arithmetic.product(exits[None, None, at - 1], matrices[None, at])
            opens[at] = True
        part = slice(at, at + slab)
        exits[part] = arithmetic.running_products(matrices[part], opens[part])
    return exits


@np.errstate(over="ignore", invalid="ignore")
def losses_fade(
    arithmetic: Scaled, layout: Layout, matrices: Floats, entries: Floats, exits: Floats
) -> bool:
    """Whether no vector at a cut lacks more than `_DOUBT` of its peak in any state.

    That follows from piece to piece if each, given so much more at its entry and all that its
    matrix can have lost, would hand on no more than so much again, or what is lost in rounding.
    """
    before, after = finite_peak(entries), finite_peak(exits)
    gains = (after - before)[..., None]
    # Lost mass would have shrunk at every token, bar those since the last rescaling.
    shrinking = (layout.lengths[layout.cut, None, None] - 1 - arithmetic.period).clip(0)
    peak = max(arithmetic.chain.peaks[: layout.sequences.alphabet].max(), _DOUBT)
    generous = np.exp(np.maximum(matrices, _LOG_OF_LOSS + shrinking * np.log(peak)) - gains)
    most = ((np.exp(entries - before) + _DOUBT)[:, None] @ generous)[:, 0]
    rounding = 1e-12 + 2e-15 * np.abs(after)
    return bool((most <= np.exp(exits - after) * (1 + rounding) + _DOUBT / 2).all())
