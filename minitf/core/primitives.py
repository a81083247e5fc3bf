"""The ops that the core itself needs, where all others are in ops/.

A constant in a graph is a Const, and a list of tensors a Pack. The backward walk starts from ones,
which are a BroadcastTo of a Shape. Unpack and SumTo are the gradients of those. A complex
gradient goes in and out through a Conj.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.errors import ShapeError
from ..base.literals import to_array
from ..base.shapes import Shape
from ..compiler.ir import Node, Op, Spec, Value
from ..kernels import reduce
from ..kernels.copy import copy_strided
from ..kernels.elementwise import broadcast_strides
from ..kernels.runtime.calls import Buffer, Call
from . import rules
from .apply import apply, per_input
from .tensor import Tensor, TensorLike, wrap


def same_shape_is_free(emit: Callable[..., Value], x: Value, **attrs: object) -> Value:
    return x  # which the pass accepts only if the shape has not changed


CONST = Op(
    "Const",
    infer=lambda x: x,
    python=lambda x: x,
    lower=lambda out, x: x.view(out.shape),
    simplify=same_shape_is_free,
    moves_values=True,
)


CONJUGATE: Op = Op(
    "Conj", lambda x: x, np.conj, gradient=per_input(lambda g, y, x: apply(CONJUGATE, g))
)


def _shape_spec(x: Spec, dtype: dtypes.DType) -> Spec:
    for size in x.shape or ():
        rules.check_countable(size, dtype)
    return Spec(dtype, (None if x.shape is None else len(x.shape),))


SHAPE = Op("Shape", _shape_spec, lambda x, dtype: np.array(x.shape, np.int64), is_shape=True)


def shape_of(x: TensorLike) -> Sequence[int] | Tensor:
    """The shape of `x` as an attribute."""
    return x.spec.shape if x.spec.known else apply(SHAPE, x, dtype=dtypes.int32)


def _broadcast_spec(x: Spec, shape: Shape) -> Spec:
    sizes = rules.as_sizes(shape)
    if x.shape is not None and sizes is not None:
        pairs = zip(reversed(x.shape), reversed(sizes))
        clashes = any(new is not None and old not in (1, None, new) for old, new in pairs)
        if clashes or len(x.shape) > len(sizes):
            raise ShapeError(f"it cannot be broadcast to {list(sizes)}")
    return Spec(x.dtype, sizes)


def _lower_broadcast(out: Buffer, x: Buffer, shape: Shape) -> Buffer | list[Call]:
    if out.size == x.size:
        return x.view(out.shape)
    return copy_strided(out, x, out.shape, out.strides, broadcast_strides(x, out.shape))


BROADCAST_TO = Op(
    "BroadcastTo",
    infer=_broadcast_spec,
    python=np.broadcast_to,
    lower=_lower_broadcast,
    gradient=per_input(lambda gradient, y, x, shape: unbroadcast(gradient, x)),
    simplify=same_shape_is_free,
    moves_values=True,
)


def filled_like(x: Any, number: int) -> Tensor:
    """A tensor with the dtype and shape of a tensor or a variable, and that one value."""
    value = wrap(x.dtype, to_array(number, x.dtype)[0])
    if x.spec.shape == ():
        return value
    return apply(BROADCAST_TO, value, shape=shape_of(x.read_value() if x.is_variable else x))


def _summed_axes(source: tuple[int, ...], target: tuple[int, ...]) -> tuple[int, ...]:
    padded = (1,) * (len(source) - len(target)) + target
    return tuple(axis for axis, size in enumerate(padded) if size == 1)


def _summed_spec(x: Spec, shape: Shape) -> Spec:
    _broadcast_spec(Spec(x.dtype, shape), x.shape)
    return Spec(x.dtype, shape)


def _sum_to(x: np.ndarray, shape: Shape) -> np.ndarray:
    wide = np.float32 if x.dtype == np.float16 else None  # a float16 total stalls at 2,048
    return x.sum(_summed_axes(x.shape, shape), wide).reshape(shape)


def _lower_sum_to(out: Buffer, x: Buffer, shape: Shape) -> Buffer | list[Call]:
    if out.size == x.size:
        return x.view(out.shape)
    return reduce.reduce(reduce.add, 0, out, x, _summed_axes(x.shape, shape))


SUM_TO = Op(
    "SumTo",
    infer=_summed_spec,
    python=_sum_to,
    lower=_lower_sum_to,
    gradient=per_input(lambda g, y, x, shape: apply(BROADCAST_TO, g, shape=shape_of(x))),
    simplify=same_shape_is_free,
)


def unbroadcast(gradient: Tensor, x: Tensor) -> Tensor:
    """A value that was broadcast was used many times, so its gradient is the sum of theirs."""
    if gradient.spec is x.spec and x.spec.known:
        return gradient
    return apply(SUM_TO, gradient, shape=shape_of(x))


def _copy_parts(whole: Buffer, parts: Sequence[Buffer], axis: int, joining: bool) -> list[Call]:
    """Copy between a tensor and its parts along an axis, which the parts may lack."""
    axis %= len(whole.shape)
    calls: list[Call] = []
    start = 0
    for part in parts:
        if len(part.shape) < len(whole.shape):
            part = part.view(rules.with_axis(part.shape, axis, 1))
        sides = [(whole.view((), start), whole.strides), (part, part.strides)]
        (target, to), (source, of) = sides if joining else reversed(sides)
        calls += copy_strided(target, source, part.shape, to, of)
        start += part.shape[axis] * whole.strides[axis]
    return calls


def lower_join(out: Buffer, *parts: Buffer, axis: int) -> list[Call]:
    return _copy_parts(out, parts, axis, joining=True)


def lower_cut(*buffers: Buffer, axis: int, **attrs: object) -> list[Call]:
    return _copy_parts(buffers[-1], buffers[:-1], axis, joining=False)


def joined_gradient(join: Op) -> Callable[..., list[Tensor]]:
    """The gradient of cutting a tensor apart is the parts' gradients, joined again."""

    def gradient(node: Node, gradients: Sequence[Tensor | None], _: object) -> list[Tensor]:
        parts = [filled_like(y, 0) if g is None else g for g, y in zip(gradients, node.outputs)]
        return [apply(join, *parts, axis=node.attrs["axis"])]

    return gradient


def _packed_spec(*parts: Spec, axis: int) -> Spec:
    dtype = rules.common_dtype(parts)
    each = rules.shared_shape([x.shape for x in parts], "tensors to stack must all have one shape")
    if each is None:
        return Spec(dtype, None)
    return Spec(dtype, rules.with_axis(each, rules.one_axis(axis, len(each) + 1), len(parts)))


PACK = Op(
    "Pack",
    infer=_packed_spec,
    python=lambda *parts, axis: np.stack(parts, axis),
    lower=lower_join,
    gradient=lambda node, g, wanted: apply(UNPACK, g[0], count=len(node.inputs), **node.attrs),
    moves_values=True,
)


def _unpacked_specs(x: Spec, count: int, axis: int) -> tuple[Spec, ...]:
    if x.shape is None:
        return (x,) * count
    axis = rules.one_axis(axis, len(x.shape))
    rules.same_size(x.shape[axis], count, "an axis of size {} cannot give {} tensors")
    return (Spec(x.dtype, rules.without_axis(x.shape, axis)),) * count


UNPACK: Op = Op(
    "Unpack",
    infer=_unpacked_specs,
    python=lambda x, count, axis: tuple(np.moveaxis(x, axis, 0)[i, ...] for i in range(count)),
    lower=lower_cut,
    gradient=joined_gradient(PACK),
    moves_values=True,
)
