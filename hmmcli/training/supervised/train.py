"""Learns from labelled sequences, by counting."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import latin_runs, spans
from hmmcli.arrays import look_up, sums_by
from hmmcli.data.encoding import Unknown, encode, missing_tokens, states_named
from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import UNLABELLED, Batch
from hmmcli.errors import Notify, UserError, check_list, check_range, counted, listed, quoted
from hmmcli.inference.columns import whole
from hmmcli.model import Model
from hmmcli.model.validation import read_only
from hmmcli.training.supervised import smoothing as smooth
from hmmcli.training.supervised.counting import LabelCounts, count
from hmmcli.training.supervised.pooling import pooled
from hmmcli.training.vocabulary import Census, in_natural_order

_ALPHABET = 50  # more symbols than this are likely to be words
_MISLABELLED = 0.25  # of the spans; past this, the labels follow no grammar that we know


@dataclass(frozen=True)
class Counting:
    """The options of `train-supervised`."""

    smoothing: str | float = "auto"
    end: bool = False
    context: int | None = None
    order: int = 1
    symbols: Collection[str] = ()
    missing: Collection[str] = ()

    def __post_init__(self) -> None:
        check_range("order", self.order, 1, 2)
        check_range("context", self.context or 0, 0, limits.CONTEXT)
        _ = self.added

    @property
    def added(self) -> float | None:
        if self.smoothing in ("auto", "none"):
            return None if self.smoothing == "auto" else 0.0
        try:
            if 0 <= float(self.smoothing) < 1e100:
                return float(self.smoothing)
        except (TypeError, ValueError):
            pass
        remedy = "Use auto, none, or a count of 0 or more."
        raise UserError(f"--smoothing cannot be {quoted(str(self.smoothing))}", remedy)


@dataclass(frozen=True, eq=False)
class Counted:
    model: Model
    counts: LabelCounts
    sequences: int

    def states(self) -> list[dict[str, Any]]:
        size, (_, states, following) = len(self.model.states), self.counts.steps.keys
        columns = {
            "tokens": sums_by(self.counts.rows.keys[0], self.counts.rows.counts, size),
            "symbols": np.bincount(self.counts.emitted(0).keys[0], minlength=size),
            "starts": self.counts.start,
            "ends": sums_by(states, self.counts.steps.counts * (following == size), size),
        }
        return [
            {"state": state} | {key: whole(values[at]) for key, values in columns.items()}
            for at, state in enumerate(self.model.states)
        ]

    def summary(self) -> dict[str, Any]:
        model, (keys, counts) = self.model, self.counts.rows
        observed = np.any([each[0, keys[1]] >= 0 for each in self.counts.outcomes], axis=0)
        return {
            "sequences": self.sequences,
            "tokens": whole(counts[observed].sum()),
            "missing": whole(counts[~observed].sum()),
            "states": len(model.states),
            "symbols": sum(len(channel.symbols) for channel in model.channels),
            "spelling_classes": sum(len(channel.classes) for channel in model.channels),
            "smoothing": model.training["smoothing"],
        }


def train_supervised(
    data: Data,
    labels: Data | None = None,
    *,
    smoothing: str | float = "auto",
    end: bool = False,
    context: int | None = None,
    order: int = 1,
    symbols: Iterable[str] = (),
    missing: Iterable[str] = (),
    weights: Sequence[float] | None = None,
) -> Model:
    """A model counted from labelled sequences. Data from `hmmcli.read` may bring its own labels."""
    batch = as_batch(data, None, labels, weights)
    if batch.labels is None:
        raise UserError(
            "there are no labels", "Give them, or read the file with needs_labels=True."
        )
    check_list("symbols", symbols)
    options = Counting(smoothing, end, context, order, tuple(symbols), missing_tokens(missing))
    return learn_by_counting([batch], options, lambda _: None).model


def learn_by_counting(
    batches: Sequence[Batch], options: Counting, notify: Notify, everything: Census | None = None
) -> Counted:
    """`everything` describes a larger corpus that the model is for, whose `A|B` are two states."""
    states = _with_implied(everything.states, batches) if everything else ()
    found = _learnt(batches, options, notify, states, {})
    closed = [channel.name for channel in found.model.channels if not channel.classes]
    if not closed:
        return found
    # A channel that cannot guess needs the symbols of the unlabelled tokens too.
    seen, labelled = everything or Census.of(batches), Census.of(batches, as_counted=True)
    more = {c: seen.tokens[c] for c in closed if seen.tokens[c].keys() - labelled.tokens[c].keys()}
    return _learnt(batches, options, lambda _: None, states, more) if more else found


def add_by_counting(
    tagger: Model,
    batches: Sequence[Batch],
    everything: Census,
    missing: Collection[str],
    frozen: Collection[str],
    notify: Notify,
) -> Model:
    """The tagger with what these labels teach, new words and new states included."""
    named = states_named(tagger)
    if named.keys().isdisjoint(everything.states):
        problem = f"none of the labels ({listed(sorted(everything.states), 4)}) is a state"
        remedy = f"The states are {listed(tagger.states)}. Choose the labels with --state-column."
        raise UserError(problem, remedy, everything.source)
    lacking = _with_implied(everything.states | set(tagger.states), batches) - named.keys()
    if lacking:
        notify(f"the labels add the states {listed(in_natural_order(lacking))}")
    options = Counting(
        end=tagger.end is not None,
        context=max(len(channel.contexts) for channel in tagger.channels),
        order=1 if tagger.second_order is None else 2,
        missing=missing,
    )
    states = (*tagger.states, *in_natural_order(lacking))
    new = _learnt(batches, options, notify, states, {}, tagger)
    tokens = sums_by(new.counts.rows.keys[0], new.counts.rows.counts, len(states))
    held = tuple((kind,) for kind in frozen)
    model = pooled(replace(tagger, fixed=tagger.fixed + held), new.model, tokens)
    return replace(model, fixed=tagger.fixed)


def _with_implied(states: set[str], batches: Sequence[Batch]) -> set[str]:
    """Where some tokens have no label, part of a span shows that the rest must exist."""
    is_partial = any(batch.labels and UNLABELLED in batch.labels.names for batch in batches)
    if is_partial and spans.mark_spans(states):
        return states | spans.implied_labels(states)
    return states


def _learnt(
    batches: Sequence[Batch],
    options: Counting,
    notify: Notify,
    states: Collection[str],
    alphabets: dict[str, Counter[str]],
    tagger: Model | None = None,
) -> Counted:
    """With a `tagger` to add to, the states keep their order and the text is read as by it."""
    added, is_segmented = options.added, any(batch.format == "segmented" for batch in batches)
    context = int(is_segmented and added is None) if options.context is None else options.context
    mixed_words = None
    folds_latin = is_segmented and context and added is None
    if tagger:
        folds_latin = tagger.mixed_words is not None
    if folds_latin:
        mixed_words = tuple(sorted(set().union(*map(_mixed_pairs, batches))))
        batches = [replace(b, channels=[b.channels[0].renamed(latin_runs.fold)]) for b in batches]
    census = Census.of(batches, as_counted=True)
    census.tokens |= alphabets
    labels = set(spans.WORD_STATES if is_segmented else states or census.labels)
    if not labels:
        raise UserError(
            "no token has a label", "Label some, or use train-em --states N.", census.source
        )
    names = spans.WORD_STATES if labels == set(spans.WORD_STATES) else in_natural_order(labels)
    if tagger:
        names = tuple(states)
    if options.order > 1:
        limits.check_second_order(len(names), census.source)
    channels = census.blank_channels(len(names), context, options.missing, options.symbols)
    like = replace(census.blank_model(names, channels, options.end), mixed_words=mixed_words)
    encoded = [encode(like, batch, options.missing, Unknown.MISSING) for batch in batches]
    counts = count(encoded, like, options.order)
    if not len(counts.emitted(0).counts):
        problem = "there is nothing to count: no token that is not missing has just one label"
        raise UserError(problem, "Label some, or use train-em --states N.", census.source)
    legal = _grammar(names, counts, notify)
    needs_end = is_segmented or (legal and not legal.end.all())  # or a span could be left open
    if needs_end and not tagger:
        like = replace(like, end=like.start)
    model = smooth.with_transitions(like, counts, added, legal, options.order)
    if added == 0:
        _note_empty_rows(model, counts, notify)
    channels = tuple(
        smooth.with_emissions(model, at, counts, added, bool(legal)) for at in range(len(channels))
    )
    if added is None and any(len(c.symbols) > _ALPHABET and not c.classes for c in channels):
        notify("no token is rare, perhaps through weights or repeats, so unknown ones get no guess")
    used = "auto" if added is None else f"add {added:g}" if added else "none"
    model = replace(model, channels=channels, training={"method": "supervised", "smoothing": used})
    return Counted(read_only(model), counts, sum(map(len, batches)))


def _mixed_pairs(batch: Batch) -> set[str]:
    assert batch.labels is not None
    continues_word = look_up(spans.has_role(batch.labels.names, "IE"), batch.labels.codes)
    return latin_runs.mixed_pairs(*batch.channels[0], continues_word)


def _grammar(states: tuple[str, ...], counts: LabelCounts, notify: Notify) -> spans.Grammar | None:
    """The rules for spans that the labels keep best, if they mostly keep any."""
    if not spans.mark_spans(states) or len(states) > limits.DENSE_STATES:
        return None
    (_, sources, targets), weights = counts.steps

    def broken(grammar: spans.Grammar) -> float:
        allowed = np.column_stack([grammar.steps, grammar.end])[sources, targets]
        return float(counts.start[~grammar.start].sum() + weights[~allowed].sum())

    best = min(spans.grammars(states), key=broken)
    continues = np.append(spans.has_role(states, "IE"), False)[targets]
    marked = weights[~spans.has_role(states, "O")[sources] & ~continues].sum()  # about one a span
    if broken(best) > max(_MISLABELLED * marked, 1):
        notify("the labels look like those of spans but often break their rules, so none are kept")
        return None
    if broken(best):
        notify(
            f"{counted(round(broken(best)), 'step')} in the "
            "labels broke the rules for spans, and went uncounted"
        )
    return best


def _note_empty_rows(model: Model, counts: LabelCounts, notify: Notify) -> None:
    _, states, following = counts.steps.keys
    left = states[(following < len(model.states)) | (model.end is not None)]
    for kind, seen in ("outgoing transitions", left), ("emissions", counts.emitted(0).keys[0]):
        if empty := [model.states[at] for at in np.setdiff1d(np.arange(len(model.states)), seen)]:
            notify(f"no {kind} were counted for {listed(empty)}, so a uniform row stands in")
