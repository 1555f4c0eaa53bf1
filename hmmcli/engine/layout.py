"""Cuts sequences into pieces, and gathers pieces into groups that run as lanes."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, offsets_of, ranges
from hmmcli.engine import plan
from hmmcli.engine.arithmetic import Arithmetic
from hmmcli.engine.chain import Sequences
from hmmcli.engine.grams import spell_pieces
from hmmcli.engine.lanes import Lanes
from hmmcli.engine.sweep import sweep
from hmmcli.engine.threads import spread

Result = TypeVar("Result")


class Way(NamedTuple):
    """The cut pieces in the order of one pass."""

    direction: int
    entry: Floats  # a row for every piece of the layout
    pieces: Ints
    opens: Flags  # whether each begins its sequence, as this pass sees it


class _Group:
    def __init__(self, members: Ints) -> None:
        self.members = members
        self.lanes: Lanes | None = None  # if they are kept for the next EM update


class Layout:
    """Pieces in reading order. A piece's last token is also the first of the next."""

    def __init__(self, arithmetic: Arithmetic, sequences: Sequences, reused: bool = False) -> None:
        self.sequences = sequences
        lengths = sequences.lengths
        long = lengths > plan.longest_whole(arithmetic, sequences)
        self.steps = plan.piece_steps(arithmetic, int(lengths[long].sum()))
        counts = np.where(long, -((1 - lengths) // self.steps), 1)
        self.is_cut = counts > 1
        bounds = offsets_of(counts)
        self.first_pieces, self.last_pieces = bounds[:-1], bounds[1:] - 1
        self.owners = np.repeat(np.arange(len(lengths)), counts)
        ranks = ranges(np.zeros_like(counts), counts)
        self.starts = sequences.offsets[self.owners] + ranks * self.steps
        self.lengths = np.full(bounds[-1], self.steps + 1)
        self.lengths[self.last_pieces] = sequences.offsets[1:] - self.starts[self.last_pieces]
        self.is_first = ranks == 0
        self.is_last = np.append(self.is_first[1:], True)
        self.whole = np.flatnonzero(self.is_first & self.is_last)
        self.cut = np.flatnonzero(~(self.is_first & self.is_last))
        self._keeps_lanes = reused
        self._grams: dict[int, list[Ints]] = {}
        self._kept: dict[tuple[bytes, bool], tuple[list[_Group], bool]] = {}

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def everything(self) -> Ints:
        return np.arange(len(self))

    def grams(self, span: int) -> list[Ints]:
        """For each cut sequence, a row of grams for each piece."""
        if span not in self._grams:
            tokens, offsets = self.sequences.tokens, self.sequences.offsets
            alphabet = self.sequences.alphabet
            parts = (tokens[offsets[at] : offsets[at + 1]] for at in np.flatnonzero(self.is_cut))
            self._grams = {span: [spell_pieces(part, self.steps, alphabet, span) for part in parts]}
        return self._grams[span]

    def way(self, direction: int, entry: Floats) -> Way:
        pieces, opens = self.cut[::direction], self.is_first if direction > 0 else self.is_last
        return Way(direction, entry, pieces, opens[pieces])

    def openings(self, arithmetic: Arithmetic) -> Floats:
        """log α at each piece's first token: known for first pieces, NaN for the rest."""
        known = arithmetic.chain.opening(self.sequences.tokens[self.sequences.offsets[:-1]])
        if not len(self.cut):
            return known
        entry = np.full((len(self), arithmetic.chain.size), np.nan)
        entry[self.first_pieces] = known
        return entry

    def each_group(
        self,
        arithmetic: Arithmetic,
        pieces: Ints,
        work: Callable[[Ints, Lanes], Result],
        *,
        stored: bool = False,
        recurs: bool = True,
    ) -> Iterator[Result]:
        """Calls `work(members, lanes)` on threads; `members` index `pieces`, in lane order."""

        key = pieces.tobytes(), stored
        keeps = recurs and self._keeps_lanes
        kept = self._kept.get(key) if keeps else None
        groups, threaded = kept or self._groups(arithmetic, pieces, stored)
        if keeps:
            self._kept[key] = groups, threaded

        def run(group: _Group) -> Result:
            some = pieces[group.members]
            lanes = group.lanes or Lanes(*self._entrances(arithmetic, some), self.lengths[some])
            group.lanes = lanes if keeps else None
            return work(group.members, lanes)

        return spread(run, groups) if threaded else map(run, groups)

    def carry(
        self, arithmetic: Arithmetic, pieces: Ints, entry: Floats, recurs: bool = True
    ) -> Floats:
        """The logarithms of the vectors at the far ends of the pieces, from `entry`."""
        exits = np.empty(entry.shape)

        def work(members: Ints, lanes: Lanes) -> None:
            exits[members] = sweep(arithmetic, lanes, entry.take(members, 0)).exit

        list(self.each_group(arithmetic, pieces, work, recurs=recurs))
        return exits

    def run_up(self, arithmetic: Arithmetic, pieces: Ints, steps: int) -> Floats:
        """A guess at the vectors that enter the pieces: where a few steps before them lead."""
        tokens, entrances = self._entrances(arithmetic, pieces)

        def work(some: Ints) -> Floats:
            lanes = Lanes.near(tokens, some - steps, steps)
            return sweep(arithmetic, lanes, np.zeros((len(some), arithmetic.chain.size))).last

        groups = np.array_split(entrances, len(pieces) // arithmetic.width + 1)
        return np.concatenate(list(map(work, groups)))

    def _entrances(self, arithmetic: Arithmetic, pieces: Ints) -> tuple[Ints, Ints]:
        """The tokens in the order of a pass, and where among them the pieces' lanes start."""
        tokens, starts = self.sequences.tokens, self.starts[pieces]
        if arithmetic.runs_backward:  # a step back uses the token that it leaves, not the next
            return tokens[::-1], len(tokens) - starts - self.lengths[pieces] - 1
        return tokens, starts

    def _groups(
        self, arithmetic: Arithmetic, pieces: Ints, stored: bool
    ) -> tuple[list[_Group], bool]:
        """And whether they are worth spreading over threads."""
        if not len(pieces):
            return [], False
        lengths = self.lengths[pieces]
        order = np.argsort(-lengths, kind="stable")
        filled = offsets_of(lengths[order])
        tokens, room = int(filled[-1]), plan.GROUP_TOKENS
        if stored:
            room = min(room, arithmetic.stored_cells // arithmetic.chain.size)
        count = max(-(-tokens // room), -(-len(order) // arithmetic.width))
        if plan.worth_threads(arithmetic, tokens, (count + 1) * int(lengths.mean()), stored):
            count += count % 2
        groups, at, steps = [], 0, 0
        while at < len(order):
            stop = int(np.searchsorted(filled, filled[at] + tokens / count))
            stop = min(stop, at + 2 * arithmetic.width)
            groups.append(_Group(order[at:stop]))
            steps += int(lengths[order[at]])
            at = stop
        return groups, plan.worth_threads(arithmetic, tokens, steps, stored)
