"""What `decode --plot` draws: many short sequences together, or else one with its posteriors."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.cli.options import PlotPath, option
from hmmcli.data.sequences import Batch
from hmmcli.errors import Notify, UserError, quoted
from hmmcli.inference.paths import Decoding
from hmmcli.model import Model

_MANY = 10  # sequences
_SHORT = 2000  # tokens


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
        text = (self.plot_range or ":").replace(",", "")
        match = re.fullmatch(r"([0-9]{0,18})[:-]([0-9]{0,18})", text)
        self._first, self._last = (int(match[1] or 1), int(match[2] or 10**18)) if match else (0, 0)
        if not 0 < self._first <= self._last:
            raise UserError(f"--plot-range cannot be {quoted(text)}", "Write FIRST:LAST, from 1.")
        self._one: Batch | None = None
        self._headers: list[str] = []
        self._paths: list[tuple[Ints, Ints, Floats]] | None = None if is_chosen else []

    def add(self, result: Decoding) -> None:
        if not self.plot:
            return
        batch = result.batch
        if self._one is None and (self.plot_sequence is None or self.plot_sequence in batch.ids):
            index = 0 if self.plot_sequence is None else batch.ids.index(self.plot_sequence)
            self._one = batch.select(index, index + 1)
            self._one.check_cells(len(result.encoded.model.states))
            if batch.sheet and batch.sheet.header:
                self._headers = batch.sheet.header[batch.sheet.ids is not None :]
        if self._paths is not None and batch.lengths.max() <= _SHORT:
            weights, kept = batch.counts, result.has_path
            states = result.states[kept.repeat(batch.lengths)]
            self._paths.append((states, batch.lengths[kept], weights[kept]))
        else:
            self._paths = None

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
        from hmmcli.display.plots.paths import plot_many, plot_one

        if self._paths and sum(len(lengths) for _, lengths, _ in self._paths) >= _MANY:
            states, lengths, weights = map(np.concatenate, zip(*self._paths, strict=True))
            plot_many(self.plot, model, states, lengths, weights, self._headers, notify)
        else:
            part = slice(self._first - 1, min(self._last, int(self._one.lengths[0])))
            plot_one(self.plot, decoder(self._one, posteriors=True), part, notify)
