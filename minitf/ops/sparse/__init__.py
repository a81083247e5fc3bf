"""Sparse tensors: the values that are not zero, each with its coordinates."""

from . import dispatch  # noqa: F401  (it fills in SparseTensor.rules)
