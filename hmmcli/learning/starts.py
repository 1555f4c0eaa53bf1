"""Starting models: drawn at random, or made by rearranging a good model's states."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from hmmcli.arrays import Floats, normalised
from hmmcli.engine.counts import Counts
from hmmcli.learning.estimation import estimate
from hmmcli.learning.workload import Workload
from hmmcli.model import Model

Start = tuple[str, Model]  # its kind, and the model


def left_to_right(like: Model) -> Model:
    """Starts in the first state, and may only stay or move to the next."""
    size, rows = len(like.states), like.rows()
    allowed = np.ones_like(rows["transitions"])
    allowed[:, :size] = np.eye(size) + np.eye(size, k=1)
    return like.with_rows(rows | {"start": np.eye(size)[:1], "transitions": normalised(allowed)})


def with_end(model: Model, data: Workload) -> Model:
    """Ending equally often from every state, at the data's own rate."""
    rate = data.sequences / (data.length + 1)
    return replace(
        model, transitions=model.transitions * (1 - rate), end=np.full(len(model.states), rate)
    )


def random_starts(like: Model, data: Workload, rng: "np.random.Generator") -> Iterator[Start]:
    """Of several kinds in turn, since none wins on all data. Zeros of `like` are kept."""
    size, allowed = len(like.states), like.transitions > 0
    stay = 0.95 if allowed.all() else 1 - size / (data.length / data.sequences + size)
    for kind, spread in cycle(
        [("flat", 2.0), ("sticky", 0.3), ("flat", 1.0), ("sticky", 1.0), ("flat", 2.0)]
    ):
        moves = normalised(rng.exponential(size=(size, size)) * allowed)
        if kind == "sticky":
            moves = stay * np.eye(size) + (1 - stay) * moves
        noise = np.exp(spread * rng.standard_normal(like.emissions.shape))
        emissions = normalised(noise * (data.frequencies + 0.01))
        model = replace(like, transitions=moves, emissions=emissions, end=None)
        yield kind, model if like.end is None else with_end(model, data)


def _revived(model: Model, like: Model, data: Workload, share: float) -> Model:
    """With a little of every row spread over all that `like` allows, since EM never undoes a 0."""
    background = like.rows() | {"emissions": normalised(data.frequencies + 0.01)}
    return model.with_rows(
        {p: (1 - share) * rows + share * background[p] for p, rows in model.rows().items()}
    )


def for_all_data(model: Model, like: Model, data: Workload) -> Model:
    """A model fitted to a sample, made to allow what the sample happened to lack."""
    return _revived(model, like, data, 1e-3)


def rearranged_starts(
    model: Model, counts: Counts, like: Model, data: Workload, rng: "np.random.Generator"
) -> Iterator[Start]:
    """Each merges two states and splits a third. EM alone cannot move a state that far."""
    size = len(model.states)
    emitted = counts.emissions[:-1].T
    pairs = _cheapest_merges(np.hstack([emitted, counts.transitions]))
    while True:
        kept, freed = pairs[int(rng.exponential(size)) % len(pairs)]
        merge = np.eye(size)
        merge[freed] = merge[kept]
        # The state that is least sure of what comes next has most to gain from a split.
        doubt = _information(merge.T @ emitted) + _information(merge.T @ counts.transitions @ merge)
        split = rng.choice(size, p=normalised((doubt + 1e-9) * merge.any(axis=0)))
        halve = np.eye(size)
        halve[split, [split, freed]] = 0.5
        mapping = merge @ halve
        moved = Counts(
            counts.start @ mapping,
            mapping.T @ counts.transitions @ mapping,
            counts.end @ mapping,
            counts.emissions @ mapping,
        )
        twins = [split, freed]
        moved.emissions[:, twins] *= np.exp(2 * rng.standard_normal((len(moved.emissions), 2)))
        moved.transitions[twins] *= np.exp(rng.standard_normal((2, size)))
        moved.transitions[:, twins] *= np.exp(rng.standard_normal((size, 2)))
        manner = 1 if model.transitions[split, split] > 0.9 else rng.integers(3)
        if manner == 1:  # twins that each last, rather than take turns
            moved.transitions[twins, twins] += moved.transitions[twins, twins[::-1]]
            moved.transitions[twins, twins[::-1]] *= 0.02
        elif manner == 2:  # twins that come one after the other
            moved.transitions[:, freed] *= 0.1
            moved.transitions[split, freed] = moved.transitions[split].sum()
        yield "rearranged", _revived(estimate(model, moved, {}), like, data, 0.01)


def _information(rows: Floats) -> Floats:
    """The nats needed to spell out each row's counts."""
    nats: Floats = -(rows * np.log(normalised(rows) + 1e-300)).sum(axis=1)
    return nats


def _cheapest_merges(rows: Floats) -> list[tuple[int, int]]:
    """Pairs of states, by how little is lost in pooling their counts, to second order."""
    sizes, roots = rows.sum(axis=1) + 1e-9, np.sqrt(normalised(rows))
    losses = (1 - roots @ roots.T) * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    first, second = np.triu_indices(len(rows), 1)
    order = np.argsort(losses[first, second], kind="stable")
    return list(zip(first[order].tolist(), second[order].tolist(), strict=True))
