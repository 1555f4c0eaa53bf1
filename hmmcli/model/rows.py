"""A model's parts as named rows, for people to read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.model import SECOND_ORDER, START, Model, Part

END, UNKNOWN, BACKOFF = "<end>", "<unknown>", "<back off>"


class Rows(NamedTuple):
    title: str
    names: list[str]
    columns: list[str]
    numbers: Floats
    hidden: int  # further rows


def named_rows(model: Model, part: Part, numbers: Floats, states: Sequence[int], most: int) -> Rows:
    """Some rows of these states. `numbers` are the part's probabilities, or counts for them."""
    entries, size = model.entries(part), len(model.states)
    if entries.rows is None:
        owners = entries.states.ravel()
    else:
        _, firsts, rows = np.unique(entries.rows, True, True)
        owners = entries.states[firsts]
    wanted = np.isin(owners, [*states, -1])
    if part == SECOND_ORDER:
        wanted &= model.parts()[part][:, -1] < 1
    shown = np.flatnonzero(wanted)[:most]
    names = [model.states[at] for at in owners[shown]]
    title, columns = "Transitions", [*model.states, *[END] * (model.end is not None), BACKOFF]
    if part == START:
        title, names = "Start", ["start"]
    elif part == SECOND_ORDER:
        title = "Transitions after two states"
        names = [
            f"{model.states[at // size]} {name}" for at, name in zip(shown, names, strict=True)
        ]
    elif part.kind == "emissions":
        channel = model.channels[part.channel]
        title = "Emissions" + f" of {channel.name}" * bool(channel.name)
        columns = [*channel.symbols, *channel.classes, BACKOFF]
        if part.history:
            title += " after a symbol" if part.history == 1 else f" after {part.history} symbols"
            earlier = channel.listed_after(part.history)[0][:, firsts[shown]].T
            contexts = (" ".join(channel.symbols[at] for at in each) for each in earlier)
            names = [
                f"{name} after {context}" for name, context in zip(names, contexts, strict=True)
            ]
        elif channel.contexts:
            title += ", without a context"
    if entries.rows is None:
        table = numbers[shown]
    else:
        table, kept = np.zeros((len(shown), len(columns))), np.isin(rows, shown)
        table[shown.searchsorted(rows[kept]), entries.columns[kept]] = numbers[kept]
    return Rows(title, names, columns[: table.shape[1]], table, int(wanted.sum()) - len(shown))
