"""Matches a batch's tokens with a model's symbols, and hands both to the engine."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from unicodedata import normalize

import numpy as np

from hmmcli import spelling
from hmmcli.arrays import Flags, Floats, Ints, look_up, stretch_sums
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.errors import UserError, quoted
from hmmcli.misreads import check_known, unknown_token_remedy
from hmmcli.model import Model
from hmmcli.sequences import MISSING, Batch

BASES = frozenset("ACGTU")
AMBIGUOUS_BASES = frozenset("NRYSWKMBDHVX")


class Unknown(StrEnum):
    ERROR = "error"
    MISSING = "missing"
    IMPOSSIBLE = "impossible"


def chain_of(model: Model, emissions: Floats | None = None) -> Chain:
    """By default its symbols are the model's outcomes, and then a missing observation."""
    ones = np.ones(len(model.states))
    if emissions is None:
        emissions = np.ascontiguousarray(np.concatenate([model.emissions.T, ones[None]]))
    return Chain(
        model.start, model.transitions, emissions, ones if model.end is None else model.end
    )


@dataclass(frozen=True, eq=False)
class Encoded:
    """A batch, and for each of its distinct tokens what the model makes of it."""

    batch: Batch
    model: Model
    rows: Ints  # an outcome of the model; one past them if missing, two if impossible
    is_unknown: Flags

    @cached_property
    def is_missing(self) -> Flags:
        missing: Flags = self.rows == self.model.emissions.shape[1]
        return missing

    @cached_property
    def sequences(self) -> Sequences:
        return Sequences(self.batch.tokens.codes, self.batch.offsets)

    @cached_property
    def chain(self) -> Chain:
        """With a row for each distinct token, so a large vocabulary costs a batch nothing."""
        outcomes = self.model.emissions.shape[1]
        emissions = np.ascontiguousarray(self.model.emissions.T[self.rows.clip(0, outcomes - 1)])
        emissions[self.is_missing] = 1
        emissions[self.rows > outcomes] = 0
        return chain_of(self.model, emissions)

    def count(self, flagged: Flags) -> Ints:
        """How many tokens of each sequence are among the flagged distinct ones."""
        if not flagged.any():
            return np.zeros(len(self.batch), np.int64)
        return stretch_sums(flagged.astype(np.int64), self.batch.tokens.codes, self.batch.offsets)

    def at_each_token(self, values: np.ndarray) -> np.ndarray:
        return look_up(values, self.batch.tokens.codes)


class Encoder:
    def __init__(self, model: Model, missing: Iterable[str], unknown: Unknown | None) -> None:
        """Without a policy, unknown tokens are guessed at if the model can, else an error."""
        self.model = model
        self._missing = {MISSING, *(normalize("NFC", token) for token in missing)}
        self._unknown = unknown
        self._rows = {normalize("NFC", symbol): row for row, symbol in enumerate(model.symbols)}
        self._classes = {name: row for row, name in enumerate(model.classes, len(model.symbols))}
        self._checked_sources: set[str] = set()

    def encode(self, batch: Batch) -> Encoded:
        known, missing = self._rows, self._missing
        if batch.format == "fasta":
            known = self._rows_in_upper_case(batch.source)
            missing = {token.upper() for token in missing} | _missing_bases(known)
        missing_row, names = self.model.emissions.shape[1], batch.tokens.names
        rows = np.array([missing_row if name in missing else known.get(name, -1) for name in names])
        is_unknown = rows < 0
        if batch.source not in self._checked_sources:
            self._checked_sources.add(batch.source)
            check_known(batch, self.model)
        if self._unknown is None and self._classes:
            for index in np.flatnonzero(is_unknown).tolist():
                rows[index] = spelling.classify(names[index], self._classes)
        elif self._unknown in (Unknown.MISSING, Unknown.IMPOSSIBLE):
            rows[is_unknown] = missing_row + (self._unknown is Unknown.IMPOSSIBLE)
        elif (position := batch.tokens.first(is_unknown)) is not None:
            token = batch.tokens.at(position)
            problem = f"unknown token {quoted(token)} ({batch.describe(position)})"
            raise UserError(problem, unknown_token_remedy(token, self.model), batch.where(position))
        return Encoded(batch, self.model, rows, is_unknown)

    def _rows_in_upper_case(self, source: str) -> dict[str, int]:
        rows = {symbol.upper(): row for symbol, row in self._rows.items()}
        if len(rows) < len(self._rows):
            problem = "FASTA ignores letter case, but the model has symbols that differ only in it"
            raise UserError(problem, "Use one sequence a line, with --input-format chars.", source)
        return rows


def _missing_bases(symbols: Collection[str]) -> frozenset[str]:
    """In DNA and RNA, the ambiguity letters that are not symbols."""
    letters = {symbol for symbol in symbols if symbol.isalpha()}
    nucleic = len(letters & BASES) >= 2 and letters <= BASES | AMBIGUOUS_BASES
    return AMBIGUOUS_BASES - letters if nucleic else frozenset()
