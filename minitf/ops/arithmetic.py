"""Elementwise arithmetic. Each op is its name, its kernel's formula, NumPy's, and its derivatives.

In a derivative, g is the gradient of the result.
"""

import builtins
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..base import dtypes
from ..base.errors import InvalidArgumentError
from ..compiler.errors import Complaint
from ..compiler.ir import Spec, Value
from ..core import rules
from ..core.apply import apply
from ..core.convert import Convertible, alike, as_tensor
from ..core.primitives import CONJUGATE
from ..core.rules import FLOATS, NUMBERS, REALS
from ..core.tensor import Tensor
from ..kernels import functions, index
from ..kernels.elementwise import Formula, elementwise
from ..kernels.runtime import lanes
from ..kernels.runtime.calls import Buffer, Call, temporary
from ..kernels.runtime.lanes import Vector, intrinsic, where
from .elementwise import Binary, Derivative, OnArrays, Unary, binary, is_number, pair, unary
from .logic import cast, equal, select
from .shape import named

Values = TypeVar("Values", Vector, np.ndarray)  # for a formula that serves kernels and NumPy alike


def _times_one(emit: Callable[..., Value], x: Value, y: Value) -> Value | None:
    return x if is_number(y, 1) else y if is_number(x, 1) else None


add = binary(
    "Add",
    operator.add,
    np.add,
    lambda g, z, x, y: g,
    lambda g, z, x, y: g,
    kinds=NUMBERS + "O",
    doc="""x + y, value by value. The shapes broadcast, and strings are joined.

    >>> tf.add([[1], [2]], [10, 20]).numpy().tolist()
    [[11, 21], [12, 22]]
    """,
)
subtract = binary(
    "Sub",
    operator.sub,
    np.subtract,
    lambda g, z, x, y: g,
    lambda g, z, x, y: -g,
    called="subtract",
    doc="""x - y, value by value. The shapes broadcast.

    >>> tf.subtract([5, 7], 2).numpy().tolist()
    [3, 5]
    """,
)
multiply = binary(
    "Mul",
    operator.mul,
    np.multiply,
    lambda g, z, x, y: g * y,
    lambda g, z, x, y: g * x,
    identity=_times_one,
    called="multiply",
    doc="""x * y, value by value; `matmul` is the matrix product. The shapes broadcast.

    >>> tf.multiply([1, 2], [3, 4]).numpy().tolist()
    [3, 8]
    """,
)
realdiv = binary(
    "RealDiv",
    operator.truediv,
    np.divide,
    lambda g, z, x, y: g / y,
    lambda g, z, x, y: g * (-z / y),
    kinds=FLOATS,
    cost=4,
    called="realdiv",
    doc="x / y, for floats only.",
)
negative = unary(
    "Neg",
    operator.neg,
    np.negative,
    lambda g, y, x: -g,
    kinds=NUMBERS,
    called="negative",
    doc="-x, value by value.",
)


def _through_square(x: Values, g: Values) -> Values:
    return g * (x + x)


_square_gradient: Binary = binary(
    "SquareGrad",
    _through_square,
    _through_square,
    lambda h, z, x, g: _square_gradient(g, h),
    lambda h, z, x, g: _square_gradient(x, h),
)
square = unary(
    "Square",
    lambda x: x * x,
    np.square,
    lambda g, y, x: _square_gradient(x, g),
    kinds=NUMBERS,
    doc="""The square of each value.

    >>> tf.square([-2, 3]).numpy().tolist()
    [4, 9]
    """,
)
squared_difference = binary(
    "SquaredDifference",
    lambda x, y: (x - y) * (x - y),
    lambda x, y: (x - y) ** 2,
    lambda g, z, x, y: 2 * g * (x - y),
    lambda g, z, x, y: 2 * g * (y - x),
    doc="(x - y)², value by value.",
)


def divide(x: Convertible, y: Convertible, name: str | None = None) -> Tensor:
    """x / y, value by value. Integers become floats wide enough to hold them."""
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
    called="divide_no_nan",
    doc="x / y, and 0 where y is 0.",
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


def _division(
    name: str, formula: Formula, python: OnArrays, *derivatives: Derivative, doc: str
) -> Binary:
    """An op that refuses an integer divisor of zero."""
    complaint = "Integer division by zero"

    def on_numpy(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if y.dtype.kind != "f" and x.size and not y.all():
            raise InvalidArgumentError(complaint)
        return python(x, y)

    def lower(out: Buffer, x: Buffer, y: Buffer) -> list[Call]:
        calls = elementwise(formula, [out], [x, y], cost=40)
        known = y.storage.array
        if y.dtype.kind == "f" or (known is not None and known.all()):
            return calls
        zeros = temporary(np.int32, y.shape)
        check = index.check_range(zeros, 1, Complaint(InvalidArgumentError, complaint))
        return elementwise(_is_zero, [zeros], [y]) + check + calls

    function = binary(
        name, formula, on_numpy, *derivatives, kinds=REALS, called=name.lower(), doc=doc
    )
    function.op.lower = lower
    function.op.formula = None  # or it could be fused into a reduction, without the check
    return function


floordiv = _division(
    "FloorDiv",
    _floored_quotient,
    lambda x, y: np.floor(x / y) if x.dtype.kind == "f" else x // y,
    doc="x // y: the quotient, rounded down.",
)
floormod = _division(
    "FloorMod",
    _floored_remainder,
    np.mod,
    lambda g, z, x, y: g,
    lambda g, z, x, y: -g * floordiv(x, y),
    doc="x % y: the remainder, which has the sign of y.",
)
truncatediv = _division(
    "TruncateDiv",
    _truncated_quotient,
    lambda x, y: np.trunc(x / y) if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y,
    doc="The quotient of x and y, rounded towards zero.",
)
truncatemod = _division(
    "TruncateMod",
    _truncated_remainder,
    np.fmod,
    lambda g, z, x, y: g,
    lambda g, z, x, y: -g * truncatediv(x, y),
    doc="The remainder of x over y, with the sign of x.",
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


def pow(x: Convertible, y: Convertible, name: str | None = None) -> Tensor:
    """x to the power y, value by value.

    >>> tf.pow(2, [3, 4]).numpy().tolist()
    [8, 16]
    """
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
    doc="The larger of x and y, value by value.",
)
minimum = binary(
    "Minimum",
    functions.minimum,
    np.minimum,
    lambda g, z, x, y: select(x <= y, g, 0),
    lambda g, z, x, y: select(x <= y, 0, g),
    kinds=REALS,
    doc="The smaller of x and y, value by value.",
)


def clip_by_value(
    t: Convertible,
    clip_value_min: Convertible,
    clip_value_max: Convertible,
    name: str | None = None,
) -> Tensor:
    """Each value, moved to the nearer limit if it lies outside them."""
    return maximum(minimum(t, clip_value_max), clip_value_min, name)


def add_n(inputs: Any, name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape."""
    if not isinstance(inputs, list | tuple) or not inputs:
        raise ValueError("add_n takes a list of one or more tensors")
    total, *rest = alike(*inputs)
    if total.dtype is dtypes.float16:  # in which a long sum would stop growing
        return cast(add_n([cast(x, dtypes.float32) for x in (total, *rest)]), total.dtype, name)
    for x in rest:
        total.shape.assert_is_compatible_with(x.shape)
        total = add(total, x)
    return named(total, name)


def _sign(x: Vector) -> Vector:
    return where(x > 0, lanes.splat(1, x.dtype), where(x < 0, -1, x))


def _rounding(instruction: str) -> Callable[[Vector], Vector]:
    return lambda x: intrinsic(instruction, x) if x.dtype.kind == "f" else x


def _through_abs(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    if not x.dtype.is_complex:
        return g * sign(x)
    return cast(divide_no_nan(g, y), x.dtype) * apply(CONJUGATE, x)


def real_dtype(x: Spec) -> dtypes.DType:
    """The dtype of a number's magnitude, and of each part of a complex one."""
    dtype = rules.common_dtype([x], NUMBERS)
    return dtypes.as_dtype(np.finfo(dtype.numpy).dtype) if dtype.is_complex else dtype


abs = unary(
    "Abs",
    builtins.abs,
    np.abs,
    _through_abs,
    result=real_dtype,
    doc="""The magnitude of each value, which for a complex number is real.

    >>> tf.abs([-2, 3]).numpy().tolist()
    [2, 3]
    """,
)
sign: Unary = unary(
    "Sign",
    _sign,
    lambda x: np.where(x == 0, 0, x / np.abs(x)) if x.dtype.kind == "c" else np.sign(x),
    lambda g, y, x: select(False, g, 0),
    kinds=NUMBERS,
    doc="Each value over its magnitude: -1 or 1, and 0 for 0.",
)
floor = unary("Floor", _rounding("floor"), np.floor, doc="Each value, rounded down.")
ceil = unary("Ceil", _rounding("ceil"), np.ceil, doc="Each value, rounded up.")
round = unary(
    "Round",
    _rounding("rint"),
    np.round,
    kinds=REALS,
    doc="Each value, rounded to the nearest integer. A half goes to the even one.",
)

# As in TensorFlow, these three pass on a gradient of zero as zero, even at a pole or a NaN.
_zero_with = binary(
    "ZeroWithGradient",
    lambda g, share: where(g == 0, 0, share),
    lambda g, share: np.where(g == 0, 0, share),
    None,
    lambda h, z, g, share: h,
)
reciprocal = unary(
    "Reciprocal",
    lambda x: 1 / x,
    np.reciprocal,
    lambda g, y, x: _zero_with(g, -g * y * y),
    cost=4,
    doc="1 / x, value by value.",
)
sqrt = unary(
    "Sqrt",
    functions.sqrt,
    np.sqrt,
    lambda g, y, x: _zero_with(g, 0.5 * g / y),
    cost=6,
    doc="""The square root of each value, or NaN for a negative one.

    >>> tf.sqrt([4.0, 9.0]).numpy().tolist()
    [2.0, 3.0]
    """,
)
rsqrt = unary(
    "Rsqrt",
    lambda x: 1 / functions.sqrt(x),
    lambda x: 1 / np.sqrt(x),
    lambda g, y, x: _zero_with(g, -0.5 * g * y * y * y),
    cost=10,
    doc="1 / sqrt(x), value by value.",
)
exp = unary(
    "Exp",
    functions.exp,
    np.exp,
    lambda g, y, x: g * y,
    cost=8,
    doc="""e to the power of each value.

    >>> print(tf.exp([0.0, 1.0]).numpy().round(3))
    [1.    2.718]
    """,
)
expm1 = unary(
    "Expm1",
    functions.expm1,
    np.expm1,
    lambda g, y, x: g * exp(x),
    cost=16,
    doc="exp(x) - 1, accurate even for a tiny x.",
)
log: Unary = unary(
    "Log",
    functions.log,
    np.log,
    lambda g, y, x: g / x,
    cost=12,
    doc="""The natural logarithm of each value: -inf at 0, and NaN below.

    >>> print(tf.math.log([0.0, 1.0, 2.0]).numpy().round(3))
    [ -inf 0.    0.693]
    """,
)
log1p = unary(
    "Log1p",
    functions.log1p,
    np.log1p,
    lambda g, y, x: g / (1 + x),
    cost=16,
    doc="log(1 + x), accurate even for a tiny x.",
)


def _through_sigmoid(y: Values, g: Values) -> Values:
    return g * y * (1 - y)


def _through_tanh(y: Values, g: Values) -> Values:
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
    doc="""1 / (1 + exp(-x)), which turns each logit into a probability.

    >>> print(tf.sigmoid([0.0, 2.0]).numpy().round(3))
    [0.5   0.881]
    """,
)
tanh = unary(
    "Tanh",
    functions.tanh,
    np.tanh,
    lambda g, y, x: _tanh_gradient(y, g),
    cost=12,
    doc="""The hyperbolic tangent of each value, which lies between -1 and 1.

    >>> print(tf.tanh([0.0, 1.0]).numpy().round(3))
    [0.    0.762]
    """,
)
