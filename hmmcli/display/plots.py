"""Plots. Only `--plot` imports this module, and with it matplotlib."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from hmmcli.arrays import Floats, look_up
from hmmcli.display.models import busiest
from hmmcli.display.tables import name
from hmmcli.errors import Notify
from hmmcli.formats import files
from hmmcli.model import Model
from hmmcli.results.decoding import Decoding, feature_of
from hmmcli.results.structure import StateProfile
from hmmcli.sequences import code

if TYPE_CHECKING:
    from hmmcli.learning.unsupervised import Fit

_BLUE, _ORANGE, _GREY = "#2b6cb0", "#dd6b20", "#a0aec0"
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "PingFang SC",
    "Microsoft YaHei",
    "WenQuanYi Zen Hei",
)
_BINS = 900
_MOST_TRACKS = 16
_MOST_CELLS = 40  # along one side of a heat map


def _label(text: str) -> str:
    return name(text, 16).plain


@contextmanager
def _figure(path: str, width: float, height: float, notify: Notify) -> Iterator[Figure]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    style = {
        "font.family": ["DejaVu Sans", *[font for font in _CJK_FONTS if font in installed]],
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "svg.hashsalt": "hmmcli",
    }
    kind = files.split_extension(path)[1][1:]
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:  # type: ignore[arg-type,unused-ignore]
        warnings.simplefilter("always")
        figure = Figure((width, height), dpi=150, layout="constrained")
        yield figure
        with files.replacing(path) as stream:
            figure.savefig(stream, format=kind, metadata=undated)
    if any("Glyph" in str(warning.message) for warning in caught):
        notify(f"{path}: no installed font has some of the characters; try Noto Sans CJK")


def plot_training(path: str, fits: Sequence["Fit"], chosen: "Fit", notify: Notify) -> None:
    panels = 1 + bool(chosen.sampled_tokens) + (len(fits) > 1)
    with _figure(path, 2 + 4 * panels, 4, notify) as figure:
        axes = list(figure.subplots(1, panels, squeeze=False)[0])
        runs = [attempt.history for attempt in chosen.attempts] or [chosen.history]
        title = f"{len(chosen.model.states)} states, {len(runs)} start{'s' * (len(runs) > 1)}"
        _curves(
            axes[0],
            title + ", on a sample" * bool(chosen.sampled_tokens),
            [[row.log_likelihood for row in run] for run in runs],
        )
        if chosen.sampled_tokens:
            _curves(
                axes[1],
                "The best, on all the data",
                [[row.log_likelihood for row in chosen.history]],
            )
        if len(fits) > 1:
            sizes, bics = ([fit.fields()[key] for fit in fits] for key in ("states", "bic"))
            axes[-1].plot(sizes, bics, "o-", color=_BLUE)
            axes[-1].plot(
                len(chosen.model.states),
                chosen.fields()["bic"],
                "o",
                color=_ORANGE,
                ms=10,
                label="saved",
            )
            axes[-1].set(title="BIC: lower is better", xlabel="states")
            axes[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
            axes[-1].legend(frameon=False)


def _curves(axes: Axes, title: str, curves: list[list[float]]) -> None:
    best = max(curves, key=lambda curve: curve[-1])
    for curve in curves:
        axes.plot(curve, color=_GREY, lw=0.7, marker=".", markevery=[-1])
    axes.plot(best, color=_ORANGE, lw=2, marker="o", markevery=[-1], label="best")
    low = min(curve[min(1, len(curve) - 1)] for curve in curves)
    if len(curves) > 1 and low < best[-1]:  # random starts lie far below everything of interest
        axes.set_ylim(low - 0.05 * (best[-1] - low), best[-1] + 0.05 * (best[-1] - low))
        axes.legend(frameon=False, loc="lower right")
    axes.set(title=title, xlabel="iteration", ylabel="log-likelihood")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def plot_decoding(path: str, decoding: Decoding, notify: Notify) -> None:
    """The first sequence. A long one is binned, and a bar's depth is the path's share."""
    batch, part = decoding.encoded.batch, decoding.encoded.batch.part(0)
    assert decoding.posteriors is not None
    features = code([[*map(feature_of, decoding.encoded.model.states)]])
    on_path, length = look_up(features.codes, decoding.states[part]), part.stop
    edges = np.linspace(0, length, min(length, _BINS) + 1).astype(int)
    chances = (
        np.add.reduceat(decoding.posteriors[part], edges[:-1])
        @ np.eye(len(features.names))[features.codes]
    )
    tracks = np.sort(np.argsort(-chances.sum(axis=0), kind="stable")[:_MOST_TRACKS])
    with _figure(path, 10, 1.5 + min(0.8 * len(tracks), 6), notify) as figure:
        axes = figure.subplots()
        for row, feature in enumerate(tracks[::-1]):
            heights = row + 0.68 * chances[:, feature] / np.diff(edges)
            axes.stairs(
                heights,
                edges + 0.5,
                baseline=row,
                fill=True,
                color=_BLUE,
                alpha=0.75,
                label="posterior, 0 to 1" * (not row),
            )
            axes.axhline(row + 0.68, color=_GREY, lw=0.4, ls=":")
            bar = np.tile(matplotlib.colors.to_rgba(_ORANGE), (1, len(edges) - 1, 1))
            taken = np.add.reduceat(on_path == feature, edges[:-1], dtype=np.int64) / np.diff(edges)
            bar[0, :, 3] = np.sqrt(taken) * decoding.has_path[0]
            axes.imshow(
                bar,
                extent=(0.5, length + 0.5, row - 0.17, row - 0.04),
                aspect="auto",
                interpolation="nearest",
            )
        axes.fill_between([], [], color=_ORANGE, label="decoded path")
        axes.set_yticks(
            np.arange(len(tracks)) + 0.3, [_label(features.names[at]) for at in tracks[::-1]]
        )
        axes.set(xlim=(0.5, length + 0.5), ylim=(-0.3, len(tracks) - 0.25))
        if length <= 60:
            tokens = [*map(_label, batch.tokens.texts(part))]
            axes.set_xticks(
                range(1, length + 1), tokens, rotation=90 * (sum(map(len, tokens)) > 70)
            )
        else:
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
            axes.set_xlabel(
                "position" + f", in bins of {length / _BINS:,.0f}" * (length >= 2 * _BINS)
            )
        some = f", the {len(tracks)} busiest states" * (len(tracks) < len(features.names))
        axes.set_title(f"Sequence {name(batch.ids[0], 50).plain}{some}", loc="left")
        axes.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)


def plot_model(path: str, model: Model, profiles: Sequence[StateProfile], notify: Notify) -> None:
    shown = busiest(profiles, _MOST_CELLS)
    emissions = model.emissions[shown, : len(model.symbols)]
    symbols = np.arange(len(model.symbols))
    if len(symbols) > _MOST_CELLS:
        symbols = np.argsort(
            -np.array([profiles[at].share + 1e-6 for at in shown]) @ emissions, kind="stable"
        )[:_MOST_CELLS]
    names = [model.states[at] for at in shown]
    leaving = model.rows()["transitions"][np.ix_(shown, [*shown, *[-1] * (model.end is not None)])]
    widths = [leaving.shape[1] + 1, len(symbols) + 1]
    with _figure(
        path, min(3 + 0.55 * sum(widths), 16), min(1.8 + 0.5 * len(shown), 8), notify
    ) as figure:
        left, right = figure.subplots(1, 2, width_ratios=widths)
        of_states = f", {len(shown)} busiest states" * (len(shown) < len(model.states))
        of_symbols = f", {len(symbols)} commonest symbols" * (len(symbols) < len(model.symbols))
        _heat_map(
            left, f"Transitions{of_states}", leaving, names, [*names, "<end>"], sum(widths) < 26
        )
        _heat_map(
            right,
            f"Emissions{of_symbols}",
            emissions[:, symbols],
            names,
            [model.symbols[at] for at in symbols],
            sum(widths) < 26,
        )
        figure.colorbar(right.images[0], ax=right, label="probability", fraction=0.04)


def _heat_map(
    axes: Axes, title: str, values: Floats, rows: list[str], columns: list[str], numbered: bool
) -> None:
    axes.imshow(
        values, cmap="Blues", norm=PowerNorm(0.5, 0, 1), aspect="auto", interpolation="nearest"
    )
    labels = [*map(_label, columns[: values.shape[1]])]
    axes.set_xticks(
        range(len(labels)), labels, rotation=90 * (max(map(len, labels)) > (6 if numbered else 1))
    )
    axes.set_yticks(range(len(rows)), [*map(_label, rows)])
    axes.set_title(title, loc="left")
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
