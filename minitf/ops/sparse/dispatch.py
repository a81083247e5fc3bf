"""The ordinary ops that take a sparse tensor: those that leave its zeros zero."""

from functools import partial
from typing import Any

from ...base import dtypes
from ...compiler.ir import Op
from ...core.apply import apply
from ...core.primitives import SHAPE
from ...core.tensor import Tensor
from .. import arithmetic
from ..logic import CAST, cast
from ..math.special import erf
from ..matmul import MATMUL
from ..scattering import gather_nd
from ..shape import IDENTITY, STOP_GRADIENT
from ..size_arithmetic import rank_of, sizes_of
from .matmul import sparse_dense_matmul
from .tensor import SparseTensor


def _on_values(op: Op, x: SparseTensor, **attrs: Any) -> SparseTensor:
    return x.with_values(apply(op, x.values, **attrs))


def _scaled(op: Op, x: Any, y: Any) -> SparseTensor:
    """A product or a quotient with a dense tensor, which broadcasts to the sparse one."""
    if op is arithmetic.multiply.op and not isinstance(x, SparseTensor):
        x, y = y, x
    if not isinstance(x, SparseTensor) or not isinstance(y, Tensor):
        raise SparseTensor.refusal(f"The second operand of {op.name}")
    if y.ndim != 0:
        arithmetic.add.op.infer(x.spec, y.spec)  # the shapes must broadcast
        coordinates = x.indices[:, rank_of(x, op.name) - rank_of(y, op.name) :]
        is_whole = cast(cast(sizes_of(y, op.name), dtypes.int64) > 1, dtypes.int64)
        y = gather_nd(y, coordinates * is_whole)
    return x.with_values(apply(op, x.values, y))


_KEEPING_ZERO = [
    getattr(arithmetic, name).op for name in ["abs", "negative", "sign", "sqrt", "square", "tanh"]
]
SparseTensor.rules.update(
    {op: partial(_on_values, op) for op in (*_KEEPING_ZERO, erf.op, CAST, IDENTITY, STOP_GRADIENT)}
    | {f.op: partial(_scaled, f.op) for f in (arithmetic.multiply, arithmetic.realdiv)}
    | {
        SHAPE: lambda x, dtype: cast(x.dense_shape, dtype),
        MATMUL: lambda a, b, transpose_a, transpose_b: sparse_dense_matmul(
            a, b, transpose_a, transpose_b
        ),
    }
)
