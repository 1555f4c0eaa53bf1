"""A channel's emissions, from counts of labelled tokens.

The constants were chosen by cross-validation within training files in English and Chinese.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spans, spelling
from hmmcli.arrays import Floats, Ints, normalised, sums_by
from hmmcli.model import Channel, Model, context_shape
from hmmcli.model.tables import Entries, Shape, Table
from hmmcli.training.supervised import smoothing
from hmmcli.training.supervised.affixes import is_rare
from hmmcli.training.supervised.counting import LabelCounts
from hmmcli.training.supervised.guessing import Guesser
from hmmcli.training.supervised.transitions import MANY_STATES

_DISCOUNT = 0.85  # of each count after a context
_CONTEXT_GAIN = 1.0  # further counts for backing off
_UNKNOWN_SHARE = 1e-6  # of a row, where there is nothing to guess from
_LEAST_OUTSIDE_SPANS = 1e-3  # counts


def counted_channel(
    like: Model, number: int, counts: LabelCounts, added: float | None, *, has_grammar: bool
) -> Channel:
    """That channel of `like`, with its probabilities. A grammar forbids some transitions."""
    empty = like.channels[number]
    size = len(like.states)
    shape = empty.tables[0].shape
    emitted = counts.emitted(number)
    frequencies = sums_by(emitted.columns, emitted.numbers, shape.outcomes)
    may_guess = added is None and not empty.bins  # no number is unknown to bins
    if may_guess and size > max(MANY_STATES, shape.outcomes):
        channel = _with_one_class(empty, Table.of_entries(shape, emitted))
    elif may_guess and is_rare(frequencies).any():
        if empty.context:
            emitted = _continuations(emitted, empty.tables[1].shape, counts.emitted(number, 1))
        channel = _with_guesses(like, empty, emitted, has_grammar=has_grammar)
    else:
        plain = smoothing.smoothed(shape, emitted, frequencies + 1, added)
        channel = replace(empty, tables=(plain,))

    limits.check_context(empty.context, channel.outcomes)
    deeper = [
        _after_context(channel, depth, counts.emitted(number, depth), added)
        for depth in range(1, empty.context + 1)
    ]
    return replace(channel, tables=(*channel.tables, *deeper))


def _with_one_class(empty: Channel, counts: Table) -> Channel:
    """A state has a spelling or two, as a character has its syllable: nothing to guess from."""
    size = counts.shape.states
    symbols = counts.shape.outcomes
    unknown = Entries.plain(np.arange(size), np.full(size, symbols), np.full(size, _UNKNOWN_SHARE))
    entries = Entries.joined(counts.normalised().entries(), unknown)
    plain = Table.of_entries(Shape(size, symbols + 1), entries).normalised()
    return replace(empty, tables=(plain,), classes=(spelling.ANY,))


def _continuations(emitted: Entries, shape: Shape, after_symbol: Entries) -> Entries:
    """As Kneser and Ney do: a row to back off to counts a symbol once for each context.

    The repeats come as negative entries, to be added to the others.
    """
    pairs = smoothing.listed_entries(Table.of_entries(shape, after_symbol))
    repeats = np.maximum(pairs.numbers - 1, 0)
    return Entries.joined(emitted, Entries.plain(pairs.states, pairs.columns, -repeats))


def _after_context(channel: Channel, depth: int, emitted: Entries, added: float | None) -> Table:
    """By default with absolute discounting: each count gives a fixed amount to the weight."""
    size = channel.tables[0].shape.states
    shape = context_shape(size, len(channel.symbols), channel.outcomes, depth)
    if added is not None:
        return smoothing.backing_off(shape, emitted, added)
    counts = Table.of_entries(shape, emitted)
    discounted = counts.numbers - _DISCOUNT * np.minimum(counts.numbers, 1)
    totals = counts.cells.totals(counts.numbers) + _CONTEXT_GAIN
    table = counts.with_numbers(discounted / totals)
    return smoothing.rounded_down(table) if channel.classes else table.with_rest_as_weights()


def _with_guesses(like: Model, empty: Channel, emitted: Entries, *, has_grammar: bool) -> Channel:
    """With spelling classes for unseen words, and with likely states that known ones lacked."""
    if has_grammar:
        # A token with few states could leave a sentence no path. A state that may stand anywhere
        # saves it, if that can emit anything; failing one, every state emits every token.
        anywhere = np.flatnonzero(spans.has_role(like.states, "O"))
        is_sparse = len(anywhere) > 0
    else:
        # Two channels with few states each could share none, so only the largest may have few.
        anywhere = np.empty(0, np.intp)
        is_sparse = empty is max(like.channels, key=lambda channel: len(channel.symbols))
    size = len(like.states)
    guesser = Guesser(empty.symbols, size, emitted, is_sparse=is_sparse, for_spans=has_grammar)
    parts = [_listed(outcomes, rows, anywhere) for outcomes, rows in guesser.counts()]
    shape = Shape(size, len(empty.symbols) + len(guesser.classes))
    plain = Table.of_entries(shape, _with_no_empty_row(Entries.joined(*parts), shape)).normalised()
    rows = (plain.numbers[first:stop] for first, stop in pairwise(plain.cells.offsets))
    plain = plain.with_numbers(np.concatenate([_shortened(row) for row in rows]))
    return replace(empty, tables=(plain,), classes=guesser.classes)


def _listed(outcomes: Ints, counts: Floats, anywhere: Ints) -> Entries:
    """From outcome × state, with a little of every outcome for the states that stand `anywhere`."""
    least = _LEAST_OUTSIDE_SPANS * np.minimum(counts.sum(axis=1, keepdims=True), 1)
    counts[:, anywhere] = np.maximum(counts[:, anywhere], least)
    rows, states = np.nonzero(counts)
    return Entries.plain(states, outcomes[rows], counts[rows, states])


def _with_no_empty_row(counts: Entries, shape: Shape) -> Entries:
    """A state that emits nothing gets one count of everything."""
    empty = np.flatnonzero(np.bincount(counts.states, minlength=shape.states) == 0)
    which, columns = np.indices((len(empty), shape.outcomes)).reshape(2, -1)
    return Entries.joined(counts, Entries.plain(empty[which], columns, np.ones(len(columns))))


def _shortened(row: Floats) -> Floats:
    """Rounded, but for the greatest entries, which hold half the row and take up the slack."""
    order = np.argsort(-row, kind="stable")
    great_count = np.searchsorted(row[order].cumsum(), 0.5) + 1
    great = order[:great_count]
    small = order[great_count:]
    short = np.zeros(len(row))
    short[small] = smoothing.rounded(row[small])
    short[great] = normalised(row[great]) * (1 - short.sum())
    return short
