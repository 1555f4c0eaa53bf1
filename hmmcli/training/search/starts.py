"""Starting models: drawn at random, or made by rearranging a good model's states."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, normalised
from hmmcli.model import SECOND_ORDER, START, TRANSITIONS, Model, Part, Parts
from hmmcli.model.constraints import Constraints
from hmmcli.training.em.baum_welch import Point
from hmmcli.training.em.corpus import Workload
from hmmcli.training.em.e_step import Counts
from hmmcli.training.em.priors import first_order_counts

Start = tuple[str, Model]  # its kind, and the model
# Each kind of random start, with the spread of the noise on its emissions.
_KINDS = [("flat", 2.0), ("sticky", 0.3), ("flat", 1.0), ("sticky", 1.0), ("flat", 2.0)]
_TWINS = ("mixing", "lasting", "in series")  # how the two halves of a split state move


class Space(NamedTuple):
    """The models among which a search looks."""

    like: Model  # with the zeros that they all have
    constraints: Constraints
    is_blank: bool  # its states have no meaning yet, so they may be rearranged

    def model_of(self, weights: Parts) -> Model:
        return self.constraints.normalised(weights, self.like)

    def smoothed(self, model: Model, share: float) -> Model:
        """With a little of every row spread over all that is allowed, since EM never undoes a 0."""
        like = self.like.parts()
        return self.model_of(
            {p: (1 - share) * n + share * like[p] for p, n in model.parts().items()}
        )


def random_starts(space: Space, data: Workload, rng: "np.random.Generator") -> Iterator[Start]:
    """Of several kinds in turn, since none wins on all data."""
    like, size = space.like, len(space.like.states)
    allowed = like.parts()[TRANSITIONS] > 0
    returns = allowed.ndim == 1 or np.tril(allowed[:, :size], -1).any()
    stay = 0.95 if returns else 1 - size / (data.mean_length + size)
    for kind, spread in cycle(_KINDS):
        weights: Parts = {START: np.ones((1, size))}
        for part, numbers in like.parts().items():
            states, columns, _ = entries = like.entries(part)
            if part.kind == "transitions":
                moves = rng.exponential(size=numbers.shape) * (numbers > 0) * (columns < size)
                moves /= entries.totals(moves) + 1e-300
                if kind == "sticky":
                    moves = stay * (states == columns) + (1 - stay) * moves
                weights[part] = np.where(columns < size, moves, 1 / data.mean_length)
            elif part.history:  # a state favours the same symbols after every context, with noise
                outcomes = like.channels[part.channel].outcomes
                overall = data.frequencies(part.channel, outcomes) + 0.01
                odds = weights[part._replace(history=0)] / overall
                noise = np.exp(spread / 2 * rng.standard_normal(numbers.shape))
                weights[part] = numbers * noise * odds[states, np.minimum(columns, outcomes - 1)]
            elif part.kind == "emissions":
                noise = np.exp(spread * rng.standard_normal(numbers.shape))
                weights[part] = noise * (data.frequencies(part.channel, numbers.shape[1]) + 0.01)
        yield kind, space.model_of(weights)


class _ByState(NamedTuple):
    """A blank search's counts, with a row for each state."""

    start: Floats
    moves: Floats
    end: Floats  # a column, or none
    emitted: dict[Part, Floats]

    @classmethod
    def of(cls, model: Model, counts: Counts) -> "_ByState":
        size, plain = len(model.states), first_order_counts(model, counts.parts)
        emitted = {
            part: numbers.reshape(-1, size).T if part.history else plain[part]
            for part, numbers in counts.parts.items()
            if part.kind == "emissions"
        }
        return cls(
            plain[START][0], plain[TRANSITIONS][:, :size], plain[TRANSITIONS][:, size:], emitted
        )

    def mapped(self, mapping: Floats) -> "_ByState":
        """`mapping` says what share of each old state goes to each new one."""
        emitted = {part: mapping.T @ numbers for part, numbers in self.emitted.items()}
        return _ByState(
            self.start @ mapping, mapping.T @ self.moves @ mapping, mapping.T @ self.end, emitted
        )

    def rows(self) -> Floats:
        return np.hstack([*self.emitted.values(), self.moves])

    def model(self, space: Space, share: float) -> Model:
        leaving = np.hstack([self.moves, self.end])
        weights = {p: n.T.ravel() if p.history else n for p, n in self.emitted.items()}
        weights |= {START: self.start[None], TRANSITIONS: leaving}
        if space.like.second_order is not None:
            weights[SECOND_ORDER] = np.pad(np.tile(leaving, (len(leaving), 1)), ((0, 0), (0, 1)))
        return space.smoothed(space.model_of(weights), share)


def rearranged_starts(best: Point, space: Space, rng: "np.random.Generator") -> Iterator[Start]:
    """Each merges two states and splits a third. EM alone cannot move a state that far."""
    size, counts = len(best.model.states), _ByState.of(best.model, best.counts)
    allowed = space.like.leaving([*range(size)])[:, :size] > 0
    is_linked = allowed | allowed.T
    pairs = [pair for pair in _cheapest_merges(counts.rows()) if is_linked[pair]]
    while pairs:
        kept, freed = pairs[int(rng.exponential(size)) % len(pairs)]
        merge = _merging(size, kept, freed)
        fewer = counts.mapped(merge)
        # The state that is least sure of what comes next has most to gain from a split.
        doubt = sum(map(_information, [*fewer.emitted.values(), fewer.moves])) + 1e-9
        split = rng.choice(size, p=normalised(doubt * merge.any(axis=0) * is_linked[freed]))
        halve = np.eye(size)
        halve[split, [split, freed]] = 0.5
        moved, twins = fewer.mapped(halve), [split, freed]
        for emitted in moved.emitted.values():
            emitted[twins] *= np.exp(2 * rng.standard_normal((2, emitted.shape[1])))
        moves = moved.moves
        is_sticky = counts.moves[split, split] > 0.9 * counts.moves[split].sum()
        manner = "lasting" if is_sticky else _TWINS[rng.integers(len(_TWINS))]
        moves[twins] *= np.exp(rng.standard_normal((2, size)))
        moves[:, twins] *= np.exp(rng.standard_normal((size, 2)))
        if manner == "lasting":
            moves[twins, twins] += moves[twins, twins[::-1]]
            moves[twins, twins[::-1]] *= 0.02
        elif manner == "in series":
            moves[:, freed] *= 0.1
            moves[split, freed] = moves[split].sum()
        if not allowed[split, freed] or not allowed[freed, split]:  # the order of states matters
            moved = moved.mapped(np.eye(size)[:, _placed_after(size, freed, split)])
        yield "rearranged", moved.model(space, 0.01)


def grafted_start(best: Point, odd: Counts, space: Space) -> Start:
    """Merges the two states that are most alike, and gives the freed one to some odd stretches."""
    size, counts = len(best.model.states), _ByState.of(best.model, best.counts)
    kept, freed = _cheapest_merges(counts.rows())[0]
    moved, own = counts.mapped(_merging(size, kept, freed)), _ByState.of(best.model, odd)
    for part, emitted in moved.emitted.items():
        emitted[freed] = own.emitted[part].sum(axis=0) + normalised(emitted.sum(axis=0))
    visits = normalised(moved.moves.sum(axis=1)) * own.start.sum()
    moved.moves[freed], moved.moves[:, freed] = visits, visits
    moved.moves[freed, freed], moved.start[freed] = own.moves.sum(), own.start.sum()
    moved.end[freed] = own.end.sum(axis=0)
    return "odd stretch", moved.model(space, 1e-6)


def _merging(size: int, kept: int, freed: int) -> Floats:
    merge = np.eye(size)
    merge[freed] = merge[kept]
    return merge


def _placed_after(size: int, state: int, other: int) -> Ints:
    return np.argsort(np.where(np.arange(size) == state, other + 0.5, np.arange(size)))


def _information(rows: Floats) -> Floats:
    """The nats needed to spell out each row's counts."""
    return -(rows * np.log(normalised(rows) + 1e-300)).sum(axis=1)


def _cheapest_merges(rows: Floats) -> list[tuple[int, int]]:
    """Pairs of states, by how little is lost in pooling their counts, to second order."""
    sizes, roots = rows.sum(axis=1) + 1e-9, np.sqrt(normalised(rows))
    losses = (1 - roots @ roots.T) * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    first, second = np.triu_indices(len(rows), 1)
    order = np.argsort(losses[first, second], kind="stable")
    return list(zip(first[order].tolist(), second[order].tolist(), strict=True))
