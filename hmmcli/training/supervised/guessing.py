"""Learns from rare tokens which states go with which spellings.

The constants were chosen by cross-validation within training files in English and Chinese.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.alphabets import spelling
from hmmcli.arrays import Floats, Ints, normalised
from hmmcli.data.sequences import code

RARE = 10  # tokens seen at most this often stand in for those never seen
_PARENT_VOTES = 5.0  # how far a class leans on the next wider one
_INNER_VOTE = 0.5  # of a word without case, for each character anywhere in it
_LEAST_GAIN_OVER_PREFIX = 0.2  # nats; a vaguer last character gives way to the first
_MOST_SUFFIXES = 5000
_TRUST_IN_VARIANT = 0.7
_GUESS_IN_KNOWN = 0.2  # counts
_GUESS_IN_SPANS = 1.5  # a token takes its place in a span more freely than its part of speech
_SHARE_FROM_RELATED = 0.4
_LEAST_ADDED = 0.025  # times the root of a token's count
_LEAST_IN_CLASS = 0.02  # of its likeliest state


class Guesses(NamedTuple):
    """P(state | class), a row for each class."""

    names: list[str]
    rows: Floats


def guessed_counts(
    symbols: Sequence[str], counts: Floats, sparse: bool, for_spans: bool
) -> tuple[tuple[str, ...], Floats]:
    """The spelling classes, and smoothed counts for the symbols and then the classes.

    With `sparse`, slight guesses are left at 0, which keeps the file small and Viterbi fast.
    """
    totals = counts.sum(axis=1)
    by_affix = _by_affix(symbols, counts, totals)
    index = {name: at for at, name in enumerate(by_affix.names)}
    by_word = _by_word(symbols, counts, by_affix.rows, index)
    result = np.concatenate([counts, by_affix.rows, by_word.rows])
    known, unknown = np.split(result, [len(symbols)])

    own = np.array([spelling.classify(symbol, index) for symbol in symbols])
    related = _related_states(counts, totals, by_affix.rows[index[spelling.ANY]])
    for at in range(0, len(symbols), 4096):
        part = slice(at, at + 4096)
        added = (1 - _SHARE_FROM_RELATED) * by_affix.rows[own[part]]
        added += _SHARE_FROM_RELATED * normalised(counts[part]) @ related
        added *= _GUESS_IN_SPANS if for_spans else _GUESS_IN_KNOWN
        if sparse:
            added *= (added >= _LEAST_ADDED * np.sqrt(totals[part, None])) | (counts[part] > 0)
        known[part] += added
    if sparse:
        unknown *= unknown >= _LEAST_IN_CLASS * unknown.max(axis=1, keepdims=True)
    # By Good and Turing's argument, new tokens are as common as those seen once.
    weights = np.ones(len(unknown))
    weights[len(index) :] = 0.2 * len(index) / max(len(by_word.names), len(index))
    np.add.at(weights, own, _seen_once(totals))
    unknown *= (max(_seen_once(totals).sum(), 1) * normalised(weights))[:, None]
    return (*by_affix.names, *by_word.names), result


def _seen_once(counts: Floats) -> Floats:
    """1 for a count of 1, falling evenly to 0 at 0 and at 2, since weights make fractions."""
    return np.maximum(1 - abs(counts - 1), 0)


def _pooled(groups: Ints, rows: Floats, size: int, sources: Ints | None = None) -> Floats:
    """Adds `rows[sources[i]]`, which are mostly zeros, to group `groups[i]`."""
    sums = np.zeros((size, rows.shape[1]))
    for at in range(0, len(groups), 4096):
        part = slice(at, at + 4096)
        some = rows[part] if sources is None else rows[sources[part]]
        members, states = np.nonzero(some)
        np.add.at(sums, (groups[part][members], states), some[members, states])
    return sums


def _by_affix(symbols: Sequence[str], counts: Floats, totals: Floats) -> Guesses:
    rare = np.flatnonzero((totals > 0) & (totals <= RARE))
    votes = normalised(counts[rare])  # one for each rare token, however often it occurs
    parents: dict[str, str] = {spelling.ANY: spelling.ANY}  # a parent comes before its children
    ballots: list[tuple[int, str]] = []
    inner: list[tuple[int, str]] = []
    for voter, at in enumerate(rare.tolist()):
        kind, folded = spelling.shape(symbols[at]), spelling.fold(symbols[at])
        lengths = range(1, min(len(folded), spelling.LONGEST_SUFFIX) + 1)
        line = [spelling.ANY, kind, *[f"{kind} *{folded[-length:]}" for length in lengths]]
        parents.update(zip([*line[1:], f"{kind} {folded[0]}*"], [*line[:-1], kind], strict=True))
        ballots += [(voter, name) for name in (*line, f"{kind} {folded[0]}*")]
        if kind in spelling.UNCASED_WORDS:
            for other in spelling.UNCASED_WORDS:
                affixes = [
                    f"{other} {a}"
                    for char in dict.fromkeys(folded)
                    for a in (f"*{char}", f"{char}*")
                ]
                parents.update({other: spelling.ANY} | dict.fromkeys(affixes, other))
                inner += [(voter, name) for name in affixes]
    names, index = list(parents), {name: at for at, name in enumerate(parents)}

    def tallied(cast: list[tuple[int, str]]) -> Floats:
        groups = np.array([index[name] for _, name in cast], np.intp)
        return _pooled(groups, votes, len(names), np.array([voter for voter, _ in cast], np.intp))

    rows = tallied(ballots)
    if inner:
        rows += _INNER_VOTE * tallied(inner)
    support, gains = rows.sum(axis=1), np.zeros(len(names))
    rows[0] = normalised(rows[0] + normalised(counts.sum(axis=0) + 1))
    for at, name in enumerate(names[1:], 1):
        parent = rows[index[parents[name]]]
        rows[at] = (rows[at] + _PARENT_VOTES * parent) / (support[at] + _PARENT_VOTES)
        gains[at] = rows[at] @ np.log(rows[at] / parent)
    kept = _worth_keeping(names, support, gains)
    return Guesses([names[at] for at in kept], rows[kept])


def _worth_keeping(names: list[str], support: Floats, gains: Floats) -> list[int]:
    """Every shape and prefix, and the suffixes that tell most."""
    kept, suffixes = [], []
    for at, name in enumerate(names):
        kind, _, affix = name.partition(" ")
        if not affix.startswith("*"):
            kept.append(at)
        elif kind in spelling.UNCASED_WORDS and len(affix) == 2:
            kept += [at] * int(gains[at] >= _LEAST_GAIN_OVER_PREFIX)
        else:
            suffixes.append(at)
    suffixes.sort(key=lambda at: -(support[at] ** 2) * gains[at])
    return sorted(kept + suffixes[:_MOST_SUFFIXES], key=names.__getitem__)


def _by_word(
    symbols: Sequence[str], counts: Floats, by_affix: Floats, index: dict[str, int]
) -> Guesses:
    """A class for the unseen variants of each known token: in another case or width, or digits."""
    words, known = code([[spelling.fold(symbol) for symbol in symbols]]), set(symbols)
    kept = [
        at
        for at, word in enumerate(words.names)
        if word.isascii() or word.upper() != word or "0" in word
    ]
    pooled, names = (
        _pooled(words.codes, counts, len(words.names))[kept],
        [words.names[at] for at in kept],
    )
    variants = [word.capitalize() if word in known else word for word in names]
    rows = by_affix[[spelling.classify(variant, index) for variant in variants]]
    totals = pooled.sum(axis=1)
    is_pattern = np.array([word.upper() == word for word in names], bool)
    trust = np.where(is_pattern, totals / (totals + 2), _TRUST_IN_VARIANT * (totals > 0))
    rows *= 1 - trust[:, None]
    pooled *= (trust / np.maximum(totals, 1))[:, None]
    rows += pooled
    return Guesses([f"like {word}" for word in names], rows)


def _related_states(counts: Floats, totals: Floats, background: Floats) -> Floats:
    """Given one state of a token, which other state it turns out to have just once."""
    mixed = np.count_nonzero(counts, axis=1) > 1
    pairs = (counts[mixed] / np.maximum(totals[mixed, None] - 1, 1)).T @ _seen_once(counts[mixed])
    np.fill_diagonal(pairs, 0)
    return normalised(pairs + background)
