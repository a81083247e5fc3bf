"""From numbers to their bins, and from category numbers to counts: each in one op for any size."""

import numpy as np

from ...base import dtypes
from ...compiler.ir import Op, Spec
from ...core import rules
from ..gathering import check_indices

VALUES_AN_EDGE = (
    50  # from so many, comparing with each edge is quicker than a search, which branches
)


def _bins_spec(x: Spec, edges: Spec, dtype: dtypes.DType) -> Spec:
    rules.common_dtype([x, edges], rules.REALS)
    rules.with_rank(edges, 1, "the boundaries")
    return Spec(dtype, x.shape)


def _bins(x: np.ndarray, edges: np.ndarray, dtype: dtypes.DType) -> np.ndarray:
    """How many of the rising edges each value has reached. A NaN is past them all."""
    if len(edges) > min(x.size // VALUES_AN_EDGE, 200):
        return edges.searchsorted(x, "right")
    bins = np.full(x.shape, len(edges), np.uint8)
    for edge in edges:
        bins -= x < edge
    return bins


def _counts_spec(numbers: Spec, weights: Spec, depth: int, is_binary: bool) -> Spec:
    check_indices(numbers)
    rules.broadcast(numbers.shape, weights.shape)
    sizes = None if numbers.shape is None else rules.as_sizes((*numbers.shape[:-1], depth))
    return Spec(rules.common_dtype([weights], rules.NUMBERS), sizes)


def _count(numbers: np.ndarray, weights: np.ndarray, depth: int, is_binary: bool) -> np.ndarray:
    """For each row of numbers, the weight of each below `depth`; or if `is_binary`, its last."""
    counts = np.zeros((*numbers.shape[:-1], depth), weights.dtype)
    places = numbers + np.arange(0, counts.size, depth).reshape(*numbers.shape[:-1], 1)
    is_inside = (numbers >= 0) & (numbers < depth)
    weights = np.broadcast_to(weights, numbers.shape)[is_inside] if weights.ndim else weights
    if is_binary:
        counts.ravel()[places[is_inside]] = weights
    else:
        np.add.at(counts.ravel(), places[is_inside], weights)
    return counts


BUCKETIZE = Op("Bucketize", _bins_spec, _bins)
COUNT = Op("CountCategories", _counts_spec, _count)
