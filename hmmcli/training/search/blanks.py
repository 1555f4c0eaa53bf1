"""The shape of a model to search for: zeros where they must stay, and nothing learnt yet."""

from dataclasses import replace
from typing import Literal

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Ints, normalised, sums_by
from hmmcli.data.evidence import context_numbers
from hmmcli.model import START, TRANSITIONS, Channel, Context, Model
from hmmcli.training.em.corpus import Workload
from hmmcli.training.supervised.counting import Tally

Topology = Literal["full", "left-to-right", "forward"]


def state_names(size: int, clusters: int) -> tuple[str, ...]:
    groups = [f"{cluster + 1}:" for cluster in range(clusters)] if clusters > 1 else [""]
    return tuple(f"{group}{state + 1}" for group in groups for state in range(size))


def shaped(
    model: Model, data: Workload, topology: Topology, clusters: int, order: int, backs_off: bool
) -> Model:
    """From a uniform model. Each cluster has the topology, and none leads to another."""
    size, parts = len(model.states) // clusters, model.parts()
    block, opens = np.ones((size, size)), np.ones(size)
    if topology == "forward":
        block = np.triu(block)
    if topology == "left-to-right":
        block, opens = np.eye(size) + np.eye(size, k=1), np.eye(size)[0]
    allowed = np.ones_like(parts[TRANSITIONS])
    allowed[:, : len(allowed)] = np.kron(np.eye(clusters), block)
    model = model.with_parts(
        parts
        | {START: normalised(np.tile(opens, clusters))[None], TRANSITIONS: normalised(allowed)}
    )
    if order > 1:
        limits.check_second_order(len(allowed))
        pairs = np.column_stack(
            [np.tile(normalised(allowed), (len(allowed), 1)), np.zeros(len(allowed) ** 2)]
        )
        pairs[allowed[:, : len(allowed)].ravel() == 0] = np.eye(pairs.shape[1])[-1]  # never met
        model = replace(model, second_order=pairs)
    return replace(
        model, channels=tuple(_seen(c, at, data, backs_off) for at, c in enumerate(model.channels))
    )


def _seen(channel: Channel, number: int, data: Workload, backs_off: bool) -> Channel:
    """With the data's frequencies in every state, and a row for each longest context in it."""
    states, symbols = channel.emissions.shape
    emissions = np.broadcast_to(
        normalised(data.frequencies(number, symbols) + 0.01), (states, symbols)
    )
    if not channel.contexts:
        return replace(channel, emissions=emissions)
    outcomes, counts = data.rows[0][number], data.rows[1]
    numbers = context_numbers(outcomes, symbols, len(channel.contexts))
    (contexts, columns), counts = Tally.of(
        [numbers[numbers >= 0], outcomes[0, numbers >= 0]], counts[numbers >= 0]
    )
    distinct = np.unique(contexts)
    contexts, columns = (
        np.append(contexts, distinct),
        np.append(columns, np.full(len(distinct), symbols)),
    )
    counts, rows = (
        np.append(counts, np.full(len(distinct), float(backs_off))),
        distinct.searchsorted(contexts),
    )
    limits.check_numbers(
        8 * len(counts) * states, "this context", "Use a shorter context, or fewer states."
    )
    chances = (counts / sums_by(rows, counts)[rows]).repeat(states)
    each = np.tile(np.arange(states), len(counts))
    longest = Context.of(
        symbols + 1, contexts.repeat(states), each, columns.repeat(states), chances
    )
    return replace(channel, emissions=emissions, contexts=(*channel.contexts[:-1], longest))


def with_end(model: Model, data: Workload) -> Model:
    """Ending equally often from every state, at the data's own rate."""
    rate, pairs = 1 / (data.mean_length + 1 / data.sequences), model.second_order
    if pairs is not None:
        pairs = np.column_stack(
            [pairs[:, :-1] * (1 - rate), (1 - pairs[:, -1]) * rate, pairs[:, -1]]
        )
    parts = model.parts()
    moves = model.with_parts(parts | {TRANSITIONS: parts[TRANSITIONS] * (1 - rate)}).transitions
    return replace(
        model, transitions=moves, second_order=pairs, end=np.full(len(model.states), rate)
    )


def reordered(model: Model, order: Ints) -> Model:
    """A model of a search, in which every state has a row for every context. Names stay put."""
    size, parts = len(order), model.parts()
    for part, numbers in parts.items():
        columns = np.append(order, np.arange(size, numbers.shape[-1]))
        if part.kind == "emissions":
            parts[part] = (
                numbers.reshape(-1, size)[:, order].ravel() if part.history else numbers[order]
            )
        elif part.history:
            parts[part] = numbers[(order[:, None] * size + order).ravel()][:, columns]
        else:
            parts[part] = (numbers if part == START else numbers[order])[:, columns]
    return model.with_parts(parts)
