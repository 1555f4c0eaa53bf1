"""Every choice that trades one way of working against another.

Each depends on the data and the model alone, never on the machine or on `--jobs`, and none
changes an answer beyond rounding.
"""

from math import sqrt

from hmmcli.engine.arithmetic import Arithmetic

GROUP_TOKENS = 1 << 20
CACHED_TOKENS = 1 << 20  # lanes are kept between EM updates up to this many tokens a batch
_TYPICAL_MEMORY = 2000  # tokens after which a chain has forgotten how it started
_WORTH_TWO_THREADS = 4  # a step's arithmetic, in units of the cost of its calls


def longest_whole(arithmetic: Arithmetic, tokens: int) -> int:
    """Sequences longer than this are cut: left whole, they would run in too few lanes."""
    held = min(tokens, arithmetic.stored_cells // arithmetic.chain.size)
    return max(min(int(2 * held * arithmetic.lane_cost / arithmetic.step_cost), held), 200)


def piece_steps(arithmetic: Arithmetic, tokens: int) -> int:
    """An odd number, so that lanes do not compete for the same cache sets."""
    most = max(min(arithmetic.stored_cells // (256 * arithmetic.chain.size), 1000), 32)
    return min(max(int(sqrt(tokens * arithmetic.chain.size) / 12), 12), most) | 1


def wants_two_groups(arithmetic: Arithmetic, tokens: int, steps: int) -> bool:
    return tokens * arithmetic.lane_cost > _WORTH_TWO_THREADS * steps * arithmetic.step_cost


def wave_count(arithmetic: Arithmetic, tokens: int) -> int:
    """More waves take fewer steps, but each has a wrong guess to forget."""
    return max(int(sqrt(tokens * arithmetic.step_cost / arithmetic.lane_cost / _TYPICAL_MEMORY)), 1)


def round_cost(arithmetic: Arithmetic, lanes: int, steps: int) -> float:
    return steps * (arithmetic.step_cost + lanes * arithmetic.lane_cost)


def matrix_cost(arithmetic: Arithmetic, tokens: int) -> float:
    return tokens * arithmetic.chain.size * arithmetic.lane_cost


def wave_budget(arithmetic: Arithmetic, tokens: int, longest: int) -> tuple[float, bool]:
    """How much to spend on waves, and whether transfer matrices, not one lane, come next."""
    matrices = matrix_cost(arithmetic, tokens)
    one_lane = tokens * arithmetic.lane_cost + longest * arithmetic.step_cost
    waves = wave_count(arithmetic, tokens)
    hoped = round_cost(arithmetic, waves, tokens // waves + _TYPICAL_MEMORY)
    sure = min(matrices, one_lane)
    forgets = bool(arithmetic.chain.reach.all())
    return (sure if forgets and hoped < sure else 0), matrices < one_lane
