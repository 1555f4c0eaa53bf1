"""From counts of labelled data to probabilities, with room for what the data happened to lack.

`added` is what to add to every count. Without it, the smoothing follows how sparse the data is.
Its constants were chosen by cross-validation within training files in English and Chinese.
"""

from dataclasses import replace

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spans, spelling
from hmmcli.arrays import Flags, Floats, normalised, sums_by
from hmmcli.model import Channel, Context, Model, SparseTransitions
from hmmcli.training.supervised.counting import LabelCounts, Tally
from hmmcli.training.supervised.guessing import RARE, guessed_counts

MANY_STATES = 512  # beyond which transitions are kept in their back-off form
_DISCOUNT = 0.85  # of each count after a context
_CONTEXT_BACKOFF = 1.0  # further counts
_PAIR_BACKOFF = 6.0  # counts for each distinct state after a pair
_DIGITS = 3


def with_transitions(
    model: Model, counts: LabelCounts, added: float | None, legal: spans.Grammar | None, order: int
) -> Model:
    size, ends = len(model.states), model.end is not None
    (before, states, following), weights = counts.steps
    visits = sums_by(states, weights, size)
    arrivals = np.append(visits, weights[following == size].sum())[: size + ends]
    arrivals += not arrivals.all()  # so that a state with no counted step can still be reached
    allowed: Flags | None = (
        None if legal is None else np.column_stack([legal.steps, legal.end])[:, : size + ends]
    )
    kept = following < size + ends
    if allowed is not None:
        kept[kept] = allowed[states[kept], following[kept]]
    start = _smoothed(
        counts.start[None], arrivals[:size], added, None if legal is None else legal.start[None]
    )[0]
    first = Tally.of([states[kept], following[kept]], weights[kept])
    if size > (MANY_STATES if legal is None and added != 0 else limits.DENSE_STATES):
        return _backing_off(replace(model, start=start), first, arrivals, added)
    leaving = _smoothed(first.dense(size, size + ends), arrivals, added, allowed)
    model = replace(
        model,
        start=start,
        transitions=leaving[:, :size].copy(),
        end=leaving[:, size] if ends else None,
    )
    if order == 1:
        return model
    kept &= before > 0
    pairs = Tally(
        np.array([(before[kept] - 1) * size + states[kept], following[kept]]), weights[kept]
    )
    listed = pairs.dense(size * size, size + ends)
    backoff = (
        _PAIR_BACKOFF * np.count_nonzero(listed, axis=1)
        if added is None
        else np.full(len(listed), added * (size + ends))
    )
    rows = normalised(np.column_stack([listed, backoff]), np.eye(size + ends + 1)[-1])
    if added is None:
        rows[:, :-1] = _rounded(rows[:, :-1], np.floor)
        rows[:, -1] = 1 - rows[:, :-1].sum(axis=1)
    return replace(model, second_order=rows)


def _smoothed(
    counts: Floats, background: Floats, added: float | None, allowed: Flags | None = None
) -> Floats:
    """By default as Witten and Bell do: a row gains a count for each distinct outcome in it."""
    mask = (
        np.ones((1, len(background)))
        if allowed is None
        else allowed | ~allowed.any(axis=1, keepdims=True)
    )
    if added is None:
        distinct = np.maximum(np.count_nonzero(counts * mask, axis=1), 1.0)
        return normalised(counts * mask + distinct[:, None] * normalised(mask * background))
    return normalised((counts + added) * mask, normalised(mask.astype(np.float64)))


def _backing_off(model: Model, steps: Tally, arrivals: Floats, added: float | None) -> Model:
    """The same rows as `_smoothed` gives, with only the steps that were seen listed."""
    size, (sources, targets) = len(model.states), steps.keys
    totals = sums_by(sources, steps.counts, size)
    if added is None:
        background, gains = (
            normalised(arrivals),
            np.maximum(np.bincount(sources, minlength=size), 1.0),
        )
    else:
        background = np.full(len(arrivals), 1 / len(arrivals))
        gains = np.where(totals + added > 0, added * len(arrivals), 1.0)
    totals, moves = totals + gains, targets < size
    ending = sums_by(sources[~moves], steps.counts[~moves], size) + gains * background[size:].sum()
    listed = sources[moves], targets[moves], (steps.counts / totals[sources])[moves]
    transitions = SparseTransitions(
        *listed, gains * background[:size].sum() / totals, normalised(background[:size])
    )
    return replace(
        model, transitions=transitions, end=None if model.end is None else ending / totals
    )


def with_emissions(
    model: Model, number: int, counts: LabelCounts, added: float | None, is_strict: bool
) -> Channel:
    """With `is_strict`, some transitions are forbidden."""
    blank, size = model.channels[number], len(model.states)
    symbols = len(blank.symbols)
    plain = counts.emitted(number).dense(size, symbols)
    after = [
        counts.emitted_after(number, symbols, depth + 1) for depth in range(len(blank.contexts))
    ]
    totals = plain.sum(axis=0)
    if added is None and size > max(MANY_STATES, symbols):
        # A state has a spelling or two, as a character has its syllable: nothing to guess from.
        rare = np.full((size, 1), 1e-6) + (plain.sum(axis=1, keepdims=True) == 0)
        channel = replace(
            blank,
            emissions=normalised(np.hstack([normalised(plain), rare])),
            classes=(spelling.ANY,),
        )
    elif added is None and ((totals > 0) & (totals <= RARE)).any():
        seen = _continuations(plain, after[0]) if after else plain
        channel = _guessing(model, blank, seen, is_strict)
    else:
        channel = replace(blank, emissions=_smoothed(plain, totals + 1, added))
    limits.check_context(len(after), channel.outcomes)
    return replace(channel, contexts=tuple(_context(tally, channel, added) for tally in after))


def _continuations(plain: Floats, after: Tally) -> Floats:
    """As Kneser and Ney do: a row to back off to counts a symbol once for each context."""
    repeats = Tally(after.keys[1:], np.maximum(after.counts - 1, 0))
    return np.maximum(plain - repeats.dense(*plain.shape), 0)


def _guessing(model: Model, blank: Channel, counts: Floats, is_strict: bool) -> Channel:
    # Where transitions are forbidden, a token with few states could leave a sentence no path.
    # A state that may stand anywhere saves it, if that can emit anything; failing one, all do.
    anywhere = spans.has_role(model.states, "O") * is_strict
    # Two channels with few states each could share none, so only the largest may have few.
    is_largest = blank is max(model.channels, key=lambda channel: len(channel.symbols))
    is_sparse = bool(anywhere.any()) or (is_largest and not is_strict)
    classes, emitted = guessed_counts(blank.symbols, counts.T, is_sparse, for_spans=is_strict)
    emitted[:, anywhere] = np.maximum(
        emitted[:, anywhere], 1e-3 * np.minimum(emitted.sum(axis=1, keepdims=True), 1)
    )
    emissions = np.apply_along_axis(_shortened, 1, normalised(emitted.T, 1 / len(emitted)))
    return replace(blank, emissions=emissions, classes=classes)


def _context(tally: Tally, channel: Channel, added: float | None) -> Context:
    (contexts, states, symbols), counts = tally
    rows = np.cumsum(np.diff(contexts, prepend=-1) | np.diff(states, prepend=-1) != 0) - 1
    firsts, totals = np.flatnonzero(np.diff(rows, prepend=-1)), sums_by(rows, counts)
    if added is None:
        listed = (counts - _DISCOUNT * np.minimum(counts, 1)) / (totals[rows] + _CONTEXT_BACKOFF)
        listed = _rounded(listed, np.floor) if channel.classes else listed
        backoff = 1 - sums_by(rows, listed)
    else:
        totals = totals + added * channel.outcomes
        listed, backoff = counts / totals[rows], added * channel.outcomes / totals
    return Context.of(
        channel.outcomes + 1,
        np.append(contexts, contexts[firsts]),
        np.append(states, states[firsts]),
        np.append(symbols, np.full(len(firsts), channel.outcomes)),
        np.append(listed, backoff),
    )


def _rounded(values: Floats, rounding: np.ufunc = np.rint) -> Floats:
    """To a few digits, which halves the file."""
    scales = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(np.where(values > 0, values, 1))))
    return rounding(values * scales) / scales


def _shortened(row: Floats) -> Floats:
    """Rounded, but for the greatest entries, which hold half the row and take up the slack."""
    present = np.flatnonzero(row)
    order = present[np.argsort(-row[present], kind="stable")]
    great, small = np.split(order, [np.searchsorted(row[order].cumsum(), 0.5) + 1])
    short = np.zeros(len(row))
    short[small] = _rounded(row[small])
    short[great] = normalised(row[great]) * (1 - short.sum())
    return short
