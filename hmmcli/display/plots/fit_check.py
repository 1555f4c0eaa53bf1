"""Observed against expected shares: by position, and for pairs of neighbours."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hmmcli.arrays import Floats, Ints
from hmmcli.display.plots import BLUE, GREY, ORANGE, drawing, label
from hmmcli.errors import Notify
from hmmcli.inference.fit_check import Comparison, FitCheck

_MOST_CHANNELS = 12
_MOST_SYMBOLS = 10  # as many as there are colours
_MOST_PAIRS = 2000
_WORST_MARKERS = "s^vDP"  # one for each pair that is named
_FEW_POSITIONS = 30  # more get smaller dots
_INCHES_A_CHANNEL = 4


def plot_fit_check(check: FitCheck, notify: Notify) -> Figure:
    """A row of two panels for each channel."""
    channels = min(len(check.positions), _MOST_CHANNELS)
    if channels < len(check.positions):
        notify(f"the plot has the first {channels} channels of {len(check.positions)}")
    with drawing(width=12, height=0.4 + _INCHES_A_CHANNEL * channels, notify=notify) as figure:
        rows = figure.subplots(channels, 2, squeeze=False, width_ratios=[3, 2])
        for (left, right), positions, pairs in zip(
            rows, check.positions, check.pairs, strict=False
        ):
            _draw_positions(left, positions)
            _draw_pairs(right, pairs)
    return figure


def _draw_positions(axes: Axes, comparison: Comparison) -> None:
    positions = [int(given) for given in comparison.given]
    misfits = np.abs(comparison.residuals).max(axis=0, initial=0)
    shown = np.sort(_largest(misfits, _MOST_SYMBOLS))
    dot_size = 5 if len(positions) <= _FEW_POSITIONS else 2
    handles = []
    for at, symbol in enumerate(shown):
        colour = f"C{at}"
        handles += axes.plot(positions, comparison.expected[:, symbol], "_-", color=colour)
        axes.plot(positions, comparison.observed[:, symbol], "o", color=colour, ms=dot_size)
    handles.append(Line2D([], [], color="black", marker="o", linestyle=""))
    handles.append(Line2D([], [], color="black"))
    names = [*(label(comparison.symbols[symbol]) for symbol in shown), "observed", "expected"]
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    title = "Symbols by position"
    if len(shown) < len(comparison.symbols):
        title += f", the {len(shown)} that fit worst"
    axes.set(title=_titled(comparison, title), xlabel="position", ylabel="share of sequences")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_pairs(axes: Axes, comparison: Comparison) -> None:
    expected = comparison.expected.ravel()
    observed = comparison.observed.ravel()
    shown = _largest(np.abs(comparison.residuals).ravel(), _MOST_PAIRS)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    axes.plot(expected[shown], observed[shown], "o", color=BLUE, ms=4, alpha=0.6)
    worst = []
    names = []
    for pair, marker in zip(shown, _WORST_MARKERS, strict=False):
        before, after = divmod(pair, len(comparison.symbols))
        names.append(f"{label(comparison.given[before])} → {label(comparison.symbols[after])}")
        worst += axes.plot(expected[pair], observed[pair], marker, color=ORANGE, ms=9, mfc="none")
    if worst:
        axes.legend(
            worst, names, title="worst", loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
    title = "Pairs of neighbours"
    if len(expected) > _MOST_PAIRS:
        title += f", the {_MOST_PAIRS:,} that fit worst"
    axes.set(
        title=_titled(comparison, title),
        xlabel="expected share after the first symbol",
        ylabel="observed share",
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _largest(values: Floats, count: int) -> Ints:
    return np.argsort(-values, kind="stable")[:count]


def _titled(comparison: Comparison, title: str) -> str:
    return f"{label(comparison.channel)}: {title}" if comparison.channel else title
