"""Random ops with no hidden state: the same pair of seeds always gives the same numbers."""

from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError, UnimplementedError
from ...base.shapes import compatible
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor, static
from ...core.tensor import Tensor
from ...kernels.random import philox
from ..joining import concat, stack
from ..logic import cast
from ..shape import named
from . import distributions
from .seeds import Stream

SCRAMBLING_KEY = 0x02461E293EC8F720


def check_algorithm(alg: Any) -> None:
    if getattr(alg, "value", alg) not in (None, "philox", "auto_select", 1, 3):
        raise UnimplementedError(f"Philox is minitf's only random algorithm, so not {alg!r}")


def _stream(seed: Any, alg: Any = None) -> Stream:
    """One block of Philox scrambles the seeds, so that similar ones give unrelated numbers."""
    check_algorithm(alg)
    seed = as_tensor(seed)
    rules.common_dtype([seed.spec], rules.INTEGERS)
    if not compatible(seed.spec.shape, (2,)):
        raise ShapeError(f"A stateless op's seed is two integers, such as [1, 2], not {seed.spec}")
    if isinstance(known := static(seed), tuple):
        a, b, c, d = philox(known[0] % 2**64, known[1] % 2**64, SCRAMBLING_KEY)
        state = as_tensor(np.array([0, c | d << 32, a | b << 32], np.uint64).view(np.int64))
    else:
        state = concat([cast(seed, dtypes.int64), [SCRAMBLING_KEY]], 0)
        state.set_shape([3])
        mixed = apply(distributions.BITS, state, shape=(2,), dtype=dtypes.int64)
        state = stack([0, mixed[1], mixed[0]])
    return lambda kind, shape, per_value: state


def stateless_uniform(
    shape: Any,
    seed: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """`tf.random.uniform`, decided wholly by `seed`, a pair of integers."""
    if minval is None and maxval is None:
        return named(distributions.full_integers(_stream(seed, alg), shape, dtype), name)
    return distributions.uniform(_stream(seed, alg), shape, minval, maxval, dtype, name)


def stateless_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """`tf.random.normal`, decided wholly by `seed`, a pair of integers."""
    return distributions.normal(
        distributions.NORMAL, _stream(seed, alg), shape, mean, stddev, dtype, name
    )


def stateless_truncated_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """`tf.random.truncated_normal`, decided wholly by `seed`, a pair of integers."""
    stream = _stream(seed, alg)
    return distributions.normal(
        distributions.TRUNCATED_NORMAL, stream, shape, mean, stddev, dtype, name
    )


def stateless_categorical(
    logits: Any, num_samples: Any, seed: Any, dtype: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """`tf.random.categorical`, decided wholly by `seed`, a pair of integers."""
    return distributions.categorical(_stream(seed), logits, num_samples, dtype, name)


def stateless_binomial(
    shape: Any,
    seed: Any,
    counts: Any,
    probs: Any,
    output_dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The successes in `counts` trials with chance `probs`, decided by a pair of seeds."""
    stream = _stream(seed)
    x = distributions.with_parameters(
        distributions.BINOMIAL, stream, shape, output_dtype, counts, probs
    )
    return named(x, name)


def stateless_poisson(
    shape: Any, seed: Any, lam: Any, dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """Poisson counts, decided by a pair of seeds. The rates broadcast to `shape`."""
    return named(
        distributions.with_parameters(distributions.POISSON, _stream(seed), shape, dtype, lam), name
    )


def stateless_gamma(
    shape: Any,
    seed: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Gamma values, decided by a pair of seeds. The parameters broadcast to `shape`."""
    return named(distributions.gamma(_stream(seed), shape, alpha, beta, dtype), name)


def stateless_shuffle(
    tensor: Any, seed: Any, alg: Any = "auto_select", name: str | None = None
) -> Tensor:
    """`tf.random.shuffle`, decided wholly by `seed`, a pair of integers."""
    return distributions.shuffle(_stream(seed, alg), tensor, name)


def split(seed: Any, num: int = 2, alg: Any = "auto_select") -> Tensor:
    """`num` new seeds from one."""
    return distributions.full_integers(_stream(seed, alg), [num, 2], as_tensor(seed).dtype)


def fold_in(seed: Any, data: Any, alg: Any = "auto_select") -> Tensor:
    """A new seed from one and an integer."""
    data = as_tensor(data)
    return stack([distributions.full_integers(_stream(seed, alg), [], data.dtype), data])
