"""Learns the words that only unlabelled text has, for a tagger counted from a few labels.

Plain EM would use the states to model the raw text, and forget what the labels mean. Here only
the new words' states are learnt. The constants were chosen within the training files.
"""

from dataclasses import replace

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spelling
from hmmcli.arrays import normalised, sums_by
from hmmcli.learning import priors
from hmmcli.learning.census import Census, in_natural_order
from hmmcli.learning.workload import Workload
from hmmcli.model import Channel, Context, Model, Part
from hmmcli.model.constraints import Constraints

_ROUNDS = 3
_SPELLING = 3.0  # tokens that a word's spelling class counts for
_TRANSITIONS = 20.0  # how much more the counted transitions weigh than the raw text's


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
    shares, new = seen / (sums_by(classes, seen, channel.outcomes) + 1)[classes], seen > 1
    left = 1 - sums_by(classes[new], shares[new], channel.outcomes)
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


def learnt(model: Model, known: list[int], data: Workload) -> Model:
    """`known` is how many of each channel's symbols the labelled data has."""
    counts, constraints = data.expect(model), Constraints(model)
    if counts.log_likelihood == -np.inf:
        data.refuse_impossible(model)
    prior, found = priors.anchored(model, counts, _TRANSITIONS), model
    parts = [Part("emissions", 0, at) for at in range(len(known))]
    # As joint counts, so that a word's share of its class can move between states.
    joint = [
        model.parts()[part] * (counts.parts[part].sum(axis=1, keepdims=True) + 1) for part in parts
    ]
    for done in range(_ROUNDS):
        counts = data.expect(found) if done else counts
        weights = {p: n + prior[p] for p, n in counts.parts.items() if p.kind != "emissions"}
        for part, before, first, channel in zip(parts, joint, known, model.channels, strict=True):
            new = slice(first, len(channel.symbols))
            guessed, seen = before[:, new].T, counts.parts[part][:, new].T
            # A word mostly keeps to one state, so its likeliest one is believed the more.
            votes = normalised(seen**2) * seen.sum(axis=1, keepdims=True) + _SPELLING * normalised(
                guessed
            )
            weights[part] = before.copy()
            weights[part][:, new] = normalised(votes).T * guessed.sum(axis=1)
        found = constraints.normalised(weights, model)
    return found
