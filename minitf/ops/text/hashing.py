"""From strings to buckets, by the hashes that TensorFlow uses, so that the buckets are the same."""

from typing import Any

from ...base import dtypes
from ...base.errors import InvalidArgumentError
from ...compiler.ir import Op, Spec
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...kernels.hashing import hashes
from .strings import check_strings


def _buckets_spec(texts: Spec, count: int, key: tuple[int, ...]) -> Spec:
    if not texts.dtype.is_integer:  # those are hashed as their digits
        check_strings(texts)
    if not 0 < count < 2**63 or len(key) not in (0, 2):
        raise InvalidArgumentError("there must be at least one bucket, and a key is two integers")
    return Spec(dtypes.int64, texts.shape)


BUCKETS = Op("StringToHashBucket", _buckets_spec, hashes, is_elementwise=True)


def _of_strings(input: Any, count: int, key: tuple[int, ...], name: str | None) -> Tensor:
    texts = as_tensor(input)
    check_strings(texts.spec)
    return apply(BUCKETS, texts, count=int(count), key=key, name=name)


def to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Tensor:
    """For each string, a number below `num_buckets` that is the same on every machine."""
    return _of_strings(input, num_buckets, (), name)


def to_hash_bucket_strong(input: Any, num_buckets: int, key: Any, name: Any = None) -> Tensor:
    """As `to_hash_bucket_fast`, but unpredictable to anyone without the key, two integers."""
    first, second = map(int, key)
    return _of_strings(input, num_buckets, (first, second), name)
