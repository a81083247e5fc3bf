"""Sizes as composite ops compute with them: numbers where they are known, else scalar tensors.

A plan is made for actual shapes, so arithmetic on sizes is folded away and costs a step nothing.
"""

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from ..base import dtypes, shapes
from ..base.errors import DTypeError, ShapeError
from ..compiler.ir import Spec
from ..core import rules
from ..core.apply import apply
from ..core.convert import Convertible, as_tensor, is_tensor, static, static_now
from ..core.tensor import Tensor
from .joining import concat, size_along, split, unstack
from .logic import cast
from .reductions import reduce_prod
from .shape import reshape, shape, transpose, view_op

Size = Any  # an int, or a scalar int32 tensor


def _ensured(x: Spec, shape: Any) -> Spec:
    if not shapes.compatible(x.shape, shape):
        raise ShapeError(f"its shape is not compatible with {shapes.TensorShape(shape)}")
    return Spec(x.dtype, shapes.merge(x.shape, shape))


ENSURE_SHAPE = view_op("EnsureShape", _ensured, lambda g, y, x, shape: g, moves_values=False)


def ensure_shape(x: Convertible, shape: Any, name: str | None = None) -> Tensor:
    """`x`, checked to have this shape, which is known from here on. None matches any size."""
    return apply(ENSURE_SHAPE, as_tensor(x), shape=shapes.as_shape(shape), name=name)


def _required(x: Spec, sizes: Any, at_most: bool, complaint: str) -> Spec:
    if not rules.is_dynamic(sizes) and not (operator.le if at_most else operator.eq)(*sizes):
        raise ShapeError(complaint.format(*sizes))
    return x


REQUIRE = view_op("RequireSizes", _required, lambda g, y, x, **attrs: g, moves_values=False)


def require(x: Tensor, first: Size, second: Size, complaint: str, at_most: bool = False) -> Tensor:
    """`x`, on condition that two sizes are equal, or the first `at_most` the second. That is
    checked now if they are known, else when a run's are.

    Without this, a composite op would broadcast operands that TensorFlow's one kernel refuses.
    """
    if type(first) is not int or type(second) is not int:
        return apply(
            REQUIRE, x, sizes=static([first, second]), at_most=bool(at_most), complaint=complaint
        )
    _required(x.spec, (first, second), at_most, complaint)
    return x


def rank_of(x: Tensor, user: str) -> int:
    if x.ndim is None:
        raise ShapeError(
            f"{user} needs to know the rank of {x.spec}: give it a shape, or set_shape"
        )
    return x.ndim


def of_rank(x: Convertible, rank: int, what: str) -> Tensor:
    """`x`, checked now or in a run to have this rank, which is known from here on."""
    x = as_tensor(x)
    sizes = rules.with_rank(x.spec, rank, what)
    return ensure_shape(x, sizes) if x.ndim is None else x


def axis_of(x: Tensor, axis: Any, user: str) -> int:
    """An axis of `x`, counted from the front."""
    return rules.one_axis(static_now(axis, "an axis"), rank_of(x, user))


def sizes_of(x: Tensor, user: str) -> list[Size]:
    return [size_along(x, axis) for axis in range(rank_of(x, user))]


def product(sizes: Iterable[Size]) -> Size:
    return functools.reduce(operator.mul, sizes, 1)


def integers(value: Any, what: str) -> Any:
    """An argument of integers, as a Size or as nested lists of them."""
    value = static(value)
    if isinstance(value, tuple):
        return [integers(part, what) for part in value]
    if type(value) is int:
        return value
    if not isinstance(value, Tensor) or not value.dtype.is_integer:
        raise DTypeError(f"{what} takes integers, not {value!r:.60}")
    value = cast(value, dtypes.int32)
    if value.ndim and value.spec.known:  # indexing keeps what is known of each entry
        return [integers(value[index], what) for index in range(value.spec.shape[0])]
    return [integers(part, what) for part in unstack(value)] if value.ndim else value


def integer_list(value: Any, what: str, length: int | None = None) -> list[Size]:
    listed = integers(value, what)
    if not isinstance(listed, list) or any(isinstance(entry, list) for entry in listed):
        raise ShapeError(f"{what} must be a list of integers, not {value!r:.60}")
    if length not in (None, len(listed)):
        raise ShapeError(f"{what} must have {length} entries, not {len(listed)}")
    return listed


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """The index that applies `part` to one axis. It works whatever the rank is."""
    if axis >= 0:
        return (slice(None),) * axis + (part,)
    return (..., part) + (slice(None),) * (-1 - axis)


def permuted(x: Tensor, order: Sequence[int]) -> Tensor:
    return x if list(order) == sorted(order) else transpose(x, list(order))


def move_axis(x: Tensor, source: int, target: int) -> Tensor:
    if source == target:
        return x
    order = list(range(rank_of(x, "Moving an axis")))
    order.insert(rules.one_axis(target, x.ndim), order.pop(rules.one_axis(source, x.ndim)))
    return permuted(x, order)


def merge_axes(x: Tensor, axis: int, count: int) -> Tensor:
    """`x` with `count` axes made into one."""
    if count == 1:
        return x
    if x.ndim is None:
        before, merged, after = split(shape(x), [axis, count, -1])
        return reshape(x, concat([before, reduce_prod(merged, keepdims=True), after], 0))
    sizes = [size_along(x, each) for each in range(x.ndim)]
    sizes[axis : axis + count] = [product(sizes[axis : axis + count])]
    return reshape(x, sizes)


def get_static_value(tensor: Convertible, partial: bool = False) -> Any:
    """The tensor's value if it is known without running a graph, else None."""
    if not isinstance(tensor, Tensor):
        return None if is_tensor(tensor) else tensor
    if tensor.array is not None:
        return tensor.numpy()
    known = tensor.node.known_value()
    known = tensor.node.hint if known is None and partial else known
    return None if known is None else known.copy()[()]
