"""Slow, plain referees that share no code with the engine."""

from itertools import product
from typing import NamedTuple

import numpy as np

KINDS = ["dense", "sparse", "one-way", "tiny", "sticky"]


class Chain(NamedTuple):
    start: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray  # symbol × state
    end: np.ndarray  # all ones where a sequence may stop anywhere

    @property
    def size(self):
        return len(self.start)


def logs(chain):
    with np.errstate(divide="ignore"):
        return [np.log(p) for p in (chain.start, chain.transitions, chain.emissions, chain.end)]


def all_paths(chain, tokens):
    """Every path with its probability."""
    table = {}
    for path in product(range(chain.size), repeat=len(tokens)):
        p = chain.start[path[0]] * chain.end[path[-1]]
        for t, state in enumerate(path):
            p *= chain.emissions[tokens[t], state]
            p *= chain.transitions[path[t - 1], state] if t else 1
        table[path] = p
    return table


def in_log_space(chain, tokens):
    """Log-likelihood, best path's score, γ, Σξ and prefix scores, one token at a time."""
    start, a, b, end = logs(chain)
    add = np.logaddexp.reduce
    alpha, beta, delta = [start + b[tokens[0]]], [end], start + b[tokens[0]]
    for token, back in zip(tokens[1:], tokens[:0:-1], strict=True):
        alpha.append(add(alpha[-1][:, None] + a, axis=0) + b[token])
        beta.append(add(a + b[back] + beta[-1], axis=1))
        delta = (delta[:, None] + a).max(axis=0) + b[token]
    alpha, beta = np.array(alpha), np.array(beta[::-1])
    total = add(alpha[-1] + end)
    shift = total if total > -np.inf else 0
    xi = np.exp(alpha[:-1, :, None] + a + (b[tokens[1:]] + beta[1:])[:, None] - shift).sum(axis=0)
    return total, (delta + end).max(), np.exp(alpha + beta - shift), xi, add(alpha, axis=1)


def rescore(chain, tokens, path):
    start, a, b, end = logs(chain)
    return start[path[0]] + a[path[:-1], path[1:]].sum() + b[tokens, path].sum() + end[path[-1]]


def random_chain(rng, kind, states, symbols, with_end=False):
    def rows(count, width):
        p = rng.dirichlet(np.ones(width), count)
        hit = rng.random(p.shape) < 0.4
        hit[np.arange(count), rng.integers(width, size=count)] = False
        if kind == "sparse":
            p[hit] = 0
        if kind == "tiny":
            p[hit] *= 10.0 ** -rng.integers(20, 320, hit.sum())
        return p / p.sum(axis=1, keepdims=True)

    a, b = rows(states, states + with_end), rows(states, symbols)
    if kind == "one-way":
        a, b = np.triu(a), b**12
    if kind == "sticky":
        a += 1000 * np.eye(*a.shape)
    a, b = a / a.sum(axis=1, keepdims=True), b / b.sum(axis=1, keepdims=True)
    end = a[:, -1].copy() if with_end else np.ones(states)
    return Chain(rows(1, states)[0], a[:, :states].copy(), b.T.copy(), end)
