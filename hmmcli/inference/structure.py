"""What a model's numbers say about its states."""

from typing import NamedTuple

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, Ints, log, normalised, offsets_of, sums_by
from hmmcli.errors import listed
from hmmcli.inference.long_run import long_run, reached_from
from hmmcli.model import WIDER, Channel, Model
from hmmcli.model.effects import tilted
from hmmcli.model.expansion import chain_of, folded, is_expanded

_LISTED = 6  # symbols for each state
_LEAST_LISTED = 0.0005  # a smaller probability would be shown as 0
_NEGLIGIBLE = 1e-12
_LEAST_SHARE = 1e-6  # so that the symbols of a state that dies out still count
_MERIT_OF_BEING_LIKELY = 0.01  # ranks the symbols where nothing sets a state apart
_LEAST_MERIT = 0.01  # as a share of the best symbol's
_ALIKE = 1e-9
_NEAR = 100 * _ALIKE  # for fingerprints, which add up many differences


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
    stays = _stays(model, by_node)
    names = [_named(channel, symbol) for channel in model.channels for symbol in channel.symbols]
    weights = np.nan_to_num(shares) + _LEAST_SHARE
    overall = np.concatenate(
        [channel.tables[0].mixture(weights)[: len(channel.symbols)] for channel in model.channels]
    )
    found = []
    for state, name in enumerate(model.states):
        symbols, chances = _emitted(model, state)
        typical = _typical(chances, overall[symbols])
        # Among many channels, the likeliest symbols would be the same in every state.
        shown = typical if len(model.channels) > 1 else _largest(chances)
        shown = shown[chances[shown] >= _LEAST_LISTED]
        profile = StateProfile(
            name=name,
            share=float(shares[state]),
            stay=float(stays[state]),
            likeliest=[(names[symbols[at]], float(chances[at])) for at in shown],
            typical=[names[symbols[at]] for at in typical],
        )
        found.append(profile)
    return found


def _emitted(model: Model, state: int) -> tuple[Ints, Floats]:
    """A state's symbols, numbered through all the channels, and their probabilities."""
    firsts = offsets_of([len(channel.symbols) for channel in model.channels])[:-1]
    symbols = []
    chances = []
    for channel, first in zip(model.channels, firsts, strict=True):
        columns, numbers = channel.tables[0].row(state)
        is_kept = (columns < len(channel.symbols)) & (numbers > _NEGLIGIBLE)
        symbols.append(first + columns[is_kept])
        chances.append(numbers[is_kept])
    return np.concatenate(symbols), np.concatenate(chances)


def _typical(chances: Floats, overall: Floats) -> Ints:
    """Those that add most to the divergence of a state's emissions from all the states'."""
    merits = chances * (log(chances / overall) + _MERIT_OF_BEING_LIKELY)
    best = _largest(merits)
    return best[merits[best] > _LEAST_MERIT * merits.max(initial=0)]


def _largest(values: Floats) -> Ints:
    return np.argsort(-values, kind="stable")[:_LISTED]


def _named(channel: Channel, symbol: str) -> str:
    return f"{channel.name}={symbol}" if channel.name else symbol


def _stays(model: Model, by_node: Floats) -> Floats:
    """A state's tokens over the times that it is left. For one that dies out, 1 / P(leaving)."""
    chain = chain_of(model)
    size = len(model.states)
    is_loop = chain.owners[chain.sources] == chain.owners[chain.targets]
    staying = sums_by(chain.sources[is_loop], chain.transitions[is_loop], chain.size)
    if chain.backoff is not None and chain.wider is not None:
        staying += chain.backoff * chain.wider
    leaving = (1 - staying).clip(0)
    settled = np.arange(size)  # each state's node once any minimum stay has been served
    if model.order > 1:
        settled = (1 + settled) * size + settled  # the state twice over
    waits = np.array([model.min_stay.get(state, 1) - 1 for state in model.states])
    with np.errstate(divide="ignore", invalid="ignore"):
        by_row = waits + 1 / leaving[settled]
        if not is_expanded(model):
            return by_row
        tokens = folded(model, by_node)
        departures = folded(model, by_node * leaving)
        return np.where(tokens > _NEGLIGIBLE, tokens / departures, by_row)


def unreachable_states(model: Model) -> list[str]:
    reached = folded(model, reached_from(chain_of(model)).astype(np.float64))
    return [model.states[at] for at in np.flatnonzero(reached == 0)]


def interchangeable_states(model: Model) -> list[list[str]]:
    """Groups that no data can tell apart: they emit alike, and move alike or as mirror images."""
    if is_expanded(model) or WIDER in model.state_tables or len(model.states) > limits.DENSE_STATES:
        return []
    # Rows are compared in full only where their fingerprints match, as they are or mirrored.
    leaving = model.leaving()
    marks = np.cos(np.arange(leaving.shape[1]))
    moves = leaving @ marks
    emissions = None  # these take long on a wide alphabet, and matter only where moves match
    groups: dict[int, list[str]] = {}  # by their first states
    for state, name in enumerate(model.states):
        row = leaving[state]
        change_if_mirrored = (row[state] - row[:state]) * (marks[:state] - marks[state])
        gaps = moves[:state] - moves[state]
        gaps = np.minimum(abs(gaps), abs(gaps - change_if_mirrored))
        if np.count_nonzero(gaps < _NEAR):
            if emissions is None:
                emissions = _emission_fingerprints(model)
            gaps += abs(emissions[:state] - emissions[state])
        near = (at for at in np.flatnonzero(gaps < _NEAR).tolist() if at in groups)
        first = next((at for at in near if _are_alike(model, leaving, at, state)), state)
        groups.setdefault(first, []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def _emission_fingerprints(model: Model) -> Floats:
    """A number for each state, which is the same for any that emit alike."""
    fingerprints = np.zeros(len(model.states))
    for channel in model.channels:
        for table in channel.tables:
            cells = table.cells
            marks = np.cos(np.arange(table.shape.width))[cells.columns]
            by_row = cells.row_totals(marks * table.numbers) * np.cos(cells.row_histories)
            fingerprints += sums_by(cells.row_states, by_row, len(fingerprints))
    return fingerprints


def _are_alike(model: Model, leaving: Floats, one: int, other: int) -> bool:
    pair = np.array([one, other])
    if not all(_close(*channel.tables[0].matrix(pair)) for channel in model.channels):
        return False
    ours = _ways_of_leaving(model, leaving, one)
    theirs = _ways_of_leaving(model, leaving, other)
    mirrored = theirs.copy()
    mirrored[:, pair] = mirrored[:, pair[::-1]]
    return _close(ours, theirs) or _close(ours, mirrored)


def _ways_of_leaving(model: Model, leaving: Floats, state: int) -> Floats:
    """The state's plain row, and then that row under a unit of each term of any effects."""
    if model.effects is None:
        return leaving[state][None]
    size = len(model.states)
    betas = model.effects.transitions[:, state]
    rows = np.tile(leaving[state], (1 + len(betas), 1))
    rows[1:, :size] = tilted(leaving[state, :size], betas, np.eye(len(betas)))
    return rows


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
