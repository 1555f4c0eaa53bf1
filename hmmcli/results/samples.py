"""Sequences drawn from a model. Each comes with its states, just as a decoded one does."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Ints, index_type
from hmmcli.encoding import Encoded, chain_of
from hmmcli.engine.chain import reachable
from hmmcli.engine.sampling import draw
from hmmcli.engine.viterbi import path_log_probabilities
from hmmcli.errors import UserError, listed
from hmmcli.model import Model
from hmmcli.results.decoding import Decoding
from hmmcli.results.prediction import UNKNOWN
from hmmcli.results.structure import long_run_shares
from hmmcli.sequences import Batch, Coded, Origins


def sample(model: Model, count: int, length: int | None, seed: int) -> Iterator[Decoding]:
    """Without a length, the model's end probabilities decide."""
    if length is None:
        _check_it_ends(model)
    chain = chain_of(model)
    chain = replace(chain, emissions=chain.emissions[:-1])
    names = [*model.symbols, *[UNKNOWN] * len(model.classes)]
    held: list[Ints] = []
    done = 0
    for states, symbols, stops in draw(chain, count, length, seed):
        block = np.array([states, symbols], index_type(max(chain.size, len(names))))
        if not len(stops):
            held.append(block)
            continue
        offsets = np.append(0, stops + sum(part.shape[1] for part in held))
        path, codes = np.concatenate([*held, block[:, : stops[-1]]], axis=1)
        held = [block[:, stops[-1] :]]
        origins = Origins(offsets[:-1], done + 1 + np.arange(len(stops)))
        batch = Batch("<sample>", [Coded(names, codes)], offsets, origins)
        encoded = Encoded(batch, model, np.arange(len(names)), np.zeros(len(names), bool))
        scores = path_log_probabilities(chain, encoded.sequences, path)
        yield Decoding(encoded, path, scores, np.ones(len(stops), bool))
        done += len(stops)


def _check_it_ends(model: Model) -> None:
    assert model.end is not None
    reach = reachable(model.transitions)
    trapped = reach[model.start > 0].any(axis=0) & ~reach[:, model.end > 0].any(axis=1)
    remedy = "Raise the end probabilities."
    if trapped.any():
        names = listed(model.states[at] for at in np.flatnonzero(trapped))
        raise UserError(f"a sequence that reaches {names} never ends", remedy)
    if long_run_shares(model) @ model.end * limits.SAMPLE_LENGTH < 1:
        raise UserError(f"sequences would average over {limits.SAMPLE_LENGTH:,} tokens", remedy)
