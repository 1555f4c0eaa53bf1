"""The three arithmetics in which the recurrences run.

`arithmetic` is a constant by the time that the compiler has inlined these, so they cost no test.
"""

import cython
from cython.cimports.libc.math import exp, ldexp, log1p

from hmmcli.engine.loops.c_types import Int, Real

SCALED = cython.declare(cython.const[cython.int], 0)  # probabilities, times a power of two
LOGS = cython.declare(cython.const[cython.int], 1)  # their logarithms
MAX_PLUS = cython.declare(cython.const[cython.int], 2)  # logarithms, with max in place of a sum

LOG_TWO = cython.declare(cython.const[cython.double], 0.6931471805599453)
LOG_LEAST_FLOAT = cython.declare(cython.const[cython.double], -745)
NEGLIGIBLE = cython.declare(cython.const[cython.double], 40)  # nats; it changes no sum's digits


@cython.cfunc
@cython.inline
@cython.nogil
def log_zero() -> Real:
    return -1e999  # -inf, which Cython cannot declare as a constant


@cython.cfunc
@cython.inline
@cython.nogil
def zero(arithmetic: Int) -> Real:
    return 0.0 if arithmetic == SCALED else log_zero()


@cython.cfunc
@cython.inline
@cython.nogil
def one(arithmetic: Int) -> Real:
    return 1.0 if arithmetic == SCALED else 0.0


@cython.cfunc
@cython.inline
@cython.nogil
def power_of_two(arithmetic: Int, exponent: Int) -> Real:
    if arithmetic != SCALED:
        return exponent * LOG_TWO
    if exponent == 0:  # as at most tokens
        return 1.0
    return ldexp(1.0, cython.cast(cython.int, exponent))


@cython.cfunc
@cython.inline
@cython.nogil
def times(arithmetic: Int, x: Real, y: Real) -> Real:
    return x * y if arithmetic == SCALED else x + y


@cython.cfunc
@cython.inline
@cython.nogil
def plus(arithmetic: Int, x: Real, y: Real) -> Real:
    if arithmetic == SCALED:
        return x + y
    high: Real = max(x, y)
    if arithmetic == MAX_PLUS:
        return high
    low: Real = min(x, y)
    if low > high - NEGLIGIBLE:
        return high + log1p(exp(low - high))
    return high


@cython.cfunc
@cython.inline
@cython.nogil
def plus_product(arithmetic: Int, total: Real, x: Real, y: Real) -> Real:
    """total + x·y, as one expression so that it becomes one instruction."""
    if arithmetic == SCALED:
        return total + x * y
    return plus(arithmetic, total, x + y)


@cython.cfunc
@cython.inline
@cython.nogil
def as_probability(arithmetic: Int, x: Real) -> Real:
    if arithmetic == SCALED:
        return x
    return exp(x) if x > LOG_LEAST_FLOAT else 0.0
