"""`tf.sparse`: tensors that store only the values that are not zero."""
# ruff: noqa: F401

from ..ops.sparse.arithmetic import (
    add,
    bincount,
    maximum,
    minimum,
    reduce_max,
    reduce_sum,
    segment_mean,
    segment_sqrt_n,
    segment_sum,
    softmax,
)
from ..ops.sparse.matmul import sparse_dense_matmul
from ..ops.sparse.rearranging import (
    concat,
    expand_dims,
    eye,
    fill_empty_rows,
    map_values,
    reorder,
    reset_shape,
    reshape,
    retain,
    slice,
    split,
    to_indicator,
    transpose,
)
from ..ops.sparse.sequences import edit_distance
from ..ops.sparse.tensor import SparseTensor, SparseTensorSpec, from_dense, to_dense
from . import missing as _missing

__getattr__ = _missing.refuser("sparse")
