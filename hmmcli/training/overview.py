"""What both trainers say of what they learnt, so that a stray id or a vain fit is seen at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.inference.columns import whole
from hmmcli.model import Channel, Model

_SHOWN = 5  # symbols at each extreme


def symbol_extremes(model: Model, frequencies: Sequence[Floats]) -> dict[str, Any]:
    """The commonest and the rarest symbols that occurred, from each channel's `frequencies`."""
    commonest = []
    rarest = []
    for channel, of_outcomes in zip(model.channels, frequencies, strict=True):
        counts = of_outcomes[: len(channel.symbols)]  # without the spelling classes
        seen = np.flatnonzero(counts)
        falling = seen[np.argsort(-counts[seen], kind="stable")]
        rising = seen[np.argsort(counts[seen], kind="stable")]
        commonest += _records(channel, counts, falling[:_SHOWN])
        rarest += _records(channel, counts, rising[:_SHOWN])
    return {"commonest_symbols": commonest, "rarest_symbols": rarest}


def _records(channel: Channel, counts: Floats, chosen: Ints) -> list[dict[str, Any]]:
    return [
        {"channel": channel.name, "symbol": channel.symbols[at], "count": whole(counts[at])}
        for at in chosen.tolist()
    ]


def too_little_data(free_parameters: int, tokens: float) -> list[str]:
    """A note, if there is cause for one."""
    if free_parameters <= tokens:
        return []
    return [
        f"the model has more free parameters ({free_parameters:,}) than the data has tokens "
        f"({tokens:,.10g}), so judge it on other data"
    ]
