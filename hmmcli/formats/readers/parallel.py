"""`--channel`: files that each hold one channel of the same sequences."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Ints, index_type, offsets_of, ranges
from hmmcli.data.regrouping import joined_covariates
from hmmcli.data.sequences import MISSING, Batch, Coded, Origins, concatenated
from hmmcli.errors import UserError, counted, quoted
from hmmcli.formats.readers.options import InputFormat, ReadOptions

_SAME_SEQUENCES = "Give every channel's file the same sequences."


class _ChannelFile(NamedTuple):
    """All of a file's sequences, with a wide table's rows that have no observations among them."""

    batches: list[Batch]
    ids: list[str] | None
    lengths: Ints
    lines: Ints  # on which each starts; 0 for an empty one

    @property
    def name(self) -> str:
        return self.batches[0].source

    def where(self, sequence: int) -> str:
        line = self.lines[sequence]
        return f"{self.name}:{line}" if line else self.name


class _MatchedFile(NamedTuple):
    """A file, with its sequences put in the first file's order."""

    file: _ChannelFile
    order: Ints  # for each of the first file's sequences, its number in this one
    lengths: Ints
    lines: Ints


def channel_options(options: ReadOptions, channel: int) -> ReadOptions:
    """Labels and covariates come from the first file, so the others need have none."""
    options = replace(options, channel_names=())
    if channel > 0:
        options = replace(options, covariates=())
    if channel == 0 or not options.reads_labels:
        return options
    if options.plain_format == InputFormat.TAGGED:
        options = replace(options, plain_format=InputFormat.TOKENS)
    return replace(options, partly_labelled=True, state_column=None)


def merge_channels(names: Sequence[str], batches_by_file: list[list[Batch]]) -> Batch:
    """One batch with a channel for each file. All else comes from the first file."""
    files = [_channel_file(batches) for batches in batches_by_file]
    first = files[0]
    matches = [_match(file, first) for file in files]
    lengths = np.max([match.lengths for match in matches], axis=0)
    for match in matches:
        _check_lengths(match, lengths, matches)
    has_tokens = lengths > 0
    if not has_tokens.any():
        raise UserError("there are no sequences here", "Check what made the file.", first.name)

    offsets = offsets_of(lengths[has_tokens])
    lines_in_any_file = np.max([match.lines for match in matches], axis=0)
    lines = np.where(first.lines > 0, first.lines, lines_in_any_file)
    merged = replace(
        first.batches[0],
        channels=[_padded_tokens(match, lengths) for match in matches],
        channel_names=tuple(names),
        covariates=_covariates(first, lengths),
        has_decimal_comma=all(file.batches[0].has_decimal_comma for file in files),
        offsets=offsets,
        origins=Origins(starts=offsets[:-1], lines=lines[has_tokens]),
        names=None if first.ids is None else list(compress(first.ids, has_tokens)),
        notes=[note for batch in chain.from_iterable(batches_by_file) for note in batch.notes],
    )
    if merged.sheet is not None:
        merged.sheet = merged.sheet._replace(ids=first.ids, lengths=lengths.tolist())
    if len(first.batches) > 1:  # these describe only the first batch
        merged.echo = None
        merged.spaces = None
    elif merged.sheet is None:
        merged.origins = first.batches[0].origins  # which knows the line of every token
    _join_annotations(merged, first.batches, has_tokens)
    return merged


def _covariates(first: _ChannelFile, lengths: Ints) -> dict[str, Coded]:
    is_short = first.lengths < lengths
    if first.batches[0].covariates and is_short.any():
        problem = "the covariates are read from this file, whose row ends before another channel's"
        remedy = "Fill its last cells with a token that --missing names."
        raise UserError(problem, remedy, first.where(int(is_short.argmax())))
    return joined_covariates(first.batches)


def _join_annotations(merged: Batch, batches: list[Batch], has_tokens: Flags) -> None:
    """Gives `merged` the labels, weights and classes of all the first file's batches."""
    merged.ignored_labels = any(batch.ignored_labels for batch in batches)
    if merged.labels is not None:
        merged.labels = concatenated([batch.labels for batch in batches if batch.labels])
    if merged.weights is not None:
        weights = [batch.weights for batch in batches if batch.weights is not None]
        merged.weights = np.concatenate(weights)[has_tokens]
    if merged.classes is not None:
        classes = chain.from_iterable(batch.classes or () for batch in batches)
        merged.classes = list(compress(classes, has_tokens))


def _channel_file(batches: list[Batch]) -> _ChannelFile:
    if len(batches[0].channels) > 1:
        remedy = "Give one --token-column, or read the file without --channel."
        raise UserError("this file holds several channels", remedy, batches[0].source)
    ids: list[str] = []
    length_runs: list[Ints | list[int]] = []
    for batch in batches:
        if batch.sheet is None:
            ids += batch.names or ()
            length_runs.append(batch.lengths)
        else:
            ids += batch.sheet.ids or ()
            length_runs.append(batch.sheet.lengths)
    lengths = np.concatenate(length_runs)
    first_lines = [batch.origins.lines_of(batch.offsets[:-1]) for batch in batches]
    lines = np.zeros(len(lengths), np.int64)
    lines[lengths > 0] = np.concatenate(first_lines)
    return _ChannelFile(batches, ids if any(ids) else None, lengths, lines)


def _match(file: _ChannelFile, first: _ChannelFile) -> _MatchedFile:
    """By id if both files have ids, and otherwise by position."""
    if first.ids is None or file.ids is None or first.ids == file.ids:
        if len(file.lengths) != len(first.lengths):
            count = counted(len(file.lengths), "sequence")
            problem = f"this has {count} where {first.name} has {len(first.lengths):,}"
            raise UserError(problem, _SAME_SEQUENCES, file.name)
        order = np.arange(len(first.lengths))
    else:
        numbers_in_first = _numbers_by_id(first)
        numbers = _numbers_by_id(file)
        _check_ids_are_in(file, numbers, ids_of=first)
        _check_ids_are_in(first, numbers_in_first, ids_of=file)
        order = np.array([numbers[id_] for id_ in first.ids])
    return _MatchedFile(file, order, lengths=file.lengths[order], lines=file.lines[order])


def _numbers_by_id(file: _ChannelFile) -> dict[str, int]:
    numbers: dict[str, int] = {}
    for number, id_ in enumerate(file.ids or ()):
        if id_ in numbers:
            problem = f"the id {quoted(id_)} is used twice, so the files cannot be matched"
            raise UserError(problem, "Give each sequence an id of its own.", file.where(number))
        numbers[id_] = number
    return numbers


def _check_ids_are_in(file: _ChannelFile, present: Container[str], *, ids_of: _ChannelFile) -> None:
    for number, id_ in enumerate(ids_of.ids or ()):
        if id_ not in present:
            problem = f"{file.name} has no sequence {quoted(id_)}"
            raise UserError(problem, _SAME_SEQUENCES, ids_of.where(number))


def _check_lengths(match: _MatchedFile, lengths: Ints, matches: list[_MatchedFile]) -> None:
    """A wide table's row may be as long as its header, since its last cells may be empty."""
    sheet = match.file.batches[0].sheet
    if sheet is None:
        room = match.lengths
    elif sheet.width:
        room = np.full(len(lengths), sheet.width)
    else:
        return  # without a header, any number of empty cells may have been left off
    too_short = np.flatnonzero(room < lengths)
    if not len(too_short):
        return
    sequence = too_short[0]
    longest = max(matches, key=lambda other: other.lengths[sequence]).file
    count = counted(int(room[sequence]), "step")
    problem = f"this sequence has {count}, and {lengths[sequence]:,} in {longest.name}"
    remedy = "Give every channel the same length; --missing names a token for a gap."
    raise UserError(problem, remedy, match.file.where(match.order[sequence]))


def _padded_tokens(match: _MatchedFile, lengths: Ints) -> Coded:
    """The file's tokens in the first file's order, each sequence filled out with missing ones."""
    names, codes = concatenated([batch.tokens for batch in match.file.batches])
    is_reordered = (np.diff(match.order) != 1).any()
    if is_reordered:
        starts = offsets_of(match.file.lengths)[match.order]
        codes = codes[ranges(starts, match.lengths)]
    if (match.lengths == lengths).all():
        return Coded(names, codes)
    if MISSING not in names:
        names = [*names, MISSING]
    padded = np.full(lengths.sum(), names.index(MISSING), index_type(len(names)))
    padded[ranges(offsets_of(lengths)[:-1], match.lengths)] = codes
    return Coded(names, padded)
