"""From Python and NumPy values to arrays, by TensorFlow's rules.

Python floats become float32 and Python ints int32, NumPy values keep their dtype, and either takes
another dtype when asked. In a list, NumPy's integers count as Python's. Text becomes bytes.
"""

from typing import Any

import numpy as np

from . import dtypes
from .dtypes import DType
from .errors import DTypeError, ResourceExhaustedError
from .shapes import TensorShape

SEQUENCES = (list, tuple, range)


def canonical(array: Any, dtype: DType) -> np.ndarray:
    """The array as kernels need it: row-major, aligned, and with NumPy's own dtype object."""
    try:
        array = np.asarray(array, dtype.numpy, order="C")
    except MemoryError as error:
        raise ResourceExhaustedError(f"There is no memory for a tensor. {error}") from None
    if not array.flags.aligned:
        array = array.copy()
    return array if array.dtype is dtype.numpy else array.view(dtype.numpy)


def to_array(
    value: Any, dtype: DType | None = None, in_graph: bool = False
) -> tuple[np.ndarray, DType]:
    """A canonical array, which may be the value itself, and its dtype."""
    if isinstance(value, TensorShape):
        value = np.array(value.as_list(), np.int32) if value.is_fully_defined() else [None]
    # NumPy's own text dtypes would pad every string to the length of the longest.
    is_text = isinstance(first := _first_leaf(value), str | bytes)
    try:
        array = np.array(value, object) if is_text else np.asarray(value)
    except ValueError as error:
        raise ValueError(f"Cannot make a tensor of rows that differ in length: {error}") from None
    if array.dtype.kind in "OSUT":
        leaves = (array if is_text else np.array(value, object)).ravel().tolist()
        if all(isinstance(leaf, str | bytes) for leaf in leaves):
            if dtype not in (None, dtypes.string):
                raise DTypeError(f"Cannot convert the text {value!r:.60} to a tensor of {dtype!r}")
            encoded = [x.encode() if isinstance(x, str) else bytes(x) for x in leaves]
            return np.array(encoded, object).reshape(array.shape), dtypes.string
        if any(isinstance(leaf, SEQUENCES) for leaf in leaves):
            raise ValueError(f"Cannot make a tensor of rows that differ in length: {value!r:.60}")
        if not all(hasattr(leaf, "__float__") or hasattr(leaf, "__index__") for leaf in leaves):
            raise ValueError(f"Cannot convert {value!r:.60} to a tensor: it is not all numbers")
        numbers = [int(x) if hasattr(x, "__index__") else float(x) for x in leaves]
        array = np.array(numbers).reshape(array.shape)
    is_python = not hasattr(first, "__array__") or array.dtype == object
    if dtype is None:
        dtype = _default_dtype(array) if is_python else _numpy_dtype(array, first, value, in_graph)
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
    while isinstance(value, SEQUENCES) and len(value):
        value = value[0]
    return value


def _numpy_dtype(array: np.ndarray, first: Any, value: Any, in_graph: bool) -> DType:
    """Within a list, a graph keeps only narrow dtypes, and eager code only the first float's."""
    if first is value or (in_graph and array.dtype.itemsize != 8):
        return dtypes.as_dtype(array.dtype)
    own = np.asarray(first).dtype
    is_kept = not in_graph and own.kind == array.dtype.kind == "f"
    return dtypes.as_dtype(own) if is_kept else _default_dtype(array)


def _default_dtype(array: np.ndarray) -> DType:
    if array.dtype == object:
        raise ValueError("Cannot convert a Python integer beyond 64 bits to a tensor")
    if array.dtype.kind in "iu" and np.array_equal(array, array.astype(np.int32)):
        return dtypes.int32
    return dtypes.float32 if array.dtype.kind == "f" else dtypes.as_dtype(array.dtype)
