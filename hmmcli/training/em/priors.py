"""Counts that are added to the expected ones, so that EM does not throw away what a model knows."""

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.model import Model
from hmmcli.model.parameters import Parameters

_TOKENS_A_WORD = 10  # in a corpus of some 200,000 tokens


def pseudocounts(parameters: Parameters, count: float) -> Floats:
    return np.where(parameters.is_movable, count, 0.0)


def tokens_behind(model: Model) -> int:
    """Roughly how much text a tagger's vocabulary must have come from."""
    words = (len(channel.symbols) for channel in model.channels if channel.classes)
    return _TOKENS_A_WORD * max(words, default=0)


def anchor(parameters: Parameters, counts: Floats, strength: float, token_weight: float) -> Floats:
    """The starting model's own rows as counts, which hold EM near it.

    A row gets `strength` × (its expected tokens + those of an average row). Without the average,
    a rare state would be free to take over common words. It also gets its share of the text that
    the vocabulary must have come from, so that a little new text moves a large model little.
    """
    model = parameters.like
    least = token_weight * (1 + tokens_behind(model) / len(model.states))
    prior = {}
    for key, own_counts in parameters.split(counts).items():
        table = parameters.tables[key]
        totals = table.cells.row_totals(own_counts)
        tokens = least + strength * (totals + totals.sum() / max(len(totals), 1))
        prior[key] = table.numbers * tokens.repeat(table.cells.lengths)
    return parameters.joined(prior)
