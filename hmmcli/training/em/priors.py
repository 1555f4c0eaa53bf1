"""Counts that are added to the expected ones, so that EM does not throw away what a model knows."""

import numpy as np

from hmmcli.arrays import Floats, divided, sums_by
from hmmcli.model import Model, Part, Parts
from hmmcli.model.constraints import Constraints
from hmmcli.training.em.e_step import Counts

_WIDER_ROW = 20.0  # tokens
_TOKENS_A_WORD = 10  # in a corpus of some 200,000 tokens


def pseudocounts(model: Model, constraints: Constraints, count: float) -> Parts:
    return (
        {part: np.where(constraints.movable(part), count, 0.0) for part in model.parts()}
        if count
        else {}
    )


def tokens_behind(model: Model) -> int:
    """Roughly how much text a tagger's vocabulary must have come from."""
    words = (len(channel.symbols) for channel in model.channels if channel.classes)
    return _TOKENS_A_WORD * max(words, default=0)


def anchored(model: Model, counts: Counts, strength: float, token: float) -> Parts:
    """The model's own rows as counts, which hold EM near it.

    A row gets `strength` × (its expected tokens + those of an average row). Without the average,
    a rare state would be free to take over common words. It also gets its share of the text that
    the vocabulary must have come from, so that a little new text moves a large model little.
    `token` is what one token weighs, so that the scale of the weights does not matter.
    """
    prior, least = {}, token * (1 + tokens_behind(model) / len(model.states))
    for part, numbers in model.parts().items():
        totals = model.entries(part).totals(counts.parts[part])
        prior[part] = numbers * (least + strength * (totals + totals.sum() / max(totals.size, 1)))
    return prior


def for_wider_rows(model: Model, counts: Parts) -> Parts:
    """Behind a context or a pair, a row may see only the sequences' few first tokens.

    So it leans on its state's habits over all the tokens. Those are the present model's, and so a
    run that is resumed goes on as it would have.
    """
    prior, parts = {}, model.parts()
    if not any(part.history for part in counts):
        return {}
    plain = first_order_counts(model, counts)
    for part in counts:
        if part._replace(history=part.history + 1) in counts:
            pooled = _pooled_after(model, part, counts) if part.history else plain[part]
            pooled = pooled * (parts[part] > 0)
            prior[part] = _WIDER_ROW * divided(pooled, model.entries(part).totals(pooled))
    return prior


def first_order_counts(model: Model, counts: Parts) -> Parts:
    """Counts as they would be without any context or second order."""
    size, found = len(model.states), {p: n.copy() for p, n in counts.items() if not p.history}
    for part, numbers in counts.items():
        if part.history:
            states, columns, _ = model.entries(part)
            states, columns = np.broadcast_arrays(states, columns)
            wider = found[part._replace(history=0)]
            listed = columns < wider.shape[1]
            cells = states[listed] * wider.shape[1] + columns[listed]
            wider += sums_by(cells, numbers[listed], wider.size).reshape(size, -1)
    return found


def _pooled_after(model: Model, part: Part, counts: Parts) -> Floats:
    """A short context's counts, with those of the longer ones that end in it."""
    channel, pooled = model.channels[part.channel], counts[part].copy()
    short = channel.contexts[part.history - 1]
    for depth in range(part.history + 1, len(channel.contexts) + 1):
        long = channel.contexts[depth - 1]
        contexts, columns = np.divmod(long.cells, long.width)
        entries, which = short.find(contexts % len(channel.symbols) ** part.history, columns)
        is_same = (short.states[entries] == long.states[which]) & (columns[which] < long.width - 1)
        found = counts[part._replace(history=depth)][which] * is_same
        pooled += sums_by(entries, found, len(pooled))
    return pooled


def added(*priors: Parts) -> Parts:
    total: Parts = {}
    for prior in priors:
        for part, counts in prior.items():
            total[part] = total[part] + counts if part in total else counts
    return total
