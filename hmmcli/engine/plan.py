"""Every choice that trades one way of working against another.

Each depends on the data and the model alone, never on the machine or on `--jobs`, and none
changes an answer beyond rounding. Costs are rough nanoseconds.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import cache, partial
from math import inf, log, log2, sqrt
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Ints, normalised
from hmmcli.engine.arithmetic import Arithmetic
from hmmcli.engine.chain import Sequences
from hmmcli.engine.gramviterbi import GramMaxPlus
from hmmcli.engine.maxplus import MaxPlus
from hmmcli.engine.scaled import Scaled

GROUP_TOKENS = 1 << 22
LONGEST_ROUNDED = 2000  # the chance of a doubt grows as the square of the length
_NEVER_CUT = 200
_ONE_WAY_STEPS = 200
_SLAB_CELLS = 1 << 20  # of the transfer matrices that exist at one time
_TABLE_CELLS = 6_000_000  # of the tables for going state by state
_GRAM_CELLS = 300_000
_BLOCK_STEPS = 1 << 16
_LEAST_MEMORY = 4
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
    memory: Callable[[], int]  # asked for only if waves stand a chance
    directions: int

    @classmethod
    def of(
        cls, arithmetic: Arithmetic, sequences: Sequences, lengths: Ints, directions: int = 1
    ) -> "Load":
        memory = cache(partial(_memory, arithmetic, sequences))
        return cls(lengths, sequences.alphabet, memory, directions)


def longest_whole(arithmetic: Arithmetic, sequences: Sequences) -> int:
    """Longer sequences are cut. Whole they take more steps; cut they need joining."""
    held, longest = arithmetic.stored_cells // arithmetic.chain.size, int(sequences.lengths.max())
    long = sequences.lengths[sequences.lengths > _NEVER_CUT]
    every = Load.of(arithmetic, sequences, long)

    def cost(limit: int) -> float:
        whole, load = long[long <= limit], every._replace(lengths=long[long > limit])
        steps = max(whole.max(initial=_NEVER_CUT), whole @ whole / held)
        if not len(load.lengths):
            return float(steps * arithmetic.step_cost)
        sure = min(_join_costs(arithmetic, load).values())
        joining = min(_wave_cost(arithmetic, load, sure), sure)
        return float(steps * arithmetic.step_cost + joining + _SETTING_UP_JOINS)

    limits = [min(longest, held)]
    while limits[-1] > _NEVER_CUT:
        limits.append(max(limits[-1] // 2, _NEVER_CUT))
    return min(limits, key=cost)


def piece_steps(arithmetic: Arithmetic, tokens: int) -> int:
    """An odd number, so that lanes do not compete for the same cache sets."""
    most = max(min(arithmetic.stored_cells // (256 * arithmetic.chain.size), 1000), 32)
    if tokens and not arithmetic.chain.can_forget:
        # A state left behind in a long piece would underflow; but each piece has vectors to keep.
        most = min(most, max(_ONE_WAY_STEPS, tokens * arithmetic.chain.size // _SLAB_CELLS))
    return min(max(int(sqrt(tokens * arithmetic.chain.size / arithmetic.span) / 12), 24), most) | 1


def worth_threads(arithmetic: Arithmetic, tokens: int, steps: int, stored: bool) -> bool:
    """Whether a step's calls last long enough for threads not to queue for the interpreter."""
    work = tokens * arithmetic.lane_cost * (1.5 if stored else 1)  # a table is out of cache
    return work > steps * (20_000 + 3 * arithmetic.step_cost)


def slab_pieces(states: int) -> int:
    return _SLAB_CELLS // states**2 + 2


def product_groups(states: int, pieces: int) -> int:
    """In how many lots to multiply the pieces' matrices: each in cache, and enough to share."""
    groups = -(-pieces * states**2 // 65536)
    return groups + groups % 2 if pieces >= 1000 else groups


def gram_span(states: int, tokens: int, alphabet: int) -> int:
    """The longest gram whose table fits the cache and is much smaller than the data; maybe 0."""
    grams = min(_GRAM_CELLS / states**2, tokens / 100 + min(tokens / 4, 800))
    return int(log(max(grams, 1)) / log(max(alphabet, 2)))


def join_span(arithmetic: Arithmetic, load: Load) -> int:
    """A gram is a single step, so it must fit between rescalings. Grams make no longer grams."""
    span = gram_span(arithmetic.chain.size, int(load.lengths.sum()), load.alphabet)
    return min(span, arithmetic.period) if arithmetic.span == 1 else 0


def viterbi_span(plain: MaxPlus, sequences: Sequences) -> int:
    """The length of gram to decode by, or 0 where tabling would not pay."""
    size, tokens, alphabet = plain.chain.size, len(sequences.tokens), sequences.alphabet
    span = gram_span(size, tokens, alphabet)
    if span < 2:
        return 0
    stepping = tokens * GramMaxPlus.lane_cost_at(size) / span + 25_000 * len(sequences)
    tabling = alphabet**span * size**2 * (size + 15) + 50_000 * size * span
    return span if stepping + tabling < tokens * plain.lane_cost else 0


def worth_rounding(plain: MaxPlus, sequences: Sequences) -> bool:
    """In a chain that cannot forget, best paths often run through states that are far behind."""
    chain, lengths = plain.chain, sequences.lengths
    if type(plain) is not MaxPlus or chain.size < 16:
        return False
    saving = 0.1 * chain.size**2 * int(lengths[lengths <= LONGEST_ROUNDED].sum())
    return saving > 5_000_000 + 10 * chain.emissions.size and chain.can_forget


def block_steps(states: int, steps: int) -> int:
    """How much of a sequence to solve state by state at once: a power of two."""
    return 1 << min(steps, _BLOCK_STEPS - 1, _TABLE_CELLS // (2 * states)).bit_length()


def _memory(arithmetic: Arithmetic, sequences: Sequences) -> int:
    """A guess at the steps after which the chain has forgotten how it started.

    It forgets as it moves, and as tokens tell each state from the one most like it.
    """
    chain = arithmetic.chain
    rows = chain.emissions[sequences.sample] if arithmetic.span == 1 else chain.emissions
    roots = np.sqrt(normalised(normalised(rows).T))
    likeness = roots @ roots.T
    np.fill_diagonal(likeness, 0)
    telling = 4 * (1 - likeness.max(axis=1))
    rates = telling + 2 * (1 - chain.transitions.diagonal())
    tokens = arithmetic.nats_to_forget * float(np.mean(1 / rates.clip(1e-3)))
    return int(tokens / arithmetic.span) + _LEAST_MEMORY


def wave_count(arithmetic: Arithmetic, tokens: int, memory: int) -> int:
    """More waves take fewer steps, but each has a wrong guess to forget."""
    return max(int(sqrt(tokens * arithmetic.step_cost / arithmetic.lane_cost / memory)), 1)


def look_ahead(arithmetic: Arithmetic, memory: int, piece: int) -> int:
    """Steps into the next piece for Viterbi's guess at a cut. A sticky chain needs none."""
    leaving = 1 - float(arithmetic.chain.transitions.diagonal().mean())
    return min(memory, piece // 6) if leaving * memory * arithmetic.span > 0.5 else 0


def round_cost(arithmetic: Arithmetic, lanes: int, steps: int) -> float:
    return steps * (arithmetic.step_cost + lanes * arithmetic.lane_cost)


def _wave_cost(arithmetic: Arithmetic, load: Load, rival: float) -> float:
    """If all goes well; infinite where they clearly cannot beat the `rival` cost."""
    tokens = int(load.lengths.sum())

    def cost(memory: int) -> float:
        waves, piece = wave_count(arithmetic, tokens, memory), piece_steps(arithmetic, tokens)
        straggling = (piece + memory) * arithmetic.step_cost + _SETTING_UP_JOINS
        return load.directions * (
            round_cost(arithmetic, waves, tokens // waves + memory) + straggling
        )

    hopeless = not arithmetic.chain.can_forget or cost(_LEAST_MEMORY) > rival
    return inf if hopeless else cost(load.memory())


def _join_costs(arithmetic: Arithmetic, load: Load) -> dict[Join, float]:
    chain, tokens, count = arithmetic.chain, int(load.lengths.sum()), len(load.lengths)
    size, work, longest = chain.size, tokens * arithmetic.lane_cost, int(load.lengths.max())
    costs = {Join.ONE_LANE: load.directions * (work + longest * arithmetic.step_cost)}
    pieces, span = tokens / piece_steps(arithmetic, tokens), join_span(arithmetic, load)
    makings = load.directions if pieces > slab_pieces(size) else 1
    # A chain that cannot forget is scanned in logarithms, and often needs a pass to check it.
    scan_cost, passes = (3, 1) if chain.can_forget else (40, 2)
    scans = scan_cost * size**2 * pieces * load.directions
    costs[Join.MATRICES] = passes * (makings * work * size + scans)
    if span and isinstance(arithmetic, Scaled):
        products = tokens * (18 + 0.1 * size**2 + size**3 / 60) / span
        costs[Join.GRAMS] = passes * (makings * products + scans + count * 30_000)
    if chain.is_one_way:
        costs[Join.BY_STATE] = _by_state_cost(arithmetic, load, max(span, 1))
    return costs


def _by_state_cost(arithmetic: Arithmetic, load: Load, span: int) -> float:
    chain, steps = arithmetic.chain, int(load.lengths.sum()) // span
    moves = np.count_nonzero(chain.transitions) - np.count_nonzero(chain.transitions.diagonal())
    links = min(moves * span * arithmetic.span, np.count_nonzero(chain.reach))
    if (links + chain.size) * load.alphabet > _TABLE_CELLS:
        return inf
    block = block_steps(chain.size, steps)
    work = (links + 3 * chain.size) * (1 if isinstance(arithmetic, MaxPlus) else 2)
    each = block * work + chain.size * log2(block) * 6000 + links * 2000
    return float(load.directions * ((steps // block + 1) * each + len(load.lengths) * 30_000))


def joining(arithmetic: Arithmetic, load: Load) -> tuple[float, Join]:
    """How much to spend on waves in each direction, and the way that comes after them."""
    costs = _join_costs(arithmetic, load)
    join = min(costs, key=costs.__getitem__)
    hopeful = 1.2 * _wave_cost(arithmetic, load, costs[join]) < costs[join]
    return hopeful * costs[join] / load.directions, join
