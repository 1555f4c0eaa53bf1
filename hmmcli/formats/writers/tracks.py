"""Genome tracks, 0-based and half-open: BED for a path, and bedGraph for one state's posterior."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hmmcli.alphabets import spans
from hmmcli.arrays import Ints
from hmmcli.data.sequences import Coded, code
from hmmcli.engine.posteriors import TRACK_STEPS
from hmmcli.errors import UserError, quoted
from hmmcli.formats.text import visible
from hmmcli.formats.writers import cannot_hold, is_word
from hmmcli.inference.columns import SLICE
from hmmcli.inference.paths import Decoding
from hmmcli.model import group_of

_HEADER_WORDS = ("#", "track", "browser")  # a line that starts with one is skipped by bedtools


def _with_fit_ids(format_name: str, results: Iterable[Decoding]) -> Iterator[Decoding]:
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
    for result in _with_fit_ids("bed", results):
        states, offsets = result.encoded.model.states, result.batch.offsets
        if spans.mark_spans(states):
            features = [name if name == "O" else spans.type_of(name) or "span" for name in states]
            breaks = np.union1d(offsets, spans.find_spans(states, result.states, offsets)[0])
        else:
            features, breaks = list(map(group_of, states)), offsets
        yield from _runs(result, code([features]), result.states, breaks)


def bedgraph(results: Iterable[Decoding]) -> Iterator[str]:
    chances = code([[f"{step / TRACK_STEPS:g}" for step in range(TRACK_STEPS + 1)]])
    for result in _with_fit_ids("bedgraph", results):
        assert result.track is not None
        yield from _runs(result, chances, result.track, result.batch.offsets)


def _runs(result: Decoding, texts: Coded, values: Ints, breaks: Ints) -> Iterator[str]:
    """A line for each run of one text, except where tokens are missing or have no path."""
    batch = result.batch
    ids, names, numbers = _visible(batch.ids), _visible(texts.names), texts.codes.astype(np.int32)
    start, running = np.zeros(1, np.int64), np.full(1, -1)
    for at in range(0, len(values), SLICE):
        part = slice(at, at + SLICE)
        kinds = np.where(result.encoded.is_observed(part), numbers[values[part]], -1)
        closing = np.full(int(at + SLICE >= len(values)), -1, np.int32)
        kinds = np.concatenate([running, kinds, closing], dtype=np.int32)
        changes = kinds[1:] != kinds[:-1]
        inside = breaks[breaks.searchsorted(at) : breaks.searchsorted(at + len(changes))]
        changes[inside - at] = True
        opened = np.flatnonzero(changes)
        bounds, runs = np.append(start, at + opened), np.append(running, kinds[opened + 1])
        start, running = bounds[-1:], runs[-1:]
        owners = batch.offsets.searchsorted(bounds[:-1], side="right") - 1
        kept = (runs[:-1] >= 0) & result.has_path[owners]
        ends = (
            (each - batch.offsets[owners]) * batch.bin_size for each in (bounds[:-1], bounds[1:])
        )
        rows = zip(*(column[kept].tolist() for column in (owners, *ends, runs[:-1])), strict=True)
        yield "".join([f"{ids[i]}\t{a}\t{b}\t{names[run]}\n" for i, a, b, run in rows])


def _visible(names: Sequence[str]) -> list[str]:
    return list(map(visible, names))
