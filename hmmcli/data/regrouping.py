"""New batches from old ones: several joined, or some of one's sequences in any order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hmmcli.arrays import Ints, offsets_of, ranges
from hmmcli.data.sequences import Batch, Coded, Origins, concatenated


def joined(batches: Sequence[Batch]) -> Batch:
    """The batches of one file as one."""
    if len(batches) == 1:
        return batches[0]
    starts = offsets_of([int(batch.offsets[-1]) for batch in batches]).tolist()

    def chained(field: str) -> Any:
        lists = [getattr(batch, field) for batch in batches]
        return None if lists[0] is None else [item for some in lists for item in some]

    def moved(arrays: list[Any]) -> Any:
        return None if arrays[0] is None else np.concatenate([*map(np.add, arrays, starts)])

    weights = chained("weights")
    extents = [batch.extents for batch in batches if batch.extents is not None]
    return replace(
        batches[0],
        channels=[concatenated(each) for each in zip(*(b.channels for b in batches), strict=True)],
        offsets=offsets_of(np.concatenate([batch.lengths for batch in batches])),
        origins=Origins(
            moved([batch.origins.starts for batch in batches]),
            np.concatenate([batch.origins.lines for batch in batches]),
        ),
        labels=batches[0].labels and concatenated([b.labels for b in batches if b.labels]),
        covariates=joined_covariates(batches),
        weights=None if weights is None else np.array(weights),
        spaces=moved([batch.spaces for batch in batches]),
        extents=np.concatenate(extents) if extents else None,
        classes=chained("classes"),
        names=chained("names"),
        notes=chained("notes"),
        echo=None,
        sheet=None,
    )


def joined_covariates(batches: Sequence[Batch]) -> dict[str, Coded]:
    return {
        name: concatenated([batch.covariates[name] for batch in batches])
        for name in batches[0].covariates
    }


def taken(batch: Batch, chosen: Ints) -> Batch:
    """The sequences with these numbers, which may repeat, without the file's own text."""
    starts = batch.offsets[chosen]
    lengths = batch.lengths[chosen]
    positions = ranges(starts, lengths)

    def of_chosen(values: Sequence[str] | None) -> list[str] | None:
        return None if values is None else [values[at] for at in chosen.tolist()]

    return replace(
        batch,
        channels=[channel.select(positions) for channel in batch.channels],
        labels=None if batch.labels is None else batch.labels.select(positions),
        covariates={name: cells.select(positions) for name, cells in batch.covariates.items()},
        offsets=offsets_of(lengths),
        origins=_taken_origins(batch.origins, starts, lengths),
        weights=None if batch.weights is None else batch.weights[chosen],
        classes=of_chosen(batch.classes),
        names=of_chosen(batch.names),
        spaces=None if batch.spaces is None else np.flatnonzero(np.isin(positions, batch.spaces)),
        extents=None if batch.extents is None else batch.extents[positions],
        notes=[],
        echo=None,
        sheet=None,
    )


def _taken_origins(origins: Origins, starts: Ints, lengths: Ints) -> Origins:
    """The lines of these stretches of tokens, once the stretches lie end to end."""
    first = np.searchsorted(origins.starts, starts, side="right") - 1
    line_counts = np.searchsorted(origins.starts, starts + lengths) - first
    kept = ranges(first, line_counts)
    within_sequence = np.maximum(origins.starts[kept] - starts.repeat(line_counts), 0)
    new_starts = offsets_of(lengths)[:-1].repeat(line_counts) + within_sequence
    return Origins(new_starts, origins.lines[kept])
