"""Sums, means, extremes and their positions, along any axes."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.dtypes import DTypeLike
from ..base.errors import DTypeError, ShapeError
from ..base.nest import Composite
from ..base.shapes import Shape
from ..compiler.ir import Op, Spec, Value
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import Convertible, as_tensor, static
from ..core.primitives import BROADCAST_TO, shape_of
from ..core.tensor import Tensor
from ..kernels import functions, reduce
from ..kernels.elementwise import Expression
from ..kernels.runtime.calls import Buffer, Call
from ..kernels.runtime.lanes import Number
from ..kernels.tuned import broadcast_reduction
from .arithmetic import truncatediv
from .elementwise import elementwise_op
from .logic import cast, equal, select
from .shape import EXPAND_DIMS, named, shape

ALL = "all"  # the axes attribute that None stands for; in a shape rule, None means dynamic
Axes = int | tuple[int, ...] | str | Tensor | None
KERNEL_FLOATS = dtypes.float32, dtypes.float64


def listed_axes(axes: Any, rank: int) -> list[int]:
    return list(range(rank)) if axes == ALL else rules.some_axes(axes, rank)


def _reduced(x: Spec, axes: Axes, keepdims: bool) -> Shape:
    if axes == ALL and not keepdims:
        return ()
    if x.shape is None or rules.is_dynamic(axes):
        return (None,) * len(x.shape) if keepdims and x.shape is not None else None
    gone = listed_axes(axes, len(x.shape))
    sizes = [1 if axis in gone else size for axis, size in enumerate(x.shape)]
    return tuple(size for axis, size in enumerate(sizes) if keepdims or axis not in gone)


def with_axes_kept(y: Tensor, axes: Axes, keepdims: bool) -> Tensor:
    """A reduced tensor in a shape that broadcasts against the original."""
    return y if keepdims or isinstance(axes, str) else apply(EXPAND_DIMS, y, axes=axes)


def _sum_gradient(g: Tensor, y: Tensor, x: Tensor, axes: Axes, keepdims: bool) -> Tensor:
    return apply(BROADCAST_TO, with_axes_kept(g, axes, keepdims), shape=shape_of(x))


def _ratio(whole: Shape, reduced: Shape, **attrs: dtypes.DType) -> int:
    return math.prod(whole) // max(math.prod(reduced), 1)


REDUCED_COUNT = Op("ReducedCount", lambda dtype, **shapes: Spec(dtype, ()), _ratio)


def reduced_count(x: Tensor, y: Tensor) -> Any:
    """How many values of `x` go into each of `y`."""
    if x.spec.known and y.spec.known:
        return _ratio(x.spec.shape, y.spec.shape)
    return apply(REDUCED_COUNT, whole=shape_of(x), reduced=shape_of(y), dtype=y.dtype)


def _mean_gradient(g: Tensor, y: Tensor, x: Tensor, axes: Axes, keepdims: bool) -> Tensor:
    return _sum_gradient(g / reduced_count(x, y), y, x, axes, keepdims)


def _for_winners(x: Number, best: Number, share: Number) -> Number:
    return (x == best).astype(x.dtype) * share


# Comparing again costs less than keeping the winners from the forward pass.
FOR_WINNERS: Op = elementwise_op(
    "ExtremeGrad",
    _for_winners,
    _for_winners,
    [None, None, lambda g, y, x, best, share: apply(FOR_WINNERS, x, best, g)],
)


def _extreme_gradient(g: Tensor, y: Tensor, x: Tensor, axes: Axes, keepdims: bool) -> Tensor:
    """Values that tie share the gradient equally."""
    best = with_axes_kept(y, axes, keepdims)
    ties = apply(SUM, cast(equal(x, best), g.dtype), axes=axes, keepdims=True)
    return apply(FOR_WINNERS, x, best, with_axes_kept(g, axes, keepdims) / ties)


def _carry(*operands: np.ndarray, axes: Axes, reverse: bool) -> np.ndarray:
    """Along the axes, what reaches each place from those before it. Each place multiplies what
    passes by its factor and adds its term. Without terms, a 1 sets out from the start."""
    gone = listed_axes(axes, operands[0].ndim)
    first, direction = range(len(gone)), slice(None, None, -1 if reverse else 1)
    moved = [np.moveaxis(x, gone, first) for x in operands]
    length = math.prod(moved[0].shape[: len(gone)])
    rows = length, *moved[0].shape[len(gone) :]
    factors, *terms = (x.reshape(rows)[direction].astype(np.result_type(x, float)) for x in moved)
    totals = terms[0] if terms else np.cumprod(factors, 0)
    for doubling in range(length.bit_length() if terms else 0):
        reach = 2**doubling
        totals[reach:] += factors[reach:] * totals[:-reach]
        factors[reach:] *= factors[:-reach]
    totals = np.roll(totals, 1, 0)
    totals[:1] = not terms
    return np.moveaxis(totals[direction].reshape(moved[0].shape), first, gone)


def _carry_back(g: Tensor, factors: Tensor, axes: Axes, reverse: bool) -> Tensor:
    return apply(CARRY, factors, g, axes=axes, reverse=not reverse)


# Products are differentiated with this, to any order. A division would fail on zeros.
CARRY = Op(
    "Carry",
    infer=lambda factors, *terms, axes, reverse: factors,
    python=_carry,
    gradient=per_input(
        lambda g, y, factors, *terms, **attrs: y * _carry_back(g, factors, **attrs),
        lambda g, y, factors, terms, **attrs: _carry_back(g, factors, **attrs),
    ),
)


def _product_gradient(g: Tensor, y: Tensor, x: Tensor, axes: Axes, keepdims: bool) -> Tensor:
    before, after = (apply(CARRY, x, axes=axes, reverse=reverse) for reverse in (False, True))
    return before * after * with_axes_kept(g, axes, keepdims)


def _expression(x: Value, operands: list[Value], size: int, depth: int = 4) -> Expression:
    """The elementwise ops that spread some operands out to `size`. The operands join the list."""
    node = x.node if depth and x.spec.size == size else None
    if node and node.op is BROADCAST_TO:
        return _expression(node.inputs[0], operands, size, depth)
    if node and node.op.formula and all(each.spec.dtype is x.spec.dtype for each in node.inputs):
        parts = [_expression(each, operands, size, depth - 1) for each in node.inputs]
        return node.op.formula, *parts
    operands.append(x)
    return len(operands) - 1


BROADCAST_REDUCTION = Op(
    "BroadcastReduction",
    infer=lambda *operands, result, lower: result,
    lower=lambda out, *operands, result, lower: lower(out, operands),
)


def _reduction(
    name: str,
    kinds: str,
    python: Callable[..., np.ndarray],
    combine: reduce.Combine,
    identity: Callable[[np.dtype], float],
    gradient: Callable[..., Tensor] | None = None,
) -> Op:
    def infer(x: Spec, axes: Axes, keepdims: bool) -> Spec:
        return Spec(rules.common_dtype([x], kinds), _reduced(x, axes, keepdims))

    def in_numpy(x: np.ndarray, axes: Axes, keepdims: bool) -> np.ndarray:
        return python(x, tuple(listed_axes(axes, x.ndim)), keepdims=keepdims)

    def finished(out: Buffer, size: int, reduce_into: Callable[[Buffer], list[Call]]) -> list[Call]:
        is_mean = python is np.mean
        return reduce.divided(out, size // out.size, reduce_into) if is_mean else reduce_into(out)

    def lower(out: Buffer, x: Buffer, axes: Axes, keepdims: bool) -> list[Call]:
        how = combine, identity(x.dtype)
        return finished(
            out, x.size, lambda to: reduce.reduce(*how, to, x, listed_axes(axes, len(x.shape)))
        )

    def fuse(emit: Callable[..., Value], x: Value, axes: Axes, keepdims: bool) -> Value | None:
        """Reduce a large broadcast as it is computed."""
        spec, operands = x.spec, list[Value]()
        if spec.size < broadcast_reduction.LEAST_SIZE or spec.dtype not in KERNEL_FLOATS:
            return None
        how = combine, identity(spec.dtype.numpy), _expression(x, operands, spec.size)
        shapes, gone = [each.spec.shape for each in operands], listed_axes(axes, len(spec.shape))
        if not (loops := broadcast_reduction.loops_for(shapes, spec.shape, gone)):
            return None

        def lower(out: Buffer, buffers: Sequence[Buffer]) -> list[Call]:
            return finished(
                out, spec.size, lambda to: broadcast_reduction.reduce(*how, to, buffers, loops)
            )

        return emit(BROADCAST_REDUCTION, *operands, result=infer(spec, axes, keepdims), lower=lower)

    return Op(name, infer, in_numpy, lower, gradient and per_input(gradient), fuse)


def _extreme(name: str, python: Callable[..., np.ndarray], largest: bool) -> Op:
    def identity(dtype: np.dtype) -> float:
        return reduce.extreme(dtype, not largest)

    def in_numpy(x: np.ndarray, axes: Sequence[int], keepdims: bool) -> np.ndarray:
        return python(x, axes, keepdims=keepdims, initial=identity(x.dtype))

    combine = functions.maximum if largest else functions.minimum
    return _reduction(name, rules.REALS, in_numpy, combine, identity, _extreme_gradient)


SUM = _reduction("Sum", rules.NUMBERS, np.sum, reduce.add, lambda _: 0, _sum_gradient)
MEAN = _reduction("Mean", rules.FLOATS, np.mean, reduce.add, lambda _: 0, _mean_gradient)
PROD = _reduction("Prod", rules.NUMBERS, np.prod, operator.mul, lambda _: 1, _product_gradient)
MAX, MIN = _extreme("Max", np.max, largest=True), _extreme("Min", np.min, largest=False)
EVERY = _reduction("All", rules.BOOLS, np.all, operator.and_, lambda _: True)
SOME = _reduction("Any", rules.BOOLS, np.any, operator.or_, lambda _: False)


def summing(op: Op, x: Tensor, name: str | None, **attrs: Any) -> Tensor:
    """`apply`, with float16 taken through float32: a float16 sum of ones stops at 2,048."""
    if x.spec.dtype is not dtypes.float16:
        return apply(op, x, name=name, **attrs)
    return named(cast(apply(op, cast(x, dtypes.float32), **attrs), dtypes.float16), name)


def _reduce(
    op: Op, x: Convertible, axis: Convertible | None, keepdims: bool, name: str | None
) -> Tensor:
    axes = ALL if axis is None else static(axis)
    return summing(op, as_tensor(x), name, axes=axes, keepdims=bool(keepdims))


def reduce_sum(
    input_tensor: Convertible,
    axis: Convertible | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The sum of all the values, or along an axis or a list of axes.

    Those axes vanish from the shape, or with `keepdims` stay with a size of 1.

    >>> tf.reduce_sum([[1, 2], [3, 4]], axis=0).numpy().tolist()
    [4, 6]
    """
    return _reduce(SUM, input_tensor, axis, keepdims, name)


def reduce_mean(
    input_tensor: Convertible,
    axis: Convertible | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The mean of all the values, or along axes as in `reduce_sum`. That of integers is cut short.

    >>> tf.reduce_mean([[1.0, 2.0], [3.0, 4.0]], axis=1).numpy().tolist()
    [1.5, 3.5]
    """
    x = as_tensor(input_tensor)
    if not x.spec.dtype.is_integer or isinstance(x, Composite):  # a ragged mean is not cut short
        return _reduce(MEAN, x, axis, keepdims, name)
    total = reduce_sum(cast(x, dtypes.int64), axis, keepdims)  # wide, so that it cannot overflow
    count = as_tensor(reduced_count(x, total), dtypes.int64)
    return named(cast(truncatediv(total, select(count > 0, count, 1)), x.dtype), name)


def reduce_prod(
    input_tensor: Convertible,
    axis: Convertible | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of all the values, or along axes as in `reduce_sum`."""
    return _reduce(PROD, input_tensor, axis, keepdims, name)


def reduce_max(
    input_tensor: Convertible,
    axis: Convertible | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The largest of all the values, or along axes as in `reduce_sum`.

    >>> tf.reduce_max([[1, 5], [3, 4]], axis=1).numpy().tolist()
    [5, 4]
    """
    return _reduce(MAX, input_tensor, axis, keepdims, name)


def reduce_min(
    input_tensor: Convertible,
    axis: Convertible | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The smallest of all the values, or along axes as in `reduce_sum`.

    >>> int(tf.reduce_min([[2, 5], [3, 4]]))
    2
    """
    return _reduce(MIN, input_tensor, axis, keepdims, name)


def reduce_all(
    input_tensor: Convertible,
    axis: Convertible | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether every value is true, in all or along axes as in `reduce_sum`."""
    return _reduce(EVERY, input_tensor, axis, keepdims, name)


def reduce_any(
    input_tensor: Convertible,
    axis: Convertible | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether some value is true, in all or along axes as in `reduce_sum`."""
    return _reduce(SOME, input_tensor, axis, keepdims, name)


def size(input: Convertible, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """How many values the tensor holds."""
    input = as_tensor(input)
    rules.check_countable(input.spec.size, dtypes.as_dtype(out_type or dtypes.int32))
    return reduce_prod(shape(input, out_type), name=name or "Size")


def _position_op(name: str, largest: bool) -> Op:
    def infer(x: Spec, axis: int | None, dtype: dtypes.DType) -> Spec:
        rules.common_dtype([x], rules.REALS)
        if not dtype.is_integer:
            raise DTypeError(f"positions are integers, not {dtype.name}")
        is_known = x.shape is not None and axis is not None
        if is_known and x.shape[rules.one_axis(axis, len(x.shape))] == 0:
            raise ShapeError(f"axis {axis} is empty")
        rules.check_countable(x.shape[axis] if is_known else None, dtype)
        return Spec(dtype, _reduced(x, axis, False))

    def lower(out: Buffer, x: Buffer, axis: int, dtype: dtypes.DType) -> list[Call] | None:
        fits = x.shape[axis] < 2**31 - 64  # the kernel counts in 32 bits
        return reduce.find_best(out, x, axis % len(x.shape), largest) if fits else None

    python = np.argmax if largest else np.argmin
    return Op(name, infer, lambda x, axis, dtype: python(x, axis), lower)


ARG_MAX, ARG_MIN = _position_op("ArgMax", largest=True), _position_op("ArgMin", largest=False)


def _position(
    op: Op, x: Tensor, axis: Convertible | None, dtype: DTypeLike, name: str | None
) -> Tensor:
    x = cast(x, dtypes.uint8) if x.dtype.is_bool else x
    axis = 0 if axis is None else static(axis)
    return apply(op, x, axis=axis, dtype=dtypes.as_dtype(dtype), name=name)


def argmax(
    input: Convertible,
    axis: Convertible | None = None,
    output_type: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """Where the largest value is along an axis, axis 0 by default. The first wins a tie.

    >>> tf.argmax([[0.1, 0.7, 0.2], [0.6, 0.3, 0.1]], axis=1).numpy().tolist()
    [1, 0]
    """
    return _position(ARG_MAX, as_tensor(input), axis, output_type, name)


def argmin(
    input: Convertible,
    axis: Convertible | None = None,
    output_type: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """Where the smallest value is along an axis, axis 0 by default. The first wins a tie."""
    return _position(ARG_MIN, as_tensor(input), axis, output_type, name)
