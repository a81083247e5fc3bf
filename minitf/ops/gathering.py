"""Picking rows by index, and the gradient of that: adding rows by index."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import dtypes, nest
from ..base.errors import DTypeError, InvalidArgumentError, ShapeError
from ..base.shapes import TensorShape, compatible
from ..compiler.errors import Complaint
from ..compiler.ir import Op, Spec
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import Convertible, alike, as_tensor, static, static_now
from ..core.primitives import shape_of
from ..core.tensor import Tensor, wrap
from ..kernels import index, reduce
from ..kernels.copy import fill
from ..kernels.elementwise import Formula, elementwise
from ..kernels.runtime.calls import Buffer, Call, constant, temporary
from ..kernels.tuned import sorted_scatter
from . import creation
from .joining import concat
from .logic import cast, equal, select
from .reductions import reduce_prod
from .shape import expand_dims, reshape, shape

OUT_OF_RANGE = "the index {{}} is not in [0, {}). Indices count from 0, and may not be negative"


def checked(indices: Buffer, limit: int, message: str = OUT_OF_RANGE) -> list[Call]:
    """The call that stops a run before a kernel meets an index out of range."""
    return index.check_range(indices, limit, Complaint(InvalidArgumentError, message.format(limit)))


def check_array(indices: np.ndarray, limit: int, message: str = OUT_OF_RANGE) -> None:
    """The same, for an op that runs on NumPy."""
    if indices.size and not 0 <= indices.min() <= indices.max() < limit:
        bad = indices[(indices < 0) | (indices >= limit)]
        raise InvalidArgumentError(message.format(limit).format(bad[0]))


def check_indices(indices: Spec) -> None:
    if not indices.dtype.is_integer:
        raise DTypeError(f"indices are integers, not {indices.dtype.name}: tf.cast(x, tf.int32)")


def _gathered(params: Spec, indices: Spec, axis: int, batch_dims: int) -> Spec:
    check_indices(indices)
    if params.shape is None or indices.shape is None:
        return Spec(params.dtype, None)
    axis = rules.one_axis(axis, len(params.shape))
    if not 0 <= batch_dims <= min(axis, len(indices.shape)):
        raise ShapeError(f"batch_dims={batch_dims} does not fit axis {axis} and these indices")
    for pair in zip(params.shape[:batch_dims], indices.shape):
        rules.same_size(*pair, "the batch sizes differ: {} and {}")
    sizes = params.shape[:axis] + indices.shape[batch_dims:] + params.shape[axis + 1 :]
    return Spec(params.dtype, sizes)


def _gather(params: np.ndarray, indices: np.ndarray, axis: int, batch_dims: int) -> np.ndarray:
    check_array(indices, params.shape[axis])
    axis %= params.ndim
    out = np.empty(
        params.shape[:axis] + indices.shape[batch_dims:] + params.shape[axis + 1 :], params.dtype
    )
    for batch in np.ndindex(params.shape[:batch_dims]):
        out[(*batch, ...)] = np.take(params[batch], indices[batch], axis - batch_dims)
    return out


def _lower_gather(out: Buffer, params: Buffer, indices: Buffer, axis: int, batch_dims: int) -> Any:
    axis %= len(params.shape)
    if batch_dims not in (0, axis):
        return None
    table = params.view((math.prod(params.shape[:axis]), params.shape[axis], params.strides[axis]))
    batches = math.prod(indices.shape[:batch_dims])
    picks = indices.view((batches, indices.size // batches))
    return checked(indices, params.shape[axis]) + index.gather(out, table, picks)


def _gather_gradient(
    g: Tensor, y: Tensor, params: Tensor, indices: Tensor, axis: int, batch_dims: int
) -> Any:
    whole = (
        shape(params) if not params.spec.known else as_tensor(np.array(params.spec.shape, np.int32))
    )
    if axis == 0 and params.spec.size:  # -1 could stand for any number of empty rows
        values = reshape(
            g, [-1 if indices.spec.size is None else indices.spec.size, *params.spec.shape[1:]]
        )
        return IndexedSlices(
            values, indices if indices.ndim == 1 else reshape(indices, [-1]), whole
        )
    if axis == 0:
        rows = reshape(indices, [-1])
        return IndexedSlices(reshape(g, concat([shape(rows), whole[1:]], 0)), rows, whole)
    # Number the rows of params, gather those numbers in the same way, and add by them.
    leading = whole[: axis + 1 or None]
    numbers = reshape(creation.range(reduce_prod(leading)), leading)
    rows = apply(GATHER, numbers, indices, axis=-1, batch_dims=batch_dims)
    return reshape(add_by_index(g, rows, reduce_prod(leading)), shape_of(params))


GATHER = Op("Gather", _gathered, _gather, _lower_gather, per_input(_gather_gradient))


def gather(
    params: Convertible,
    indices: Convertible,
    validate_indices: Any = None,
    axis: Any = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """The slices of `params` along `axis` that the indices pick, in the shape of the indices.

    The first `batch_dims` axes of the two go side by side.

    >>> tf.gather([10, 20, 30], [2, 0, 0]).numpy()
    array([30, 10, 10], dtype=int32)
    """
    params, indices = as_tensor(params), as_tensor(indices)
    if indices.spec.size == 0:
        indices = cast(indices, dtypes.int32)  # an empty list has no dtype to speak of
    batch_dims += indices.ndim if batch_dims < 0 else 0
    axis = batch_dims if axis is None else static_now(axis, "an axis")
    return apply(GATHER, params, indices, axis=axis, batch_dims=batch_dims, name=name)


def _summed_by_index(rows: Spec, indices: Spec, count: Any) -> Spec:
    check_indices(indices)
    rules.as_sizes((count,))
    if rows.shape is None or indices.shape is None:
        return Spec(rules.common_dtype([rows], rules.NUMBERS), None)
    if not compatible(indices.shape, rows.shape[: len(indices.shape)]):
        raise ShapeError("the shape of the values must begin with that of the indices")
    return Spec(
        rules.common_dtype([rows], rules.NUMBERS), (count, *rows.shape[len(indices.shape) :])
    )


def _add_by_index(rows: np.ndarray, indices: np.ndarray, count: int) -> np.ndarray:
    check_array(indices, count)
    dtype = np.float32 if rows.dtype == np.float16 else rows.dtype  # float16 stalls at 2,048
    out = np.zeros((count, *rows.shape[indices.ndim :]), dtype)
    np.add.at(out, indices, rows)
    return out


def lower_sums_by_index(
    sums: Sequence[Buffer], rows: Buffer, indices: Buffer, *measures: Formula
) -> list[Call]:
    """The sums of the rows, and then those of each measure of them, such as their squares."""
    calls = sorted_scatter.sums_by_index(sums, indices, rows, measures)
    if calls is None:
        calls, terms = [], [rows, *[temporary(rows.dtype, rows.shape) for _ in measures]]
        for measured, measure in zip(terms[1:], measures):
            calls += elementwise(measure, [measured], [rows])
        for total, each in zip(sums, terms):
            calls += fill(total, constant(0, total.dtype))
            calls += index.scatter(reduce.add, total, indices, each)
    return checked(indices, sums[0].shape[0]) + calls


ADD_BY_INDEX = Op(
    "UnsortedSegmentSum",
    infer=_summed_by_index,
    python=_add_by_index,
    lower=lambda out, rows, indices, count: lower_sums_by_index([out], rows, indices),
    gradient=per_input(lambda g, y, rows, indices, count: gather(g, indices)),
)


def add_by_index(
    rows: Convertible, indices: Convertible, count: Any, name: str | None = None
) -> Tensor:
    """`count` rows of zeros, to each of which the rows with its index are added."""
    return apply(ADD_BY_INDEX, as_tensor(rows), as_tensor(indices), count=static(count), name=name)


class IndexedSlices(nest.Composite):
    """A gradient that is zero but for some rows, and so costs only what those rows do."""

    __array_priority__ = 100

    def __init__(self, values: Convertible, indices: Convertible, dense_shape: Any = None) -> None:
        self.values = as_tensor(values)
        self.indices = as_tensor(indices)
        self.dense_shape = None if dense_shape is None else as_tensor(dense_shape)

    def _components(self) -> list[Tensor]:
        return [
            self.values,
            self.indices,
            *([] if self.dense_shape is None else [self.dense_shape]),
        ]

    def _with_components(self, components: list[Any]) -> IndexedSlices:
        other = object.__new__(IndexedSlices)  # the parts need not be tensors
        parts: list[Any] = [*components, None]
        other.values, other.indices, other.dense_shape = parts[:3]
        return other

    @property
    def dtype(self) -> dtypes.DType:
        """That of the values."""
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        """That of the dense tensor that it stands for."""
        sizes = static(self.dense_shape)
        return TensorShape(sizes if isinstance(sizes, tuple) else None)

    def _as_tensor(self) -> Tensor:
        if self.dense_shape is None:
            raise ValueError("IndexedSlices need a dense_shape to become a tensor")
        return add_by_index(self.values, self.indices, self.dense_shape[0])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self._as_tensor(), dtype)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, IndexedSlices):
            return self._as_tensor() + other
        indices = concat([self.indices, cast(other.indices, self.indices.dtype)], 0)
        return IndexedSlices(concat([self.values, other.values], 0), indices, self.dense_shape)

    def __neg__(self) -> IndexedSlices:
        return IndexedSlices(-self.values, self.indices, self.dense_shape)

    def __repr__(self) -> str:
        parts = f"indices={self.indices}, values={self.values}, dense_shape={self.dense_shape}"
        return f"IndexedSlices({parts})"


def one_hot(
    indices: Convertible,
    depth: Convertible,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """For each index a row of `depth` values: 1 at that index, and 0 elsewhere.

    An index that is out of range gives a row of zeros.

    >>> tf.one_hot([0, 2], 3).numpy()
    array([[1., 0., 0.],
           [0., 0., 1.]], dtype=float32)
    """
    indices = as_tensor(indices)
    check_indices(indices.spec)
    given = [value for value in (on_value, off_value) if value is not None]
    dtype = dtypes.as_dtype(dtype or (alike(*given)[0].dtype if given else dtypes.float32))
    on = as_tensor(1 if on_value is None else on_value, dtype)
    off = as_tensor(0 if off_value is None else off_value, dtype)
    if indices.dtype is not dtypes.int64:
        indices = cast(indices, dtypes.int32)  # a depth may be beyond a narrower type
    if type(depth) is int and 0 <= depth < 2**16:  # the usual case, with no op to run
        classes = wrap(indices.dtype, np.arange(depth, dtype=indices.dtype.numpy))
    else:
        classes = creation.range(depth, dtype=indices.dtype)
    if axis not in (None, -1):
        axis = rules.one_axis(axis, indices.ndim + 1)
        classes = reshape(classes, [-1] + [1] * (indices.ndim - axis))
    is_on = equal(expand_dims(indices, -1 if axis is None else axis), classes)
    return select(is_on, on, off, name or "one_hot")
