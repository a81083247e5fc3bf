"""NumPy's functions that sum up, sort and count. With `axis=None` they take all the values."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import minitf as tf

from ...core.convert import as_tensor
from ...core.rules import one_axis
from ...core.tensor import Tensor
from ..config import one_of
from .arguments import flat_unless, listed, sizes_of
from .arrays import expand_dims, moveaxis, ravel
from .elementwise import isnan, maximum, minimum
from .promotion import as_bools, as_floats, as_numbers, converted, float_type, promoted
from .tables import described, offered


class _Reduction(Protocol):
    def __call__(self, x: Any, axis: Any = None, keepdims: bool = False) -> Tensor: ...


def _reduction(op: Any, doc: str, convert: Callable[[Any], Tensor] = as_floats) -> _Reduction:
    return described(lambda x, axis=None, keepdims=False: op(convert(x), axis, keepdims), doc)


def _widened(x: Any) -> Tensor:
    x = as_numbers(x)
    is_narrow = x.dtype.is_integer and x.dtype.size < 4
    return tf.cast(x, tf.uint32 if x.dtype.is_unsigned else tf.int32) if is_narrow else x


def _index_of(op: Any) -> Any:
    def find(x: Tensor, axis: int | None, keepdims: bool) -> Tensor:
        index = op(*flat_unless(x, axis), tf.int32)
        return expand_dims(index, range(x.ndim) if axis is None else axis) if keepdims else index

    return find


def _nan_as(value: float) -> Callable[[Any], Tensor]:
    def convert(x: Any) -> Tensor:
        x = _widened(x)
        return tf.where(isnan(x), value, x) if x.dtype.is_floating else x

    return convert


def _past_nan(op: Any, neutral: float, if_all_are: float) -> Any:
    def reduce(x: Tensor, axis: Any, keepdims: bool) -> Tensor:
        found = op(_nan_as(neutral)(x), axis, keepdims)
        is_lost = tf.reduce_all(isnan(x), axis, keepdims)
        return tf.where(is_lost, if_all_are, found) if x.dtype.is_floating else found

    return reduce


def _nanvar(x: Tensor, axis: Any, keepdims: bool) -> Tensor:
    return nanmean(tf.square(x - nanmean(x, axis, True)), axis, keepdims)


sum = _reduction(tf.reduce_sum, "The sum along these axes.", _widened)
mean = _reduction(tf.reduce_mean, "The mean along these axes, as floats.")
std = _reduction(tf.math.reduce_std, "The standard deviation along these axes.")
var = _reduction(tf.math.reduce_variance, "The variance along these axes.")
all = _reduction(tf.reduce_all, "Whether all the values are true, or not zero.", as_bools)
any = _reduction(tf.reduce_any, "Whether any value is true, or not zero.", as_bools)
argmax = _reduction(_index_of(tf.argmax), "The index of the first largest value.", as_numbers)
argmin = _reduction(_index_of(tf.argmin), "The index of the first smallest value.", as_numbers)
logsumexp = _reduction(tf.reduce_logsumexp, "log(sum(exp(x))), without overflow.")
ptp = _reduction(lambda *a: max(*a) - min(*a), "The largest value less the smallest.", as_tensor)
median = _reduction(lambda x, axis, keep: quantile(x, 0.5, axis, keepdims=keep), "The median.")
nansum = _reduction(tf.reduce_sum, "The sum of the values that are not NaN.", _nan_as(0))
nanprod = _reduction(tf.reduce_prod, "The product of the values that are not NaN.", _nan_as(1))
nanmean = _reduction(
    lambda x, *how: nansum(x, *how) / sum(tf.cast(~isnan(x), x.dtype), *how),
    "The mean of the values that are not NaN.",
)
nanvar = _reduction(_nanvar, "The variance of the values that are not NaN.")
nanstd = _reduction(lambda *a: tf.sqrt(_nanvar(*a)), "The square root of `nanvar`.")
nanmax = _reduction(_past_nan(tf.reduce_max, -math.inf, math.nan), "`max` past NaNs.", as_tensor)
nanmin = _reduction(_past_nan(tf.reduce_min, math.inf, math.nan), "`min` past NaNs.", as_tensor)
nanargmax = _reduction(_past_nan(argmax, -math.inf, -1), "`argmax` past NaNs, or -1.", as_tensor)
nanargmin = _reduction(_past_nan(argmin, math.inf, -1), "`argmin` past NaNs, or -1.", as_tensor)


def max(x: Any, axis: Any = None, keepdims: bool = False, initial: Any = None) -> Tensor:
    """The largest value along these axes, or `initial` if that is larger."""
    found = (tf.reduce_any if as_tensor(x).dtype.is_bool else tf.reduce_max)(x, axis, keepdims)
    return found if initial is None else maximum(found, converted(initial, found.dtype))


def min(x: Any, axis: Any = None, keepdims: bool = False, initial: Any = None) -> Tensor:
    """The smallest value along these axes, or `initial` if that is smaller."""
    found = (tf.reduce_all if as_tensor(x).dtype.is_bool else tf.reduce_min)(x, axis, keepdims)
    return found if initial is None else minimum(found, converted(initial, found.dtype))


amax, amin = max, min


def prod(x: Any, axis: Any = None, keepdims: bool = False, dtype: Any = None) -> Tensor:
    """The product along these axes."""
    return tf.reduce_prod(converted(_widened(x), dtype), axis, keepdims)


def count_nonzero(x: Any, axis: Any = None) -> Tensor:
    """How many values along these axes are not zero."""
    return sum(as_bools(x), axis)


def average(x: Any, axis: Any = None, weights: Any = None) -> Tensor:
    """The weighted mean. The weights have x's shape, or are a vector along the axis."""
    if weights is None:
        return mean(x, axis)
    x, weights = promoted(x, weights, to=float_type)
    if weights.ndim != x.ndim:
        return tf.reduce_sum(moveaxis(x, axis, -1) * weights, -1) / tf.reduce_sum(weights)
    return tf.reduce_sum(x * weights, axis) / tf.reduce_sum(weights, axis)


def _running(op: Any, doc: str, convert: Callable[[Any], Tensor] = as_tensor) -> Callable[..., Any]:
    def accumulate(x: Any, axis: int | None = None, dtype: Any = None) -> Tensor:
        return op(*flat_unless(as_numbers(converted(convert(x), dtype)), axis))

    return described(accumulate, doc)


cumsum = _running(tf.cumsum, "The running sum along an axis.")
cumprod = _running(tf.math.cumprod, "The running product along an axis.")
nancumsum = _running(tf.cumsum, "The running sum, with NaN taken as 0.", _nan_as(0))
nancumprod = _running(tf.math.cumprod, "The running product, with NaN taken as 1.", _nan_as(1))


def sort(x: Any, axis: int | None = -1) -> Tensor:
    """The values in rising order along an axis."""
    return tf.sort(*flat_unless(x, axis))


def argsort(x: Any, axis: int | None = -1) -> Tensor:
    """The indices that put the values in rising order along an axis."""
    return tf.argsort(*flat_unless(as_numbers(x), axis), stable=True)


def argpartition(x: Any, kth: int, axis: int | None = -1) -> Tensor:
    """Indices that put the `kth` smallest value in its place and the smaller ones before it."""
    return argsort(x, axis)


def top_k(x: Any, k: Any, sorted: bool = True, is_stable: bool = True) -> Any:
    """The k largest values along the last axis, and their indices."""
    return tf.math.top_k(x, k, sorted)


def in_top_k(targets: Any, predictions: Any, k: int) -> Tensor:
    """For each row of predictions, whether its target class is among the k likeliest."""
    return tf.math.in_top_k(targets, predictions, k)


def searchsorted(sorted_sequence: Any, values: Any, side: str = "left") -> Tensor:
    """Where each value would go in a sorted vector."""
    sequence, wanted = promoted(sorted_sequence, values)
    return tf.reshape(tf.searchsorted(sequence, ravel(wanted), side), sizes_of(wanted))


def digitize(x: Any, bins: Any) -> Tensor:
    """For each value, how many of the rising edges `bins` it has reached."""
    return searchsorted(bins, x, "right")


def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2... occurs in a vector, or in each row of a matrix."""
    x = converted(x, tf.int32)
    return tf.math.bincount(x, weights, minlength, axis=-1 if x.ndim > 1 else None)


def histogram(x: Any, bins: int = 10, range: Any = None) -> tuple[Tensor, Tensor]:
    """The counts of the values in equal bins, and the edges of those."""
    x = ravel(as_floats(x))
    _, low, high = promoted(x, *(range or (tf.reduce_min(x), tf.reduce_max(x))))
    edges = tf.linspace(low, high, bins + 1)
    is_inside = tf.cast((x >= low) & (x <= high), x.dtype)
    return tf.math.unsorted_segment_sum(is_inside, digitize(x, edges[1:-1]), bins), edges


_BETWEEN: dict[str, Callable[..., Tensor]] = {
    "linear": tf.identity,
    "lower": tf.floor,
    "higher": tf.math.ceil,
    "nearest": tf.round,
    "midpoint": lambda place: (tf.floor(place) + tf.math.ceil(place)) / 2,
}


def quantile(
    x: Any, q: Any, axis: Any = None, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """The value that the share q of the values lie below. Several q give a new first axis."""
    x, method = as_floats(x), one_of(method, tuple(_BETWEEN), "method")
    axes = [one_axis(n, x.ndim) for n in (range(x.ndim) if axis is None else listed(axis))]
    x = moveaxis(x, axes, range(len(axes)))
    sizes = sizes_of(x)
    count = math.prod(sizes[: len(axes)])
    ordered = tf.sort(tf.reshape(x, [count, *sizes[len(axes) :]]), 0)
    place = _BETWEEN[method](converted(q, tf.float64) * converted(count - 1, tf.float64))
    low, high = (tf.gather(ordered, tf.cast(f(place), tf.int32)) for f in (tf.floor, tf.math.ceil))
    share = tf.cast(place - tf.floor(place), x.dtype)[(..., *[None] * (ordered.ndim - 1))]
    found = tf.where(tf.equal(low, high), low, low + share * (high - low))
    found = tf.where(tf.reduce_any(isnan(ordered), 0), math.nan, found)
    return expand_dims(found, [n + place.ndim for n in axes]) if keepdims else found


def percentile(
    x: Any, q: Any, axis: Any = None, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`quantile`, with q out of 100."""
    return quantile(x, converted(q, tf.float64) / 100, axis, method, keepdims)


def cov(x: Any) -> Tensor:
    """The sample covariances of the rows."""
    x = as_floats(x)
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    return tf.tensordot(centred, centred, [[-1], [-1]]) / converted(sizes_of(x)[-1] - 1, x.dtype)


def corrcoef(x: Any) -> Tensor:
    """The correlations of the rows."""
    covariances = cov(x)
    spreads = tf.sqrt(tf.linalg.diag_part(covariances))
    return covariances / spreads / spreads[:, None]


def _by_segment(op: Any, what: str) -> Callable[..., Tensor]:
    def reduce(
        data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False
    ) -> Tensor:
        count = tf.reduce_max(segment_ids) + 1 if num_segments is None else num_segments
        return op(data, segment_ids, count)

    return described(reduce, f"For each id, the {what} of the rows of `data` that have it.")


segment_sum = _by_segment(tf.math.unsorted_segment_sum, "sum")
segment_prod = _by_segment(tf.math.unsorted_segment_prod, "product")
segment_max = _by_segment(tf.math.unsorted_segment_max, "maximum")
segment_min = _by_segment(tf.math.unsorted_segment_min, "minimum")

__all__ = offered(globals())
