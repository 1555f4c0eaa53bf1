"""Adds labelled data to a tagger, by pooling it with a tagger counted from that data."""

from dataclasses import replace

import numpy as np

from hmmcli.arrays import Floats, Ints, normalised, sums_by
from hmmcli.inference.long_run import long_run
from hmmcli.model import TRANSITIONS, Channel, Context, Model, SparseTransitions
from hmmcli.model.constraints import Constraints
from hmmcli.model.expansion import folded
from hmmcli.training.alphabet import respelt
from hmmcli.training.em.priors import tokens_behind
from hmmcli.training.supervised.counting import Tally


def pooled(old: Model, new: Model, tokens: Floats) -> Model:
    """Each state's rows are mixed by the `tokens` that it has in the new data, and had in the old.

    The states of `new` start with those of `old`.
    """
    size, known = len(new.states), len(old.states)
    shares = np.nan_to_num(folded(old, long_run(old)), nan=1 / known)
    before = np.pad(tokens_behind(old) * shares + 1, (0, size - known))
    trust = (tokens + 1) / (tokens + 1 + before)  # in the new rows
    trust[_held_states(old)] = 0
    overall = tokens.sum() / (tokens.sum() + before.sum())
    start = _mixed(
        np.pad(old.start, (0, size - known)), new.start * _legal(old.start, size), overall
    )
    by_name = {channel.name: channel for channel in new.channels}
    model = replace(
        old,
        states=new.states,
        start=start if not _holds_start(old) else np.pad(old.start, (0, size - known)),
        channels=tuple(_channel(c, by_name[c.name], trust, overall > 0.5) for c in old.channels),
        mixed_words=old.mixed_words and tuple(sorted({*old.mixed_words, *(new.mixed_words or ())})),
    )
    if isinstance(new.transitions, SparseTransitions):
        return _with_listed_transitions(model, old, new, trust)
    return _with_full_transitions(model, old, new, trust)


def _held_states(model: Model) -> Ints:
    """Those with a `fixed` entry or a tie keep their rows."""
    constraints = Constraints(model)
    held = {model.states.index(name) for group in model.tied for name in group}
    for part, numbers in model.parts().items():
        is_fixed = (numbers > 0) & ~constraints.movable(part)
        held.update(np.broadcast_to(model.entries(part).states, numbers.shape)[is_fixed].tolist())
    return np.array(sorted(held - {-1}), np.intp)


def _holds_start(model: Model) -> bool:
    return any(address[0] == "start" for address in model.fixed)


def _legal(start: Floats, size: int) -> Floats:
    return np.pad(start > 0, (0, size - len(start)), constant_values=True)


def _mixed(old: Floats, new: Floats, trust: Floats | float) -> Floats:
    return normalised((1 - trust) * old + trust * new)


def _with_full_transitions(model: Model, old: Model, new: Model, trust: Floats) -> Model:
    size, known = len(new.states), len(old.states)
    leaving = new.parts()[TRANSITIONS].copy()
    columns = np.append(np.arange(known), np.arange(size, leaving.shape[1]))
    cells, before = np.ix_(np.arange(known), columns), np.zeros(leaving.shape)
    before[cells] = old.leaving(list(range(known)))
    leaving[cells] *= before[cells] > 0  # a step that was forbidden stays so
    leaving, pairs = _mixed(before, leaving, trust[:, None]), new.second_order
    if pairs is not None and old.second_order is not None:
        own: Floats = np.zeros((size, size, leaving.shape[1]))
        own[:known, :known, columns] = old.second_order[:, :-1].reshape(known, known, -1)
        own += trust[:, None] * (pairs[:, :-1].reshape(own.shape) * (leaving > 0) - own)
        own = own.reshape(size * size, -1)
        pairs = np.column_stack([own, np.maximum(1 - own.sum(axis=1), 0)])
    end = None if new.end is None else leaving[:, size]
    return replace(model, transitions=leaving[:, :size].copy(), end=end, second_order=pairs)


def _with_listed_transitions(model: Model, old: Model, new: Model, trust: Floats) -> Model:
    size, steps = len(new.states), []
    for each, weights in (old, 1 - trust), (new, trust):
        moves = each.transitions
        if not isinstance(moves, SparseTransitions):
            sources, targets = np.nonzero(moves)
            moves = SparseTransitions(sources, targets, moves[sources, targets])
        steps.append((moves.sources, moves.targets, moves.listed * weights[moves.sources]))
    sources, targets, numbers = map(np.concatenate, zip(*steps, strict=True))
    (sources, targets), listed = Tally.of([sources, targets], numbers)
    end = None
    if old.end is not None and new.end is not None:
        end = (1 - trust) * np.pad(old.end, (0, size - len(old.end))) + trust * new.end
    backoff = np.maximum(1 - sums_by(sources, listed, size) - (0 if end is None else end), 0)
    wider = normalised(sums_by(targets, listed, size) + 1 / size)
    return replace(
        model, transitions=SparseTransitions(sources, targets, listed, backoff, wider), end=end
    )


def _channel(old: Channel, new: Channel, trust: Floats, is_mostly_new: bool) -> Channel:
    """The spelling classes are those of the tagger that has seen more."""
    symbols = (*old.symbols, *(name for name in new.symbols if name not in old.symbol_numbers))
    classes = new.classes if is_mostly_new and new.classes else old.classes
    old, new = respelt(old, symbols, classes), respelt(new, symbols, classes)
    before = np.pad(old.emissions, ((0, len(trust) - len(old.emissions)), (0, 0)))
    contexts = (_context(*pair, trust) for pair in zip(old.contexts, new.contexts, strict=False))
    emissions = _mixed(before, new.emissions, trust[:, None])
    return replace(old, emissions=emissions, contexts=tuple(contexts))


def _context(old: Context, new: Context, trust: Floats) -> Context:
    weighed = old.probabilities * (1 - trust[old.states]), new.probabilities * trust[new.states]
    contexts, columns = np.divmod(np.append(old.cells, new.cells), old.width)
    keys = [contexts, np.append(old.states, new.states), columns]
    (contexts, states, columns), listed = Tally.of(
        keys, np.concatenate(weighed) * (columns < old.width - 1)
    )
    (row_contexts, row_states), totals = Tally.of([contexts, states], listed)
    return Context.of(
        old.width,
        np.append(contexts, row_contexts),
        np.append(states, row_states),
        np.append(columns, np.full(len(totals), old.width - 1)),
        np.append(listed, np.maximum(1 - totals, 0)),
    )
