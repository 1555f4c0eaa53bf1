"""The rows of `filter`: one for each event, and one for each end of an id."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints
from hmmcli.data.sequences import Coded, concatenated
from hmmcli.inference.columns import ByName, Columns, Record, records_of
from hmmcli.inference.filtering import Steps
from hmmcli.model import Model


class LiveRows(NamedTuple):
    ids: Coded
    tokens: Coded
    positions: Ints
    log_probabilities: Floats
    windows: Floats
    states: ByName  # event × state
    is_end: Flags

    @classmethod
    def of(
        cls, model: Model, ids: Coded, tokens: Coded, steps: Steps, *, is_end: bool
    ) -> "LiveRows":
        return cls(
            ids=ids,
            tokens=tokens,
            positions=steps.positions,
            log_probabilities=steps.log_probabilities,
            windows=steps.windows,
            states=ByName(model.states, steps.states),
            is_end=np.full(len(ids.codes), is_end),
        )

    @classmethod
    def joined(cls, parts: list["LiveRows"]) -> "LiveRows":
        if len(parts) == 1:
            return parts[0]
        states = np.concatenate([part.states.values for part in parts])
        return cls(
            ids=concatenated([part.ids for part in parts]),
            tokens=concatenated([part.tokens for part in parts]),
            positions=np.concatenate([part.positions for part in parts]),
            log_probabilities=np.concatenate([part.log_probabilities for part in parts]),
            windows=np.concatenate([part.windows for part in parts]),
            states=ByName(parts[0].states.names, states),
            is_end=np.concatenate([part.is_end for part in parts]),
        )

    def select(self, which: Ints) -> "LiveRows":
        return LiveRows(
            ids=self.ids.select(which),
            tokens=self.tokens.select(which),
            positions=self.positions[which],
            log_probabilities=self.log_probabilities[which],
            windows=self.windows[which],
            states=ByName(self.states.names, self.states.values[which]),
            is_end=self.is_end[which],
        )

    def table(self) -> Columns:
        names, probabilities = self.states
        return {
            "id": self.ids,
            "position": self.positions,
            "token": self.tokens,
            "log_probability": self.log_probabilities,
            "window": self.windows,
            "state": Coded(names, probabilities.argmax(axis=1)),
            "probabilities": self.states,
        }

    def iter_records(self) -> Iterator[Record]:
        return iter(records_of(self.table()))
