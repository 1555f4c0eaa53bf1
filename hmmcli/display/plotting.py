"""The commands' plots, for a Python program."""

from typing import TYPE_CHECKING

from hmmcli.display.path_plot import PathPlot
from hmmcli.errors import UserError, check_range, need_extra, warn
from hmmcli.inference import structure
from hmmcli.inference.fit_check import FitCheck
from hmmcli.inference.paths import Decoding
from hmmcli.model import Model
from hmmcli.training.fit import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    model_or_result: Model | Decoding | Fit | FitCheck,
    *,
    sequence: str | None = None,
    positions: tuple[int, int] | None = None,
    jobs: int | None = None,
) -> "Figure":
    """Draw a model, decoded paths, the course of training or a check of fit, as `--plot` does.

    Parameters
    ----------
    model_or_result : Model, Decoding, Fit or FitCheck
        A model gives heat maps, and a fit the climb of each start. A decoding of 10 or more
        sequences of up to 2,000 tokens gives all their paths, and any other the first
        sequence's path and posteriors. A check of fit gives observed against expected shares.
    sequence : str, optional
        The id of the one sequence of a decoding to draw.
    positions : (int, int), optional
        The first and the last position to draw of one sequence, counted from 1.
    jobs : int, optional
        The most threads to use for the posteriors.

    Returns
    -------
    matplotlib.figure.Figure
        It shows as a notebook cell's value, and `savefig` writes it. pyplot is not involved.

    Examples
    --------
    >>> model = hmmcli.load("samples/casino.yaml")
    >>> rolls = hmmcli.read("samples/rolls.txt", model)
    >>> figure = hmmcli.plot(hmmcli.decode(model, rolls), positions=(101, 200))
    >>> figure.axes[0].get_title("left")
    'Sequence 1'
    >>> figure.savefig("rolls.png")
    """
    need_extra("matplotlib", "plot", "plot")
    if isinstance(model_or_result, Decoding):
        _check_choice_of_path(sequence, positions)
        paths = PathPlot(sequence, positions)
        paths.add(model_or_result)
        paths.check()
        return paths.figure(jobs, warn)
    if not isinstance(model_or_result, Model | Fit | FitCheck):
        problem = f"there is no plot of {type(model_or_result).__name__} objects"
        raise UserError(problem, "Give a model, or the result of decode, train_em or check_fit.")
    if sequence is not None or positions is not None:
        raise UserError("sequence= and positions= choose from a decoding", "Leave them out.")

    from hmmcli.display.plots.fit_check import plot_fit_check
    from hmmcli.display.plots.model import plot_model
    from hmmcli.display.plots.training import plot_training

    if isinstance(model_or_result, FitCheck):
        return plot_fit_check(model_or_result, warn)
    if isinstance(model_or_result, Fit):
        return plot_training(model_or_result, warn)
    return plot_model(model_or_result, structure.profiles(model_or_result), warn)


def _check_choice_of_path(sequence: object, positions: object) -> None:
    if not isinstance(sequence, str | None):  # a number could be an id or an index
        raise UserError("sequence= is not a string", "Give an id, such as data.ids[0].")
    if positions is None:
        return
    if not isinstance(positions, tuple | list) or len(positions) != 2:
        raise UserError("positions= is not a pair", "Give (first, last), from 1.")
    first, last = positions
    check_range("positions", first, least=1)
    check_range("positions", last, least=int(first))
