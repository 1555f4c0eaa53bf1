"""What a model's numbers say about its states."""

from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, log, normalised
from hmmcli.engine.arithmetic import log_sum
from hmmcli.engine.chain import reachable
from hmmcli.errors import listed
from hmmcli.model import Model

_LEAST_FLOAT = 5e-324
_TYPICAL = 6
_ALIKE = 1e-9


class StateProfile(NamedTuple):
    name: str
    share: float
    stay: float  # expected tokens in a row
    typical: list[str]


def long_run_shares(model: Model) -> Floats:
    """Each state's share of a very long sequence; with `end`, of very many sequences."""
    moves = model.transitions
    if model.end is not None:
        moves = moves + np.outer(model.end, model.start)
    reach = reachable(moves)
    recurs = np.asarray((reach <= reach.T).all(axis=1))
    size = len(moves)
    # Eliminating states one by one (Grassmann, Taksar and Heyman) never subtracts, so it stays
    # accurate on sticky chains. The start is one more row, which nothing enters.
    table, kept = np.vstack([moves, model.start]), np.ones(size, bool)
    leaders = recurs & (reach.argmax(axis=1) == np.arange(size))  # one in each closed class
    order = np.concatenate([np.flatnonzero(~recurs), np.flatnonzero(recurs & ~leaders)])
    arrivals = []
    for state in order:
        kept[state] = False
        leaving = table[state] @ kept or _LEAST_FLOAT
        sources = np.flatnonzero(table[:, state] * np.append(kept, True))
        arrivals.append(log(table[:size, state] * kept) - np.log(leaving))
        table[sources] += np.outer(table[sources, state], table[state] * kept / leaving)
    weights = np.where(leaders, 0, -np.inf)  # logarithms: a chain that drifts spans any range
    for state, arriving in zip(order[::-1], arrivals[::-1], strict=True):
        weights[state] = log_sum(weights + arriving) if recurs[state] else -np.inf
    classes = np.where(reach[leaders], weights, -np.inf)
    result: Floats = table[size, leaders] @ np.exp(classes - log_sum(classes)[:, None])
    return result


def profiles(model: Model, occupancy: Floats | None = None) -> list[StateProfile]:
    """With each state's share of `occupancy`, or else of the long run."""
    weights = long_run_shares(model) if occupancy is None else normalised(occupancy)
    emissions = model.emissions[:, : len(model.symbols)]
    overall = (weights + 1e-6) @ emissions
    with np.errstate(divide="ignore"):
        stays = 1 / (1 - model.transitions.diagonal()).clip(0)
    found = []
    for name, row, share, stay in zip(model.states, emissions, weights, stays, strict=True):
        # Typical symbols are both common in the state and more common there than elsewhere.
        some = np.flatnonzero(row > 1e-12)
        merit = row[some] * (log(row[some] / overall[some]) + 0.01)
        best = np.argsort(-merit, kind="stable")[:_TYPICAL]
        typical = [model.symbols[at] for at in some[best[merit[best] > merit.max(initial=0) / 100]]]
        found.append(StateProfile(name, float(share), float(stay), typical))
    return found


def unreachable_states(model: Model) -> list[str]:
    reached = reachable(model.transitions)[model.start > 0].any(axis=0)
    return [model.states[at] for at in np.flatnonzero(~reached)]


def interchangeable_states(model: Model) -> list[list[str]]:
    """Groups that no data can tell apart: they emit alike, and move alike or as mirror images."""
    leaving = model.rows()["transitions"]
    fingerprints = model.emissions @ np.cos(np.arange(model.emissions.shape[1]))

    def alike(one: int, other: int) -> bool:
        swap = np.arange(leaving.shape[1])
        swap[[one, other]] = other, one
        return _close(model.emissions[one], model.emissions[other]) and (
            _close(leaving[one], leaving[other]) or _close(leaving[one], leaving[other, swap])
        )

    groups: dict[int, list[str]] = {}
    for state, name in enumerate(model.states):
        near = np.flatnonzero(
            abs(fingerprints[:state] - fingerprints[state]) < 100 * _ALIKE
        ).tolist()
        first = next((at for at in near if at in groups and alike(at, state)), state)
        groups.setdefault(first, []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def _close(one: Floats, other: Floats) -> bool:
    return bool(abs(one - other).max() < _ALIKE)


def observations(model: Model) -> list[str]:
    """Anything about the states that their owner should know."""
    notes = [
        f"states {listed(group)} are interchangeable: they emit and move alike, "
        "so no data tells them apart and they cannot come apart in EM"
        for group in interchangeable_states(model)
    ]
    if unreachable := unreachable_states(model):
        notes.append(f"unreachable from the start: {listed(unreachable)}")
    return notes
