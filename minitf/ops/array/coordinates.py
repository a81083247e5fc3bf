"""New tensors with values written at coordinates, which lie along the last axis of the indices."""

from collections.abc import Callable
from typing import Any

from ...base.help import documented
from ...core.apply import apply
from ...core.convert import alike, as_tensor
from ...core.tensor import Tensor
from .. import creation
from ..joining import stack
from ..logic import cast
from ..scattering import ADD, IN_RANGE, MAXIMUM, MINIMUM, SUBTRACT, UPDATE, Scatter, row_numbers
from ..shape import named
from ..size_arithmetic import integer_list, product


def _by_coordinates(scatter: Scatter) -> Callable[..., Tensor]:
    def function(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
        x, updates = alike(tensor, updates)
        rows, depth = row_numbers(x, indices, scatter.copying.name)
        return named(scatter(x, rows, updates, depth), name)

    return function


tensor_scatter_nd_update = documented(
    _by_coordinates(UPDATE),
    "tensor_scatter_nd_update",
    "A copy of `tensor` with `updates[i]` written at the coordinates `indices[i]`.",
)
tensor_scatter_nd_add = documented(
    _by_coordinates(ADD),
    "tensor_scatter_nd_add",
    "A copy of `tensor` with `updates[i]` added at the coordinates `indices[i]`.",
)
tensor_scatter_nd_sub = documented(
    _by_coordinates(SUBTRACT),
    "tensor_scatter_nd_sub",
    "A copy of `tensor` with `updates[i]` subtracted at the coordinates `indices[i]`.",
)
tensor_scatter_nd_max = documented(
    _by_coordinates(MAXIMUM),
    "tensor_scatter_nd_max",
    "A copy of `tensor`, raised to `updates[i]` at the coordinates `indices[i]`.",
)
tensor_scatter_nd_min = documented(
    _by_coordinates(MINIMUM),
    "tensor_scatter_nd_min",
    "A copy of `tensor`, lowered to `updates[i]` at the coordinates `indices[i]`.",
)


def scatter_nd(indices: Any, updates: Any, shape: Any, name: str | None = None) -> Tensor:
    """Zeros of this shape, with `updates[i]` added at the coordinates `indices[i]`."""
    updates = as_tensor(updates)
    write = tensor_scatter_nd_add if updates.dtype.is_numeric else tensor_scatter_nd_update
    return write(creation.zeros(shape, updates.dtype), indices, updates, name)


def unravel_index(indices: Any, dims: Any, name: str | None = None) -> Tensor:
    """From row numbers back to coordinates, which lie along the result's first axis."""
    sizes = integer_list(dims, "unravel_index: dims")
    rows, coordinates = apply(IN_RANGE, as_tensor(indices), limit=product(sizes)), list[Tensor]()
    for size in reversed(sizes):
        coordinates.insert(0, rows % cast(size, rows.dtype))
        rows //= cast(size, rows.dtype)
    return stack(coordinates, name=name)
