"""Genome tracks, 0-based and half-open: BED for a path, and bedGraph for one state's posterior."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.alphabets import spans
from hmmcli.arrays import Ints
from hmmcli.data.sequences import Coded, code
from hmmcli.engine.posteriors import TRACK_STEPS
from hmmcli.errors import UserError, quoted
from hmmcli.formats.writers import cannot_hold, is_word
from hmmcli.formats.writers.pieces import Pieces, Place
from hmmcli.inference.columns import SLICE
from hmmcli.inference.paths import Decoding
from hmmcli.model import group_of
from hmmcli.text import visible

_HEADER_WORDS = ("#", "track", "browser")  # a line that starts with one is skipped by bedtools
_GAP = -1  # in place of a value, where the token is missing


class _Runs(NamedTuple):
    """Stretches of a batch's tokens that each have one value."""

    starts: Ints
    stops: Ints
    values: Ints


def _with_checked_ids(format_name: str, results: Iterable[Decoding]) -> Iterator[Decoding]:
    seen: set[str] = set()
    for result in results:
        batch = result.batch
        for id_, first in zip(batch.ids, batch.offsets, strict=False):
            if not is_word(id_) or id_.lower().startswith(_HEADER_WORDS):
                raise cannot_hold(format_name, f"the id {quoted(id_)}", batch.where(first))
            if id_ in seen:
                problem = f"a second sequence is named {quoted(id_)}, so intervals would overlap"
                remedy = "Decode each genome or cell type to a file of its own."
                raise UserError(problem, remedy, batch.where(first))
            if batch.names:  # line numbers cannot repeat, and there may be millions
                seen.add(id_)
        yield result


def bed(results: Iterable[Decoding]) -> Iterator[str]:
    pieces = Pieces()
    for result in _with_checked_ids("bed", results):
        states = result.encoded.model.states
        offsets = result.batch.offsets
        if spans.mark_spans(states):
            features = [_span_feature(state) for state in states]
            span_starts = spans.find_spans(states, result.states, offsets)[0]
            breaks = np.union1d(offsets, span_starts)
        else:
            features = [group_of(state) for state in states]
            breaks = offsets
        places = pieces.places(result.batch)
        yield from _intervals(result, places, code([features]), result.states, breaks)


def _span_feature(state: str) -> str:
    if state == "O":
        return state
    return spans.type_of(state) or "span"


def bedgraph(results: Iterable[Decoding]) -> Iterator[str]:
    posteriors = code([[f"{step / TRACK_STEPS:g}" for step in range(TRACK_STEPS + 1)]])
    pieces = Pieces()
    for result in _with_checked_ids("bedgraph", results):
        assert result.track is not None
        places = pieces.places(result.batch)
        yield from _intervals(result, places, posteriors, result.track, result.batch.offsets)


def _intervals(
    result: Decoding, places: list[Place], texts: Coded, indices: Ints, breaks: Ints
) -> Iterator[str]:
    """A line for each run of one text, except where tokens are missing or have no path.

    Each token has an index into `texts`. No run crosses one of the `breaks`.
    """
    batch = result.batch
    ids = [visible(place.chromosome) for place in places]
    first_bins = np.array([place.first_bin for place in places], np.int64)
    token_to_bin = first_bins - batch.offsets[:-1]
    names = [visible(name) for name in texts.names]
    for runs in _runs(result, texts.codes.astype(np.int32), indices, breaks):
        sequences = batch.offsets[:-1].searchsorted(runs.starts, side="right") - 1
        starts = (runs.starts + token_to_bin[sequences]) * batch.bin_size
        stops = (runs.stops + token_to_bin[sequences]) * batch.bin_size
        kept = (runs.values != _GAP) & result.has_path[sequences]
        columns = [column[kept].tolist() for column in (sequences, starts, stops, runs.values)]
        lines = [
            f"{ids[sequence]}\t{start}\t{stop}\t{names[value]}\n"
            for sequence, start, stop, value in zip(*columns, strict=True)
        ]
        yield "".join(lines)


def _runs(result: Decoding, value_of: Ints, indices: Ints, breaks: Ints) -> Iterator[_Runs]:
    """The runs that end in each slice of the tokens. One that is still open joins the next."""
    open_start = 0
    open_value = _GAP
    for at in range(0, len(indices), SLICE):
        part = slice(at, at + SLICE)
        values = np.where(result.encoded.is_observed(part), value_of[indices[part]], _GAP)
        if part.stop >= len(indices):  # a gap after the last token closes the last run
            values = np.append(values, _GAP)
        opens_run = np.empty(len(values), bool)
        opens_run[0] = values[0] != open_value
        opens_run[1:] = values[1:] != values[:-1]
        first_break, stop_break = breaks.searchsorted([at, at + len(values)])
        opens_run[breaks[first_break:stop_break] - at] = True
        opened = np.flatnonzero(opens_run)
        starts = np.append(open_start, at + opened)
        run_values = np.append(open_value, values[opened])
        yield _Runs(starts=starts[:-1], stops=starts[1:], values=run_values[:-1])
        open_start = starts[-1]
        open_value = run_values[-1]
