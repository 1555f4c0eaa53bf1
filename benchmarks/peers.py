"""The four kinds of work in each engine. Each gives a function to time, and what to compare."""

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from hmmcli.arrays import normalised
from hmmcli.engine.counts import Expectation
from hmmcli.engine.forward import log_likelihoods
from hmmcli.engine.smoothing import posteriors
from hmmcli.engine.viterbi import best_paths, path_log_probabilities

WORK = ["forward", "Viterbi", "posteriors", "EM update"]


def ours(chain, sequences):
    def update():
        counts = Expectation(sequences)(chain)
        return normalised(counts.transitions), normalised(counts.emissions.T)

    return {
        "forward": (lambda: log_likelihoods(chain, sequences), np.sum),
        "Viterbi": (lambda: best_paths(chain, sequences).states, rescorer(chain, sequences)),
        "posteriors": (lambda: posteriors(chain, sequences).probabilities, occupancy),
        "EM update": (update, lambda matrices: matrices[0]),
    }


def rescorer(chain, sequences):
    """Tied paths may differ, so paths are compared by their scores."""
    return lambda path: path_log_probabilities(chain, sequences, np.asarray(path)).sum()


def occupancy(gamma):
    return np.asarray(gamma).reshape(-1, gamma.shape[-1]).sum(axis=0)


def hmmlearn(chain, sequences):
    tokens, lengths = sequences.tokens.astype(int)[:, None], sequences.lengths

    def model():
        peer = CategoricalHMM(chain.size, implementation="scaling", init_params="", n_iter=1)
        peer.n_features = len(chain.emissions)
        peer.startprob_, peer.transmat_ = chain.start, chain.transitions
        peer.emissionprob_ = chain.emissions.T
        return peer

    return {
        "forward": (lambda: model().score(tokens, lengths), float),
        "Viterbi": (lambda: model().decode(tokens, lengths)[1], rescorer(chain, sequences)),
        "posteriors": (lambda: model().predict_proba(tokens, lengths), occupancy),
        "EM update": (lambda: model().fit(tokens, lengths), lambda peer: peer.transmat_),
    }


def dynamax(chain, sequences):
    """Compiled beforehand, in float64, with `vmap` over the sequences of each length."""
    import jax

    jax.config.update("jax_enable_x64", True)
    import jax.numpy as jnp
    from dynamax.hidden_markov_model import inference

    start, transitions = jnp.asarray(chain.start), jnp.asarray(chain.transitions)
    table = jnp.asarray(chain.log_emissions)
    places = [
        sequences.offsets[:-1][sequences.lengths == length, None] + np.arange(length)
        for length in np.unique(sequences.lengths)
    ]
    stacks = [jnp.asarray(sequences.tokens[place].astype(np.int32)) for place in places]

    def over(algorithm):
        return jax.vmap(lambda tokens: algorithm(start, transitions, table[tokens]))

    def compiled(function):
        programs = [jax.jit(function).lower(stack).compile() for stack in stacks]
        return lambda: jax.block_until_ready([f(x) for f, x in zip(programs, stacks, strict=True)])

    def counts(stack):
        smoothed = over(inference.hmm_smoother)(stack)
        gamma = smoothed.smoothed_probs.reshape(-1, chain.size)
        return smoothed.trans_probs.sum(0), jax.ops.segment_sum(gamma, stack.ravel(), len(table))

    def path_score(paths):
        path = np.empty(len(sequences.tokens), int)
        for place, part in zip(places, paths, strict=True):
            path[place] = part
        return rescorer(chain, sequences)(path)

    return {
        "forward": (compiled(lambda x: over(inference.hmm_filter)(x).marginal_loglik.sum()), sum),
        "Viterbi": (compiled(over(inference.hmm_posterior_mode)), path_score),
        "posteriors": (
            compiled(lambda x: over(inference.hmm_smoother)(x).smoothed_probs),
            lambda parts: sum(map(occupancy, parts)),
        ),
        "EM update": (
            compiled(counts),
            lambda parts: normalised(np.array(sum(p[0] for p in parts))),
        ),
    }
