"""`keras.utils.split_dataset`."""

import random
from numbers import Integral
from typing import Any

import numpy as np

import minitf as tf

from ..base import nest


def _count(size: Any, total: int, argument: str) -> int | None:
    if size is None:
        return None
    count = int(size) if isinstance(size, Integral) else round(size * total)
    if not 0 < count < total:
        raise ValueError(f"{argument}={size} of {total} samples leaves one side empty")
    return count


def split_dataset(
    dataset: Any,
    left_size: float | None = None,
    right_size: float | None = None,
    shuffle: bool = False,
    seed: int | None = None,
) -> tuple[Any, Any]:
    """Two datasets in memory: the first and the last samples of a dataset, or of some arrays.

    A size is a count or a share. One of the two may be left out, to mean the rest. A dataset that
    ends in `batch` is split by rows, and both parts are batched again.
    """
    batch_size = getattr(dataset, "_batch_size", None)
    if isinstance(dataset, tf.data.Dataset):
        if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
            raise ValueError("split_dataset cannot split a dataset that repeats for ever")
        elements = list(dataset.as_numpy_iterator())
        join = np.concatenate if batch_size else _stacked
        dataset = nest.map_structure(lambda *x: join(x), *elements) if elements else ()
    dataset = tuple(dataset) if isinstance(dataset, list) else dataset
    totals = {np.shape(array)[:1] for array in nest.flatten(dataset)}
    if len(totals) != 1 or () in totals:
        raise ValueError("split_dataset needs a dataset with samples, or arrays of one length")
    ((total,),) = totals
    left, right = _count(left_size, total, "left_size"), _count(right_size, total, "right_size")
    if left is None and right is None:
        raise ValueError("split_dataset needs `left_size` or `right_size`")
    left, right = left or total - (right or 0), right or total - (left or 0)
    if left + right > total:
        raise ValueError(f"{left} and {right} samples together are more than the {total} there are")
    order = list(range(total))
    if shuffle:
        random.Random(random.randint(0, 10**6) if seed is None else seed).shuffle(order)

    def part(rows: list[int]) -> Any:
        arrays = nest.map_structure(lambda array: np.asarray(array)[rows], dataset)
        samples = tf.data.Dataset.from_tensor_slices(arrays)
        return samples.batch(batch_size) if batch_size else samples

    return part(order[:left]), part(order[-right:])


def _stacked(values: Any) -> np.ndarray:
    """Texts stay objects, or each would be padded to the longest."""
    return np.array(values, object if isinstance(values[0], bytes) else None)
