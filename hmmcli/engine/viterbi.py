"""The most probable path through each sequence, in whichever arithmetic is quickest."""

from itertools import pairwise

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type, log, tally
from hmmcli.engine import plan
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.gramviterbi import GramMaxPlus
from hmmcli.engine.layout import Layout
from hmmcli.engine.maxplus import MaxPlus, PrunedMaxPlus
from hmmcli.engine.rounded import RoundedMaxPlus
from hmmcli.engine.tracing import Paths, Tracer

_LEAST_STATES_TO_PRUNE = 24
_SLICE = 1 << 18


def best_paths(chain: Chain, sequences: Sequences) -> Paths:
    plain = _arithmetic_for(chain, sequences)
    span = plan.viterbi_span(plain, sequences)
    if span:
        return _by_grams(chain, sequences, span)
    if plan.worth_rounding(plain, sequences):
        return _by_rounding(plain, sequences)
    return Tracer(plain, sequences).run()


def _by_rounding(plain: MaxPlus, sequences: Sequences) -> Paths:
    """And in floats for the sequences that are too long for that, or that it leaves in doubt."""
    rounded = RoundedMaxPlus(plain.chain)
    layout = Layout(rounded, sequences)
    short = layout.whole[layout.lengths[layout.whole] <= plan.LONGEST_ROUNDED]
    scores = np.full(len(sequences), np.nan)
    states = np.empty(len(sequences.tokens), index_type(plain.chain.size))
    scores[layout.owners[short]] = rounded.trace(layout, short, states)
    if len(rest := np.flatnonzero(np.isnan(scores))):
        exact = Tracer(plain, sequences.select(rest)).run()
        scores[rest], states[sequences.positions(rest)] = exact
    return Paths(scores, states)


def _by_grams(chain: Chain, sequences: Sequences, span: int) -> Paths:
    tabled = GramMaxPlus(chain, sequences.alphabet, span)
    parts = [tabled.compress(part) for part in np.split(sequences.tokens, sequences.offsets[1:-1])]
    grams = Sequences.of(parts)
    scores, states = Tracer(tabled, grams).run()
    paths = map(tabled.expand, parts, np.split(states, grams.offsets[1:-1]), sequences.lengths)
    return Paths(scores, np.concatenate(list(paths)))


def _arithmetic_for(chain: Chain, sequences: Sequences) -> MaxPlus:
    # Preparing to prune costs as much as several tokens for each state.
    if chain.size < _LEAST_STATES_TO_PRUNE or len(sequences.tokens) < 8 * chain.size:
        return MaxPlus(chain)
    emitters = np.count_nonzero(chain.emissions, axis=1)
    mean = emitters @ tally(sequences.tokens, len(emitters)) / len(sequences.tokens)
    sticky = chain.transitions.diagonal().min() > 0.99 and chain.transitions.all()
    return PrunedMaxPlus(chain) if sticky or mean * 8 < chain.size else MaxPlus(chain)


def path_log_probabilities(chain: Chain, sequences: Sequences, states: Ints) -> Floats:
    """log P(tokens, path) of given paths."""
    offsets, totals = sequences.offsets, np.zeros(len(sequences))
    for at, stop in pairwise([*range(0, len(states), _SLICE), len(states)]):
        positions = np.arange(at, stop)
        owners = np.searchsorted(offsets, positions, side="right") - 1
        here = states[at:stop]
        links = chain.log_transitions[states[positions - 1], here]
        opens = positions == offsets[owners]
        links[opens] = log(chain.start)[here[opens]]
        links += chain.log_emissions[sequences.tokens[at:stop], here]
        totals[owners[0] : owners[-1] + 1] += np.bincount(owners - owners[0], links)
    return totals + chain.log_end[states[offsets[1:] - 1]]
