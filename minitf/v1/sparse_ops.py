"""The 1.x spellings for sparse tensors, which are the same as in 2.x."""

import re
from typing import Any

import numpy as np

import minitf as tf

from ..core.convert import as_tensor
from ..core.tensor import Tensor
from ..ops.size_arithmetic import of_rank
from ..ops.sparse import arithmetic, matmul, rearranging
from ..ops.sparse.tensor import SparseTensor, SparseTensorValue, shaped, to_dense
from .placeholders import placeholder

__all__ = [
    "SparseTensorValue",
    "sparse_add",
    "sparse_concat",
    "sparse_placeholder",
    "sparse_reduce_sum",
    "sparse_reorder",
    "sparse_tensor_dense_matmul",
    "sparse_tensor_to_dense",
    "sparse_to_dense",
    "sparse_transpose",
    "string_split",
]

sparse_add, sparse_tensor_dense_matmul = arithmetic.add, matmul.sparse_dense_matmul
sparse_reorder, sparse_transpose = rearranging.reorder, rearranging.transpose
sparse_tensor_to_dense = to_dense


def sparse_concat(
    axis: int, sp_inputs: Any, name: str | None = None, expand_nonconcat_dim: bool = False
) -> SparseTensor:
    """Join sparse tensors along an axis."""
    return rearranging.concat(axis, sp_inputs, expand_nonconcat_dim)


def sparse_reduce_sum(
    sp_input: Any, axis: Any = None, keepdims: Any = None, keep_dims: Any = None
) -> Tensor:
    """The dense sum of a sparse tensor along these axes, or all."""
    return arithmetic.reduce_sum(sp_input, axis, keepdims or keep_dims)


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    """A sparse tensor that a run is fed, as a SparseTensorValue or a tuple of its three parts."""
    sizes = tf.TensorShape(shape)
    return shaped(
        placeholder(tf.int64, [None, sizes.rank], name and f"{name}/indices"),
        placeholder(dtype, [None], name and f"{name}/values"),
        placeholder(tf.int64, [sizes.rank], name and f"{name}/shape"),
        sizes.sizes,
    )


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A dense tensor with the values at the indices, which may come in any order."""
    values, shape = as_tensor(sparse_values), as_tensor(output_shape)
    indices = tf.reshape(sparse_indices, [-1, shape.spec.size or tf.size(shape)])
    values = tf.broadcast_to(values, tf.shape(indices)[:1])
    blank = tf.fill(shape, as_tensor(default_value, values.dtype))
    return tf.tensor_scatter_nd_update(blank, indices, values, name)


def string_split(source: Any, delimiter: str = " ", skip_empty: bool = True) -> SparseTensor:
    """A row of words for each string. Any byte of `delimiter` splits, and "" gives bytes."""
    marks = tf.compat.as_bytes(delimiter)

    def words_of(text: bytes) -> list[bytes]:
        words = re.split(b"[%s]" % re.escape(marks), text) if marks else re.findall(b"(?s).", text)
        return [word for word in words if text and (word or not skip_empty)]

    def split(texts: np.ndarray) -> list[np.ndarray]:
        rows = list(map(words_of, texts))
        indices = [(n, place) for n, row in enumerate(rows) for place in range(len(row))]
        return [
            np.array(indices, np.int64).reshape(-1, 2),
            np.array([word for row in rows for word in row], object),
            np.array([len(rows), max(map(len, rows), default=0)], np.int64),
        ]

    texts = of_rank(as_tensor(source, tf.string), 1, "string_split: the source")
    parts = tf.numpy_function(split, [texts], [tf.int64, tf.string, tf.int64])
    return SparseTensor(*map(tf.ensure_shape, parts, [[None, 2], [None], [2]]))
