"""Sequences drawn from a model. Each comes with its states, just as a decoded one does."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Ints, index_type, look_up
from hmmcli.data.encoding import Encoded
from hmmcli.data.evidence import Observations
from hmmcli.data.sequences import Batch, Coded, Origins
from hmmcli.engine.sampling import draw_paths
from hmmcli.engine.viterbi import path_log_probabilities
from hmmcli.errors import UserError, check_range, listed
from hmmcli.inference.columns import Columns, PathColumn, Record, values_of
from hmmcli.inference.long_run import long_run, reached_from
from hmmcli.inference.paths import Decoding
from hmmcli.model import Channel, Model
from hmmcli.model.expansion import expanded
from hmmcli.model.rows import UNKNOWN

DEFAULT_LENGTH = 20
_SLICE = 1 << 16


@dataclass(frozen=True, eq=False)
class Sample(Decoding):
    @property
    def sequences(self) -> list[list[str]]:
        return values_of(PathColumn(self.batch.tokens, self.batch.offsets))

    def tables(self) -> Iterator[Columns]:
        return self.by_token()

    def records(self) -> Iterator[Record]:
        for record, tokens in zip(super().records(), self.sequences, strict=True):
            yield record | {"tokens": tokens}


def samples(
    model: Model, count: int = 1, length: int | None = None, seed: int = 0
) -> Iterator[Sample]:
    """Batches of whole sequences. A model with end probabilities decides its own lengths."""
    check_range("count", count, 1)
    check_range("seed", seed, 0)
    check_range("length", DEFAULT_LENGTH if length is None else length, 1, limits.SAMPLE_LENGTH)
    if model.end is not None:
        _check_it_ends(model)
    length = (length or DEFAULT_LENGTH) if model.end is None else None
    for_paths, for_symbols = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))
    chain, emitters = expanded(model), [_Emitter(channel) for channel in model.channels]
    owners = chain.owners.astype(index_type(len(model.states)))
    held: list[Ints] = []
    done = 0
    for block, stops in draw_paths(chain, count, length, for_paths):
        block = block.astype(index_type(chain.size))
        if not len(stops):
            held.append(block)
            continue
        offsets = np.append(0, stops + sum(map(len, held)))
        nodes, held = np.concatenate([*held, block[: stops[-1]]]), [block[stops[-1] :]]
        path = look_up(owners, nodes)
        channels = [emitter.draw(path, offsets, for_symbols) for emitter in emitters]
        origins = Origins(offsets[:-1], done + 1 + np.arange(len(stops)))
        batch = Batch("<sample>", channels, offsets, origins, tuple(c.name for c in model.channels))
        each = (
            Observations.of(channel, np.arange(channel.outcomes), tokens.codes, offsets)
            for channel, tokens in zip(model.channels, channels, strict=True)
        )
        encoded = Encoded(batch, model, reduce(Observations.beside, each), {})
        scores = path_log_probabilities(encoded.problem(), nodes)
        yield Sample(encoded, path, scores, np.ones(len(stops), bool))
        done += len(stops)


def sample(
    model: Model, *, count: int = 1, length: int | None = None, seed: int = 0
) -> tuple[list[list[str]], list[list[str]]]:
    """Sequences drawn from the model, and the paths that they took."""
    drawn = list(samples(model, count, length, seed))
    paths = [path for batch in drawn for path in batch.paths if path]
    return [tokens for batch in drawn for tokens in batch.sequences], paths


class _Emitter:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._names = channel, [*channel.symbols, *[UNKNOWN] * len(channel.classes)]
        sums = channel.emissions.cumsum(axis=1)
        self._thresholds = sums / sums[:, -1:]  # they end on exactly 1, so no draw lands on a 0
        # By depth, context and state: the listed columns, and their cumulative probabilities.
        rows: dict[tuple[int, int, int], dict[int, float]] = {}
        for depth, context in enumerate(channel.contexts, 1):
            fields = *np.divmod(context.cells, context.width), context.states, context.probabilities
            for number, column, state, chance in zip(
                *(each.tolist() for each in fields), strict=True
            ):
                if chance:
                    rows.setdefault((depth, number, state), {})[column] = chance
        self._rows = {
            key: (list(row), list(accumulate(row.values()))[:-1]) for key, row in rows.items()
        }

    def draw(self, path: Ints, offsets: Ints, rng: "np.random.Generator") -> Coded:
        outcomes = np.empty(len(path), index_type(len(self._names)))
        for first in range(0, len(path), _SLICE):
            states, drawn = path[first : first + _SLICE], outcomes[first : first + _SLICE]
            chances, order = rng.random(len(states)), states.argsort(kind="stable")
            visited, firsts = np.unique(states[order], return_index=True)
            for state, at in zip(visited, np.split(order, firsts[1:]), strict=True):
                drawn[at] = self._thresholds[state].searchsorted(chances[at], side="right")
        if self._rows:
            self._redraw_in_context(outcomes, path, set(offsets.tolist()), rng)
        return Coded(self._names, outcomes)

    def _redraw_in_context(
        self, outcomes: Ints, path: Ints, starts: set[int], rng: "np.random.Generator"
    ) -> None:
        """The draws from the plain emissions stand wherever every context backs off."""
        symbols, deepest = len(self._channel.symbols), len(self._channel.contexts)
        number = known = 0
        for first in range(0, len(path), _SLICE):
            drawn = outcomes[first : first + _SLICE].tolist()
            chances = iter(rng.random(len(drawn) * deepest).tolist())
            for at, state in enumerate(path[first : first + _SLICE].tolist()):
                known *= first + at not in starts
                for depth in range(known, 0, -1):
                    if row := self._rows.get((depth, number % symbols**depth, state)):
                        column = row[0][bisect_right(row[1], next(chances))]
                        if column < len(self._names):
                            drawn[at] = column
                            break
                known = min(known + 1, deepest) if drawn[at] < symbols else 0
                number = (number * symbols + drawn[at]) % symbols**deepest if known else 0
            outcomes[first : first + _SLICE] = drawn


def _check_it_ends(model: Model) -> None:
    chain, remedy = expanded(model), "Raise the end probabilities."
    trapped = reached_from(chain) & ~reached_from(chain.reversed)
    if trapped.any():
        names = listed(model.states[at] for at in np.unique(chain.owners[trapped]))
        raise UserError(f"a sequence that reaches {names} never ends", remedy)
    if long_run(model) @ chain.end * limits.SAMPLE_LENGTH < 1:
        raise UserError(f"sequences would average over {limits.SAMPLE_LENGTH:,} tokens", remedy)
