"""Gives a model symbols that it lacks."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spelling
from hmmcli.arrays import Flags, Floats, sums_by
from hmmcli.errors import UserError, listed
from hmmcli.model import Channel, Model, emissions_key
from hmmcli.model.parameters import Parameters
from hmmcli.model.tables import Entries, Table
from hmmcli.training.vocabulary import in_natural_order

_DROPPED = -1  # in place of a column


def respelt(channel: Channel, symbols: Sequence[str], classes: Sequence[str]) -> Channel:
    """Over these outcomes, which include all its symbols. It gives the new ones probability 0."""
    outcomes = len(symbols) + len(classes)
    limits.check_context(channel.context, outcomes)
    symbol_columns = {name: at for at, name in enumerate(symbols)}
    class_columns = {name: at for at, name in enumerate(classes, len(symbols))}
    new_columns = np.array(
        [
            *(symbol_columns[name] for name in channel.symbols),
            *(class_columns.get(name, _DROPPED) for name in channel.classes),
            outcomes,  # the back-off weight
        ]
    )
    tables = []
    for table in channel.tables:
        shape = table.shape._replace(outcomes=outcomes)
        if shape.depth:
            shape = shape._replace(alphabet=len(symbols))
        earlier, states, columns, numbers = table.entries()
        moved = Entries(new_columns[earlier], states, new_columns[columns], numbers)
        tables.append(Table.of_entries(shape, moved.select(moved.columns != _DROPPED)))
    return replace(channel, symbols=tuple(symbols), tables=tuple(tables), classes=tuple(classes))


def with_words(channel: Channel, words: Sequence[str], seen: Floats, kept: Flags) -> Channel:
    """The `kept` words leave their spelling classes, each with the share that it was `seen`."""
    classes = np.array([spelling.classify(word, channel.class_numbers) for word in words], np.intp)
    seen_in_class = sums_by(classes, seen, channel.outcomes) + 1  # and one for words still to come
    shares = seen / seen_in_class[classes]
    classes = classes[kept]
    shares = shares[kept]

    plain = channel.tables[0]
    entries, states, which_word = plain.cells.in_columns(classes)
    given = plain.numbers[entries] * shares[which_word]
    share_left = 1 - sums_by(classes, shares, channel.outcomes)
    poorer = plain.with_numbers(plain.numbers * share_left[plain.cells.columns])
    return _with_appended(
        replace(channel, tables=(poorer, *channel.tables[1:])),
        [words[at] for at in np.flatnonzero(kept).tolist()],
        Entries.plain(states, which_word, given),
    )


def with_symbols(model: Model, symbols: Collection[str], frozen: Collection[str]) -> Model:
    """Each new symbol starts as probable as an average one, in every row that training may move."""
    new = in_natural_order({name for name in symbols if not _has_symbol(model, name)})
    if not new:
        return model
    parameters = Parameters(model, frozen)
    movable = parameters.split(parameters.initial * parameters.is_movable)
    channels = []
    for number, channel in enumerate(model.channels):
        if channel.bins:  # its edges fix its symbols
            channels.append(channel)
            continue
        by_depth = [movable[emissions_key(number, depth)] for depth in range(len(channel.tables))]
        if not by_depth[0].any():
            problem = f"the emissions are frozen or fixed, so they cannot take {listed(new)}"
            raise UserError(problem, "Leave out --symbols, or let the emissions move.")
        if channel.classes:
            seen_once = np.ones(len(new))
            channels.append(with_words(channel, new, seen_once, kept=seen_once > 0))
        else:
            channels.append(_with_average_symbols(channel, new, by_depth))
    return replace(model, channels=tuple(channels))


def _has_symbol(model: Model, name: str) -> bool:
    return any(name in channel.symbol_numbers for channel in model.channels)


def _with_average_symbols(channel: Channel, new: Sequence[str], movable: list[Floats]) -> Channel:
    """Each table gives up a share of its `movable` probabilities.

    The plain one gives that to the new symbols, and the others reach them by backing off.
    """
    share = len(new) / (len(channel.symbols) + len(new))
    plain, *deeper = (
        table.with_numbers(table.numbers - share * own)
        for table, own in zip(channel.tables, movable, strict=True)
    )
    for_each_symbol = plain.cells.row_totals(share * movable[0]) / len(new)
    states, which_symbol = np.indices((plain.shape.states, len(new))).reshape(2, -1)
    tables = plain, *(table.with_rest_as_weights() for table in deeper)
    emissions = Entries.plain(states, which_symbol, for_each_symbol[states])
    return _with_appended(replace(channel, tables=tables), new, emissions)


def _with_appended(channel: Channel, new: Sequence[str], emissions: Entries) -> Channel:
    """With new symbols after its own, and their plain `emissions`, whose columns count from 0."""
    longer = respelt(channel, (*channel.symbols, *new), channel.classes)
    plain, *deeper = longer.tables
    appended = emissions._replace(columns=len(channel.symbols) + emissions.columns)
    plain = Table.of_entries(plain.shape, Entries.joined(plain.entries(), appended))
    return replace(longer, tables=(plain, *deeper))
