"""Comparisons, logic, choosing between tensors, and casts."""

import operator
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.dtypes import DType
from ..base.errors import DTypeError
from ..compiler.ir import Op, Spec
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import as_tensor
from ..core.rules import ANYTHING, BOOLS, REALS
from ..core.tensor import Tensor
from ..kernels.elementwise import elementwise
from ..kernels.runtime import lanes
from .elementwise import Binary, binary, elementwise_op, pair, unary


def gives_bools(kinds: str) -> Any:
    def result(*operands: Spec) -> DType:
        rules.common_dtype(operands, kinds)
        return dtypes.bool

    return result


def _comparison(name: str, compare: Any, kinds: str = REALS) -> Binary:
    return binary(name, compare, compare, result=gives_bools(kinds))


equal = _comparison("Equal", operator.eq, ANYTHING)
not_equal = _comparison("NotEqual", operator.ne, ANYTHING)
less, less_equal = _comparison("Less", operator.lt), _comparison("LessEqual", operator.le)
greater = _comparison("Greater", operator.gt)
greater_equal = _comparison("GreaterEqual", operator.ge)

logical_and = binary("LogicalAnd", operator.and_, np.logical_and, kinds=BOOLS)
logical_or = binary("LogicalOr", operator.or_, np.logical_or, kinds=BOOLS)
logical_xor = binary("LogicalXor", operator.xor, np.logical_xor, kinds=BOOLS)
logical_not = unary("LogicalNot", operator.invert, np.logical_not, kinds=BOOLS)
bitwise_and = binary("BitwiseAnd", operator.and_, np.bitwise_and, kinds="biu")
bitwise_or = binary("BitwiseOr", operator.or_, np.bitwise_or, kinds="biu")
bitwise_xor = binary("BitwiseXor", operator.xor, np.bitwise_xor, kinds="biu")
invert = unary("Invert", operator.invert, np.invert, kinds="biu")

is_nan = unary("IsNan", lambda x: x != x, np.isnan, result=gives_bools("f"))
is_inf = unary("IsInf", lambda x: abs(x) == np.inf, np.isinf, result=gives_bools("f"))
is_finite = unary("IsFinite", lambda x: abs(x) < np.inf, np.isfinite, result=gives_bools("f"))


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


def select(condition: Any, x: Any, y: Any, name: str | None = None) -> Tensor:
    """`tf.where` with three arguments."""
    return apply(SELECT, as_tensor(condition), *pair(x, y), name=name)


def _cast_spec(x: Spec, dtype: DType) -> Spec:
    if "O" in (x.dtype.numpy.kind, dtype.numpy.kind):
        raise DTypeError(f"a cast from {x.dtype.name} to {dtype.name} is not supported")
    return Spec(dtype, x.shape)


def _convert(x: Any) -> Any:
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


def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    x, dtype = as_tensor(x), dtypes.as_dtype(dtype)
    return x if x.spec.dtype is dtype else apply(CAST, x, dtype=dtype, name=name)
