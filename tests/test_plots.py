"""Plots, by what is drawn in them."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, SAMPLES, general, hmmcli, inline, refused, visible, write
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.image import imread


@pytest.fixture
def figures(monkeypatch):
    saved, save = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, *a, **k: saved.append(figure) or save(figure, *a, **k)
    )
    return saved


def texts(labels):
    return [label.get_text() for label in labels]


def test_a_model_is_drawn_with_its_numbers_and_any_name_as_plain_text(figures):
    hmmcli("show", general(states=["$\\broken{$", "_b"]), "--plot", "a.png")
    transitions, emissions = figures[0].axes[:2]
    assert transitions.images[0].get_array().tolist() == [[0.7, 0.3], [0.4, 0.6]]
    assert texts(emissions.texts) == ["0.9", "0.1", "0.2", "0.8"]
    assert texts(transitions.get_yticklabels()) == ["$\\broken{$", "_b"]
    assert 0.2 < (imread("a.png")[..., :3].min(axis=2) < 0.9).mean() < 0.9


def test_each_channel_has_a_heat_map(figures):
    hmmcli("show", Path(__file__).parent / "models/version-2.yaml", "--plot", "a.pdf")
    assert [axes.get_title("left") for axes in figures[0].axes[:3]] == [
        "Transitions",
        "base",
        "mark",
    ]
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")


def test_a_chosen_stretch_of_a_chosen_sequence(figures):
    given = general(), *inline("x x", "x y y x y")
    hmmcli("decode", *given, "--plot", "a.svg", "--plot-sequence", 2, "--plot-range", "2:4")
    (axes,) = figures[0].axes
    gamma = [float(row["B"]) for row in hmmcli("decode", *given, "--posteriors").rows[3:6]]
    assert texts(axes.get_xticklabels()) == ["y", "y", "x"] and axes.get_xlim() == (1.5, 4.5)
    assert axes.patches[0].get_data().values == pytest.approx(np.multiply(gamma, 0.68))
    assert re.search("<!-- Sequence 2 -->", Path("a.svg").read_text())
    assert "no sequence has the id" in refused(
        "decode", *given, "--plot", "b.png", "--plot-sequence", 3
    )
    assert "ends at 2" in refused("decode", *given, "--plot", "b.png", "--plot-range", "3:")


def test_many_short_sequences_are_all_drawn(figures):
    write("a.txt", "y y x\n" * 4 + "x y\n" * 8)
    hmmcli("decode", visible("xy"), "a.txt", "--plot", "a.png")
    index, shares = figures[0].axes
    assert index.images[0].get_array().tolist() == [[0, 1, None]] * 8 + [[1, 1, 0]] * 4
    assert shares.patches[0].get_data().values == pytest.approx([2 / 3, 0, 1])


def test_training_shows_each_start_and_each_size(figures):
    options = "--states", "1..3", "--restarts", 2, "-o", "m.yaml", "--format", "json"
    report = hmmcli("train-em", SAMPLES / "jobs-today.txt", *options, "--plot", "a.png").json
    curves, sizes = figures[0].axes
    assert len(curves.lines) == len(report["starts"]) + 1
    assert sizes.lines[0].get_ydata().tolist() == [size["bic"] for size in report["sizes"]]


def test_any_installed_font_with_the_characters_is_used(figures, monkeypatch):
    bundled = font_manager.findfont("STIXGeneral")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [bundled])
    assert "font" not in hmmcli("show", general(states=["𝒜", "B"]), "--plot", "a.png").err
    assert "STIXGeneral" in figures[0].axes[0].get_yticklabels()[0].get_fontfamily()
    assert (
        "no installed font has '中'" in hmmcli("show", general(states="中B"), "--plot", "a.png").err
    )


def test_a_plot_without_matplotlib_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("hmmcli.errors.find_spec", lambda name: None)
    assert 'pip install ".[plot]"' in refused("show", general(), "--plot", "a.png")


@pytest.mark.parametrize(
    "backend", ["module://matplotlib_inline.backend_inline", "inline", "qtagg"]
)
def test_a_notebooks_backend_is_not_needed(monkeypatch, backend):
    monkeypatch.setenv("MPLBACKEND", backend)
    subprocess.run([BIN / "hmmcli", "show", general(), "--plot", "a.png"], check=True)
    assert imread("a.png").std() > 0


def test_the_shares_of_many_sequences_are_weighted(figures):
    table = write("a.csv", "n,t1,t2\n" + "1,x,x\n" * 9 + "27,y,y\n")
    hmmcli("decode", visible("xy"), table, "--weight-column", "n", "--plot", "a.png")
    assert figures[0].axes[1].patches[0].get_data().values.tolist() == [0.25, 0.25]
