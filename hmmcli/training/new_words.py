"""Learns the words that only unlabelled text has, for a tagger.

Plain EM would use the states to model the raw text, and forget what the labels mean. Here only
the new words' states are learnt. The constants were chosen within the training files.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hmmcli.arrays import Floats, Ints, divided, sums_by
from hmmcli.model import Channel, Model, emissions_key
from hmmcli.model.parameters import Parameters
from hmmcli.training.alphabet import with_words
from hmmcli.training.em import priors
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.vocabulary import Vocabulary, in_natural_order

_ROUNDS = 3
_SHARPNESS = 3  # a word mostly keeps to one state, so its shares are raised to this power
_SPELLING = 1.0  # tokens that a word's spelling class counts for
_TRANSITIONS = 20.0  # how much more the tagger's transitions weigh than the raw text's


def with_new_words(model: Model, vocabulary: Vocabulary, missing: set[str]) -> Model:
    """Gives each word that the data repeats a symbol, with a share of its spelling class."""
    if model.mixed_words is not None:
        return model

    def extended(channel: Channel) -> Channel:
        if not channel.classes:
            return channel
        counts = vocabulary.tokens[channel.name]
        words = in_natural_order(counts.keys() - channel.symbol_numbers.keys() - missing)
        seen = np.array([counts[word] for word in words], np.float64)
        return with_words(channel, words, seen, kept=seen > 1)

    return replace(model, channels=tuple(map(extended, model.channels)))


def learnt(model: Model, known: list[int], corpus: Corpus, frozen: Collection[str]) -> Model:
    """`known` is how many of each channel's symbols the tagger had before the new words."""
    parameters = Parameters(model, frozen, corpus.scales)
    vector = parameters.initial
    counts = corpus.e_step(parameters, vector)
    if counts.log_likelihood == -np.inf:
        corpus.refuse_impossible(model)
    anchor = priors.anchor(parameters, counts.entries, _TRANSITIONS, corpus.mean_weight)
    # As joint counts of state and word, so that a word's share can move between states.
    joint = vector * (parameters.totals(counts.entries) + corpus.mean_weight)
    is_emission = parameters.is_in_part("emissions")
    for done in range(_ROUNDS):
        if done:
            counts = corpus.e_step(parameters, vector)
        weights = np.where(is_emission, joint, counts.entries + anchor)
        for number, channel in enumerate(model.channels):
            columns = channel.tables[0].cells.columns
            new = np.flatnonzero((columns >= known[number]) & (columns < len(channel.symbols)))
            entries = parameters.places[emissions_key(number)].start + new
            seen = counts.entries[entries] / corpus.mean_weight
            weights[entries] = _moved(columns[new], joint[entries], seen)
        vector = parameters.m_step(weights, parameters.initial)
    return parameters.model(vector)


def _moved(words: Ints, guessed: Floats, seen: Floats) -> Floats:
    """Each word's guessed counts, moved towards the states in which it was seen."""

    def totals(counts: Floats) -> Floats:
        return sums_by(words, counts)[words]

    def shares(counts: Floats) -> Floats:
        return divided(counts, totals(counts))

    votes = shares(shares(seen) ** _SHARPNESS) * totals(seen) + _SPELLING * shares(guessed)
    return shares(votes) * totals(guessed)
