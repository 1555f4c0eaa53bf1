"""Gathers a long table's events into sequences. Any later row may continue any sequence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints, offsets_of
from hmmcli.data.sequences import Batch, Coded, Origins
from hmmcli.errors import UserError
from hmmcli.formats.readers.cells import as_values, check_filled, weights_of
from hmmcli.formats.readers.options import Source


class Events(NamedTuple):
    """In file order."""

    lines: Ints
    tokens: Sequence[Coded]  # of each channel
    roles: dict[str, Coded]  # by option


def require_state_column(source: Source) -> None:
    if source.options.requires_labels and source.options.state_column is None:
        raise UserError("labels are needed", "Name their column with --state-column.", source.name)


def sequences_of(source: Source, events: Events, decimal_comma: bool = False) -> Batch:
    options, (lines, tokens, roles) = source.options, events
    owners: Ints = np.zeros(len(lines), np.uint8)
    if ids := roles.get("id_column"):
        check_filled(source, ids, lines, "id")
        owners = ids.codes  # numbered in order of appearance
    keys = [owners]
    if times := roles.get("time_column"):
        from hmmcli.formats.readers.times import ranks_of

        keys.insert(0, ranks_of(source, times, lines, decimal_comma))
    order, offsets = np.lexsort(keys), offsets_of(np.bincount(owners))
    batch = Batch(
        source.name,
        [as_values(channel, options.symbols).select(order) for channel in tokens],
        offsets,
        Origins(np.arange(len(order)), lines[order]),
        options.named_channels,
        names=ids.names if ids else None,
    )
    firsts = order[offsets[:-1]]

    def one_a_sequence(values: np.ndarray, what: str) -> np.ndarray:
        for at in np.flatnonzero(values != values[firsts][owners])[:1]:
            problem = f"the {what} differs from that on line {lines[firsts[owners[at]]]}"
            raise source.error(lines[at], problem, f"Give a sequence's rows the same {what}.")
        return values[firsts]

    if options.reads_labels and (labels := roles.get("state_column")):
        batch.labels = as_values(labels, options.states).select(order)
    if weights := roles.get("weight_column"):
        batch.weights = one_a_sequence(weights_of(source, weights, lines, decimal_comma), "weight")
    if classes := roles.get("class_column"):
        check_filled(source, classes, lines, "class")
        batch.classes = Coded(classes.names, one_a_sequence(classes.codes, "class")).texts()
    return batch
