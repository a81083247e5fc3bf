"""`tf.linalg`: products, norms and decompositions, of matrices or stacks of them."""
# ruff: noqa: F401

from . import missing as _missing
from .ops.contraction import einsum, matvec, tensordot
from .ops.decompositions import (
    cholesky,
    cholesky_solve,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    logdet,
    lstsq,
    matrix_rank,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    triangular_solve,
)
from .ops.matmul import matmul
from .ops.matrices import (
    adjoint,
    band_part,
    cross,
    diag,
    diag_part,
    eye,
    matrix_transpose,
    set_diag,
    tensor_diag,
    tensor_diag_part,
    trace,
)
from .ops.network import l2_normalize
from .ops.statistics import global_norm, norm, normalize

__getattr__ = _missing.refuser("linalg")
