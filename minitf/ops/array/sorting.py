"""Order. A kernel finds the positions, and the values are gathered, which gives the gradient."""

from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes, shapes
from ...base.errors import InvalidArgumentError, ShapeError
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import alike, as_tensor, static, static_now
from ...core.primitives import shape_of
from ...core.tensor import Tensor
from ...kernels import sorting
from ..gathering import check_indices, gather, one_hot
from ..joining import size_along
from ..logic import cast, is_finite, select
from ..reductions import reduce_all, reduce_any, reduce_sum
from ..shape import named, reshape
from ..size_arithmetic import move_axis, of_rank, require

EVERY = "every"  # the `k` of a whole sort; in a shape rule, None means dynamic


def _order_spec(x: Spec, k: Any, descending: bool) -> Spec:
    rules.common_dtype([x], rules.REALS)
    if x.shape == ():
        raise ShapeError("a scalar has no axis to sort along")
    rules.check_countable(x.shape and x.shape[-1], dtypes.int32)
    if x.shape is None or k == EVERY:
        return Spec(dtypes.int32, x.shape)
    rules.as_sizes((k,))
    if None not in (k, x.shape[-1]) and k > x.shape[-1]:
        raise ShapeError(f"k is {k}, but the last axis has only {x.shape[-1]} values")
    return Spec(dtypes.int32, (*x.shape[:-1], k))


def _order(x: np.ndarray, k: Any, descending: bool) -> np.ndarray:
    """Of equal values the first comes first, in either direction."""
    keys = x if not descending else -x if x.dtype.kind == "f" else ~x
    return np.argsort(keys, kind="stable")[..., : None if k == EVERY else k]


ORDER = Op(
    "SortedOrder",
    _order_spec,
    _order,
    lambda out, x, k, descending: sorting.order(out, x, descending),
)


def _take_from_rows(x: Tensor, positions: Tensor) -> Tensor:
    if x.ndim is not None:
        return gather(x, positions, axis=-1, batch_dims=x.ndim - 1)
    rows, picks = (reshape(each, [-1, size_along(each, -1)]) for each in (x, positions))
    return reshape(_take_from_rows(rows, picks), shape_of(positions))


class TopK(NamedTuple):
    """What `top_k` returns."""

    values: Tensor
    indices: Tensor


def top_k(
    input: Any,
    k: Any = 1,
    sorted: bool = True,
    index_type: Any = dtypes.int32,
    name: str | None = None,
) -> TopK:
    """The k largest values along the last axis, largest first, and their positions.

    They are sorted even where `sorted=False` would allow any order.
    """
    x = as_tensor(input)
    positions = apply(ORDER, x, k=static(k), descending=True)
    return TopK(named(_take_from_rows(x, positions), name), cast(positions, index_type))


def _sorted_last(values: Any, axis: Any, direction: str) -> tuple[Tensor, Tensor, int]:
    """The values with `axis` last, their order along it, and that axis."""
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f'direction must be "ASCENDING" or "DESCENDING", not {direction!r}')
    axis = static_now(axis, "an axis")
    x = move_axis(as_tensor(values), axis, -1)
    return x, apply(ORDER, x, k=EVERY, descending=direction == "DESCENDING"), axis


def sort(values: Any, axis: Any = -1, direction: str = "ASCENDING", name: Any = None) -> Tensor:
    """The values in order along an axis."""
    x, order, axis = _sorted_last(values, axis, direction)
    return named(move_axis(_take_from_rows(x, order), -1, axis), name)


def argsort(
    values: Any,
    axis: Any = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The positions that would sort the values along an axis. Equal values keep their order."""
    _, order, axis = _sorted_last(values, axis, direction)
    return named(move_axis(order, -1, axis), name)


def in_top_k(targets: Any, predictions: Any, k: Any, name: str | None = None) -> Tensor:
    """Whether fewer than k classes beat the target. Ties count in its favour."""
    scores, targets = of_rank(predictions, 2, "predictions"), of_rank(targets, 1, "targets")
    counts = size_along(scores, 0), size_along(targets, 0)
    targets = require(targets, *counts, "in_top_k: there are {} predictions for {} targets")
    is_target = one_hot(targets, size_along(scores, 1), True, False)
    own = reduce_sum(select(is_target, scores, 0), 1, keepdims=True)
    better = reduce_sum(cast(scores > own, dtypes.int32), 1)
    is_valid = reduce_any(is_target, 1) & reduce_all(is_finite(scores), 1)
    return named(is_valid & (better < cast(k, dtypes.int32)), name)


def _places_spec(sequence: Spec, values: Spec, side: str) -> Spec:
    rules.common_dtype([sequence, values], rules.REALS)
    rows = [x.shape and x.shape[:-1] for x in (sequence, values)]
    if () in (sequence.shape, values.shape) or not shapes.compatible(*rows):
        raise ShapeError("both need a last axis, and the same sizes on the axes before it")
    return Spec(dtypes.int64, values.shape)


def _places(sequence: np.ndarray, values: np.ndarray, side: Any) -> np.ndarray:
    places = np.empty(values.shape, np.int64)
    for row in np.ndindex(values.shape[:-1]):
        places[row] = np.searchsorted(sequence[row], values[row], side)
    return places


SEARCH_SORTED = Op("SearchSorted", _places_spec, _places)


def searchsorted(
    sorted_sequence: Any,
    values: Any,
    side: str = "left",
    out_type: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Where each value would go in the sorted last axis, to the "left" or "right" of its equals."""
    if side not in ("left", "right"):
        raise ValueError(f'side must be "left" or "right", not {side!r}')
    places = apply(SEARCH_SORTED, *alike(sorted_sequence, values), side=side)
    return named(cast(places, out_type), name)


def _inverse_spec(x: Spec) -> Spec:
    check_indices(x)
    return Spec(x.dtype, rules.with_rank(x, 1, "a permutation"))


def _inverse(x: np.ndarray) -> np.ndarray:
    order = np.argsort(x)
    if not np.array_equal(x[order], np.arange(len(x))):
        raise InvalidArgumentError(f"{x} does not hold each of 0 to {len(x) - 1} once")
    return order


INVERSE_ORDER = Op("InverseOrder", _inverse_spec, _inverse)


def invert_permutation(x: Any, name: str | None = None) -> Tensor:
    """The permutation y for which y[x[i]] is i."""
    return apply(INVERSE_ORDER, as_tensor(x), name=name)
