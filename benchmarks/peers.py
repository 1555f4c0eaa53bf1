"""The four kinds of work in each engine. Each gives a function to time, and what to compare."""

from dataclasses import replace

import numpy as np
from hmmlearn.hmm import CategoricalHMM

import hmmcli

WORK = ["forward", "Viterbi", "posteriors", "EM"]
UPDATES = 3


def rescorer(model, data):
    """Tied paths may differ, so paths are compared by their scores."""

    def score(path):
        paths = np.split(np.asarray(path, np.int64).ravel(), np.cumsum(list(map(len, data)))[:-1])
        return hmmcli.evaluate(model, data, labels=paths).log_likelihoods.sum()

    return score


def occupancy(gamma):
    return np.asarray(gamma).reshape(-1, gamma.shape[-1]).sum(axis=0)


def ours(model, data):
    """Through the public functions, on a fresh copy of the model, so that nothing is cached."""
    return {
        "forward": (lambda: hmmcli.evaluate(replace(model), data).log_likelihoods, np.sum),
        "Viterbi": (lambda: hmmcli.decode(replace(model), data).states, rescorer(model, data)),
        "posteriors": (
            lambda: hmmcli.posteriors(replace(model), data),
            lambda each: occupancy(np.vstack(each)),
        ),
        "EM": (
            lambda: hmmcli.train_em(data, init=replace(model), max_iter=UPDATES, tol=0),
            lambda fit: fit.history[UPDATES - 1].log_likelihood,
        ),
    }


def hmmlearn(model, data, implementation="scaling"):
    tokens, lengths = np.concatenate(data)[:, None], list(map(len, data))

    def peer():
        made = CategoricalHMM(
            len(model.states),
            implementation=implementation,
            init_params="",
            n_iter=UPDATES,
            tol=-np.inf,
        )
        made.n_features = len(model.symbols)
        made.startprob_, made.transmat_, made.emissionprob_ = (
            model.start,
            model.transitions,
            model.emissions,
        )
        return made

    return {
        "forward": (lambda: peer().score(tokens, lengths), float),
        "Viterbi": (lambda: peer().decode(tokens, lengths)[1], rescorer(model, data)),
        "posteriors": (lambda: peer().predict_proba(tokens, lengths), occupancy),
        "EM": (lambda: peer().fit(tokens, lengths), lambda fitted: fitted.monitor_.history[-1]),
    }


def dynamax(model, data):
    """Compiled beforehand, in float64, with `vmap` over sequences of one length."""
    import jax

    jax.config.update("jax_enable_x64", True)
    import jax.numpy as jnp
    from dynamax.hidden_markov_model import inference

    stack = jnp.asarray(np.array(data, np.int32))
    given = tuple(map(jnp.asarray, (model.start, model.transitions, model.emissions)))

    def over(algorithm, start, transitions, emissions):
        table = jnp.log(emissions.T)
        return jax.vmap(lambda tokens: algorithm(start, transitions, table[tokens]))

    def compiled(function):
        program = jax.jit(function).lower(given, stack).compile()
        return lambda: jax.block_until_ready(program(given, stack))

    def updates(parameters, tokens):
        for _ in range(UPDATES):
            smoothed = over(inference.hmm_smoother, *parameters)(tokens)
            gamma = smoothed.smoothed_probs.reshape(-1, len(model.states))
            emitted = jax.ops.segment_sum(gamma, tokens.ravel(), len(model.symbols)).T
            counts = smoothed.initial_probs.sum(0), smoothed.trans_probs.sum(0), emitted
            parameters = [each / each.sum(axis=-1, keepdims=True) for each in counts]
        return smoothed.marginal_loglik.sum(), parameters

    return {
        "forward": (
            compiled(lambda p, x: over(inference.hmm_filter, *p)(x).marginal_loglik.sum()),
            float,
        ),
        "Viterbi": (
            compiled(lambda p, x: over(inference.hmm_posterior_mode, *p)(x)),
            rescorer(model, data),
        ),
        "posteriors": (
            compiled(lambda p, x: over(inference.hmm_smoother, *p)(x).smoothed_probs),
            occupancy,
        ),
        "EM": (compiled(updates), lambda found: float(found[0])),
    }
