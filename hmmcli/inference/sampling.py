"""Sequences drawn from a model. Each comes with its states, just as a decoded one does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Ints, index_type, look_up
from hmmcli.data.encoding import Encoded, observations_of_numbers
from hmmcli.data.observations import Observations
from hmmcli.data.sequences import Batch, Coded, Origins
from hmmcli.engine.problem import Chain
from hmmcli.engine.sampling import draw_paths
from hmmcli.engine.viterbi import path_log_probabilities
from hmmcli.errors import UserError, check_range, listed, warn
from hmmcli.inference.columns import Columns, PathColumn, Record, values_of
from hmmcli.inference.emitting import Emitter
from hmmcli.inference.long_run import long_run, reached_from
from hmmcli.inference.paths import Decoding
from hmmcli.model import Model
from hmmcli.model.expansion import chain_of

DEFAULT_LENGTH = 20
LENGTH_UNUSED = "--length is not used: this model's end probabilities decide the lengths"
AT_REFERENCES = "the sequences are drawn with every covariate at its reference value"


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Decoding):
    @property
    def sequences(self) -> list[list[str]]:
        return values_of(PathColumn(self.batch.tokens, self.batch.offsets))

    def tables(self) -> Iterator[Columns]:
        return self.by_token()

    def iter_records(self) -> Iterator[Record]:
        for record, tokens in zip(super().iter_records(), self.sequences, strict=True):
            yield record | {"tokens": tokens}


def samples(
    model: Model, count: int = 1, length: int | None = None, seed: int = 0
) -> Iterator[Sample]:
    """Batches of whole sequences. A model with end probabilities decides its own lengths."""
    model = replace(model, effects=None)  # the plain rows are those at the references
    check_range("count", count, 1)
    check_range("seed", seed, 0)
    if length is None:
        length = DEFAULT_LENGTH
    check_range("length", length, 1, limits.SAMPLE_LENGTH)
    if model.has_end:
        _check_it_ends(model)
        length = None
    for_paths, for_symbols = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))
    chain = chain_of(model)
    owners = chain.owners.astype(index_type(len(model.states)))
    emitters = [Emitter(channel) for channel in model.channels]
    first_id = 1
    for nodes, offsets in _whole_paths(chain, count, length, for_paths):
        states = look_up(owners, nodes)
        tokens = [emitter.draw(states, offsets, for_symbols) for emitter in emitters]
        encoded = _encoded(model, tokens, offsets, first_id)
        log_probabilities = path_log_probabilities(encoded.problem(), nodes)
        yield Sample(encoded, states, log_probabilities, np.ones(len(encoded.batch), bool))
        first_id += len(encoded.batch)


def sample(
    model: Model, *, count: int = 1, length: int | None = None, seed: int = 0
) -> tuple[list[list[str]], list[list[str]]]:
    """Sequences drawn from the model, and the paths that they took.

    Any covariates are held at their reference values.

    Parameters
    ----------
    model : Model
        From `load`, `make_model` or a trainer.
    count : int
        How many sequences.
    length : int, optional
        Tokens in each; 20 by default. A model with end probabilities decides for itself.
    seed : int
        The same seed gives the same result.

    Returns
    -------
    sequences : list of lists of str
        The tokens.
    paths : list of lists of str
        The state at each of them.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> sequences, paths = hmmcli.sample(model, count=2, length=5)
    >>> [len(tokens) for tokens in sequences]
    [5, 5]
    >>> set(paths[0]) <= set(model.states)
    True
    """
    drawn = list(samples(model, count, length, seed))
    if model.has_end and length:
        warn(LENGTH_UNUSED)
    if model.effects is not None:
        warn(AT_REFERENCES)
    paths = [path for batch in drawn for path in batch.paths if path]
    return [tokens for batch in drawn for tokens in batch.sequences], paths


def _whole_paths(
    chain: Chain, count: int, length: int | None, rng: "np.random.Generator"
) -> Iterator[tuple[Ints, Ints]]:
    """Nodes and offsets. The engine's blocks stop anywhere, so an unfinished path is held back."""
    unfinished: list[Ints] = []
    for block, stops in draw_paths(chain, count, length, rng):
        block = block.astype(index_type(chain.size))
        if not len(stops):
            unfinished.append(block)
            continue
        offsets = np.append(0, stops + sum(map(len, unfinished)))
        nodes = np.concatenate([*unfinished, block[: stops[-1]]])
        unfinished = [block[stops[-1] :]]
        yield nodes, offsets


def _encoded(model: Model, tokens: list[Coded], offsets: Ints, first_id: int) -> Encoded:
    """Each channel's drawn tokens, as if they had been read."""
    origins = Origins(offsets[:-1], first_id + np.arange(len(offsets) - 1))
    channel_names = tuple(channel.name for channel in model.channels)
    batch = Batch("<sample>", tokens, offsets, origins, channel_names)
    by_channel = (
        observations_of_numbers(channel, np.arange(channel.outcomes), drawn.codes, offsets)
        for channel, drawn in zip(model.channels, tokens, strict=True)
    )
    return Encoded(batch, model, reduce(Observations.beside, by_channel), unknown={})


def _check_it_ends(model: Model) -> None:
    chain = chain_of(model)
    remedy = "Raise the end probabilities."
    trapped = reached_from(chain) & ~reached_from(chain.reversed)
    if trapped.any():
        names = listed(model.states[at] for at in np.unique(chain.owners[trapped]))
        raise UserError(f"a sequence that reaches {names} never ends", remedy)
    ends_per_token = long_run(model) @ chain.end
    if ends_per_token * limits.SAMPLE_LENGTH < 1:
        raise UserError(f"sequences would average over {limits.SAMPLE_LENGTH:,} tokens", remedy)
