"""A problem laid out for the loops: in tiles, as `loops/tiles.py` tells, and in one arithmetic."""

from enum import IntEnum
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, least, log
from hmmcli.engine.loops import WIDEST, recurrences
from hmmcli.engine.problem import Chain, Problem, Steps, Topology

_TINY = 1e-300  # as in `loops/underflow.py`
_AMPLE_STEP = 1e-60  # a step this likely gives a state far more than underflow can have taken

_FEW_STATES = 16  # up to here, neither single states nor the widest strips pay
_SPARSE_EVIDENCE = 1 / 12  # where a smaller share of the states can emit, they are taken singly
_SAMPLED_TOKENS = 64  # from which that share is judged


class Arithmetic(IntEnum):
    """Numbered as in `loops/semiring.py`."""

    SCALED = 0
    LOGS = 1
    MAX_PLUS = 2


class Numbering(NamedTuple):
    """Where a topology's transitions lie in tiles, for one width and one direction of time."""

    first: Ints  # each strip's first tile
    sources: Ints  # each tile's
    listed: Ints  # each listed transition's place among the tiles' numbers
    from_hub: Ints  # the same for the step from the hub to each state; empty if there is none


class TiledChain(NamedTuple):
    direction: Any  # a `recurrences.Direction`
    least_step: float  # no step that is possible is less likely; in SCALED arithmetic only
    cannot_underflow: bool


class TiledProblem:
    """It is made for each call. What depends on the chain alone is kept with the chain."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic) -> None:
        self.problem = problem
        self.arithmetic = arithmetic
        # Sums of logarithms are not vectorised, so a strip's padding would only cost time.
        self.width = width = 1 if arithmetic is Arithmetic.LOGS else _strip_width(problem)
        chain = problem.chain
        self.size = _strips_for(chain.size, width) * width  # the states, padded
        self.stride = self.size + 1 if chain.topology.has_hub else self.size

        self.variants = 1 if problem.variants is None else len(problem.variants.start)
        self._filled = chain.strips if problem.variants is None else {}
        self._filling = Lock()  # many variants take too much room for each thread to fill its own

        ahead = self._tiled_chain(backwards=False)
        rows = problem.sequences.rows_to_pack(problem.evidence.table.shape[1], chain.size)
        self.evidence, least_evidence = _tiled_evidence(problem, rows, width, arithmetic)
        low = 0.0  # an entry of α under this could underflow in one step
        if not ahead.cannot_underflow:
            low = _TINY / max(ahead.least_step * least_evidence, _TINY)
        self.model = recurrences.TiledModel(arithmetic, width, ahead.direction, self.evidence, low)

        emitting_share = self.evidence.count() * width / (len(rows) * self.size)
        tiles = len(numbering(chain.topology, width, backwards=False).sources)
        # A rough time for one token, by which work is cut into blocks and tasks.
        self.nanoseconds = 6 + self.size / 4 + emitting_share * tiles / 1.5

    def behind(self) -> Any:
        """The `recurrences.Direction` for a backward pass."""
        if self.problem.is_reversed and self.problem.variants is not None:
            raise ValueError("a backward pass needs the same end in every variant")
        with self._filling:
            return self._tiled_chain(backwards=True).direction

    def _tiled_chain(self, *, backwards: bool) -> TiledChain:
        key = self.width, self.arithmetic, backwards
        if key not in self._filled:
            problem = self.problem
            self._filled[key] = _fill_tiles(
                problem.chain, problem.steps(), self.width, self.arithmetic, backwards=backwards
            )
        return self._filled[key]

    def count_sums(self) -> int:
        """How many numbers a `recurrences.Counts` holds."""
        places = numbering(self.problem.chain.topology, self.width, backwards=True)
        for_each_variant = len(places.sources) * self.width + self.size
        return self.variants * for_each_variant + self.size + self.evidence.count() * self.width

    def by_row(self, counts: Floats) -> Floats:
        """Counts that lie as the evidence's tiles do, in the shape of its table."""
        table = np.zeros(self.problem.evidence.table.shape)
        owners = self.problem.chain.topology.packed_owners
        recurrences.unpack_counts(counts, self.evidence, owners, self.width, table)
        return table


def _strips_for(states: int, width: int) -> int:
    return (states + width - 1) // width


def _strip_width(problem: Problem) -> int:
    """Wide strips suit dense models, and single states suit evidence that few can emit."""
    size = problem.chain.size
    if size <= 2:
        return 2
    if size <= 4:
        return 4
    if size <= _FEW_STATES:
        return 8
    evidence = problem.evidence
    rows = problem.sequences.rows
    sampled = evidence.table.take(rows[:: len(rows) // _SAMPLED_TOKENS + 1], axis=1)
    if np.count_nonzero(sampled != evidence.impossible) / sampled.size < _SPARSE_EVIDENCE:
        return 1
    is_mostly_listed = 2 * len(problem.chain.sources) > size**2
    return WIDEST if is_mostly_listed else 8


def _tiled_evidence(
    problem: Problem, rows: Ints, width: int, arithmetic: Arithmetic
) -> tuple[Any, float]:
    """A `recurrences.Tiles`, and in SCALED arithmetic its least number above 0."""
    evidence = problem.evidence
    owners = problem.chain.topology.packed_owners
    tiles, least_possible = recurrences.pack_evidence(
        evidence.table, owners, rows, width, evidence.impossible
    )
    needs_logs = arithmetic is not Arithmetic.SCALED
    if needs_logs and not evidence.in_logs:
        values = tiles.numbers()
        log(values, out=values)
    elif evidence.in_logs and not needs_logs:
        values = tiles.numbers()
        is_possible = values > -np.inf
        np.exp(values, out=values)
        np.maximum(values, _TINY, out=values, where=is_possible)
        least_possible = np.exp(least_possible)
    return tiles, least_possible


def numbering(topology: Topology, width: int, *, backwards: bool) -> Numbering:
    key = width, backwards
    if key not in topology.numberings:
        topology.numberings[key] = _number(topology, width, backwards=backwards)
    return topology.numberings[key]


def _number(topology: Topology, width: int, *, backwards: bool) -> Numbering:
    """`listed` is in the topology's own order, whichever way time runs."""
    if backwards:
        found = _number(topology.reversed, width, backwards=False)
        listed = np.empty_like(found.listed)
        listed[topology.by_target] = found.listed
        return found._replace(listed=listed)

    strips = _strips_for(topology.size, width)
    sources = topology.sources
    targets = topology.targets
    if topology.has_hub:
        hub = strips * width
        sources = np.append(sources, np.full(topology.size, hub))
        targets = np.append(targets, np.arange(topology.size))
    first, tile_sources, places = recurrences.number_tiles(
        np.ascontiguousarray(sources, np.intc),
        np.ascontiguousarray(targets, np.intc),
        width,
        strips,
    )
    count = len(topology.sources)
    return Numbering(first, tile_sources, listed=places[:count], from_hub=places[count:])


def _fill_tiles(
    chain: Chain, steps: Steps, width: int, arithmetic: Arithmetic, *, backwards: bool
) -> TiledChain:
    topology = chain.topology
    size = chain.size
    places = numbering(topology, width, backwards=backwards)
    padded = _strips_for(size, width) * width
    variants = len(steps.start)
    in_tiles = len(places.sources) * width
    # The tiles and three vectors are one array, so that one call takes all the logarithms.
    values = recurrences.zeros_for_tiles(variants * (in_tiles + 2 * padded) + padded)
    tiles = values[: variants * in_tiles].reshape(variants, in_tiles)
    vectors = values[tiles.size : -padded].reshape(2, variants, padded)  # initial, final
    to_hub = values[-padded:]
    recurrences.pack_transitions(np.asarray(steps.transitions, np.float64), places.listed, tiles)
    vectors[0, :, :size] = steps.end if backwards else steps.start
    vectors[1, :, :size] = steps.start if backwards else steps.end
    if chain.backoff is not None and chain.wider is not None:
        to_hub[:size] = chain.wider if backwards else chain.backoff
        values[places.from_hub] = chain.backoff if backwards else chain.wider
        if arithmetic is Arithmetic.MAX_PLUS:  # max cannot add a transition's two parts
            values[places.listed] += chain.backoff[chain.sources] * chain.wider[chain.targets]

    least_step = 1.0
    cannot_underflow = True
    if arithmetic is not Arithmetic.SCALED:
        log(values, out=values)
    elif not backwards:  # only α is watched for underflow
        least_step = recurrences.least_above_zero(values)
        if topology.has_hub:  # a step through it is a product of two
            least_step **= 2
        cannot_underflow = _least_between_any_states(chain, steps) >= _AMPLE_STEP
    direction = recurrences.Direction(
        places.first,
        places.sources,
        values,
        width,
        variants,
        topology.has_hub,
        topology.is_complete,
    )
    return TiledChain(direction, least_step, cannot_underflow)


def _least_between_any_states(chain: Chain, steps: Steps) -> float:
    """No step from a state to another, or to the end, is less likely than this."""
    if chain.backoff is not None and chain.wider is not None:
        return min(chain.backoff.min() * chain.wider.min(), chain.end.min())
    if chain.is_complete:
        return min(least(steps.transitions), least(steps.end))
    return 0
