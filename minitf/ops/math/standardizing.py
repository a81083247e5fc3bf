"""The two ops that batch and layer normalisation are made of, each in one pass over memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...compiler.ir import Node, Op
from ...core.apply import apply
from ...core.convert import as_tensor, static
from ...core.primitives import filled_like, unbroadcast
from ...core.tensor import Tensor
from ...kernels.elementwise import elementwise
from ...kernels.reduce import by_samples, mean_along
from ...kernels.runtime.calls import Buffer, Call, temporary
from ...kernels.runtime.lanes import Number, Vector
from ..elementwise import elementwise_op
from ..reductions import ALL, MEAN, Axes, listed_axes, reduced_count, with_axes_kept


def _affine(x: Number, centre: Number, factor: Number, offset: Number) -> Number:
    return (x - centre) * factor + offset


AFFINE = elementwise_op(
    "Affine",
    _affine,
    _affine,
    [
        lambda g, y, x, centre, factor, offset: g * factor,
        lambda g, y, x, centre, factor, offset: -unbroadcast(g, centre * factor) * factor,
        lambda g, y, x, centre, factor, offset: affine(x, centre, g, 0),
        lambda g, y, x, centre, factor, offset: g,
    ],
    cost=3,
)


def affine(x: Tensor, *centre_factor_offset: Tensor | float) -> Tensor:
    """(x - centre) * factor + offset."""
    return apply(AFFINE, x, *[as_tensor(each, x.dtype) for each in centre_factor_offset])


def _squared_distance(x: Vector, centre: Vector) -> Vector:
    return (x - centre) * (x - centre)


def _with_distance(variance: Vector, mean: Vector, overall: Vector) -> Vector:
    return variance + _squared_distance(mean, overall)


def _two_passes(mean: Buffer, variance: Buffer, x: Buffer, axes: list[int]) -> list[Call]:
    squares = temporary(x.dtype, x.shape)
    calls = mean_along(mean, x, axes) + elementwise(_squared_distance, [squares], [x, mean], 2)
    return calls + mean_along(variance, squares, axes)


def _lower(mean: Buffer, variance: Buffer, x: Buffer, axes: Axes, keepdims: bool) -> list[Call]:
    gone = sorted(listed_axes(axes, len(x.shape)))
    parts = by_samples(x, len(gone)) if gone == list(range(len(gone))) else None
    if parts is None:
        kept = [1 if axis in gone else size for axis, size in enumerate(x.shape)]
        return _two_passes(mean.view(kept), variance, x, gone)
    # Both passes go over a sample while it is in the cache. The whole variance is then the mean of
    # the parts' variances plus the variance of their means.
    means, variances = (temporary(x.dtype, (parts.shape[0], 1, parts.shape[2])) for _ in range(2))
    calls = _two_passes(means, variances, parts, [1])
    rows, mean = (means.size // mean.size, mean.size), mean.view([mean.size])
    terms, given = temporary(x.dtype, rows), [variances.view(rows), means.view(rows), mean]
    calls += mean_along(mean, means.view(rows), [0]) + elementwise(
        _with_distance, [terms], given, 3
    )
    return calls + mean_along(variance, terms, [0])


def _in_numpy(x: np.ndarray, axes: Axes, keepdims: bool) -> tuple[np.ndarray, np.ndarray]:
    gone = tuple(listed_axes(axes, x.ndim))
    squares = np.square(x - x.mean(gone, keepdims=True))
    return x.mean(gone, keepdims=keepdims), squares.mean(gone, keepdims=keepdims)


def _gradient(
    node: Node, gradients: Sequence[Tensor | None], wanted: Sequence[bool]
) -> list[Tensor]:
    (x,), mean = node.inputs, node.outputs[0]
    count = reduced_count(x, mean)
    shares = [filled_like(mean, 0) if g is None else g / count for g in gradients]
    mean, of_mean, of_variance = (with_axes_kept(y, **node.attrs) for y in (mean, *shares))
    return [affine(x, mean, 2 * of_variance, of_mean)]


MOMENTS = Op(
    "Moments", lambda x, **attrs: (MEAN.infer(x, **attrs),) * 2, _in_numpy, _lower, _gradient
)


def mean_and_variance(x: Tensor, axes: Any, keepdims: bool) -> tuple[Tensor, Tensor]:
    """Of floats."""
    return apply(MOMENTS, x, axes=ALL if axes is None else static(axes), keepdims=bool(keepdims))
