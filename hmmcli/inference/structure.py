"""What a model's numbers say about its states."""

from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, log, normalised, sums_by
from hmmcli.errors import listed
from hmmcli.inference.long_run import long_run, reached_from
from hmmcli.model import Channel, Model, SparseTransitions
from hmmcli.model.expansion import expanded, folded, is_expanded

_LISTED = 6
_ALIKE = 1e-9


class StateProfile(NamedTuple):
    name: str
    share: float
    stay: float  # expected tokens in a row
    likeliest: list[tuple[str, float]]  # symbols, with their probabilities
    typical: list[str]  # symbols that set it apart from the other states


def profiles(model: Model, occupancy: Floats | None = None) -> list[StateProfile]:
    """With each state's share of `occupancy`, or else of the long run."""
    by_node = long_run(model) if occupancy is None or is_expanded(model) else occupancy
    shares = np.minimum(folded(model, by_node) if occupancy is None else normalised(occupancy), 1)
    names = [_named(channel, symbol) for channel in model.channels for symbol in channel.symbols]
    emissions = np.hstack([c.emissions[:, : len(c.symbols)] for c in model.channels])
    overall = (np.nan_to_num(shares) + 1e-6) @ emissions
    found = []
    for name, row, share, stay in zip(
        model.states, emissions, shares, _stays(model, by_node), strict=True
    ):
        some = np.flatnonzero(row > 1e-12)
        merit = row[some] * (log(row[some] / overall[some]) + 0.01)
        best = np.argsort(-merit, kind="stable")[:_LISTED]
        typical = some[best[merit[best] > merit.max(initial=0) / 100]]
        # Among many channels, the likeliest symbols would be the same in every state.
        shown = (
            typical
            if len(model.channels) > 1
            else some[np.argsort(-row[some], kind="stable")[:_LISTED]]
        )
        likeliest = [(names[at], float(row[at])) for at in shown if row[at] >= 0.0005]
        found.append(
            StateProfile(name, float(share), float(stay), likeliest, [names[at] for at in typical])
        )
    return found


def _named(channel: Channel, symbol: str) -> str:
    return f"{channel.name}={symbol}" if channel.name else symbol


def _stays(model: Model, by_node: Floats) -> Floats:
    """A state's tokens over the times that it is left. For one that dies out, 1 / P(leaving)."""
    chain, size = expanded(model), len(model.states)
    is_loop = chain.owners[chain.sources] == chain.owners[chain.targets]
    staying = sums_by(chain.sources[is_loop], chain.transitions[is_loop], chain.size)
    if chain.backoff is not None and chain.wider is not None:
        staying += chain.backoff * chain.wider
    leaving = (1 - staying).clip(0)
    settled = np.arange(size) + (model.second_order is not None) * size * np.arange(1, size + 1)
    waits = np.array([model.min_stay.get(state, 1) - 1 for state in model.states])
    with np.errstate(divide="ignore", invalid="ignore"):
        by_row, tokens = waits + 1 / leaving[settled], folded(model, by_node)
        if not is_expanded(model):
            return by_row
        return np.where(tokens > 1e-12, tokens / folded(model, by_node * leaving), by_row)


def unreachable_states(model: Model) -> list[str]:
    reached = folded(model, reached_from(expanded(model)).astype(np.float64))
    return [model.states[at] for at in np.flatnonzero(reached == 0)]


def interchangeable_states(model: Model) -> list[list[str]]:
    """Groups that no data can tell apart: they emit alike, and move alike or as mirror images."""
    if is_expanded(model) or isinstance(model.transitions, SparseTransitions):
        return []
    leaving = model.leaving([*range(len(model.states))])
    fingerprints = np.zeros(len(leaving))
    for channel in model.channels:
        fingerprints += channel.emissions @ np.cos(np.arange(channel.outcomes))
        for context in channel.contexts:
            fingerprints += sums_by(
                context.states, context.probabilities * np.cos(context.cells), len(leaving)
            )

    def alike(one: int, other: int) -> bool:
        swap = np.arange(leaving.shape[1])
        swap[[one, other]] = other, one
        return all(_close(c.emissions[one], c.emissions[other]) for c in model.channels) and (
            _close(leaving[one], leaving[other]) or _close(leaving[one], leaving[other, swap])
        )

    # Rows are compared in full only where their fingerprints match, as they are or mirrored.
    weights = np.cos(np.arange(leaving.shape[1]))
    moves = leaving @ weights
    groups: dict[int, list[str]] = {}
    for state, name in enumerate(model.states):
        row = leaving[state]
        swapped = (row[state] - row[:state]) * (weights[:state] - weights[state])
        gaps = moves[:state] - moves[state]
        gaps = np.minimum(abs(gaps), abs(gaps - swapped))
        gaps += abs(fingerprints[:state] - fingerprints[state])
        near = np.flatnonzero(gaps < 100 * _ALIKE).tolist()
        first = next((at for at in near if at in groups and alike(at, state)), state)
        groups.setdefault(first, []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def _close(one: Floats, other: Floats) -> bool:
    return bool(abs(one - other).max() < _ALIKE)


def remarks(model: Model) -> list[str]:
    """Anything about the states that their owner should know."""
    notes = [
        f"states {listed(group)} are interchangeable: they emit and move alike, "
        "so no data tells them apart and they cannot come apart in EM"
        for group in interchangeable_states(model)
    ]
    if unreachable := unreachable_states(model):
        notes.append(f"unreachable from the start: {listed(unreachable)}")
    return notes
