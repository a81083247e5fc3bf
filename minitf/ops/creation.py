"""Tensors from nothing: constants, fills and ranges."""

import builtins
import math
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.dtypes import DTypeLike
from ..base.errors import DTypeError, InvalidArgumentError, ShapeError
from ..base.literals import to_array
from ..compiler.ir import Op, Spec
from ..core import rules
from ..core.apply import apply
from ..core.context import context
from ..core.convert import Convertible, as_tensor, is_tensor, static, static_now
from ..core.primitives import BROADCAST_TO, CONST, shape_of
from ..core.tensor import Tensor, wrap
from .logic import cast
from .shape import reshape


def constant(
    value: Any,
    dtype: DTypeLike | None = None,
    shape: Any = None,
    name: str | None = "Const",
) -> Tensor:
    """A tensor of these values. Python's floats become float32, and its integers int32. With a
    `shape`, the values are laid out in it, or a single one fills it.

    >>> tf.constant([[1, 2], [3, 4]]).shape
    TensorShape([2, 2])
    """
    dtype = None if dtype is None else dtypes.as_dtype(dtype)
    if is_tensor(value) and dtype not in (None, value.dtype):
        raise DTypeError(f"A constant of {dtype!r} cannot be made from a tensor of {value.dtype!r}")
    if type(value) is Tensor and shape is None and context.graph is None:
        return value  # the same tensor, so that a tape's gradient passes
    with context.using(graph=None, tapes=()):
        tensor = as_tensor(value, dtype)
    if tensor.array is None:
        raise TypeError(f"A constant needs a value now, and {tensor!r} has none: use it as it is")
    array = tensor.array
    if shape is not None:
        array = _fit(array, rules.as_sizes(static_now(shape, "a constant's shape")))
    tensor = wrap(tensor.dtype, array)
    return tensor if context.graph is None else apply(CONST, tensor, name=name)


def _fit(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    missing = math.prod(shape) - array.size
    if array.size == 1:
        return np.full(shape, array.reshape(()), array.dtype)
    if missing > 0 and array.size and context.graph and not context.graph.is_function:
        return np.pad(array.ravel(), (0, missing), "edge").reshape(shape)  # as graphs always did
    if missing:
        raise DTypeError(f"{array.size} values cannot make a constant of shape {shape}")
    return array.reshape(shape)


def fill(dims: Convertible, value: Convertible, name: str | None = None) -> Tensor:
    """A tensor of shape `dims` with the scalar `value` everywhere."""
    value = as_tensor(value)
    rules.with_rank(value.spec, 0, "the value to fill with")
    return apply(BROADCAST_TO, value, shape=static(dims), name=name or "Fill")


def _filled(shape: Any, number: int, dtype: DTypeLike, name: str) -> Tensor:
    dtype = dtypes.as_dtype(dtype or dtypes.float32)
    if shape is None or (isinstance(shape, list | tuple) and any(n is None for n in shape)):
        raise ShapeError(f"{name} needs every size, not {shape}; tf.shape(x) has those of a run")
    return fill(
        shape, wrap(dtype, to_array("" if dtype is dtypes.string else number, dtype)[0]), name
    )


def zeros(shape: Any, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of zeros.

    >>> tf.zeros([1, 2]).numpy().tolist()
    [[0.0, 0.0]]
    """
    return _filled(shape, 0, dtype, name or "zeros")


def ones(shape: Any, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of ones.

    >>> tf.ones([2], tf.int32).numpy().tolist()
    [1, 1]
    """
    return _filled(shape, 1, dtype, name or "ones")


def zeros_like(
    input: Convertible, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """Zeros in the shape of `input`, and by default in its dtype."""
    input = as_tensor(input)
    return zeros(shape_of(input), dtype or input.dtype, name or "zeros_like")


def ones_like(
    input: Convertible, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """Ones in the shape of `input`, and by default in its dtype.

    >>> tf.ones_like([[4, 5]]).numpy().tolist()
    [[1, 1]]
    """
    input = as_tensor(input)
    return ones(shape_of(input), dtype or input.dtype, name or "ones_like")


def _range_spec(dtype: dtypes.DType, start: Any, limit: Any, delta: Any) -> Spec:
    if None in (start, limit, delta):
        return Spec(dtype, (None,))
    if any(isinstance(number, tuple) for number in (start, limit, delta)):
        raise ShapeError("start, limit and delta must be scalars")
    if delta == 0 or not 0 <= (limit - start) / delta < math.inf:
        raise ShapeError(f"steps of {delta} do not lead from {start} to {limit}")
    if dtype.is_integer:
        return Spec(dtype, (len(builtins.range(start, limit, delta)),))
    start, limit, delta = np.array([start, limit, delta], dtype.numpy)
    return Spec(dtype, (math.ceil((limit - start) / delta),))


def _range(dtype: dtypes.DType, start: Any, limit: Any, delta: Any) -> np.ndarray:
    count = _range_spec(dtype, start, limit, delta).size
    return np.arange(count, dtype=dtype.numpy) * dtype.numpy.type(delta) + dtype.numpy.type(start)


RANGE = Op("Range", _range_spec, _range)


def range(
    start: Any,
    limit: Any = None,
    delta: Any = 1,
    dtype: DTypeLike | None = None,
    name: str | None = "range",
) -> Tensor:
    """The numbers from `start` up to but without `limit`. A single argument is the limit.

    >>> tf.range(1, 10, 3).numpy().tolist()
    [1, 4, 7]
    """
    dtype = None if dtype is None else dtypes.as_dtype(dtype)
    given = (0, start, delta) if limit is None else (start, limit, delta)
    numbers = [as_tensor(number, dtype) for number in given]
    if dtype is None:
        dtype = max((x.dtype for x in numbers), key=lambda d: (d.is_floating, d.size))
    if dtype.numpy.kind not in rules.REALS:
        raise InvalidArgumentError(f"Range: it counts in numbers, not in {dtype.name}")
    numbers = [reshape(x, []) if x.spec.shape == (1,) else x for x in numbers]
    start, limit, delta = (static(cast(x, dtype)) for x in numbers)
    return apply(RANGE, dtype=dtype, start=start, limit=limit, delta=delta, name=name)
