"""A model as heat maps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from hmmcli.arrays import Floats
from hmmcli.display.models import busiest
from hmmcli.display.plots import drawing, label
from hmmcli.errors import Notify
from hmmcli.inference.structure import StateProfile
from hmmcli.model import Channel, Model
from hmmcli.model.rows import END

_MOST_CELLS = 40  # along one side of a heat map
_MOST_CHANNELS = 24
_LEAST_SYMBOLS = 6  # of each channel, however many there are
_MOST_NUMBERED_COLUMNS = 25  # in all the maps, with the gaps between them
_LEAST_SHARE = 1e-6  # so that the symbols of a state that dies out are still ranked
_DECIMALS = 3
_DARK = 0.4  # the probability above which a cell needs white ink


class _HeatMap(NamedTuple):
    title: str
    values: Floats  # state × column
    columns: list[str]


def plot_model(model: Model, profiles: Sequence[StateProfile], notify: Notify) -> Figure:
    shown = busiest(profiles, _MOST_CELLS)
    channels = model.channels[:_MOST_CHANNELS]
    if len(channels) < len(model.channels):
        notify(f"only the first {len(channels)} channels are drawn")
    weights = np.zeros(len(model.states))
    weights[shown] = [profiles[at].share + _LEAST_SHARE for at in shown]
    room = max(_MOST_CELLS // len(channels), _LEAST_SYMBOLS)
    maps = [_transitions(model, shown)]
    maps += [_emissions(channel, shown, weights, room) for channel in channels]

    names = [model.states[at] for at in shown]
    widths = [len(each.columns) + 1 for each in maps]
    inches_wide = min(3 + 0.55 * sum(widths), 16)
    inches_high = min(1.8 + 0.5 * len(shown), 8)
    with drawing(inches_wide, inches_high, notify) as figure:
        panels = figure.subplots(1, len(maps), width_ratios=widths, sharey=True)
        for axes, heat_map in zip(panels, maps, strict=True):
            _draw(axes, heat_map, names, is_numbered=sum(widths) <= _MOST_NUMBERED_COLUMNS)
        figure.colorbar(panels[-1].images[0], ax=panels, label="probability", fraction=0.02)
    return figure


def _transitions(model: Model, shown: list[int]) -> _HeatMap:
    title = "Transitions"
    names = [*model.states, END]
    if len(shown) < len(model.states):
        title += f", {len(shown)} busiest states"
    columns = [*shown, len(model.states)] if model.has_end else shown
    return _HeatMap(title, model.leaving(shown)[:, columns], [names[at] for at in columns])


def _emissions(channel: Channel, shown: list[int], weights: Floats, room: int) -> _HeatMap:
    table = channel.tables[0]
    symbols = np.arange(len(channel.symbols))
    title = label(channel.name)
    if not title:
        title = "Emissions without a context" if channel.context else "Emissions"
    if len(symbols) > room:
        symbols = np.argsort(-table.mixture(weights)[symbols], kind="stable")[:room]
        title += f", {room} commonest"
    values = np.column_stack([table.column(symbol)[shown] for symbol in symbols.tolist()])
    return _HeatMap(title, values, [channel.symbols[at] for at in symbols])


def _draw(axes: Axes, heat_map: _HeatMap, rows: list[str], *, is_numbered: bool) -> None:
    title, values, columns = heat_map
    axes.imshow(
        values, cmap="Blues", norm=PowerNorm(0.5, 0, 1), aspect="auto", interpolation="nearest"
    )
    labels = [label(column) for column in columns]
    longest_upright = 6 if is_numbered else 1
    rotation = 90 if max(map(len, labels)) > longest_upright else 0
    axes.set_xticks(range(len(labels)), labels, rotation=rotation)
    axes.set_yticks(range(len(rows)), [label(row) for row in rows])
    axes.set_title(title, loc="left", size=9)
    if not is_numbered:
        return
    for (row, column), value in np.ndenumerate(values):
        text = f"{round(value, _DECIMALS):g}"
        ink = "white" if value > _DARK else "black"
        axes.text(column, row, text, ha="center", va="center", color=ink, size=8)
