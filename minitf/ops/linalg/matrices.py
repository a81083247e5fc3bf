"""Diagonals and bands of matrices, which are the last two axes of a tensor."""

from typing import Any

from ...base import dtypes
from ...base.errors import ShapeError, UnimplementedError
from ...core import rules
from ...core.convert import alike, as_tensor, static_now
from ...core.tensor import Tensor
from .. import creation
from ..arithmetic import maximum, minimum
from ..array.rearranging import roll
from ..gathering import gather
from ..joining import size_along
from ..logic import cast, equal, select
from ..reductions import reduce_sum
from ..shape import broadcast_to, expand_dims, reshape, transpose
from ..size_arithmetic import (
    Size,
    integer_list,
    integers,
    merge_axes,
    product,
    rank_of,
    require,
    sizes_of,
)


def _matrices(x: Any, user: str) -> tuple[Tensor, Size, Size]:
    x = as_tensor(x)
    if x.ndim is not None and x.ndim < 2:
        raise ShapeError(f"{user} takes a matrix or a stack of them, not {x.spec}")
    return x, size_along(x, -2), size_along(x, -1)


def _diagonal_numbers(rows: Size, columns: Size) -> Tensor:
    """For each entry, its diagonal: 0 is the main one, and those above it are positive."""
    return creation.range(columns) - creation.range(rows)[:, None]


def _one_diagonal(k: Any) -> int:
    listed = rules.listed_of(static_now(k, "a diagonal"))
    if len(set(listed)) != 1:
        raise UnimplementedError(f"k={k} is a band of diagonals: take them one at a time")
    return listed[0]


def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """An identity matrix, or a stack of them of shape `batch_shape`."""
    rows = integers(num_rows, "num_rows")
    columns = rows if num_columns is None else integers(num_columns, "num_columns")
    stack = [] if batch_shape is None else integer_list(batch_shape, "batch_shape")
    identity = cast(equal(_diagonal_numbers(rows, columns), 0), dtype)
    return broadcast_to(identity, [*stack, rows, columns], name or "eye")


def band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
    """Zero all but so many diagonals below and above the main one. Negative keeps them all."""
    x, rows, columns = _matrices(input, "band_part")
    numbers = _diagonal_numbers(rows, columns)
    below, above = cast(num_lower, dtypes.int32), cast(num_upper, dtypes.int32)
    kept = ((below < 0) | (numbers >= -below)) & ((above < 0) | (numbers <= above))
    return select(kept, x, creation.zeros([], x.dtype), name)


def _diagonal_length(rows: Size, columns: Size, k: int) -> Size:
    return integers(maximum(minimum(rows + min(k, 0), columns - max(k, 0)), 0), "a size")


def diag_part(input: Any, name: str | None = None, k: Any = 0) -> Tensor:
    """The diagonal of each matrix. `k` chooses one above the main one, or below if negative."""
    (x, rows, columns), k = _matrices(input, "diag_part"), _one_diagonal(k)
    steps = creation.range(_diagonal_length(rows, columns, k))
    places = (steps + max(-k, 0)) * columns + steps + max(k, 0)
    flat = merge_axes(x, rank_of(x, "diag_part") - 2, 2)
    return gather(flat, places, axis=-1, name=name)


def set_diag(input: Any, diagonal: Any, name: str | None = None, k: Any = 0) -> Tensor:
    """Each matrix with these values on its diagonal number `k`."""
    x, values = alike(input, diagonal)
    (x, rows, columns), k = _matrices(x, "set_diag"), _one_diagonal(k)
    length = _diagonal_length(rows, columns, k)
    values = require(values, length, size_along(values, -1), "A diagonal of {} cannot be {} values")
    # Each row is offered the value that its entry on the diagonal would have.
    by_row = maximum(minimum(creation.range(rows) - max(-k, 0), length - 1), 0)
    offered = expand_dims(gather(values, by_row, axis=-1), -1)
    return select(equal(_diagonal_numbers(rows, columns), k), offered, x, name)


def diag(
    diagonal: Any,
    name: str | None = None,
    k: Any = 0,
    num_rows: int = -1,
    num_cols: int = -1,
    padding_value: Any = 0,
) -> Tensor:
    """Matrices with these values on diagonal number `k`: (..., n) gives (..., n, n)."""
    values, k = as_tensor(diagonal), _one_diagonal(k)
    length = size_along(values, -1)
    if num_rows < 0 and num_cols < 0:
        rows = columns = length + abs(k)
    else:
        rows = length + max(-k, 0) if num_rows < 0 else num_rows
        columns = length + max(k, 0) if num_cols < 0 else num_cols
    blank = creation.fill([rows, columns], as_tensor(padding_value, values.dtype))
    return set_diag(blank, values, name, k)


def tensor_diag(diagonal: Any, name: str | None = None) -> Tensor:
    """The tensor of twice the rank whose entry (i, j, i, j) is diagonal[i, j]."""
    values = as_tensor(diagonal)
    return reshape(diag(reshape(values, [-1])), sizes_of(values, "tensor_diag") * 2, name)


def tensor_diag_part(input: Any, name: str | None = None) -> Tensor:
    """The inverse of `tensor_diag`: entry (i, j) is input[i, j, i, j]."""
    x = as_tensor(input)
    half = sizes_of(x, "tensor_diag_part")[: x.ndim // 2]
    if not half or not x.shape[: len(half)].is_compatible_with(x.shape[len(half) :]):
        raise ShapeError(f"tensor_diag_part: the two halves of the shape of {x.spec} must be equal")
    return reshape(diag_part(reshape(x, [product(half)] * 2)), half, name)


def trace(x: Any, name: str | None = None) -> Tensor:
    """The sum of each matrix's diagonal."""
    return reduce_sum(diag_part(x), -1, name=name)


def matrix_transpose(a: Any, name: str | None = None, conjugate: bool = False) -> Tensor:
    """The tensor with its last two axes swapped."""
    x = _matrices(a, "matrix_transpose")[0]
    rank = rank_of(x, "matrix_transpose")
    return transpose(x, [*range(rank - 2), rank - 1, rank - 2], conjugate, name)


def adjoint(matrix: Any, name: str | None = None) -> Tensor:
    """The conjugate transpose of each matrix."""
    return matrix_transpose(matrix, name, conjugate=True)


def cross(a: Any, b: Any, name: str | None = None) -> Tensor:
    """The cross products of vectors of 3, which lie along the last axis."""
    a, b = alike(a, b)
    if not a.shape.is_compatible_with(b.shape) or (a.ndim and a.spec.shape[-1] not in (3, None)):
        raise ShapeError(f"cross takes vectors of 3 in one shape, not {a.spec} and {b.spec}")
    return roll(a * roll(b, -1, -1) - roll(a, -1, -1) * b, -1, -1, name)
