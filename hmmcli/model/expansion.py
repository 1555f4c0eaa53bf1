"""A model as the first-order chain that the engine runs.

In a second-order model a node of the chain is a pair of states, and a minimum stay is a string of
nodes that must be walked. Each node is owned by one of the model's states, and paths through the
nodes match paths through the states one to one.
"""

from typing import TYPE_CHECKING

import numpy as np

from hmmcli.arrays import Floats, Ints, divided, normalised, sums_by
from hmmcli.engine.problem import Chain, Topology
from hmmcli.model import SECOND_ORDER, START, TRANSITIONS, Model, Parts, SparseTransitions

if TYPE_CHECKING:
    from hmmcli.engine.posteriors import ExpectedCounts

_FREE = -1


def is_expanded(model: Model) -> bool:
    return model.second_order is not None or any(stay > 1 for stay in model.min_stay.values())


def expanded(model: Model) -> Chain:
    if "parameters" not in model.cache:
        model.cache["parameters"] = _parameters(model)
    return model.cache["parameters"]


def _parameters(model: Model) -> Chain:
    moves, size = model.transitions, len(model.states)
    end = np.ones(size) if model.end is None else model.end
    if isinstance(moves, SparseTransitions):
        has_hub = moves.backoff is not None
        topology = Topology(size, moves.sources, moves.targets, np.arange(size), has_hub)
        return Chain(topology, model.start, end, moves.listed, moves.backoff, moves.wider)
    if not is_expanded(model):
        return Chain.dense(model.start, moves, end)
    leaving, (histories, forced, entrances) = _leaving(model), _nodes(model)
    owners, free = histories % size, np.flatnonzero(forced == _FREE)
    sources, states = np.nonzero(leaving[histories[free], :size])
    sources = free[sources]
    if model.second_order is None:
        targets = np.where(states == sources, states, entrances[states])
    else:
        targets = (owners[sources] + 1) * size + states
    start = np.zeros(len(owners))
    start[entrances] = model.start
    end = np.ones(len(owners)) if model.end is None else leaving[histories, size]
    staying = np.flatnonzero(forced != _FREE)
    # Summed, since 1 less the end would lose a tiny chance of going on.
    going_on = np.ones(len(leaving)) if model.end is None else leaving[:, :size].sum(axis=1)
    stays = going_on[histories[staying]]
    chances = np.append(leaving[histories[sources], states], stays)
    sources, targets = np.append(sources, staying), np.append(targets, forced[staying])
    order = np.lexsort((targets, sources))
    topology = Topology(len(owners), sources[order], targets[order], owners)
    return Chain(topology, start, end, chances[order])


def _leaving(model: Model) -> Floats:
    """A row for each history: a state alone, and in a second-order model then each pair."""
    first = model.parts()[TRANSITIONS]
    if (pairs := model.second_order) is None:
        return first
    return np.vstack([first, pairs[:, :-1] + pairs[:, -1:] * np.tile(first, (len(first), 1))])


def _nodes(model: Model) -> tuple[Ints, Ints, Ints]:
    """Each node's history, and the node that it must go to; and where each state is entered."""
    size, is_paired = len(model.states), model.second_order is not None
    histories = list(range(size + size**2 * is_paired))
    forced, entrances = [_FREE] * len(histories), np.arange(size)
    for name, stay in model.min_stay.items():
        if stay == 1:
            continue
        state = model.states.index(name)
        settled = (state + 1) * size * is_paired + state
        string = [*range(len(histories), len(histories) + stay - 1 - is_paired), settled]
        histories += [settled] * (len(string) - 1)
        forced += string[1:]
        if is_paired:  # a pair that ends in the state, and is not the state twice, has just come
            for pair in {*range(state, size + size**2, size)} - {settled}:
                forced[pair] = string[0]
        else:
            entrances[state] = string[0]
    return np.array(histories), np.array(forced), entrances


def folded(model: Model, by_node: Floats) -> Floats:
    """Sums along the last axis over the nodes of each state."""
    if not is_expanded(model):
        return by_node
    owners = expanded(model).owners
    order = owners.argsort(kind="stable")
    firsts = owners[order].searchsorted(np.arange(len(model.states)))
    return np.add.reduceat(by_node[..., order], firsts, axis=-1)


def transition_counts(model: Model, counts: "ExpectedCounts") -> Parts:
    """The chain's expected counts, added to the model's entries that made each step."""
    chain, size, ends = expanded(model), len(model.states), model.end is not None
    found = {START: folded(model, counts.start)[None]}
    if isinstance(model.transitions, SparseTransitions):
        more = [counts.end] * ends + [counts.backoff]
        return found | {TRANSITIONS: np.concatenate([counts.transitions, *more])}
    if not is_expanded(model):
        moves: Floats = np.zeros((size, size + ends))
        moves[chain.sources, chain.targets] = counts.transitions
        moves[:, size:] = counts.end[:, None]
        return found | {TRANSITIONS: moves}
    leaving, (histories, forced, _) = _leaving(model), _nodes(model)
    moves, is_free = np.zeros(leaving.shape), forced[chain.sources] == _FREE
    cells = histories[chain.sources], chain.owners[chain.targets]
    np.add.at(moves, cells, counts.transitions * is_free)
    if ends:
        moves[:, size] = sums_by(histories, counts.end)
        # A forced step shows only that the sequence did not end, not where else it would have gone.
        stays = sums_by(cells[0], counts.transitions * ~is_free, len(moves))
        moves[:, :size] += stays[:, None] * normalised(leaving[:, :size])
    if (pairs := model.second_order) is None:
        return found | {TRANSITIONS: moves}
    own = moves[size:] * divided(pairs[:, :-1], leaving[size:])
    passed = moves[size:] * divided(leaving[size:] - pairs[:, :-1], leaving[size:])
    return found | {
        TRANSITIONS: moves[:size] + passed.reshape(size, size, -1).sum(axis=0),
        SECOND_ORDER: np.column_stack([own, passed.sum(axis=1)]),
    }
