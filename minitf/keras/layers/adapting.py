"""What layers take besides one dense tensor: ragged and sparse ones, and data to adapt to."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

import minitf as tf

PIECE = 1 << 18  # values


def batches_of(data: Any, steps: int | None = None, dtype: Any = None) -> Iterator[Any]:
    """The inputs in a dataset or another source of batches, or one array as a single batch."""
    if hasattr(data, "element_spec") or not (
        hasattr(data, "shape") or isinstance(data, list | tuple)
    ):
        is_numbered = hasattr(data, "on_epoch_end")  # which as an iterator may never end
        source = map(data.__getitem__, range(len(data))) if is_numbered else data
        batches = (x[0] if isinstance(x, tuple) else x for x in itertools.islice(source, steps))
    else:
        batches = (x for x in [data])
    return (x if is_ragged(x) else np.asarray(x, dtype) for x in batches)


def pieces_of(array: np.ndarray) -> Iterator[np.ndarray]:
    """A few rows at a time, so that no working copy is as large as the data."""
    if array.size <= PIECE:
        return iter([array])
    rows = max(PIECE * len(array) // array.size, 1)
    return (array[start : start + rows] for start in range(0, len(array), rows))


def is_ragged(x: Any) -> bool:
    return hasattr(type(x), "with_flat_values")


def is_sparse(x: Any) -> bool:
    return hasattr(type(x), "with_values") and hasattr(x, "dense_shape")


def on_values(function: Any, x: Any) -> Any:
    """A function of each value, for a dense, ragged or sparse tensor."""
    if is_ragged(x):
        return x.with_flat_values(function(x.flat_values))
    if is_sparse(x):
        return x.with_values(function(x.values))
    return function(tf.convert_to_tensor(x))
