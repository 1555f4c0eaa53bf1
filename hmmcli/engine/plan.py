"""Every choice that trades one way of working against another.

Each depends on the data and the model alone, never on the machine or on `--jobs`, and none
changes an answer beyond rounding. Costs are rough nanoseconds.
"""

from enum import Enum, auto
from math import inf, log, log2, sqrt
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints
from hmmcli.engine.arithmetic import Arithmetic
from hmmcli.engine.chain import Chain, Sequences
from hmmcli.engine.maxplus import MaxPlus
from hmmcli.engine.scaled import Scaled

GROUP_TOKENS = 1 << 22
SCAN_CELLS = 1 << 17
_NEVER_CUT = 200
_ONE_WAY_STEPS = 200
_MATRIX_CELLS = 6_000_000  # of all the pieces' transfer matrices
_GRAM_CELLS = 300_000
_BLOCK_STEPS = 1 << 16
_SETTING_UP_JOINS = 400_000


class Join(Enum):
    """The ways of joining pieces whose cost is known beforehand, unlike that of waves."""

    ONE_LANE = auto()
    MATRICES = auto()
    GRAMS = auto()  # matrices, from a table of grams
    BY_STATE = auto()


class Load(NamedTuple):
    """The sequences to be cut."""

    lengths: Ints
    alphabet: int
    directions: int = 1


def longest_whole(arithmetic: Arithmetic, sequences: Sequences) -> int:
    """Longer sequences are cut. Whole they take more steps; cut they need joining."""
    held, longest = arithmetic.stored_cells // arithmetic.chain.size, int(sequences.lengths.max())
    long = sequences.lengths[sequences.lengths > _NEVER_CUT]

    def cost(limit: int) -> float:
        whole, load = long[long <= limit], Load(long[long > limit], sequences.alphabet)
        steps = max(whole.max(initial=_NEVER_CUT), whole @ whole / held)
        if not len(load.lengths):
            return float(steps * arithmetic.step_cost)
        joining = min(_wave_cost(arithmetic, load), *_join_costs(arithmetic, load).values())
        return float(steps * arithmetic.step_cost + joining + _SETTING_UP_JOINS)

    limits = [min(longest, held)]
    while limits[-1] > _NEVER_CUT:
        limits.append(max(limits[-1] // 2, _NEVER_CUT))
    return min(limits, key=cost)


def piece_steps(arithmetic: Arithmetic, tokens: int) -> int:
    """An odd number, so that lanes do not compete for the same cache sets."""
    most = max(min(arithmetic.stored_cells // (256 * arithmetic.chain.size), 1000), 32)
    if tokens and not arithmetic.chain.reach.all():
        # Where a state cannot be entered again, one left behind in a long piece would underflow.
        most = min(most, max(_ONE_WAY_STEPS, tokens * arithmetic.chain.size**2 // _MATRIX_CELLS))
    return min(max(int(sqrt(tokens * arithmetic.chain.size / arithmetic.span) / 12), 24), most) | 1


def worth_threads(arithmetic: Arithmetic, tokens: int, steps: int, stored: bool) -> bool:
    """Whether a step's calls last long enough for threads not to queue for the interpreter."""
    work = tokens * arithmetic.lane_cost * (1.5 if stored else 1)  # a table is out of cache
    return work > steps * (20_000 + 3 * arithmetic.step_cost)


def product_groups(states: int, pieces: int) -> int:
    """In how many lots to multiply the pieces' matrices: each in cache, and two if they are many."""
    groups = -(-pieces * states**2 // 65536)
    return groups + groups % 2 if pieces >= 1000 else groups


def gram_span(states: int, load: Load) -> int:
    """The longest gram whose table fits the cache and is much smaller than the data; maybe 0."""
    grams = min(_GRAM_CELLS / states**2, int(load.lengths.sum()) / 100 + 50)
    return int(log(max(grams, 1)) / log(max(load.alphabet, 2)))


def viterbi_span(chain: Chain, sequences: Sequences) -> int:
    """The length of gram to decode by, or 0 where tabling would not pay."""
    if len(sequences.tokens) < max(1000 * len(sequences), 5000 * chain.size):
        return 0
    span = gram_span(chain.size, Load(sequences.lengths, sequences.alphabet))
    return span if span >= 3 and (chain.size <= 16 or chain.is_one_way) else 0


def block_steps(states: int, steps: int) -> int:
    """How much of a sequence to solve state by state at once: a power of two."""
    return 1 << min(steps, _BLOCK_STEPS - 1, _MATRIX_CELLS // (2 * states)).bit_length()


def _memory(arithmetic: Arithmetic) -> float:
    """A guess at the steps after which the chain has forgotten how it started."""
    leaving = 1 - float(arithmetic.chain.transitions.diagonal().max())
    return 40 / max(leaving, 0.02) / arithmetic.span


def wave_count(arithmetic: Arithmetic, tokens: int) -> int:
    """More waves take fewer steps, but each has a wrong guess to forget."""
    memory = _memory(arithmetic)
    return max(int(sqrt(tokens * arithmetic.step_cost / arithmetic.lane_cost / memory)), 1)


def round_cost(arithmetic: Arithmetic, lanes: int, steps: int) -> float:
    return steps * (arithmetic.step_cost + lanes * arithmetic.lane_cost)


def _wave_cost(arithmetic: Arithmetic, load: Load) -> float:
    """If all goes well."""
    if not arithmetic.chain.reach.all():
        return inf
    tokens = int(load.lengths.sum())
    waves = wave_count(arithmetic, tokens)
    steps = int(tokens / waves + _memory(arithmetic))
    return load.directions * round_cost(arithmetic, waves, steps)


def _join_costs(arithmetic: Arithmetic, load: Load) -> dict[Join, float]:
    chain, tokens, count = arithmetic.chain, int(load.lengths.sum()), len(load.lengths)
    size, work, longest = chain.size, tokens * arithmetic.lane_cost, int(load.lengths.max())
    costs = {Join.ONE_LANE: load.directions * (work + longest * arithmetic.step_cost)}
    scans, passes = 0.0, 1
    if not chain.reach.all():  # the matrices are joined in logarithms, and need a second pass
        scans, passes = 40 * size**2 * load.directions * tokens / piece_steps(arithmetic, tokens), 2
    costs[Join.MATRICES] = passes * (work * size + scans)
    span = gram_span(size, load) if arithmetic.span == 1 else 0
    if span and isinstance(arithmetic, Scaled):
        products = tokens * (18 + 0.1 * size**2 + size**3 / 60) / min(span, arithmetic.period)
        costs[Join.GRAMS] = passes * (products + scans + count * 30_000)
    if chain.is_one_way and (arithmetic.span > 1 or load.alphabet * size**2 < _MATRIX_CELLS):
        costs[Join.BY_STATE] = _by_state_cost(arithmetic, load, max(span, 1))
    return costs


def _by_state_cost(arithmetic: Arithmetic, load: Load, span: int) -> float:
    chain, steps = arithmetic.chain, load.lengths // span + 1
    moves = np.count_nonzero(chain.transitions) - np.count_nonzero(chain.transitions.diagonal())
    links = min(moves * span * arithmetic.span, np.count_nonzero(chain.reach))
    work = (links + 5 * chain.size) * (0.7 if isinstance(arithmetic, MaxPlus) else 1.4)
    block = block_steps(chain.size, int(steps.max()))
    calls = int((steps // block + 1).sum()) * (chain.size * log2(block) * 10_000 + links * 1000)
    return float(load.directions * (1.3 * steps.sum() * work + calls))


def joining(arithmetic: Arithmetic, load: Load) -> tuple[float, Join]:
    """How much to spend on waves in each direction, and the way that comes after them."""
    costs = _join_costs(arithmetic, load)
    join = min(costs, key=costs.__getitem__)
    hopeful = 1.5 * _wave_cost(arithmetic, load) < costs[join]
    return hopeful * costs[join] / load.directions, join
