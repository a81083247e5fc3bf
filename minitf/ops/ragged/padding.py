"""Between rows of many lengths and a dense or sparse tensor that has room for the longest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError
from ...base.shapes import TensorShape
from ...compiler.ir import Spec
from ...core.convert import as_tensor, is_tensor, static
from ...core.tensor import Tensor
from ...kernels import uneven
from ...kernels.uneven import lengths_in
from .. import creation
from ..arithmetic import maximum
from ..array.composites import default_for, numpy_op, take_or
from ..array.rearranging import pad
from ..joining import size_along
from ..logic import cast, not_equal
from ..reductions import reduce_any, reduce_max
from ..shape import named
from ..size_arithmetic import along, integer_list, rank_of, require
from .partition import RowPartition, checked_splits, rows_in, slice_rows

LONGEST = -1  # as a size


def _slots_spec(*splits: Spec, sizes: Any) -> Spec:
    sizes = list(sizes or [None] * (len(splits) + 1))
    sizes[0] = rows_in(splits[0]) if sizes[0] == LONGEST else sizes[0]
    return Spec(dtypes.int64, tuple(None if size == LONGEST else size for size in sizes))


@numpy_op("RaggedSlots", _slots_spec)
def _slots(*splits: np.ndarray, sizes: tuple[int, ...]) -> np.ndarray:
    """For each place of the dense tensor, the number of its value; past the last if it has none."""
    slots = np.arange(len(splits[0]) - 1 if sizes[0] == LONGEST else sizes[0])
    for each, size in zip(splits, sizes[1:]):
        checked_splits(each, each[-1] if each.size else 0)
        width = int(lengths_in(each).max(initial=0)) if size == LONGEST else size
        slots = uneven.slots(slots, each, width)
    return slots


def to_tensor(
    flat: Tensor, partitions: Sequence[RowPartition], default: Any, shape: Any, name: str | None
) -> Tensor:
    rank = len(partitions) + rank_of(flat, "to_tensor")
    if shape is None or (isinstance(shape, TensorShape) and shape.rank is None):
        shape = [None] * rank
    shape = shape if is_tensor(shape) else [LONGEST if size is None else size for size in shape]
    wanted = integer_list(shape, "to_tensor: shape", rank)
    for axis, each in enumerate(partitions, 1):
        if each.length is not None and _is_longest(wanted[axis]):
            wanted[axis] = each.length
    default = default_for(flat, default)
    for axis, size in enumerate(wanted[len(partitions) + 1 :], 1):
        if not _is_longest(size):
            margins = [[0, size if each == axis else 0] for each in range(flat.ndim)]
            flat = pad(flat, margins, constant_values=default)[along(axis, slice(size))]
    sizes = static(wanted[: len(partitions) + 1])
    slots = _slots(*[each.splits for each in partitions], sizes=sizes)
    return named(take_or(flat, default, slots), name)


def _is_longest(size: Any) -> bool:
    return type(size) is int and size == LONGEST


def lengths_without(rows: Tensor, padding: Any) -> Tensor:
    """How long each row of a dense tensor is, if the padding at its end does not count."""
    is_real = not_equal(rows, as_tensor(padding, rows.dtype))
    is_real = reduce_any(is_real, list(range(2, rank_of(rows, "from_tensor"))))
    counts = creation.range(size_along(rows, 1)) + 1
    return maximum(reduce_max(cast(is_real, counts.dtype) * counts, 1), 0)


def cut_short(rows: RowPartition, lengths: Tensor) -> tuple[RowPartition, Tensor]:
    """The rows with at most these lengths, and the positions of the values that they keep."""
    lengths = require(lengths, size_along(lengths, 0), rows._rows, "{} lengths are for {} rows")
    splits, kept = slice_rows(rows.splits, maximum(lengths, 0), has=(False, True), step=1)
    return RowPartition(splits), kept


def _coordinates_specs(*splits: Spec, least: Any) -> tuple[Spec, Spec]:
    return Spec(dtypes.int64, (None, len(least))), Spec(dtypes.int64, (len(least),))


@numpy_op("RaggedCoordinates", _coordinates_specs)
def coordinates(*splits: np.ndarray, least: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    indices, sizes = uneven.nested_coordinates(*splits)
    return indices, np.maximum(sizes, least)


@numpy_op("RaggedRowsOfSparse", lambda indices: Spec(dtypes.int64, indices.shape[:1]))
def rows_of_sparse(indices: np.ndarray) -> np.ndarray:
    rows, columns = indices.T
    if (columns != np.arange(len(rows)) - rows.searchsorted(rows)).any():
        raise InvalidArgumentError("the values of each row must be in order, at its start")
    return rows
