"""`plot`: the commands' pictures, as figures."""

import re
import subprocess
import sys
from io import BytesIO

import numpy as np
import oracle
import pytest
from conftest import SAMPLES, general, write
from conftest import hmmcli as command
from matplotlib.image import imread

import hmmcli


def assert_same_picture(figure, path):
    figure.savefig("python.png")
    assert np.array_equal(imread("python.png"), imread(path))


def test_a_model_is_the_picture_of_show():
    path = general(states=["$\\broken{$", "<b>$x$"])
    command("show", path, "--plot", "a.png")
    figure = hmmcli.plot(hmmcli.load(path))
    assert_same_picture(figure, "a.png")
    assert imread(BytesIO(figure._repr_png_())).std() > 0


@pytest.mark.parametrize(
    "lines, flags, keywords",
    [
        (9, [], {}),
        (10, [], {}),
        (10, ["--plot-sequence", 3, "--plot-range", "2:9"], {"sequence": "3", "positions": (2, 9)}),
    ],
)
def test_a_decoding_is_the_picture_of_decode(lines, flags, keywords):
    model = hmmcli.load(general())
    write("a.txt", "".join("x " * line + "y y\n" for line in range(lines)))
    command("decode", general(), "a.txt", "--plot", "a.png", *flags)
    figure = hmmcli.plot(hmmcli.decode(model, hmmcli.read("a.txt", model)), **keywords)
    assert len(figure.axes) == (2 if lines == 10 and not keywords else 1)
    assert_same_picture(figure, "a.png")


def test_a_fit_is_the_picture_of_train_em():
    path = SAMPLES / "jobs-today.txt"
    command(
        "train-em", path, "--states", "1..2", "--restarts", 2, "-o", "m.yaml", "--plot", "a.png"
    )
    fit = hmmcli.train_em(hmmcli.read(path), states=range(1, 3), restarts=2)
    assert_same_picture(hmmcli.plot(fit), "a.png")


def test_the_posteriors_drawn_are_the_chosen_sequences_under_the_decodings_options():
    model = hmmcli.load(general())
    decoding = hmmcli.decode(model, [["y"], ["x", "?", "y"]], missing=["?"])
    emissions = np.vstack([model.emissions.T, [1, 1]])
    chain = oracle.Chain(model.start, model.transitions, emissions, np.ones(2))
    gamma = oracle.in_log_space(chain, [0, 2, 1])[2]
    (axes,) = hmmcli.plot(decoding, sequence="2").axes
    assert axes.patches[0].get_data().values == pytest.approx(0.68 * gamma[:, 1])
    assert axes.images[0].get_array()[0, :, -1].tolist() == [0, 0, 1]


def test_plot_changes_no_setting_and_leaves_pyplot_alone():
    program = f"""
import sys, warnings, hmmcli, matplotlib
model = hmmcli.load({general()!r})
settings = dict(dict.items(matplotlib.rcParams))  # its own items() would import pyplot
hmmcli.plot(model)._repr_png_()
assert dict(dict.items(matplotlib.rcParams)) == settings
assert "matplotlib.pyplot" not in sys.modules
assert ("ignore", None, Warning, None, 0) not in warnings.filters
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_plot_without_matplotlib_says_how_to_get_it():
    program = "import sys; sys.modules['matplotlib'] = None; import hmmcli; "
    program += f"hmmcli.plot(hmmcli.load({general()!r}))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "UserError: plot needs matplotlib" in done.stderr and ".[plot]" in done.stderr


@pytest.mark.parametrize(
    "keywords, problem",
    [
        ({"sequence": "7"}, "no sequence has the id '7'"),
        ({"sequence": 0}, "not a string"),
        ({"positions": 2}, "not a pair"),
        ({"positions": (0, 2)}, "cannot be 0"),
        ({"positions": (2, 1)}, "cannot be 1"),
        ({"positions": (3, 4)}, "ends at 2"),
    ],
)
def test_a_bad_choice_is_refused_in_pythons_words(keywords, problem):
    decoding = hmmcli.decode(hmmcli.load(general()), [["x", "y"]])
    with pytest.raises(hmmcli.UserError, match=problem) as caught:
        hmmcli.plot(decoding, **keywords)
    assert not re.search("plot[-_]", caught.value.remedy)


def test_what_has_no_plot_is_refused():
    model = hmmcli.load(general())
    with pytest.raises(hmmcli.UserError, match="no plot of Evaluation"):
        hmmcli.plot(hmmcli.evaluate(model, [["x"]]))
    with pytest.raises(hmmcli.UserError, match="choose from a decoding"):
        hmmcli.plot(model, sequence="1")
