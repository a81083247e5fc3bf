"""Moving the values of sparse tensors to other coordinates, and dropping or adding some."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...base.errors import ShapeError
from ...compiler.ir import Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor, convert_to_tensor, static_now
from ...core.tensor import Tensor
from ...kernels import uneven
from .. import creation, joining
from ..arithmetic import maximum, minimum
from ..array.composites import POSITIONS, length_of, numpy_op, take, take_or
from ..debugging.assertions import assert_equal, assert_greater_equal
from ..gathering import check_array, gather
from ..logic import cast, select
from ..masking import MASK_POSITIONS
from ..reductions import reduce_max
from ..size_arithmetic import axis_of, of_rank, rank_of
from .tensor import SparseTensor, order_of, places_of, shaped, size_of, to_dense

sparse = SparseTensor.from_value


def _sizes(sizes: Any) -> Tensor:
    return cast(as_tensor(sizes, dtypes.int64), dtypes.int64)


def _picked(x: SparseTensor, picks: Tensor) -> SparseTensor:
    return shaped(take(x.indices, picks), take(x.values, picks), x.dense_shape, x.spec.shape)


_order = numpy_op("SparseOrder", lambda indices: Spec(dtypes.int64, indices.shape[:1]))(order_of)


def reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The same tensor with its indices in row-major order, as most ops need them."""
    x = sparse(sp_input)
    if x.indices.array is not None and uneven.are_in_order(x.indices.array):
        return shaped(x.indices, x.values, x.dense_shape, x.spec.shape)
    return _picked(x, _order(x.indices))


def transpose(sp_input: Any, perm: Any = None, name: str | None = None) -> SparseTensor:
    """The tensor with its axes in the order `perm`, or else reversed."""
    x = sparse(sp_input)
    axes = list(range(rank_of(x, "sparse.transpose")))
    order = axes[::-1] if perm is None else rules.some_axes(static_now(perm, "perm"), x.ndim)
    rules.same_size(len(order), x.ndim, "perm names {} axes of {}")
    indices, sizes = gather(x.indices, order, axis=1), gather(x.dense_shape, order)
    return reorder(shaped(indices, x.values, sizes, tuple(x.spec.shape[axis] for axis in order)))


def _reshaped_specs(places: Spec, old: Spec, new: Spec) -> tuple[Spec, Spec]:
    return Spec(dtypes.int64, (length_of(places), length_of(new))), new


@numpy_op("SparseReshape", _reshaped_specs)
def _reshaped(places: np.ndarray, old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, ...]:
    sizes = np.where(new == -1, old.prod() // max(new[new != -1].prod(), 1), new)
    if sizes.prod() != old.prod() or (new == -1).sum() > 1 or (sizes < 0).any():
        raise ShapeError(f"a sparse tensor of shape {old} cannot take the shape {new}")
    return uneven.coordinates(places, sizes.tolist()), sizes


def reshape(sp_input: Any, shape: Any, name: str | None = None) -> SparseTensor:
    """The same values in another shape, of which one size may be -1."""
    x = sparse(sp_input)
    places = places_of(x.indices, x.dense_shape, ordered=False)
    indices, sizes = _reshaped(places, x.dense_shape, _sizes(shape))
    result = SparseTensor(indices, x.values, sizes)
    if isinstance(shape, list | tuple):
        result.set_shape([n if type(n) is int and n >= 0 else None for n in shape])
    return result


def expand_dims(sp_input: Any, axis: Any = None, name: str | None = None) -> SparseTensor:
    """The tensor with a new axis of size 1, by default the last."""
    x = sparse(sp_input)
    axis = rules.one_axis(-1 if axis is None else axis, rank_of(x, "sparse.expand_dims") + 1)
    zeros = creation.zeros_like(x.indices[:, :1])
    indices = joining.concat([x.indices[:, :axis], zeros, x.indices[:, axis:]], 1)
    sizes = joining.concat([x.dense_shape[:axis], [1], x.dense_shape[axis:]], 0)
    return shaped(indices, x.values, sizes, rules.with_axis(x.spec.shape, axis, 1))


def _joined_specs(indices: Spec, sizes: Spec, *others: Spec, **attrs: Any) -> tuple[Spec, ...]:
    rules.shared_shape([x.shape for x in (sizes, *others[1::2])], "the ranks must be equal")
    return Spec(dtypes.int64, (None, indices.shape[1])), sizes


@numpy_op("SparseConcat", _joined_specs)
def _joined(*parts: np.ndarray, axis: int, grows: bool) -> tuple[np.ndarray, ...]:
    """From each tensor's indices and shape, to those of the whole."""
    indices, sizes = np.concatenate(parts[::2]), np.array(parts[1::2])
    starts, whole = uneven.splits_for(sizes[:, axis]), sizes.max(0)
    indices[:, axis] += starts[:-1].repeat(list(map(len, parts[::2])))
    sizes[:, axis] = whole[axis] = starts[-1]
    if not grows and (sizes != whole).any():
        raise ShapeError(f"The sizes must be equal on every axis but {axis}.")
    return indices, whole


def concat(
    axis: int, sp_inputs: Sequence[Any], expand_nonconcat_dims: bool = False, name: Any = None
) -> SparseTensor:
    """Join sparse tensors along an axis. Their other sizes must be equal, unless they may grow."""
    parts = list(map(sparse, sp_inputs))
    axis = axis_of(parts[0], axis, "sparse.concat")
    operands = [each for x in parts for each in (x.indices, x.dense_shape)]
    indices, sizes = _joined(*operands, axis=axis, grows=bool(expand_nonconcat_dims))
    known = tuple(
        None if None in each else (sum if n == axis else max)(each)
        for n, each in enumerate(zip(*[x.spec.shape or [None] * parts[0].ndim for x in parts]))
    )
    return reorder(shaped(indices, joining.concat([x.values for x in parts], 0), sizes, known))


def retain(sp_input: Any, to_retain: Any) -> SparseTensor:
    """The tensor with only those of its values for which `to_retain` is true."""
    x = sparse(sp_input)
    keeps = of_rank(as_tensor(to_retain, dtypes.bool), 1, "to_retain")
    return _picked(x, apply(MASK_POSITIONS, x.values, keeps, axis=0))


@numpy_op("SparseSlice", lambda x, sizes, *_: (POSITIONS, Spec(x.dtype, (None, x.shape[1])), sizes))
def _block(indices: np.ndarray, *vectors: np.ndarray) -> tuple[np.ndarray, ...]:
    rules.shared_shape([x.shape for x in vectors], "start and size need a number for each axis")
    sizes, start, size = vectors
    size = np.maximum(np.minimum(size, sizes - start), 0)
    inside = [(x >= low) & (x < low + n) for x, low, n in zip(indices.T, start, size, strict=True)]
    (picks,) = np.all(inside, 0).nonzero()
    return picks, indices.take(picks, 0) - start, size


def slice(sp_input: Any, start: Any, size: Any, name: str | None = None) -> SparseTensor:
    """The block that begins at `start` and has `size`, or less if the tensor ends before."""
    x, start = sparse(sp_input), _sizes(start)
    picks, indices, sizes = _block(x.indices, x.dense_shape, start, _sizes(size))
    return SparseTensor(indices, take(x.values, picks), sizes)


def split(
    sp_input: Any = None, num_split: Any = None, axis: Any = None, name: str | None = None
) -> list[SparseTensor]:
    """Cut it into `num_split` parts along an axis. The first ones take any entries left over."""
    x = sparse(sp_input)
    axis = axis_of(x, axis, "sparse.split")
    is_axis, length = np.arange(x.ndim) == axis, x.dense_shape[axis]
    ends = [length // num_split * n + minimum(length % num_split, n) for n in range(num_split + 1)]
    return [
        slice(x, select(is_axis, start, 0), select(is_axis, stop - start, x.dense_shape))
        for start, stop in zip(ends, ends[1:])
    ]


def reset_shape(sp_input: Any, new_shape: Any = None) -> SparseTensor:
    """The same values in a larger shape, or by default in the smallest that holds them."""
    x = sparse(sp_input)
    if new_shape is None:
        return SparseTensor(x.indices, x.values, maximum(reduce_max(x.indices, 0), -1) + 1)
    assert_greater_equal(_sizes(new_shape), x.dense_shape, "No size may shrink.")
    return SparseTensor(x.indices, x.values, _sizes(new_shape))


def _filled_specs(indices: Spec, count: int | None) -> tuple[Spec, ...]:
    return Spec(indices.dtype, (None, indices.shape[1])), POSITIONS, Spec(dtypes.bool, (count,))


@numpy_op("SparseFillEmptyRows", _filled_specs)
def _every_row(indices: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """The new indices; the number of each one's value, or past the last; and the empty rows."""
    check_array(rows := indices[:, 0].copy(), count)
    lengths = np.bincount(rows, minlength=count)
    return *uneven.by_row(indices, lengths), lengths == 0


def fill_empty_rows(
    sp_input: Any, default_value: Any, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """The matrix with `default_value` at the start of each empty row, and which rows those were."""
    x = sparse(sp_input)
    indices, picks, is_empty = _every_row(x.indices, count=size_of(x, 0))
    values = take_or(x.values, as_tensor(default_value, x.dtype), picks)
    return shaped(indices, values, x.dense_shape, x.spec.shape), is_empty


def eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = dtypes.float32, name: str | None = None
) -> SparseTensor:
    """A sparse identity matrix."""
    sizes = _sizes([num_rows, num_rows if num_columns is None else num_columns])
    steps = creation.range(minimum(sizes[0], sizes[1]))
    return SparseTensor(joining.stack([steps, steps], 1), creation.ones_like(steps, dtype), sizes)


def to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> Tensor:
    """From ids along the last axis to dense bools along it, true for each id that is there."""
    x = sparse(sp_input)
    indices = joining.concat([x.indices[:, :-1], cast(x.values, dtypes.int64)[:, None]], 1)
    sizes = joining.concat([x.dense_shape[:-1], [cast(vocab_size, dtypes.int64)]], 0)
    marks = SparseTensor(indices, creation.ones_like(x.values, dtypes.bool), sizes)
    return to_dense(marks, validate_indices=False, name=name)


def map_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> SparseTensor:
    """Call `op` with the values in place of each sparse argument. They must have one pattern."""
    found = [x for x in nest.flatten((args, kwargs)) if isinstance(x, SparseTensor)]
    if not found:
        raise ValueError("map_values needs a SparseTensor among the arguments")
    for other in found[1:]:
        assert_equal(found[0].indices, other.indices, "The tensors must have the same indices.")
    args, kwargs = nest.map_structure(
        lambda x: x.values if isinstance(x, SparseTensor) else x, (args, kwargs)
    )
    return found[0].with_values(convert_to_tensor(op(*args, **kwargs)))
