"""Reductions over the rows that share an id, and the counts that are made of them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError, ShapeError
from ...base.help import documented
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import alike, as_tensor, static
from ...core.primitives import shape_of
from ...core.tensor import Tensor
from .. import creation, scattering
from ..arithmetic import clip_by_value, floor, maximum, minimum, sqrt
from ..creation import fill, ones, ones_like, zeros
from ..gathering import add_by_index, check_indices
from ..joining import concat, stack
from ..logic import cast, select
from ..reductions import reduce_max
from ..scattering import as_indices
from ..shape import broadcast_to, named, reshape, squeeze
from ..size_arithmetic import integers, merge_axes, rank_of, sizes_of
from .coordinates import scatter_nd

# From the data, the ids and the number of segments to a row for each segment.
Reducer = Callable[[Tensor, Tensor, Any], Tensor]


def _starting_from(start: Callable[[dtypes.DType], Any], scatter: scattering.Scatter) -> Reducer:
    def reducer(x: Tensor, ids: Tensor, count: Any) -> Tensor:
        row = sizes_of(x, "A segment op")[rank_of(ids, "A segment op") :]
        return scatter(fill([count, *row], as_tensor(start(x.dtype), x.dtype)), ids, x)

    return reducer


product_by_index = _starting_from(lambda dtype: 1, scattering.MULTIPLY)
max_by_index = _starting_from(lambda dtype: dtype.min, scattering.MAXIMUM)
min_by_index = _starting_from(lambda dtype: dtype.max, scattering.MINIMUM)


def _members(x: Tensor, ids: Tensor, count: Any) -> Tensor:
    """How many rows each segment has, in a shape that broadcasts against the segments."""
    row_rank = rank_of(x, "A segment op") - rank_of(ids, "A segment op")
    members = add_by_index(ones_like(ids, dtypes.int32), ids, count)
    return reshape(members, [count] + [1] * row_rank)


def _mean(x: Tensor, ids: Tensor, count: Any) -> Tensor:
    if x.dtype is dtypes.float16:  # in which the sum or the count might overflow
        return cast(_mean(cast(x, dtypes.float32), ids, count), x.dtype)
    return add_by_index(x, ids, count) / cast(maximum(_members(x, ids, count), 1), x.dtype)


def _sqrt_n(x: Tensor, ids: Tensor, count: Any) -> Tensor:
    return add_by_index(x, ids, count) / sqrt(cast(maximum(_members(x, ids, count), 1), x.dtype))


def _unsorted(reducer: Reducer) -> Callable[..., Tensor]:
    def function(data: Any, segment_ids: Any, num_segments: Any, name: Any = None) -> Tensor:
        ids, count = as_indices(segment_ids), integers(num_segments, "num_segments")
        check_indices(ids.spec)
        # Rows with a negative id are dropped: they go to a spare segment after the last.
        dropped = cast(ids, dtypes.int64) < 0
        kept = apply(scattering.IN_RANGE, select(dropped, 0, cast(ids, dtypes.int64)), limit=count)
        ids = select(dropped, cast(count, dtypes.int64), kept)
        return named(reducer(as_tensor(data), ids, count + 1)[:-1], name)

    return function


unsorted_segment_sum = documented(
    _unsorted(add_by_index),
    "unsorted_segment_sum",
    "For each id below `num_segments`, the sum of the rows with it. A row with a negative id "
    "is dropped.",
)
unsorted_segment_prod = documented(
    _unsorted(product_by_index),
    "unsorted_segment_prod",
    "As `unsorted_segment_sum`, with products.",
)
unsorted_segment_max = documented(
    _unsorted(max_by_index),
    "unsorted_segment_max",
    "As `unsorted_segment_sum`, with maxima. An empty segment gets the dtype's lowest value.",
)
unsorted_segment_min = documented(
    _unsorted(min_by_index),
    "unsorted_segment_min",
    "As `unsorted_segment_sum`, with minima. An empty segment gets the dtype's highest value.",
)
unsorted_segment_mean = documented(
    _unsorted(_mean), "unsorted_segment_mean", "As `unsorted_segment_sum`, with means."
)
unsorted_segment_sqrt_n = documented(
    _unsorted(_sqrt_n),
    "unsorted_segment_sqrt_n",
    "As `unsorted_segment_sum`, with each sum over the square root of its count.",
)


def _count_spec(ids: Spec) -> Spec:
    check_indices(ids)
    rules.with_rank(ids, 1, "segment_ids")
    return Spec(dtypes.int32, ())


def _count_segments(ids: np.ndarray) -> int:
    if (ids[1:] < ids[:-1]).any() or (ids < 0).any():
        raise InvalidArgumentError(
            "segment ids must rise from 0 or more; else use unsorted_segment_*"
        )
    return ids[-1] + 1 if ids.size else 0


SEGMENT_COUNT = Op("SegmentCount", _count_spec, _count_segments)


def count_of(segment_ids: Any) -> Any:
    """The number of segments that sorted ids make, as an attribute."""
    return static(apply(SEGMENT_COUNT, as_indices(segment_ids)))


def _sorted(reducer: Reducer) -> Callable[..., Tensor]:
    def function(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
        ids = as_indices(segment_ids)
        return named(reducer(as_tensor(data), ids, count_of(ids)), name)

    return function


def _zero_if_empty(reducer: Reducer) -> Reducer:
    return lambda x, ids, count: select(_members(x, ids, count) > 0, reducer(x, ids, count), 0)


def _truncated_mean(x: Tensor, ids: Tensor, count: Any) -> Tensor:
    return cast(_mean(x, ids, count), x.dtype)


segment_sum = documented(
    _sorted(add_by_index),
    "segment_sum",
    "For each id, the sum of the rows with it. The ids must be sorted.",
)
segment_prod = documented(
    _sorted(product_by_index), "segment_prod", "As `segment_sum`, with products."
)
segment_max = documented(
    _sorted(_zero_if_empty(max_by_index)),
    "segment_max",
    "As `segment_sum`, with maxima. An empty segment gets 0.",
)
segment_min = documented(
    _sorted(_zero_if_empty(min_by_index)),
    "segment_min",
    "As `segment_sum`, with minima. An empty segment gets 0.",
)
segment_mean = documented(_sorted(_truncated_mean), "segment_mean", "As `segment_sum`, with means.")


def _one_past_largest(*ids: Tensor) -> Tensor:
    return maximum(reduce_max([reduce_max(cast(x, dtypes.int32)) for x in ids]), -1) + 1


def bincount(
    arr: Any,
    weights: Any = None,
    minlength: Any = None,
    maxlength: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> Tensor:
    """How often each of 0, 1, 2... occurs, or the sum of its `weights`. With axis=-1, each row of a
    matrix is counted alone."""
    values = as_indices(arr)
    check_indices(values.spec)
    if axis not in (None, 0, -1) or (binary_output and weights is not None):
        raise ValueError("bincount takes an axis of 0 or -1, and not weights with binary_output")
    values, bins = cast(values, dtypes.int32), _one_past_largest(values)
    bins = bins if minlength is None else maximum(bins, cast(minlength, dtypes.int32))
    bins = bins if maxlength is None else minimum(bins, cast(maxlength, dtypes.int32))
    weights = ones_like(values, dtype) if weights is None else as_tensor(weights)
    places, rows = minimum(values, bins)[..., None], []  # beyond maxlength is a spare bin
    if axis == -1 and rank_of(values, "bincount") == 2:
        rows = sizes_of(values, "bincount")[:1]
        row_numbers = broadcast_to(creation.range(rows[0])[:, None, None], shape_of(places))
        places = concat([row_numbers, places], -1)
    counts = scatter_nd(places, weights, [*rows, bins + 1])[..., :-1]
    return named(minimum(counts, 1) if binary_output else counts, name)


def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    weights: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Entry (i, j) counts the examples of class i that were taken for class j."""
    both = [cast(x, dtypes.int64) for x in (labels, predictions)]
    truth, guess = (squeeze(x, -1) if x.ndim == 2 else reshape(x, [-1]) for x in both)
    classes = _one_past_largest(truth, guess) if num_classes is None else num_classes
    weights = ones_like(truth, dtype) if weights is None else reshape(cast(weights, dtype), [-1])
    classes = integers(classes, "num_classes")
    return scatter_nd(stack([truth, guess], -1), weights, [classes, classes], name)


def histogram_fixed_width_bins(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = dtypes.int32, name: Any = None
) -> Tensor:
    """For each value, which of `nbins` equal bins it falls in. The outer bins take what is out of
    range."""
    x, ends = (cast(each, dtypes.float64) for each in alike(values, value_range))
    if ends.array is not None and not ends.array[0] < ends.array[1]:
        raise ShapeError(f"value_range must rise, unlike {ends.array}")
    count = cast(nbins, dtypes.float64)
    bins = floor(count * (x - ends[0]) / (ends[1] - ends[0]))
    return named(cast(clip_by_value(bins, 0, count - 1), dtype), name)


def histogram_fixed_width(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = dtypes.int32, name: Any = None
) -> Tensor:
    """How many values fall in each of `nbins` equal bins. The outer ones take the outliers."""
    bins = histogram_fixed_width_bins(values, value_range, nbins)
    return add_by_index(ones(shape_of(bins), dtype), bins, nbins, name)


def dynamic_stitch(indices: Sequence[Any], data: Sequence[Any], name: str | None = None) -> Tensor:
    """The inverse of `dynamic_partition`: row indices[m][i] of the result is data[m][i]."""
    places = list(map(as_indices, indices))
    parts = [
        merge_axes(x, 0, rank_of(at, "dynamic_stitch"))
        for at, x in zip(places, alike(*data), strict=True)
    ]
    rows, values = concat([reshape(at, [-1]) for at in places], 0), concat(parts, 0)
    blank = zeros([_one_past_largest(rows), *sizes_of(values, "dynamic_stitch")[1:]], values.dtype)
    return named(scattering.UPDATE(blank, rows, values), name)
