"""Sums, means, extremes and their positions, along any axes."""

import math
import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..base import dtypes
from ..base.errors import DTypeError, ShapeError, UnimplementedError
from ..compiler.ir import Op, Spec
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import as_tensor, shape_of, static
from ..core.tensor import Tensor
from ..kernels import functions, reduce
from ..kernels.elementwise import elementwise
from ..kernels.runtime.calls import Buffer, constant, temporary
from .arithmetic import truncatediv
from .logic import cast, equal, select
from .shape import BROADCAST_TO, EXPAND_DIMS, named, shape

ALL = "all"  # the axes attribute that None stands for; in a shape rule, None means late


def _axes(axes: Any, rank: int) -> list[int]:
    return list(range(rank)) if axes == ALL else rules.some_axes(axes, rank)


def _reduced(x: Spec, axes: Any, keepdims: bool) -> Any:
    if axes == ALL and not keepdims:
        return ()
    if x.shape is None or rules.is_dynamic(axes):
        return (None,) * len(x.shape) if keepdims and x.shape is not None else None
    gone = _axes(axes, len(x.shape))
    sizes = [1 if axis in gone else size for axis, size in enumerate(x.shape)]
    return tuple(size for axis, size in enumerate(sizes) if keepdims or axis not in gone)


def _with_axes_kept(y: Tensor, axes: Any, keepdims: bool) -> Tensor:
    """A reduced tensor in a shape that broadcasts against the original."""
    return y if keepdims or isinstance(axes, str) else apply(EXPAND_DIMS, y, axes=axes)


def _sum_gradient(g: Tensor, y: Tensor, x: Tensor, axes: Any, keepdims: bool) -> Tensor:
    return apply(BROADCAST_TO, _with_axes_kept(g, axes, keepdims), shape=shape_of(x))


def _ratio(whole: Any, reduced: Any, **attrs: Any) -> int:
    return math.prod(whole) // max(math.prod(reduced), 1)


REDUCED_COUNT = Op("ReducedCount", lambda dtype, **shapes: Spec(dtype, ()), _ratio)


def _count(x: Tensor, y: Tensor) -> Any:
    """How many values of `x` go into each of `y`."""
    if x.spec.known and y.spec.known:
        return _ratio(x.spec.shape, y.spec.shape)
    return apply(REDUCED_COUNT, whole=shape_of(x), reduced=shape_of(y), dtype=y.dtype)


def _mean_gradient(g: Tensor, y: Tensor, x: Tensor, axes: Any, keepdims: bool) -> Tensor:
    return _sum_gradient(g / _count(x, y), y, x, axes, keepdims)


def _extreme_gradient(g: Tensor, y: Tensor, x: Tensor, axes: Any, keepdims: bool) -> Tensor:
    """Values that tie share the gradient equally."""
    winners = cast(equal(x, _with_axes_kept(y, axes, keepdims)), g.dtype)
    ties = apply(reduce_sum.op, winners, axes=axes, keepdims=True)
    return winners / ties * _with_axes_kept(g, axes, keepdims)


def _product_of_others(x: np.ndarray, axes: Any) -> np.ndarray:
    """What comes before each value times what comes after. A division would fail on 0 and inf."""
    gone = _axes(axes, x.ndim)
    last = range(-len(gone), 0)
    moved = np.moveaxis(x, gone, last)
    rows = moved.reshape(-1, math.prod(x.shape[axis] for axis in gone)) if x.size else moved
    others = np.ones_like(rows)
    others[..., 1:] = np.cumprod(rows[..., :-1], -1)
    others[..., :-1] *= np.cumprod(rows[..., :0:-1], -1)[..., ::-1]
    return np.moveaxis(others.reshape(moved.shape), last, gone)


def _change_of_others(x: np.ndarray, direction: np.ndarray, axes: Any) -> np.ndarray:
    """A step along the imaginary axis gives a polynomial's derivative with no cancellation."""
    return (
        _product_of_others(x.astype(complex) + 1e-100j * direction.astype(float), axes).imag * 1e100
    )


def _no_third_derivative(*arguments: Any) -> Any:
    raise UnimplementedError("minitf has no third derivative of reduce_prod")


CHANGE_OF_OTHERS = Op(
    "ProdGradGrad", lambda x, direction, axes: x, _change_of_others, gradient=_no_third_derivative
)
PRODUCT_OF_OTHERS = Op(
    "ProdGrad",
    infer=lambda x, axes: x,
    python=_product_of_others,
    gradient=per_input(lambda h, y, x, axes: apply(CHANGE_OF_OTHERS, x, h, axes=axes)),
)


def _product_gradient(g: Tensor, y: Tensor, x: Tensor, axes: Any, keepdims: bool) -> Tensor:
    return apply(PRODUCT_OF_OTHERS, x, axes=axes) * _with_axes_kept(g, axes, keepdims)


class Reduction(Protocol):
    op: Op

    def __call__(
        self, input_tensor: Any, axis: Any = None, keepdims: Any = False, name: str | None = None
    ) -> Tensor: ...


def _reduction(
    name: str,
    kinds: str,
    python: Callable[..., Any],
    lower: Callable[..., Any],
    gradient: Any = None,
) -> Reduction:
    op = Op(
        name,
        infer=lambda x, **attrs: Spec(rules.common_dtype([x], kinds), _reduced(x, **attrs)),
        python=lambda x, axes, keepdims: python(x, tuple(_axes(axes, x.ndim)), keepdims=keepdims),
        lower=lambda out, x, axes, keepdims: lower(out, x, _axes(axes, len(x.shape))),
        gradient=gradient and per_input(gradient),
    )

    def function(
        input_tensor: Any, axis: Any = None, keepdims: Any = False, name: str | None = None
    ) -> Tensor:
        axes = ALL if axis is None else static(axis)
        return apply(op, as_tensor(input_tensor), axes=axes, keepdims=bool(keepdims), name=name)

    function.op = op  # type: ignore[attr-defined]
    return function  # type: ignore[return-value]


def _by(combine: Any, identity: Any) -> Callable[..., Any]:
    return lambda out, x, axes: reduce.reduce(combine, identity, out, x, axes)


def _extreme(name: str, python: Any, combine: Any, largest: bool) -> Reduction:
    return _reduction(
        name,
        rules.REALS,
        lambda x, axes, keepdims: python(
            x, axes, keepdims=keepdims, initial=reduce.extreme(x.dtype, not largest)
        ),
        lambda out, x, axes: reduce.reduce(
            combine, reduce.extreme(x.dtype, not largest), out, x, axes
        ),
        _extreme_gradient,
    )


def _lower_mean(out: Buffer, x: Buffer, axes: list[int]) -> Any:
    total, count = temporary(out.dtype, out.shape), constant(x.size // out.size, out.dtype)
    calls = reduce.reduce(reduce.add, 0, total, x, axes)
    return calls + elementwise(operator.truediv, [out], [total, count])


reduce_sum = _reduction("Sum", rules.NUMBERS, np.sum, _by(reduce.add, 0), _sum_gradient)
reduce_prod = _reduction("Prod", rules.NUMBERS, np.prod, _by(operator.mul, 1), _product_gradient)
reduce_max = _extreme("Max", np.max, functions.maximum, largest=True)
reduce_min = _extreme("Min", np.min, functions.minimum, largest=False)
reduce_all = _reduction("All", rules.BOOLS, np.all, _by(operator.and_, True))
reduce_any = _reduction("Any", rules.BOOLS, np.any, _by(operator.or_, False))
_mean = _reduction("Mean", rules.FLOATS, np.mean, _lower_mean, _mean_gradient)


def reduce_mean(
    input_tensor: Any, axis: Any = None, keepdims: Any = False, name: str | None = None
) -> Tensor:
    x = as_tensor(input_tensor)
    if not x.spec.dtype.is_integer:
        return _mean(x, axis, keepdims, name)
    total = reduce_sum(cast(x, dtypes.int64), axis, keepdims)  # wide, so that it cannot overflow
    count = as_tensor(_count(x, total), dtypes.int64)
    return named(cast(truncatediv(total, select(count > 0, count, 1)), x.dtype), name)


def size(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    input = as_tensor(input)
    rules.check_countable(input.spec.size, dtypes.as_dtype(out_type or dtypes.int32))
    return reduce_prod(shape(input, out_type), name=name or "Size")


def _position_op(name: str, largest: bool) -> Callable[..., Tensor]:
    def infer(x: Spec, axis: Any, dtype: dtypes.DType) -> Spec:
        rules.common_dtype([x], rules.REALS)
        if not dtype.is_integer:
            raise DTypeError(f"positions are integers, not {dtype.name}")
        is_known = x.shape is not None and axis is not None
        if is_known and x.shape[rules.one_axis(axis, len(x.shape))] == 0:
            raise ShapeError(f"axis {axis} is empty")
        rules.check_countable(x.shape[axis] if is_known else None, dtype)
        return Spec(dtype, _reduced(x, axis, False))

    def lower(out: Buffer, x: Buffer, axis: int, dtype: Any) -> Any:
        fits = x.shape[axis] < 2**31 - 64  # the kernel counts in 32 bits
        return reduce.find_best(out, x, axis % len(x.shape), largest) if fits else None

    python = np.argmax if largest else np.argmin
    op = Op(name, infer, lambda x, axis, dtype: python(x, axis), lower)

    def function(
        input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
    ) -> Tensor:
        x = as_tensor(input)
        x = cast(x, dtypes.uint8) if x.dtype.is_bool else x
        axis, dtype = 0 if axis is None else static(axis), dtypes.as_dtype(output_type)
        return apply(op, x, axis=axis, dtype=dtype, name=name)

    return function


argmax, argmin = _position_op("ArgMax", largest=True), _position_op("ArgMin", largest=False)
