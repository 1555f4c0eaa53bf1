"""Every choice that trades one way of working against another.

Each depends on the data and the model alone, never on the machine or on `--jobs`, and none
changes an answer beyond rounding.
"""

from math import inf, sqrt

from hmmcli.arrays import Ints
from hmmcli.engine.arithmetic import Arithmetic

GROUP_TOKENS = 1 << 22
_NEVER_CUT = 200
_ONE_WAY_STEPS = 200
_MATRIX_CELLS = 6_000_000  # of all the pieces' transfer matrices
_SETTING_UP_JOINS = 400_000  # nanoseconds


def longest_whole(arithmetic: Arithmetic, lengths: Ints) -> int:
    """Longer sequences are cut. Whole they take more steps; cut they need joining."""
    held, longest = arithmetic.stored_cells // arithmetic.chain.size, int(lengths.max())
    long = lengths[lengths > _NEVER_CUT].astype(float)

    def cost(limit: int) -> float:
        whole, cut = long[long <= limit], int(long[long > limit].sum())
        steps = max(whole.max(initial=_NEVER_CUT), whole @ whole / held)
        joining = min(_join_costs(arithmetic, cut, longest)) + _SETTING_UP_JOINS if cut else 0
        return float(steps * arithmetic.step_cost + joining)

    limits = [min(longest, held)]
    while limits[-1] > _NEVER_CUT:
        limits.append(max(limits[-1] // 2, _NEVER_CUT))
    return min(limits, key=cost)


def piece_steps(arithmetic: Arithmetic, tokens: int) -> int:
    """An odd number, so that lanes do not compete for the same cache sets."""
    most = max(min(arithmetic.stored_cells // (256 * arithmetic.chain.size), 1000), 32)
    if tokens and not arithmetic.chain.reach.all():
        # In a one-way chain, a state left behind within a long piece would underflow.
        most = min(most, max(_ONE_WAY_STEPS, tokens * arithmetic.chain.size**2 // _MATRIX_CELLS))
    return min(max(int(sqrt(tokens * arithmetic.chain.size / arithmetic.span) / 12), 24), most) | 1


def worth_threads(arithmetic: Arithmetic, tokens: int, steps: int, stored: bool) -> bool:
    """Whether a step's calls last long enough for threads not to queue for the interpreter."""
    work = tokens * arithmetic.lane_cost * (1.5 if stored else 1)  # a table is out of cache
    return work > steps * (20_000 + 3 * arithmetic.step_cost)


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


def _join_costs(arithmetic: Arithmetic, tokens: int, longest: int) -> tuple[float, float, float]:
    """By waves if all goes well, by transfer matrices, and in one lane a sequence."""
    waves, work = wave_count(arithmetic, tokens), tokens * arithmetic.lane_cost
    steps = int(tokens / waves + _memory(arithmetic))
    hoped = round_cost(arithmetic, waves, steps) if arithmetic.chain.reach.all() else inf
    return hoped, work * arithmetic.chain.size, work + longest * arithmetic.step_cost


def wave_budget(arithmetic: Arithmetic, tokens: int, longest: int) -> tuple[float, bool]:
    """How much to spend on waves, and whether transfer matrices, not one lane, come next."""
    waves, matrices, one_lane = _join_costs(arithmetic, tokens, longest)
    sure = min(matrices, one_lane)
    return (sure if 1.5 * waves < sure else 0), matrices < one_lane
