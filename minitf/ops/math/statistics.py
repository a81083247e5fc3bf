"""Reductions made of other reductions: moments, norms, counts, and clipping by norm."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...base.nest import Composite
from ...core import rules
from ...core.convert import as_tensor, static_now
from ...core.primitives import shape_of
from ...core.tensor import Tensor
from ...kernels import functions
from ..arithmetic import (
    add_n,
    divide_no_nan,
    exp,
    log,
    maximum,
    minimum,
    real_dtype,
    square,
    squared_difference,
)
from ..arithmetic import clip_by_value as clipped
from ..creation import zeros
from ..elementwise import unary
from ..gathering import IndexedSlices
from ..linalg.decompositions import svd
from ..logic import cast, equal, is_finite, not_equal, select
from ..reductions import reduce_max, reduce_mean, reduce_sum
from ..shape import broadcast_to, expand_dims, named, reshape, stop_gradient
from ..size_arithmetic import permuted, rank_of
from .standardizing import mean_and_variance

# A norm has a corner at zero. Like `abs`, it gets a slope of 0 there, where `sqrt` would give NaN.
_root = unary(
    "NormRoot", functions.sqrt, np.sqrt, lambda g, y, x: divide_no_nan(0.5 * g, y), cost=6
)


def _widened(x: Tensor) -> Tensor:
    """Squares and their sums overflow float16 long before a mean or a root of them does."""
    return cast(x, dtypes.float32) if x.dtype is dtypes.float16 else x


def _squares(x: Tensor) -> Tensor:
    return square(abs(x) if x.dtype.is_complex else _widened(x))


def moments(
    x: Any, axes: Any, shift: Any = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance. `shift` is a hint for accuracy, which two passes do not need."""
    given = as_tensor(x)
    x = _widened(given)
    if x.dtype.is_integer:
        mean, centre = reduce_mean(x, axes, keepdims), reduce_mean(x, axes, keepdims=True)
        variance = reduce_mean(squared_difference(x, centre), axes, keepdims)
    else:
        mean, variance = mean_and_variance(x, axes, keepdims)
    return named(cast(mean, given.dtype), name), cast(variance, given.dtype)


def reduce_variance(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean along these axes, or all. It divides by n."""
    x = as_tensor(input_tensor)
    if isinstance(x, Composite):  # a ragged tensor's means need not broadcast against it
        means = [reduce_mean(each, axis, keepdims) for each in (square(x), x)]
        return maximum(means[0] - square(means[1]), 0, name)
    rules.common_dtype([x.spec], rules.FLOATS)
    variance = reduce_mean(_squares(x - reduce_mean(x, axis, True)), axis, keepdims)
    return named(cast(variance, real_dtype(x.spec)), name)


def reduce_std(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The standard deviation along these axes, or all: the root of `reduce_variance`."""
    x = as_tensor(input_tensor)
    spread = _root(reduce_variance(_widened(x), axis, keepdims))
    return named(cast(spread, x.dtype) if x.dtype is dtypes.float16 else spread, name)


def reduce_logsumexp(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """log(sum(exp(x))) along these axes, or all, computed so that it cannot overflow."""
    x = as_tensor(input_tensor)
    largest = stop_gradient(reduce_max(x, axis, keepdims=True))
    shift = select(is_finite(largest), largest, 0)  # so that exp cannot overflow
    total = log(reduce_sum(exp(x - shift), axis, keepdims))
    return named(total + reshape(shift, shape_of(total)), name)


def reduce_euclidean_norm(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The root of the sum of squares along these axes, or all."""
    x = as_tensor(input_tensor)
    return named(cast(_root(reduce_sum(_squares(x), axis, keepdims)), x.dtype), name)


def count_nonzero(
    input: Any,
    axis: Any = None,
    keepdims: Any = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """How many values are not zero, along these axes or all."""
    x = as_tensor(input)
    count = reduce_sum(cast(not_equal(x, zeros([], x.dtype)), dtypes.int64), axis, keepdims)
    return named(cast(count, dtype), name)


def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    """The share of the values that are zero."""
    x = as_tensor(value)
    return reduce_mean(cast(equal(x, zeros([], x.dtype)), dtypes.float32), name=name)


def norm(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, keepdims: Any = None, name: Any = None
) -> Tensor:
    """A vector norm, of the whole tensor or along one axis; with two axes, a matrix norm."""
    x, axis = as_tensor(tensor), static_now(axis, "an axis")
    if isinstance(axis, tuple) and len(axis) == 2:
        return named(_matrix_norm(x, ord, axis, keepdims), name)
    if isinstance(axis, tuple) and len(axis) != 1:
        raise ShapeError(f"norm takes one axis, two or none, not {axis}")
    if ord in ("euclidean", 2):
        return reduce_euclidean_norm(x, axis, keepdims, name)
    if isinstance(ord, str) or ord <= 0:
        raise ValueError(f"A vector norm's ord is 'euclidean' or a positive number, not {ord!r}")
    if ord in (1, math.inf):
        return (reduce_sum if ord == 1 else reduce_max)(abs(x), axis, keepdims, name)
    total = reduce_sum(abs(_widened(x)) ** ord, axis, keepdims)
    is_zero = equal(total, 0)  # the corner, as in _root
    return named(cast(select(is_zero, 0, select(is_zero, 1, total) ** (1 / ord)), x.dtype), name)


def _matrix_norm(x: Tensor, ord: Any, axes: tuple[int, ...], keepdims: Any) -> Tensor:
    if ord in ("euclidean", "fro"):
        return reduce_euclidean_norm(x, axes, keepdims)
    if ord == 2:
        first, second = rules.some_axes(axes, rank_of(x, "norm"))
        order = [axis for axis in range(x.ndim) if axis not in (first, second)] + [first, second]
        largest = reduce_max(svd(permuted(x, order), compute_uv=False), -1)
        return expand_dims(largest, [first, second]) if keepdims else largest
    if ord not in (1, math.inf):
        raise ValueError(f"A matrix norm's ord is 'fro', 'euclidean', 1, 2 or inf, not {ord!r}")
    return reduce_max(reduce_sum(abs(x), axes[ord != 1], keepdims=True), axes, keepdims)


def normalize(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The tensor divided by its norm, and that norm."""
    x = as_tensor(tensor)
    length = norm(x, ord, axis, keepdims=True)
    return named(x / length, name), length


def _values_of(x: Any) -> Tensor:
    return x.values if isinstance(x, IndexedSlices) else as_tensor(x)


def _with_values(x: Any, values: Tensor) -> Any:
    """A sparse gradient stays sparse when it is scaled."""
    is_sparse = isinstance(x, IndexedSlices)
    return IndexedSlices(values, x.indices, x.dense_shape) if is_sparse else values


def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Any:
    """Each value, moved to the nearer limit if it lies outside them."""
    return _with_values(t, clipped(_values_of(t), clip_value_min, clip_value_max, name))


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    """`t`, scaled down if need be so that its Euclidean norm is at most `clip_norm`."""
    x = _values_of(t)
    length = reduce_euclidean_norm(x, axes, keepdims=True)
    return _with_values(t, named(x * clip_norm / maximum(length, clip_norm), name))


def global_norm(t_list: Sequence[Any], name: str | None = None) -> Tensor:
    """The norm of all these tensors as one vector. None counts as nothing."""
    if not isinstance(t_list, Sequence):
        raise TypeError(f"global_norm takes a list of tensors, not {t_list!r:.60}")
    parts = [_values_of(x) for x in t_list if x is not None] or [zeros([])]
    length = _root(add_n([reduce_sum(_squares(x)) for x in parts]))
    return named(cast(length, parts[0].dtype), name or "global_norm")


def clip_by_global_norm(
    t_list: Sequence[Any], clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """The tensors, all scaled by one factor so that their joint norm is at most `clip_norm`; and
    that norm as it was before."""
    length = global_norm(t_list) if use_norm is None else as_tensor(use_norm)
    limit = as_tensor(clip_norm, length.dtype)
    # Adding length - length makes everything NaN if the norm is not finite, so that it shows.
    scale = limit * minimum(1 / length, 1 / limit) + (length - length)
    scaled = [
        None if x is None else _with_values(x, named(_values_of(x) * scale, name)) for x in t_list
    ]
    return scaled, length


def weighted_moments(
    x: Any, axes: Any, frequency_weights: Any, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance, with each value counted as often as its weight says."""
    x = as_tensor(x)
    weights = broadcast_to(cast(frequency_weights, x.dtype), shape_of(x))
    shares = divide_no_nan(weights, reduce_sum(weights, axes, keepdims=True))
    mean = reduce_sum(shares * x, axes, keepdims=True)
    variance = reduce_sum(shares * squared_difference(x, mean), axes, keepdims)
    return named(reshape(mean, shape_of(variance)), name), variance
