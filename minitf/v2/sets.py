"""`tf.sets`: each row of a dense or sparse tensor, along its last axis, is a set."""
# ruff: noqa: F401

from ..ops.sparse.sequences import difference, intersection, size, union
from . import missing as _missing

__getattr__ = _missing.refuser("sets")
