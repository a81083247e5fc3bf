"""From an op's arguments to its inputs and attributes.

A Python or NumPy value takes the dtype of the tensor beside it. A tensor never changes its dtype:
that takes `tf.cast`.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.dtypes import DType, DTypeLike
from ..base.literals import SEQUENCES, to_array
from ..base.nest import Composite
from ..compiler.ir import Spec, as_attribute
from ..kernels.runtime import recycled
from .apply import apply
from .context import context
from .primitives import CONST, PACK
from .tensor import Tensor, TensorLike, wrap

# What a program may pass for a tensor. Sequences nest, and may hold tensors.
Convertible = (
    TensorLike | Composite | np.ndarray | np.generic | complex | str | bytes | Sequence[Any]
)


def as_tensor(value: Any, hint: DType | None = None) -> Tensor:
    """The value as a tensor. One that has no dtype of its own, or NumPy's, takes the `hint`."""
    kind = type(value)
    if kind is Tensor:
        return value
    if kind is float or kind is int:
        # Zero goes by its text, since 0.0 and -0.0 would be one key.
        return Tensor(*_scalar(value, hint, value or str(value)))
    if hasattr(kind, "_as_tensor"):  # a variable, or some other thing that stands for a tensor
        return value._as_tensor()
    if isinstance(value, Tensor):
        return value
    if isinstance(value, SEQUENCES) and any(map(_is_tensor_type, _leaf_types(value))):
        return apply(PACK, *alike(*value, hint=hint), axis=0)
    array, dtype = to_array(value, hint, context.graph is not None)
    is_converted = kind is np.ndarray and array is not value and array.base is None
    return wrap(dtype, array if is_converted or kind in SEQUENCES else recycled.copy(array))


@functools.lru_cache(maxsize=1024, typed=True)
def _scalar(value: float, hint: DType | None, _: object) -> tuple[Spec, np.ndarray]:
    array, dtype = to_array(value, hint)
    return Spec(dtype, ()), array


def _is_tensor_type(kind: type) -> bool:
    return issubclass(kind, TensorLike) or hasattr(kind, "_as_tensor")


def is_tensor(x: object) -> bool:
    """Whether it is a tensor, or stands for one as a variable does. NumPy's arrays are not."""
    return _is_tensor_type(type(x))


def _leaf_types(value: Any) -> set[type]:
    kinds = set(map(type, value))
    if not any(issubclass(kind, SEQUENCES) for kind in kinds):
        return kinds
    return set().union(*(_leaf_types(x) if isinstance(x, SEQUENCES) else {type(x)} for x in value))


def _dtype_within(value: Any) -> DType | None:
    if isinstance(value, list | tuple) and any(map(_is_tensor_type, _leaf_types(value))):
        return next(filter(None, map(_dtype_within, value)))
    return value.dtype if _is_tensor_type(type(value)) else None


def alike(*values: Convertible, hint: DType | None = None) -> list[Tensor]:
    """The operands of one op as tensors: all take the dtype of the first tensor among them."""
    if set(map(type, values)) == {Tensor}:
        return list(values)  # type: ignore[arg-type]
    dtype = next(filter(None, map(_dtype_within, values)), hint)
    tensors = []
    for value in values:
        tensors.append(as_tensor(value, dtype))
        dtype = dtype or tensors[0].dtype
    return tensors


def convert_to_tensor(
    value: Convertible,
    dtype: DTypeLike | None = None,
    dtype_hint: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """A number, list, array or variable as a tensor. A tensor is returned as it is.

    `dtype` is required of the result, and `dtype_hint` is used only if the value allows.

    >>> tf.convert_to_tensor([1, 2], tf.float32)
    <tf.Tensor: shape=(2,), dtype=float32, numpy=array([1., 2.], dtype=float32)>
    """
    dtype = None if dtype is None else dtypes.as_dtype(dtype)
    try:
        tensor = as_tensor(value, dtype or (dtypes.as_dtype(dtype_hint) if dtype_hint else None))
    except TypeError:
        tensor = as_tensor(value, dtype)
    if isinstance(tensor, Composite):
        raise TypeError(
            f"A {type(tensor).__name__} is not a dense tensor. Use its to_tensor(), or "
            "tf.sparse.to_dense."
        )
    if dtype and tensor.dtype is not dtype:
        raise ValueError(f"A tensor of {dtype!r} was asked for, but this is {tensor.spec}: cast it")
    if context.graph is not None and tensor.array is not None and tensor is not value:
        return apply(CONST, tensor, name=name)
    return tensor


def static(value: Any) -> Any:
    """Numbers for an attribute: a Python number or nested tuples; or a tensor, if only a run can
    tell. That includes what rests on a constant of a session's graph, since a run may feed it."""
    if value is None or type(value) is int or isinstance(value, Composite):
        return value
    if type(value) in (list, tuple) and all(type(x) is int for x in value):
        return tuple(value)
    tensor = as_tensor(value)
    if tensor.array is not None:
        return as_attribute(tensor.array)
    known = None if tensor.node.feedable_constants else tensor.node.known_value()
    return tensor if known is None else as_attribute(known)


def static_now(value: Any, what: str) -> Any:
    """As `static`, for an argument that decides the form of the graph, and so cannot wait."""
    value = static(value)
    if not isinstance(value, Tensor):
        return value
    known = value.node.known_value()
    value.graph.built_in.update(value.node.feedable_constants)
    return as_attribute(value.concrete(what) if known is None else known)
