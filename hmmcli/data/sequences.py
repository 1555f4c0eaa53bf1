"""Batches of sequences, with where each token came from."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from operator import itemgetter
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from hmmcli import limits
from hmmcli.alphabets.bins import Bins
from hmmcli.arrays import Flags, Floats, Ints, distinct_pairs, index_type, look_up, tally
from hmmcli.caching import cached_property
from hmmcli.errors import UserError

MISSING = ""  # the name of an empty cell
UNLABELLED = "_"  # the label of a token whose state is not known
EITHER = "|"  # joins a step's channels, and the states that a label allows
INLINE = "-s"  # stands for a file's name in messages about sequences on the command line
POSITION = "@position"  # a covariate that needs no column: each token's position, from 1
SLOT = "\0"  # no file may hold it
_FEW_CODES = 100  # too few to repay making an array of the names


class Numerals(tuple[str, ...]):
    """The names of a program's symbol numbers. A model keeps them all, so that none shifts."""


class Coded(NamedTuple):
    """Texts as numbers: work on the text itself is then done once for each distinct one."""

    names: Sequence[str]
    codes: Ints

    def renamed(self, rename: Callable[[str], str]) -> "Coded":
        """With each name rewritten, and names that become the same merged."""
        names = list(map(rename, self.names))
        if len(set(names)) == len(names):
            return Coded(names, self.codes)
        merged = code([names])
        return Coded(merged.names, look_up(merged.codes, self.codes))

    def composed(self) -> "Coded":
        """In Unicode's composed form, so that an accent matches however it was typed."""
        return self.renamed(partial(normalize, "NFC"))

    def select(self, which: Ints | Flags | slice) -> "Coded":
        """Some of the codes, without the names that they do not use."""
        codes = self.codes[which]
        used = tally(codes, len(self.names)) > 0
        names = [self.names[index] for index in np.flatnonzero(used).tolist()]
        new_codes = (used.cumsum() - 1).astype(index_type(len(names)))
        return Coded(names, look_up(new_codes, codes))

    def compacted(self) -> "Coded":
        """Without the names that no code uses."""
        return self.select(slice(None))

    def first(self, flagged: Sequence[bool] | np.ndarray) -> int | None:
        """The first position whose name is flagged."""
        if not np.any(flagged):
            return None
        hits = look_up(np.asarray(flagged), self.codes)
        return int(hits.argmax()) if hits.any() else None

    def at(self, position: int) -> str:
        return self.names[int(self.codes[position])]

    def texts(self, part: slice = slice(None)) -> list[str]:
        codes = self.codes[part]
        if len(codes) < len(self.names) + _FEW_CODES:
            names = self.names
            return [names[at] for at in codes.tolist()]
        return np.array(self.names, object).take(codes).tolist()


class Coder:
    """Numbers texts in order of first appearance. Short runs keep the work in cache."""

    def __init__(self) -> None:
        self._index: defaultdict[str, int] = defaultdict(count().__next__)
        self._parts = [np.empty(0, np.int32)]

    def add(self, run: Sequence[str]) -> None:
        # These two calls take a fifth less time than `np.fromiter` over a `map`.
        codes = itemgetter(*run)(self._index) if len(run) > 1 else [self._index[t] for t in run]
        self._parts.append(np.frombuffer(struct.pack(f"={len(run)}i", *codes), np.int32))

    def coded(self) -> Coded:
        codes = np.concatenate(self._parts).astype(index_type(len(self._index)))
        return Coded(list(self._index), codes)


def concatenated(parts: Sequence[Coded]) -> Coded:
    """One after another, with their names merged."""
    if len(parts) == 1:
        return parts[0]
    names, codes = code(part.names for part in parts)
    new_codes = np.split(codes, np.cumsum([len(part.names) for part in parts])[:-1])
    recoded = [look_up(new, part.codes) for new, part in zip(new_codes, parts, strict=True)]
    return Coded(names, np.concatenate(recoded))


def code(runs: Iterable[Sequence[str]]) -> Coded:
    coder = Coder()
    for run in runs:
        coder.add(run)
    return coder.coded()


class Origins(NamedTuple):
    """Tokens from `starts[i]` up to `starts[i + 1]` stand on line `lines[i]`."""

    starts: Ints
    lines: Ints

    def lines_of(self, positions: Ints) -> Ints:
        return self.lines[np.searchsorted(self.starts, positions, side="right") - 1]


class Echo(NamedTuple):
    """A column file's own text, for output that repeats it."""

    template: str  # with a `SLOT` in place of each state
    tabbed: bool  # if not, spaces separate columns and a state may hold none


class Sheet(NamedTuple):
    """What a wide table had around its sequences."""

    separator: str
    header: list[str] | None  # of the id column, if any, and the sequence columns
    width: int
    ids: list[str] | None  # of every row
    lengths: list[int]  # of every row, empty ones included


class CovariateRequest(NamedTuple):
    """A value of --covariate or --factor."""

    column: str
    parts: tuple[str, ...]  # "start", "transitions" or both
    is_factor: bool

    def __str__(self) -> str:
        """As it is typed."""
        return f"{self.parts[0]}:{self.column}" if len(self.parts) == 1 else self.column


@dataclass(eq=False)
class Batch:
    """Whole sequences from one file, none of them empty."""

    source: str
    channels: list[Coded]  # the tokens of each; most data has one channel
    offsets: Ints
    origins: Origins
    channel_names: tuple[str, ...] = ()  # none where the input does not name its one channel
    labels: Coded | None = None
    weights: Floats | None = None  # how many times each sequence counts
    classes: list[str] | None = None  # each sequence's true class
    covariates: Mapping[str, Coded] = field(default_factory=dict)  # by column, each token's cell
    requests: tuple[CovariateRequest, ...] = ()  # those that `hmmcli.read` was given
    bin_size: int = 1  # the bases that a token covers
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # for a model to remember
    names: Sequence[str] | None = None  # the sequences' own; "" where one has none
    spaces: Ints | None = None  # among characters, the positions that follow white space
    extents: Ints | None = None  # of prose, token × 2: the offsets of its start and its end
    echo: Echo | None = None
    sheet: Sheet | None = None
    notes: list[str] = field(default_factory=list)
    format: str = "tokens"
    is_format_assumed: bool = False  # neither an option nor an extension gave it
    protein: bool = False  # by the file's extension, so its letters are never bases
    assumed_label_column: int | None = None  # if labels are optional, and no option named it
    ignored_labels: bool = False  # the file has labels that were not asked for
    has_decimal_comma: bool = False  # its table has semicolons between the cells
    bins: Mapping[str, Bins] = field(
        default_factory=dict
    )  # by channel, once training has binned it
    among_several: bool = False
    tokens_before: int = 0  # in the earlier batches of the same input

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def tokens(self) -> Coded:
        """Each step as one text, with its channels joined."""
        joined, *others = self.channels
        for other in others:
            left, right, codes = distinct_pairs(
                joined.codes, len(joined.names), other.codes, len(other.names)
            )
            pairs = zip(left.tolist(), right.tolist(), strict=True)
            joined = Coded([joined.names[a] + EITHER + other.names[b] for a, b in pairs], codes)
        return joined

    @cached_property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def counts(self) -> Floats:
        """The weights, which are 1 if none were given."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def ids(self) -> list[str]:
        source = self.source.encode(errors="backslashreplace").decode()  # a path may be any bytes
        prefix = f"{source}:" if self.among_several else ""
        lines = [f"{prefix}{line}" for line in self.origins.lines_of(self.offsets[:-1]).tolist()]
        if not self.names:
            return lines
        return [name or line for name, line in zip(self.names, lines, strict=True)]

    def part(self, sequence: int) -> slice:
        return slice(int(self.offsets[sequence]), int(self.offsets[sequence + 1]))

    def split(self, most_tokens: int) -> Iterator["Batch"]:
        """Batches of at most so many tokens, or of one sequence."""
        first = 0
        while first < len(self):
            start = int(self.offsets[first])
            last_within = int(np.searchsorted(self.offsets, start + most_tokens, "right")) - 1
            stop = max(last_within, first + 1)
            yield self.select(first, stop)
            first = stop

    def select(self, first: int, stop: int) -> "Batch":
        """Some of the sequences, without the file's own text."""
        start = int(self.offsets[first])
        end = int(self.offsets[stop])
        part = slice(start, end)
        spaces = self.spaces
        if spaces is not None:
            spaces = spaces[(spaces >= start) & (spaces < end)] - start
        return replace(
            self,
            channels=[channel.select(part) for channel in self.channels],
            labels=None if self.labels is None else self.labels.select(part),
            covariates={name: cells.select(part) for name, cells in self.covariates.items()},
            offsets=self.offsets[first : stop + 1] - start,
            origins=Origins(self.origins.starts - start, self.origins.lines),
            weights=None if self.weights is None else self.weights[first:stop],
            classes=None if self.classes is None else self.classes[first:stop],
            names=None if self.names is None else self.names[first:stop],
            spaces=spaces,
            extents=None if self.extents is None else self.extents[part],
            tokens_before=self.tokens_before + start,
            notes=[],
            echo=None,
            sheet=None,
        )

    def check_cells(self, cells_a_token: int) -> None:
        """For results that hold so many numbers for every token of a sequence."""
        if cells_a_token and int(self.lengths.max()) * cells_a_token > limits.TABLE_CELLS:
            problem = f"the options need over {limits.TABLE_CELLS:,} numbers for this sequence"
            where = self.where(self.offsets[self.lengths.argmax()])
            raise UserError(problem, "Split it, or ask for less.", where)

    def where(self, position: int) -> str:
        return f"{self.source}:{self.origins.lines_of(np.array(position))}"

    def describe(self, position: int) -> str:
        sequence = int(np.searchsorted(self.offsets, position, side="right")) - 1
        return f"sequence {self.ids[sequence]}, position {position - self.offsets[sequence] + 1}"
