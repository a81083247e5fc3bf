"""Elementwise arithmetic. Each op is its name, its kernel's formula, NumPy's, and its derivatives.

In a derivative, g is the gradient of the result.
"""

import builtins
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.errors import InvalidArgumentError
from ..compiler.ir import Value
from ..core import rules
from ..core.apply import apply
from ..core.convert import alike, as_tensor
from ..core.rules import FLOATS, NUMBERS, REALS
from ..core.tensor import Tensor
from ..kernels import functions
from ..kernels.runtime import lanes
from ..kernels.runtime.lanes import Vector, intrinsic, where
from .elementwise import Binary, Unary, binary, is_number, pair, unary
from .logic import cast, select
from .shape import named


def _times_one(emit: Any, x: Value, y: Value) -> Value | None:
    return x if is_number(y, 1) else y if is_number(x, 1) else None


add = binary(
    "Add", operator.add, np.add, lambda g, z, x, y: g, lambda g, z, x, y: g, kinds=NUMBERS + "O"
)
subtract = binary("Sub", operator.sub, np.subtract, lambda g, z, x, y: g, lambda g, z, x, y: -g)
multiply = binary(
    "Mul",
    operator.mul,
    np.multiply,
    lambda g, z, x, y: g * y,
    lambda g, z, x, y: g * x,
    identity=_times_one,
)
realdiv = binary(
    "RealDiv",
    operator.truediv,
    np.divide,
    lambda g, z, x, y: g / y,
    lambda g, z, x, y: g * (-z / y),
    kinds=FLOATS,
    cost=4,
)
negative = unary("Neg", operator.neg, np.negative, lambda g, y, x: -g, kinds=NUMBERS)


def _through_square(x: Any, g: Any) -> Any:
    return g * (x + x)


_square_gradient: Binary = binary(
    "SquareGrad",
    _through_square,
    _through_square,
    lambda h, z, x, g: _square_gradient(g, h),
    lambda h, z, x, g: _square_gradient(x, h),
)
square = unary(
    "Square", lambda x: x * x, np.square, lambda g, y, x: _square_gradient(x, g), kinds=NUMBERS
)
squared_difference = binary(
    "SquaredDifference",
    lambda x, y: (x - y) * (x - y),
    lambda x, y: (x - y) ** 2,
    lambda g, z, x, y: 2 * g * (x - y),
    lambda g, z, x, y: 2 * g * (y - x),
)


def divide(x: Any, y: Any, name: str | None = None) -> Tensor:
    """True division: integers become floats wide enough to hold them."""
    x, y = pair(x, y)
    if x.spec.dtype.is_integer and x.dtype is y.dtype:
        dtype = dtypes.float32 if x.dtype.size <= 2 else dtypes.float64
        x, y = cast(x, dtype), cast(y, dtype)
    return apply(realdiv.op, x, y, name=name)


divide_no_nan: Binary = binary(
    "DivNoNan",
    lambda x, y: where(y == 0, 0, x / y),
    lambda x, y: np.where(y == 0, 0, x / y),
    lambda g, z, x, y: divide_no_nan(g, y),
    lambda g, z, x, y: g * divide_no_nan(-z, y),
    kinds=FLOATS,
    cost=4,
)


def _refusing_zero(function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(x: np.ndarray, y: np.ndarray) -> Any:
        if y.dtype.kind in "iu" and x.size and not y.all():
            raise InvalidArgumentError("Integer division by zero")
        return function(x, y)

    return checked


def _floor_divide(x: np.ndarray, y: np.ndarray) -> Any:
    return np.floor(x / y) if x.dtype.kind == "f" else x // y


# These stay on NumPy, where a zero divisor can be refused before it traps.
floordiv = binary("FloorDiv", None, _refusing_zero(_floor_divide), kinds=REALS)
floormod = binary(
    "FloorMod",
    None,
    _refusing_zero(np.mod),
    lambda g, z, x, y: g,
    lambda g, z, x, y: -g * floordiv(x, y),
    kinds=REALS,
)
truncatediv = binary(
    "TruncateDiv", None, _refusing_zero(lambda x, y: (x - np.fmod(x, y)) // y), kinds=REALS
)
truncatemod = binary("TruncateMod", None, _refusing_zero(np.fmod), kinds=REALS)


def _integer_power(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if (y < 0).any():
        raise InvalidArgumentError("Integers to negative integer powers are not allowed")
    return np.power(x, y)


def _small_power(emit: Callable[..., Value], x: Value, y: Value) -> Value | None:
    return x if is_number(y, 1) else emit(square.op, x) if is_number(y, 2) else None


_power_of_integers = binary("IntegerPow", None, _integer_power, kinds=rules.INTEGERS)
_power: Binary = binary(
    "Pow",
    functions.power,
    np.power,
    lambda g, z, x, y: g * y * _power(x, y - 1),
    lambda g, z, x, y: g * z * log(select(x > 0, x, 1)),
    kinds=FLOATS,
    cost=80,
    identity=_small_power,
)


def pow(x: Any, y: Any, name: str | None = None) -> Tensor:
    if type(y) in (int, float) and y == 2 and isinstance(x, Value):
        return apply(square.op, as_tensor(x), name=name or "Pow")
    x, y = pair(x, y)
    return (_power_of_integers if x.dtype.is_integer else _power)(x, y, name)


# Where the two are equal, the gradient goes to x.
maximum = binary(
    "Maximum",
    functions.maximum,
    np.maximum,
    lambda g, z, x, y: select(x >= y, g, 0),
    lambda g, z, x, y: select(x >= y, 0, g),
    kinds=REALS,
)
minimum = binary(
    "Minimum",
    functions.minimum,
    np.minimum,
    lambda g, z, x, y: select(x <= y, g, 0),
    lambda g, z, x, y: select(x <= y, 0, g),
    kinds=REALS,
)


def clip_by_value(
    t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None
) -> Tensor:
    return maximum(minimum(t, clip_value_max), clip_value_min, name)


def add_n(inputs: Any, name: str | None = None) -> Tensor:
    if not isinstance(inputs, list | tuple) or not inputs:
        raise ValueError("add_n takes a list of one or more tensors")
    total, *rest = alike(*inputs)
    for x in rest:
        total.shape.assert_is_compatible_with(x.shape)
        total = add(total, x)
    return named(total, name)


def _sign(x: Vector) -> Vector:
    return where(x > 0, lanes.splat(1, x.dtype), where(x < 0, -1, x))


def _rounding(instruction: str) -> Callable[[Vector], Vector]:
    return lambda x: intrinsic(instruction, x) if x.dtype.kind == "f" else x


abs = unary("Abs", builtins.abs, np.abs, lambda g, y, x: g * sign(x), kinds=REALS)
sign: Unary = unary("Sign", _sign, np.sign, lambda g, y, x: select(False, g, 0), kinds=REALS)
floor = unary("Floor", _rounding("floor"), np.floor)
ceil = unary("Ceil", _rounding("ceil"), np.ceil)
round = unary("Round", _rounding("rint"), np.round, kinds=REALS)

# As in TensorFlow, these three pass on a gradient of zero as zero, even at a pole or a NaN.
_zero_with = binary(
    "ZeroWithGradient",
    lambda g, share: where(g == 0, 0, share),
    lambda g, share: np.where(g == 0, 0, share),
    None,
    lambda h, z, g, share: h,
)
reciprocal = unary(
    "Reciprocal", lambda x: 1 / x, np.reciprocal, lambda g, y, x: _zero_with(g, -g * y * y), cost=4
)
sqrt = unary("Sqrt", functions.sqrt, np.sqrt, lambda g, y, x: _zero_with(g, 0.5 * g / y), cost=6)
rsqrt = unary(
    "Rsqrt",
    lambda x: 1 / functions.sqrt(x),
    lambda x: 1 / np.sqrt(x),
    lambda g, y, x: _zero_with(g, -0.5 * g * y * y * y),
    cost=10,
)
exp = unary("Exp", functions.exp, np.exp, lambda g, y, x: g * y, cost=8)
expm1 = unary("Expm1", functions.expm1, np.expm1, lambda g, y, x: g * exp(x), cost=16)
log: Unary = unary("Log", functions.log, np.log, lambda g, y, x: g / x, cost=12)
log1p = unary("Log1p", functions.log1p, np.log1p, lambda g, y, x: g / (1 + x), cost=16)


def _through_sigmoid(y: Any, g: Any) -> Any:
    return g * y * (1 - y)


def _through_tanh(y: Any, g: Any) -> Any:
    return g * (1 - y * y)


# These two derivatives are in every small network, so each is one op.
_sigmoid_gradient: Binary = binary(
    "SigmoidGrad",
    _through_sigmoid,
    _through_sigmoid,
    lambda h, z, y, g: h * g * (1 - 2 * y),
    lambda h, z, y, g: _sigmoid_gradient(y, h),
)
_tanh_gradient: Binary = binary(
    "TanhGrad",
    _through_tanh,
    _through_tanh,
    lambda h, z, y, g: -2 * h * g * y,
    lambda h, z, y, g: _tanh_gradient(y, h),
)
sigmoid = unary(
    "Sigmoid",
    functions.sigmoid,
    lambda x: 1 / (1 + np.exp(-x)),
    lambda g, y, x: _sigmoid_gradient(y, g),
    cost=12,
)
tanh = unary("Tanh", functions.tanh, np.tanh, lambda g, y, x: _tanh_gradient(y, g), cost=12)
