"""NumPy's products of vectors, matrices and tensors."""

from functools import partial
from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ..config import one_of
from .arguments import at_least, sizes_of
from .arrays import diagonal, extract_sequences, moveaxis, ravel
from .promotion import float_type, promoted
from .statistics import sum
from .tables import binary, offered


def _matmul(a: Tensor, b: Tensor) -> Tensor:
    if a.dtype is tf.int8:
        a, b = tf.cast(a, tf.int32), tf.cast(b, tf.int32)
    return dot(a, b) if 1 in (a.ndim, b.ndim) else tf.matmul(a, b)


def _contracted(a: Tensor, b: Tensor, axis: int) -> Tensor:
    return a * b if 0 in (a.ndim, b.ndim) else tf.tensordot(a, b, [[-1], [max(axis, -b.ndim)]])


def _kron(a: Tensor, b: Tensor) -> Tensor:
    a, b = at_least(a, b.ndim), at_least(b, a.ndim)
    blocks = a[(slice(None), None) * a.ndim] * b[(None, slice(None)) * b.ndim]
    return tf.reshape(blocks, [m * n for m, n in zip(sizes_of(a), sizes_of(b))])


matmul = binary(_matmul, "The product of two matrices, or stacks of them. Either may be a vector.")
dot = binary(
    partial(_contracted, axis=-2),
    "The sum of products over the last axis of x1 and the last but one, or only one, of x2.",
)
inner = binary(partial(_contracted, axis=-1), "The sum of products over the last axis of each.")
vdot = binary(
    lambda a, b: dot(tf.math.conj(ravel(a)), ravel(b)),
    "The dot product of the flattened tensors, the first of them conjugated.",
)
outer = binary(lambda a, b: ravel(a)[:, None] * ravel(b), "Each value of x1 times each of x2.")
kron = binary(_kron, "The Kronecker product: a block `value * x2` for each value of x1.")


def tensordot(x1: Any, x2: Any, axes: Any = 2) -> Tensor:
    """The sum of products over pairs of axes, or over so many last ones of x1 and first of x2."""
    a, b = promoted(x1, x2)
    return tf.tensordot(a, b, axes)


def einsum(subscripts: str, *operands: Any) -> Tensor:
    """The sum of products that a formula such as "ij,jk->ik" describes."""
    return tf.einsum(subscripts, *promoted(*operands))


def cross(
    x1: Any, x2: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Tensor:
    """The cross products of vectors of 3 values."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = promoted(moveaxis(x1, axisa, -1), moveaxis(x2, axisb, -1))
    return moveaxis(tf.linalg.cross(a + tf.zeros_like(b), b + tf.zeros_like(a)), -1, axisc)


def trace(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The sum along a diagonal."""
    return sum(diagonal(x, offset, axis1, axis2), -1)


def correlate(x1: Any, x2: Any, mode: str = "valid") -> Tensor:
    """The dot products of the vector x2 with each window of x1: valid, same or full."""
    a, b = promoted(x1, x2, to=float_type)
    (length,), (span,) = sizes_of(a), sizes_of(b)
    if span > length:
        return correlate(b, a, mode)[::-1]
    margins = {"valid": (0, 0), "same": (span // 2, (span - 1) // 2), "full": (span - 1, span - 1)}
    padded = tf.pad(a, [margins[one_of(mode, tuple(margins), "mode")]])
    return dot(extract_sequences(padded, span, 1), b)


def cdist(x: Any, y: Any) -> Tensor:
    """The distance from each row of x (..., m, d) to each of y (..., n, d), as (..., m, n)."""
    x, y = promoted(x, y, to=float_type)
    return tf.norm(x[..., None, :] - y[..., None, :, :], axis=-1)


__all__ = offered(globals())
