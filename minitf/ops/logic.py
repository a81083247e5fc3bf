"""Comparisons, logic, choosing between tensors, and casts."""

import operator
from collections.abc import Callable

import numpy as np

from ..base import dtypes
from ..base.dtypes import DType, DTypeLike
from ..base.errors import DTypeError
from ..compiler.ir import Op, Spec
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import Convertible, as_tensor
from ..core.rules import ANYTHING, BOOLS, REALS
from ..core.tensor import Tensor
from ..kernels.elementwise import Formula, elementwise
from ..kernels.runtime import lanes
from .elementwise import Binary, binary, elementwise_op, pair, unary


def _gives_bools(kinds: str) -> Callable[..., DType]:
    def result(*operands: Spec) -> DType:
        rules.common_dtype(operands, kinds)
        return dtypes.bool

    return result


def _comparison(name: str, compare: Formula, kinds: str = REALS, *, doc: str) -> Binary:
    return binary(name, compare, compare, result=_gives_bools(kinds), doc=doc)


equal = _comparison(
    "Equal",
    operator.eq,
    ANYTHING,
    doc="""Whether x equals y, value by value.

    >>> tf.equal([1, 2], [1, 3]).numpy().tolist()
    [True, False]
    """,
)
not_equal = _comparison(
    "NotEqual", operator.ne, ANYTHING, doc="Whether x differs from y, value by value."
)
less = _comparison("Less", operator.lt, doc="x < y, value by value.")
less_equal = _comparison("LessEqual", operator.le, doc="x <= y, value by value.")
greater = _comparison("Greater", operator.gt, doc="x > y, value by value.")
greater_equal = _comparison("GreaterEqual", operator.ge, doc="x >= y, value by value.")

logical_and = binary(
    "LogicalAnd",
    operator.and_,
    np.logical_and,
    kinds=BOOLS,
    doc="Whether both bools are true, value by value.",
)
logical_or = binary(
    "LogicalOr",
    operator.or_,
    np.logical_or,
    kinds=BOOLS,
    doc="Whether either bool is true, value by value.",
)
logical_xor = binary(
    "LogicalXor",
    operator.xor,
    np.logical_xor,
    kinds=BOOLS,
    doc="Whether exactly one of two bools is true, value by value.",
)
logical_not = unary(
    "LogicalNot", operator.invert, np.logical_not, kinds=BOOLS, doc="The opposite of each bool."
)
bitwise_and = binary(
    "BitwiseAnd",
    operator.and_,
    np.bitwise_and,
    kinds="biu",
    doc="The bits that are set in both integers.",
)
bitwise_or = binary(
    "BitwiseOr",
    operator.or_,
    np.bitwise_or,
    kinds="biu",
    doc="The bits that are set in either integer.",
)
bitwise_xor = binary(
    "BitwiseXor",
    operator.xor,
    np.bitwise_xor,
    kinds="biu",
    doc="The bits that are set in exactly one of two integers.",
)
invert = unary(
    "Invert", operator.invert, np.invert, kinds="biu", doc="Each integer with all its bits flipped."
)

is_nan = unary(
    "IsNan", lambda x: x != x, np.isnan, result=_gives_bools("f"), doc="Whether each float is NaN."
)
is_inf = unary(
    "IsInf",
    lambda x: abs(x) == np.inf,
    np.isinf,
    result=_gives_bools("f"),
    doc="Whether each float is infinite, of either sign.",
)
is_finite = unary(
    "IsFinite",
    lambda x: abs(x) < np.inf,
    np.isfinite,
    result=_gives_bools("f"),
    doc="Whether each float is neither NaN nor infinite.",
)


def _chosen_dtype(condition: Spec, *choices: Spec) -> DType:
    rules.common_dtype([condition], BOOLS)
    return rules.common_dtype(choices)


SELECT = elementwise_op(
    "Select",
    lanes.where,
    np.where,
    [
        None,
        lambda gradient, z, condition, x, y: select(condition, gradient, 0),
        lambda gradient, z, condition, x, y: select(condition, 0, gradient),
    ],
    result=_chosen_dtype,
)


def select(
    condition: Convertible, x: Convertible, y: Convertible, name: str | None = None
) -> Tensor:
    """`tf.where` with three arguments."""
    return apply(SELECT, as_tensor(condition), *pair(x, y), name=name)


def _cast_spec(x: Spec, dtype: DType) -> Spec:
    if "O" in (x.dtype.numpy.kind, dtype.numpy.kind):
        raise DTypeError(f"a cast from {x.dtype.name} to {dtype.name} is not supported")
    return Spec(dtype, x.shape)


def _convert(x: lanes.Vector) -> lanes.Vector:
    return x  # the store converts it


def _cast_array(x: np.ndarray, dtype: DType) -> np.ndarray:
    if x.dtype == object:  # a partly known shape
        return x
    return (x if dtype.is_complex or dtype.is_bool else x.real).astype(dtype.numpy)


CAST = Op(
    "Cast",
    infer=_cast_spec,
    python=_cast_array,
    lower=lambda out, x, dtype: (
        None if dtype is dtypes.uint64 else elementwise(_convert, [out], [x])
    ),
    gradient=per_input(lambda gradient, y, x, dtype: cast(gradient, x.dtype)),
    is_elementwise=True,
)


def cast(x: Convertible, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """The values in another dtype. A float loses its fraction on becoming an integer.

    >>> tf.cast([1.8, -1.8], tf.int32).numpy().tolist()
    [1, -1]
    """
    x = as_tensor(x)
    dtype = dtypes.as_dtype(dtype)
    return x if x.spec.dtype is dtype else apply(CAST, x, dtype=dtype, name=name)
