"""How each start climbed, and BIC by size."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hmmcli.display.plots import BLUE, GREY, ORANGE, drawing
from hmmcli.errors import Notify
from hmmcli.training.unsupervised import Fit


def plot_training(path: str, chosen: Fit, notify: Notify) -> None:
    fits = chosen.sizes
    sampled = chosen.attempts[0].sampled_tokens if chosen.attempts else None
    panels = 1 + bool(sampled) + (len(fits) > 1)
    with drawing(path, 2 + 4 * panels, 4, notify) as figure:
        axes = list(figure.subplots(1, panels, squeeze=False)[0])
        runs = [
            attempt.history for attempt in chosen.attempts if attempt.sampled_tokens == sampled
        ] or [chosen.history]
        title = f"{len(chosen.model.states)} states, {len(runs)} start{'s' * (len(runs) > 1)}"
        _curves(
            axes[0],
            title + ", on a sample" * bool(sampled),
            [[row.log_likelihood for row in run] for run in runs],
        )
        if sampled:
            _curves(
                axes[1],
                "The best, on all the data",
                [[row.log_likelihood for row in chosen.history]],
            )
        if len(fits) > 1:
            sizes, bics = ([fit.fields()[key] for fit in fits] for key in ("states", "bic"))
            axes[-1].plot(sizes, bics, "o-", color=BLUE)
            axes[-1].plot(
                len(chosen.model.states),
                chosen.fields()["bic"],
                "o",
                color=ORANGE,
                ms=10,
                label="saved",
            )
            axes[-1].set(title="BIC: lower is better", xlabel="states")
            axes[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
            axes[-1].legend(frameon=False)


def _curves(axes: Axes, title: str, curves: list[list[float]]) -> None:
    best = max(curves, key=lambda curve: curve[-1])
    for curve in curves:
        axes.plot(curve, color=GREY, lw=0.7, marker=".", markevery=[-1])
    axes.plot(best, color=ORANGE, lw=2, marker="o", markevery=[-1], label="best")
    low = min(curve[min(1, len(curve) - 1)] for curve in curves)
    if len(curves) > 1 and low < best[-1]:  # random starts lie far below everything of interest
        axes.set_ylim(low - 0.05 * (best[-1] - low), best[-1] + 0.05 * (best[-1] - low))
        axes.legend(frameon=False, loc="lower right")
    axes.set(title=title, xlabel="iteration", ylabel="log-likelihood")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
