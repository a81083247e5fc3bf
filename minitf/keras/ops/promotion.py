"""Keras's rules for dtypes. Unlike TensorFlow's ops, its functions cast their operands to agree.

Bools yield to integers, integers to floats of any width, and a Python number to any tensor of its
kind. A result has 64 bits only if an operand does.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import minitf as tf

from ...base.dtypes import DType, as_dtype
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..config import floatx

_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3, "O": 4}
_NARROWED = {tf.int64: tf.int32, tf.uint64: tf.uint32, tf.complex128: tf.complex64}


def dtype_named(dtype: Any) -> DType:
    """As `tf.as_dtype`, with Keras's default and its meaning of `int`."""
    return tf.int64 if dtype is int or dtype == "int" else as_dtype(dtype or floatx())


def result_type(operands: Iterable[Any]) -> DType:
    """For tensors and Python numbers."""
    given = {type(x) if type(x) in (int, float) else x.dtype for x in operands}
    strong = [x for x in given if isinstance(x, DType)]
    rank = max((_RANKS[x.numpy.kind] for x in strong), default=0)
    if rank < 2 and any(x is float for x in given):
        return as_dtype(floatx())
    if rank == 0:
        return tf.int32 if any(x is int for x in given) else tf.bool
    decisive = [x for x in strong if _RANKS[x.numpy.kind] >= min(rank, 2)]
    if len(decisive) == 1:
        return decisive[0]
    common = as_dtype(np.result_type(*[x.numpy for x in decisive]))
    if rank == 1 and common.is_floating:  # no integer holds both uint64 and a signed one
        return as_dtype(floatx())
    return common if any(x.size >= 8 for x in decisive) else _NARROWED.get(common, common)


def float_type(dtype: DType) -> DType:
    if dtype.is_floating or dtype.is_complex:
        return dtype
    return tf.float64 if dtype.size == 8 else as_dtype(floatx())


def converted(x: Any, dtype: Any = None) -> Tensor:
    """A tensor, cast to `dtype` if one is given."""
    if dtype is None:
        return as_tensor(x)
    dtype = dtype_named(dtype)
    x = as_tensor(x, dtype if dtype.is_floating or type(x) is int else None)
    return x if x.dtype is dtype else tf.cast(x, dtype)


def promoted(*operands: Any, to: Callable[[DType], DType] | None = None) -> list[Any]:
    """The operands as tensors of their common dtype, or of what `to` makes of that."""
    given = [x if type(x) in (int, float) else as_tensor(x) for x in operands]
    dtype = to(result_type(given)) if to else result_type(given)
    return [x if type(x) is Tensor and x.dtype is dtype else converted(x, dtype) for x in given]


def as_floats(x: Any) -> Tensor:
    x = as_tensor(x)
    return x if x.dtype.is_floating else tf.cast(x, float_type(x.dtype))


def as_numbers(x: Any) -> Tensor:
    x = as_tensor(x)
    return tf.cast(x, tf.int32) if x.dtype.is_bool else x


def as_bools(x: Any) -> Tensor:
    return converted(x, tf.bool)
