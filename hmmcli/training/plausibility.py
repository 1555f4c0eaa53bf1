"""Training asks before it learns from what cannot be tokens, whatever file or program gave them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from shlex import quote
from typing import NamedTuple

import numpy as np

from hmmcli.alphabets.unknown_tokens import misreading_of_lone_tokens
from hmmcli.arrays import Ints, tally
from hmmcli.caching import cached_property
from hmmcli.data.encoding import missing_tokens
from hmmcli.data.python import SOURCE
from hmmcli.data.sequences import INLINE, Batch, Coded
from hmmcli.errors import UserError, listed, quoted
from hmmcli.training.em.shards import Shards

_IF_MEANT = "If the data is meant as it is, add --as-is."
_NEARLY_ALL = 0.8
_RECURRING = 2  # tokens recur if there are so many for each distinct one
# A few short sentences may well start or end with words of their own, so words need more proof.
_FEWEST_NUMBERED_IDS = 3
_FEWEST_NAMED_IDS = 5
_FEWEST_LABELLED_IDS = 20
_FEWEST_MEASUREMENTS = 4
_RATINGS = frozenset(half_stars / 2 for half_stars in range(21))
_DIGIT = re.compile(r"\d")
_DECIMAL = re.compile(r"[-+]?(\d*[.,]\d+([eE][-+]?\d+)?|\d+[eE][-+]\d+)")
_TABLES = ("csv", "jsonl")
_CHARACTERS = ("chars", "segmented", "fasta")


class _Tally(NamedTuple):
    """How often each of a batch's distinct tokens stands in some places."""

    names: Sequence[str]
    codes: Ints  # of those that do
    times: Ints

    @classmethod
    def of(cls, tokens: Coded, positions: Ints | slice) -> "_Tally":
        times = tally(tokens.codes[positions], len(tokens.names))
        codes = np.flatnonzero(times > 0)
        return cls(tokens.names, codes, times[codes])


@dataclass
class _ChannelCounts:
    """How often each token stands anywhere, first in a sequence, and last.

    Counting by name takes long on a wide alphabet, so it waits until a check asks.
    """

    tallies: list[dict[str, _Tally]]  # for each batch, by place
    absent: Collection[str]

    @cached_property
    def anywhere(self) -> Counter[str]:
        return self.by_name("anywhere")

    def by_name(self, place: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for by_place in self.tallies:
            names, codes, times = by_place[place]
            pairs = zip(codes.tolist(), times.tolist(), strict=True)
            counts.update({names[code]: count for code, count in pairs})
        for name in self.absent:
            counts.pop(name, None)
        return counts


@dataclass
class _Outline:
    """All that the check needs of some sequences, which is little enough to leave a cluster."""

    source: str
    format: str
    is_format_assumed: bool
    is_long_table: bool
    has_labels: bool
    sequences: int
    lone_tokens: int  # sequences of one token
    length: int
    channels: dict[str, _ChannelCounts]


def check_plausible(
    files: Shards[list[Batch]],
    *,
    missing: Collection[str],
    declared: Iterable[str],
    learns_symbols: bool = True,
) -> None:
    """Judges each file, and all together. Tokens that are `declared` as symbols are meant."""
    outlines = partial(_outlines, absent=missing_tokens(missing))
    parts = [outline for some in files.collect(outlines) for outline in some]
    by_source: dict[str, list[_Outline]] = {}
    for part in parts:
        by_source.setdefault(part.source, []).append(part)
    groups = [parts]
    if len(by_source) > 1:
        # One sequence shows too little to judge its file apart from the others.
        groups += [own for own in by_source.values() if sum(part.sequences for part in own) > 1]
    symbols = cache(lambda: set(declared))  # they may be many, and most data needs none of them
    for outline in map(_pooled, groups):
        if learns_symbols:
            _refuse_ids(outline, symbols())
            _refuse_measurements(outline, symbols())
        if _has_lone_tokens(outline):
            _refuse_lone_tokens(outline, symbols())


def _outlines(batches: list[Batch], absent: Collection[str]) -> list[_Outline]:
    return [_outline(batch, absent) for batch in batches]


def _outline(batch: Batch, absent: Collection[str]) -> _Outline:
    places: dict[str, Ints | slice] = {
        "anywhere": slice(None),
        "first": batch.offsets[:-1],
        "last": batch.offsets[1:] - 1,
    }
    names = batch.channel_names if len(batch.channels) > 1 else ("",)
    channels = {}
    for name, tokens in zip(names, batch.channels, strict=True):
        by_place = {place: _Tally.of(tokens, positions) for place, positions in places.items()}
        channels[name] = _ChannelCounts([by_place], absent)
    return _Outline(
        source=batch.source,
        format=batch.format,
        is_format_assumed=batch.is_format_assumed,
        is_long_table=batch.format in _TABLES and "token_column" in batch.columns,
        has_labels=batch.labels is not None,
        sequences=len(batch),
        lone_tokens=int((batch.lengths == 1).sum()),
        length=int(batch.offsets[-1]),
        channels=channels,
    )


def _pooled(parts: Sequence[_Outline]) -> _Outline:
    """A message about them all speaks of the first."""
    first = parts[0]
    if len(parts) == 1:
        return first
    channels = {name: _ChannelCounts([], own.absent) for name, own in first.channels.items()}
    for part in parts:
        for name in channels.keys() & part.channels.keys():
            channels[name].tallies += part.channels[name].tallies
    return replace(
        first,
        sequences=sum(part.sequences for part in parts),
        lone_tokens=sum(part.lone_tokens for part in parts),
        length=sum(part.length for part in parts),
        channels=channels,
    )


def _refuse_lone_tokens(outline: _Outline, declared: Collection[str]) -> None:
    tokens = next(iter(outline.channels.values())).anywhere
    if not tokens:
        return  # training says that all are missing
    is_one_word = outline.sequences == 1 and outline.has_labels
    were_typed = outline.source == INLINE and all(token in declared for token in tokens)
    if is_one_word or were_typed:
        return
    share = "every" if outline.lone_tokens == outline.sequences else "nearly every"
    problem = f"{share} sequence has one token ({_examples(tokens)}), so there are no transitions"
    raise UserError(problem, f"{_lone_token_remedy(outline, tokens)} {_IF_MEANT}", outline.source)


def _has_lone_tokens(outline: _Outline) -> bool:
    if outline.is_format_assumed and outline.length <= 2 * outline.sequences:
        # Unspaced text has a stray space here and there, and a list of tokens may have a title.
        return outline.lone_tokens >= _NEARLY_ALL * outline.sequences
    return outline.lone_tokens == outline.sequences


def _lone_token_remedy(outline: _Outline, tokens: Counter[str]) -> str:
    if outline.source == SOURCE:
        return "Give each sequence as a list of all its tokens, or as a string of characters."
    if outline.is_long_table:
        return (
            "The rows of one sequence must share an id. If a cell holds a whole sequence, "
            "save that column alone as text, with a sequence on each line."
        )
    if outline.format == "tokens":
        return f"{misreading_of_lone_tokens(tokens).remedy}."
    if outline.format == "chars":
        return "Use --input-format columns if each line is one token."
    if outline.format == "columns":
        return "Put each token on a line of its own, with blank lines only between sequences."
    if outline.format == "csv":
        return "Give each token a cell of its own; for a row an event, add --token-column."
    return "Put all of a sequence's tokens together, on one line or in one record."


def _refuse_ids(outline: _Outline, declared: Collection[str]) -> None:
    if outline.format in _CHARACTERS:
        return
    for counts in outline.channels.values():
        ends = {place: counts.by_name(place) for place in ("first", "last")}
        ids = {
            place: tokens
            for place, tokens in ends.items()
            if _are_unique(tokens, counts.anywhere, outline, declared)
        }
        rest = counts.anywhere - sum(ids.values(), Counter()) if ids else None
        if not rest or not _recur(rest):
            continue
        place = next(iter(ids))
        problem = (
            f"the sequences' {place} tokens are all different, like ids "
            f"({_examples(ids[place])}), while the other tokens recur"
        )
        raise UserError(problem, f"{_id_remedy(outline, place)} {_IF_MEANT}", outline.source)


def _are_unique(
    ends: Counter[str], anywhere: Counter[str], outline: _Outline, declared: Collection[str]
) -> bool:
    """Whether enough sequences each have an end of their own, which occurs nowhere else."""
    if len(ends) < outline.sequences:
        return False
    # A few row numbers may be symbols as well.
    own = [token for token in ends if anywhere[token] == 1 and token not in declared]
    if len(own) < _NEARLY_ALL * len(ends):
        return False
    if sum(1 for token in own if _DIGIT.search(token)) >= _FEWEST_NUMBERED_IDS:
        return True
    return len(own) >= (_FEWEST_LABELLED_IDS if outline.has_labels else _FEWEST_NAMED_IDS)


def _id_remedy(outline: _Outline, place: str) -> str:
    if outline.format == "csv" and not outline.is_long_table:
        return "Leave that column out of the sequence's columns."
    if outline.format == "tokens" and outline.source != SOURCE:
        return (
            f"Remove each line's {place} token. Or if tabs, commas or semicolons separate "
            "the columns, use --input-format csv."
        )
    return f"Remove each sequence's {place} token."


def _refuse_measurements(outline: _Outline, declared: Collection[str]) -> None:
    for name, counts in outline.channels.items():
        tokens = counts.anywhere
        decimals = Counter(
            {
                token: tokens[token]
                for token in filter(_DECIMAL.fullmatch, tokens)
                if token not in declared
            }
        )
        are_many = len(decimals) >= _FEWEST_MEASUREMENTS and decimals.total() > tokens.total() / 2
        if not are_many or _recur(decimals) or _are_ratings(decimals):
            continue
        within = f" of {quoted(name)}" if name else ""
        problem = (
            f"the tokens{within} are decimal numbers that seldom recur "
            f"({_examples(decimals)}), so they are measurements and not symbols"
        )
        option = quote(f"{name}=4") if name else "4"
        remedy = f"Add --bins {option}, or another number of ranges to group them in."
        if outline.format == "tokens" and outline.source != SOURCE and _has_lone_tokens(outline):
            remedy += " For one number a line, add --input-format columns too."
        raise UserError(problem, f"{remedy} {_IF_MEANT}", outline.source)


def _are_ratings(decimals: Iterable[str]) -> bool:
    return all(float(text.replace(",", ".")) in _RATINGS for text in decimals)


def _recur(tokens: Counter[str]) -> bool:
    return tokens.total() >= _RECURRING * len(tokens)


def _examples(tokens: Iterable[str]) -> str:
    return listed(tokens, most=3)
