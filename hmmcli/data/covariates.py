"""Columns of covariates: which are asked for, and the design that their cells make."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from hmmcli import limits
from hmmcli.alphabets.numerals import numbers_in, with_ambiguous_point
from hmmcli.arrays import Flags, Floats, Ints, index_type, ranges, tally
from hmmcli.data.observations import Observations
from hmmcli.data.sequences import MISSING, POSITION, Batch, Coded, CovariateRequest, Origins, code
from hmmcli.errors import UserError, listed, quoted
from hmmcli.model import Model
from hmmcli.model.effects import Covariate

SHIFTED_PARTS = ("start", "transitions")
_WHOLE = re.compile(r"(-?\d+)(?:\.0+|,0)")  # as pandas writes integers in a column with a gap


def requests_of(covariate: object, factor: object) -> tuple[CovariateRequest, ...]:
    """From the values of the two options: each is `NAME`, `start:NAME` or `transitions:NAME`."""
    requests = [_request(text, is_factor=False) for text in _texts(covariate)]
    requests += [_request(text, is_factor=True) for text in _texts(factor)]
    seen = set()
    for request in requests:
        for part in request.parts:
            if (part, request.column) in seen:
                problem = f"the covariate {quoted(request.column)} is given twice for the {part}"
                raise UserError(problem, "Keep one.")
            seen.add((part, request.column))
    return tuple(requests)


def _texts(value: object) -> list[str]:
    if value is None:
        return []
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [str(value)]
    return list(map(str, value))


def _request(text: str, *, is_factor: bool) -> CovariateRequest:
    prefix, colon, column = text.partition(":")
    parts: tuple[str, ...] = (prefix,)
    if not colon or prefix not in SHIFTED_PARTS:
        column = text
        parts = SHIFTED_PARTS
    if not column.strip():
        raise UserError(f"{quoted(text)} names no covariate", "Give the name of a column.")
    return CovariateRequest(normalize("NFC", column), parts, is_factor)


def columns_to_read(
    models: Iterable[Model | None], requests: Iterable[CovariateRequest] = ()
) -> tuple[str, ...]:
    """Those that the models' effects need, and those that are asked for."""
    columns = [
        covariate.column
        for model in models
        if model is not None and model.effects is not None
        for covariate in model.effects.covariates
    ]
    columns += [request.column for request in requests]
    return tuple(column for column in dict.fromkeys(columns) if column != POSITION)


def category_of(cell: str) -> str:
    """`2.0` is the category `2`."""
    whole = _WHOLE.fullmatch(cell)
    return whole[1] if whole else cell


class PartCells(NamedTuple):
    """A column's cells at the tokens where one part reads it. None of them is empty."""

    batch: Batch
    column: str
    cells: Coded  # at those tokens alone
    is_read: Flags  # at every token

    @classmethod
    def of(cls, batch: Batch, column: str, part: str) -> "PartCells":
        return cls.at(batch, column, is_read_by(part, batch))

    @classmethod
    def at(cls, batch: Batch, column: str, is_read: Flags) -> "PartCells":
        return cls(batch, column, _column(batch, column).select(is_read), is_read).filled()

    def filled(self) -> "PartCells":
        """Itself, if no cell is empty."""
        remedy = "Fill it in, or leave the sequence out."
        self.refuse([name == MISSING for name in self.cells.names], "has no value", remedy)
        return self

    def refuse(self, is_faulty: list[bool] | Flags, fault: str, remedy: str) -> None:
        """If any distinct cell is flagged. In `fault`, `{}` stands for the first such cell."""
        at = self.cells.first(is_faulty)
        if at is None:
            return
        position = int(np.flatnonzero(self.is_read)[at])
        fault = fault.format(quoted(self.cells.at(at)))
        problem = f"the covariate {quoted(self.column)} {fault} ({self.batch.describe(position)})"
        raise UserError(problem, remedy, self.batch.where(position))

    def numbers(self) -> Floats:
        """Of each distinct cell."""
        names = self.cells.names
        numbers = numbers_in(names, decimal_comma=self.batch.has_decimal_comma)
        remedy = "Write it like -1.5; or for categories, train with --factor in its place."
        self.refuse(np.isnan(numbers), "holds numbers, and {} is not one", remedy)
        if self.batch.has_decimal_comma and (example := with_ambiguous_point(names)):
            fault = "has {}, whose point could mark decimals or thousands"
            remedy = "Write a decimal comma, or leave the point out."
            self.refuse([name == example for name in names], fault, remedy)
        return numbers

    def weights(self) -> Floats:
        """Of each distinct cell: its tokens, each counted as often as its sequence."""
        size = len(self.cells.names)
        if self.batch.weights is None:
            return tally(self.cells.codes, size).astype(np.float64)
        by_token = self.batch.weights.repeat(self.batch.lengths)[self.is_read]
        return np.bincount(self.cells.codes, by_token, size).astype(np.float64)


def is_read_by(part: str, batch: Batch) -> Flags:
    """The start reads a sequence's first token, and a transition the token that it leads to."""
    is_first = np.zeros(batch.offsets[-1], bool)
    is_first[batch.offsets[:-1]] = True
    return is_first if part == "start" else ~is_first


def _column(batch: Batch, column: str) -> Coded:
    if column == POSITION:
        names = [str(position + 1) for position in range(batch.lengths.max())]
        return Coded(names, ranges(np.zeros(len(batch), np.int64), batch.lengths))
    if column in batch.covariates:
        return batch.covariates[column]
    if batch.format in ("csv", "jsonl"):
        problem = f"the covariate {quoted(column)} is needed, and the data was read without it"
        remedy = "Give hmmcli.read the model, or name the column in its covariate= or factor=."
    else:
        problem = f"the covariate {quoted(column)} is needed, and this input cannot hold one"
        remedy = "Give a table that has that column: CSV, JSONL or a DataFrame."
    raise UserError(problem, remedy, batch.source)


def with_design(
    observations: Observations, batch: Batch, covariates: Iterable[Covariate]
) -> Observations:
    """With each covariate's terms, which are 0 at the tokens that its part does not read."""
    term_count = 0
    for covariate in covariates:
        read = PartCells.of(batch, covariate.column, covariate.part)
        terms = _terms(read, covariate)
        unread = terms.shape[1]  # the code of a further column, of zeros
        codes: Ints = np.full(len(read.is_read), unread, index_type(unread + 1))
        codes[read.is_read] = read.cells.codes
        term_count += len(terms)
        most_rows = min(len(codes), observations.rows * (unread + 1))
        remedy = "Use fewer categories, or split the data into smaller files."
        limits.check_numbers(term_count * most_rows, "the design of the covariates", remedy)
        observations = observations.with_terms(np.pad(terms, ((0, 0), (0, 1))), codes)
    return observations


def design_of_next_tokens(batch: Batch, covariates: Iterable[Covariate]) -> Floats:
    """Term × sequence, for a further token with the same cells as the last.

    The last token's own design will not do: if it is also the first, no transition has read it.
    """
    is_last = np.zeros(batch.offsets[-1], bool)
    is_last[batch.offsets[1:] - 1] = True
    terms = []
    for covariate in covariates:
        if covariate.part == "start":
            terms.append(np.zeros((len(covariate.terms), len(batch))))
        else:
            read = PartCells.at(batch, covariate.column, is_last)
            terms.append(_terms(read, covariate)[:, read.cells.codes])
    return np.vstack(terms)


def design_of_events(
    ids: Sequence[Hashable],
    positions: Ints,
    cells: Mapping[str, Coded],
    covariates: Iterable[Covariate],
) -> Floats:
    """Term × event, for tokens of any sequences, at these positions from 1."""
    columns = {**cells, POSITION: code([list(map(str, positions.tolist()))])}
    events = _Events(ids, positions)
    designs = []
    for covariate in covariates:
        if covariate.column not in columns:
            problem = f"the covariate {quoted(covariate.column)} is needed"
            raise UserError(problem, "Give its value with each token.")
        is_read = positions == 1 if covariate.part == "start" else positions > 1
        design = np.zeros((len(covariate.terms), len(positions)))
        if is_read.any():
            own = columns[covariate.column].select(is_read)
            read = PartCells(events, covariate.column, own, is_read).filled()
            design[:, is_read] = _terms(read, covariate)[:, own.codes]
        designs.append(design)
    return np.vstack(designs)


class _Events(Batch):
    """Says in messages which event is meant. Events come from no file that is known here."""

    def __init__(self, ids: Sequence[Hashable], positions: Ints) -> None:
        super().__init__("", [], np.arange(len(ids) + 1), Origins(positions[:0], positions[:0]))
        self._ids = ids
        self._positions = positions

    def where(self, position: int) -> str:
        return ""

    def describe(self, position: int) -> str:
        id_ = self._ids[position]
        place = f"position {self._positions[position]}"
        return place if id_ is None else f"id {quoted(str(id_))}, {place}"


def _terms(read: PartCells, covariate: Covariate) -> Floats:
    """Term × distinct cell."""
    if not isinstance(covariate.reference, str):
        return read.numbers()[None] - covariate.reference
    known = [covariate.reference, *covariate.categories]
    number_of = {category_of(normalize("NFC", name)): at for at, name in enumerate(known)}
    numbers = np.array([number_of.get(category_of(name), -1) for name in read.cells.names])
    fault = f"has the category {{}}, which the model's {covariate.part} never saw"
    read.refuse(numbers < 0, fault, f"The model knows {listed(known)}.")
    return (np.arange(1, len(known))[:, None] == numbers).astype(np.float64)
