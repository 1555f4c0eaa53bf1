"""Learns from labelled sequences, by counting."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import latin_runs, spans
from hmmcli.arrays import Floats, look_up, sums_by
from hmmcli.data.encoding import Unknown, encode, missing_tokens, states_named
from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import UNLABELLED, Batch
from hmmcli.errors import Notify, UserError, check_list, check_range, listed, quoted, warn
from hmmcli.inference.columns import whole
from hmmcli.model import Model
from hmmcli.model.parameters import Parameters
from hmmcli.training.bin_options import BinRequests, BinsKeyword, keyword_bins
from hmmcli.training.binning import in_bins
from hmmcli.training.em.shards import Shards
from hmmcli.training.overview import symbol_extremes, too_little_data
from hmmcli.training.plausibility import check_plausible
from hmmcli.training.supervised.counting import LabelCounts, Tally, count
from hmmcli.training.supervised.emissions import counted_channel
from hmmcli.training.supervised.grammar import grammar_of
from hmmcli.training.supervised.transitions import state_tables
from hmmcli.training.vocabulary import Vocabulary, in_natural_order

_ALPHABET = 50  # more symbols than this are likely to be words
_MOST_ADDED = 1e100  # so that a row's total cannot overflow
_LABEL_SOME = "Label some, or use train-em --states N."


@dataclass(frozen=True)
class Counting:
    """The options of `train-supervised`."""

    smoothing: str | float = "auto"
    end: bool = False
    context: int | None = None
    order: int = 1
    symbols: Collection[str] = ()
    bins: BinRequests | None = None
    missing: Collection[str] = ()
    as_is: bool = False

    def __post_init__(self) -> None:
        check_range("order", self.order, 1, 2)
        check_range("context", self.context or 0, 0, limits.CONTEXT)
        _ = self.added  # refuses a bad --smoothing before any data is read

    @property
    def added(self) -> float | None:
        """What to add to every count, or None to smooth by how sparse the data is."""
        if self.smoothing == "auto":
            return None
        if self.smoothing == "none":
            return 0.0
        try:
            if 0 <= float(self.smoothing) < _MOST_ADDED:
                return float(self.smoothing)
        except (TypeError, ValueError):
            pass
        remedy = "Use auto, none, or a count of 0 or more."
        raise UserError(f"--smoothing cannot be {quoted(str(self.smoothing))}", remedy)

    @property
    def smoothing_name(self) -> str:
        if self.added is None:
            return "auto"
        return f"add {self.added:g}" if self.added else "none"


@dataclass(frozen=True, eq=False)
class Counted:
    """A model, and what it was counted from."""

    model: Model
    counts: LabelCounts
    sequences: int

    def states(self) -> list[dict[str, Any]]:
        size = len(self.model.states)
        steps = self.counts.steps
        endings = steps.select(steps.columns == size)
        emitted = self.counts.emitted(0)
        distinct = Tally.of([emitted.states, emitted.columns], emitted.numbers).entries()
        columns = {
            "tokens": self.counts.tokens,
            "symbols": np.bincount(distinct.states, minlength=size),
            "starts": self.counts.start,
            "ends": sums_by(endings.states, endings.numbers, size),
        }
        return [
            {"state": state} | {key: whole(values[at]) for key, values in columns.items()}
            for at, state in enumerate(self.model.states)
        ]

    def summary(self) -> dict[str, Any]:
        model = self.model
        ((_, rows), counts) = self.counts.seen
        observed = np.any([each[0, rows] >= 0 for each in self.counts.outcomes], axis=0)
        return {
            "sequences": self.sequences,
            "tokens": whole(counts[observed].sum()),
            "missing": whole(counts[~observed].sum()),
            "states": len(model.states),
            "symbols": sum(len(channel.symbols) for channel in model.channels),
            "spelling_classes": sum(len(channel.classes) for channel in model.channels),
            "smoothing": model.training["smoothing"],
            **symbol_extremes(model, self._frequencies()),
        }

    def notes(self) -> list[str]:
        """What the model's owner should know of it."""
        return too_little_data(Parameters(self.model).free_count(), self.summary()["tokens"])

    def _frequencies(self) -> list[Floats]:
        frequencies = []
        for number, channel in enumerate(self.model.channels):
            emitted = self.counts.emitted(number)
            frequencies.append(sums_by(emitted.columns, emitted.numbers, channel.outcomes))
        return frequencies


def train_supervised(
    data: Data,
    labels: Data | None = None,
    *,
    smoothing: str | float = "auto",
    end: bool = False,
    context: int | None = None,
    order: int = 1,
    symbols: Iterable[str] = (),
    bins: BinsKeyword = None,
    missing: Iterable[str] = (),
    weights: Sequence[float] | None = None,
    as_is: bool = False,
) -> Model:
    """A model counted from labelled sequences.

    Parameters
    ----------
    data : sequences
        What `read` returns, or a list of sequences: lists of tokens, or strings of characters.
    labels : sequences, optional
        The state of each token, shaped like `data`. Data from `read` may bring its own.
    smoothing : "auto", "none" or float
        "auto" smooths by how sparse the data is. A number is added to every count.
    end : bool
        Also learn how likely a sequence is to end in each state.
    context : int, optional
        How many earlier symbols an emission depends on.
    order : {1, 2}
        How many earlier states a transition depends on.
    symbols : list of str
        Symbols for the model, which the data need not hold.
    bins : int, list of float or dict, optional
        Makes symbols of numbers: so many bins of equal counts, or these edges; or a map from
        channel to either. The model keeps the edges, and so takes raw numbers.
    missing : list of str
        Tokens that stand for a missing observation.
    weights : list of float, optional
        How many times each sequence counts.
    as_is : bool
        Learn even from ids, measurements or sequences of one token, which are otherwise refused.

    Returns
    -------
    Model
        Its states are the labels.

    Examples
    --------
    >>> words = [["dogs", "bark"], ["cats", "sleep"]]
    >>> tagger = hmmcli.train_supervised(words, [["N", "V"], ["N", "V"]])
    >>> hmmcli.decode(tagger, [["cats", "bark"]]).paths
    [['N', 'V']]
    """
    batch = as_batch(data, None, labels, weights, is_for_bins=bins is not None)
    if batch.labels is None:
        raise UserError(
            "there are no labels", "Give them, or read the file with needs_labels=True."
        )
    check_list("symbols", symbols)
    options = Counting(
        smoothing=smoothing,
        end=end,
        context=context,
        order=order,
        symbols=tuple(symbols),
        bins=keyword_bins(bins),
        missing=missing_tokens(missing),
        as_is=as_is,
    )
    return check_and_count([batch], options, warn).model


def check_and_count(batches: list[Batch], options: Counting, notify: Notify) -> Counted:
    files = in_bins(
        Shards([batches]),
        options.bins,
        missing=options.missing,
        declared=options.symbols,
        notify=notify,
    )
    if not options.as_is:
        check_plausible(files, missing=options.missing, declared=set(options.symbols))
    (batches,) = files.collect(list)
    return learn_by_counting(batches, options, notify)


def learn_by_counting(
    batches: Sequence[Batch],
    options: Counting,
    notify: Notify,
    everything: Vocabulary | None = None,
) -> Counted:
    """`everything` describes a larger corpus that the model is for, whose `A|B` are two states."""
    states = _with_implied(everything.states, batches) if everything else ()
    found = _learnt(batches, options, notify, states=states)
    closed = [channel.name for channel in found.model.channels if not channel.classes]
    if not closed:
        return found
    # A channel that cannot guess needs the symbols of the unlabelled tokens too.
    seen = (everything or Vocabulary.of(batches)).tokens
    labelled = Vocabulary.of(batches, only_counted=True).tokens
    alphabets = {name: seen[name] for name in closed if seen[name].keys() - labelled[name].keys()}
    if not alphabets:
        return found
    return _learnt(batches, options, _say_nothing, states=states, alphabets=alphabets)


def add_by_counting(
    tagger: Model,
    batches: Sequence[Batch],
    everything: Vocabulary,
    missing: Collection[str],
    frozen: Collection[str],
    notify: Notify,
) -> Model:
    """The tagger with what these labels teach, new words and new states included."""
    from hmmcli.training.supervised.pooling import pooled  # which plain counting need not load

    named = states_named(tagger)
    if named.keys().isdisjoint(everything.states):
        problem = f"none of the labels ({listed(sorted(everything.states), 4)}) is a state"
        remedy = f"The states are {listed(tagger.states)}. Choose the labels with --state-column."
        raise UserError(problem, remedy, everything.source)
    lacking = _with_implied(everything.states | set(tagger.states), batches) - named.keys()
    if lacking:
        notify(f"the labels add the states {listed(in_natural_order(lacking))}")
    options = Counting(
        end=tagger.has_end, context=tagger.context, order=tagger.order, missing=missing
    )
    states = (*tagger.states, *in_natural_order(lacking))
    new = _learnt(batches, options, notify, states=states, tagger=tagger)
    held = replace(tagger, fixed=(*tagger.fixed, *((part,) for part in frozen)))
    return replace(pooled(held, new.model, new.counts.tokens), fixed=tagger.fixed)


def _say_nothing(message: str) -> None:
    pass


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
    *,
    states: Collection[str],
    alphabets: dict[str, Counter[str]] | None = None,
    tagger: Model | None = None,
) -> Counted:
    """`states` and `alphabets`, where given, stand in for those of the labelled tokens.

    With a `tagger` to add to, the states keep their order and the text is read as by it.
    """
    is_segmented = any(batch.format == "segmented" for batch in batches)
    is_default_segmenter = is_segmented and options.added is None
    context = options.context
    if context is None:
        context = 1 if is_default_segmenter else 0
    folds_latin = tagger.mixed_words is not None if tagger else is_default_segmenter and context > 0
    mixed_words = None
    if folds_latin:
        mixed_words = tuple(sorted({pair for batch in batches for pair in _mixed_pairs(batch)}))
        batches = [_with_latin_folded(batch) for batch in batches]

    vocabulary = Vocabulary.of(batches, only_counted=True)
    vocabulary.tokens |= alphabets or {}
    if tagger:
        names = tuple(states)
    elif is_segmented:
        names = spans.WORD_STATES
    else:
        names = _in_order(states or vocabulary.labels, vocabulary.source)
    if options.order > 1:
        limits.check_second_order(len(names), vocabulary.source)
    like = vocabulary.empty_model(
        names,
        context=context,
        has_end=options.end,
        missing=options.missing,
        declared=options.symbols,
    )
    like = replace(like, mixed_words=mixed_words)

    encoded = [encode(like, batch, options.missing, Unknown.MISSING) for batch in batches]
    counts = count(encoded, names, options.order)
    if not len(counts.emitted(0).numbers):
        problem = "there is nothing to count: no token that is not missing has just one label"
        raise UserError(problem, _LABEL_SOME, vocabulary.source)

    grammar = grammar_of(names, counts, notify)
    could_leave_span_open = is_segmented or (grammar is not None and not grammar.end.all())
    has_end = options.end or (could_leave_span_open and not tagger)
    model = _estimated(like, counts, options, grammar, has_end=has_end)
    _note_gaps(model, counts, options, notify)
    return Counted(model, counts, sequences=sum(map(len, batches)))


def _in_order(labels: Collection[str], source: str) -> tuple[str, ...]:
    if not labels:
        raise UserError("no token has a label", _LABEL_SOME, source)
    return spans.WORD_STATES if set(labels) == set(spans.WORD_STATES) else in_natural_order(labels)


def _mixed_pairs(batch: Batch) -> set[str]:
    assert batch.labels is not None
    continues_word = look_up(spans.has_role(batch.labels.names, "IE"), batch.labels.codes)
    return latin_runs.mixed_pairs(*batch.channels[0], continues_word)


def _with_latin_folded(batch: Batch) -> Batch:
    return replace(batch, channels=[batch.channels[0].renamed(latin_runs.fold)])


def _estimated(
    like: Model,
    counts: LabelCounts,
    options: Counting,
    grammar: spans.Grammar | None,
    *,
    has_end: bool,
) -> Model:
    channels = tuple(
        counted_channel(like, number, counts, options.added, has_grammar=grammar is not None)
        for number in range(len(like.channels))
    )
    return replace(
        like,
        state_tables=state_tables(counts, options.added, grammar, has_end=has_end),
        channels=channels,
        training={"method": "supervised", "smoothing": options.smoothing_name},
    )


def _note_gaps(model: Model, counts: LabelCounts, options: Counting, notify: Notify) -> None:
    """Says where the data gave too little for the smoothing that was asked for."""
    if options.added == 0:
        _note_empty_rows(model, counts, notify)
    cannot_guess_words = any(
        len(channel.symbols) > _ALPHABET and not channel.classes and not channel.bins
        for channel in model.channels
    )
    if options.added is None and cannot_guess_words:
        notify("no token is rare, perhaps through weights or repeats, so unknown ones get no guess")


def _note_empty_rows(model: Model, counts: LabelCounts, notify: Notify) -> None:
    size = len(model.states)
    steps = counts.steps
    if not model.has_end:
        steps = steps.select(steps.columns < size)
    for kind, entries in ("outgoing transitions", steps), ("emissions", counts.emitted(0)):
        empty = [model.states[at] for at in np.setdiff1d(np.arange(size), entries.states)]
        if empty:
            notify(f"no {kind} were counted for {listed(empty)}, so a uniform row stands in")
