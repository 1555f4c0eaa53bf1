"""Seeded models, and data for them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import hmmcli
from hmmcli.data.python import as_batch
from hmmcli.inference.sampling import samples

KINDS = ("dense", "sticky", "banded", "ring", "blocks", "left-to-right", "profile", "gene")


def transitions_of(kind, states, rng, stay=0.9999):
    """`stay` is for sticky and left-to-right models."""
    at, weights = np.arange(states), rng.exponential(size=(states, states))
    ahead = (at - at[:, None]) % states
    if kind == "sticky":
        weights *= ahead > 0
        weights = stay * np.eye(states) + (1 - stay) * weights / weights.sum(axis=1, keepdims=True)
    elif kind == "left-to-right":
        weights = stay * np.eye(states) + (1 - stay) * np.eye(states, k=1)
    elif kind == "banded":
        weights *= abs(at - at[:, None]) <= 2
    elif kind == "ring":
        weights *= ahead <= 1
    elif kind == "blocks":
        weights *= at * 3 // states == at[:, None] * 3 // states
    elif kind == "profile":  # match and insert states in turn, with skips, looping back
        weights *= np.where(at[:, None] % 2, ahead <= 1, np.isin(ahead, (1, 2, 4)))
    elif kind == "gene":  # a background state, and cycles of three codon positions
        weights = (at == np.where(at % 3, at + 1, at - 2)[:, None]) * 1.0
        weights[0] = 0.01 * (at % 3 == 1) / states
        weights[:, 0] = np.where(at == 0, 1, 0.01)
    return weights / weights.sum(axis=1, keepdims=True)


def random_model(states, symbols, kind="dense", stay=0.9999, seed=0):
    """`symbols` is their number, or their names."""
    names = [f"w{n}" for n in range(symbols)] if isinstance(symbols, int) else list(symbols)
    rng = np.random.default_rng([seed, states, len(names)])
    start = np.eye(states)[0] if kind == "left-to-right" else rng.dirichlet(np.ones(states))
    return hmmcli.make_model(
        [f"s{n}" for n in range(states)],
        names,
        start,
        transitions_of(kind, states, rng, stay),
        rng.dirichlet(np.ones(len(names)), states),
    )


def sampled(model, lengths, seed=0):
    """Arrays of symbol numbers: one sequence from the model, cut up."""
    (drawn,) = samples(model, 1, int(sum(lengths)), seed)
    return np.split(drawn.batch.tokens.codes.astype(np.int64), np.cumsum(lengths)[:-1])


class Shape(NamedTuple):
    name: str
    model: hmmcli.Model
    data: list


def drawn_shapes(count, seed):
    """Every size is log-uniform, and each kind of transitions has its turn."""
    rng = np.random.default_rng(seed)

    def between(low, high):
        return round(np.exp(rng.uniform(np.log(low), np.log(high))))

    for number in range(count):
        states, symbols, kind = between(2, 256), between(2, 20_000), KINDS[number % len(KINDS)]
        tokens = between(3000, min(500_000, 6e7 / states**2 + 3000))
        sequences = 1 if rng.random() < 0.4 else between(2, tokens / 10)
        cuts = np.sort(rng.choice(tokens - 1, sequences - 1, replace=False) + 1)
        stay = 0.99 if kind == "sticky" else 1 - min(states * sequences / tokens, 0.5)
        model = random_model(states, symbols, kind, stay, int(rng.integers(2**31)))
        if is_sampled := rng.random() < 0.5:
            data = sampled(model, np.diff([0, *cuts, tokens]), number)
        else:
            data = np.split(rng.integers(symbols, size=tokens), cuts)
        source = "sampled" if is_sampled else "uniform"
        yield Shape(
            f"{kind}, {states} × {symbols:,}; {tokens:,} {source} in {sequences:,}", model, data
        )


def saved(name, model):
    """As NAME.yaml and NAME.npz."""
    for extension in "yaml", "npz":
        hmmcli.save(model, f"{name}.{extension}")
    return name


def write_fasta(path, length, seed=0):
    (drawn,) = samples(random_model(8, 4, "sticky"), 1, length, seed)
    bases = np.frombuffer(b"ACGT", np.uint8)[drawn.batch.tokens.codes]
    lines = np.column_stack(
        [bases[: length // 50 * 50].reshape(-1, 50), np.full(length // 50, 10, np.uint8)]
    )
    Path(path).write_bytes(b">simulated\n" + lines.tobytes())
    return path


def read_real(path, **options):
    """A real file's symbols, and its sequences as arrays of their numbers."""
    batch = as_batch(hmmcli.read(path, **options))
    return batch.tokens.names, np.split(batch.tokens.codes.astype(np.int64), batch.offsets[1:-1])


def flags(options):
    """The command line's form of `read_real`'s options."""
    return [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
