"""Trigonometry and the special functions. In a derivative, g is the gradient of the result."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base.dtypes import float32, float64
from ...base.errors import UnimplementedError
from ...base.help import documented
from ...core import rules
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...kernels import trigonometry
from ...kernels.functions import exp as vector_exp
from ...kernels.functions import from_libm, polynomial, sqrt
from ...kernels.functions import log as vector_log
from ...kernels.runtime.lanes import Vector, intrinsic, where
from ..arithmetic import divide_no_nan, exp, log, log1p, multiply, reciprocal, round, rsqrt, square
from ..creation import zeros_like
from ..elementwise import Derivative, Unary, binary, pair, unary
from ..gathering import IndexedSlices
from ..logic import cast, equal, select
from ..reductions import reduce_sum
from ..shape import named


def _trigonometric(name: str, python: Any, derivative: Derivative, doc: str) -> Unary:
    return unary(name, getattr(trigonometry, name.lower()), python, derivative, cost=60, doc=doc)


def _each(function: Callable[[float], float]) -> Callable[[np.ndarray], np.ndarray]:
    """A function that Python has and NumPy lacks, for arrays."""
    return np.vectorize(function, otypes=[float])


sin = _trigonometric(
    "Sin", np.sin, lambda g, y, x: g * cos(x), doc="The sine of each value, in radians."
)
cos: Unary = _trigonometric(
    "Cos", np.cos, lambda g, y, x: -g * sin(x), doc="The cosine of each value, in radians."
)
tan = _trigonometric(
    "Tan", np.tan, lambda g, y, x: g * (1 + square(y)), doc="The tangent of each value, in radians."
)
asin = _trigonometric(
    "Asin",
    np.arcsin,
    lambda g, y, x: g * rsqrt(1 - square(x)),
    doc="The angle from -π/2 to π/2 that has this sine.",
)
acos = _trigonometric(
    "Acos",
    np.arccos,
    lambda g, y, x: -g * rsqrt(1 - square(x)),
    doc="The angle from 0 to π that has this cosine.",
)
atan = _trigonometric(
    "Atan",
    np.arctan,
    lambda g, y, x: g / (1 + square(x)),
    doc="The angle between -π/2 and π/2 that has this tangent.",
)
sinh = _trigonometric(
    "Sinh", np.sinh, lambda g, y, x: g * cosh(x), doc="The hyperbolic sine of each value."
)
cosh: Unary = _trigonometric(
    "Cosh", np.cosh, lambda g, y, x: g * sinh(x), doc="The hyperbolic cosine of each value."
)
asinh = _trigonometric(
    "Asinh", np.arcsinh, lambda g, y, x: g / cosh(y), doc="The inverse of `sinh`."
)
acosh = _trigonometric(
    "Acosh",
    np.arccosh,
    lambda g, y, x: g / sinh(y),
    doc="The inverse of `cosh`, for values of 1 or more.",
)
atanh = _trigonometric(
    "Atanh",
    np.arctanh,
    lambda g, y, x: g / (1 - square(x)),
    doc="The inverse of `tanh`, for values between -1 and 1.",
)
_atan2 = binary(
    "Atan2",
    trigonometry.atan2,
    np.arctan2,
    lambda g, z, y, x: g * x / (square(x) + square(y)),
    lambda g, z, y, x: -g * y / (square(x) + square(y)),
    kinds="f",
    cost=60,
)


def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    """The direction of the point (x, y), from -π to π."""
    return _atan2(y, x, name)


ERFC_UNDERFLOWS = 11.0  # in float32
ERF_SLOPE = 2 / math.sqrt(math.pi)  # at zero


def _fitted(function: Any, degree: int, domain: list[float]) -> list[float]:
    fitted = np.polynomial.Chebyshev.interpolate(function, degree, domain)
    return fitted.convert(kind=np.polynomial.Polynomial).coef.astype(float).tolist()


def _erfc_coefficients() -> list[float]:
    """P, where erfc(z) = t exp(-z²) P(t) for t = 2 / (2 + z). It is smooth, so ten terms do."""

    def smooth_part(t: np.ndarray) -> np.ndarray:
        z = 2 / t - 2
        return _each(math.erfc)(z) * np.exp(z * z) / t

    return _fitted(smooth_part, 9, [2 / (2 + ERFC_UNDERFLOWS), 1])


def _erfc(x: Vector) -> Vector:
    if x.dtype.itemsize == 8:
        return from_libm("erfc", x)
    t = 2 / (2 + abs(x))
    tail = t * vector_exp(-x * x) * polynomial(t, _erfc_coefficients())
    return where(x < 0, 2 - tail, tail)


def _erf(x: Vector) -> Vector:
    if x.dtype.itemsize == 8:
        return from_libm("erf", x)
    # Near zero, 1 - erfc would cancel, and the Taylor series is short.
    terms = [ERF_SLOPE * (-1) ** k / (math.factorial(k) * (2 * k + 1)) for k in range(10)]
    far = intrinsic("copysign", 1 - _erfc(abs(x)), x)
    return where(abs(x) < 1, x * polynomial(x * x, terms), far)


erf = unary(
    "Erf",
    _erf,
    _each(math.erf),
    lambda g, y, x: g * ERF_SLOPE * exp(-x * x),
    cost=40,
    doc="Gauss's error function of each value.",
)
erfc = unary(
    "Erfc",
    _erfc,
    _each(math.erfc),
    lambda g, y, x: g * -ERF_SLOPE * exp(-x * x),
    cost=28,
    doc="1 - erf(x), accurate even for a large x.",
)

BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
ASYMPTOTIC = 20  # from here on, the series in those numbers is exact in float64
MAX_POLYGAMMA_ORDER = 20


def _polygamma(order: float, x: float) -> float:
    """The derivative of log Γ of order n + 1."""
    if order > MAX_POLYGAMMA_ORDER:
        raise UnimplementedError(f"polygamma goes up to order {MAX_POLYGAMMA_ORDER}, not {order}")
    if not order >= 0 or order % 1 or not x > -math.inf:
        return math.nan
    n, x = int(order), np.float64(x)
    sign = 1 if n % 2 else -1
    if x <= 0 and x % 1 == 0:
        return sign * math.inf if n % 2 or x == 0 else math.nan
    if x < 0:  # reflect; each derivative of a cotangent is a polynomial in that cotangent
        cotangent = np.polynomial.Polynomial([0, 1])
        for _ in range(n):
            cotangent = cotangent.deriv() * np.polynomial.Polynomial([-np.pi, 0, -np.pi])
        return -sign * _polygamma(n, 1 - x) - np.pi * cotangent(1 / np.tan(np.pi * (x % 1)))
    total = 0.0
    while x < ASYMPTOTIC + n:
        total, x = total + math.factorial(n) / x ** (n + 1), x + 1
    total += math.factorial(n - 1) / x**n if n else -np.log(x)
    total += math.factorial(n) / (2 * x ** (n + 1))
    for k, number in BERNOULLI.items():
        total += number * math.factorial(k + n - 1) / math.factorial(k) / x ** (k + n)
    return sign * total


_polygamma_op = binary(
    "Polygamma",
    None,
    np.vectorize(_polygamma, otypes=[float]),
    None,
    lambda g, z, order, x: g * polygamma(order + 1, x),
    kinds="f",
)


def polygamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    """Derivative number a + 1 of log Γ, at x."""
    return _polygamma_op(a, x, name)


def digamma(x: Any, name: str | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    return polygamma(0, as_tensor(x), name)


lgamma = unary(
    "Lgamma",
    lambda x: from_libm("lgamma", x),
    _each(lambda x: math.inf if x <= 0 and x % 1 == 0 else math.lgamma(x)),
    lambda g, y, x: g * digamma(x),
    cost=200,
    doc="log |Γ(x)|, value by value.",
)


def lbeta(x: Any, name: str | None = None) -> Tensor:
    """The logarithm of the beta function of the values along the last axis."""
    return named(reduce_sum(lgamma(x), -1) - lgamma(reduce_sum(x, -1)), name)


def rint(x: Any, name: str | None = None) -> Tensor:
    """Each value, rounded to the nearest integer. A half goes to the even one."""
    return round(x, name)


def multiply_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x y, and 0 where y is, even if x is infinite or NaN."""
    x, y = pair(x, y)
    return named(select(equal(y, 0) & ~(abs(x) < math.inf), 0, x) * y, name)


def reciprocal_no_nan(x: Any, name: str | None = None) -> Tensor:
    """1 / x, and 0 where x is 0."""
    return divide_no_nan(1, as_tensor(x), name)


def _times(function: Unary, harmless: float) -> Callable[..., Tensor]:
    """x f(y), and 0 where x is."""

    def product(x: Any, y: Any, name: str | None = None) -> Tensor:
        x, y = pair(x, y)
        is_hidden = equal(x, 0) & ~(abs(function(y)) < math.inf)
        return named(x * function(select(is_hidden, harmless, y)), name)

    return product


xlogy = documented(_times(log, 1), "xlogy", "x log(y), and 0 where x is 0.")
xlog1py = documented(_times(log1p, 0), "xlog1py", "x log(1 + y), and 0 where x is 0.")
xdivy = documented(_times(reciprocal, 1), "xdivy", "x / y, and 0 where x is 0.")


def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    """A scalar times a tensor, or times IndexedSlices, which stay sparse."""
    if as_tensor(scalar).ndim:
        raise ValueError(f"scalar_mul takes a scalar first, not {as_tensor(scalar).spec}")
    if isinstance(x, IndexedSlices):
        return IndexedSlices(multiply(scalar, x.values, name), x.indices, x.dense_shape)
    return multiply(scalar, as_tensor(x), name)


def polyval(coeffs: Sequence[Any], x: Any, name: str | None = None) -> Tensor:
    """The polynomial with these coefficients, from the highest power down, at x."""
    x = as_tensor(x)
    total = zeros_like(x)
    for coefficient in coeffs:
        total = total * x + coefficient
    return named(total, name)


def _normal_quantile(chance: float) -> float:
    from statistics import NormalDist

    if 0 < chance < 1:
        return NormalDist().inv_cdf(chance)
    return {0.0: -math.inf, 1.0: math.inf}.get(chance, math.nan)


ndtri = unary(
    "Ndtri",
    None,
    _each(_normal_quantile),
    lambda g, y, x: g * math.sqrt(2 * math.pi) * exp(0.5 * square(y)),
    doc="The value below which a standard normal one falls with this probability.",
)


def _erfinv(x: Vector) -> Vector:
    """For float32. erfinv(x) / x is smooth in √-log(1 - x²), which is below 4."""

    def quotient(t: np.ndarray) -> np.ndarray:
        x = np.sqrt(-np.expm1(-((2 * t + 2) ** 2)))
        return _each(_normal_quantile)(0.5 - 0.5 * x) * -math.sqrt(0.5) / x

    root = sqrt(-vector_log((1 - x) * (1 + x)))
    ratio = polynomial(root.astype(np.float64) * 0.5 - 1, _fitted(quotient, 24, [-1, 1]))
    return x * where(abs(x) == 1, math.inf, ratio.astype(x.dtype))


_narrow_erfinv = unary(
    "Erfinv", _erfinv, None, lambda g, y, x: g / ERF_SLOPE * exp(square(y)), cost=90
)


def erfinv(x: Any, name: str | None = None) -> Tensor:
    """The inverse of `erf`."""
    x = as_tensor(x)
    if x.dtype is float32:
        return _narrow_erfinv(x, name)
    quantile = ndtri(0.5 + 0.5 * cast(x, float64))  # wide, or adding a half would lose a small x
    return named(cast(quantile * math.sqrt(0.5), rules.common_dtype([x.spec], "f")), name)


def erfcinv(x: Any, name: str | None = None) -> Tensor:
    """The inverse of `erfc`."""
    return multiply(ndtri(0.5 * as_tensor(x)), -math.sqrt(0.5), name)
