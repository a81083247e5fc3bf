"""The circular and hyperbolic functions and their inverses, as formulas over vectors.

Most work on a float32 as a float64, in which the textbook formulas lose nothing that matters and
overflow nowhere. They leave a float64 to the C library.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from .functions import exp, from_libm, log, log1p, polynomial, sqrt
from .runtime import lanes
from .runtime.lanes import INT64, Vector, intrinsic, multiply_add, where

# π in two parts; the first has so few bits that its product with a count of half turns is exact.
PI_HIGH, PI_LOW = 3.141592651605606, 1.984187159361081e-09
LARGEST_ANGLE = 2.0**24  # beyond it, that is no longer so
NEAR_ZERO = 1e-4  # below it, x + c x³ rounds to x


def _in_float64(formula: Callable[..., Vector]) -> Callable[..., Vector]:
    """The formula has the name of its function in C."""

    @functools.wraps(formula)
    def function(x: Vector) -> Vector:
        if x.dtype.itemsize == 8:
            return from_libm(formula.__name__, x)
        return formula(x.astype(np.float64)).astype(np.float32)

    return function


def _unless_vast(name: str, x: Vector, usual: Vector) -> Vector:
    """Only a vector that holds a vast angle pays for the C library."""
    is_vast, before = abs(x) > LARGEST_ANGLE, lanes.builder.block
    is_any = lanes.as_word(is_vast) != 0
    with lanes.builder.if_then(is_any.value, likely=False):
        mended, rarely = where(is_vast, from_libm(name, x), usual), lanes.builder.block
    result = lanes.builder.phi(usual.value.type)
    result.add_incoming(usual.value, before)
    result.add_incoming(mended.value, rarely)
    return Vector(result, x.dtype)


def _wave(x: Vector, phase: float) -> Vector:
    """sin(x + phase π), from the nearest of its zeros, at which it rises and falls by turns."""
    shifter = 1.5 * 2.0**52  # adding it rounds, and the last bit then says whether that is odd
    shifted = multiply_add(x, 1 / math.pi, phase) + shifter
    half_turns = shifted - shifter - phase
    r = multiply_add(half_turns, -PI_LOW, multiply_add(half_turns, -PI_HIGH, x))
    rising = r * polynomial(r * r, [(-1) ** k / math.factorial(2 * k + 1) for k in range(7)])
    return (rising.view(INT64) ^ shifted.view(INT64) << 63).view(x.dtype)


@_in_float64
def sin(x: Vector) -> Vector:
    return _unless_vast("sin", x, _wave(x, 0))


@_in_float64
def cos(x: Vector) -> Vector:
    return _unless_vast("cos", x, _wave(x, 0.5))


@_in_float64
def tan(x: Vector) -> Vector:
    return _unless_vast("tan", x, _wave(x, 0) / _wave(x, 0.5))


def atan2(y: Vector, x: Vector) -> Vector:
    """Mirror the point to below the diagonal, and measure from that or the axis, if nearer."""
    is_steep = abs(y) > abs(x)
    rise, run = where(is_steep, abs(x), abs(y)), where(is_steep, abs(y), abs(x))
    is_high = (rise >= run * math.tan(math.pi / 8)) & (rise > 0)
    scale = where(run > 1, lanes.splat(0.5, x.dtype), 1)  # or the sum could overflow
    t = where(is_high, (rise - run) * scale, rise) / where(is_high, rise * scale + run * scale, run)
    t = where(rise == run, 0, t)  # also for two zeros or two infinities
    terms = [(-1) ** k / (2 * k + 1) for k in range(1, 9 if x.dtype.itemsize == 4 else 20)]
    angle = multiply_add(t * t * polynomial(t * t, terms), t, t)
    angle = where(is_high, math.pi / 4 + angle, angle)
    angle = where(is_steep, math.pi / 2 - angle, angle)
    is_left = x.view(f"i{x.dtype.itemsize}") < 0  # as -0 is
    return intrinsic("copysign", where(is_left, math.pi - angle, angle), y)


def atan(x: Vector) -> Vector:
    return atan2(x, lanes.splat(1, x.dtype, x.lanes))


@_in_float64
def asin(x: Vector) -> Vector:
    return atan2(x.astype(np.float32), sqrt((1 - x * x).astype(np.float32)))


@_in_float64
def acos(x: Vector) -> Vector:
    return atan2(sqrt((1 - x * x).astype(np.float32)), x.astype(np.float32))


def _odd(x: Vector, of_size: Vector) -> Vector:
    """An odd function of slope 1 at zero, from a formula for |x| that would cancel there."""
    return where(abs(x) < NEAR_ZERO, x, intrinsic("copysign", of_size, x))


@_in_float64
def sinh(x: Vector) -> Vector:
    grown = exp(abs(x))
    return _odd(x, 0.5 * grown - 0.5 / grown)


@_in_float64
def cosh(x: Vector) -> Vector:
    grown = exp(abs(x))
    return 0.5 * grown + 0.5 / grown


@_in_float64
def asinh(x: Vector) -> Vector:
    return _odd(x, log(abs(x) + sqrt(x * x + 1)))


@_in_float64
def acosh(x: Vector) -> Vector:
    return where(x < 1, math.nan, log(x + sqrt(x * x - 1)))


def atanh(x: Vector) -> Vector:
    return intrinsic("copysign", 0.5 * log1p(2 * abs(x) / (1 - abs(x))), x)
