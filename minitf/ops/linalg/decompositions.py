"""Inverses, solutions and factorisations. LAPACK, through NumPy, gives the values.

Each gradient comes from differentiating the equation that defines the result. In them, g is the
gradient of the result, and a trailing T is a transpose.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError, ShapeError, UnimplementedError
from ...compiler.ir import Node, Op, Spec
from ...core import rules
from ...core.apply import apply, per_input
from ...core.convert import alike, as_tensor
from ...core.primitives import unbroadcast
from ...core.tensor import Tensor
from ..arithmetic import divide_no_nan, log, maximum, sqrt, square
from ..creation import zeros_like
from ..joining import concat, size_along
from ..logic import cast
from ..matmul import matmul
from ..reductions import reduce_max, reduce_sum
from ..shape import named
from ..size_arithmetic import sizes_of
from .matrices import band_part, diag, diag_part, eye, trace
from .matrices import matrix_transpose as transposed


def _split(x: Spec) -> tuple[Any, Any, Any]:
    """The shape of the stack, and the rows and columns of each matrix."""
    rules.common_dtype([x], "f")
    if x.shape is not None and len(x.shape) < 2:
        raise ShapeError("it takes a matrix or a stack of them")
    return (None, None, None) if x.shape is None else (x.shape[:-2], *x.shape[-2:])


def _stacked(dtype: dtypes.DType, stack: Any, *sizes: Any) -> Spec:
    return Spec(dtype, None if stack is None else (*stack, *sizes))


def _square(x: Spec, rank: int = 2) -> Spec:
    """For square matrices, the spec of a result that has `rank` axes of their size."""
    stack, rows, columns = _split(x)
    size = rules.same_size(rows, columns, "the matrices must be square, not {} by {}")
    return _stacked(x.dtype, stack, *[size] * rank)


def _lapack(function: Callable[..., Any], complaint: str) -> Callable[..., Any]:
    def python(*arrays: np.ndarray, **attrs: Any) -> Any:
        try:
            results = function(*arrays, **attrs)
        except np.linalg.LinAlgError:
            raise InvalidArgumentError(complaint) from None
        return tuple(results) if isinstance(results, tuple) else results

    return python


def _or_zeros(node: Node, gradients: Sequence[Any]) -> list[Tensor]:
    return [zeros_like(y) if g is None else g for g, y in zip(gradients, node.outputs)]


def _symmetric(x: Tensor) -> Tensor:
    return (x + transposed(x)) * 0.5


INVERSE = Op(
    "MatrixInverse",
    _square,
    _lapack(np.linalg.inv, "Input is not invertible."),
    gradient=per_input(lambda g, y, x: -matmul(y, matmul(g, y, transpose_b=True), True)),
)


def inv(input: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each square matrix, or with `adjoint`, of its transpose."""
    return apply(INVERSE, transposed(input) if adjoint else as_tensor(input), name=name)


def _log_determinant_gradient(g: Tensor, x: Tensor) -> Tensor:
    return g[..., None, None] * inv(x, adjoint=True)


def _cofactors(x: np.ndarray) -> np.ndarray:
    """det(x) inv(x)T, by way of singular values, so that a singular matrix has them too."""
    if not np.isfinite(x).all():
        return x * np.nan
    left, values, right = np.linalg.svd(x)
    others = np.where(np.eye(x.shape[-1], dtype=bool), 1, values[..., None, :]).prod(-1)
    return np.linalg.det(left @ right)[..., None, None] * (left * others[..., None, :]) @ right


def _cofactors_gradient(g: Tensor, cofactors: Tensor, x: Tensor) -> Tensor:
    turned = matmul(g, inv(x, adjoint=True), transpose_a=True)
    return trace(turned)[..., None, None] * cofactors - cofactors @ turned


COFACTORS = Op("Cofactors", _square, _cofactors, gradient=per_input(_cofactors_gradient))
DETERMINANT = Op(
    "MatrixDeterminant",
    lambda x: _square(x, 0),
    np.linalg.det,
    gradient=per_input(lambda g, y, x: g[..., None, None] * apply(COFACTORS, x)),
)
LOG_DETERMINANT = Op(
    "LogMatrixDeterminant",
    lambda x: (_square(x, 0),) * 2,
    lambda x: tuple(np.linalg.slogdet(x)),
    gradient=lambda node, g, _: [_log_determinant_gradient(_or_zeros(node, g)[1], *node.inputs)],
)


class LogMatrixDeterminant(NamedTuple):
    """A determinant, as its sign and the logarithm of its magnitude."""

    sign: Tensor
    log_abs_determinant: Tensor


def det(input: Any, name: str | None = None) -> Tensor:
    """The determinant of each square matrix."""
    return apply(DETERMINANT, as_tensor(input), name=name)


def slogdet(input: Any, name: str | None = None) -> LogMatrixDeterminant:
    """The sign of each determinant and the logarithm of its magnitude, which cannot overflow."""
    return LogMatrixDeterminant(*apply(LOG_DETERMINANT, as_tensor(input), name=name))


def _solution_spec(matrix: Spec, rhs: Spec) -> Spec:
    (stack, size, _), (other_stack, rows, columns) = _split(_square(matrix)), _split(rhs)
    size = rules.same_size(size, rows, "the matrix has {} rows and the right-hand side {}")
    dtype = rules.common_dtype([matrix, rhs])
    return _stacked(dtype, rules.broadcast(stack, other_stack), size, columns)


def _solve_gradient(node: Node, gradients: Sequence[Tensor], wanted: Any) -> list[Tensor]:
    (matrix, rhs), by_rhs = node.inputs, solve(node.inputs[0], gradients[0], adjoint=True)
    by_matrix = -matmul(by_rhs, node.outputs[0], transpose_b=True)
    return [unbroadcast(by_matrix, matrix), unbroadcast(by_rhs, rhs)]


SOLVE = Op(
    "MatrixSolve",
    _solution_spec,
    _lapack(np.linalg.solve, "Input matrix is not invertible."),
    gradient=_solve_gradient,
)


def solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The x for which matrix @ x = rhs. The shapes are (..., n, n) and (..., n, k)."""
    matrix, rhs = alike(matrix, rhs)
    return apply(SOLVE, transposed(matrix) if adjoint else matrix, rhs, name=name)


def triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """As `solve`, reading only the lower or the upper triangle of the matrix."""
    matrix, rhs = alike(matrix, rhs)
    return solve(band_part(matrix, *((-1, 0) if lower else (0, -1))), rhs, adjoint, name)


def _cholesky(x: np.ndarray) -> np.ndarray:
    """A matrix that is not positive definite gives NaNs, and leaves the rest of its stack be."""
    try:
        return np.linalg.cholesky(x)
    except np.linalg.LinAlgError:
        return np.stack(list(map(_cholesky, x))) if x.ndim > 2 else np.tril(x * np.nan)


def _cholesky_gradient(g: Tensor, factor: Tensor, x: Tensor) -> Tensor:
    middle = matmul(factor, g, transpose_a=True)
    middle = band_part(middle, -1, 0) - 0.5 * band_part(middle, 0, 0)
    inverse = inv(factor)
    return _symmetric(matmul(inverse, middle, transpose_a=True) @ inverse)


CHOLESKY = Op("Cholesky", _square, _cholesky, gradient=per_input(_cholesky_gradient))


def cholesky(input: Any, name: str | None = None) -> Tensor:
    """The lower triangular L for which L @ LT is the given positive definite matrix."""
    return apply(CHOLESKY, as_tensor(input), name=name)


def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    """As `solve`, given the matrix's Cholesky factor."""
    return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True, name=name)


def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of each positive definite matrix."""
    return named(2 * reduce_sum(log(diag_part(cholesky(matrix))), -1), name)


def _gaps_inverted(values: Tensor) -> Tensor:
    """1 / (values[j] - values[i]) at (i, j), and 0 where the two are equal."""
    return divide_no_nan(1, values[..., None, :] - values[..., :, None])


def _eigh_gradient(node: Node, gradients: Sequence[Any], wanted: Any) -> list[Tensor]:
    (values, vectors), (by_values, by_vectors) = node.outputs, _or_zeros(node, gradients)
    middle = diag(by_values) + _gaps_inverted(values) * matmul(vectors, by_vectors, True)
    whole = _symmetric(vectors @ matmul(middle, vectors, transpose_b=True))
    # Only the lower triangle is read, so each entry there stands for its mirror image too.
    return [2 * band_part(whole, -1, 0) - band_part(whole, 0, 0)]


NO_CONVERGENCE = "The decomposition did not converge. Does the input hold NaN or infinity?"
EIGH = Op(
    "SelfAdjointEigV2",
    lambda x: (_square(x, 1), _square(x)),
    _lapack(np.linalg.eigh, NO_CONVERGENCE),
    gradient=_eigh_gradient,
)


def eigh(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The eigenvalues of a symmetric matrix, rising, and its eigenvectors as columns."""
    return apply(EIGH, as_tensor(tensor), name=name)


def eigvalsh(tensor: Any, name: str | None = None) -> Tensor:
    """The eigenvalues of each symmetric matrix, rising."""
    return eigh(tensor, name)[0]


def _factor_specs(x: Spec, full: bool) -> tuple[Spec, Spec, Spec]:
    """The specs of a left factor, of the singular values, and of a right factor, transposed."""
    stack, rows, columns = _split(x)
    inner = None if None in (rows, columns) else min(rows, columns)
    left, right = (_stacked(x.dtype, stack, n, n if full else inner) for n in (rows, columns))
    return left, _stacked(x.dtype, stack, inner), right


def _check_reduced(node: Node) -> None:
    _, rows, columns = _split(node.inputs[0].spec)
    if node.attrs["full"] and (rows is None or rows != columns):
        raise UnimplementedError(f"{node.op} has no gradient with full_matrices=True")


def _svd(x: np.ndarray, full: bool) -> tuple[np.ndarray, ...]:
    left, values, right = np.linalg.svd(x, full)
    return left, values, right.swapaxes(-1, -2)


def _svd_gradient(node: Node, gradients: Sequence[Any], wanted: Any) -> list[Tensor]:
    _check_reduced(node)
    (u, s, v), (by_u, by_s, by_v) = node.outputs, _or_zeros(node, gradients)
    gaps, across, down = _gaps_inverted(square(s)), s[..., None, :], s[..., :, None]
    turn_u, turn_v = matmul(u, by_u, True), matmul(v, by_v, True)
    middle = diag(by_s) + gaps * (
        (turn_u - transposed(turn_u)) * across + down * (turn_v - transposed(turn_v))
    )
    # The last terms are for the parts of the gradients that lie outside the spans of u and v.
    outside_u = divide_no_nan(by_u - u @ turn_u, across)
    outside_v = divide_no_nan(by_v - v @ turn_v, across)
    return [(u @ middle + outside_u) @ transposed(v) + u @ transposed(outside_v)]


SVD = Op("Svd", _factor_specs, _lapack(_svd, NO_CONVERGENCE), gradient=_svd_gradient)


def svd(tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: Any = None) -> Any:
    """The singular values s, falling, and the vectors u and v: the tensor is u diag(s) vT."""
    u, s, v = apply(SVD, as_tensor(tensor), full=bool(full_matrices and compute_uv), name=name)
    return (s, u, v) if compute_uv else s


def _qr_specs(x: Spec, full: bool) -> tuple[Spec, Spec]:
    q, (stack, _, columns) = _factor_specs(x, full)[0], _split(x)
    return q, _stacked(x.dtype, stack, q.shape and q.shape[-1], columns)


def _qr_gradient(node: Node, gradients: Sequence[Any], wanted: Any) -> list[Tensor]:
    _check_reduced(node)
    (q, r), (by_q, by_r) = node.outputs, _or_zeros(node, gradients)
    # The columns past the square part of r are just qT times those of the input.
    size = size_along(r, -2)
    by_rest = by_r[..., size:]
    by_q += matmul(node.inputs[0][..., size:], by_rest, transpose_b=True)
    r, by_r = r[..., :size], by_r[..., :size]
    middle = matmul(r, by_r, transpose_b=True) - matmul(by_q, q, transpose_a=True)
    lower = band_part(middle, -1, 0)
    mirrored = lower + transposed(lower) - band_part(middle, 0, 0)
    return [concat([transposed(solve(r, transposed(by_q + q @ mirrored))), q @ by_rest], -1)]


QR = Op(
    "Qr",
    _qr_specs,
    lambda x, full: tuple(np.linalg.qr(x, "complete" if full else "reduced")),
    gradient=_qr_gradient,
)


class Qr(NamedTuple):
    """A matrix q of orthonormal columns and an upper triangular r."""

    q: Tensor
    r: Tensor


def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> Qr:
    """The orthonormal q and the upper triangular r whose product is the matrix."""
    return Qr(*apply(QR, as_tensor(input), full=bool(full_matrices), name=name))


def _rounding_level(x: Tensor) -> Tensor:
    """The fraction of the largest singular value that rounding alone can make."""
    longest = maximum(size_along(x, -2), size_along(x, -1))
    return cast(longest, x.dtype) * float(np.finfo(x.dtype.numpy).eps)


def matrix_rank(a: Any, tol: Any = None, name: str | None = None) -> Tensor:
    """How many singular values exceed `tol`, which by default is what rounding could make."""
    a = as_tensor(a)
    s = svd(a, compute_uv=False)
    tol = _rounding_level(a) * reduce_max(s, -1, keepdims=True) if tol is None else tol
    return reduce_sum(cast(s > tol, dtypes.int32), -1, name=name)


def _pseudoinverse_spec(x: Spec, rcond: Spec) -> Spec:
    stack, rows, columns = _split(x)
    return _stacked(x.dtype, stack, columns, rows)


def _pseudoinverse_gradient(g: Tensor, p: Tensor, x: Tensor, rcond: Tensor) -> Tensor:
    """Golub and Pereyra's. The gradient of an SVD would fail where singular values tie."""
    pT, gT = transposed(p), transposed(g)
    left, right = gT @ p @ pT, pT @ p @ gT
    return left - x @ (p @ left) + right - right @ p @ x - pT @ g @ pT


PSEUDOINVERSE = Op(
    "Pinv",
    _pseudoinverse_spec,
    _lapack(np.linalg.pinv, NO_CONVERGENCE),
    gradient=per_input(_pseudoinverse_gradient),
)


def pinv(a: Any, rcond: Any = None, name: str | None = None) -> Tensor:
    """The pseudoinverse. Singular values below `rcond` times the largest count as zero."""
    a = as_tensor(a)
    rcond = 10 * _rounding_level(a) if rcond is None else as_tensor(rcond, a.dtype)
    return apply(PSEUDOINVERSE, a, rcond, name=name)


def lstsq(
    matrix: Any, rhs: Any, l2_regularizer: Any = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """The x with the least |matrix x - rhs|² + l2 |x|², and among equals the shortest."""
    a, b = alike(matrix, rhs)
    if not fast:
        if l2_regularizer != 0:
            raise ValueError("lstsq takes an l2_regularizer only with fast=True")
        return named(pinv(a, _rounding_level(a)) @ b, name)
    rows, columns = size_along(a, -2), size_along(a, -1)
    if type(rows) is not int or type(columns) is not int:  # then this serves both cases below
        # The penalty is the error in further equations, √l2 x = 0.
        further = eye(columns, batch_shape=sizes_of(a, "lstsq")[:-2], dtype=a.dtype)
        tall = concat([a, further * sqrt(as_tensor(l2_regularizer, a.dtype))], -2)
        return named(pinv(tall, np.finfo(a.dtype.numpy).eps)[..., :rows] @ b, name)
    ridge = eye(min(rows, columns), dtype=a.dtype) * l2_regularizer
    if rows >= columns:
        return solve(matmul(a, a, True) + ridge, matmul(a, b, True), name=name)
    return matmul(a, solve(matmul(a, a, transpose_b=True) + ridge, b), True, name=name)


def _eig_specs(x: Spec) -> tuple[Spec, Spec]:
    dtype = dtypes.as_dtype(np.result_type(_square(x).dtype.numpy, np.complex64))
    return Spec(dtype, _square(x, 1).shape), Spec(dtype, _square(x).shape)


def _eig(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eig(x)
    order = np.argsort(abs(values), kind="stable")
    return np.take_along_axis(values, order, -1), np.take_along_axis(
        vectors, order[..., None, :], -1
    )


def _no_eig_gradient(node: Node, gradients: Sequence[Any], wanted: Any) -> list[Tensor]:
    raise UnimplementedError("eig has no gradient in minitf; eigh, for symmetric matrices, has")


EIG = Op("Eig", _eig_specs, _lapack(_eig, NO_CONVERGENCE), gradient=_no_eig_gradient)


def eig(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Complex eigenvalues, by rising size, and eigenvectors. They have no gradient."""
    return apply(EIG, as_tensor(tensor), name=name)


def eigvals(tensor: Any, name: str | None = None) -> Tensor:
    """The complex eigenvalues of each square matrix, by rising size."""
    return eig(tensor, name)[0]
