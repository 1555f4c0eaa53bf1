"""Starting models drawn at random."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, divided
from hmmcli.model import START, TRANSITIONS, Key, Model
from hmmcli.model.parameters import Parameters
from hmmcli.model.tables import Table
from hmmcli.training.em.baum_welch import Start
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.search.blanks import UNSEEN_COUNT

SAMPLE_SHARE = 1e-3  # of each row of a sample's model, for what the sample happened to lack
_STICKY_STAY = 0.95  # long enough to see a regime, and short enough to leave a wrong one


class _Kind(NamedTuple):
    name: str
    spread: float  # of the log of the noise on emissions: more makes states that differ more


_KINDS = [
    _Kind("flat", 2.0),
    _Kind("sticky", 0.3),
    _Kind("flat", 1.0),
    _Kind("sticky", 1.0),
    _Kind("flat", 2.0),
]


def smoothed(parameters: Parameters, vector: Floats, share: float) -> Floats:
    """With a little of every row spread over all that is allowed, since EM never undoes a 0."""
    return parameters.m_step((1 - share) * vector + share * parameters.initial, parameters.initial)


def random_starts(
    parameters: Parameters, corpus: Corpus, rng: "np.random.Generator"
) -> Iterator[Start]:
    """Of several kinds in turn, since none wins on all data."""
    like = parameters.like
    sticky_stay = _sticky_stay(like, corpus.mean_length)
    frequencies = [
        corpus.frequencies(number, channel.outcomes) + UNSEEN_COUNT
        for number, channel in enumerate(like.channels)
    ]
    for kind in cycle(_KINDS):
        stay = sticky_stay if kind.name == "sticky" else 0.0
        weights: dict[Key, Floats] = {START: np.ones(len(like.states))}
        for key, table in parameters.tables.items():
            if key.part == "transitions" and key.is_by_state:
                weights[key] = _random_moves(table, stay, corpus.mean_length, rng)
            elif key.part == "emissions" and not key.depth:
                noise = np.exp(kind.spread * rng.standard_normal(table.cells.size))
                weights[key] = noise * frequencies[key.channel][table.cells.columns]
                favour = table.with_numbers(noise)
            elif key.part == "emissions":
                weights[key] = _after_contexts(table, favour, kind.spread / 2, rng)
        yield Start(kind.name, parameters.m_step(parameters.joined(weights), parameters.initial))


def _sticky_stay(model: Model, mean_length: float) -> float:
    """A chain that never returns to a state should get through them all in one sequence."""
    size = len(model.states)
    steps = model.tables[TRANSITIONS].entries()
    can_return = ((steps.columns < steps.states) | (steps.columns == size + model.has_end)).any()
    return _STICKY_STAY if can_return else 1 - size / (mean_length + size)


def _random_moves(
    table: Table, stay: float, mean_length: float, rng: "np.random.Generator"
) -> Floats:
    cells = table.cells
    is_move = cells.columns < cells.shape.states  # and not the end, or backing off
    moves = rng.exponential(size=cells.size) * (table.numbers > 0) * is_move
    moves = stay * (cells.states == cells.columns) + (1 - stay) * divided(
        moves, cells.totals(moves)
    )
    return np.where(is_move, moves, 1 / mean_length)


def _after_contexts(
    table: Table, favour: Table, spread: float, rng: "np.random.Generator"
) -> Floats:
    """A state favours the same symbols after every context as without one, with more noise."""
    cells = table.cells
    symbols = np.minimum(cells.columns, cells.shape.outcomes - 1)
    plain = favour.cells.find(np.zeros(cells.size, np.intp), cells.states, symbols)
    odds = np.where(plain >= 0, favour.numbers[plain], 1)
    return table.numbers * odds * np.exp(spread * rng.standard_normal(cells.size))
