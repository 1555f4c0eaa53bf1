"""Gives a model symbols that it lacks."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spelling
from hmmcli.arrays import Flags, Floats, sums_by
from hmmcli.errors import UserError, listed
from hmmcli.model import Channel, Context, Model, Part
from hmmcli.model.constraints import Constraints
from hmmcli.training.vocabulary import in_natural_order


def respelt(channel: Channel, symbols: Sequence[str], classes: Sequence[str]) -> Channel:
    """Over these outcomes, which include all its symbols. It gives the new ones probability 0."""
    outcomes = len(symbols) + len(classes)
    numbers = {symbol: at for at, symbol in enumerate(symbols)}
    places = np.array([numbers[symbol] for symbol in channel.symbols])
    emissions = np.zeros((len(channel.emissions), outcomes))
    emissions[:, places] = channel.emissions[:, : len(places)]
    for at, name in enumerate(classes, len(symbols)):
        if name in channel.class_numbers:
            emissions[:, at] = channel.emissions[:, channel.class_numbers[name]]
    contexts = []
    for depth, context in enumerate(channel.contexts, 1):
        limits.check_context(depth, outcomes)
        earlier, columns = channel.listed_after(depth)
        columns = np.append(places, outcomes)[np.minimum(columns, len(places))]
        entries = places[earlier], context.states, columns, context.probabilities
        contexts.append(Context.after(len(symbols), outcomes, *entries))
    return Channel(tuple(symbols), emissions, tuple(classes), tuple(contexts), channel.name)


def with_words(channel: Channel, words: Sequence[str], seen: Floats, kept: Flags) -> Channel:
    """The `kept` words leave their spelling classes, each with the share that it was `seen`."""
    classes = np.array([spelling.classify(word, channel.class_numbers) for word in words], np.intp)
    shares = seen / (sums_by(classes, seen, channel.outcomes) + 1)[classes]
    classes, shares = classes[kept], shares[kept]
    known = len(channel.symbols)
    symbols = (*channel.symbols, *(words[at] for at in np.flatnonzero(kept).tolist()))
    wider = respelt(channel, symbols, channel.classes)
    wider.emissions[:, known : len(symbols)] = channel.emissions[:, classes] * shares
    wider.emissions[:, len(symbols) :] *= 1 - sums_by(classes, shares, channel.outcomes)[known:]
    return wider


def with_symbols(model: Model, symbols: Collection[str], frozen: Collection[str]) -> Model:
    """Each new symbol starts as probable as an average one, in every row that training may move."""
    new = in_natural_order(
        {name for name in symbols if all(name not in c.symbol_numbers for c in model.channels)}
    )
    if not new:
        return model
    constraints, channels = Constraints(model, frozen), []
    for number, channel in enumerate(model.channels):
        movable = constraints.movable(Part("emissions", 0, number))
        if not movable.any():
            problem = f"the emissions are frozen or fixed, so they cannot take {listed(new)}"
            raise UserError(problem, "Leave out --symbols, or let the emissions move.")
        if channel.classes:
            channels.append(with_words(channel, new, np.ones(len(new)), np.ones(len(new), bool)))
            continue
        share = len(new) / (len(channel.symbols) + len(new))
        wider = respelt(channel, (*channel.symbols, *new), ())
        given = share * channel.emissions * movable
        wider.emissions[:, : -len(new)] -= given
        wider.emissions[:, -len(new) :] = given.sum(axis=1, keepdims=True) / len(new)
        contexts = [
            _backing_off(context, constraints.movable(Part("emissions", depth, number)), share, old)
            for depth, (context, old) in enumerate(
                zip(wider.contexts, channel.contexts, strict=True), 1
            )
        ]
        channels.append(replace(wider, contexts=tuple(contexts)))
    return replace(model, channels=tuple(channels))


def _backing_off(context: Context, movable: Flags, share: float, old: Context) -> Context:
    """With a share of each row given to the plain one, which has the new symbols."""
    given = share * old.probabilities * movable
    is_weight = context.cells % context.width == context.width - 1
    gained = sums_by(context.rows, given)[context.rows] * is_weight
    return replace(context, probabilities=old.probabilities - given + gained)
