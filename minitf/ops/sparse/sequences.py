"""`tf.edit_distance` and `tf.sets`: each row along a sparse tensor's last axis is a sequence."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError, ShapeError
from ...compiler.ir import Spec
from ...core import rules
from ...core.tensor import Tensor
from ..array.composites import length_of, numpy_op
from ..creation import ones_like
from ..shape import named
from .arithmetic import reduce_sum
from .tensor import SparseTensor, listed


def _levenshtein(first: Sequence[Any], second: Sequence[Any]) -> int:
    row = list(range(len(second) + 1))
    for count, a in enumerate(first, 1):
        above, row = row, [count]
        for place, b in enumerate(second):
            row.append(min(row[-1] + 1, above[place + 1] + 1, above[place] + (a != b)))
    return row[-1]


def _sequences(indices: np.ndarray, values: np.ndarray) -> dict[tuple[int, ...], list[Any]]:
    """The values along the last axis, for each place on the other axes."""
    sequences = defaultdict(list)
    for index, value in zip(indices.tolist(), values.tolist(), strict=True):
        sequences[tuple(index[:-1])].append(value)
    return sequences


def _distances_spec(*parts: Spec, normalize: bool) -> Spec:
    rank = length_of(parts[2]) or length_of(parts[5])
    return Spec(dtypes.float32, None if rank is None else (None,) * (rank - 1))


@numpy_op("EditDistance", _distances_spec)
def _distances(*parts: np.ndarray, normalize: bool) -> np.ndarray:
    guesses, truths = _sequences(*parts[:2]), _sequences(*parts[3:5])
    result = np.zeros(np.maximum(parts[2], parts[5])[:-1], np.float32)
    for place in {*guesses, *truths}:
        if len(place) != result.ndim or not all(0 <= i < n for i, n in zip(place, result.shape)):
            raise InvalidArgumentError(f"a sequence at {place} is outside {result.shape}")
        edits, length = _levenshtein(guesses[place], truths[place]), len(truths[place])
        result[place] = edits if not normalize else edits / length if length else math.inf
    return result


def edit_distance(
    hypothesis: Any, truth: Any, normalize: bool = True, name: str = "edit_distance"
) -> Tensor:
    """How many insertions, deletions and changes turn each sequence of one sparse tensor into that
    of the other; with `normalize`, as a share of the true length."""
    parts = [part for x in (hypothesis, truth) for part in SparseTensor.from_value(x)._components()]
    return named(_distances(*parts, normalize=bool(normalize)), name)


_SET_OPS: dict[str, Callable[..., set[Any]]] = {
    "union": set.union,
    "intersection": set.intersection,
    "difference": set.difference,
}


def _sets_specs(*parts: Spec, how: str) -> tuple[Spec, ...]:
    dtype = rules.common_dtype([parts[1], parts[4]], "iuO")
    return Spec(dtypes.int64, (None, length_of(parts[2]))), Spec(dtype, (None,)), parts[2]


@numpy_op("SetOperation", _sets_specs)
def _sets(*parts: np.ndarray, how: str) -> tuple[np.ndarray, ...]:
    if not np.array_equal(outer := parts[2][:-1], parts[5][:-1]) or not len(outer):
        raise ShapeError(f"the shapes {parts[2]} and {parts[5]} must have the same rows of sets")
    a, b = _sequences(*parts[:2]), _sequences(*parts[3:5])
    rows = {place: sorted(_SET_OPS[how](set(a[place]), b[place])) for place in sorted({*a, *b})}
    indices = [(*place, n) for place, row in rows.items() for n in range(len(row))]
    return (
        np.array(indices, np.int64).reshape(-1, len(outer) + 1),
        np.array([value for row in rows.values() for value in row], parts[1].dtype),
        np.append(outer, max(map(len, rows.values()), default=0)),
    )


def _of_sets(how: str, a: Any, b: Any) -> SparseTensor:
    return SparseTensor(*_sets(*listed(a)._components(), *listed(b)._components(), how=how))


def union(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """For each row, the values that are in either tensor's, sorted."""
    return _of_sets("union", a, b)


def intersection(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """For each row, the values that are in both tensors', sorted."""
    return _of_sets("intersection", a, b)


def difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> SparseTensor:
    """For each row, the values of a that are not in b's, sorted; or else those of b not in a's."""
    return _of_sets("difference", *((a, b) if aminusb else (b, a)))


def size(a: Any, validate_indices: bool = True) -> Tensor:
    """For each row, how many different values it has."""
    distinct = union(a, a)
    return reduce_sum(distinct.with_values(ones_like(distinct.values, dtypes.int32)), -1)
