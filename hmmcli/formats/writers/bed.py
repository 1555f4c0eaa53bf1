"""Decoded sequences as BED: a line for each run of one state, 0-based and half-open."""

from collections.abc import Iterable, Iterator

import numpy as np

from hmmcli.arrays import look_up
from hmmcli.errors import quoted
from hmmcli.formats.text import visible
from hmmcli.formats.writers import cannot_hold
from hmmcli.formats.writers.joining import SLICE
from hmmcli.formats.writers.lines import is_word
from hmmcli.results.decoding import Decoding, feature_of
from hmmcli.sequences import code

_HEADER_WORDS = ("#", "track", "browser")  # a line that starts with one is skipped by bedtools


def bed(results: Iterable[Decoding]) -> Iterator[str]:
    for result in results:
        encoded, batch, states = result.encoded, result.encoded.batch, result.named()
        for index, id_ in enumerate(batch.ids):
            if not is_word(id_) or id_.lower().startswith(_HEADER_WORDS):
                raise cannot_hold("bed", f"the id {quoted(id_)}", batch.where(batch.offsets[index]))
        features = code([["", *map(feature_of, states.names)]])  # 0 is missing, or no path
        runs = look_up(features.codes[1:], states.codes)
        if encoded.is_missing.any():
            runs *= encoded.at_each_token(~encoded.is_missing)
        changes = np.ones(len(runs) + 1, bool)
        np.not_equal(runs[1:], runs[:-1], out=changes[1:-1])
        changes[batch.offsets] = True
        ids, names = [*map(visible, batch.ids)], [*map(visible, features.names)]
        last = np.empty(0, np.intp)
        for at in range(0, len(changes), SLICE):
            bounds = np.concatenate([last, at + np.flatnonzero(changes[at : at + SLICE])])
            last, kept = bounds[-1:], runs[bounds[:-1]] > 0
            starts, stops = bounds[:-1][kept], bounds[1:][kept]
            owners = np.searchsorted(batch.offsets, starts, side="right") - 1
            origins = batch.offsets[owners]
            columns = owners, starts - origins, stops - origins, runs[starts]
            rows = zip(*(column.tolist() for column in columns), strict=True)
            yield "".join([f"{ids[i]}\t{a}\t{b}\t{names[run]}\n" for i, a, b, run in rows])
