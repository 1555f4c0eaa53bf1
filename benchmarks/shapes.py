"""Seeded models, and data drawn from them."""

from pathlib import Path

import numpy as np

from hmmcli.arrays import offsets_of
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.sampling import draw
from hmmcli.formats.models import save_model
from hmmcli.formats.readers import read_all
from hmmcli.formats.readers.options import ReadOptions
from hmmcli.model import Model
from hmmcli.sequences import code


def random_chain(states, symbols, kind="dense", stay=0.9999, seed=0):
    rng = np.random.default_rng([seed, states, symbols])
    start, transitions = rng.dirichlet(np.ones(states)), rng.dirichlet(np.ones(states), states)
    if kind == "sticky":
        np.fill_diagonal(transitions, 0)
        transitions *= (1 - stay) / transitions.sum(axis=1, keepdims=True)
        np.fill_diagonal(transitions, stay)
    if kind == "left-to-right":
        start = np.eye(states)[0]
        transitions = stay * np.eye(states) + (1 - stay) * np.eye(states, k=1)
        transitions[-1, -1] = 1
    emissions = rng.dirichlet(np.ones(symbols), states).T.copy()
    return Chain(start, transitions, emissions, np.ones(states))


def sample(chain, lengths, seed=0):
    tokens = np.concatenate([block for _, block, _ in draw(chain, 1, int(sum(lengths)), seed)])
    return Sequences(tokens.astype(np.min_scalar_type(len(chain.emissions))), offsets_of(lengths))


def seeded_shapes(scale=1.0, seed=0):
    """Name, whether the 2× target covers it, chain and sequences."""
    rng = np.random.default_rng(seed)
    for kind in "sticky", "left-to-right":
        for states, millions in (2, 4), (8, 2), (32, 2):
            length = int(millions * 1e6 * scale)
            stay = 0.9999 if kind == "sticky" else 1 - states / length
            chain = random_chain(states, 4, kind, stay, seed)
            name = f"one of {length:,}, {kind}, {states} states"
            yield name, kind == "sticky" or states == 2, chain, sample(chain, [length], seed)
    chain = random_chain(17, 20_000, seed=seed)
    # Few distinct lengths, so that dynamax can `vmap` over each.
    short = rng.choice([10, 20, 30, 40], int(40_000 * scale)).tolist()
    yield f"{len(short):,} short, 17 states, 20,000 symbols", True, chain, sample(chain, short)
    yield "the same and one of 100,000", True, chain, sample(chain, [*short, 100_000])
    for states, count, length in (64, 200, 1000), (256, 200, 300):
        chain, count = random_chain(states, 100, seed=seed), int(count * scale)
        yield (
            f"{count} of {length:,}, {states} states",
            True,
            chain,
            sample(chain, [length] * count),
        )


def as_model(chain, symbols=None):
    symbols = symbols or [f"w{number}" for number in range(len(chain.emissions))]
    states = tuple(f"s{number}" for number in range(chain.size))
    return Model(states, tuple(symbols), chain.start, chain.transitions, chain.emissions.T)


def saved(name, chain, symbols=None):
    """As NAME.yaml and NAME.npz."""
    for extension in "yaml", "npz":
        save_model(as_model(chain, symbols), f"{name}.{extension}")
    return name


def write_fasta(path, length, seed=0):
    bases = np.frombuffer(b"ACGT", np.uint8)[
        sample(random_chain(8, 4, "sticky"), [length], seed).tokens
    ]
    lines = np.column_stack(
        [bases[: length // 50 * 50].reshape(-1, 50), np.full(length // 50, 10, np.uint8)]
    )
    Path(path).write_bytes(b">simulated\n" + lines.tobytes())
    return path


def read_real(path, **options):
    """A real file's symbols and its sequences."""
    batches = read_all(str(path), ReadOptions(**options))
    tokens = code(batch.tokens.texts() for batch in batches)
    offsets = offsets_of(np.concatenate([batch.lengths for batch in batches]))
    return tokens.names, Sequences(tokens.codes, offsets)


def flags(options):
    """The command line's form of `read_real`'s options."""
    return [f"--{key.replace('format', 'input-format')}={value}" for key, value in options.items()]
