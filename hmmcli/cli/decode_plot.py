"""The options of `decode --plot`."""

import re
from dataclasses import dataclass
from typing import Annotated

from hmmcli.cli.options import PlotPath, Runtime, option
from hmmcli.display.path_plot import PathPlot
from hmmcli.errors import UserError, quoted
from hmmcli.inference.paths import Decoding

_RANGE = re.compile(r"(?P<first>[0-9]{0,18})[:-](?P<last>[0-9]{0,18})")
_PAST_ANY_END = 10**18


def _positions(text: str) -> tuple[int, int]:
    """The first and the last of `--plot-range`. Either may be left out."""
    text = text.replace(",", "")
    if match := _RANGE.fullmatch(text):
        first = int(match["first"] or 1)
        last = int(match["last"] or _PAST_ANY_END)
        if 1 <= first <= last:
            return first, last
    raise UserError(f"--plot-range cannot be {quoted(text)}", "Write FIRST:LAST, from 1.")


@dataclass
class Plotting:
    plot: PlotPath = None
    plot_sequence: Annotated[
        str | None, option("Output", metavar="ID", help="Plot this sequence alone.")
    ] = None
    plot_range: Annotated[
        str | None, option("Output", metavar="FIRST:LAST", help="Plot only these positions of it.")
    ] = None

    def __post_init__(self) -> None:
        is_chosen = self.plot_sequence is not None or self.plot_range is not None
        if is_chosen and not self.plot:
            raise UserError("there is no plot to choose for", "Add --plot FILE.")
        positions = None if self.plot_range is None else _positions(self.plot_range or ":")
        self._paths = PathPlot(self.plot_sequence, positions)

    def add(self, result: Decoding) -> None:
        if self.plot:
            self._paths.add(result)

    def check(self) -> None:
        if self.plot:
            self._paths.check()

    def draw(self, runtime: Runtime) -> None:
        if self.plot:
            from hmmcli.display.plots import save_figure

            save_figure(self._paths.figure(runtime.jobs, runtime.note), self.plot)
