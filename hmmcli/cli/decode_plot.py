"""What `decode --plot` draws: many short sequences together, or else one with its posteriors."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.cli.options import PlotPath, option
from hmmcli.data.sequences import Batch
from hmmcli.errors import Notify, UserError, quoted
from hmmcli.inference.paths import Decoding
from hmmcli.model import Model

_MANY = 10  # sequences
_SHORT = 2000  # tokens
_RANGE = re.compile(r"(?P<first>[0-9]{0,18})[:-](?P<last>[0-9]{0,18})")
_PAST_ANY_END = 10**18


class _ShortPaths(NamedTuple):
    """Those of one batch, end to end."""

    states: Ints
    lengths: Ints
    weights: Floats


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
        self._first, self._last = _positions(self.plot_range or ":")
        self._one: Batch | None = None
        self._headers: list[str] = []
        self._may_draw_many = not is_chosen
        self._paths: list[_ShortPaths] = []

    def add(self, result: Decoding) -> None:
        if not self.plot:
            return
        if self._one is None:
            self._look_for_one(result)
        if self._may_draw_many:
            self._keep_paths(result)

    def _look_for_one(self, result: Decoding) -> None:
        batch = result.batch
        if self.plot_sequence is None:
            index = 0
        elif self.plot_sequence in batch.ids:
            index = batch.ids.index(self.plot_sequence)
        else:
            return
        self._one = batch.select(index, index + 1)
        self._one.check_cells(len(result.encoded.model.states))
        sheet = batch.sheet
        if sheet and sheet.header:
            self._headers = sheet.header if sheet.ids is None else sheet.header[1:]

    def _keep_paths(self, result: Decoding) -> None:
        batch = result.batch
        if batch.lengths.max() > _SHORT:
            self._may_draw_many = False
            self._paths.clear()
            return
        kept = result.has_path
        states = result.states[kept.repeat(batch.lengths)]
        self._paths.append(_ShortPaths(states, batch.lengths[kept], batch.counts[kept]))

    def check(self) -> None:
        if self.plot and self._one is None:
            raise UserError(
                f"no sequence has the id {quoted(self.plot_sequence or '')}",
                "Check --plot-sequence.",
            )
        if self._one and self._first > self._one.lengths[0]:
            problem = f"the sequence to plot ends at {self._one.lengths[0]:,}"
            raise UserError(problem, "--plot-range counts tokens, or bins of ChromHMM's files.")

    def draw(self, model: Model, decoder: Callable[..., Decoding], notify: Notify) -> None:
        if not self.plot or not self._one:
            return
        from hmmcli.display.plots.many_paths import plot_many
        from hmmcli.display.plots.one_path import plot_one

        if sum(len(paths.lengths) for paths in self._paths) >= _MANY:
            plot_many(
                self.plot,
                model,
                states=np.concatenate([paths.states for paths in self._paths]),
                lengths=np.concatenate([paths.lengths for paths in self._paths]),
                weights=np.concatenate([paths.weights for paths in self._paths]),
                headers=self._headers,
                notify=notify,
            )
        else:
            last = min(self._last, int(self._one.lengths[0]))
            decoding = decoder(self._one, posteriors=True)
            plot_one(self.plot, decoding, slice(self._first - 1, last), notify)
