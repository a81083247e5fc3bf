"""What indices can do beyond slicing: `x[mask]`, `v[1:].assign(...)` and `v.scatter_add(...)`.

operators.py attaches them to tensors and variables.
"""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.dtypes import as_dtype
from ..compiler.ir import Op, Spec
from ..core import rules
from ..core.convert import as_tensor
from ..core.primitives import BROADCAST_TO
from ..core.tensor import Tensor, TensorLike
from ..core.variable import READ, Variable, replace_array
from ..kernels.runtime.calls import Buffer
from . import scattering, slicing
from .gathering import IndexedSlices, gather
from .joining import concat
from .masking import boolean_mask
from .shape import broadcast_to, shape


def _getitem(x: Any, key: Any) -> Tensor:
    if isinstance(key, TensorLike | np.ndarray) and key.dtype == np.bool_:
        return boolean_mask(x, key) if key.ndim else boolean_mask(x[None], key[None])
    return slicing.getitem(x, key)


def _check_slice(variable: Spec, value: Spec, **index: Any) -> tuple[()]:
    rules.common_dtype([variable, value])
    hole = slicing.SLICE.infer(variable, **index)
    BROADCAST_TO.infer(value, shape=hole.shape)
    return ()


def _assign_slice(variable: Variable, value: np.ndarray, **index: Any) -> None:
    whole = variable.now().copy()
    whole[slicing.numpy_key(**index)] = value
    replace_array(variable, whole)


def _lower_assign_slice(variable: Buffer, value: Buffer, **index: Any) -> Any:
    hole = slicing.SLICE.infer(Spec(as_dtype(variable.dtype), variable.shape), **index).shape
    return slicing.write_slice(variable, value, hole, **index)


ASSIGN_SLICE = Op(
    "StridedSliceAssign",
    infer=_check_slice,
    python=_assign_slice,
    lower=_lower_assign_slice,
    writes=1,
    lowers_dynamic=True,
)

# A tensor has no room for attributes, so the eager slices of variables are noted here, by id, for
# as long as they live. A symbolic slice needs no note: its node tells where it came from.
_slices: dict[int, tuple[Variable, Any, weakref.ref[Tensor]]] = {}


def _slice_of_variable(variable: Variable, key: Any) -> Tensor:
    part = _getitem(variable, key)
    if part.array is not None:
        number, forget = id(part), _slices.pop
        _slices[number] = variable, key, weakref.ref(part, lambda _: forget(number))
    return part


def _assigner(part: Tensor) -> Callable[..., Any]:
    """On a slice of a variable, `assign(value)` changes that part of the variable."""
    whole = part.node.inputs[0] if part.array is None and part.node.op is slicing.SLICE else None
    if id(part) in _slices:
        variable, index = _slices[id(part)][0], slicing.parse(_slices[id(part)][1])
    elif whole is not None and whole.array is None and whole.node.op is READ:
        variable, index = whole.node.inputs[0], part.node.attrs
    else:
        raise AttributeError(
            "A tensor never changes: only a tf.Variable, or a slice of one, has assign"
        )

    def assign(value: Any, name: str | None = None) -> Any:
        return variable.update(ASSIGN_SLICE, as_tensor(value, variable.dtype), name=name, **index)

    return assign


def _by_rows(scatter: scattering.Scatter) -> Callable[..., Any]:
    def method(
        variable: Variable, sparse_delta: Any, use_locking: bool = False, name: str | None = None
    ) -> Any:
        """Change the rows that an IndexedSlices names, by its values."""
        if not isinstance(sparse_delta, IndexedSlices):
            raise TypeError(f"sparse_delta must be a tf.IndexedSlices, not {sparse_delta!r:.60}")
        rows, updates = scattering.as_indices(sparse_delta.indices), sparse_delta.values
        if updates.ndim == 0:
            row_shape = shape(variable)[1:]
            updates = broadcast_to(updates, concat([shape(rows), row_shape], 0))
        return variable.update(scatter.in_place, rows, updates, name=name, depth=1)

    return method


def _by_coordinates(scatter: scattering.Scatter) -> Callable[..., Any]:
    def method(variable: Variable, indices: Any, updates: Any, name: str | None = None) -> Any:
        """Change the values at these coordinates, one row of `indices` each, by the updates."""
        rows, depth = scattering.row_numbers(variable, indices, scatter.in_place.name)
        updates = as_tensor(updates, variable.dtype)
        return variable.update(scatter.in_place, rows, updates, name=name, depth=depth)

    return method


def _sparse_read(variable: Variable, indices: Any, name: str | None = None) -> Tensor:
    """The variable's rows at these indices."""
    return gather(variable, indices, name=name)


def _gather_nd(variable: Variable, indices: Any, name: str | None = None) -> Tensor:
    """The variable's values at these coordinates, one row of `indices` each."""
    return scattering.gather_nd(variable, indices, name=name)


METHODS: dict[type, dict[str, Any]] = {
    TensorLike: {"__getitem__": _getitem},
    Tensor: {"assign": property(_assigner)},
    Variable: {
        "__getitem__": _slice_of_variable,
        "sparse_read": _sparse_read,
        "gather_nd": _gather_nd,
        "scatter_update": _by_rows(scattering.UPDATE),
        "scatter_add": _by_rows(scattering.ADD),
        "scatter_sub": _by_rows(scattering.SUBTRACT),
        "scatter_mul": _by_rows(scattering.MULTIPLY),
        "scatter_div": _by_rows(scattering.DIVIDE),
        "scatter_max": _by_rows(scattering.MAXIMUM),
        "scatter_min": _by_rows(scattering.MINIMUM),
        "scatter_nd_update": _by_coordinates(scattering.UPDATE),
        "scatter_nd_add": _by_coordinates(scattering.ADD),
        "scatter_nd_sub": _by_coordinates(scattering.SUBTRACT),
        "scatter_nd_max": _by_coordinates(scattering.MAXIMUM),
        "scatter_nd_min": _by_coordinates(scattering.MINIMUM),
    },
}
