"""Decoded paths: one sequence with its posteriors, or many short ones together."""

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from hmmcli.arrays import Floats, Ints, divided, look_up, ranges, sums_by
from hmmcli.data.sequences import code
from hmmcli.display.plots import BLUE, GREY, ORANGE, drawing, label
from hmmcli.display.tables import name
from hmmcli.errors import Notify
from hmmcli.inference.paths import Decoding
from hmmcli.model import Model, group_of

_BINS = 900
_MOST_TRACKS = 16
_MOST_COLOURS = 20


def plot_many(
    path: str,
    model: Model,
    states: Ints,
    lengths: Ints,
    weights: Floats,
    headers: list[str],
    notify: Notify,
) -> None:
    """A sequence-index plot, sorted so that like paths lie together, and each step's states."""
    counts = np.bincount(states, minlength=len(model.states))
    kept = np.sort(
        np.argsort(-counts, kind="stable")[: _MOST_COLOURS - (len(counts) > _MOST_COLOURS)]
    )
    names = [*(label(model.states[at]) for at in kept), *["others"] * (len(kept) < len(counts))]
    numbers = np.full(len(counts), len(kept), np.int8)
    numbers[kept] = np.arange(len(kept))
    grid = np.full((len(lengths), int(lengths.max())), -1, np.int8)
    grid.ravel()[ranges(np.arange(len(grid)) * grid.shape[1], lengths)] = numbers[states]
    order = np.lexsort(grid.T[::-1])
    grid, weights = grid[order], weights[order]
    palette = matplotlib.colormaps["tab10" if len(names) <= 10 else "tab20"](range(len(names)))
    edges, totals = np.arange(grid.shape[1] + 1) + 0.5, weights @ (grid >= 0)
    with drawing(path, 11, 5, notify) as figure:
        index, shares = figure.subplots(1, 2, sharex=True)
        index.imshow(
            np.ma.masked_less(grid, 0),
            ListedColormap(palette),
            vmin=-0.5,
            vmax=len(names) - 0.5,
            aspect="auto",
            interpolation="nearest",
            extent=(0.5, edges[-1], len(grid) + 0.5, 0.5),
        )
        index.set_title(f"The paths of {len(grid):,} sequences, sorted", loc="left")
        index.yaxis.set_major_locator(MaxNLocator(integer=True))
        below, bands = np.zeros(len(totals)), []
        for number, colour in enumerate(palette):
            above = below + divided(weights @ (grid == number), totals)
            bands.append(shares.stairs(above, edges, baseline=below, fill=True, color=colour))
            below = above
        weighted = "weighted " * bool((weights != 1).any())
        shares.set_title(f"The states' {weighted}shares at each position", loc="left")
        shares.set_ylim(0, 1)
        ticks = np.arange(0, len(totals), -(-len(totals) // 8))
        texts = [label(headers[at]) if at < len(headers) else str(at + 1) for at in ticks]
        for axes in index, shares:
            axes.set_xticks(ticks + 1, texts)
        figure.legend(bands, names, loc="outside right center", frameon=False, title="state")


def plot_one(path: str, decoding: Decoding, part: slice, notify: Notify) -> None:
    """A stretch of one sequence. If it is binned, a bar's depth is the path's share."""
    batch, first, length = decoding.batch, part.start, part.stop - part.start
    assert decoding.posteriors is not None
    features = code([[*map(group_of, decoding.encoded.model.states)]])
    on_path = look_up(features.codes, decoding.states[part])
    edges = np.linspace(0, length, min(length, _BINS) + 1).astype(int)
    by_state = np.nan_to_num(np.add.reduceat(decoding.posteriors[part], edges[:-1]))
    chances = np.array([sums_by(features.codes, each) for each in by_state])
    tracks = np.sort(np.argsort(-chances.sum(axis=0), kind="stable")[:_MOST_TRACKS])
    with drawing(path, 10, 1.5 + min(0.8 * len(tracks), 6), notify) as figure:
        axes = figure.subplots()
        for row, feature in enumerate(tracks[::-1]):
            heights = row + 0.68 * chances[:, feature] / np.diff(edges)
            axes.stairs(
                heights,
                edges + first + 0.5,
                baseline=row,
                fill=True,
                color=BLUE,
                alpha=0.75,
                label="posterior, 0 to 1" * (not row),
            )
            axes.axhline(row + 0.68, color=GREY, lw=0.4, ls=":")
            bar = np.tile(matplotlib.colors.to_rgba(ORANGE), (1, len(edges) - 1, 1))
            taken = np.add.reduceat(on_path == feature, edges[:-1], dtype=np.int64) / np.diff(edges)
            bar[0, :, 3] = np.sqrt(taken) * decoding.has_path[0]
            axes.imshow(
                bar,
                extent=(first + 0.5, first + length + 0.5, row - 0.17, row - 0.04),
                aspect="auto",
                interpolation="nearest",
            )
        axes.fill_between([], [], color=ORANGE, label="decoded path")
        axes.set_yticks(
            np.arange(len(tracks)) + 0.3, [label(features.names[at]) for at in tracks[::-1]]
        )
        axes.set(xlim=(first + 0.5, first + length + 0.5), ylim=(-0.3, len(tracks) - 0.25))
        if length <= 60:
            tokens = [*map(label, batch.tokens.texts(part))]
            axes.set_xticks(
                range(first + 1, first + length + 1),
                tokens,
                rotation=90 * (sum(map(len, tokens)) > 70),
            )
        else:
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
            unit = f"bin of {batch.bin_size:,} bases" if batch.bin_size > 1 else "position"
            axes.set_xlabel(unit + f", averaged over {length / _BINS:,.0f}" * (length >= 2 * _BINS))
        some = f", the {len(tracks)} busiest states" * (len(tracks) < len(features.names))
        axes.set_title(f"Sequence {name(batch.ids[0], 50).plain}{some}", loc="left")
        axes.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
