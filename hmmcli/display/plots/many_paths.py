"""The decoded paths of many short sequences, together."""

from math import ceil

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from matplotlib.ticker import MaxNLocator

from hmmcli.arrays import Floats, Ints, divided, ranges
from hmmcli.display.plots import drawing, label
from hmmcli.errors import Notify
from hmmcli.model import Model

_MOST_COLOURS = 20
_MOST_TICKS = 8
_PAST_THE_END = -1  # in place of a colour


def plot_many(
    model: Model,
    *,
    states: Ints,
    lengths: Ints,
    weights: Floats,
    headers: list[str],
    notify: Notify,
) -> Figure:
    """A sequence-index plot, sorted so that like paths lie together, and each step's states."""
    colour_of, names = _colours(model, states)
    palette = matplotlib.colormaps["tab10" if len(names) <= 10 else "tab20"](range(len(names)))
    longest = int(lengths.max())
    image = np.full((len(lengths), longest), _PAST_THE_END, np.int8)
    row_starts = np.arange(len(lengths)) * longest
    image.ravel()[ranges(row_starts, lengths)] = colour_of[states]
    order = np.lexsort(image.T[::-1])  # by the first state, then the second, and so on
    image = image[order]
    ticks = np.arange(0, longest, ceil(longest / _MOST_TICKS))
    tick_labels = [label(headers[at]) if at < len(headers) else str(at + 1) for at in ticks]
    with drawing(width=11, height=5, notify=notify) as figure:
        left, right = figure.subplots(1, 2, sharex=True)
        _draw_index(left, image, palette)
        bands = _draw_shares(right, image, weights[order], palette)
        for axes in left, right:
            axes.set_xticks(ticks + 1, tick_labels)
        figure.legend(bands, names, loc="outside right center", frameon=False, title="state")
    return figure


def _colours(model: Model, states: Ints) -> tuple[Ints, list[str]]:
    """Each state's colour, and each colour's name. If they run out, the rarest share the last."""
    size = len(model.states)
    if size <= _MOST_COLOURS:
        return np.arange(size, dtype=np.int8), [label(state) for state in model.states]
    counts = np.bincount(states, minlength=size)
    commonest = np.sort(np.argsort(-counts, kind="stable")[: _MOST_COLOURS - 1])
    colour_of = np.full(size, len(commonest), np.int8)
    colour_of[commonest] = np.arange(len(commonest))
    names = [label(model.states[state]) for state in commonest]
    return colour_of, [*names, "others"]


def _draw_index(axes: Axes, image: Ints, palette: Floats) -> None:
    sequences, positions = image.shape
    axes.imshow(
        np.ma.masked_less(image, 0),
        cmap=ListedColormap(palette),
        vmin=-0.5,
        vmax=len(palette) - 0.5,
        aspect="auto",
        interpolation="nearest",
        extent=(0.5, positions + 0.5, sequences + 0.5, 0.5),
    )
    axes.set_title(f"The paths of {sequences:,} sequences, sorted", loc="left")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_shares(axes: Axes, image: Ints, weights: Floats, palette: Floats) -> list[StepPatch]:
    """Returns the band of each colour."""
    totals = weights @ (image != _PAST_THE_END)
    edges = np.arange(len(totals) + 1) + 0.5
    bands = []
    below = np.zeros(len(totals))
    for number, colour in enumerate(palette):
        above = below + divided(weights @ (image == number), totals)
        bands.append(axes.stairs(above, edges, baseline=below, fill=True, color=colour))
        below = above
    shares = "shares" if (weights == 1).all() else "weighted shares"
    axes.set_title(f"The states' {shares} at each position", loc="left")
    axes.set_ylim(0, 1)
    return bands
