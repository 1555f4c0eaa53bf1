"""Turns counts into a model. Both kinds of training end here."""

from collections.abc import Iterable, Mapping

import numpy as np

from hmmcli.arrays import Floats, normalised
from hmmcli.engine.counts import Counts
from hmmcli.errors import UserError
from hmmcli.model import Model

Prior = Mapping[str, Floats | float]  # what to add to each part's counts


def nothing_to_learn() -> UserError:
    return UserError("every token is missing, so there is nothing to learn", "Check the data.")


def count_rows(counts: Counts, like: Model) -> dict[str, Floats]:
    """The counts, shaped as `like.rows()`."""
    leaving = counts.transitions
    if like.end is not None:
        leaving = np.concatenate([leaving, counts.end[:, None]], axis=1)
    emissions = counts.emissions[: like.emissions.shape[1]].T
    return {"start": counts.start[None], "transitions": leaving, "emissions": emissions}


def estimate(
    like: Model, counts: Counts, prior: Prior, frozen: frozenset[str] = frozenset()
) -> Model:
    """Relative frequencies. A frozen part, or a row with nothing to count, stays as in `like`."""
    rows = like.rows()
    for part, found in count_rows(counts, like).items():
        if part not in frozen:
            rows[part] = normalised(found + prior[part] if part in prior else found, rows[part])
    return like.with_rows(rows)


def in_natural_order(names: Iterable[str]) -> tuple[str, ...]:
    """Whole numbers by value, and then text: an order that the order of the data cannot change."""
    return tuple(sorted(names, key=lambda name: (len(name) if name.isdecimal() else np.inf, name)))


def uniform_model(
    states: tuple[str, ...], symbols: tuple[str, ...], with_end: bool, reads_characters: bool
) -> Model:
    size = len(states)
    return Model(
        states,
        symbols,
        np.full(size, 1 / size),
        np.full((size, size), 1 / (size + with_end)),
        np.broadcast_to(1 / len(symbols), (size, len(symbols))),
        end=np.full(size, 1 / (size + 1)) if with_end else None,
        reads_characters=reads_characters,
    )
