"""Choosing, sorting into parts and repeating: NumPy finds the indices, and `gather` the values."""

from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor, static_now
from ...core.tensor import Tensor
from ...kernels.uneven import coordinates
from ..gathering import check_array, check_indices, gather
from ..joining import size_along
from ..logic import cast, select
from ..masking import check_leading
from ..shape import broadcast_to, expand_dims, named, reshape
from ..size_arithmetic import axis_of, integers, merge_axes, of_rank, rank_of, sizes_of


def _coordinates_spec(condition: Spec) -> Spec:
    rules.common_dtype([condition], rules.NUMBERS + rules.BOOLS)
    return Spec(dtypes.int64, (None, None if condition.shape is None else len(condition.shape)))


WHERE = Op("Where", _coordinates_spec, lambda x: coordinates(np.flatnonzero(x), x.shape))


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """With three arguments, a choice between x and y. With one, the coordinates of the trues."""
    if x is None and y is None:
        return apply(WHERE, as_tensor(condition), name=name)
    if x is None or y is None:
        raise ValueError("where takes both x and y, or neither")
    return select(condition, x, y, name)


def _partitions_spec(x: Spec, partitions: Spec, count: int) -> tuple[Spec, ...]:
    check_indices(partitions)
    check_leading(x, partitions, 0, "the data's shape must begin with that of the partitions")
    return (Spec(dtypes.int64, (None,)),) * count


def _partition_positions(x: np.ndarray, partitions: np.ndarray, count: int) -> tuple[Any, ...]:
    check_array(partitions, count)
    return tuple(np.flatnonzero(partitions == number) for number in range(count))


PARTITION_POSITIONS = Op("PartitionPositions", _partitions_spec, _partition_positions)


def dynamic_partition(
    data: Any, partitions: Any, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    """Sort the rows of `data` into a list of tensors: row i goes to number `partitions[i]`."""
    x, partitions = as_tensor(data), as_tensor(partitions)
    picks = apply(PARTITION_POSITIONS, x, partitions, count=static_now(num_partitions, "a count"))
    rows = merge_axes(x, 0, rank_of(partitions, "dynamic_partition"))
    return [gather(rows, positions, name=name) for positions in picks]


class Unique(NamedTuple):
    """The distinct values, and for each entry its index among them."""

    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    """The distinct values, each entry's index among them, and how often each occurs."""

    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


def _unique_specs(x: Spec, dtype: dtypes.DType) -> tuple[Spec, ...]:
    each = rules.with_rank(x, 1, "the input")
    return Spec(x.dtype, (None,)), Spec(dtype, each), Spec(dtype, (None,))


def _unique(x: np.ndarray, dtype: dtypes.DType) -> tuple[np.ndarray, ...]:
    values, firsts, numbers, counts = np.unique(x, True, True, True, equal_nan=False)
    order = np.argsort(firsts)  # by first appearance, where NumPy's is by value
    return values[order], np.argsort(order)[numbers], counts[order]


UNIQUE = Op("Unique", _unique_specs, _unique)


def unique_with_counts(x: Any, out_idx: Any = dtypes.int32, name: Any = None) -> UniqueWithCounts:
    """As `unique`, with how often each value occurs."""
    return UniqueWithCounts(*apply(UNIQUE, as_tensor(x), dtype=dtypes.as_dtype(out_idx), name=name))


def unique(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> Unique:
    """A vector's distinct values, in order of appearance, and each entry's index among them."""
    return Unique(*unique_with_counts(x, out_idx, name)[:2])


def _repeated_spec(repeats: Spec, length: Any) -> Spec:
    check_indices(repeats)
    rules.same_size(
        repeats.shape[0], length if repeats.shape != (1,) else 1, "{} counts for {} rows"
    )
    return Spec(dtypes.int64, (None,))


def _repeated_positions(repeats: np.ndarray, length: int) -> np.ndarray:
    if (repeats < 0).any():
        raise ShapeError(f"a count cannot be negative, as in {repeats}")
    return np.repeat(np.arange(length), repeats)


REPEAT_POSITIONS = Op("RepeatPositions", _repeated_spec, _repeated_positions)


def repeat(input: Any, repeats: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """Each entry along `axis`, `repeats` times: one count, or one for each. With no axis, the input
    is flattened first."""
    x = as_tensor(input)
    if axis is None or x.ndim == 0:
        x, axis = reshape(x, [-1]), 0
    axis, counts = axis_of(x, axis, "repeat"), as_tensor(repeats)
    if counts.spec.size == 1:  # then the result's shape is known, and no Python step is needed
        sizes, times = sizes_of(x, "repeat"), integers(reshape(counts, []), "repeats")
        before, after = sizes[: axis + 1], sizes[axis + 1 :]
        copies = broadcast_to(expand_dims(x, axis + 1), [*before, times, *after])
        return reshape(copies, [*sizes[:axis], sizes[axis] * times, *after], name)
    counts = cast(of_rank(counts, 1, "repeats"), dtypes.int64)
    positions = apply(REPEAT_POSITIONS, counts, length=size_along(x, axis))
    return named(gather(x, positions, axis=axis), name)
