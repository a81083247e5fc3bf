"""The random ops that follow the global seed and their own."""

from typing import Any

from ...base import dtypes
from ...core.convert import as_tensor, convert_to_tensor
from ...core.tensor import Tensor
from ..shape import named
from . import distributions
from .seeds import seeded, set_seed

__all__ = [
    "categorical",
    "dropout",
    "gamma",
    "normal",
    "poisson",
    "set_seed",
    "shuffle",
    "truncated_normal",
    "uniform",
]


def uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Values spread evenly from `minval` up to but without `maxval`, which for floats is 1 by
    default.

    >>> tf.random.uniform([3], 5, 6, tf.int32).numpy().tolist()
    [5, 5, 5]
    """
    return distributions.uniform(seeded(seed, minval, maxval), shape, minval, maxval, dtype, name)


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Values from a normal distribution.

    >>> tf.random.normal([2, 3], stddev=0.1).shape
    TensorShape([2, 3])
    """
    stream = seeded(seed, mean, stddev)
    return distributions.normal(distributions.NORMAL, stream, shape, mean, stddev, dtype, name)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal values, drawn again if they are two standard deviations or more from the mean.

    >>> bool(tf.reduce_max(abs(tf.random.truncated_normal([1000]))) < 2)
    True
    """
    stream = seeded(seed, mean, stddev)
    return distributions.normal(
        distributions.TRUNCATED_NORMAL, stream, shape, mean, stddev, dtype, name
    )


def shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows of `value` in a random order."""
    value = as_tensor(value)
    return distributions.shuffle(seeded(seed, value), value, name)


def categorical(
    logits: Any,
    num_samples: Any,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draw classes: logits of (batch, classes) give (batch, num_samples)."""
    logits = as_tensor(logits)
    return distributions.categorical(seeded(seed, logits), logits, num_samples, dtype, name)


def gamma(
    shape: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Values from gamma distributions: `shape` samples for each alpha and rate beta."""
    alpha = convert_to_tensor(alpha, dtype)
    shape = distributions.extended(shape, alpha if beta is None else alpha + beta)
    return named(distributions.gamma(seeded(seed, alpha, beta), shape, alpha, beta, dtype), name)


def poisson(
    shape: Any,
    lam: Any,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Counts from Poisson distributions: `shape` samples for each rate."""
    lam = as_tensor(lam)
    shape = distributions.extended(shape, lam)
    return named(
        distributions.with_parameters(distributions.POISSON, seeded(seed, lam), shape, dtype, lam),
        name,
    )


def dropout(
    x: Any, rate: Any, noise_shape: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """Zero each value with probability `rate`, and scale the rest so that the mean stays.

    >>> set(tf.nn.dropout(tf.ones(100), 0.5).numpy().tolist()) == {0, 2}
    True
    """
    x = as_tensor(x)
    return distributions.dropout(seeded(seed, x, rate), x, rate, noise_shape, name)
