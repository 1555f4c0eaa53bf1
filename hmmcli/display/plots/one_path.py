"""One sequence: a track for each state, with its posterior above a bar for the decoded path."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from hmmcli.arrays import Floats, Ints, look_up, sums_by
from hmmcli.data.sequences import Batch, code
from hmmcli.display.plots import BLUE, GREY, ORANGE, drawing, label
from hmmcli.display.tables import name
from hmmcli.errors import Notify
from hmmcli.inference.paths import Decoding
from hmmcli.inference.posteriors import gamma_of_one
from hmmcli.model import group_of

_BINS = 900
_MOST_TRACKS = 16
_MOST_NAMED_TOKENS = 60
_MOST_LEVEL_CHARACTERS = 70  # if the tokens have more between them, they are turned upright
# Tracks are 1 apart, and these are measured from a track's baseline.
_POSTERIOR_HEIGHT = 0.68
_BAR_BOTTOM = -0.17
_BAR_TOP = -0.04


def plot_one(
    decoding: Decoding, index: int, part: slice, *, jobs: int | None, notify: Notify
) -> Figure:
    """A stretch of one sequence. If it is binned, a bar's depth is the path's share."""
    batch = decoding.batch.select(index, index + 1)
    states = decoding.states[decoding.batch.part(index)]
    gamma = gamma_of_one(decoding.encoded, index, jobs)
    length = part.stop - part.start
    bounds = np.linspace(0, length, min(length, _BINS) + 1).astype(int)
    bin_starts = bounds[:-1]
    bin_sizes = np.diff(bounds)
    edges = bounds + part.start + 0.5  # positions count from 1, at the middle of a token

    groups = code([[group_of(state) for state in decoding.encoded.model.states]])
    group_on_path = look_up(groups.codes, states[part])
    by_state = np.nan_to_num(np.add.reduceat(gamma[part], bin_starts))
    by_group = np.array([sums_by(groups.codes, row) for row in by_state])
    tracks = _busiest(by_group)[::-1]  # the first is drawn at the top

    title = f"Sequence {name(batch.ids[0], most=50).plain}"
    if len(tracks) < len(groups.names):
        title += f", the {len(tracks)} busiest states"
    height = 1.5 + min(0.8 * len(tracks), 6)
    with drawing(width=10, height=height, notify=notify) as figure:
        axes = figure.subplots()
        for row, group in enumerate(tracks):
            _draw_posterior(axes, row, edges, by_group[:, group] / bin_sizes)
            on_path = np.add.reduceat(group_on_path == group, bin_starts, dtype=np.int64)
            if not decoding.has_path[index]:
                on_path[:] = 0
            _draw_bar(axes, row, edges, on_path / bin_sizes)
        axes.fill_between([], [], color=ORANGE, label="decoded path")  # for the legend alone
        track_names = [label(groups.names[group]) for group in tracks]
        axes.set_yticks(np.arange(len(tracks)) + 0.3, track_names)
        axes.set(xlim=(edges[0], edges[-1]), ylim=(-0.3, len(tracks) - 0.25))
        if length <= _MOST_NAMED_TOKENS:
            _name_tokens(axes, batch, part)
        else:
            _number_positions(axes, batch, length)
        axes.set_title(title, loc="left")
        axes.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    return figure


def _busiest(by_group: Floats) -> Ints:
    """The groups that get a track, in the model's order."""
    totals = by_group.sum(axis=0)
    return np.sort(np.argsort(-totals, kind="stable")[:_MOST_TRACKS])


def _draw_posterior(axes: Axes, row: int, edges: Floats, posteriors: Floats) -> None:
    axes.stairs(
        row + _POSTERIOR_HEIGHT * posteriors,
        edges,
        baseline=row,
        fill=True,
        color=BLUE,
        alpha=0.75,
        label="posterior, 0 to 1" if row == 0 else "",
    )
    axes.axhline(row + _POSTERIOR_HEIGHT, color=GREY, linewidth=0.4, linestyle=":")


def _draw_bar(axes: Axes, row: int, edges: Floats, shares: Floats) -> None:
    pixels = np.tile(to_rgba(ORANGE), (1, len(shares), 1))
    pixels[0, :, -1] = np.sqrt(shares)  # opacity; the root keeps a small share visible
    extent = (edges[0], edges[-1], row + _BAR_BOTTOM, row + _BAR_TOP)
    axes.imshow(pixels, extent=extent, aspect="auto", interpolation="nearest")


def _name_tokens(axes: Axes, batch: Batch, part: slice) -> None:
    tokens = [label(token) for token in batch.tokens.texts(part)]
    is_crowded = sum(map(len, tokens)) > _MOST_LEVEL_CHARACTERS
    axes.set_xticks(range(part.start + 1, part.stop + 1), tokens, rotation=90 if is_crowded else 0)


def _number_positions(axes: Axes, batch: Batch, length: int) -> None:
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    unit = f"bin of {batch.bin_size:,} bases" if batch.bin_size > 1 else "position"
    if length >= 2 * _BINS:
        unit += f", averaged over {length / _BINS:,.0f}"
    axes.set_xlabel(unit)
