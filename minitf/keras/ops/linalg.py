"""`keras.ops.linalg`: norms and decompositions, of a matrix or a stack of them."""

import math
from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ..config import one_of
from .arrays import expand_dims, moveaxis
from .promotion import as_floats, float_type, promoted
from .tables import described, offered, unary

det = unary(tf.linalg.det, "The determinant.")
logdet = unary(tf.linalg.logdet, "The log of the determinant of a positive definite matrix.")
slogdet = unary(tf.linalg.slogdet, "The sign of the determinant, and the log of its magnitude.")
inv = unary(tf.linalg.inv, "The inverse.")
eig = unary(tf.linalg.eig, "The eigenvalues, and the eigenvectors as columns.")
eigh = unary(tf.linalg.eigh, "As `eig`, for a symmetric matrix, in rising order.")


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The norm of the vectors along one axis, or of the matrices that two axes form."""
    x = as_floats(x)
    axes = list(range(x.ndim)) if axis is None else tf.nest.flatten(axis)
    if ord in (None, "fro") or (ord == 2 and len(axes) == 1):
        return tf.math.reduce_euclidean_norm(x, axes, keepdims)
    if len(axes) == 1 and not isinstance(ord, str):
        if ord == 0:
            return tf.math.count_nonzero(x, axes, keepdims, x.dtype)
        if abs(ord) == math.inf:
            return (tf.reduce_max if ord > 0 else tf.reduce_min)(tf.abs(x), axes, keepdims)
        return tf.reduce_sum(tf.abs(x) ** ord, axes, keepdims) ** (1 / ord)
    if len(axes) != 2 or ord not in ("nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(f"There is no norm of order {ord!r} over {len(axes)} axes")
    x = moveaxis(x, axes, (-2, -1))
    if ord in ("nuc", 2, -2):
        parts = svd(x, compute_uv=False)
    else:
        parts = tf.reduce_sum(tf.abs(x), -2 if abs(ord) == 1 else -1)
    found = norm(parts, 1 if ord == "nuc" else math.copysign(math.inf, ord), -1)
    return expand_dims(found, axes) if keepdims else found


def cholesky(x: Any, upper: bool = False) -> Tensor:
    """The triangular L for which x = L @ transpose(L), or with `upper` its transpose."""
    lower = tf.linalg.cholesky(as_floats(x))
    return tf.linalg.adjoint(lower) if upper else lower


def qr(x: Any, mode: str = "reduced") -> Any:
    """The orthogonal Q and upper triangular R for which x = Q @ R."""
    return tf.linalg.qr(as_floats(x), one_of(mode, ("reduced", "complete"), "mode") == "complete")


def svd(x: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """U, the singular values S, and Vh, for which x = U @ diag(S) @ Vh; or S alone."""
    if not compute_uv:
        return tf.linalg.svd(as_floats(x), compute_uv=False)
    s, u, v = tf.linalg.svd(as_floats(x), full_matrices)
    return u, s, tf.linalg.adjoint(v)


def _solved(solver: Any, a: Any, b: Any) -> Tensor:
    a, b = promoted(a, b, to=float_type)
    return solver(a, b[..., None])[..., 0] if b.ndim == a.ndim - 1 else solver(a, b)


solve = described(lambda a, b: _solved(tf.linalg.solve, a, b), "The x for which a @ x = b.")


def solve_triangular(a: Any, b: Any, lower: bool = False) -> Tensor:
    """As `solve`, for a triangular matrix."""
    return _solved(lambda a, b: tf.linalg.triangular_solve(a, b, lower), a, b)


def lstsq(a: Any, b: Any, rcond: float | None = None) -> Tensor:
    """The shortest x that brings a @ x nearest to b."""
    return _solved(lambda a, b: pinv(a, rcond) @ b, a, b)


def pinv(x: Any, rcond: float | None = None) -> Tensor:
    """The pseudo-inverse. Singular values below `rcond` times the largest count as zero."""
    return tf.linalg.pinv(as_floats(x), rcond)


def matrix_rank(x: Any, tol: float | None = None) -> Tensor:
    """The number of singular values above `tol`."""
    return tf.linalg.matrix_rank(as_floats(x), tol)


def matrix_power(x: Any, n: int) -> Tensor:
    """x multiplied by itself n times; for a negative n, its inverse."""
    x = inv(x) if n < 0 else as_floats(x)
    if abs(n) < 2:
        return x if n else tf.linalg.diag(tf.ones_like(x[..., 0]))
    half = matrix_power(x @ x, abs(n) // 2)
    return half @ x if n % 2 else half


__all__ = offered(globals())
