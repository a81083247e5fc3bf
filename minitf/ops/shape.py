"""Ops that change a tensor's shape and not its values, and ops that report the shape."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.errors import ShapeError
from ..compiler.ir import Op, Spec, Value
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import Convertible, as_tensor, static, static_now
from ..core.primitives import (
    BROADCAST_TO,
    CONJUGATE,
    SHAPE,
    same_shape_is_free,
    shape_of,
)
from ..core.tensor import Tensor
from ..kernels.copy import copy_strided
from ..kernels.runtime.calls import Buffer


def view_op(name: str, infer: Callable[..., Spec], gradient: Any = None, **more: Any) -> Op:
    """An op whose result is its input's memory under another shape."""

    @functools.lru_cache(256)
    def new_shape(old: tuple[int, ...], **attrs: Any) -> Any:
        return infer(Spec(dtypes.variant, old), **attrs).shape

    def python(x: np.ndarray, **attrs: Any) -> np.ndarray:
        return x.reshape(new_shape(x.shape, **attrs))

    more.setdefault("python", python)
    more.setdefault("moves_values", True)
    return Op(
        name,
        infer,
        lower=lambda out, x, **attrs: x.view(out.shape),
        gradient=gradient and per_input(gradient),
        simplify=same_shape_is_free,
        **more,
    )


def _reshape_back(gradient: Tensor, y: Tensor, x: Tensor, **attrs: Any) -> Tensor:
    return apply(RESHAPE, gradient, shape=shape_of(x))


def _unchanged(x: Any) -> Any:
    return x


IDENTITY = view_op("Identity", _unchanged, lambda gradient, y, x: gradient, python=_unchanged)
STOP_GRADIENT = view_op("StopGradient", _unchanged, python=_unchanged)


def identity(input: Convertible, name: str | None = None) -> Tensor:
    """A tensor with the same values. Of a variable, it is the value at this moment."""
    return apply(IDENTITY, as_tensor(input), name=name)


def named(x: Tensor, name: str | None) -> Tensor:
    """The result of an op that is made of several, under the name that was asked for."""
    return x if name is None or x.array is not None else identity(x, name)


def stop_gradient(input: Convertible, name: str | None = None) -> Tensor:
    """The same values, through which no gradient flows back."""
    return apply(STOP_GRADIENT, as_tensor(input), name=name)


def shape(
    input: Convertible, out_type: dtypes.DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The sizes of a tensor, as a vector of integers. In a graph it has those that `.shape` leaves
    as None.

    >>> tf.shape(tf.zeros([2, 3])).numpy().tolist()
    [2, 3]
    """
    dtype = dtypes.as_dtype(out_type or dtypes.int32)
    return apply(SHAPE, as_tensor(input), dtype=dtype, name=name)


def rank(input: Convertible, name: str | None = None) -> Tensor:
    """The number of a tensor's axes, as a scalar tensor."""
    return named(shape(shape(input))[0], name)


def _reshaped(x: Spec, shape: Any) -> Spec:
    sizes = rules.as_sizes(shape, wildcard=True)
    if sizes is None:
        return Spec(x.dtype, None)
    if sizes.count(-1) > 1:
        raise ShapeError(f"only one size may be -1, unlike in {list(sizes)}")
    missing = None
    if x.known and None not in sizes:
        given = math.prod(size for size in sizes if size != -1)
        missing = (
            x.size // given
            if given
            else math.prod(filter(None, x.shape)) // max(math.prod(s for s in sizes if s > 0), 1)
        )
        if x.size != given * (missing if -1 in sizes else 1):
            raise ShapeError(f"{x.size} values cannot fill the shape {list(sizes)}")
    return Spec(x.dtype, tuple(missing if size == -1 else size for size in sizes))


RESHAPE = view_op("Reshape", _reshaped, _reshape_back)


def reshape(tensor: Convertible, shape: Convertible, name: str | None = None) -> Tensor:
    """The same values in the same order, in another shape. One size may be -1: whatever fits.

    >>> tf.reshape(tf.range(6), [2, -1]).numpy().tolist()
    [[0, 1, 2], [3, 4, 5]]
    """
    return apply(RESHAPE, as_tensor(tensor), shape=static(shape), name=name)


def _expanded(x: Spec, axes: Any) -> Spec:
    if x.shape is None or rules.is_dynamic(axes):
        return Spec(x.dtype, None)
    new_rank = len(x.shape) + len(rules.listed_of(axes))
    added, sizes = rules.some_axes(axes, new_rank), iter(x.shape)
    return Spec(x.dtype, tuple(1 if axis in added else next(sizes) for axis in range(new_rank)))


EXPAND_DIMS = view_op("ExpandDims", _expanded, _reshape_back)


def expand_dims(input: Convertible, axis: Convertible, name: str | None = None) -> Tensor:
    """The tensor with a new axis of size 1, at that position.

    >>> tf.expand_dims(tf.zeros([2, 3]), -1).shape
    TensorShape([2, 3, 1])
    """
    if axis is None:
        raise ValueError("expand_dims needs an axis")
    return apply(EXPAND_DIMS, as_tensor(input), axes=static(axis), name=name)


def _squeezed(x: Spec, axes: Any) -> Spec:
    if x.shape is None or (axes == () and not x.known):
        return Spec(x.dtype, None)
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    dropped = ones if axes == () else rules.some_axes(axes, len(x.shape))
    for axis in dropped:
        rules.same_size(x.shape[axis], 1, f"axis {axis} has size {{}}, so it cannot be squeezed")
    return Spec(x.dtype, tuple(n for axis, n in enumerate(x.shape) if axis not in dropped))


SQUEEZE = view_op("Squeeze", _squeezed, _reshape_back)


def squeeze(input: Convertible, axis: Convertible | None = None, name: str | None = None) -> Tensor:
    """The tensor without these axes of size 1, or without all that have that size.

    >>> tf.squeeze(tf.zeros([1, 2, 1, 3])).shape
    TensorShape([2, 3])
    """
    axes = () if axis is None else static_now(axis, "an axis")
    return apply(SQUEEZE, as_tensor(input), axes=axes, name=name)


def _order(perm: Any, rank: int) -> list[int]:
    order = list(reversed(range(rank))) if perm == "reversed" else rules.some_axes(perm, rank)
    if len(order) != rank:
        raise ShapeError(f"perm={order} must name each of the {rank} axes once")
    return order


def _transposed(x: Spec, perm: Any) -> Spec:
    if x.shape is None or rules.is_dynamic(perm):
        return Spec(x.dtype, (None,) * len(perm) if isinstance(perm, tuple) else None)
    return Spec(x.dtype, tuple(x.shape[axis] for axis in _order(perm, len(x.shape))))


def _lower_transpose(out: Buffer, x: Buffer, perm: Any) -> Any:
    order = _order(perm, len(x.shape))
    long_axes = [axis for axis in order if x.shape[axis] > 1]
    if long_axes == sorted(long_axes):
        return x.view(out.shape)
    return copy_strided(out, x, out.shape, out.strides, [x.strides[axis] for axis in order])


INVERT_PERMUTATION = Op("InvertPermutation", _unchanged, lambda perm: np.argsort(perm % len(perm)))


def _transpose_back(gradient: Tensor, y: Tensor, x: Tensor, perm: Any) -> Tensor:
    if isinstance(perm, tuple):
        perm = tuple(np.argsort(_order(perm, len(perm))).tolist())
    elif isinstance(perm, Tensor):
        perm = static(apply(INVERT_PERMUTATION, perm))
    return apply(TRANSPOSE, gradient, perm=perm)


def _undone(emit: Any, x: Value, perm: Any) -> Value | None:
    """Two transposes may cancel."""
    if not (x.node and x.node.op is TRANSPOSE and x.node.is_static):
        return None
    first, second = (_order(each, len(x.spec.shape)) for each in (x.node.attrs["perm"], perm))
    return x.node.inputs[0] if [first[axis] for axis in second] == sorted(first) else None


TRANSPOSE = Op(
    "Transpose",
    infer=_transposed,
    python=lambda x, perm: x.transpose(_order(perm, x.ndim)),
    lower=_lower_transpose,
    gradient=per_input(_transpose_back),
    simplify=_undone,
    moves_values=True,
)


def transpose(
    a: Convertible, perm: Any = None, conjugate: bool = False, name: str | None = None
) -> Tensor:
    """The tensor with its axes in another order: axis i of the result is axis `perm[i]`. By default
    they are reversed.

    >>> tf.transpose([[1, 2, 3], [4, 5, 6]]).numpy().tolist()
    [[1, 4], [2, 5], [3, 6]]
    """
    a = as_tensor(a)
    a = apply(CONJUGATE, a) if conjugate and a.dtype.is_complex else a
    return apply(TRANSPOSE, a, perm="reversed" if perm is None else static(perm), name=name)


def broadcast_to(input: Convertible, shape: Convertible, name: str | None = None) -> Tensor:
    """The tensor repeated to fill the shape, along new first axes and those of size 1."""
    return apply(BROADCAST_TO, as_tensor(input), shape=static(shape), name=name)
