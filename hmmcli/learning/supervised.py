"""Learns from labelled sequences, by counting."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, Ints, look_up
from hmmcli.engine.counts import Counts
from hmmcli.errors import Notify, listed
from hmmcli.learning import adaptive
from hmmcli.learning.estimation import (
    count_rows,
    estimate,
    in_natural_order,
    nothing_to_learn,
    uniform_model,
)
from hmmcli.model import PARTS, Model
from hmmcli.sequences import MISSING, WORD_STATES, Batch, Coded


class Trained(NamedTuple):
    model: Model
    counts: Counts


def train_supervised(
    batches: Sequence[Batch],
    smoothing: float | None,
    with_end: bool,
    missing: Collection[str],
    declared: Collection[str],
    notify: Notify,
) -> Trained:
    """`smoothing` is added to every count; without it, the smoothing adapts to the data."""
    segmented = all(batch.format == "segmented" for batch in batches)
    labels = {name for batch in batches if batch.labels for name in batch.labels.names}
    seen = {name for batch in batches for name in batch.tokens.names} - {MISSING, *missing}
    if not seen:
        raise nothing_to_learn()
    limits.check_model_size(len(labels), len(seen), batches[0].source)
    states = WORD_STATES if labels == set(WORD_STATES) else in_natural_order(labels)
    symbols = in_natural_order(seen | set(declared))
    like = uniform_model(states, symbols, with_end or segmented, segmented)
    counts = _count(batches, like)
    allowed = _allowed(like, counts)
    if smoothing is None:
        return Trained(adaptive.smoothed_model(like, counts, allowed), counts)
    for part, rows in count_rows(counts, like).items():
        empty = [states[at] for at in np.flatnonzero(rows.sum(axis=1) == 0)]
        if empty and not smoothing:
            kind = "outgoing transitions" if part == "transitions" else part
            notify(f"no {kind} were counted for {listed(empty)}, so a uniform row stands in")
    prior = {part: smoothing * allowed.get(part, np.ones(1)) for part in PARTS}
    return Trained(estimate(like, counts, prior), counts)


def _renumbered(coded: Coded, index: dict[str, int]) -> Ints:
    return look_up(np.array([index.get(name, len(index)) for name in coded.names]), coded.codes)


def _count(batches: Sequence[Batch], like: Model) -> Counts:
    size = len(like.states)
    counts = Counts.zeros(size, len(like.symbols) + 1)  # the last row takes missing tokens
    by_state = {name: at for at, name in enumerate(like.states)}
    by_symbol = {name: at for at, name in enumerate(like.symbols)}
    for batch in batches:
        assert batch.labels is not None
        states, lasts = _renumbered(batch.labels, by_state), batch.offsets[1:] - 1
        np.add.at(counts.start, states[batch.offsets[:-1]], 1.0)
        np.add.at(counts.end, states[lasts], 1.0)
        pairs = np.delete(states[:-1] * size + states[1:], lasts[:-1])
        np.add.at(counts.transitions.ravel(), pairs, 1.0)
        np.add.at(
            counts.emissions.ravel(), _renumbered(batch.tokens, by_symbol) * size + states, 1.0
        )
    return counts


def _allowed(like: Model, counts: Counts) -> dict[str, Floats]:
    """1 where smoothing may put mass: everywhere, unless the labels spell out words."""
    rows, found = like.rows(), count_rows(counts, like)
    anywhere: dict[str, Floats] = {
        part: np.ones_like(rows[part]) for part in ("start", "transitions")
    }
    if not {"B", "E"} <= set(like.states) <= set(WORD_STATES):
        return anywhere
    closes = np.isin(like.states, ("E", "S"))
    opens = np.append(np.isin(like.states, ("B", "S")), True)[: rows["transitions"].shape[1]]
    grammar = {"start": opens[None, : len(closes)], "transitions": closes[:, None] == opens}
    if any(found[part][~mask].any() for part, mask in grammar.items()):
        return anywhere
    return {part: mask.astype(np.float64) for part, mask in grammar.items()}
