"""Matrix products, of single matrices or of stacks that broadcast."""

import math
from collections.abc import Callable

import numpy as np

from ..base.errors import ShapeError
from ..compiler.ir import Op, Spec, Value
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import Convertible
from ..core.primitives import CONJUGATE, unbroadcast
from ..core.tensor import Tensor
from ..kernels import products
from ..kernels.copy import copy_strided
from ..kernels.elementwise import broadcast_strides
from ..kernels.matmul import SMALL_B
from ..kernels.runtime.calls import Buffer, Call, temporary
from .elementwise import pair
from .joining import size_along
from .shape import TRANSPOSE, reshape


def _product_spec(a: Spec, b: Spec, transpose_a: bool, transpose_b: bool) -> Spec:
    dtype = rules.common_dtype([a, b], rules.NUMBERS)
    first, second = ((None, None) if x.shape is None else x.shape for x in (a, b))
    if len(first) < 2 or len(second) < 2:
        raise ShapeError("both operands need rank 2 or more. Make a vector a column: x[:, None]")
    rows, depth = first[:-3:-1] if transpose_a else first[-2:]
    other_depth, columns = second[:-3:-1] if transpose_b else second[-2:]
    if None not in (depth, other_depth) and depth != other_depth:
        fixes = {
            f"try transpose_b={not transpose_b}": depth == columns,
            f"try transpose_a={not transpose_a}": rows == other_depth,
            "try the operands in the other order": rows == columns,
            "check the sizes that they were made with": True,
        }
        raise ShapeError(
            f"Matrix size-incompatible: the first has {depth} columns and the second "
            f"{other_depth} rows; {next(fix for fix, fits in fixes.items() if fits)}"
        )
    if a.shape is None and b.shape is None:
        return Spec(dtype, None)
    stack = rules.broadcast(a.shape and first[:-2], b.shape and second[:-2])
    return Spec(dtype, None if stack is None else (*stack, rows, columns))


def _multiply_arrays(
    a: np.ndarray, b: np.ndarray, transpose_a: bool, transpose_b: bool
) -> np.ndarray:
    if a.dtype == np.float16:  # its sums are taken in float32
        a, b = a.astype(np.float32), b.astype(np.float32)
    return (a.swapaxes(-1, -2) if transpose_a else a) @ (b.swapaxes(-1, -2) if transpose_b else b)


def _lower(
    out: Buffer, a: Buffer, b: Buffer, transpose_a: bool, transpose_b: bool
) -> list[Call] | None:
    if out.dtype.kind != "f":
        return None
    calls: list[Call] = []
    count = math.prod(out.shape[:-2])

    def as_stack(x: Buffer) -> Buffer:
        if math.prod(x.shape[:-2]) not in (1, count):  # broadcast along some axes only
            whole = temporary(x.dtype, out.shape[:-2] + x.shape[-2:])
            strides = broadcast_strides(x, whole.shape)
            calls.extend(copy_strided(whole, x, whole.shape, whole.strides, strides))
            x = whole
        return x.view((math.prod(x.shape[:-2]), *x.shape[-2:]))

    stacks = as_stack(out), as_stack(a), as_stack(b)
    return calls + products.matmul(*stacks, transpose_a, transpose_b)


def _product(a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool) -> Tensor:
    return apply(MATMUL, a, b, transpose_a=transpose_a, transpose_b=transpose_b)


def _gradient_of_a(
    g: Tensor, c: Tensor, a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool
) -> Tensor:
    share = (
        _product(b, g, transpose_b, True) if transpose_a else _product(g, b, False, not transpose_b)
    )
    return share if c.ndim == 2 else unbroadcast(share, a)


def _gradient_of_b(
    g: Tensor, c: Tensor, a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool
) -> Tensor:
    if b.ndim == 2 and (a.ndim or 0) > 2 and not transpose_a:
        # One matrix served the whole stack: as rows of one product, the sum over it comes free.
        a, g = (reshape(x, [-1, size_along(x, -1)]) for x in (a, g))
    share = (
        _product(g, a, True, transpose_a) if transpose_b else _product(a, g, not transpose_a, False)
    )
    return share if share.ndim == 2 else unbroadcast(share, b)


def _place_transposes(
    emit: Callable[..., Value], a: Value, b: Value, transpose_a: bool, transpose_b: bool
) -> Value | None:
    """A large operand is transposed as it is read. A small B is better transposed beforehand:
    only once, however many blocks or time steps use it."""

    def is_transposed(x: Value) -> bool:
        made_by = x.node and x.node.op is TRANSPOSE and len(x.spec.shape) == 2
        return bool(made_by) and x.node.attrs["perm"] in ("reversed", (1, 0))

    is_small = b.spec.size <= SMALL_B and len(b.spec.shape) == 2
    if is_transposed(a):
        a, transpose_a = a.node.inputs[0], not transpose_a
    elif is_transposed(b) and (transpose_b or not is_small):
        b, transpose_b = b.node.inputs[0], not transpose_b
    elif transpose_b and is_small:
        b, transpose_b = emit(TRANSPOSE, b, perm="reversed"), False
    else:
        return None
    return emit(MATMUL, a, b, transpose_a=transpose_a, transpose_b=transpose_b)


MATMUL = Op(
    "MatMul",
    infer=_product_spec,
    python=_multiply_arrays,
    lower=_lower,
    gradient=per_input(_gradient_of_a, _gradient_of_b),
    simplify=_place_transposes,
)


def matmul(
    a: Convertible,
    b: Convertible,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product of (..., m, k) and (..., k, n), which is (..., m, n). Also `a @ b`.

    Axes before the last two broadcast. The `is_sparse` arguments are only hints about speed.

    >>> tf.matmul([[1, 2], [3, 4]], [[10], [1]]).numpy().tolist()
    [[12], [34]]
    """
    a, b = pair(a, b)
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("matmul takes transpose or adjoint for an operand, not both")
    if a.spec.dtype.is_complex:
        a, b = (apply(CONJUGATE, x) if flag else x for x, flag in ((a, adjoint_a), (b, adjoint_b)))
    transpose_a, transpose_b = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
    return apply(MATMUL, a, b, transpose_a=transpose_a, transpose_b=transpose_b, name=name)
