"""Gathers a long table's events into sequences. Any later row may continue any sequence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints, offsets_of
from hmmcli.data.sequences import Batch, Coded, Origins
from hmmcli.errors import UserError, quoted
from hmmcli.formats.readers.cells import as_covariate, as_values, check_filled, parse_weights
from hmmcli.formats.readers.ids import joined_ids
from hmmcli.formats.readers.source import Source


class Events(NamedTuple):
    """A long table's columns, in file order."""

    lines: Ints
    channels: Sequence[Coded]  # the tokens of each
    roles: dict[str, list[Coded]]  # by option, such as "id_column"
    covariates: dict[str, Coded]


def require_state_column(source: Source) -> None:
    if source.options.requires_labels and source.options.state_column is None:
        raise UserError("labels are needed", "Name their column with --state-column.", source.name)


def gather_sequences(source: Source, events: Events, *, decimal_comma: bool = False) -> Batch:
    """A sequence for each id, in order of first appearance, with its events in order of time."""
    options = source.options
    for name, cells in events.covariates.items():
        if any(cells is tokens for tokens in events.channels):
            problem = f"{quoted(name)} holds the tokens, so it cannot be a covariate"
            raise UserError(problem, "Leave it out.", source.name)
    lines = events.lines
    ids = None
    sequence_of_event: Ints = np.zeros(len(lines), np.uint8)
    if "id_column" in events.roles:
        ids = joined_ids(source, events.roles["id_column"], lines)
        sequence_of_event = ids.codes
    order = _event_order(source, events, sequence_of_event, decimal_comma=decimal_comma)
    offsets = offsets_of(np.bincount(sequence_of_event))
    first_events = order[offsets[:-1]]

    def value_of_each_sequence(values: np.ndarray, what: str) -> np.ndarray:
        """Of a column that must not change within a sequence."""
        shared = values[first_events]
        differing = np.flatnonzero(values != shared[sequence_of_event])
        if len(differing):
            event = differing[0]
            first_event = first_events[sequence_of_event[event]]
            problem = f"the {what} differs from that on line {lines[first_event]}"
            raise source.error(lines[event], problem, f"Give a sequence's rows the same {what}.")
        return shared

    batch = Batch(
        source=source.name,
        channels=[as_values(tokens, options.symbols).select(order) for tokens in events.channels],
        offsets=offsets,
        origins=Origins(starts=np.arange(len(order)), lines=lines[order]),
        channel_names=options.named_channels,
        names=None if ids is None else ids.names,
        covariates={
            name: as_covariate(cells).select(order) for name, cells in events.covariates.items()
        },
    )
    if options.reads_labels and "state_column" in events.roles:
        (labels,) = events.roles["state_column"]
        batch.labels = as_values(labels, options.states).select(order)
    if "weight_column" in events.roles:
        (cells,) = events.roles["weight_column"]
        weights = parse_weights(source, cells, lines, decimal_comma=decimal_comma)
        batch.weights = value_of_each_sequence(weights, "weight")
    if "class_column" in events.roles:
        (classes,) = events.roles["class_column"]
        check_filled(source, classes, lines, "class")
        batch.classes = Coded(classes.names, value_of_each_sequence(classes.codes, "class")).texts()
    return batch


def _event_order(
    source: Source, events: Events, sequence_of_event: Ints, *, decimal_comma: bool
) -> Ints:
    """By sequence, then by each time in turn, then as in the file."""
    times = events.roles.get("time_column")
    if times is None:
        return np.lexsort([sequence_of_event])
    from hmmcli.formats.readers.times import rank_times

    ranks = [rank_times(source, each, events.lines, decimal_comma=decimal_comma) for each in times]
    return np.lexsort([*reversed(ranks), sequence_of_event])  # the last key counts most
