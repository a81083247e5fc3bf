"""`tf.linalg`: products, norms and decompositions, of matrices or stacks of them."""
# ruff: noqa: F401

from ..ops.linalg.contraction import einsum, matvec, tensordot
from ..ops.linalg.decompositions import (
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
from ..ops.linalg.matrices import (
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
from ..ops.math.statistics import global_norm, norm, normalize
from ..ops.matmul import matmul
from ..ops.nn.layer_parts import l2_normalize
from . import missing as _missing

__getattr__ = _missing.refuser("linalg")
