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
from ..compiler.segment import Complaint
from ..core import rules
from ..core.apply import apply
from ..core.convert import alike, as_tensor
from ..core.rules import FLOATS, NUMBERS, REALS
from ..core.tensor import Tensor
from ..kernels import functions, index
from ..kernels.elementwise import Formula, elementwise
from ..kernels.runtime import lanes
from ..kernels.runtime.calls import Buffer, Call, temporary
from ..kernels.runtime.lanes import Vector, intrinsic, where
from .elementwise import Binary, Derivative, Unary, binary, is_number, pair, unary
from .logic import cast, equal, select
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


def _truncated_quotient(x: Vector, y: Vector) -> Vector:
    if x.dtype.kind == "f":
        return intrinsic("trunc", x / y)
    # The CPU traps at the minimum over -1, and at a zero that the check has yet to report.
    negates = (y == -1) & (y < 0)
    return where(negates, -x, x / where(negates | (y == 0), 1, y))


def _truncated_remainder(x: Vector, y: Vector) -> Vector:
    if x.dtype.kind == "f":
        return Vector(lanes.builder.frem(x.value, y.value), x.dtype)
    return x - _truncated_quotient(x, y) * y


def _was_rounded_up(remainder: Vector, y: Vector) -> Vector:
    return (remainder != 0) & ((remainder < 0) ^ (y < 0))


def _floored_quotient(x: Vector, y: Vector) -> Vector:
    if x.dtype.kind == "f":
        return intrinsic("floor", x / y)
    quotient = _truncated_quotient(x, y)
    return where(_was_rounded_up(x - quotient * y, y), quotient - 1, quotient)


def _floored_remainder(x: Vector, y: Vector) -> Vector:
    remainder = _truncated_remainder(x, y)
    return where(_was_rounded_up(remainder, y), remainder + y, remainder)


def _is_zero(y: Vector) -> Vector:
    return y == 0


def _division(name: str, formula: Formula, python: Any, *derivatives: Derivative) -> Binary:
    """An op that refuses an integer divisor of zero."""
    complaint = "Integer division by zero"

    def on_numpy(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if y.dtype.kind != "f" and x.size and not y.all():
            raise InvalidArgumentError(complaint)
        return python(x, y)

    def lower(out: Buffer, x: Buffer, y: Buffer) -> list[Call]:
        calls, known = elementwise(formula, [out], [x, y], cost=40), y.storage.array
        if y.dtype.kind == "f" or (known is not None and known.all()):
            return calls
        zeros = temporary(np.int32, y.shape)
        check = index.check_range(zeros, 1, Complaint(InvalidArgumentError, complaint))
        return elementwise(_is_zero, [zeros], [y]) + check + calls

    function = binary(name, formula, on_numpy, *derivatives, kinds=REALS)
    function.op.lower = lower
    return function


floordiv = _division(
    "FloorDiv", _floored_quotient, lambda x, y: np.floor(x / y) if x.dtype.kind == "f" else x // y
)
floormod = _division(
    "FloorMod",
    _floored_remainder,
    np.mod,
    lambda g, z, x, y: g,
    lambda g, z, x, y: -g * floordiv(x, y),
)
truncatediv = _division(
    "TruncateDiv",
    _truncated_quotient,
    lambda x, y: np.trunc(x / y) if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y,
)
truncatemod = _division(
    "TruncateMod",
    _truncated_remainder,
    np.fmod,
    lambda g, z, x, y: g,
    lambda g, z, x, y: -g * truncatediv(x, y),
)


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
    # The slope of x⁰ is 0 at x = 0 too, where 0 · x⁻¹ would be NaN.
    lambda g, z, x, y: g * y * _power(x, select(equal(x, 0) & equal(y, 0), 0, y - 1)),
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
