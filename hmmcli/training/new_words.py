"""Learns the words that only unlabelled text has, for a tagger counted from a few labels.

Plain EM would use the states to model the raw text, and forget what the labels mean. Here only
the new words' states are learnt. The constants were chosen within the training files.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hmmcli.arrays import normalised
from hmmcli.model import Channel, Model, Part
from hmmcli.model.constraints import Constraints
from hmmcli.training.alphabet import with_words
from hmmcli.training.em import priors
from hmmcli.training.em.corpus import Workload
from hmmcli.training.vocabulary import Census, in_natural_order

_ROUNDS = 3
_SHARPNESS = 3  # a word mostly keeps to one state, so its shares are raised to this power
_SPELLING = 1.0  # tokens that a word's spelling class counts for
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
    counts = census.tokens[channel.name]
    words = in_natural_order(counts.keys() - channel.symbol_numbers.keys() - missing)
    seen = np.array([counts[word] for word in words], np.float64)
    return with_words(channel, words, seen, kept=seen > 1)


def learnt(model: Model, known: list[int], data: Workload, frozen: Collection[str]) -> Model:
    """`known` is how many of each channel's symbols the labelled data has."""
    counts, constraints = data.expect(model), Constraints(model, frozen)
    if counts.log_likelihood == -np.inf:
        data.refuse_impossible(model)
    prior, found = priors.anchored(model, counts, _TRANSITIONS, data.mean_weight), model
    parts = [Part("emissions", 0, at) for at in range(len(known))]
    # As joint counts, so that a word's share of its class can move between states.
    joint = [
        model.parts()[part] * (counts.parts[part].sum(axis=1, keepdims=True) + data.mean_weight)
        for part in parts
    ]
    for done in range(_ROUNDS):
        counts = data.expect(found) if done else counts
        weights = {p: n + prior[p] for p, n in counts.parts.items() if p.kind != "emissions"}
        for part, before, first, channel in zip(parts, joint, known, model.channels, strict=True):
            new = slice(first, len(channel.symbols))
            guessed, seen = before[:, new].T, counts.parts[part][:, new].T / data.mean_weight
            votes = normalised(normalised(seen) ** _SHARPNESS) * seen.sum(axis=1, keepdims=True)
            votes += _SPELLING * normalised(guessed)
            weights[part] = before.copy()
            weights[part][:, new] = normalised(votes).T * guessed.sum(axis=1)
        found = constraints.normalised(weights, model)
    return found
