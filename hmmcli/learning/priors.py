"""Counts that are added to the expected ones, so that EM does not throw away what a model knows."""

from dataclasses import replace

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spelling
from hmmcli.learning.census import Census, in_natural_order
from hmmcli.learning.workload import Counts
from hmmcli.model import Channel, Context, Model, Parts
from hmmcli.model.constraints import Constraints

_WIDER_ROW = 20.0  # tokens


def pseudocounts(model: Model, constraints: Constraints, count: float) -> Parts:
    return {part: count * constraints.movable(part) for part in model.parts()} if count else {}


def anchored(model: Model, counts: Counts, strength: float = 1.0) -> Parts:
    """Each row as it is, worth as much as the data that it gets, and a token more."""
    return {
        part: numbers * (strength * model.entries(part).totals(counts.parts[part]) + 1)
        for part, numbers in model.parts().items()
    }


def for_wider_rows(model: Model) -> Parts:
    """Behind a context or a pair, the plain rows see only the starts of sequences, often too few."""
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


def with_new_words(model: Model, census: Census, missing: set[str]) -> Model:
    """Gives each word that the data repeats a symbol, with a share of its spelling class."""
    if model.mixed_words is not None:
        return model
    return replace(
        model,
        channels=tuple(_extended(c, census, missing) if c.classes else c for c in model.channels),
    )


def _extended(channel: Channel, census: Census, missing: set[str]) -> Channel:
    counts, known = census.tokens[channel.name], len(channel.symbols)
    words = in_natural_order(counts.keys() - channel.symbol_numbers.keys() - missing)
    classes = np.array([spelling.classify(word, channel.class_numbers) for word in words], np.intp)
    seen = np.array([counts[word] for word in words], np.float64)
    shares, new = seen / (np.bincount(classes, seen, channel.outcomes) + 1)[classes], seen > 1
    left = 1 - np.bincount(classes[new], shares[new], channel.outcomes)
    old = channel.emissions * left
    emissions = np.hstack(
        [old[:, :known], channel.emissions[:, classes[new]] * shares[new], old[:, known:]]
    )
    symbols = (*channel.symbols, *(word for word, is_new in zip(words, new, strict=True) if is_new))
    contexts = []
    for depth, context in enumerate(channel.contexts, 1):
        earlier, columns = channel.listed_after(depth)
        columns += (columns >= known) * (len(symbols) - known)
        limits.check_context(depth, emissions.shape[1])
        entries = earlier, context.states, columns, context.probabilities
        contexts.append(Context.after(len(symbols), emissions.shape[1], *entries))
    return replace(channel, symbols=symbols, emissions=emissions, contexts=tuple(contexts))
