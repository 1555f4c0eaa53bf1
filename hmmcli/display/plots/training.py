"""How each start climbed, and BIC by size."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hmmcli.display.plots import BLUE, GREY, ORANGE, drawing
from hmmcli.errors import Notify
from hmmcli.training.em.baum_welch import Iteration
from hmmcli.training.fit import Fit

_MARGIN = 0.05  # above and below the curves, as a share of their range


def plot_training(chosen: Fit, notify: Notify) -> Figure:
    sampled_tokens = chosen.attempts[0].sampled_tokens if chosen.attempts else None
    histories = [
        attempt.history for attempt in chosen.attempts if attempt.sampled_tokens == sampled_tokens
    ]
    histories = histories or [chosen.history]
    starts = "1 start" if len(histories) == 1 else f"{len(histories)} starts"
    title = f"{len(chosen.model.states)} states, {starts}"
    compares_sizes = len(chosen.sizes) > 1
    panels = 1
    if sampled_tokens:
        title += ", on a sample"
        panels += 1
    if compares_sizes:
        panels += 1
    with drawing(width=2 + 4 * panels, height=4, notify=notify) as figure:
        axes = figure.subplots(1, panels, squeeze=False)[0]
        _draw_climbs(axes[0], title, histories)
        if sampled_tokens:
            _draw_climbs(axes[1], "The best, on all the data", [chosen.history])
        if compares_sizes:
            _draw_bic(axes[-1], chosen)
    return figure


def _draw_climbs(axes: Axes, title: str, histories: list[list[Iteration]]) -> None:
    curves = [[row.log_likelihood for row in history] for history in histories]
    best = max(curves, key=lambda curve: curve[-1])
    for curve in curves:
        axes.plot(curve, color=GREY, linewidth=0.7, marker=".", markevery=[-1])
    axes.plot(best, color=ORANGE, linewidth=2, marker="o", markevery=[-1], label="best")
    # Before its first update, a random start lies far below everything of interest.
    low = min(curve[1] if len(curve) > 1 else curve[0] for curve in curves)
    high = best[-1]
    if len(curves) > 1 and low < high:
        margin = _MARGIN * (high - low)
        axes.set_ylim(low - margin, high + margin)
        axes.legend(frameon=False, loc="lower right")
    axes.set(title=title, xlabel="iteration", ylabel="log-likelihood")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_bic(axes: Axes, chosen: Fit) -> None:
    sizes = [len(fit.model.states) for fit in chosen.sizes]
    bics = [fit.fields()["bic"] for fit in chosen.sizes]
    axes.plot(sizes, bics, "o-", color=BLUE)
    size = len(chosen.model.states)
    axes.plot(size, chosen.fields()["bic"], "o", color=ORANGE, markersize=10, label="saved")
    axes.set(title="BIC: lower is better", xlabel="states")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
