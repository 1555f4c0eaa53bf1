"""Events in a model's terms, a few at a time. What `encoding.py` finds for a batch is kept here."""

from collections.abc import Sequence, Set

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import latin_runs, spelling
from hmmcli.alphabets.numerals import numbers_in
from hmmcli.arrays import Floats, log
from hmmcli.data.encoding import Unknown
from hmmcli.data.evidence import evidence_of
from hmmcli.data.observations import Observations, as_context
from hmmcli.engine.problem import RowSequences
from hmmcli.errors import UserError, quoted
from hmmcli.model import Channel, Model
from hmmcli.model.lookup import IMPOSSIBLE_OUTCOME, MISSING_OUTCOME
from hmmcli.model.tables import NO_HISTORY

# Each channel's outcome at an event, then at the one before, and so on for the model's context.
Outcomes = tuple[int, ...]

MISSING_ROW = 0  # as in `engine/loops/filtering.py`
_MOST_REMEMBERED = 100_000  # distinct events
_MOST_REMEMBERED_NUMBERS = 4_000_000


class ChannelReader:
    """One channel's outcomes, by the rules of `encode`, but for a stream that must go on:
    without a policy an unknown token is no error, and text in place of a number is unknown.
    """

    def __init__(
        self, model: Model, channel: Channel, missing: Set[str], unknown: str | None
    ) -> None:
        self.channel = channel
        self._model = model
        self._missing = missing
        self._missing_numbers = set(numbers_in(list(missing)).tolist())
        self._unknown = unknown or Unknown.GUESS_OR_IMPOSSIBLE

    def outcomes(self, tokens: Sequence[str]) -> list[int]:
        bins = self.channel.bins
        if bins is None:
            return list(map(self._of_text, tokens))
        numbers = numbers_in(tokens)
        places = bins.holding(numbers).tolist()
        return list(map(self._of_measurement, tokens, numbers.tolist(), places))

    def _of_measurement(self, token: str, number: float, place: int) -> int:
        if number != number:  # NaN, for text
            return self._of_text(token)
        if number in self._missing_numbers or self.channel.symbols[place] in self._missing:
            return MISSING_OUTCOME
        return place

    def _of_text(self, token: str) -> int:
        folded = token if self._model.mixed_words is None else latin_runs.fold(token)
        if token in self._missing or folded in self._missing:
            return MISSING_OUTCOME
        outcome = self.channel.symbol_numbers.get(folded)
        return self._of_unknown(token) if outcome is None else outcome

    def _of_unknown(self, token: str) -> int:
        channel = self.channel
        if channel.classes and self._unknown == Unknown.GUESS_OR_IMPOSSIBLE:
            return spelling.classify(token, channel.class_numbers)
        if self._unknown == Unknown.ERROR:
            from hmmcli.alphabets.unknown_tokens import unknown_token_remedy

            within = f" in {quoted(channel.name)}" if channel.name else ""
            remedy = unknown_token_remedy(token, channel.symbols, self._model.states, read_as="")
            raise UserError(f"unknown token {quoted(token)}{within}", remedy)
        return MISSING_OUTCOME if self._unknown == Unknown.MISSING else IMPOSSIBLE_OUTCOME


class RememberedEvidence:
    """The rows of the distinct events so far. When there are too many, it starts afresh.

    Only the forward step can tell that a token is impossible, and so no context for the next.
    So an event has a row for each length of context, from none up, and the loop chooses.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._rows_an_event = 1 + model.context
        numbers_an_event = self._rows_an_event * (len(model.states) + len(model.channels))
        self._most = min(_MOST_REMEMBERED, _MOST_REMEMBERED_NUMBERS // numbers_an_event)
        self._forget()

    def _forget(self) -> None:
        self._first_rows: dict[Outcomes, int] = {}
        self._filled = self._rows_an_event  # with those of a missing token
        self.table: Floats = np.zeros((self._filled, len(self._model.states)))  # in logarithms

    def rows(self, events: Sequence[Outcomes]) -> list[int]:
        """The first row of each. They hold until the next call."""
        try:
            return [self._first_rows[event] for event in events]
        except KeyError:
            pass
        if len(self._first_rows) > self._most:
            self._forget()
        self._learn([event for event in dict.fromkeys(events) if event not in self._first_rows])
        return [self._first_rows[event] for event in events]

    def _learn(self, events: list[Outcomes]) -> None:
        count = len(events) * self._rows_an_event
        stop = self._filled + count
        size = count * len(self._model.states)
        limits.check_numbers(size, "these events' evidence", "Give fewer events at a time.")
        if stop > len(self.table):
            self.table = np.pad(self.table, [(0, stop), (0, 0)])

        outcomes = np.array(events).reshape(len(events), self._rows_an_event, -1)
        evidence = evidence_of(self._model, self._with_each_length_of_context(outcomes))
        logs = evidence.table if evidence.in_logs else log(evidence.table)
        self.table[self._filled : stop] = logs.T
        first_rows = np.arange(self._filled, stop, self._rows_an_event)
        first_rows[(outcomes[:, 0] == MISSING_OUTCOME).all(axis=1)] = MISSING_ROW
        self._filled = stop
        self._first_rows.update(zip(events, first_rows.tolist(), strict=True))

    def _with_each_length_of_context(self, outcomes: np.ndarray) -> Observations:
        """`outcomes` is event × tokens back × channel."""
        lengths = np.tile(np.arange(self._rows_an_event), len(outcomes))
        by_channel = []
        for number, channel in enumerate(self._model.channels):
            queries = outcomes[:, : 1 + channel.context, number].T.repeat(self._rows_an_event, 1)
            for back in range(1, len(queries)):
                earlier = as_context(queries[back], channel)
                queries[back] = np.where(back <= lengths, earlier, NO_HISTORY)
            by_channel.append(queries)
        every_row = RowSequences(np.arange(len(lengths)), np.array([0, len(lengths)]))
        return Observations(every_row, by_channel)
