"""`tf.linalg`: products, norms and decompositions, of matrices or stacks of them."""
# ruff: noqa: F401

from . import missing as _missing
from .ops.contraction import einsum, matvec, tensordot
from .ops.matmul import matmul
from .ops.network import l2_normalize
from .ops.statistics import global_norm, norm, normalize

__getattr__ = _missing.refuser("linalg")
