"""Learns from rare words which states go with each shape, prefix and suffix.

The classes form a tree: `any`, then a shape such as `lower`, then `lower *g`, `lower *ng` and so
on, and `lower s*` beside those. Each rare word votes for its states in every class that it is in,
and a class with few votes leans on its parent.

The constants were chosen by cross-validation within training files in English and Chinese.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.alphabets import spelling
from hmmcli.arrays import Flags, Floats, Ints, normalised, sums_by
from hmmcli.model.tables import Table
from hmmcli.training.supervised.by_word import every_row, slices, summed, totals_of

_RARE = 10  # words seen at most this often stand in for those never seen
_PARENT_VOTES = 5.0  # how far a class leans on its parent
_INNER_VOTE = 0.5  # of a word without case, for each character anywhere in it
_LEAST_GAIN_OVER_PREFIX = 0.2  # nats; a vaguer last character gives way to the first
_MOST_SUFFIXES = 5000
_ROOT = 0  # the class `any`


class AffixClasses(NamedTuple):
    numbers: dict[str, int]  # by name, in order
    rows: Floats  # P(state | class)


def is_rare(frequencies: Floats) -> Flags:
    return (frequencies > 0) & (frequencies <= _RARE)


def affix_classes(words: Sequence[str], counts: Table) -> AffixClasses:
    """From the counts of word × state."""
    ballots = _Ballots()
    for voter in np.flatnonzero(is_rare(totals_of(counts))).tolist():
        ballots.cast(voter, words[voter])
    tree = _Tree(ballots, counts)
    names = list(ballots.numbers)
    kept = _worth_keeping(names, tree.support, tree.gains())
    numbers = {names[at]: number for number, at in enumerate(kept)}
    return AffixClasses(numbers, tree.probabilities(np.array(kept)))


class _Ballots:
    """The classes met so far, and who votes in which."""

    def __init__(self) -> None:
        self.numbers = {spelling.ANY: _ROOT}
        self.parents = [_ROOT]
        self.voters: list[int] = []
        self.classes: list[int] = []
        self.weights: list[float] = []

    def cast(self, voter: int, word: str) -> None:
        shape = spelling.shape(word)
        folded = spelling.fold(word)
        of_shape = self._child(_ROOT, shape)
        line = [_ROOT, of_shape]
        for length in range(1, min(len(folded), spelling.LONGEST_SUFFIX) + 1):
            line.append(self._child(line[-1], f"{shape} *{folded[-length:]}"))
        prefix = self._child(of_shape, f"{shape} {folded[0]}*")
        self._vote(voter, [*line, prefix], weight=1.0)
        if shape in spelling.UNCASED_WORDS:
            self._vote(voter, self._classes_of_characters(folded), weight=_INNER_VOTE)

    def _classes_of_characters(self, word: str) -> list[int]:
        """A Chinese character means much the same wherever it stands, in a word of any length."""
        classes = []
        for shape in spelling.UNCASED_WORDS:
            of_shape = self._child(_ROOT, shape)
            for character in dict.fromkeys(word):
                classes.append(self._child(of_shape, f"{shape} *{character}"))
                classes.append(self._child(of_shape, f"{shape} {character}*"))
        return classes

    def _child(self, parent: int, name: str) -> int:
        if name not in self.numbers:
            self.numbers[name] = len(self.parents)
            self.parents.append(parent)
        return self.numbers[name]

    def _vote(self, voter: int, classes: list[int], weight: float) -> None:
        self.voters += [voter] * len(classes)
        self.classes += classes
        self.weights += [weight] * len(classes)


class _Tree:
    """The counted votes."""

    def __init__(self, ballots: _Ballots, counts: Table) -> None:
        self._parents = np.array(ballots.parents)
        self._states = counts.shape.outcomes
        self._votes = summed(
            counts.normalised(),  # one vote for a word, however often it occurs
            rows=np.array(ballots.voters, np.intp),
            groups=np.array(ballots.classes, np.intp),
            group_count=len(self._parents),
            weights=np.array(ballots.weights),
        )
        self.support = totals_of(self._votes)
        # One more vote, spread over all the states, leaves none of them at 0 in any class.
        overall = normalised(sums_by(counts.cells.columns, counts.numbers, self._states) + 1)
        self._root = normalised(self._votes.matrix(np.array([_ROOT]))[0] + overall)

    def probabilities(self, classes: Ints) -> Floats:
        """P(state | class), as class × state."""
        if (classes == _ROOT).all():
            return np.tile(self._root, (len(classes), 1))
        return self._leaning(classes, self._of_parents(classes))

    def gains(self) -> Floats:
        """What each class tells beyond its parent: their Kullback-Leibler divergence."""
        gains = []
        for classes in slices(every_row(self._votes), self._states):
            of_parents = self._of_parents(classes)
            own = self._leaning(classes, of_parents)
            gains.append((own * np.log(own / of_parents)).sum(axis=1))
        return np.concatenate(gains)

    def _of_parents(self, classes: Ints) -> Floats:
        distinct, which = np.unique(self._parents[classes], return_inverse=True)
        return self.probabilities(distinct)[which]

    def _leaning(self, classes: Ints, of_parents: Floats) -> Floats:
        rows = self._votes.matrix(classes) + _PARENT_VOTES * of_parents
        rows /= self.support[classes, None] + _PARENT_VOTES
        rows[classes == _ROOT] = self._root
        return rows


def _worth_keeping(names: list[str], support: Floats, gains: Floats) -> list[int]:
    """Every shape and prefix, and the suffixes that tell most, in order of name."""
    kept = []
    suffixes = []
    for at, name in enumerate(names):
        shape, _, affix = name.partition(" ")
        is_last_character = shape in spelling.UNCASED_WORDS and len(affix) == len("*x")
        if not affix.startswith("*"):
            kept.append(at)
        elif not is_last_character:
            suffixes.append(at)
        elif gains[at] >= _LEAST_GAIN_OVER_PREFIX:
            kept.append(at)
    worth = (support**2 * gains).tolist()
    suffixes.sort(key=lambda at: -worth[at])
    return sorted(kept + suffixes[:_MOST_SUFFIXES], key=names.__getitem__)
