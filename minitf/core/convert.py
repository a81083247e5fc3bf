"""From Python and NumPy values to tensors, by TensorFlow's rules.

Python floats become float32 and Python ints int32, NumPy values keep their dtype, and either takes
another dtype when asked. A tensor never changes its dtype: that takes `tf.cast`.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..compiler.ir import OPS, Spec, as_attribute, canonical
from ..dtypes import DType
from ..errors import DTypeError
from ..shapes import TensorShape
from .apply import apply
from .context import context
from .tensor import Tensor, TensorLike, wrap

_SEQUENCES = (list, tuple, range)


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
    if isinstance(value, _SEQUENCES) and any(map(_is_tensor_type, _leaf_types(value))):
        return apply(OPS["Pack"], *alike(*value, hint=hint), axis=0)
    array, dtype = to_array(value, hint)
    is_converted = kind is np.ndarray and array is not value and array.base is None
    return wrap(dtype, array if is_converted or kind in _SEQUENCES else array.copy())


@functools.lru_cache(maxsize=1024, typed=True)
def _scalar(value: Any, hint: DType | None, _: Any) -> tuple[Spec, np.ndarray]:
    array, dtype = to_array(value, hint)
    return Spec(dtype, ()), array


def _is_tensor_type(kind: type) -> bool:
    return issubclass(kind, TensorLike) or hasattr(kind, "_as_tensor")


def is_tensor(x: Any) -> bool:
    return _is_tensor_type(type(x))


def _leaf_types(value: Any) -> set[type]:
    kinds = set(map(type, value))
    if not any(issubclass(kind, _SEQUENCES) for kind in kinds):
        return kinds
    return set().union(*(_leaf_types(x) if isinstance(x, _SEQUENCES) else {type(x)} for x in value))


def _dtype_within(value: Any) -> DType | None:
    if isinstance(value, list | tuple) and any(map(_is_tensor_type, _leaf_types(value))):
        return next(filter(None, map(_dtype_within, value)))
    return value.dtype if _is_tensor_type(type(value)) else None


def alike(*values: Any, hint: DType | None = None) -> list[Tensor]:
    """The operands of one op as tensors: all take the dtype of the first tensor among them."""
    dtype = next(filter(None, map(_dtype_within, values)), hint)
    tensors = []
    for value in values:
        tensors.append(as_tensor(value, dtype))
        dtype = dtype or tensors[0].dtype
    return tensors


def to_array(value: Any, dtype: DType | None = None) -> tuple[np.ndarray, DType]:
    """A canonical array, which may be the value itself, and its dtype."""
    if isinstance(value, TensorShape):
        value = np.array(value.as_list(), np.int32) if value.is_fully_defined() else [None]
    if isinstance(value, str | bytes):
        value = np.array(value, object)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"Cannot make a tensor of rows that differ in length: {error}") from None
    if array.dtype.kind in "OSUT":
        leaves = np.array(value, object).ravel().tolist()
        if all(isinstance(leaf, str | bytes) for leaf in leaves):
            if dtype not in (None, dtypes.string):
                raise DTypeError(f"Cannot convert the text {value!r:.60} to a tensor of {dtype!r}")
            encoded = [x.encode() if isinstance(x, str) else bytes(x) for x in leaves]
            return np.array(encoded, object).reshape(array.shape), dtypes.string
        if not all(hasattr(leaf, "__float__") or hasattr(leaf, "__index__") for leaf in leaves):
            raise ValueError(f"Cannot convert {value!r:.60} to a tensor: it is not all numbers")
        numbers = [int(x) if hasattr(x, "__index__") else float(x) for x in leaves]
        array = np.array(numbers).reshape(array.shape)
    is_python = not hasattr(_first_leaf(value), "__array__") or array.dtype == object
    if dtype is None:
        # Only eager code looks inside a list for NumPy's dtypes; a graph takes it as Python's.
        is_listed = isinstance(value, _SEQUENCES) and context.graph and array.dtype.itemsize == 8
        dtype = _default_dtype(array) if is_python or is_listed else dtypes.as_dtype(array.dtype)
    elif array.size and (
        dtype is dtypes.string
        or (is_python and array.dtype.kind == "f" and dtype.numpy.kind in "iub")
    ):
        raise DTypeError(
            f"Cannot convert {value!r:.60} to a tensor of {dtype!r}. If it is an operand, "
            "cast the other one first: tf.cast(x, tf.float32)."
        )
    if array.dtype is dtype.numpy:
        return canonical(array, dtype), dtype
    with np.errstate(all="ignore"):
        converted = canonical(array, dtype)
    if is_python and dtype is dtypes.int32 and not np.array_equal(converted, array):
        raise DTypeError(f"{value!r:.60} does not fit in an int32; use tf.int64")
    return converted, dtype


def _first_leaf(value: Any) -> Any:
    while isinstance(value, _SEQUENCES) and len(value):
        value = value[0]
    return value


def _default_dtype(array: np.ndarray) -> DType:
    if array.dtype == object:
        raise ValueError("Cannot convert a Python integer beyond 64 bits to a tensor")
    if array.dtype.kind == "i":
        return dtypes.int32 if np.array_equal(array, array.astype(np.int32)) else dtypes.int64
    return dtypes.float32 if array.dtype.kind == "f" else dtypes.as_dtype(array.dtype)


def convert_to_tensor(
    value: Any, dtype: Any = None, dtype_hint: Any = None, name: str | None = None
) -> Tensor:
    dtype = None if dtype is None else dtypes.as_dtype(dtype)
    try:
        tensor = as_tensor(value, dtype or (dtype_hint and dtypes.as_dtype(dtype_hint)))
    except TypeError:
        tensor = as_tensor(value, dtype)
    if dtype and tensor.dtype is not dtype:
        raise ValueError(f"A tensor of {dtype!r} was asked for, but this is {tensor.spec}: cast it")
    if context.graph is not None and tensor.array is not None and tensor is not value:
        return apply(OPS["Const"], tensor, name=name)
    return tensor


def static(value: Any) -> Any:
    """Numbers for an attribute: a Python number or nested tuples; or a tensor, if they are late."""
    if value is None or type(value) is int:
        return value
    if type(value) in (list, tuple) and all(type(x) is int for x in value):
        return tuple(value)
    tensor = as_tensor(value)
    known = tensor.array if tensor.array is not None else tensor.node.known_value()
    return tensor if known is None else as_attribute(known)


def static_now(value: Any, what: str) -> Any:
    """As `static`, for an argument that decides the form of the graph, and so cannot be late."""
    value = static(value)
    return as_attribute(value.concrete(what)) if isinstance(value, Tensor) else value


def shape_of(x: Tensor) -> Sequence[int] | Tensor:
    """The shape of `x` as an attribute."""
    return x.spec.shape if x.spec.known else apply(OPS["Shape"], x, dtype=dtypes.int32)
