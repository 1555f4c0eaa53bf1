"""Counts that are added to the expected ones, so that EM does not throw away what a model knows."""

import numpy as np

from hmmcli.learning.e_step import Counts
from hmmcli.model import Model, Parts
from hmmcli.model.constraints import Constraints

_WIDER_ROW = 20.0  # tokens
_TOKENS_A_WORD = 10  # in a corpus of some 200,000 tokens


def pseudocounts(model: Model, constraints: Constraints, count: float) -> Parts:
    return (
        {part: np.where(constraints.movable(part), count, 0.0) for part in model.parts()}
        if count
        else {}
    )


def anchored(model: Model, counts: Counts, strength: float) -> Parts:
    """The model's own rows as counts, which hold EM near it.

    A row gets `strength` × (its expected tokens + those of an average row). Without the average,
    a rare state would be free to take over common words. It also gets its share of the text that
    the vocabulary must have come from, so that a little new text moves a large model little.
    """
    symbols = max(len(channel.symbols) * bool(channel.classes) for channel in model.channels)
    prior, least = {}, 1 + _TOKENS_A_WORD * symbols / len(model.states)
    for part, numbers in model.parts().items():
        totals = model.entries(part).totals(counts.parts[part])
        prior[part] = numbers * (least + strength * (totals + totals.sum() / max(totals.size, 1)))
    return prior


def for_wider_rows(model: Model) -> Parts:
    """Behind a context or a pair, the plain rows see only the sequences' few first tokens."""
    parts = model.parts()
    return {
        wider: _WIDER_ROW * parts[wider]
        for wider in {p._replace(history=0) for p in parts if p.history}
    }


def added(*priors: Parts) -> Parts:
    total: Parts = {}
    for prior in priors:
        total |= {part: total.get(part, 0) + counts for part, counts in prior.items()}
    return total
