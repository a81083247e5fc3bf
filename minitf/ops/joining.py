"""Joining tensors and cutting them apart. Each is the other's gradient."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import shapes
from ..base.errors import ShapeError
from ..compiler.ir import Node, Op, Spec
from ..core import rules
from ..core.apply import apply
from ..core.autodiff import filled_like
from ..core.convert import alike, as_tensor, is_tensor, static, static_now
from ..core.tensor import Tensor
from ..kernels.copy import copy_strided
from ..kernels.runtime.calls import Buffer, Call
from .shape import identity, shape


def _without(sizes: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return sizes[:axis] + sizes[axis + 1 :]


def _with(sizes: tuple[Any, ...], axis: int, size: Any) -> tuple[Any, ...]:
    return (*sizes[:axis], size, *sizes[axis:])


def _shared_shape(candidates: Sequence[Any], complaint: str) -> Any:
    merged = None
    for candidate in candidates:
        if not shapes.compatible(merged, candidate):
            raise ShapeError(complaint)
        merged = shapes.merge(merged, candidate)
    return merged


def _copy_parts(whole: Buffer, parts: Sequence[Buffer], axis: int, joining: bool) -> list[Call]:
    """Copy between a tensor and its parts along an axis, which the parts may lack."""
    axis %= len(whole.shape)
    calls, start = [], 0
    for part in parts:
        if len(part.shape) < len(whole.shape):
            part = part.view(_with(part.shape, axis, 1))
        sides = [(whole.view((), start), whole.strides), (part, part.strides)]
        (target, to), (source, of) = sides if joining else reversed(sides)
        calls += copy_strided(target, source, part.shape, to, of)
        start += part.shape[axis] * whole.strides[axis]
    return calls


def _lower_join(out: Buffer, *parts: Buffer, axis: int) -> list[Call]:
    return _copy_parts(out, parts, axis, joining=True)


def _lower_cut(*buffers: Buffer, axis: int, **attrs: Any) -> list[Call]:
    return _copy_parts(buffers[-1], buffers[:-1], axis, joining=False)


def _joined_gradient(join: Op) -> Any:
    def gradient(node: Node, gradients: Sequence[Any], wanted: Any) -> list[Tensor]:
        parts = [filled_like(y, 0) if g is None else g for g, y in zip(gradients, node.outputs)]
        return [apply(join, *parts, axis=node.attrs["axis"])]

    return gradient


def _packed(*parts: Spec, axis: int) -> Spec:
    dtype = rules.common_dtype(parts)
    each = _shared_shape([x.shape for x in parts], "tensors to stack must all have one shape")
    if each is None:
        return Spec(dtype, None)
    return Spec(dtype, _with(each, rules.one_axis(axis, len(each) + 1), len(parts)))


PACK = Op(
    "Pack",
    infer=_packed,
    python=lambda *parts, axis: np.stack(parts, axis),
    lower=_lower_join,
    gradient=lambda node, g, wanted: apply(UNPACK, g[0], count=len(node.inputs), **node.attrs),
    moves_values=True,
)


def _unpacked(x: Spec, count: int, axis: int) -> tuple[Spec, ...]:
    if x.shape is None:
        return (x,) * count
    axis = rules.one_axis(axis, len(x.shape))
    rules.same_size(x.shape[axis], count, "an axis of size {} cannot give {} tensors")
    return (Spec(x.dtype, _without(x.shape, axis)),) * count


UNPACK: Op = Op(
    "Unpack",
    infer=_unpacked,
    python=lambda x, count, axis: tuple(np.moveaxis(x, axis, 0)[i, ...] for i in range(count)),
    lower=_lower_cut,
    gradient=_joined_gradient(PACK),
    moves_values=True,
)


def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    if is_tensor(values) and axis == 0:
        return as_tensor(values)
    parts = list(values)
    if not parts:
        return as_tensor([])
    return apply(PACK, *alike(*parts), axis=static_now(axis, "an axis"), name=name)


def unstack(
    value: Any, num: int | None = None, axis: int = 0, name: str | None = "unstack"
) -> list[Tensor]:
    value, axis = as_tensor(value), static_now(axis, "an axis")
    if num is None and value.ndim is not None:
        num = value.spec.shape[rules.one_axis(axis, value.ndim)]
    if num is None:
        raise ValueError(f"unstack cannot tell how many tensors {value.spec} holds: pass num")
    return list(apply(UNPACK, value, count=static_now(num, "a count"), axis=axis, name=name))


def _concatenated(*parts: Spec, axis: int) -> Spec:
    dtype, ranks = rules.common_dtype(parts), {len(x.shape) for x in parts if x.shape is not None}
    if len(ranks) > 1 or 0 in ranks:
        raise ShapeError("tensors to concatenate must have one rank, and scalars need tf.stack")
    if not ranks:
        return Spec(dtype, None)
    axis = rules.one_axis(axis, ranks.pop())
    others = [_without(x.shape, axis) for x in parts if x.shape is not None]
    rest = _shared_shape(others, f"the sizes must be equal on every axis but {axis}")
    lengths: list[Any] = [x.shape and x.shape[axis] for x in parts]
    return Spec(dtype, _with(rest, axis, None if None in lengths else sum(lengths)))


def _concat_gradient(node: Node, gradients: Sequence[Tensor], wanted: Any) -> Any:
    axis = node.attrs["axis"]
    sizes = static([size_along(x, axis) for x in node.inputs])
    return apply(SPLIT, gradients[0], sizes=sizes, count=len(node.inputs), axis=axis)


def size_along(x: Tensor, axis: int) -> Any:
    """One size of `x`: a number if it is known, else a tensor."""
    size = x.spec.shape and x.spec.shape[rules.one_axis(axis, len(x.spec.shape))]
    return shape(x)[axis] if size is None else size


CONCAT = Op(
    "Concat",
    infer=_concatenated,
    python=lambda *parts, axis: np.concatenate(parts, axis),
    lower=_lower_join,
    gradient=_concat_gradient,
    moves_values=True,
)


def concat(values: Any, axis: Any, name: str | None = "concat") -> Tensor:
    parts = alike(*values) if isinstance(values, list | tuple) else [as_tensor(values)]
    if not parts:
        raise ShapeError("Concat: there must be at least one tensor")
    if len(parts) == 1:
        return identity(parts[0], name)
    return apply(CONCAT, *parts, axis=static_now(axis, "an axis"), name=name)


def _part_sizes(total: int | None, sizes: Any, count: int) -> list[Any]:
    if sizes == "equal":
        if total is not None and total % count:
            raise ShapeError(f"an axis of size {total} does not divide into {count} equal parts")
        return [None if total is None else total // count] * count
    sizes = rules.as_sizes(sizes, wildcard=True) or (None,) * count
    if total is None or None in sizes:
        return [None if size == -1 else size for size in sizes]
    rest = total - sum(size for size in sizes if size != -1)
    if rest < 0 or sizes.count(-1) > 1 or (rest and -1 not in sizes) or len(sizes) != count:
        raise ShapeError(f"the sizes {list(sizes)} do not add up to {total}")
    return [rest if size == -1 else size for size in sizes]


def _split_specs(x: Spec, sizes: Any, count: int, axis: int) -> tuple[Spec, ...]:
    if x.shape is None:
        return (x,) * count
    axis = rules.one_axis(axis, len(x.shape))
    rest, lengths = _without(x.shape, axis), _part_sizes(x.shape[axis], sizes, count)
    return tuple(Spec(x.dtype, _with(rest, axis, length)) for length in lengths)


def _split(x: np.ndarray, sizes: Any, count: int, axis: int) -> tuple[np.ndarray, ...]:
    ends = list(itertools.accumulate(_part_sizes(x.shape[axis], sizes, count)))
    return tuple(np.split(x, ends[:-1], axis))


SPLIT = Op("Split", _split_specs, _split, _lower_cut, _joined_gradient(CONCAT), moves_values=True)


def split(
    value: Any,
    num_or_size_splits: Any,
    axis: Any = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    sizes = static(num_or_size_splits)
    count = sizes if isinstance(sizes, int) else num or len(sizes)
    sizes = "equal" if isinstance(sizes, int) else sizes
    if count < 1:
        raise ShapeError(f"Split: it cannot make {count} parts")
    axis = static_now(axis, "an axis")
    return list(apply(SPLIT, as_tensor(value), sizes=sizes, count=count, axis=axis, name=name))
