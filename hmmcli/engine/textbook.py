"""The working as a textbook shows it: the sum over all paths, and the full tables."""

from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.engine.arithmetic import Log, finite_peak, log_product, log_sum
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.forward import log_table
from hmmcli.engine.maxplus import MaxPlus


def sum_over_paths(chain: Chain, tokens: Ints) -> float:
    """The log-likelihood, from a list of every path's probability."""
    paths = chain.opening(tokens[:1])  # earlier states × last state
    for token in tokens[1:]:
        paths = paths[:, :, None] + chain.log_transitions + chain.log_emissions[token]
        paths = paths.reshape(-1, chain.size)
    return float(log_sum((paths + chain.log_end).ravel()))


class ForwardBackward(NamedTuple):
    """Logarithms, position × state; ξ is position × from × to."""

    alpha: Floats
    beta: Floats
    gamma: Floats
    xi: Floats


class Trellis(NamedTuple):
    delta: Floats  # logarithms, position × state
    psi: Ints  # the best predecessor; -1 at the first position and where there is none


def _alone(tokens: Ints) -> Sequences:
    return Sequences(tokens, np.array([0, len(tokens)]))


def forward_backward(chain: Chain, tokens: Ints) -> ForwardBackward:
    alpha = log_table(Log(chain), _alone(tokens))
    after = log_table(Log(chain.reversed()), _alone(tokens).reversed())[::-1][1:]  # b·β
    beta = np.vstack([log_product(after, chain.log_transitions.T), chain.log_end])
    total = finite_peak(log_sum(alpha[-1:] + chain.log_end))
    xi = alpha[:-1, :, None] + chain.log_transitions + after[:, None, :] - total
    return ForwardBackward(alpha, beta, alpha + beta - total, xi)


def trellis(chain: Chain, tokens: Ints) -> Trellis:
    delta = log_table(MaxPlus(chain), _alone(tokens))
    arriving = delta[:-1, :, None] + chain.log_transitions
    psi = np.where(arriving.max(axis=1) > -np.inf, arriving.argmax(axis=1), -1)
    return Trellis(delta, np.vstack([np.full(chain.size, -1), psi]))
