"""Guesses the counts that more data would have brought: for unseen words, and for known words in
states that they were not seen in.

An unseen word falls into a spelling class: that of a known word's variants if it can, and otherwise
that of an affix. The constants were chosen by cross-validation within training files in English and
Chinese.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from hmmcli.alphabets import spelling
from hmmcli.arrays import Floats, Ints, normalised, sums_by
from hmmcli.data.sequences import code
from hmmcli.model.tables import Entries, Table
from hmmcli.training.supervised.affixes import AffixClasses, affix_classes
from hmmcli.training.supervised.by_word import by_word, every_row, slices, summed, totals_of

_TRUST_IN_VARIANT = 0.7  # that `The` has the states of `the`, rather than those of its affix
_DOUBT_IN_PATTERN = 2  # counts against a pattern without letters, such as `00.0`
_VARIANTS_SHARE = 0.2  # of unseen words, against 1 for each affix class
_GUESS_IN_KNOWN = 0.2  # counts
_GUESS_IN_SPANS = 1.5  # a token takes its place in a span more freely than its part of speech
_SHARE_FROM_RELATED = 0.4  # of a known word's guess; the rest is from its affix
_LEAST_ADDED = 0.025  # times the root of a word's count
_LEAST_IN_CLASS = 0.02  # of its likeliest state


class Guesser:
    """With `is_sparse`, slight guesses are left at 0: the file stays small, and Viterbi fast."""

    def __init__(
        self,
        words: Sequence[str],
        states: int,
        emitted: Entries,
        *,
        is_sparse: bool,
        for_spans: bool,
    ) -> None:
        self._states = states
        self._is_sparse = is_sparse
        self._guess_in_known = _GUESS_IN_SPANS if for_spans else _GUESS_IN_KNOWN
        self._counts = by_word(emitted, len(words), states)
        self._frequencies = totals_of(self._counts)
        self._affixes = affixes = affix_classes(words, self._counts)
        self._affix_of_word = np.array([spelling.classify(word, affixes.numbers) for word in words])
        self._variants = _Variants(words, self._counts, affixes)
        self._related = _related_states(self._counts, affixes.rows[affixes.numbers[spelling.ANY]])
        self.classes = (*affixes.numbers, *self._variants.names)

    def counts(self) -> Iterator[tuple[Ints, Floats]]:
        """Some outcomes at a time, and their counts as outcome × state: words, then classes."""
        for words in slices(every_row(self._counts), self._states):
            yield words, self._of_known(words)
        expected = self._expected_in_classes()
        for classes in slices(np.arange(len(self.classes)), self._states):
            yield len(self._frequencies) + classes, self._of(classes) * expected[classes, None]

    def _of_known(self, words: Ints) -> Floats:
        """What was seen, and a little for the states that the affix or the seen states suggest."""
        seen = self._counts.matrix(words)
        guess = (1 - _SHARE_FROM_RELATED) * self._affixes.rows[self._affix_of_word[words]]
        guess += _SHARE_FROM_RELATED * normalised(seen) @ self._related
        guess *= self._guess_in_known
        if self._is_sparse:
            is_slight = guess < _LEAST_ADDED * np.sqrt(self._frequencies[words, None])
            guess[is_slight & (seen == 0)] = 0
        return seen + guess

    def _of(self, classes: Ints) -> Floats:
        """P(state | class), for some classes in order."""
        affix_count = len(self._affixes.rows)
        of_affixes = self._affixes.rows[classes[classes < affix_count]]
        of_variants = self._variants.probabilities(classes[classes >= affix_count] - affix_count)
        rows = np.concatenate([of_affixes, of_variants])
        if self._is_sparse:
            rows[rows < _LEAST_IN_CLASS * rows.max(axis=1, keepdims=True)] = 0
        return rows

    def _expected_in_classes(self) -> Floats:
        """By Good and Turing's argument, new words are as common as those seen once."""
        affix_count = len(self._affixes.rows)
        variant_count = len(self._variants.names)
        seen_once = _seen_once(self._frequencies)
        in_affixes = 1 + sums_by(self._affix_of_word, seen_once, affix_count)
        in_variant = _VARIANTS_SHARE * affix_count / max(variant_count, affix_count)
        shares = normalised(np.append(in_affixes, np.full(variant_count, in_variant)))
        return max(seen_once.sum(), 1) * shares


class _Variants:
    """A class for the unseen variants of each known word: in another case or width, or digits."""

    def __init__(self, words: Sequence[str], counts: Table, affixes: AffixClasses) -> None:
        forms, form_of_word = code([[spelling.fold(word) for word in words]])
        self._counts = summed(counts, every_row(counts), form_of_word, len(forms))
        self._forms = np.flatnonzero([_can_vary(form) for form in forms])
        kept = [forms[at] for at in self._forms.tolist()]
        self.names = [f"like {form}" for form in kept]

        known = set(words)
        likeliest = [form.capitalize() if form in known else form for form in kept]
        self._affix_rows = affixes.rows
        self._affix_of_form = np.array(
            [spelling.classify(variant, affixes.numbers) for variant in likeliest], np.intp
        )

        self._totals = totals = totals_of(self._counts)[self._forms]
        is_pattern = np.array([form.upper() == form for form in kept], bool)
        trust_in_word = np.where(totals > 0, _TRUST_IN_VARIANT, 0)
        self._trust = np.where(is_pattern, totals / (totals + _DOUBT_IN_PATTERN), trust_in_word)

    def probabilities(self, classes: Ints) -> Floats:
        """P(state | class): the known forms' states, mixed with those of a variant's affix."""
        trust = self._trust[classes, None]
        totals = self._totals[classes, None]
        by_affix = self._affix_rows[self._affix_of_form[classes]]
        seen = self._counts.matrix(self._forms[classes])
        return by_affix * (1 - trust) + seen * (trust / np.maximum(totals, 1))


def _can_vary(form: str) -> bool:
    """Whether it has a full-width form, letter case or digits."""
    return form.isascii() or form.upper() != form or "0" in form


def _seen_once(counts: Floats) -> Floats:
    """1 for a count of 1, falling evenly to 0 at 0 and at 2, since weights make fractions."""
    return np.maximum(1 - abs(counts - 1), 0)


def _related_states(counts: Table, background: Floats) -> Floats:
    """Given one state of a word, which other state it turns out to have just once."""
    states = counts.shape.outcomes
    state_counts = np.bincount(counts.entries().states)  # of each word, since the rows are words
    pairs = np.zeros((states, states))
    for words in slices(np.flatnonzero(state_counts > 1), states):
        seen = counts.matrix(words)
        other_tokens = np.maximum(seen.sum(axis=1, keepdims=True) - 1, 1)
        pairs += (seen / other_tokens).T @ _seen_once(seen)
    np.fill_diagonal(pairs, 0)
    return normalised(pairs + background)
