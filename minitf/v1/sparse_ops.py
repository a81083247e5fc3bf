"""Sparse tensors as far as courses use them: to split and compare texts, and to fill in a table.

A sparse tensor here is just its three dense parts, so a session feeds and fetches it as any tuple.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import minitf as tf

from ..base.errors import InvalidArgumentError
from ..core.convert import as_tensor
from ..core.tensor import Tensor
from ..ops.size_arithmetic import of_rank
from .placeholders import placeholder

__all__ = [
    "SparseTensor",
    "SparseTensorValue",
    "edit_distance",
    "sparse_placeholder",
    "sparse_tensor_to_dense",
    "sparse_to_dense",
    "string_split",
]


class SparseTensorValue(NamedTuple):
    indices: Any
    values: Any
    dense_shape: Any

    def eval(self, feed_dict: Any = None, session: Any = None) -> "SparseTensorValue":
        return self.values.graph.session_for(session).run(self, feed_dict)

    def _refuse(self, other: Any) -> Any:  # a tuple would repeat itself, or grow longer
        raise TypeError("minitf has no sparse arithmetic: use tf.sparse_tensor_to_dense first.")

    __add__ = __mul__ = __rmul__ = _refuse  # type: ignore[misc]


def SparseTensor(indices: Any, values: Any, dense_shape: Any) -> SparseTensorValue:
    return SparseTensorValue(
        tf.convert_to_tensor(indices, tf.int64),
        tf.convert_to_tensor(values),
        tf.convert_to_tensor(dense_shape, tf.int64),
    )


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensorValue:
    rank = None if shape is None else len(shape)
    return SparseTensorValue(
        placeholder(tf.int64, [None, rank], name and f"{name}/indices"),
        placeholder(dtype, [None], name and f"{name}/values"),
        placeholder(tf.int64, [rank], name and f"{name}/shape"),
    )


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """The indices may come in any order."""
    values, shape = as_tensor(sparse_values), as_tensor(output_shape)
    indices = tf.reshape(sparse_indices, [-1, shape.spec.size or tf.size(shape)])
    values = tf.broadcast_to(values, tf.shape(indices)[:1])
    blank = tf.fill(shape, as_tensor(default_value, values.dtype))
    return tf.tensor_scatter_nd_update(blank, indices, values, name)


def sparse_tensor_to_dense(
    sp_input: Any, default_value: Any = 0, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    indices, values, shape = SparseTensor(*sp_input)
    return sparse_to_dense(indices, shape, values, default_value, name=name)


def string_split(source: Any, delimiter: str = " ", skip_empty: bool = True) -> SparseTensorValue:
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
    return SparseTensorValue(*map(tf.ensure_shape, parts, [[None, 2], [None], [2]]))


def _levenshtein(first: Sequence[Any], second: Sequence[Any]) -> int:
    row = list(range(len(second) + 1))
    for count, a in enumerate(first, 1):
        above, row = row, [count]
        for place, b in enumerate(second):
            row.append(min(row[-1] + 1, above[place + 1] + 1, above[place] + (a != b)))
    return row[-1]


def _sequences(indices: np.ndarray, values: np.ndarray) -> dict[tuple[int, ...], list[Any]]:
    """The values along the last axis, for each place on the other axes."""
    sequences = defaultdict(list)
    for index, value in zip(indices.tolist(), values.tolist(), strict=True):
        sequences[tuple(index[:-1])].append(value)
    return sequences


def edit_distance(
    hypothesis: Any, truth: Any, normalize: bool = True, name: str = "edit_distance"
) -> Tensor:
    if not all(isinstance(x, SparseTensorValue) for x in (hypothesis, truth)):
        raise TypeError("edit_distance compares two sparse tensors: see tf.SparseTensor")

    def distances(*parts: np.ndarray) -> np.ndarray:
        guesses, truths = _sequences(*parts[:2]), _sequences(*parts[3:5])
        result = np.zeros(np.maximum(parts[2], parts[5])[:-1], np.float32)
        for place in {*guesses, *truths}:
            if len(place) != result.ndim or not all(
                0 <= i < n for i, n in zip(place, result.shape)
            ):
                raise InvalidArgumentError(f"A sequence at {place} is outside {result.shape}")
            edits, length = _levenshtein(guesses[place], truths[place]), len(truths[place])
            result[place] = edits if not normalize else edits / length if length else math.inf
        return result

    parts = [*SparseTensor(*hypothesis), *SparseTensor(*truth)]
    result = tf.numpy_function(distances, parts, tf.float32, name=name)
    if rank := parts[2].spec.size:
        result.set_shape([None] * (rank - 1))
    return result
