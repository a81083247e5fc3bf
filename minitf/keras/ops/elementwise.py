"""NumPy's functions of single values. Two operands broadcast against each other."""

import math
from typing import Any

import numpy as np

import minitf as tf

from ...core.convert import as_tensor
from ...core.tensor import Tensor
from .promotion import as_bools, as_floats, as_numbers, converted, float_type, promoted
from .tables import binary, offered, unary


def _logical(_: Any) -> tf.DType:
    return tf.bool


def _trunc(x: Tensor) -> Tensor:
    return tf.where(x < 0, tf.math.ceil(x), tf.floor(x)) if x.dtype.is_floating else x


def _signbit(x: Tensor) -> Tensor:
    return (x < 0) | (1 / x < 0)  # the reciprocal tells -0 from 0


def _logaddexp(a: Tensor, b: Tensor) -> Tensor:
    gap = tf.where(tf.equal(a, b), 0, a - b)  # equal infinities are no distance apart
    return tf.where(gap > 0, a + tf.nn.softplus(-gap), b + tf.nn.softplus(gap))


def _hypot(a: Tensor, b: Tensor) -> Tensor:
    larger, smaller = tf.maximum(tf.abs(a), tf.abs(b)), tf.minimum(tf.abs(a), tf.abs(b))
    return larger * tf.sqrt(1 + tf.square(tf.math.divide_no_nan(smaller, larger)))


def _sinc(x: Tensor) -> Tensor:
    angle = math.pi * tf.where(tf.equal(x, 0), 1, x)
    return tf.where(tf.equal(x, 0), 1, tf.sin(angle) / angle)


def _unless_nan(op: Any) -> Any:
    return lambda a, b: tf.where(isnan(a), b, tf.where(isnan(b), a, op(a, b)))


def _absolute(x: Tensor) -> Tensor:
    return x if x.dtype.is_bool or x.dtype.is_unsigned else tf.abs(x)


add = binary(lambda a, b: a | b if a.dtype.is_bool else a + b, "x1 + x2.")
subtract = binary(tf.subtract, "x1 - x2.")
multiply = binary(lambda a, b: a & b if a.dtype.is_bool else a * b, "x1 * x2.")
true_divide = divide = binary(tf.divide, "x1 / x2, as floats.", float_type)
divide_no_nan = binary(tf.math.divide_no_nan, "x1 / x2, and 0 where x2 is 0.", float_type)
floor_divide = binary(tf.math.floordiv, "x1 / x2, rounded down.")
mod = binary(tf.math.floormod, "The remainder of x1 / x2, with the sign of x2.")
fmod = binary(tf.truncatemod, "The remainder of x1 / x2, with the sign of x1.")
power = binary(tf.pow, "x1 to the power x2.")
float_power = binary(tf.pow, "x1 to the power x2, as floats.", float_type)
maximum = binary(tf.maximum, "The larger of x1 and x2.")
minimum = binary(tf.minimum, "The smaller of x1 and x2.")
fmax = binary(_unless_nan(tf.maximum), "The larger of x1 and x2, passing over a NaN.")
fmin = binary(_unless_nan(tf.minimum), "The smaller of x1 and x2, passing over a NaN.")
arctan2 = binary(tf.atan2, "The angle of the point (x2, x1), in radians.", float_type)
hypot = binary(_hypot, "The length of the vector (x1, x2).", float_type)
logaddexp = binary(_logaddexp, "log(exp(x1) + exp(x2)), without overflow.", float_type)
logaddexp2 = binary(
    lambda a, b: _logaddexp(a * math.log(2), b * math.log(2)) / math.log(2),
    "log2(2 ** x1 + 2 ** x2), without overflow.",
    float_type,
)
copysign = binary(
    lambda a, b: tf.where(_signbit(b), -tf.abs(a), tf.abs(a)), "x1 with x2's sign.", float_type
)
heaviside = binary(
    lambda a, b: tf.where(tf.equal(a, 0), b, tf.maximum(tf.sign(a), 0)),
    "0 where x1 is negative, 1 where it is positive, and x2 where it is 0.",
    float_type,
)
ldexp = binary(lambda a, b: a * 2**b, "x1 * 2 ** x2.", float_type)

equal = binary(tf.equal, "Where x1 == x2.")
not_equal = binary(tf.not_equal, "Where x1 != x2.")
greater = binary(tf.greater, "Where x1 > x2.")
greater_equal = binary(tf.greater_equal, "Where x1 >= x2.")
less = binary(tf.less, "Where x1 < x2.")
less_equal = binary(tf.less_equal, "Where x1 <= x2.")
logical_and = binary(tf.logical_and, "Where both are true, or not zero.", _logical)
logical_or = binary(tf.logical_or, "Where either is true, or not zero.", _logical)
logical_xor = binary(tf.math.logical_xor, "Where just one is true, or not zero.", _logical)
logical_not = unary(tf.logical_not, "Where x is false, or zero.", as_bools)
bitwise_and = binary(tf.bitwise.bitwise_and, "The bits that both integers have.")
bitwise_or = binary(tf.bitwise.bitwise_or, "The bits that either integer has.")
bitwise_xor = binary(tf.bitwise.bitwise_xor, "The bits that just one of the integers has.")
bitwise_not = bitwise_invert = unary(tf.bitwise.invert, "Each bit flipped.", as_tensor)
left_shift = bitwise_left_shift = binary(tf.bitwise.left_shift, "x1 << x2.")
right_shift = bitwise_right_shift = binary(tf.bitwise.right_shift, "x1 >> x2.")

absolute = abs = unary(_absolute, "The magnitude of each value.", as_tensor)
fabs = unary(tf.abs, "The magnitude of each value, as a float.")
negative = unary(tf.negative, "-x.", as_tensor)
sign = unary(tf.sign, "-1, 0 or 1, by the sign of each value.", as_tensor)
signbit = unary(_signbit, "Where x is negative, or is -0.")
square = unary(tf.square, "x * x.", as_numbers)
reciprocal = unary(tf.math.reciprocal, "1 / x.")
sqrt = unary(tf.sqrt, "The square root of each value.")
rsqrt = unary(tf.math.rsqrt, "1 / sqrt(x).")
cbrt = unary(lambda x: tf.sign(x) * tf.abs(x) ** (1 / 3), "The cube root of each value.")
exp = unary(tf.exp, "e to the power x.")
exp2 = unary(lambda x: 2**x, "2 to the power x.")
expm1 = unary(tf.math.expm1, "exp(x) - 1, accurate near 0.")
log = unary(tf.math.log, "The natural logarithm of each value.")
log1p = unary(tf.math.log1p, "log(1 + x), accurate near 0.")
log2 = unary(lambda x: tf.math.log(x) / math.log(2), "The logarithm to base 2.")
log10 = unary(lambda x: tf.math.log(x) / math.log(10), "The logarithm to base 10.")
floor = unary(tf.floor, "Each value rounded down, as a float.")
ceil = unary(tf.math.ceil, "Each value rounded up, as a float.")
trunc = unary(_trunc, "Each value rounded towards zero.", as_tensor)
sin = unary(tf.sin, "The sine of each angle, in radians.")
cos = unary(tf.cos, "The cosine of each angle, in radians.")
tan = unary(tf.tan, "The tangent of each angle, in radians.")
arcsin = unary(tf.asin, "The angle that has this sine.")
arccos = unary(tf.acos, "The angle that has this cosine.")
arctan = unary(tf.atan, "The angle that has this tangent.")
sinh = unary(tf.sinh, "The hyperbolic sine.")
cosh = unary(tf.cosh, "The hyperbolic cosine.")
tanh = unary(tf.tanh, "The hyperbolic tangent.")
arcsinh = unary(tf.asinh, "The inverse of sinh.")
arccosh = unary(tf.acosh, "The inverse of cosh.")
arctanh = unary(tf.atanh, "The inverse of tanh.")
sinc = unary(_sinc, "sin(pi x) / (pi x), which is 1 at 0.")
deg2rad = unary(lambda x: x * (math.pi / 180), "Degrees as radians.")
rad2deg = unary(lambda x: x * (180 / math.pi), "Radians as degrees.")
erf = unary(tf.math.erf, "The error function.")
erfc = unary(tf.math.erfc, "1 - erf(x), accurate for large x.")
erfinv = unary(tf.math.erfinv, "The inverse of the error function.")
lgamma = unary(tf.math.lgamma, "The logarithm of the gamma function's magnitude.")
isnan = unary(tf.math.is_nan, "Where x is NaN.")
isinf = unary(tf.math.is_inf, "Where x is infinite.")
isfinite = unary(tf.math.is_finite, "Where x is neither infinite nor NaN.")
isposinf = unary(lambda x: tf.equal(x, math.inf), "Where x is positive infinity.")
isneginf = unary(lambda x: tf.equal(x, -math.inf), "Where x is negative infinity.")
isreal = unary(lambda x: tf.equal(tf.math.imag(x), 0), "Where x has no imaginary part.")
real = unary(tf.math.real, "The real part.", as_tensor)
imag = unary(tf.math.imag, "The imaginary part.", as_tensor)
angle = unary(tf.math.angle, "The angle of each complex number, in radians.")
conjugate = conj = unary(tf.math.conj, "The complex conjugate.", as_tensor)
view_as_real = unary(
    lambda x: tf.stack([real(x), imag(x)], -1), "Real and imaginary parts, along a new last axis."
)
view_as_complex = unary(
    lambda x: tf.complex(x[..., 0], x[..., 1]),
    "The inverse of view_as_real.",
    lambda x: converted(x, tf.float32),
)
copy = unary(tf.identity, "A tensor with the same values.", as_tensor)


def round(x: Any, decimals: int = 0) -> Tensor:
    """Each value rounded to so many decimals; a half goes to the even neighbour."""
    x = as_tensor(x)
    if not decimals or (decimals > 0 and x.dtype.is_integer):
        return tf.round(x)
    scale, y = 10.0 ** math.fabs(decimals), as_floats(x)
    y = tf.round(y * scale) / scale if decimals > 0 else tf.round(y / scale) * scale
    return tf.cast(y, x.dtype)


def clip(x: Any, x_min: Any, x_max: Any) -> Tensor:
    """Each value, or the nearer limit if it is outside them."""
    return tf.clip_by_value(*promoted(as_numbers(x), x_min, x_max))


def where(condition: Any, x1: Any = None, x2: Any = None) -> Any:
    """x1 where the condition holds and x2 elsewhere; given neither, as `nonzero`."""
    if x1 is None and x2 is None:
        return nonzero(condition)
    if x1 is None or x2 is None:
        raise ValueError("keras.ops.where takes both x1 and x2, or neither")
    return tf.where(as_bools(condition), *promoted(x1, x2))


def nonzero(x: Any) -> tuple[Tensor, ...]:
    """The indices of the values that are not zero, as a vector for each axis."""
    return tuple(tf.unstack(tf.cast(tf.where(as_bools(x)), tf.int32), axis=1))


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Tensor:
    """At each place, the choice of the first condition that holds there."""
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, choice, default)
    return default


def isclose(
    x1: Any, x2: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Where |x1 - x2| <= atol + rtol * |x2|."""
    a, b = promoted(x1, x2, to=float_type)
    near = tf.equal(a, b) | (isfinite(b) & (tf.abs(a - b) <= atol + rtol * tf.abs(b)))
    return near | (isnan(a) & isnan(b)) if equal_nan else near


def allclose(
    x1: Any, x2: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Whether `isclose` holds everywhere."""
    return tf.reduce_all(isclose(x1, x2, rtol, atol, equal_nan))


def isin(x1: Any, x2: Any, assume_unique: bool = False, invert: bool = False) -> Tensor:
    """Where a value of x1 is among those of x2."""
    found = tf.reduce_any(equal(as_tensor(x1)[..., None], tf.reshape(x2, [-1])), -1)
    return ~found if invert else found


def nan_to_num(x: Any, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Tensor:
    """x with NaN and the infinities replaced, by default by 0 and the dtype's limits."""
    x = as_tensor(x)
    if not x.dtype.is_floating:
        return x
    limits = np.finfo(x.dtype.numpy)
    high, low = limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
    finite = tf.where(isinf(x), tf.where(x > 0, converted(high, x.dtype), low), x)
    return tf.where(isnan(x), nan, finite)


def polar(abs_: Any, angle: Any) -> Tensor:
    """The complex numbers of these magnitudes and angles."""
    return tf.complex(multiply(abs_, cos(angle)), multiply(abs_, sin(angle)))


__all__ = offered(globals())
