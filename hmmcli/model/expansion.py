"""A model as the first-order chain that the engine runs, and the chain's counts back again.

In a second-order model a node of the chain is a pair of states, and a minimum stay is a string of
nodes that must be walked. Each node is owned by one of the model's states, and paths through the
nodes match paths through the states one to one.
"""

import weakref
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from hmmcli.arrays import Floats, Ints, normalised, sums_by
from hmmcli.engine.problem import Chain, Topology
from hmmcli.model import SECOND_ORDER, START, TRANSITIONS, WIDER, Key, Model
from hmmcli.model.lookup import Found, Lookup
from hmmcli.model.tables import NO_HISTORY

if TYPE_CHECKING:
    from hmmcli.engine.posteriors import ExpectedCounts
    from hmmcli.model.parameters import Numbers

_FREE = -1  # in place of the node to which a node is forced to go
_chains: dict[int, Chain] = {}  # by the identity of the model, for as long as that lives


class Expansion(Protocol):
    """Made once from a model. It serves any other that has the same cells, and its zeros."""

    def chain(self, numbers: "Numbers") -> Chain: ...

    def counts(self, numbers: "Numbers", expected: "ExpectedCounts") -> dict[Key, Floats]:
        """The chain's expected counts, added to the entries that made each step."""


def expansion_of(model: Model) -> Expansion:
    return _NodesForHistories(model) if is_expanded(model) else _NodeForState(model)


def is_expanded(model: Model) -> bool:
    """Whether its chain has more nodes than it has states."""
    return model.order > 1 or any(stay > 1 for stay in model.min_stay.values())


def chain_of(model: Model) -> Chain:
    """Prepared at the first call, so that a service or a stream pays for it once."""
    chain = _chains.get(id(model))
    if chain is None:
        numbers = {key: table.numbers for key, table in model.state_tables.items()}
        chain = _chains[id(model)] = expansion_of(model).chain(numbers)
        weakref.finalize(model, _chains.pop, id(model), None)
    return chain


def folded(model: Model, by_node: Floats) -> Floats:
    """Sums along the last axis over the nodes of each state."""
    if not is_expanded(model):
        return by_node
    owners = chain_of(model).owners
    order = owners.argsort(kind="stable")
    firsts = owners[order].searchsorted(np.arange(len(model.states)))
    return np.add.reduceat(by_node[..., order], firsts, axis=-1)


class _NodeForState:
    """The chain's transitions are the table's own entries. Backing off goes through a hub."""

    def __init__(self, model: Model) -> None:
        size = len(model.states)
        table = model.state_tables[TRANSITIONS]
        cells = table.cells
        self._has_hub = WIDER in model.state_tables
        self._entry_count = cells.size
        self._moves: Ints | slice
        if cells.is_dense:
            self._topology = Topology.of_matrix(table.matrix()[:, :size])
            sources = self._topology.sources
            targets = self._topology.targets
            is_whole = len(sources) == cells.size
            self._moves = slice(None) if is_whole else cells.offsets[sources] + targets
        else:
            self._moves = np.flatnonzero(cells.columns < size)
            sources = cells.states[self._moves]
            targets = cells.columns[self._moves]
            self._topology = Topology(size, sources, targets, np.arange(size), self._has_hub)
        self._weights = cells.offsets[1:] - 1  # where rows back off
        self._end = np.ones(size)
        self._has_end = model.has_end
        if self._has_end:
            ends = cells.find(np.zeros(size, np.intp), np.arange(size), np.full(size, size))
            self._ending_states = np.flatnonzero(ends >= 0)
            self._ends = ends[self._ending_states]

    def chain(self, numbers: "Numbers") -> Chain:
        table = numbers[TRANSITIONS]
        end = self._end
        if self._has_end:
            end = np.zeros(len(end))
            end[self._ending_states] = table[self._ends]
        backoff = table[self._weights] if self._has_hub else None
        return Chain(
            self._topology, numbers[START], end, table[self._moves], backoff, numbers.get(WIDER)
        )

    def counts(self, numbers: "Numbers", expected: "ExpectedCounts") -> dict[Key, Floats]:
        counts = np.zeros(self._entry_count)
        counts[self._moves] = expected.transitions
        if self._has_end:
            counts[self._ends] = expected.end[self._ending_states]
        if self._has_hub:
            counts[self._weights] = expected.backoff
        return {START: expected.start, TRANSITIONS: counts}


class _Nodes(NamedTuple):
    """A history is a state alone, or a pair: (1 + state before) × states + state."""

    histories: Ints
    forced: Ints  # the node that each must go to, or `_FREE`
    entrances: Ints  # the node at which each state is entered


def _nodes(model: Model) -> _Nodes:
    size = len(model.states)
    is_paired = model.order > 1
    histories = list(range(size + size**2 if is_paired else size))
    forced = [_FREE] * len(histories)
    entrances = np.arange(size)
    for state, name in enumerate(model.states):
        stay = model.min_stay.get(name, 1)
        if stay == 1:
            continue
        # The node at which the stay has been served, and the new ones that lead to it.
        settled = (1 + state) * size + state if is_paired else state
        waiting = stay - 2 if is_paired else stay - 1
        string = [*range(len(histories), len(histories) + waiting), settled]
        histories += [settled] * waiting
        forced += string[1:]
        if is_paired:  # a pair that ends in the state, and is not the state twice, has just come
            for pair in {*range(state, size + size**2, size)} - {settled}:
                forced[pair] = string[0]
        else:
            entrances[state] = string[0]
    return _Nodes(np.array(histories), np.array(forced), entrances)


class _NodesForHistories:
    """For a second order, minimum stays, or both."""

    def __init__(self, model: Model) -> None:
        self._size = len(model.states)
        self._has_end = model.has_end
        self._keys = [TRANSITIONS, SECOND_ORDER][: model.order]
        self._nodes = histories, forced, entrances = _nodes(model)
        self._outcomes = self._size + self._has_end
        self._lookup = self._lookup_of_every_history(model)
        size = self._size
        owners = histories % self._size

        leaving = self._leaving(
            self._find({key: model.state_tables[key].numbers for key in self._keys})
        )
        free = np.flatnonzero(forced == _FREE)
        which, next_states = np.nonzero(leaving[histories[free], :size])
        sources = free[which]
        if model.order > 1:
            targets = (1 + owners[sources]) * size + next_states
        else:
            targets = np.where(next_states == sources, next_states, entrances[next_states])

        waiting = np.flatnonzero(forced != _FREE)
        sources = np.append(sources, waiting)
        targets = np.append(targets, forced[waiting])
        order = np.lexsort((targets, sources))
        sources = sources[order]
        targets = targets[order]
        self._topology = Topology(len(owners), sources, targets, owners)
        self._forced_steps = np.flatnonzero(forced[sources] != _FREE)
        self._forced_histories = histories[sources[self._forced_steps]]
        self._places = histories[sources] * self._outcomes + owners[targets]  # in `leaving`

    def chain(self, numbers: "Numbers") -> Chain:
        histories, _, entrances = self._nodes
        leaving = self._leaving(self._find(numbers))
        start = np.zeros(len(histories))
        start[entrances] = numbers[START]
        transitions = leaving.take(self._places)
        if self._has_end:
            end = leaving[histories, self._size]
            # Summed, since 1 less the end would lose a tiny chance of going on.
            transitions[self._forced_steps] = leaving[:, : self._size].sum(axis=1)[
                self._forced_histories
            ]
        else:
            end = np.ones(len(histories))
            transitions[self._forced_steps] = 1
        return Chain(self._topology, start, end, transitions)

    def counts(self, numbers: "Numbers", expected: "ExpectedCounts") -> dict[Key, Floats]:
        size = self._size
        found = self._find(numbers)
        leaving = self._leaving(found)
        chosen = expected.transitions.copy()
        chosen[self._forced_steps] = 0
        counts = sums_by(self._places, chosen, leaving.size).reshape(leaving.shape)
        if self._has_end:
            counts[:, size] = sums_by(self._nodes.histories, expected.end)
            # A forced step shows only that the sequence did not end, not where it would have gone.
            went_on = sums_by(
                self._forced_histories, expected.transitions[self._forced_steps], len(counts)
            )
            counts[:, :size] += went_on[:, None] * normalised(leaving[:, :size])
        by_query = counts.reshape(-1, size, self._outcomes).swapaxes(0, 1).reshape(size, -1)
        by_table = dict(zip(self._keys, self._lookup.counts(found, by_query), strict=True))
        return {START: expected.start[self._nodes.entrances]} | by_table

    def _lookup_of_every_history(self, model: Model) -> Lookup:
        befores = np.arange(NO_HISTORY, self._size if model.order > 1 else 0)
        outcomes = np.arange(self._outcomes)
        queries = np.array([np.tile(outcomes, len(befores)), befores.repeat(len(outcomes))])
        return Lookup([model.state_tables[key].cells for key in self._keys], queries)

    def _find(self, numbers: "Numbers") -> Found:
        return self._lookup.find([numbers[key] for key in self._keys])

    def _leaving(self, found: Found) -> Floats:
        """History × outcome."""
        by_state = found.probabilities.reshape(self._size, -1, self._outcomes)
        return by_state.swapaxes(0, 1).reshape(-1, self._outcomes)
