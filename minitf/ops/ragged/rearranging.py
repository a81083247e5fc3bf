"""Indexing, gathering and joining, where an operand is ragged. Most recur on the rows' values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError, ShapeError, UnimplementedError
from ...compiler.ir import Spec
from ...core import rules
from ...core.convert import alike, as_tensor, is_tensor, static, static_now
from ...core.tensor import Tensor
from ...kernels.uneven import lengths_in, ranges, splits_for
from .. import creation, gathering, joining, shape
from ..array.composites import POSITIONS, length_of, numpy_op, take
from ..debugging.assertions import assert_equal
from ..logic import cast
from ..size_arithmetic import along, axis_of, integer_list, rank_of, require
from .partition import RowPartition, pick_rows, same_splits, slice_rows, splits_spec
from .tensor import RaggedTensor, nested, partitioned


def _is_whole(part: Any) -> bool:
    return isinstance(part, slice) and part.start is part.stop is part.step is None


def getitem(x: RaggedTensor, key: Any) -> Any:
    parts = list(key) if isinstance(key, tuple | list) else [key]
    spare = rank_of(x, "An index") - sum(p is not None and p is not ... for p in parts)
    if spare < 0:
        raise IndexError(f"There are too many indices for a ragged tensor of {x.spec}")
    parts = [each for p in parts for each in ([slice(None)] * spare if p is ... else [p])]
    if all(map(_is_whole, parts)):
        return x
    first, *rest = parts
    if first is None:
        return shape.expand_dims(x[tuple(rest)], 0)
    if not isinstance(first, slice):
        row = _row(x, first)
        return row[tuple(rest)] if rest else row
    if not _is_whole(first):
        x = _rows(x, creation.range(x.nrows())[first])
    return _within_rows(x, rest)


def _row(x: RaggedTensor, number: Any) -> Any:
    if x.row_splits.array is None or getattr(number, "graph", None):
        start, stop = x.row_starts()[number], x.row_limits()[number]
    else:
        start, stop = int(x.row_splits.array[:-1][number]), int(x.row_splits.array[1:][number])
    return x.values[start:stop]


def _rows(x: RaggedTensor, numbers: Tensor) -> RaggedTensor:
    splits, positions = pick_rows(x.row_splits, numbers)
    partition = RowPartition(splits, x._partitions[0].length)
    return nested(take(x.values, positions), [partition])


def _within_rows(x: RaggedTensor, parts: Sequence[Any]) -> Any:
    if all(map(_is_whole, parts)):
        return x
    (first, *rest), length = parts, x._partitions[0].length
    if first is None:
        return shape.expand_dims(_within_rows(x, rest), 1)
    if not isinstance(first, slice):
        if length is None:
            raise ValueError("Cannot index into an inner ragged dimension: a row may be shorter")
        place = creation.range(x.uniform_row_length)[first]
        return take(x.values, x.row_starts() + place)[(slice(None), *rest)]
    if not _is_whole(first):
        ends, step = [first.start, first.stop], 1 if first.step is None else first.step
        has = tuple(end is not None for end in ends)
        given = [end for end in ends if end is not None]
        splits, kept = slice_rows(x.row_splits, *given, has=has, step=static(step))
        is_fixed = not any(map(is_tensor, [*given, step]))
        partition = RowPartition(splits, len(range(length)[first]) if length and is_fixed else None)
        x = nested(take(x.values, kept), [partition])
    return nested(x.values[(slice(None), *rest)], x._partitions[:1]) if rest else x


@numpy_op("RaggedPickValues", lambda splits, rows, indices: indices)
def _positions(splits: np.ndarray, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Where each index, which counts within its row, is among the values."""
    rows = rows.reshape(-1, *[1] * (indices.ndim - 1))
    if ((indices < 0) | (indices >= lengths_in(splits)[rows])).any():
        raise InvalidArgumentError("an index is not within its row")
    return splits[rows] + indices


def gather(params: Any, indices: Any, axis: int, batch_dims: int) -> Any:
    axis = axis and axis_of(params, axis, "gather")
    if batch_dims:
        params, indices = partitioned(params, 1), partitioned(indices, 1)
        params.shape[:1].assert_is_compatible_with(indices.shape[:1])
        if batch_dims > 1:
            inner = gather(params.values, indices.values, axis - 1, batch_dims - 1)
            return nested(inner, [_shared([params, indices])])
        if axis == 1:
            rows = indices.merge_dims(1, indices.ragged_rank).value_rowids()
            positions = _positions(params.row_splits, rows, indices.flat_values)
            return nested(take(params.values, positions), indices._partitions)
    elif axis == 0 and isinstance(indices, RaggedTensor):
        return nested(gathering.gather(params, indices.flat_values), indices._partitions)
    elif axis == 0 and rank_of(indices, "gather") > 1:
        return gather(params, partitioned(indices, indices.ndim - 1), 0, 0)
    elif axis == 0:
        return _rows(params, indices) if indices.ndim else _rows(params, indices[None]).values
    elif not isinstance(indices, RaggedTensor) and axis > params.ragged_rank:
        inner = gathering.gather(params.flat_values, indices, axis=axis - params.ragged_rank)
        return nested(inner, params._partitions)
    raise UnimplementedError(
        f"A ragged gather along axis {axis} needs batch_dims={axis}, and indices for each row"
    )


def expand_dims(x: RaggedTensor, axis: int) -> RaggedTensor:
    axis = rules.one_axis(axis, rank_of(x, "expand_dims") + 1)
    rows = x._partitions[0]._rows
    if axis > 1:
        return nested(shape.expand_dims(x.values, axis - 1), x._partitions[:1])
    return nested(x, [RowPartition._uniform(rows, 1) if axis else RowPartition._uniform(1, rows)])


def squeeze(x: RaggedTensor, axes: Any) -> Any:
    if axes == ():
        raise ValueError("Squeezing a ragged tensor needs an axis")
    for axis in sorted(rules.some_axes(axes, rank_of(x, "squeeze")), reverse=True):
        if not isinstance(x, RaggedTensor):
            x = shape.squeeze(x, axis)
        elif axis > x.ragged_rank:
            x = nested(shape.squeeze(x.flat_values, axis - x.ragged_rank), x._partitions)
        elif axis == 0:
            flat = require(x.flat_values, x._partitions[0]._rows, 1, "{} rows cannot be squeezed")
            x = nested(flat, x._partitions[1:])
        else:
            lengths = x._partitions[axis - 1].row_lengths()
            assert_equal(lengths, 1, f"Axis {axis} cannot be squeezed.")
            x = nested(x.flat_values, x._partitions[: axis - 1] + x._partitions[axis:])
    return x


def _common_length(parts: Sequence[RaggedTensor]) -> int | None:
    lengths = {x._partitions[0].length for x in parts}
    return lengths.pop() if len(lengths) == 1 else None


def _shared(parts: Sequence[RaggedTensor]) -> RowPartition:
    """The outermost partition, which must be the same in all."""
    return RowPartition(same_splits(*[x.row_splits for x in parts]), _common_length(parts))


def _chained_spec(*splits: Spec) -> Spec:
    counts: list[Any] = list(map(length_of, splits))
    return splits_spec(splits[0], None if None in counts else sum(counts) - len(counts))


@numpy_op("RaggedChainRows", _chained_spec)
def _chained(*splits: np.ndarray) -> np.ndarray:
    return splits_for(np.concatenate(list(map(lengths_in, splits))))


@numpy_op("RaggedJoinRows", lambda *splits: (splits[0], POSITIONS))
def _joined(*splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row followed by the same row of the others: the splits, and the values' new order."""
    if len(counts := {len(each) - 1 for each in splits}) > 1:
        raise ShapeError(f"the tensors must have one number of rows, not {sorted(counts)}")
    lengths = np.array(list(map(lengths_in, splits)))
    starts = splits_for(lengths.ravel())[:-1].reshape(lengths.shape)
    return splits_for(lengths.sum(0)), ranges(starts.T.ravel(), lengths.T.ravel())


def concat(*parts: Any, axis: int) -> RaggedTensor:
    if len({rank_of(x, "concat") for x in parts}) > 1:
        raise ShapeError("Concat: tensors to concatenate must have one rank")
    axis, rows = axis_of(parts[0], axis, "concat"), [partitioned(x, 1) for x in parts]
    values, splits = [x.values for x in rows], [x.row_splits for x in rows]
    if axis > 1:
        return nested(joining.concat(values, axis - 1), [_shared(rows)])
    if axis == 0:
        partition = RowPartition(_chained(*splits), _common_length(rows))
        return nested(joining.concat(values, 0), [partition])
    joined, order = _joined(*splits)
    lengths: list[Any] = [x._partitions[0].length for x in rows]
    partition = RowPartition(joined, None if None in lengths else sum(lengths))
    return nested(take(joining.concat(values, 0), order), [partition])


def stack(values: Any, axis: int = 0, name: str | None = None) -> Any:
    """Stack tensors of one rank, whose sizes may differ, along a new axis."""
    parts = alike(*values) if isinstance(values, list | tuple) else [as_tensor(values)]
    if not parts:
        raise ValueError("There must be at least one tensor to stack")
    rank = rank_of(parts[0], "stack")
    axis = rules.one_axis(axis, rank + 1)
    if rank == 0:
        return joining.stack(parts)
    if axis == 0 and rank == 1:
        lengths = [cast(joining.size_along(x, 0), dtypes.int64) for x in parts]
        return RaggedTensor.from_row_lengths(joining.concat(parts, 0), lengths, validate=False)
    depth = max(getattr(x, "ragged_rank", 0) for x in parts) or rank - 1
    parts = [_forgetting_lengths(expand_dims(partitioned(x, depth), axis)) for x in parts]
    return concat(*parts, axis=axis)


def _forgetting_lengths(x: RaggedTensor) -> RaggedTensor:
    return nested(x.flat_values, [RowPartition(splits) for splits in x.nested_row_splits])


def split(x: RaggedTensor, sizes: Any, count: int, axis: int) -> tuple[Any, ...]:
    axis = axis_of(x, axis, "split")
    parts = joining.split(
        creation.range(joining.size_along(x, axis)), count if sizes == "equal" else sizes, num=count
    )
    return tuple(gathering.gather(x, part, axis=axis) for part in parts)


def tile(x: Any, multiples: Any) -> RaggedTensor:
    times = static_now(multiples, "the multiples of a ragged tile")
    for axis, count in enumerate(integer_list(times, "Tile: multiples", x.ndim)):
        x = joining.concat([x] * count, axis) if count else x[along(axis, slice(0))]
    return x
