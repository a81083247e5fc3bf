"""Writing rows by index, into a new tensor or a variable, and indices of several coordinates.

Coordinates (i, j) into a tensor of shape (m, n, ...) are the row i n + j of m n rows, so one
gather and one scatter serve every depth of index.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..base import dtypes, shapes
from ..base.errors import ShapeError
from ..compiler.ir import Op, Spec
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import Convertible, as_tensor, static
from ..core.primitives import shape_of
from ..core.tensor import Tensor
from ..core.variable import Variable, replace_array
from ..kernels import functions, index, reduce
from ..kernels.copy import copy
from ..kernels.elementwise import Formula
from ..kernels.runtime.calls import Buffer, Call
from . import creation
from .elementwise import Derivative
from .gathering import check_array, check_indices, checked, gather
from .joining import size_along
from .logic import cast, equal, select
from .reductions import size
from .shape import reshape
from .size_arithmetic import merge_axes, product, rank_of, sizes_of


def _index_spec(indices: Spec, limit: int | None) -> Spec:
    check_indices(indices)
    return indices


def _in_range(indices: np.ndarray, limit: int) -> np.ndarray:
    check_array(indices, limit)
    return indices


IN_RANGE = Op(
    "CheckIndices",
    infer=_index_spec,
    python=_in_range,
    lower=lambda out, indices, limit: checked(indices, limit) + copy(out, indices),
)


def as_indices(indices: Convertible) -> Tensor:
    indices = as_tensor(indices)
    # An empty list has no dtype to speak of.
    return cast(indices, dtypes.int32) if indices.spec.size == 0 else indices


def row_numbers(x: Any, coordinates: Convertible, user: str, first: int = 0) -> tuple[Tensor, int]:
    """The rows that coordinates into the axes of `x` from `first` on name, and how many axes."""
    coordinates = as_indices(coordinates)
    check_indices(coordinates.spec)
    depth = coordinates.spec.shape[-1] if rank_of(coordinates, user) else None
    if depth is None or (x.ndim is not None and first + depth > x.ndim):
        raise ShapeError(
            f"{user}: the last axis of the indices holds coordinates into {x.spec}, so its size "
            f"must be known and at most the rank of that, unlike in {coordinates.spec}"
        )
    rows = creation.zeros(sizes_of(coordinates, user)[:-1], dtypes.int64)
    for axis in range(depth):
        length = size_along(x, first + axis)
        coordinate = apply(
            IN_RANGE, cast(coordinates[..., axis], dtypes.int64), limit=static(length)
        )
        rows = rows * cast(length, dtypes.int64) + coordinate
    return rows, depth


def gather_nd(
    params: Convertible, indices: Convertible, batch_dims: int = 0, name: str | None = None
) -> Tensor:
    """The values or slices of `params` at coordinates, which lie along the last axis of `indices`.
    The first `batch_dims` axes of the two go together."""
    x = as_tensor(params)
    rows, depth = row_numbers(x, indices, "GatherNd", batch_dims)
    table = merge_axes(x, batch_dims, depth)
    return gather(table, rows, axis=batch_dims, batch_dims=batch_dims, name=name or "GatherNd")


def _scattered(table: Spec, rows: Spec, updates: Spec, depth: int, kinds: str) -> Spec:
    check_indices(rows)
    rules.common_dtype([table, updates], kinds)
    if table.shape is not None and len(table.shape) < depth:
        raise ShapeError("a scalar has no rows")
    if table.shape is not None and rows.shape is not None:
        wanted = rows.shape + table.shape[depth:]
        if not shapes.compatible(wanted, updates.shape):
            raise ShapeError(f"for these indices the updates must have shape {wanted}")
    return table


class Scatter(NamedTuple):
    """One way to combine rows with updates. The ops' `depth` is how many axes count as rows."""

    copying: Op
    in_place: Op

    def __call__(self, table: Tensor, rows: Tensor, updates: Tensor, depth: int = 1) -> Tensor:
        return apply(self.copying, table, rows, updates, depth=depth)


def _scatter(
    name: str,
    combine: Formula,
    at: Callable[..., None],
    *derivatives: Derivative,
    kinds: str = rules.NUMBERS,
) -> Scatter:
    """`combine` is for kernels and `at` for NumPy. The derivatives are by table and by updates."""

    def python(table: np.ndarray, rows: np.ndarray, updates: np.ndarray, depth: int) -> np.ndarray:
        wide = np.float32 if table.dtype == np.float16 else table.dtype  # or a long sum would stall
        result = table.reshape((product(table.shape[:depth]), *table.shape[depth:])).astype(wide)
        check_array(rows, len(result))
        at(result, rows.ravel(), updates.reshape((rows.size, *result.shape[1:])))
        return result.reshape(table.shape).astype(table.dtype, copy=False)

    def lower(table: Buffer, rows: Buffer, updates: Buffer, depth: int) -> list[Call]:
        check = checked(rows, product(table.shape[:depth]))
        return check + index.scatter(combine, table, rows, updates)

    def check_in_place(table: Spec, rows: Spec, updates: Spec, depth: int) -> tuple[()]:
        _scattered(table, rows, updates, depth, kinds)
        return ()

    def python_in_place(
        variable: Variable, rows: np.ndarray, updates: np.ndarray, depth: int
    ) -> None:
        result = python(variable.now(), rows, updates, depth)
        replace_array(variable, result)

    copying = Op(
        f"TensorScatter{name}",
        infer=lambda table, rows, updates, depth: _scattered(table, rows, updates, depth, kinds),
        python=python,
        lower=lambda out, table, *rest, **depth: lower(out, *rest, **depth),
        in_place=True,
        gradient=per_input(derivatives[0], None, derivatives[1]),
    )
    return Scatter(copying, Op(f"Scatter{name}", check_in_place, python_in_place, lower, writes=1))


def _rows_of(x: Tensor, rows: Tensor, depth: int) -> Tensor:
    return gather(merge_axes(x, 0, depth), rows)


def _winner_derivatives() -> tuple[Derivative, Derivative]:
    """For a maximum or a minimum: all that equal the result share its gradient."""

    def shares(g: Tensor, y: Tensor, table: Tensor, rows: Tensor, new: Tensor, depth: int) -> Any:
        old_won = cast(equal(table, y), g.dtype)
        new_won = cast(equal(new, _rows_of(y, rows, depth)), g.dtype)
        each = g / ADD(old_won, rows, new_won, depth)
        return each * old_won, _rows_of(each, rows, depth) * new_won

    return (
        lambda *values, **depth: shares(*values, **depth)[0],
        lambda *values, **depth: shares(*values, **depth)[1],
    )


def _factor_derivative(
    g: Tensor, y: Tensor, table: Tensor, rows: Tensor, factors: Tensor, depth: int
) -> Tensor:
    """The product of a row's other factors, without dividing by a zero."""

    def of_others(x: Tensor) -> Tensor:
        return _rows_of(ADD(creation.zeros_like(y), rows, x, depth), rows, depth) - x

    is_zero = equal(factors, 0)
    nonzero = select(is_zero, 1, factors)
    others = _rows_of(g * MULTIPLY(table, rows, nonzero, depth), rows, depth) / nonzero
    zeros = of_others(cast(is_zero, g.dtype))
    # A lone zero among the others stays a factor, for the sake of the second derivative.
    lone_zero = select(zeros < 2, of_others(select(is_zero, factors, 0)), 0)
    return others * select(zeros < 1, 1, lone_zero)


def _update_derivative(
    g: Tensor, y: Tensor, table: Tensor, rows: Tensor, new: Tensor, depth: int
) -> Tensor:
    """Of several updates to one row, only the last is in the result."""
    count = product(size_along(table, axis) for axis in range(depth))
    turns = reshape(creation.range(size(rows)), shape_of(rows))
    last = UPDATE(creation.zeros([count], turns.dtype), rows, turns)
    is_last = equal(gather(last, rows), turns)
    row_rank = rank_of(new, "Scatter") - rank_of(rows, "Scatter")
    return select(is_last[(..., *[None] * row_rank)], _rows_of(g, rows, depth), 0)


# A derivative takes the gradient g, the result y, the table, the rows and the updates.
UPDATE: Scatter = _scatter(
    "Update",
    index.replace,
    operator.setitem,
    lambda g, y, table, rows, new, depth: UPDATE(g, rows, creation.zeros_like(new), depth),
    _update_derivative,
    kinds=rules.ANYTHING,
)
ADD = _scatter(
    "Add",
    reduce.add,
    np.add.at,
    lambda g, y, table, rows, new, depth: g,
    lambda g, y, table, rows, new, depth: _rows_of(g, rows, depth),
)
SUBTRACT = _scatter(
    "Sub",
    operator.sub,
    np.subtract.at,
    lambda g, y, table, rows, new, depth: g,
    lambda g, y, table, rows, new, depth: -_rows_of(g, rows, depth),
)
MULTIPLY: Scatter = _scatter(
    "Mul",
    operator.mul,
    np.multiply.at,
    lambda g, y, table, rows, new, depth: MULTIPLY(g, rows, new, depth),
    _factor_derivative,
)
DIVIDE: Scatter = _scatter(
    "Div",
    operator.truediv,
    np.divide.at,
    lambda g, y, table, rows, new, depth: DIVIDE(g, rows, new, depth),
    lambda g, y, table, rows, new, depth: -_rows_of(g * y, rows, depth) / new,
    kinds=rules.FLOATS,
)
MAXIMUM = _scatter(
    "Max", functions.maximum, np.maximum.at, *_winner_derivatives(), kinds=rules.REALS
)
MINIMUM = _scatter(
    "Min", functions.minimum, np.minimum.at, *_winner_derivatives(), kinds=rules.REALS
)
