"""exp, log and their kin as branch-free formulas, so that a whole vector takes one pass.

Each reduces its argument to a short range where a Taylor series reaches the last bit or two.
"""

import math
from collections.abc import Sequence

import numpy as np

from .runtime import lanes
from .runtime.lanes import Number, Vector, intrinsic, multiply_add, where

# ln 2 in two parts; the first has so few bits that its product with an exponent is exact.
LN2_HIGH, LN2_LOW = 0.693359375, -2.1219444005469058e-4


def sqrt(x: Vector) -> Vector:
    return intrinsic("sqrt", x)


def maximum(x: Number, y: Number) -> Vector:
    """The larger value, or NaN if either is."""
    x, y = lanes.alike(x, y)
    return where(x != x, x, where(x > y, x, y))


def minimum(x: Number, y: Number) -> Vector:
    x, y = lanes.alike(x, y)
    return where(x != x, x, where(x < y, x, y))


def from_libm(name: str, x: Vector) -> Vector:
    """A function of the C library, one lane at a time: for those that no hot loop needs."""
    name += "f" if x.dtype.itemsize == 4 else ""
    result = x.value
    for lane in map(lanes.llvm_type(lanes.INT32), range(x.lanes)):
        value = lanes.builder.extract_element(x.value, lane)
        result = lanes.builder.insert_element(result, lanes.call(name, value.type, value), lane)
    return Vector(result, x.dtype)


def polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """c0 + c1 x + c2 x² + ..., by Horner's rule."""
    total: Number = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = multiply_add(x, total, coefficient)
    return total


def _power_of_two(exponent: Vector, dtype: np.dtype) -> Vector:
    info = np.finfo(dtype)
    return ((exponent + (info.maxexp - 1)) << info.nmant).view(dtype)


def _split_exponential(x: Vector) -> tuple[Vector, Vector]:
    """The integer n and the small p for which exp(x) = 2ⁿ (1 + p)."""
    integer = np.dtype(f"i{x.dtype.itemsize}")
    # Adding this leaves no bits for a fraction: it rounds, and the low bits then hold n.
    shifter = lanes.splat(1.5 * 2.0 ** np.finfo(x.dtype).nmant, x.dtype, x.lanes)
    shifted = multiply_add(x, 1 / math.log(2), shifter)
    n = shifted - shifter
    r = multiply_add(n, -LN2_LOW, multiply_add(n, -LN2_HIGH, x))
    degree = 7 if x.dtype.itemsize == 4 else 13
    tail = polynomial(r, [1 / math.factorial(k) for k in range(2, degree + 1)])
    return shifted.view(integer) - shifter.view(integer), multiply_add(r * r, tail, r)


def _clamp(x: Vector, low: float, high: float) -> Vector:
    x = where(x < low, low, x)  # a NaN fails both tests, and so passes through
    return where(x > high, high, x)


def exp(x: Vector) -> Vector:
    limit = 1.2 * math.log(np.finfo(x.dtype).max)  # far enough to reach 0 and infinity
    n, p = _split_exponential(_clamp(x, -limit, limit))
    # 2ⁿ alone may overflow where the result does not, so it is applied in two halves.
    half = _power_of_two(n >> 1, x.dtype)
    return multiply_add(p, half, half) * _power_of_two(n - (n >> 1), x.dtype)


def exp_of_negative(x: Vector) -> Vector:
    """Quicker, for an x that is at most 0."""
    n, p = _split_exponential(x)
    scale = _power_of_two(n, x.dtype)
    return where(x < math.log(np.finfo(x.dtype).tiny), 0, multiply_add(p, scale, scale))


def _expm1_of_small(x: Vector) -> Vector:
    n, p = _split_exponential(x)
    scale = _power_of_two(n, x.dtype)
    return multiply_add(p, scale, scale - 1)


def expm1(x: Vector) -> Vector:
    return where(x > 40, exp(x), _expm1_of_small(_clamp(x, -40, 40)))


def tanh(x: Vector) -> Vector:
    grown = _expm1_of_small(2 * where(abs(x) > 20, 20, abs(x)))
    return intrinsic("copysign", grown / (grown + 2), x)


def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(-x))


def log(x: Vector) -> Vector:
    info, integer = np.finfo(x.dtype), np.dtype(f"i{x.dtype.itemsize}")
    denormal = x < info.tiny
    bits = where(denormal, x * 2.0**info.nmant, x).view(integer)
    # x = 2ⁿ m with m between √½ and √2, and log m = 2 atanh(s) for s = (m - 1) / (m + 1).
    exponent = (bits - np.array(math.sqrt(0.5), x.dtype).view(integer)) >> info.nmant
    f = (bits - (exponent << info.nmant)).view(x.dtype) - 1
    n = exponent.astype(np.int32).astype(x.dtype)
    n = where(denormal, n - info.nmant, n)
    s = f / (f + 2)
    terms = 4 if x.dtype.itemsize == 4 else 10
    tail = s * s * polynomial(s * s, [2 / (2 * k + 3) for k in range(terms)])
    result = multiply_add(n, LN2_HIGH, multiply_add(n, LN2_LOW, multiply_add(s, tail - f, f)))
    result = where(x == 0, -math.inf, where(x < math.inf, result, x))
    return where(x < 0, math.nan, result)


def log1p(x: Vector) -> Vector:
    rounded = 1 + x  # the quotient below makes up for this rounding
    return where((rounded == 1) | (x == math.inf), x, log(rounded) * (x / (rounded - 1)))


def power(x: Vector, y: Vector) -> Vector:
    if x.dtype.itemsize == 8:
        return intrinsic("pow", x, y)
    # In float64, y log|x| is exact enough for every float32 result.
    size = exp(y.astype(np.float64) * log(abs(x).astype(np.float64))).astype(x.dtype)
    size = where((y == 0) | (x == 1) | ((x == -1) & (y == y)), 1, size)
    whole = intrinsic("floor", y) == y
    odd = whole & (intrinsic("floor", y * 0.5) != y * 0.5)
    result = where(odd, intrinsic("copysign", size, x), size)
    return where((x < 0) & (x > -math.inf) & ~whole, math.nan, result)
