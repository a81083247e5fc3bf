"""One hash of several features' values together, as TensorFlow's feature crosses have it."""

from collections.abc import Sequence

import numpy as np

from ...base import shapes
from ...base.dtypes import int64, string
from ...base.errors import DTypeError, InvalidArgumentError, ShapeError
from ...compiler.ir import Op, Spec
from ...core.apply import apply
from ...core.tensor import Tensor
from ...kernels.hashing import hashes

START, FACTOR = 0xDECAFCAFFE, np.uint64(0xC6A4A7935BD1E995)


def _spec(*features: Spec, count: int) -> Spec:
    if count < 1:
        raise InvalidArgumentError(f"there must be at least one bin, not {count}")
    if not all(x.dtype is string or x.dtype.is_integer for x in features):
        raise DTypeError("only strings and integers can be crossed")
    if not all(shapes.compatible(x.shape, features[0].shape) for x in features):
        raise ShapeError("the features must have one shape")
    return Spec(int64, features[0].shape)


def _stirred(x: np.ndarray) -> np.ndarray:
    return x ^ x >> np.uint64(47)


def _crossed(*features: np.ndarray, count: int) -> np.ndarray:
    total = np.full(features[0].size, START, np.uint64)
    for x in features:
        words = (hashes(x) if x.dtype == object else x).ravel()
        total = (total ^ FACTOR ^ _stirred(words.astype(np.uint64) * FACTOR) * FACTOR) * FACTOR
        total = _stirred(_stirred(total) * FACTOR)
    return (total % np.uint64(count)).astype(np.int64).reshape(features[0].shape)


CROSS = Op("HashedCross", _spec, _crossed)


def crossed(features: Sequence[Tensor], count: int) -> Tensor:
    """A bin below `count` for each place, from all the features' values there."""
    return apply(CROSS, *features, count=count)
