"""Elementwise ops and reductions, where an operand is ragged."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import static_now
from ...core.tensor import Tensor
from ...kernels.uneven import lengths_in, ranges, splits_for
from .. import reductions
from ..arithmetic import exp, log
from ..array.composites import POSITIONS, numpy_op, take
from ..array.segments import Reducer
from ..creation import ones_like
from ..logic import cast
from ..shape import expand_dims, stop_gradient
from ..size_arithmetic import rank_of
from .partition import RowPartition, rows_in, splits_spec
from .tensor import RaggedTensor, nested, partitioned

Flags = tuple[tuple[bool, ...], ...]


def _broadcast_specs(*splits: Spec, uniform: Flags) -> tuple[Spec, ...]:
    depth = len(uniform[0])
    rows = rules.broadcast(*[(rows_in(x),) for x in splits[::depth]])[0]
    outer = splits_spec(splits[0], rows)
    return outer, *[splits_spec(outer, None)] * (depth - 1), *[POSITIONS] * len(uniform)


@numpy_op("RaggedBroadcast", _broadcast_specs)
def _broadcast(*splits: np.ndarray, uniform: Flags) -> tuple[np.ndarray, ...]:
    """The result's splits, and for each operand which of its values each of the result's meets.

    The operands' splits come one operand after another. A `uniform` axis of size 1 is stretched.
    """
    depth, found = len(uniform[0]), []
    counts = [(len(each) - 1,) for each in splits[::depth]]
    picks = [np.broadcast_to(np.arange(*count), rules.broadcast(*counts)) for count in counts]
    for level in range(depth):
        here = splits[level::depth]
        lengths = [lengths_in(each)[rows] for each, rows in zip(here, picks)]
        stretches = [flags[level] and (n == 1).all() for flags, n in zip(uniform, lengths)]
        wanted, *others = [n for n, stretch in zip(lengths, stretches) if not stretch] or lengths
        for other in others:
            if (other != wanted).any():
                raise ShapeError(f"Unable to broadcast rows of lengths {wanted} and {other}")
        found.append(splits_for(wanted))
        steps = [int(not stretch) for stretch in stretches]
        picks = [ranges(each[rows], wanted, step) for each, rows, step in zip(here, picks, steps)]
    return *found, *picks


def _has_rows_of(x: Any, model: RaggedTensor) -> bool:
    """Whether it is known to broadcast against the model's flat values as against the model."""
    if not isinstance(x, RaggedTensor):
        return x.ndim == 0 or rank_of(x, "A ragged op") < rank_of(model.flat_values, "A ragged op")
    return (x.ndim, x.ragged_rank) == (model.ndim, model.ragged_rank) and all(
        a is b or (a.array is not None and np.array_equal(a.array, b.array))
        for a, b in zip(x.nested_row_splits, model.nested_row_splits)
    )


def elementwise(op: Op, *operands: Any, **attrs: Any) -> RaggedTensor:
    model = next(x for x in operands if isinstance(x, RaggedTensor))
    if all(_has_rows_of(x, model) for x in operands):
        flat = [getattr(x, "flat_values", x) if x.ndim != 0 else x for x in operands]
        return RaggedTensor(apply(op, *flat, **attrs), model._partitions)
    rank, aligned = max(x.ndim for x in operands), []
    for x in operands:
        while x.ndim < rank:
            x = expand_dims(x, 0)
        aligned.append(x)
    counts = [x.ragged_rank if isinstance(x, RaggedTensor) else 0 for x in aligned]
    depth = max(counts)
    ragged = [partitioned(x, depth) for x in aligned]
    uniform = tuple(
        tuple(level >= count or each.length is not None for level, each in enumerate(x._partitions))
        for x, count in zip(ragged, counts)
    )
    found = _broadcast(*[each for x in ragged for each in x.nested_row_splits], uniform=uniform)
    flat = [take(x.flat_values, picks) for x, picks in zip(ragged, found[depth:])]
    sizes = zip(*[[each.length for each in x._partitions] for x in ragged])
    lengths = [None if None in each else rules.broadcast(*zip(each))[0] for each in sizes]
    return RaggedTensor(apply(op, *flat, **attrs), list(map(RowPartition, found, lengths)))


@numpy_op("RaggedMergeRows", lambda outer, *inner: (POSITIONS, *_merged_specs(outer, inner)))
def _merged(outer: np.ndarray, *inner: np.ndarray) -> tuple[np.ndarray, ...]:
    """Lay all the entries of each outer row over each other. For each value, its place in the
    result; and the result's splits, in which a row is as long as the longest laid over it."""
    count, found = len(outer) - 1, []
    places = np.repeat(np.arange(count), lengths_in(outer))
    for lengths in map(lengths_in, inner):
        longest = np.zeros(count, np.int64)
        np.maximum.at(longest, places, lengths)
        found.append(splits_for(longest))
        places, count = ranges(found[-1][places], lengths), found[-1][-1]
    return places, *found


def _merged_specs(outer: Spec, inner: Sequence[Spec]) -> list[Spec]:
    return [splits_spec(outer, None) if level else outer for level in range(len(inner))]


def _reduce_axis(op: Op, reducer: Reducer, x: Any, axis: int, **attrs: Any) -> Any:
    if not isinstance(x, RaggedTensor):
        return apply(op, x, axes=axis, keepdims=False, **attrs)
    if axis > x.ragged_rank:
        flat = _reduce_axis(op, reducer, x.flat_values, axis - x.ragged_rank, **attrs)
        return nested(flat, x._partitions)
    if axis == 0:
        return _reduce_axis(op, reducer, expand_dims(x, 0), 1, **attrs).values
    outer, *inner = x._partitions[axis - 1 :]
    places, *splits = _merged(outer.splits, *[each.splits for each in inner])
    count = cast(splits[-1][-1], dtypes.int32) if splits else outer._rows
    flat = reducer(x.flat_values, places, count, **attrs)
    return nested(flat, [*x._partitions[: axis - 1], *map(RowPartition, splits)])


def reduce(op: Op, reducer: Reducer, x: Any, axes: Any, keepdims: bool, **attrs: Any) -> Any:
    """`op` reduces dense tensors, and `reducer` the rows that share an index."""
    if isinstance(axes, str):
        gone = list(range(rank_of(x, op.name))) if keepdims else []
        x = apply(op, x.flat_values, axes=axes, keepdims=False, **attrs)
    else:
        gone = sorted(rules.some_axes(static_now(axes, "an axis"), rank_of(x, op.name)))
        for axis in reversed(gone):
            x = _reduce_axis(op, reducer, x, axis, **attrs)
    for axis in gone if keepdims else ():
        x = expand_dims(x, axis)
    return x


def mean(x: RaggedTensor, axes: Any, keepdims: bool) -> Any:
    """The mean of an empty row is NaN, and that of integers is a float."""
    total = apply(reductions.SUM, x, axes=axes, keepdims=keepdims)
    if isinstance(axes, Tensor) or rules.listed_of(axes) != (x.ragged_rank,):
        return total / apply(reductions.SUM, ones_like(x), axes=axes, keepdims=keepdims)
    lengths = cast(x.row_lengths(x.ragged_rank), x.dtype)
    return total / lengths[(..., *[None] * (total.ndim - lengths.ndim))]


def of_bools(reducer: Reducer) -> Reducer:
    return lambda x, *where: reducer(cast(x, dtypes.int32), *where) > 0


def log_softmax(x: RaggedTensor) -> RaggedTensor:
    shifted = x - stop_gradient(reductions.reduce_max(x, -1, keepdims=True))
    return shifted - log(reductions.reduce_sum(exp(shifted), -1, keepdims=True))


def matmul(op: Op, a: Any, b: Any, transpose_a: bool, transpose_b: bool) -> RaggedTensor:
    if not isinstance(b, Tensor) or b.ndim != 2 or a.flat_values.ndim == 1 or transpose_a:
        raise RaggedTensor.refusal("Unless it is a dense last axis times a matrix, matmul")
    flat = apply(op, a.flat_values, b, transpose_a=False, transpose_b=transpose_b)
    return RaggedTensor(flat, a._partitions)
