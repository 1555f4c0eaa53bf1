"""What a plot of decoded paths shows: many short ones together, or else one with its posteriors."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.errors import Notify, UserError, quoted
from hmmcli.inference.paths import Decoding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MANY = 10  # sequences
_SHORT = 2000  # tokens


class _ShortPaths(NamedTuple):
    """Those of one batch, end to end."""

    states: Ints
    lengths: Ints
    weights: Floats


class _Chosen(NamedTuple):
    """The sequence to draw, if only one is drawn."""

    decoding: Decoding
    at: int

    @property
    def length(self) -> int:
        return int(self.decoding.batch.lengths[self.at])


class PathPlot:
    """Keeps what the plot needs of each batch. With an id or positions, it shows one sequence."""

    def __init__(self, sequence: str | None, positions: tuple[int, int] | None) -> None:
        self._id = sequence
        self._positions = positions  # the first and the last, from 1
        self._one: _Chosen | None = None
        self._may_draw_many = sequence is None and positions is None
        self._paths: list[_ShortPaths] = []

    def add(self, result: Decoding) -> None:
        if self._one is None:
            self._look_for_one(result)
        if self._may_draw_many:
            self._keep_paths(result)

    def _look_for_one(self, result: Decoding) -> None:
        batch = result.batch
        if self._id is None:
            index = 0
        elif self._id in batch.ids:
            index = batch.ids.index(self._id)
        else:
            return
        batch.select(index, index + 1).check_cells(len(result.encoded.model.states))
        self._one = _Chosen(result, index)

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
        if self._one is None:
            problem = f"no sequence has the id {quoted(self._id or '')}"
            raise UserError(problem, "Check --plot-sequence.")
        if self._positions and self._positions[0] > self._one.length:
            problem = f"the sequence to plot ends at {self._one.length:,}"
            raise UserError(problem, "--plot-range counts tokens, or bins of ChromHMM's files.")

    def figure(self, jobs: int | None, notify: Notify) -> "Figure":
        """Once `check` has passed."""
        from hmmcli.display.plots.many_paths import plot_many
        from hmmcli.display.plots.one_path import plot_one

        one = self._one
        assert one is not None
        if sum(len(paths.lengths) for paths in self._paths) >= _MANY:
            return plot_many(
                one.decoding.encoded.model,
                states=np.concatenate([paths.states for paths in self._paths]),
                lengths=np.concatenate([paths.lengths for paths in self._paths]),
                weights=np.concatenate([paths.weights for paths in self._paths]),
                headers=_headers(one.decoding),
                notify=notify,
            )
        first, last = self._positions or (1, one.length)
        part = slice(first - 1, min(last, one.length))
        return plot_one(one.decoding, one.at, part, jobs=jobs, notify=notify)


def _headers(decoding: Decoding) -> list[str]:
    """What a wide table calls each position."""
    sheet = decoding.batch.sheet
    if not sheet or not sheet.header:
        return []
    return sheet.header if sheet.ids is None else sheet.header[1:]
