"""The product of a sparse matrix and a dense one: each value adds a scaled row to the result."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply, per_input
from ...core.convert import convert_to_tensor, static
from ...core.tensor import Tensor
from ...kernels.copy import fill, lanes_in
from ...kernels.runtime.calls import Buffer, Call, constant
from ...kernels.runtime.lanes import inlined, lanes_of, load, store
from ...kernels.runtime.machine import after
from ..array.composites import numpy_op
from ..gathering import check_array, check_indices, checked, gather
from ..joining import size_along
from ..linalg.matrices import adjoint
from ..math.bits_and_complex import conj
from ..reductions import reduce_sum
from ..size_arithmetic import of_rank, require
from .tensor import SparseTensor, size_of


def _add_scaled_rows() -> Callable[..., None]:
    @inlined
    def add_scaled(target: Any, factor: Any, source: Any, count: Any) -> None:
        lanes = lanes_of(source.dtype)
        store(target, load(target, lanes, count) + load(source, lanes, count) * factor, count)

    def kernel(_: int, arguments: Any) -> None:
        out, values, rows, columns, dense, count, width = arguments[0]
        for at in range(count):
            for start in range(0, width, lanes_in(out)):
                target = after(out, rows[at] * width + start)
                add_scaled(
                    target, values[at], after(dense, columns[at] * width + start), width - start
                )

    return kernel


def _product_spec(values: Spec, rows: Spec, columns: Spec, dense: Spec, height: int | None) -> Spec:
    check_indices(rows)
    check_indices(columns)
    complaint = "each value needs one row and one column"
    rules.shared_shape([(None,), values.shape, rows.shape, columns.shape], complaint)
    width = rules.with_rank(dense, 2, "the dense operand")[1]
    return Spec(rules.common_dtype([values, dense], rules.NUMBERS), rules.as_sizes((height, width)))


def _product(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, dense: np.ndarray, height: int
) -> np.ndarray:
    check_array(rows, height)
    check_array(columns, len(dense))
    out = np.zeros(
        (height, dense.shape[1]), np.float32 if dense.dtype == np.float16 else dense.dtype
    )
    np.add.at(out, rows, values[:, None] * dense[columns].astype(out.dtype))
    return out


def _lower(
    out: Buffer, values: Buffer, rows: Buffer, columns: Buffer, dense: Buffer, height: int
) -> list[Call]:
    operands = out.write(), values.read(), rows.read(), columns.read(), dense.read()
    width = out.shape[1]
    return [
        *checked(rows, height),
        *checked(columns, dense.shape[0]),
        *fill(out, constant(0, out.dtype)),
        Call(
            (_add_scaled_rows,), 1, (*operands, values.size, width), values.size * (2 + width / 8)
        ),
    ]


def _by_values(
    g: Tensor, y: Tensor, values: Tensor, rows: Tensor, columns: Tensor, dense: Tensor, height: Any
) -> Tensor:
    return reduce_sum(gather(g, rows) * gather(dense, columns), 1)


def _by_dense(
    g: Tensor, y: Tensor, values: Tensor, rows: Tensor, columns: Tensor, dense: Tensor, height: Any
) -> Tensor:
    return apply(PRODUCT, values, columns, rows, g, height=static(size_along(dense, 0)))


PRODUCT: Op = Op(
    "SparseTensorDenseMatMul",
    _product_spec,
    _product,
    _lower,
    per_input(_by_values, None, None, _by_dense),
)


@numpy_op("SparseAxes", lambda indices: (Spec(dtypes.int64, indices.shape[:1]),) * 2)
def _axes(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return indices[:, 0], indices[:, 1]


def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The dense product of a sparse matrix and a dense one, which may come in either order."""
    if isinstance(b, SparseTensor) and not isinstance(sp_a, SparseTensor):
        return adjoint(sparse_dense_matmul(b, sp_a, not adjoint_b, not adjoint_a), name)
    a = SparseTensor.from_value(sp_a)
    rules.with_rank(a.spec, 2, "sparse_dense_matmul: the sparse operand")
    b = of_rank(
        convert_to_tensor(b, dtype_hint=a.dtype), 2, "sparse_dense_matmul: the dense operand"
    )
    b, values = adjoint(b) if adjoint_b else b, conj(a.values) if adjoint_a else a.values
    outer, inner = (1, 0) if adjoint_a else (0, 1)
    complaint = "sparse_dense_matmul: the first has {} columns and the second {} rows"
    b, axes = require(b, size_of(a, inner), size_along(b, 0), complaint), _axes(a.indices)
    return apply(PRODUCT, values, axes[outer], axes[inner], b, height=size_of(a, outer), name=name)
