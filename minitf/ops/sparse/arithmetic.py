"""Sums and extremes of sparse tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...base.help import documented
from ...compiler.ir import Spec
from ...core import rules
from ...core.convert import as_tensor, static, static_now
from ...core.tensor import Tensor
from ...kernels import uneven
from .. import arithmetic, creation, reductions
from ..array import segments
from ..array.composites import numpy_op, sum_at, take
from ..array.coordinates import tensor_scatter_nd_add
from ..gathering import ADD_BY_INDEX, check_array, gather
from ..joining import concat, size_along
from ..logic import cast, equal
from ..nn.layer_parts import embedding_lookup
from ..shape import identity, named
from ..size_arithmetic import rank_of
from .matmul import axes_of, by_row, embedded
from .rearranging import expand_dims, fill_empty_rows, retain, sparse
from .tensor import SparseTensor, listed, order_of, shaped, size_of, to_dense


def _distinct_specs(indices: Spec, axes: Any = None) -> tuple[Spec, Spec]:
    rank = indices.shape[1] if axes is None else len(axes)
    return Spec(dtypes.int64, (None, rank)), Spec(dtypes.int64, indices.shape[:1])


def _number(indices: np.ndarray, axes: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """With `axes`, only those coordinates count."""
    indices = indices if axes is None else indices.T[list(axes)].T.copy()
    return uneven.distinct(indices, order_of(indices))


_distinct = numpy_op("SparseDistinct", _distinct_specs)(_number)


def _union_specs(a: Spec, b: Spec, *sizes: Spec) -> tuple[Spec, ...]:
    return *_distinct_specs(a), _distinct_specs(b)[1]


@numpy_op("SparseUnion", _union_specs)
def _union(a: np.ndarray, b: np.ndarray, *sizes: np.ndarray) -> tuple[np.ndarray, ...]:
    if sizes[0].tolist() != sizes[1].tolist():
        raise ShapeError("the tensors must have one shape, not {} and {}".format(*sizes))
    indices, numbers = _number(np.concatenate([a, b]))
    return indices, numbers[: len(a)], numbers[len(a) :]


def _united(a: Any, b: Any, combine: Callable[..., Tensor]) -> SparseTensor:
    """`combine` takes both tensors' values, their numbers among all the places, and the count."""
    a, b = sparse(a), sparse(b)
    indices, *numbers = _union(a.indices, b.indices, a.dense_shape, b.dense_shape)
    values = combine(a.values, b.values, *numbers, count=static(size_along(indices, 0)))
    return shaped(indices, values, a.dense_shape, a.spec.shape)


def _pairwise(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda a, b, of_a, of_b, count: function(sum_at(a, of_a, count), sum_at(b, of_b, count))


@numpy_op(
    "SparseAdd",
    lambda a, b, *numbers, count: Spec(rules.common_dtype([a, b], rules.NUMBERS), (count,)),
    lambda g, y, a, b, of_a, of_b, count: take(g, of_a),
    lambda g, y, a, b, of_a, of_b, count: take(g, of_b),
)
def _added(a: np.ndarray, b: np.ndarray, *numbers: np.ndarray, count: int) -> np.ndarray:
    total = np.zeros(count, a.dtype)
    for values, places in zip((a, b), numbers):
        rules.same_size(len(places), len(values), "there are {} indices for {} values")
        np.add.at(total, places, values)
    return total


def add(a: Any, b: Any, threshold: Any = 0) -> Any:
    """The sum: dense if either is, else sparse and without the values smaller than `threshold`."""
    if not isinstance(a, SparseTensor):
        a, b = sparse(b), a
    if not isinstance(b, SparseTensor):
        b = as_tensor(b, a.dtype)
        b.shape.assert_is_compatible_with(a.shape)
        return tensor_scatter_nd_add(b, a.indices, a.values)
    total = _united(a, b, _added)
    keeps_all = isinstance(threshold, int | float) and threshold <= 0
    return total if keeps_all else retain(total, ~(abs(total.values) < threshold))


def maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The larger of two sparse tensors, place by place."""
    return _united(sp_a, sp_b, _pairwise(arithmetic.maximum))


def minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The smaller of two sparse tensors, place by place."""
    return _united(sp_a, sp_b, _pairwise(arithmetic.minimum))


def _max_gradient(g: Tensor, y: Tensor, values: Tensor, places: Tensor, count: Any) -> Tensor:
    ties = cast(equal(values, take(y, places)), values.dtype)
    return ties * take(g, places) / take(sum_at(ties, places, count), places)


def _largest(values: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """As `sum_at`: the largest of the values at each place, or zero if it has none."""
    check_array(places, count)
    largest = np.zeros(count, values.dtype)
    largest[places] = values
    np.maximum.at(largest, places, values)
    return largest


_max_at = numpy_op("MaxAt", ADD_BY_INDEX.infer, _max_gradient)(_largest)


def max_at(values: Tensor, places: Tensor, count: Any) -> Tensor:
    return _max_at(values, places, count=static(count))


def _reduction(reducer: segments.Reducer, name: str, doc: str) -> Callable[..., Any]:
    def reduce(
        sp_input: Any,
        axis: Any = None,
        keepdims: Any = None,
        output_is_sparse: bool = False,
        name: str | None = None,
    ) -> Any:
        x = sparse(sp_input)
        rank, axes = rank_of(x, "A sparse reduction"), static_now(axis, "an axis")
        gone = rules.some_axes(() if axes is None else axes, rank) or range(rank)
        kept = [each for each in range(rank) if each not in gone]
        if len(kept) == 1 and not (output_is_sparse or keepdims):  # nothing to sort
            return reducer(x.values, axes_of(x.indices)[kept[0]], size_of(x, kept[0]))
        if reducer is sum_at and not (kept or output_is_sparse or keepdims):
            return reductions.reduce_sum(x.values)
        indices, numbers = _distinct(x.indices, axes=tuple(kept))
        values = reducer(x.values, numbers, size_along(indices, 0))
        y = shaped(indices, values, gather(x.dense_shape, kept), (*(x.shape[n] for n in kept),))
        for each in sorted(gone) if keepdims else ():
            y = expand_dims(y, each)
        return y if output_is_sparse else to_dense(y)

    return documented(reduce, name, f"{doc} The result is dense unless `output_is_sparse`.")


reduce_sum = _reduction(sum_at, "reduce_sum", "The sum along these axes, or all.")
reduce_max = _reduction(
    max_at, "reduce_max", "The largest value along these axes, or all. The zeros do not count."
)


def _softmax_gradient(g: Tensor, y: Tensor, values: Tensor, rows: Tensor) -> Tensor:
    return y * (g - take(sum_at(g * y, rows, size_along(rows, 0)), rows))


def _softmax_spec(values: Spec, rows: Spec) -> Spec:
    shape = rules.shared_shape([values.shape, rows.shape], "each value needs one index")
    return Spec(rules.common_dtype([values], rules.FLOATS), shape)


@numpy_op("SparseSoftmax", _softmax_spec, _softmax_gradient)
def _softmax(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    powers = np.exp(values - _largest(values, rows, len(rows))[rows])
    return powers / np.bincount(rows, powers).astype(values.dtype)[rows]


def softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The softmax along the last axis, over the values that are there."""
    x = sparse(sp_input)
    _, rows = _distinct(x.indices, axes=tuple(range(rank_of(x, "sparse.softmax") - 1)))
    return x.with_values(_softmax(x.values, rows))


def _of_picked_rows(kind: str, doc: str) -> Callable[..., Tensor]:
    def function(
        data: Any,
        indices: Any,
        segment_ids: Any,
        num_segments: Any = None,
        name: str | None = None,
        sparse_gradient: bool = False,
    ) -> Tensor:
        rows = gather(data if sparse_gradient else identity(data), indices)
        count = segments.count_of(segment_ids) if num_segments is None else num_segments
        return getattr(segments, f"unsorted_segment_{kind}")(rows, segment_ids, count, name)

    return documented(function, f"segment_{kind}", doc)


segment_sum = _of_picked_rows(
    "sum", "The sum of the rows data[indices[i]] for each segment_ids[i]."
)
segment_mean = _of_picked_rows("mean", "As `segment_sum`, with means.")
segment_sqrt_n = _of_picked_rows("sqrt_n", "As `segment_sum`, over the square root of each count.")


def bincount(
    values: Any,
    weights: Any = None,
    axis: int = 0,
    minlength: Any = None,
    maxlength: Any = None,
    binary_output: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """How often each integer occurs, as a sparse tensor. With axis=-1, row by row."""
    if axis not in (None, 0, -1) or (binary_output and weights is not None):
        raise ValueError("bincount takes an axis of 0 or -1, and not weights with binary_output")
    x = listed(values)
    bins = cast(x.values, dtypes.int64)
    amounts = creation.ones_like(x.values) if weights is None else listed(weights).values
    length = arithmetic.maximum(reductions.reduce_max(bins), -1) + 1
    length = length if minlength is None else arithmetic.maximum(length, minlength)
    length = length if maxlength is None else arithmetic.minimum(length, maxlength)
    outer = rank_of(x, "bincount") - 1 if axis == -1 else 0
    sizes = concat([x.dense_shape[:outer], [length]], 0)
    marks = SparseTensor(concat([x.indices[:, :outer], bins[:, None]], 1), amounts, sizes)
    marks = retain(marks, bins < length)
    indices, numbers = _distinct(marks.indices)
    counts = sum_at(marks.values, numbers, size_along(indices, 0))
    return SparseTensor(indices, arithmetic.minimum(counts, 1) if binary_output else counts, sizes)


def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    combiner: str | None = None,
    max_norm: Any = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """For each row of sparse or ragged ids, the weighted "sum", "mean" or "sqrtn" of their
    embeddings. The result ends at the last row that has an id."""
    ids = listed(sp_ids)
    weights = None if sp_weights is None else listed(sp_weights).values
    return named(_combine(params, ids, weights, None, combiner, max_norm), name)


@numpy_op("SparseOnes", lambda ids, dtype: Spec(dtype, ids.shape))
def _ones(ids: np.ndarray, dtype: dtypes.DType) -> np.ndarray:
    return np.ones(ids.shape, dtype.numpy)


def _combine(
    params: Any, ids: SparseTensor, weights: Any, count: Any, combiner: Any, max_norm: Any
) -> Tensor:
    if combiner not in (None, "sum", "mean", "sqrtn"):
        raise ValueError(f'combiner must be "sum", "mean" or "sqrtn", not {combiner!r}')
    rows, picks = axes_of(ids.indices)[0], ids.values
    if max_norm is not None or isinstance(params, list | tuple):
        params = embedding_lookup(params, picks, max_norm)
        picks = creation.range(size_along(picks, 0))
    table, count = as_tensor(params), static(segments.count_of(rows) if count is None else count)
    weights = _ones(picks, dtype=table.dtype) if weights is None else cast(weights, table.dtype)
    total = embedded(weights, rows, picks, table, height=count)
    if combiner == "sum":
        return total
    is_root = combiner == "sqrtn"
    norms = sum_at(weights**2, rows, count) ** 0.5 if is_root else sum_at(weights, rows, count)
    return arithmetic.divide_no_nan(total, by_row(norms, table))


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str | None = "mean",
    default_id: Any = None,
    max_norm: Any = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """As `embedding_lookup_sparse`, for a matrix of ids and with every row. Negative ids are
    dropped, and an empty row gets the embedding of `default_id`, or zeros."""
    ids = listed(sparse_ids)
    rules.with_rank(ids.spec, 2, "safe_embedding_lookup_sparse: the ids")
    ones = creation.ones_like(ids.values, dtypes.float32)
    weights = ids.with_values(ones) if sparse_weights is None else listed(sparse_weights)
    is_valid = (ids.values >= 0) & ((weights.values > 0) | (combiner == "sum"))
    ids, weights = retain(ids, is_valid), retain(weights, is_valid)
    if default_id is not None:
        ids, weights = fill_empty_rows(ids, default_id)[0], fill_empty_rows(weights, 1)[0]
    how = size_of(ids, 0), combiner, max_norm
    return named(_combine(embedding_weights, ids, weights.values, *how), name)
