"""The default smoothing of a supervised model, which follows how sparse the data is."""

from dataclasses import replace

import numpy as np

from hmmcli.arrays import Floats, normalised
from hmmcli.engine.counts import Counts
from hmmcli.learning.estimation import count_rows, estimate
from hmmcli.learning.guessing import RARE, guessed_counts
from hmmcli.model import Model

_DIGITS = 3


def smoothed_model(like: Model, counts: Counts, allowed: dict[str, Floats]) -> Model:
    found = count_rows(counts, like)
    visits = counts.transitions.sum(axis=1) + counts.end
    arrivals = np.append(visits, counts.end.sum())
    prior = {
        part: _witten_bell(found[part], mask * arrivals[: mask.shape[1]])
        for part, mask in allowed.items()
    }
    totals = found["emissions"].sum(axis=0)
    if not ((totals > 0) & (totals <= RARE)).any():  # a closed alphabet
        prior["emissions"] = _witten_bell(found["emissions"], totals[None] + 1)
        return estimate(like, counts, prior)
    # Where transitions are forbidden, a token with few states could leave a sentence no path.
    classes, emissions = guessed_counts(
        like.symbols, found["emissions"].T, sparse=bool(allowed["transitions"].all())
    )
    fallback = np.broadcast_to(1 / len(emissions), emissions.T.shape)
    like = replace(like, classes=classes, emissions=fallback)
    model = estimate(like, replace(counts, emissions=emissions), prior)
    return replace(model, emissions=np.apply_along_axis(_shortened, 1, model.emissions))


def _witten_bell(counts: Floats, background: Floats) -> Floats:
    """Each row gains as many counts as it has distinct outcomes, spread like the background."""
    distinct: Floats = np.maximum(np.count_nonzero(counts, axis=1), 1.0)
    return distinct[:, None] * normalised(background)


def _shortened(row: Floats) -> Floats:
    """With a few digits each, which halves the file.

    The greatest entries, which hold half the row, keep all their digits and take up the slack.
    """
    present = np.flatnonzero(row)
    order = present[np.argsort(-row[present], kind="stable")]
    great, small = np.split(order, [np.searchsorted(row[order].cumsum(), 0.5) + 1])
    scales = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(row[small])))
    short = np.zeros(len(row))
    short[small] = np.round(row[small] * scales) / scales
    short[great] = normalised(row[great]) * (1 - short.sum())
    return short
