"""NumPy's products of vectors, matrices and tensors."""

from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from .arguments import at_least, sizes_of
from .arrays import diagonal, extract_sequences, moveaxis, ravel
from .promotion import float_type, offered, promoted
from .statistics import sum


def matmul(x1: Any, x2: Any) -> Tensor:
    """The product of two matrices, or of stacks of them. Either may be a vector."""
    a, b = promoted(x1, x2)
    if a.dtype is tf.int8:
        a, b = tf.cast(a, tf.int32), tf.cast(b, tf.int32)
    return dot(a, b) if 1 in (a.ndim, b.ndim) else tf.matmul(a, b)


def tensordot(x1: Any, x2: Any, axes: Any = 2) -> Tensor:
    """The sum of products over pairs of axes, or over so many last ones of x1 and first of x2."""
    a, b = promoted(x1, x2)
    return tf.tensordot(a, b, axes)


def dot(x1: Any, x2: Any) -> Tensor:
    """The sum of products over the last axis of x1 and the last but one, or only one, of x2."""
    a, b = promoted(x1, x2)
    return a * b if 0 in (a.ndim, b.ndim) else tf.tensordot(a, b, [[-1], [max(b.ndim - 2, 0)]])


def inner(x1: Any, x2: Any) -> Tensor:
    """The sum of products over the last axis of each."""
    a, b = promoted(x1, x2)
    return a * b if 0 in (a.ndim, b.ndim) else tf.tensordot(a, b, [[-1], [-1]])


def vdot(x1: Any, x2: Any) -> Tensor:
    """The dot product of the flattened tensors, the first of them conjugated."""
    return dot(tf.math.conj(ravel(x1)), ravel(x2))


def outer(x1: Any, x2: Any) -> Tensor:
    """The matrix of the products of each value of x1 with each of x2."""
    return tensordot(ravel(x1), ravel(x2), 0)


def kron(x1: Any, x2: Any) -> Tensor:
    """The Kronecker product: a block `value * x2` for each value of x1."""
    a, b = promoted(x1, x2)
    a, b = at_least(a, b.ndim), at_least(b, a.ndim)
    blocks = a[(slice(None), None) * a.ndim] * b[(None, slice(None)) * b.ndim]
    return tf.reshape(blocks, [m * n for m, n in zip(sizes_of(a), sizes_of(b))])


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
    if mode not in margins:
        raise ValueError(f"mode must be one of {list(margins)}, not {mode!r}")
    return dot(extract_sequences(tf.pad(a, [margins[mode]]), span, 1), b)


def cdist(x: Any, y: Any) -> Tensor:
    """The distance from each row of x (..., m, d) to each of y (..., n, d), as (..., m, n)."""
    x, y = promoted(x, y, to=float_type)
    return tf.norm(x[..., None, :] - y[..., None, :, :], axis=-1)


__all__ = offered(globals())
