"""Starting models made by merging two of a good model's states, and finding a new use for one.

EM alone cannot move a state that far.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, normalised
from hmmcli.model import START, TRANSITIONS, Key
from hmmcli.model.tables import Table
from hmmcli.training.em.baum_welch import Start
from hmmcli.training.em.e_step import Counts
from hmmcli.training.em.updates import Updates
from hmmcli.training.search.starts import smoothed

_MANNERS = ("mixing", "lasting", "in series")  # in which the halves of a split state move
_STICKY = 0.9  # the halves of a state that stays more often than this must last too
_EMISSION_SPREAD = 2.0  # of the log of the noise that sets the halves apart
_LASTING_EXCHANGE = 0.02  # what is left of the steps between halves that last
_SERIES_SHORTCUT = 0.1  # what is left of the steps straight into the second half of a series
_SPLIT_SHARE = 0.01  # of each row, spread evenly so that EM can undo a poor split
_GRAFT_SHARE = 1e-6  # less, since the odd stretches are rare and it would drown them
_TINY = 1e-9


class _ByState(NamedTuple):
    """Counts with a row for each state. In a blank model all states have the same entries."""

    start: Floats
    moves: Floats
    end: Floats  # a column, or none
    emitted: dict[Key, Floats]

    @classmethod
    def of(cls, counts: Counts, updates: Updates) -> "_ByState":
        tables = updates.parameters.tables
        size = len(counts.occupancy)
        pooled = updates.parameters.split(updates.wider_rows.pooled(counts.entries))
        leaving = tables[TRANSITIONS].with_numbers(pooled[TRANSITIONS]).matrix()
        emitted = {
            key: pooled[key][_entries_by_state(table)]
            for key, table in tables.items()
            if key.part == "emissions"
        }
        return cls(pooled[START], leaving[:, :size], leaving[:, size:], emitted)

    def mapped(self, mapping: Floats) -> "_ByState":
        """`mapping` says what share of each old state goes to each new one."""
        return _ByState(
            start=self.start @ mapping,
            moves=mapping.T @ self.moves @ mapping,
            end=mapping.T @ self.end,
            emitted={key: mapping.T @ counts for key, counts in self.emitted.items()},
        )

    def rows(self) -> Floats:
        return np.hstack([*self.emitted.values(), self.moves])

    def vector(self, updates: Updates, share: float) -> Floats:
        parameters = updates.parameters
        leaving = np.hstack([self.moves, self.end, np.zeros((len(self.moves), 1))])
        weights = {START: self.start}
        for key, table in parameters.tables.items():
            if key.part == "transitions":  # a pair moves as its last state does
                weights[key] = leaving[table.cells.states, table.cells.columns]
            elif key.part == "emissions":
                weights[key] = np.empty(table.cells.size)
                weights[key][_entries_by_state(table)] = self.emitted[key]
        vector = parameters.m_step(parameters.joined(weights), parameters.initial)
        return smoothed(parameters, vector, share)


def _entries_by_state(table: Table) -> Ints:
    return table.cells.states.argsort(kind="stable").reshape(table.shape.states, -1)


def rearranged_starts(
    best: Counts, updates: Updates, rng: "np.random.Generator"
) -> Iterator[Start]:
    """Each merges two states that are alike, and splits a third."""
    counts = _ByState.of(best, updates)
    size = len(counts.start)
    may_move = updates.parameters.like.transitions > 0
    is_linked = may_move | may_move.T
    pairs = [pair for pair in cheapest_merges(counts.rows()) if is_linked[pair]]
    while pairs:
        kept, freed = pairs[int(rng.exponential(size)) % len(pairs)]
        fewer = counts.mapped(_merging(size, kept, freed))

        # The state that is least sure of what comes next has most to gain from a split.
        doubt = sum(map(_information, [*fewer.emitted.values(), fewer.moves])) + _TINY
        may_split = is_linked[freed] & (np.arange(size) != freed)
        split = rng.choice(size, p=normalised(doubt * may_split))
        is_sticky = counts.moves[split, split] > _STICKY * counts.moves[split].sum()
        moved = _split(fewer, split, freed, is_sticky, rng)

        if not (may_move[split, freed] and may_move[freed, split]):  # the order of states matters
            moved = moved.mapped(np.eye(size)[:, _placed_after(size, freed, split)])
        yield Start("rearranged", moved.vector(updates, _SPLIT_SHARE))


def _split(
    counts: _ByState, state: int, freed: int, is_sticky: bool, rng: "np.random.Generator"
) -> _ByState:
    """With half of the state's counts given to the freed one, and noise to set the two apart."""
    size = len(counts.start)
    twins = [state, freed]
    halving = np.eye(size)
    halving[state, twins] = 0.5
    halved = counts.mapped(halving)
    for emitted in halved.emitted.values():
        emitted[twins] *= np.exp(_EMISSION_SPREAD * rng.standard_normal((2, emitted.shape[1])))
    manner = "lasting" if is_sticky else _MANNERS[rng.integers(len(_MANNERS))]
    moves = halved.moves
    moves[twins] *= np.exp(rng.standard_normal((2, size)))
    moves[:, twins] *= np.exp(rng.standard_normal((size, 2)))
    if manner == "lasting":
        moves[twins, twins] += moves[twins, twins[::-1]]
        moves[twins, twins[::-1]] *= _LASTING_EXCHANGE
    elif manner == "in series":
        moves[:, freed] *= _SERIES_SHORTCUT
        moves[state, freed] = moves[state].sum()
    return halved


def grafted_start(best: Counts, odd: Counts, updates: Updates) -> Start:
    """Merges the two states that are most alike, and gives the freed one to some odd stretches."""
    counts = _ByState.of(best, updates)
    own = _ByState.of(odd, updates)
    kept, freed = cheapest_merges(counts.rows())[0]
    moved = counts.mapped(_merging(len(counts.start), kept, freed))
    for key, emitted in moved.emitted.items():
        emitted[freed] = own.emitted[key].sum(axis=0) + normalised(emitted.sum(axis=0))
    stretches = own.start.sum()
    visits = normalised(moved.moves.sum(axis=1)) * stretches
    moved.moves[freed] = moved.moves[:, freed] = visits
    moved.moves[freed, freed] = own.moves.sum()
    moved.start[freed] = stretches
    moved.end[freed] = own.end.sum(axis=0)
    return Start("odd stretch", moved.vector(updates, _GRAFT_SHARE))


def cheapest_merges(rows: Floats) -> list[tuple[int, int]]:
    """Pairs of states, by how little is lost in pooling their counts, to second order."""
    sizes = rows.sum(axis=1) + _TINY
    roots = np.sqrt(normalised(rows))
    distances = 1 - roots @ roots.T  # Hellinger's, squared
    losses = distances * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    first, second = np.triu_indices(len(rows), 1)
    order = np.argsort(losses[first, second], kind="stable")
    return list(zip(first[order].tolist(), second[order].tolist(), strict=True))


def _merging(size: int, kept: int, freed: int) -> Floats:
    merge = np.eye(size)
    merge[freed] = merge[kept]
    return merge


def _placed_after(size: int, state: int, other: int) -> Ints:
    places = np.arange(size, dtype=np.float64)
    places[state] = other + 0.5
    return places.argsort()


def _information(rows: Floats) -> Floats:
    """The nats needed to spell out each row's counts."""
    return -(rows * np.log(np.where(rows > 0, normalised(rows), 1).clip(1e-300))).sum(axis=1)
