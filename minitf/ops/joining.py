"""Joining tensors and cutting them apart. Each is the other's gradient."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.errors import ShapeError
from ..compiler.ir import Node, Op, Spec
from ..core import rules
from ..core.apply import apply
from ..core.context import context
from ..core.convert import Convertible, alike, as_tensor, is_tensor, static, static_now
from ..core.primitives import PACK, UNPACK, joined_gradient, lower_cut, lower_join
from ..core.tensor import Tensor
from .shape import identity, shape


def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Tensors of one shape, joined along a new axis: n of shape (a, b) give (n, a, b).

    >>> tf.stack([[1, 2], [3, 4]], axis=1).numpy().tolist()
    [[1, 3], [2, 4]]
    """
    if is_tensor(values) and axis == 0:
        return as_tensor(values)
    parts = list(values)
    is_literal = isinstance(values, list | tuple) and not any(map(is_tensor, parts))
    if not parts or (is_literal and axis == 0 and context.graph is None):
        return as_tensor(parts)
    return apply(PACK, *alike(*parts), axis=static_now(axis, "an axis"), name=name)


def unstack(
    value: Convertible, num: int | None = None, axis: int = 0, name: str | None = "unstack"
) -> list[Tensor]:
    """The slices along an axis, as a list of tensors that lack it: (n, a, b) gives n of (a, b)."""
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
    others = [rules.without_axis(x.shape, axis) for x in parts if x.shape is not None]
    rest = rules.shared_shape(others, f"the sizes must be equal on every axis but {axis}")
    lengths: list[Any] = [x.shape and x.shape[axis] for x in parts]
    return Spec(dtype, rules.with_axis(rest, axis, None if None in lengths else sum(lengths)))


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
    lower=lower_join,
    gradient=_concat_gradient,
    moves_values=True,
)


def concat(values: Any, axis: Any, name: str | None = "concat") -> Tensor:
    """Tensors joined along an axis that they have. All their other sizes must agree.

    >>> tf.concat([[[1, 2]], [[3, 4]]], axis=0).numpy().tolist()
    [[1, 2], [3, 4]]
    """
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
    rest, lengths = rules.without_axis(x.shape, axis), _part_sizes(x.shape[axis], sizes, count)
    return tuple(Spec(x.dtype, rules.with_axis(rest, axis, length)) for length in lengths)


def _split(x: np.ndarray, sizes: Any, count: int, axis: int) -> tuple[np.ndarray, ...]:
    ends = list(itertools.accumulate(_part_sizes(x.shape[axis], sizes, count)))
    return tuple(np.split(x, ends[:-1], axis))


SPLIT = Op("Split", _split_specs, _split, lower_cut, joined_gradient(CONCAT), moves_values=True)


def split(
    value: Convertible,
    num_or_size_splits: Any,
    axis: Any = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """A tensor cut along an axis, into that many equal parts or into parts of those sizes."""
    sizes = static(num_or_size_splits)
    count = sizes if isinstance(sizes, int) else num or len(sizes)
    sizes = "equal" if isinstance(sizes, int) else sizes
    if count < 1:
        raise ShapeError(f"Split: it cannot make {count} parts")
    axis = static_now(axis, "an axis")
    return list(apply(SPLIT, as_tensor(value), sizes=sizes, count=count, axis=axis, name=name))
