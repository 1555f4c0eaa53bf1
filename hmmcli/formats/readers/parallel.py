"""`--channel`: files that each hold one channel of the same sequences."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints, index_type, offsets_of, ranges
from hmmcli.data.sequences import MISSING, Batch, Coded, Origins, concatenated
from hmmcli.errors import UserError, counted, quoted
from hmmcli.formats.readers.options import InputFormat, ReadOptions

_SAME_SEQUENCES = "Give every channel's file the same sequences."


class _File(NamedTuple):
    """All its sequences, with a wide table's rows that have no observations among them."""

    batches: list[Batch]
    ids: list[str] | None
    lengths: Ints
    lines: Ints  # on which each starts; 0 for an empty one

    @property
    def name(self) -> str:
        return self.batches[0].source

    def where(self, sequence: int) -> str:
        return f"{self.name}:{self.lines[sequence]}" if self.lines[sequence] else self.name


def channel_options(options: ReadOptions, channel: int) -> ReadOptions:
    """Labels come from the first file, so the others need have none."""
    options = replace(options, channel_names=())
    if not channel or not options.reads_labels:
        return options
    plain = InputFormat.TOKENS if options.plain_format == "tagged" else options.plain_format
    return replace(options, partly_labelled=True, state_column=None, plain_format=plain)


def merged(names: Sequence[str], batches: list[list[Batch]]) -> Batch:
    """In the first file's order."""
    files = [_whole(each) for each in batches]
    first, opening = files[0], batches[0][0]
    orders = [_matched(first, file) for file in files]
    lengths = np.max([file.lengths[order] for file, order in zip(files, orders, strict=True)], 0)
    channels = []
    for file, order in zip(files, orders, strict=True):
        _check_lengths(files, orders, file, order, lengths)
        channels.append(_padded(file, order, lengths))
    kept, offsets = lengths > 0, offsets_of(lengths[lengths > 0])
    if not kept.any():
        raise UserError("there are no sequences here", "Check what made the file.", first.name)
    lines = np.max([file.lines[order] for file, order in zip(files, orders, strict=True)], 0)
    batch = replace(
        opening,
        channels=channels,
        channel_names=tuple(names),
        offsets=offsets,
        origins=Origins(offsets[:-1], np.where(first.lines, first.lines, lines)[kept]),
        names=first.ids and list(compress(first.ids, kept)),
        notes=[note for some in batches for each in some for note in each.notes],
        ignored_labels=any(each.ignored_labels for each in first.batches),
        sheet=opening.sheet and opening.sheet._replace(ids=first.ids, lengths=lengths.tolist()),
    )
    if len(first.batches) > 1:
        batch.echo = batch.spaces = None
    elif opening.sheet is None:
        batch.origins = opening.origins
    if opening.labels:
        batch.labels = concatenated([each.labels for each in first.batches if each.labels])
    if opening.weights is not None:
        weights = [each.weights for each in first.batches if each.weights is not None]
        batch.weights = np.concatenate(weights)[kept]
    if opening.classes is not None:
        classes = [name for each in first.batches for name in each.classes or ()]
        batch.classes = list(compress(classes, kept))
    return batch


def _whole(batches: list[Batch]) -> _File:
    if len(batches[0].channels) > 1:
        remedy = "Give one --token-column, or read the file without --channel."
        raise UserError("this file holds several channels", remedy, batches[0].source)
    lengths = np.concatenate([b.sheet.lengths if b.sheet else b.lengths for b in batches])
    lines = np.zeros(len(lengths), np.int64)
    lines[lengths > 0] = np.concatenate([b.origins.lines_of(b.offsets[:-1]) for b in batches])
    ids = [id_ for b in batches for id_ in (b.sheet.ids if b.sheet else b.names) or ()]
    return _File(batches, ids if any(ids) else None, lengths, lines)


def _matched(first: _File, file: _File) -> Ints:
    """For each of the first file's sequences, its number in this one."""
    if first.ids is None or file.ids is None or first.ids == file.ids:
        if len(file.lengths) != len(first.lengths):
            count = counted(len(file.lengths), "sequence")
            problem = f"this has {count} where {first.name} has {len(first.lengths):,}"
            raise UserError(problem, _SAME_SEQUENCES, file.name)
        return np.arange(len(first.lengths))
    own, others = _numbered(first, first.ids), _numbered(file, file.ids)
    for one, ids, other, theirs in (first, own, file, others), (file, others, first, own):
        for id_, at in ids.items():
            if id_ not in theirs:
                problem = f"{other.name} has no sequence {quoted(id_)}"
                raise UserError(problem, _SAME_SEQUENCES, one.where(at))
    return np.array([others[id_] for id_ in own])


def _numbered(file: _File, ids: list[str]) -> dict[str, int]:
    numbers: dict[str, int] = {}
    for at, id_ in enumerate(ids):
        if numbers.setdefault(id_, at) != at:
            problem = f"the id {quoted(id_)} is used twice, so the files cannot be matched"
            raise UserError(problem, "Give each sequence an id of its own.", file.where(at))
    return numbers


def _check_lengths(
    files: list[_File], orders: list[Ints], file: _File, order: Ints, lengths: Ints
) -> None:
    """A wide table's row may be as long as its header, since its last cells may be empty."""
    sheet = file.batches[0].sheet
    room = (sheet.width or lengths) if sheet else file.lengths[order]
    for at in np.flatnonzero(lengths > room)[:1]:
        pairs = zip(files, orders, strict=True)
        longest = next(each for each, its in pairs if each.lengths[its[at]] == lengths[at])
        count = counted(sheet.width if sheet else int(file.lengths[order[at]]), "step")
        problem = f"this sequence has {count}, and {lengths[at]:,} in {longest.name}"
        remedy = "Give every channel the same length; --missing names a token for a gap."
        raise UserError(problem, remedy, file.where(order[at]))


def _padded(file: _File, order: Ints, lengths: Ints) -> Coded:
    names, codes = concatenated([batch.tokens for batch in file.batches])
    own = file.lengths[order]
    if (np.diff(order) != 1).any():
        codes = codes[ranges(offsets_of(file.lengths)[order], own)]
    if (own == lengths).all():
        return Coded(names, codes)
    names = names if MISSING in names else [*names, MISSING]
    padded = np.full(lengths.sum(), names.index(MISSING), index_type(len(names)))
    padded[ranges(offsets_of(lengths)[:-1], own)] = codes
    return Coded(names, padded)
