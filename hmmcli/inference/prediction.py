"""What comes after sequences."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmmcli.arrays import Floats, Ints, index_type
from hmmcli.data.encoding import Encoded, encode
from hmmcli.data.evidence import ChannelTable, as_context
from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import EITHER, Batch, Coded
from hmmcli.engine.forward import filtered
from hmmcli.engine.problem import Evidence, Problem, RowSequences
from hmmcli.errors import check_range
from hmmcli.inference.columns import ByName, Columns, Record, values_of
from hmmcli.model import Channel, Model
from hmmcli.model.expansion import folded
from hmmcli.model.rows import END, UNKNOWN

_BLOCK_CELLS = 1 << 20
Ranking = list[tuple[str, float]]


@dataclass(frozen=True, eq=False)
class Prediction:
    encoded: Encoded
    next: list[Ranking]  # symbols and their probabilities; empty after an impossible sequence
    states: Floats  # sequence × state, at the last token; NaN after an impossible sequence

    @property
    def batch(self) -> Batch:
        return self.encoded.batch

    def tables(self) -> Iterator[Columns]:
        rankings: list[Any] = [ranking or [("", np.nan)] for ranking in self.next]
        owners = np.arange(len(rankings)).repeat(list(map(len, rankings)))
        yield {
            "id": Coded(self.batch.ids, owners),
            "rank": [
                rank + 1 if name else None
                for some in rankings
                for rank, (name, _) in enumerate(some)
            ],
            "symbol": [name for ranking in rankings for name, _ in ranking],
            "probability": np.array([chance for ranking in rankings for _, chance in ranking]),
            "state": ByName(self.encoded.model.states, self.states[owners]),
        }

    def records(self) -> Iterator[Record]:
        states = values_of(ByName(self.encoded.model.states, self.states))
        for id_, ranking, state in zip(self.batch.ids, self.next, states, strict=True):
            ahead = [{"symbol": name, "probability": chance} for name, chance in ranking]
            yield {"id": id_, "next": ahead, "state": state}


def predict(
    model: Model,
    data: Data,
    *,
    top: int = 5,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> Prediction:
    """The likeliest next symbols after each sequence, and the state that it is in."""
    check_range("top", top, 1)
    encoded = encode(model, as_batch(data, model), missing, unknown)
    problem = encoded.problem(jobs)
    now = filtered(problem)
    ends = np.zeros(len(now)) if model.end is None else np.minimum(now @ problem.chain.end, 1)
    ahead = folded(model, filtered(_one_token_on(problem))) * (1 - ends[:, None])
    lasts = problem.sequences.rows[problem.sequences.offsets[1:] - 1]
    recent = [each[:-1, lasts] for each in encoded.observations.outcomes]
    _, histories = np.unique(np.vstack([*recent, np.zeros(len(now))]), False, True, axis=1)
    histories = histories.ravel()
    rankings: list[Ranking] = [[] for _ in now]
    order = histories.argsort(kind="stable")
    for alike in np.split(order, np.bincount(histories).cumsum()[:-1]):
        tables = [
            _next_table(c, each[:, alike[0]])
            for c, each in zip(model.channels, recent, strict=True)
        ]
        for at, ranking in zip(
            alike.tolist(), _ranked(model, tables, ahead[alike], top), strict=True
        ):
            ranking += [(END, float(ends[at]))] * bool(ends[at])
            rankings[at] = sorted(ranking, key=lambda pair: -pair[1])[:top]
    states = np.minimum(folded(model, now), 1)
    states[~now.any(axis=1)] = np.nan
    return Prediction(encoded, rankings, states)


def _one_token_on(problem: Problem) -> Problem:
    """With a missing token after each sequence."""
    evidence, sequences = problem.evidence, problem.sequences
    table = np.column_stack(
        [evidence.table, np.full(len(evidence.table), float(not evidence.in_logs))]
    )
    rows = np.insert(
        sequences.rows.astype(index_type(table.shape[1])), sequences.offsets[1:], table.shape[1] - 1
    )
    longer = RowSequences(rows, sequences.offsets + np.arange(len(sequences.offsets)))
    return replace(problem, evidence=Evidence(table, evidence.in_logs), sequences=longer)


def _next_table(channel: Channel, recent: Ints) -> Floats:
    """State × (symbol, then any unknown one), after these outcomes, the latest first."""
    known, context = len(channel.symbols), as_context(recent, channel)
    outcomes = np.vstack(
        [np.arange(channel.outcomes), context[:, None].repeat(channel.outcomes, 1)]
    )
    table = ChannelTable(channel, outcomes).table()
    return np.column_stack([table[:, :known], table[:, known:].sum(axis=1)])


def _ranked(model: Model, tables: list[Floats], ahead: Floats, top: int) -> Iterator[Ranking]:
    names = [(*channel.symbols, UNKNOWN) for channel in model.channels]
    if len(tables) > 1:
        yield from (_best_steps(names, tables, states, top) for states in ahead)
        return
    for block in np.array_split(ahead, len(ahead) * len(names[0]) // _BLOCK_CELLS + 1):
        chances = np.minimum(block @ tables[0], 1)
        count = min(top, chances.shape[1])
        cutoffs = np.maximum(np.partition(chances, -count)[:, -count], 5e-324)
        for row, cutoff in zip(chances, cutoffs, strict=True):
            best = (row >= cutoff).nonzero()[0]
            yield list(zip([names[0][at] for at in best.tolist()], row[best].tolist(), strict=True))


def _best_steps(
    names: list[tuple[str, ...]], tables: list[Floats], states: Floats, top: int
) -> Ranking:
    """A best-first search, a channel at a time. The channels still open count at their best."""
    peaks = np.array([np.ones(len(states)), *(table.max(axis=1) for table in tables[:0:-1])])
    at_most = peaks.cumprod(axis=0)[::-1]  # what those after each channel can give, by state
    found: Ranking = []
    partial: list[tuple[float, int, tuple[int, ...]]] = [(-1.0, 0, ())]  # of equals, the longest
    while partial and len(found) < top:
        loss, _, chosen = heapq.heappop(partial)
        if (depth := len(chosen)) == len(tables):
            step = EITHER.join(each[at] for each, at in zip(names, chosen, strict=True))
            found.append((step, -loss))
            continue
        so_far = (table[:, at] for table, at in zip(tables, chosen, strict=False))
        bounds = np.minimum(np.prod([states, *so_far, at_most[depth]], axis=0) @ tables[depth], 1)
        for at in np.flatnonzero(bounds).tolist():
            heapq.heappush(partial, (-float(bounds[at]), -depth, (*chosen, at)))
    return found
