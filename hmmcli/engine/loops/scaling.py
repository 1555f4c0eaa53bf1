"""Keeps α within the range of a float, by powers of two, which lose no digit."""

import cython
from cython.cimports.libc.math import floor, ldexp, log, log2

from hmmcli.engine.loops.c_types import Flag, Index, Int, Lanes, Real
from hmmcli.engine.loops.semiring import LOG_TWO, SCALED, log_zero, power_of_two, times, zero
from hmmcli.engine.loops.tiles import TiledModel
from hmmcli.engine.loops.trellis import Trellis, vector_at

# A vector is scaled up to 2^300 whenever its peak falls to 1, which is therefore seldom.
HEADROOM = cython.declare(cython.const[cython.int], 300)
STEEP = cython.declare(cython.const[cython.double], 1e-100)  # a fall to here may have lost digits


@cython.cfunc
@cython.inline
@cython.nogil
def scaled_start(
    arithmetic: Int, width: Index, model: TiledModel, variant: Index, strip: Index, alpha: Lanes
) -> cython.void:
    """π for a strip, scaled up."""
    k: Index
    scale: Real = power_of_two(arithmetic, HEADROOM)
    initial: Index = variant * model.size
    for k in range(width):
        alpha[k] = times(arithmetic, model.ahead.initial[initial + strip * width + k], scale)


@cython.cfunc
@cython.inline
@cython.nogil
def is_too_small(arithmetic: Int, value: Real) -> Flag:
    return value <= (STEEP if arithmetic == SCALED else log_zero())


@cython.cfunc
@cython.nogil
def rescale(model: TiledModel, trellis: Trellis, t: Index) -> Flag:
    """Scales αₜ up. False if too little is left to go on with."""
    state: Index
    arithmetic: Int = model.arithmetic
    now: Index = vector_at(trellis, t)
    peak: Real = zero(arithmetic)
    for state in range(model.size):
        peak = max(trellis.vectors[now + state], peak)
    if is_too_small(arithmetic, peak):
        return False

    bits: Real = log2(peak) if arithmetic == SCALED else peak / LOG_TWO
    shift: Int = HEADROOM - cython.cast(cython.int, floor(bits))
    trellis.shifts[t] += shift
    trellis.total_shift += shift
    scale: Real = power_of_two(arithmetic, shift)
    for state in range(model.stride):
        trellis.vectors[now + state] = times(arithmetic, trellis.vectors[now + state], scale)
    if trellis.is_bounded:
        for state in range(model.stride):
            trellis.vectors[trellis.upper_bound + state] *= scale
    return True


@cython.cfunc
@cython.inline
@cython.nogil
def unscaled_log(arithmetic: Int, value: Real, shift: Index) -> Real:
    """The logarithm of a value that has been scaled by 2^shift."""
    exponent: cython.int = 0
    if arithmetic == SCALED:  # the powers of two cancel exactly, before a logarithm rounds them
        exponent = cython.cast(cython.int, floor(log2(value)))
        value = log(ldexp(value, -exponent))
    return value + (exponent - shift) * LOG_TWO
