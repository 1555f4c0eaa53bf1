"""A problem laid out for the compiled step, in one of three arithmetics."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, log
from hmmcli.engine.loops import WIDEST, packing, recurrences
from hmmcli.engine.problem import Chain, Problem, Topology

_TINY = 1e-300  # as in `loops/recurrences.py`
_REFILLS = 1e-60
_CACHE_LINE = 64


class Arithmetic(IntEnum):
    """Numbered as in `loops/recurrences.py`."""

    SCALED = 0
    LOGS = 1
    BEST = 2


def aligned(size: int) -> Floats:
    """Uninitialised, and such that no vector load spans two cache lines."""
    room = np.empty(size + _CACHE_LINE // 8)
    skip = -room.__array_interface__["data"][0] % _CACHE_LINE // 8
    return room[skip : skip + size]


def zeros(size: int) -> Floats:
    values = aligned(size)
    values.fill(0)
    return values


def strip_width(problem: Problem) -> int:
    """Wide strips suit dense models, and single states suit evidence that few can emit."""
    chain, evidence, rows = problem.chain, problem.evidence, problem.sequences.rows
    if chain.size > 16:
        seen = evidence.table[:, rows[:: len(rows) // 64 + 1]]
        if np.mean(seen != (-np.inf if evidence.in_logs else 0)) < 1 / 12:
            return 1
    if chain.size > 16 and 2 * len(chain.sources) > chain.size**2:
        return WIDEST
    return 2 if chain.size <= 2 else 4 if chain.size <= 4 else 8


class Transitions(NamedTuple):
    direction: Any  # a `recurrences.Direction`
    places: Ints  # of the listed transitions among the blocks' numbers, then of the hub's
    numbers: int
    least: float  # of the probabilities above 0
    refills: bool  # every step gives every state far more than underflow can have taken from it


def transitions_in_strips(chain: Chain, width: int, arithmetic: Arithmetic) -> Transitions:
    if (width, arithmetic) not in chain.strips:
        chain.strips[width, arithmetic] = _lay_out(chain, width, arithmetic)
    return chain.strips[width, arithmetic]


def _numbering(topology: Topology, width: int) -> tuple[Ints, Ints, Ints]:
    if width not in topology.numberings:
        size, strips = topology.size, -(-topology.size // width)
        sources, targets = topology.sources, topology.targets
        if topology.has_hub:
            sources = np.append(sources, np.full(size, strips * width))
            targets = np.append(targets, np.arange(size))
        topology.numberings[width] = packing.number_blocks(
            np.ascontiguousarray(sources, np.intc),
            np.ascontiguousarray(targets, np.intc),
            width,
            strips,
        )
    return topology.numberings[width]


def _lay_out(chain: Chain, width: int, arithmetic: Arithmetic) -> Transitions:
    size, strips = chain.size, -(-chain.size // width)
    sources, targets, listed = chain.sources, chain.targets, chain.transitions
    if chain.backoff is not None and chain.wider is not None:
        if arithmetic is Arithmetic.BEST:  # max cannot add a transition's two parts
            listed = listed + chain.backoff[sources] * chain.wider[targets]
        listed = np.append(listed, chain.wider)
    first, index, places = _numbering(chain.topology, width)
    # One array, so that one call takes all the logarithms.
    numbers, padded = len(index) * width, strips * width
    values = zeros(numbers + 3 * padded)
    values[places] = listed
    start, end, to_hub = vectors = values[numbers:].reshape(3, padded)
    vectors[0, :size], vectors[1, :size] = chain.start, chain.end
    if chain.backoff is not None:
        to_hub[:size] = chain.backoff
    least, refills = 1.0, True
    if arithmetic is Arithmetic.SCALED:
        least = float(values[values > 0].min(initial=1)) ** (1 + (chain.backoff is not None))
        refills = _least_step(chain) >= _REFILLS
    else:
        log(values, out=values)
    direction = recurrences.Direction(
        recurrences.Strips(first, index, values),
        start,
        end,
        to_hub,
        chain.backoff is not None,
        chain.is_complete,
    )
    return Transitions(direction, places, numbers, least, refills)


def _least_step(chain: Chain) -> float:
    """From any state to any other, or to the end."""
    if chain.backoff is not None and chain.wider is not None:
        return min(chain.backoff.min() * chain.wider.min(), chain.end.min())
    return min(chain.transitions.min(), chain.end.min()) if chain.is_complete else 0


class Layout:
    def __init__(self, problem: Problem, arithmetic: Arithmetic) -> None:
        self.problem, self.arithmetic = problem, arithmetic
        # Sums of logarithms are not vectorised, so a strip's padding would only cost time.
        self.width = width = 1 if arithmetic is Arithmetic.LOGS else strip_width(problem)
        chain, (table, in_logs) = problem.chain, problem.evidence
        self.size = -(-chain.size // width) * width
        self.stride = self.size + (chain.backoff is not None)
        self.ahead = transitions_in_strips(chain, width, arithmetic)
        self._owners, zero = (
            np.ascontiguousarray(chain.owners, np.intc),
            -np.inf if in_logs else 0.0,
        )
        is_used = problem.sequences.uses(table.shape[1], chain.size).view(np.uint8)
        self._blocks = packing.emitting_strips(table, self._owners, width, zero, is_used)
        values = aligned(len(self._blocks[1]) * width)
        least = packing.copy_blocks(table, self._owners, width, *self._blocks, values, zero)
        if in_logs and arithmetic is Arithmetic.SCALED:
            is_possible, least = values > -np.inf, np.exp(least)
            np.maximum(np.exp(values, out=values), _TINY * is_possible, out=values)
        elif not in_logs and arithmetic is not Arithmetic.SCALED:
            log(values, out=values)
        self.evidence, self.evidence_numbers = (
            recurrences.Strips(*self._blocks, values),
            len(values),
        )
        # An entry of α under this could underflow in one step.
        self.low = 0.0 if self.ahead.refills else _TINY / max(self.ahead.least * least, _TINY)
        emitting = len(values) / (np.count_nonzero(is_used) * self.size)
        # A rough time for one step, by which work is cut into blocks and tasks.
        self.nanoseconds = 6 + self.size / 4 + emitting * self.ahead.numbers / (1.5 * width)

    @property
    def behind(self) -> Transitions:
        return transitions_in_strips(self.problem.chain.reversed, self.width, self.arithmetic)

    def by_row(self, counts: Floats) -> Floats:
        """Counts that lie as the evidence's blocks do, in the shape of its table."""
        table = np.zeros(self.problem.evidence.table.shape)
        packing.add_blocks(table, self._owners, self.width, *self._blocks, counts)
        return table
