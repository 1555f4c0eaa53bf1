"""What comes after sequences."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.encoding import Encoded
from hmmcli.engine.forward import current_states
from hmmcli.model import Model
from hmmcli.results.evaluation import END

UNKNOWN = "<unknown>"
_BLOCK_CELLS = 1 << 20


class Prediction(NamedTuple):
    id: str
    next: list[tuple[str, float]]  # most probable first; empty after an impossible sequence
    states: list[float]  # the distribution of the state at the last token


class Predictor:
    def __init__(self, model: Model, top: int) -> None:
        known = len(model.symbols)
        self._names, columns = list(model.symbols), [model.emissions[:, :known]]
        if model.classes:
            self._names.append(UNKNOWN)
            columns.append(model.emissions[:, known:].sum(axis=1, keepdims=True))
        self._outcomes: Floats = model.transitions @ np.hstack(columns)  # state now × what is next
        if model.end is not None:
            self._names.append(END)
            self._outcomes = np.column_stack([self._outcomes, model.end])
        self._top = min(top, len(self._names))

    def __call__(self, encoded: Encoded) -> Iterator[Prediction]:
        states, ids = current_states(encoded.chain, encoded.sequences), encoded.batch.ids
        block = _BLOCK_CELLS // len(self._names) + 1
        for at in range(0, len(ids), block):
            now = states[at : at + block]
            symbols, chances = self._best(now @ self._outcomes)
            for id_, row, some, their in zip(
                ids[at : at + block], now.tolist(), symbols, chances, strict=True
            ):
                ahead = [(self._names[s], p) for s, p in zip(some, their, strict=True) if p > 0]
                yield Prediction(id_, ahead, row)

    def _best(self, chances: Floats) -> tuple[list[list[int]], list[list[float]]]:
        """Equal chances go to the earlier symbol."""
        if self._top > 20:
            best = np.argsort(-chances, axis=1, kind="stable")[:, : self._top]
            return best.tolist(), np.take_along_axis(chances, best, 1).tolist()
        rows, symbols, values = np.arange(len(chances)), [], []
        for _ in range(self._top):  # a few passes beat a sort of a large vocabulary
            symbols.append(column := chances.argmax(axis=1))
            values.append(chances[rows, column])
            chances[rows, column] = -1
        return np.transpose(symbols).tolist(), np.transpose(values).tolist()
