"""`tf.edit_distance`: each row of a sparse tensor, along its last axis, is a sequence."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError
from ...compiler.ir import Spec
from ...core.tensor import Tensor
from ..array.composites import length_of, numpy_op
from ..shape import named
from .tensor import SparseTensor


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
