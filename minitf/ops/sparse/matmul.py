"""The product of a sparse matrix and a dense one: each value adds a scaled row to the result."""

from typing import Any

import numpy as np

from ...base.errors import ShapeError
from ...compiler.ir import Spec
from ...core import rules
from ...core.convert import convert_to_tensor, static
from ...core.tensor import Tensor
from ..array.composites import numpy_op, scaled_sums, take
from ..gathering import IndexedSlices, check_indices
from ..joining import size_along
from ..linalg.matrices import adjoint
from ..math.bits_and_complex import conj
from ..reductions import reduce_sum
from ..shape import reshape, shape
from ..size_arithmetic import of_rank, rank_of, require
from .tensor import SparseTensor, size_of


def _product_spec(values: Spec, rows: Spec, columns: Spec, dense: Spec, height: int | None) -> Spec:
    check_indices(rows)
    check_indices(columns)
    complaint = "each value needs one row and one column"
    rules.shared_shape([(None,), values.shape, rows.shape, columns.shape], complaint)
    if dense.shape == ():
        raise ShapeError("the dense operand needs rows")
    sizes = dense.shape and rules.as_sizes((height, *dense.shape[1:]))
    return Spec(rules.common_dtype([values, dense], rules.NUMBERS), sizes)


def by_row(vector: Tensor, table: Tensor) -> Tensor:
    """The vector in a shape that broadcasts along the first axis of a tensor like `table`."""
    return reshape(vector, [-1] + [1] * (rank_of(table, "An embedding lookup") - 1))


def _by_values(
    g: Tensor, y: Tensor, _: Tensor, rows: Any, columns: Any, x: Any, height: Any
) -> Any:
    return reduce_sum(take(g, rows) * take(x, columns), list(range(1, x.ndim)))


def _by_dense(
    g: Tensor, y: Tensor, values: Any, rows: Any, columns: Any, x: Any, height: Any
) -> Any:
    return _product(values, columns, rows, g, height=static(size_along(x, 0)))


def _by_table(
    g: Tensor, y: Tensor, values: Any, rows: Any, columns: Any, x: Any, height: Any
) -> Any:
    return IndexedSlices(take(g, rows) * by_row(values, x), columns, shape(x))


_product, embedded = (
    numpy_op(name, _product_spec, _by_values, None, None, by_dense)(scaled_sums)
    for name, by_dense in [("SparseTensorDenseMatMul", _by_dense), ("SparseEmbedding", _by_table)]
)


@numpy_op("SparseAxes", lambda x: (Spec(x.dtype, x.shape[:1]),) * (x.shape[1] or 2))
def axes_of(indices: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(indices.T)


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
    b, axes = require(b, size_of(a, inner), size_along(b, 0), complaint), axes_of(a.indices)
    return _product(values, axes[outer], axes[inner], b, height=size_of(a, outer), name=name)
