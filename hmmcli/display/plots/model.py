"""A model as heat maps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from hmmcli.arrays import Floats
from hmmcli.display.models import busiest
from hmmcli.display.plots import drawing, label
from hmmcli.errors import Notify
from hmmcli.inference.structure import StateProfile
from hmmcli.model import Model
from hmmcli.model.rows import END

_MOST_CELLS = 40  # along one side of a heat map
_MOST_CHANNELS = 24


def plot_model(path: str, model: Model, profiles: Sequence[StateProfile], notify: Notify) -> None:
    shown, channels = busiest(profiles, _MOST_CELLS), model.channels[:_MOST_CHANNELS]
    names, weights = (
        [model.states[at] for at in shown],
        np.array([profiles[at].share + 1e-6 for at in shown]),
    )
    leaving = model.leaving(shown)[:, [*shown, *[-1] * (model.end is not None)]]
    maps = [
        (
            "Transitions" + f", {len(shown)} busiest states" * (len(shown) < len(model.states)),
            leaving,
            [*names, END],
        )
    ]
    room = max(_MOST_CELLS // len(channels), 6)
    for channel in channels:
        emissions, symbols = (
            channel.emissions[shown, : len(channel.symbols)],
            np.arange(len(channel.symbols)),
        )
        title = label(channel.name) or "Emissions" + " without a context" * bool(channel.contexts)
        if len(symbols) > room:
            symbols, title = (
                np.argsort(-weights @ emissions, kind="stable")[:room],
                f"{title}, {room} commonest",
            )
        maps.append((title, emissions[:, symbols], [channel.symbols[at] for at in symbols]))
    if len(channels) < len(model.channels):
        notify(f"{path}: only the first {len(channels)} channels are drawn")
    widths = [values.shape[1] + 1 for _, values, _ in maps]
    with drawing(
        path, min(3 + 0.55 * sum(widths), 16), min(1.8 + 0.5 * len(shown), 8), notify
    ) as figure:
        panels = figure.subplots(1, len(maps), width_ratios=widths, sharey=True)
        for axes, (title, values, columns) in zip(panels, maps, strict=True):
            _heat_map(axes, title, values, names, columns, sum(widths) < 26)
        figure.colorbar(panels[-1].images[0], ax=panels, label="probability", fraction=0.02)


def _heat_map(
    axes: Axes, title: str, values: Floats, rows: list[str], columns: list[str], numbered: bool
) -> None:
    axes.imshow(
        values, cmap="Blues", norm=PowerNorm(0.5, 0, 1), aspect="auto", interpolation="nearest"
    )
    labels = [*map(label, columns[: values.shape[1]])]
    axes.set_xticks(
        range(len(labels)), labels, rotation=90 * (max(map(len, labels)) > (6 if numbered else 1))
    )
    axes.set_yticks(range(len(rows)), [*map(label, rows)])
    axes.set_title(title, loc="left", size=9)
    for (row, column), value in np.ndenumerate(values if numbered else np.empty((0, 0))):
        ink = "white" if value > 0.4 else "black"
        axes.text(
            column,
            row,
            f"{value:.3g}" if value > 1e-3 else f"{value:.1g}",
            ha="center",
            va="center",
            color=ink,
            size=8,
        )
